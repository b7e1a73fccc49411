/* Fails each place that allocates, in turn: the call must say so, or else give the right output. */
#include "base/text.h"
#include "out_of_memory/faults.h"
#include "support/harness.h"
#include "support/job.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

/* What a step works on, and what it leaves. */
typedef struct scene {
    modsel_context *context;
    modsel_table *table;
    modsel_candidates *candidates;
    modsel_result *result;
    modsel_model *model;
    const char *format;
    job work;
    size_t failure_count;
    uint64_t output_hash;
} scene;

static const char *error_of(const scene *own)
{
    return own->context ? modsel_context_error(own->context) : own->work.error;
}

static void survive(const char *name, modsel_status (*step)(scene *), scene *own)
{
    own->output_hash = 0;
    if (step(own) != MODSEL_OK)
        fail_msg("%s: %s", name, error_of(own));
    uint64_t right_output = own->output_hash;
    for (bool failed = true; failed; own->failure_count += failed) {
        own->output_hash = 0;
        faults_arm();
        modsel_status status = step(own);
        failed = faults_disarm();
        if (status == MODSEL_OK ? own->output_hash != right_output : status != MODSEL_ERROR_MEMORY)
            fail_msg("%s: status %d after a failure at faults_arm%+ld: %s", name, (int)status,
                     faults_last_place(), error_of(own));
    }
}

static modsel_status run_job(scene *own)
{
    modsel_status status = job_run(&own->work);
    own->output_hash = own->work.output_hash;
    return status;
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define OPTIONS(...) LIST("threads", "1", "folds", "3", __VA_ARGS__)

static void every_learner_survives(void **state)
{
    (void)state;
    const job jobs[] = {
        {LIST("y ~ poly(x, 1..2) + g", "log(y) ~ x*g"),
         OPTIONS("criteria", "aic,mdl,cv,loo,cp", "nested", "true"), false, "json", 0, ""},
        {LIST("y = a*x^b where a = 2, b = 0.5", "y = a*b*x"), OPTIONS("by", "cv", "starts", "2"),
         false, "table", 0, ""},
        {LIST("subsets(y ~ .)", "stepwise(y ~ .)"), OPTIONS("criteria", "cv,evidence,srm"), false,
         "csv", 0, ""},
        {LIST("lasso(y ~ ., lambda=[1, 0.1])", "ridge(y ~ ., lambda=[1, 0.1])",
              "kernel(y ~ x, lambda=1, gamma=1)"),
         OPTIONS("holdout", "60,20,20"), false, "latex", 0, ""},
        {LIST("search(y ~ x, size=3)"), OPTIONS("criteria", "mdl"), false, "markdown", 0, ""},
        {LIST("y = a*x where 0 <= a <= 5"), OPTIONS("criteria", "evidence,fia", "sigma", "1"),
         false, "json", 0, ""},
        {LIST("y ~ x", "y ~ 1"), OPTIONS("truth", "y = x", "sigma", "1", "repeats", "3"), true,
         "table", 0, ""},
    };
    for (size_t j = 0; j < MS_COUNT_OF(jobs); j++) {
        scene own = {.work = jobs[j]};
        survive(jobs[j].models[0], run_job, &own);
        assert_true(own.failure_count > 0);
    }
}

static int hash_output(void *user, const char *bytes, size_t size)
{
    scene *own = user;
    own->output_hash = ms_hash(own->output_hash, bytes, size);
    return 0;
}

static void hash_note(void *user, const char *note)
{
    hash_output(user, note, strlen(note));
}

static void hash_file(scene *own, const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char bytes[4096];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;)
        hash_output(own, bytes, size);
    fclose(file);
}

static void write_file(const char *path, const char *mode, const char *text)
{
    gzFile file = gzopen(path, mode);
    gzputs(file, text);
    assert_int_equal(gzclose(file), Z_OK);
}

static void must(const scene *own, modsel_status status)
{
    if (status != MODSEL_OK)
        fail_msg("%s", modsel_context_error(own->context));
}

