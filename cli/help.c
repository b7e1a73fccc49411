#include "help.h"

#include <stdio.h>
#include <string.h>

enum { PAGE_WIDTH = 80, HELP_COLUMN = 27 };

static const char OVERVIEW[] =
    "modsel fits candidate models to a table, scores them on one scale, and says how\n"
    "sure the choice is.\n"
    "\n"
    "Usage:\n"
    "  modsel rank DATA [MODEL...]   fit, score and rank the models\n"
    "  modsel fit DATA MODEL         one model in detail\n"
    "  modsel predict SAVED DATA     predict with a model that --save wrote\n"
    "  modsel split DATA             each row's fold or part\n"
    "  modsel study MODEL...         bias, variance and choices, by simulation\n"
    "  modsel COMMAND --help         a command's options and examples\n"
    "  modsel --version\n"
    "\n"
    "Examples:\n"
    "  modsel rank puromycin.csv 'rate = Vm*conc/(K + conc)' 'rate = a*conc^b'\n"
    "  modsel rank mtcars.csv -y mpg\n"
    "  modsel rank mtcars.csv 'subsets(mpg ~ .)' 'lasso(mpg ~ .)' --save best.json\n"
    "  modsel predict best.json new.csv\n"
    "\n"
    "DATA is a CSV or TSV file with a header, gzipped or not, or - for standard\n"
    "input. The exit status is 0 on success, 1 for a fault in the data or a model,\n"
    "2 for wrong usage, and 130 after Ctrl-C.\n";

static const char MODELS[] =
    "\nModels (put each in quotes; 'NAME: MODEL' names one):\n"
    "  y = a*exp(-b*x) + c        a formula: names that are not columns are fitted\n"
    "  y = a*x^b where 0 < b < 1  with starts (a = 5), bounds, or priors (a ~ ...)\n"
    "  log(y) ~ x1 + x2 + site    terms, as in R; . is every other column\n"
    "  y ~ poly(x, 1..5)          one candidate for each degree\n"
    "  lasso(y ~ .)               tuned: also ridge enet bridge minnorm descent\n"
    "                             kernel\n"
    "  y ~ s(x) + site            a smooth term; gam(y ~ .) smooths every number\n"
    "  subsets(y ~ .)             a search: also stepwise, and search(y ~ x, size=7)\n"
    "  discover(y ~ .)            a search for a formula in many variables\n"
    "  vary(y = a*x, by=g)        which parameters differ between groups\n"
    "  given(COLUMN)              predictions made elsewhere\n"
    "  external(\"COMMAND\")        a learner that the shell runs for each fold\n"
    "\nNoise (after a model and before any where; a list makes a candidate of each):\n"
    "  with family=[poisson, negbin]  also link=, and theta= shape= nu= to fix one\n"
    "  with sigma=s*fitted^p          each row's standard deviation\n"
    "  with ar=1                      autoregressive errors, of order 0, 1 or 2\n"
    "  with random=site               a random intercept; as a term, (1 + x | site)\n"
    "\nCriteria:\n"
    "  aic aicc bic ebic hqic mdl fbf cp risk gcv press loo cv validation test\n"
    "  evidence fia dic waic looic srm edf\n";

static const char *const INTRODUCTIONS[] = {
    [CLI_RANK] = "Usage: modsel rank DATA [MODEL...] [OPTION...]\n\n"
                 "Fits every model, scores and ranks them, and says how sure the choice is. With\n"
                 "no model it tries a line-up that suits the data, which --verbose prints.\n\n"
                 "Examples:\n"
                 "  modsel rank puromycin.csv 'mm: rate = Vm*conc/(K + conc)' \\\n"
                 "      'power: rate = a*conc^b' --criteria aicc,bic,mdl,cv\n"
                 "  modsel rank mtcars.csv -y mpg --report report.html\n"
                 "  modsel rank mtcars.csv 'ridge(mpg ~ .)' 'stepwise(mpg ~ .)' --nested\n"
                 "  modsel rank data.csv -y y --models pysr:hall_of_fame.csv\n",
    [CLI_FIT] = "Usage: modsel fit DATA MODEL [OPTION...]\n\n"
                "Shows one model in detail: parameters with errors and intervals, residual\n"
                "checks, the tuning path, and the fitted model as Python, C and LaTeX.\n\n"
                "Examples:\n"
                "  modsel fit puromycin.csv 'rate = Vm*conc/(K + conc)' --save mm.json\n"
                "  modsel fit warpbreaks.csv 'breaks ~ wool*tension' --family poisson\n"
                "  modsel fit mtcars.csv 'lasso(mpg ~ .)' --path path.csv\n",
    [CLI_PREDICT] = "Usage: modsel predict SAVED DATA [OPTION...]\n\n"
                    "Predicts each row of DATA with the model that --save wrote, with prediction\n"
                    "intervals where they exist. Columns are found by name.\n\n"
                    "Example:\n"
                    "  modsel predict best.json new.csv --level 0.9 --format csv\n",
    [CLI_SPLIT] = "Usage: modsel split DATA [MODEL...] [OPTION...]\n\n"
                  "Prints each row's fold or part, for use in other tools. The same options give\n"
                  "the same split as rank; give its models too if they use incomplete columns.\n\n"
                  "Examples:\n"
                  "  modsel split mtcars.csv --folds 5 --format csv\n"
                  "  modsel split mtcars.csv --holdout 70,20,10 -y mpg --stratify\n",
    [CLI_STUDY] = "Usage: modsel study MODEL... [OPTION...]\n\n"
                  "Simulates training sets, and shows each model's bias, variance and degrees of\n"
                  "freedom, and how often each criterion picks it.\n\n"
                  "Examples:\n"
                  "  modsel study 'y ~ poly(x, 1..8)' --truth 'y = sin(3*x)' --sigma 0.3 \\\n"
                  "      --rows 30 --draw 'x ~ uniform(-1, 1)'\n"
                  "  modsel study 'mpg ~ wt' 'mpg ~ wt + hp' --data mtcars.csv\n",
};

static void print_option(const modsel_option *option)
{
    int column = printf("  %s--%s%s%s", strcmp(option->name, "response") == 0 ? "-y, " : "",
                        option->name, option->value ? " " : "", option->value ? option->value : "");
    bool crowded = column + 2 > HELP_COLUMN;
    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (crowded || column + 1 + length >= PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        crowded = false;
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_group(cli_command command, const char *group, const char *title)
{
    const modsel_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        if (strcmp(option->group, group) != 0 || !cli_command_uses(command, option))
            continue;
        if (title)
            printf("\n%s:\n", title);
        title = NULL;
        print_option(option);
    }
}

void cli_print_help(cli_command command)
{
    if (command == CLI_NO_COMMAND) {
        fputs(OVERVIEW, stdout);
        return;
    }
    fputs(INTRODUCTIONS[command], stdout);
    if (command != CLI_PREDICT && command != CLI_SPLIT)
        fputs(MODELS, stdout);
    print_group(command, "study", "Simulation");
    print_group(command, "data", "Data (defaults are in brackets)");
    print_group(command, "likelihood", "Likelihood");
    print_group(command, "models", "Files of models");
    print_group(command, "choosing", command == CLI_PREDICT ? "Intervals" : "Choosing");
    print_group(command, "resampling", "Resampling");
    print_group(command, "output", "Output");
    print_group(command, "running", "Running");
}

void cli_print_version(void)
{
    char about[512];
    modsel_about(about, sizeof about);
    fputs(about, stdout);
}