/* The data have a title, a row of totals, and every kind of cell. */
static void open_scene(scene *own, const char *const *options, const char *const *models)
{
    MS_TEXT(text);
    ms_text_add(&text, "Trial 7\nx,y,w,g,mixed,long,twice,twice\n");
    for (int i = 1; i <= 18; i++)
        ms_text_printf(&text, "%d.25,%g,%d%%,%s,%s,1234567890123456789%d,1,2\n", i, 3 + i + sin(i),
                       50 + i, i % 2 ? "\"\u00c9 \"\"a\"\"\"" : "\u00e9", i < 3 ? "lost" : "4", i);
    ms_text_add(&text, "Total,1,,,,,,\n");
    write_file("data.gz", "wb", text.bytes);
    *own = (scene){.context = modsel_context_new()};
    for (; *options; options += 2)
        must(own, modsel_context_set(own->context, options[0], options[1]));
    must(own, modsel_table_read(own->context, "data.gz", &own->table));
    must(own, modsel_candidates_new(own->context, &own->candidates));
    for (; *models; models++)
        must(own, modsel_candidates_add(own->context, own->candidates, *models));
}

static void close_scene(scene *own)
{
    assert_true(own->failure_count > 0);
    modsel_model_free(own->model);
    modsel_result_free(own->result);
    modsel_candidates_free(own->candidates);
    modsel_table_free(own->table);
    modsel_context_free(own->context);
}

static modsel_status write_and_free(scene *own, modsel_status status, modsel_result *result)
{
    if (status == MODSEL_OK)
        status = modsel_result_write(own->context, result, "json", hash_output, own);
    modsel_result_free(result);
    return status;
}

static modsel_status rank_files(scene *own)
{
    modsel_table *table = NULL;
    modsel_candidates *candidates = NULL;
    modsel_result *result = NULL;
    modsel_status status = modsel_table_read(own->context, "data.gz", &table);
    if (!status)
        status = modsel_candidates_new(own->context, &candidates);
    for (const char *const *file = LIST("models", "front", "operon:infix"); *file && !status;
         file++)
        status = modsel_candidates_add_file(own->context, candidates, *file);
    if (!status)
        status = modsel_rank(own->context, table, candidates, &result);
    status = write_and_free(own, status, result);
    modsel_candidates_free(candidates);
    modsel_table_free(table);
    return status;
}

static void tables_and_files_of_models_survive(void **state)
{
    (void)state;
    scene own;
    write_file("models", "wbT", "# two and a slip\nline: y ~ g + factor(mixed)\ny = a*x\ny = (\n");
    write_file("front", "wbT", "Complexity,Loss,Equation\n3,0.1,\"x0 * 1.5\"\n");
    write_file("infix", "wb", "(2.0 + (0.5 * X1))\n");
    write_file("test", "wbT", "x,y,g,mixed\n1,4,\u00e9,4\n2,5,\u00e9,4\n");
    open_scene(&own, OPTIONS("test", "test", "variables", "x", "encoding", "utf-8"), LIST(NULL));
    modsel_context_on_note(own.context, hash_note, &own);
    survive("files", rank_files, &own);
    close_scene(&own);
}

static modsel_status save_and_predict(scene *own)
{
    modsel_model *made = NULL, *loaded = NULL;
    modsel_result *result = NULL;
    modsel_status status = modsel_result_model(own->context, own->result, &made);
    if (!status)
        status = modsel_model_write(own->context, made, hash_output, own);
    if (!status)
        status = modsel_model_load(own->context, "saved", &loaded);
    if (!status)
        status = modsel_predict(own->context, loaded, own->table, &result);
    modsel_model_free(made);
    modsel_model_free(loaded);
    return write_and_free(own, status, result);
}

static modsel_status save_model(scene *own)
{
    modsel_status status = modsel_model_save(own->context, own->model, "saved");
    assert_int_not_equal(access("saved.0.part", F_OK), 0);
    hash_file(own, "saved");
    return status;
}

static void saved_models_survive(void **state)
{
    (void)state;
    const char *const CASES[][2] = {{"log(y) ~ legendre(x, 1) + g", "refit"},
                                    {"y = a*x", "refit"},
                                    {"y ~ factor(mixed)", "ensemble"},
                                    {"kernel(y ~ x, lambda=1, gamma=1)", "average"}};
    for (size_t i = 0; i < MS_COUNT_OF(CASES); i++) {
        scene own;
        open_scene(&own, OPTIONS("final", CASES[i][1], "weights", "w"), LIST(CASES[i][0]));
        must(&own, modsel_rank(own.context, own.table, own.candidates, &own.result));
        must(&own, modsel_result_model(own.context, own.result, &own.model));
        must(&own, modsel_model_save(own.context, own.model, "saved"));
        survive(CASES[i][0], save_and_predict, &own);
        survive(CASES[i][0], save_model, &own);
        close_scene(&own);
    }
}

static modsel_status resume_search(scene *own)
{
    modsel_result *result = NULL;
    modsel_status status = modsel_rank(own->context, own->table, own->candidates, &result);
    return write_and_free(own, status, result);
}

static modsel_status start_search(scene *own)
{
    unlink("checkpoint");
    return resume_search(own);
}

static void checkpoints_survive(void **state)
{
    (void)state;
    scene own;
    open_scene(&own, OPTIONS("checkpoint", "checkpoint"), LIST("search(y ~ x, size=2)"));
    survive("a new checkpoint", start_search, &own);
    survive("resuming", resume_search, &own);
    close_scene(&own);
}

static modsel_status write_result(scene *own)
{
    if (strcmp(own->format, "plots") == 0)
        return modsel_result_save(own->context, own->result, "plots", ".");
    return modsel_result_write(own->context, own->result, own->format, hash_output, own);
}

static void survive_formats(scene *own, const char *const *more_formats)
{
    for (const char *const *format = LIST("table", "json", "csv", "markdown", "latex"); *format;
         format++) {
        own->format = *format;
        survive(*format, write_result, own);
    }
    for (; *more_formats; more_formats++) {
        own->format = *more_formats;
        survive(*more_formats, write_result, own);
    }
    modsel_result_free(own->result);
    own->result = NULL;
}

static void every_writer_survives(void **state)
{
    (void)state;
    scene own;
    open_scene(&own, OPTIONS("criteria", "aic,mdl,cv", "nested", "true", "by", "bic"),
               LIST("y = a + b*x", "y ~ poly(x, 2)", "y = a*log(-x)", "subsets(y ~ x + g)",
                    "lasso(y ~ x + w, lambda=[1, 0.1])"));
    must(&own, modsel_fit(own.context, own.table, own.candidates, &own.result));
    survive_formats(&own, LIST("html", "path", "plots"));
    must(&own, modsel_split(own.context, own.table, NULL, &own.result));
    survive_formats(&own, LIST(NULL));
    must(&own, modsel_model_load(own.context, TEST_SOURCE_DIR "/fixtures/saved/v1/formula.json",
                                 &own.model));
    modsel_table_free(own.table);
    must(&own,
         modsel_table_read(own.context, TEST_SOURCE_DIR "/fixtures/saved/v1/new.csv", &own.table));
    must(&own, modsel_predict(own.context, own.model, own.table, &own.result));
    survive_formats(&own, LIST(NULL));
    close_scene(&own);

    open_scene(&own,
               OPTIONS("truth", "y = x", "sigma", "1", "repeats", "3", "rows", "8,12", "draw",
                       "x ~ uniform(0, 1)"),
               LIST("y ~ poly(x, 1..2)"));
    must(&own, modsel_study(own.context, NULL, own.candidates, &own.result));
    survive_formats(&own, LIST("html"));
    close_scene(&own);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_learner_survives),
        cmocka_unit_test(tables_and_files_of_models_survive),
        cmocka_unit_test(saved_models_survive),
        cmocka_unit_test(checkpoints_survive),
        cmocka_unit_test(every_writer_survives),
    };
    char folder[] = "/tmp/modsel-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS); /* NOLINT(concurrency-mt-unsafe) */
    return failures;
}
