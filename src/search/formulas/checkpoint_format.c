#include "search/formulas/checkpoint_format.h"

#include "base/number.h"
#include "base/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "modsel-checkpoint"
#define LAST_LINE "end %016" PRIx64 "\n"
enum { VERSION = 1, LAST_LINE_SIZE = 21, WORD_SIZE = 40 };

static void write_tree(const ms_scored_tree *scored, ms_text *out)
{
    ms_text_add(out, "formula");
    const double *value = scored->values;
    for (size_t i = 0; i < scored->tree.size; i++) {
        ms_op op = ms_tree_op(&scored->tree, i);
        ms_text_char(out, ' ');
        if (op == MS_OP_PARAMETER)
            ms_text_number(out, *value++);
        else if (op == MS_OP_VARIABLE)
            ms_text_printf(out, "$%d", scored->tree.nodes[i] - MS_TREE_FIRST_VARIABLE);
        else
            ms_text_add(out, ms_op_name(op));
    }
    ms_text_char(out, '\n');
}

static void write_search(const ms_saved_search *search, ms_text *out)
{
    const ms_search_position *at = &search->position;
    ms_text_printf(out, "search %016" PRIx64 " %016" PRIx64 " %zu %zu %zu %016" PRIx64 "\n",
                   search->key, search->variables, at->size, at->batch, at->functions, at->digest);
    for (size_t size = 1; size <= MS_TREE_MAX_SIZE; size++) {
        if (search->fitted[size] == 0)
            continue;
        ms_text_printf(out, "size %zu %" PRIu64 " ", size, search->fitted[size]);
        if (isfinite(search->left_out[size]))
            ms_text_number(out, search->left_out[size]);
        else
            ms_text_add(out, "none");
        ms_text_char(out, '\n');
    }
    for (size_t i = 0; i < search->count; i++)
        write_tree(&search->items[i], out);
}

void ms_saved_run_write(const ms_saved_run *run, ms_text *out)
{
    ms_text_printf(out, MAGIC " %d\nrun %016" PRIx64 " %016" PRIx64 "\n", VERSION, run->data,
                   run->options);
    for (size_t i = 0; i < run->count; i++)
        write_search(&run->items[i], out);
    ms_text_printf(out, LAST_LINE, ms_hash(0, out->bytes, out->size));
}

/* The error flag stays set, and is checked once a line. */
typedef struct reader {
    const char *next;
    const char *end;
    bool failed;
    char word[WORD_SIZE];
} reader;

static bool at_line_end(const reader *in)
{
    return in->next == in->end || *in->next == '\n';
}

static const char *read_word(reader *in)
{
    size_t length = 0;
    in->next += !at_line_end(in) && *in->next == ' ';
    while (!at_line_end(in) && *in->next != ' ' && *in->next && length + 1 < WORD_SIZE)
        in->word[length++] = *in->next++;
    in->word[length] = '\0';
    in->failed |= length == 0 || !(at_line_end(in) || *in->next == ' ');
    return in->word;
}

static void end_line(reader *in)
{
    in->failed |= in->next == in->end || *in->next != '\n';
    in->next += !in->failed;
}

static uint64_t parse_integer(reader *in, const char *word, unsigned base, uint64_t highest)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    in->failed |= !*word || strlen(word) > 16;
    for (; *word && !in->failed; word++) {
        const char *digit = memchr(digits, *word, base);
        in->failed |= !digit;
        value = value * base + (digit ? (uint64_t)(digit - digits) : 0);
    }
    in->failed |= value > highest;
    return in->failed ? 0 : value;
}

static uint64_t read_hash(reader *in)
{
    return parse_integer(in, read_word(in), 16, UINT64_MAX);
}

static size_t read_count(reader *in, size_t highest)
{
    return (size_t)parse_integer(in, read_word(in), 10, highest);
}

static ms_saved_search read_search(reader *in)
{
    ms_saved_search search = {.key = read_hash(in)};
    search.variables = read_hash(in);
    search.position.size = read_count(in, MS_TREE_MAX_SIZE + 1);
    search.position.batch = read_count(in, SIZE_MAX);
    search.position.functions = read_count(in, SIZE_MAX);
    search.position.digest = read_hash(in);
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        search.left_out[size] = -INFINITY;
    return search;
}

static void read_size(reader *in, ms_saved_search *search)
{
    size_t size = read_count(in, MS_TREE_MAX_SIZE);
    search->fitted[size] = read_count(in, SIZE_MAX);
    if (strcmp(read_word(in), "none") != 0)
        in->failed |= !ms_number_parse(in->word, &search->left_out[size]);
}

static ms_scored_tree read_tree(reader *in)
{
    ms_scored_tree scored = {0};
    size_t parameters = 0;
    while (!in->failed && !at_line_end(in) && scored.tree.size < MS_TREE_MAX_SIZE) {
        const char *word = read_word(in);
        uint64_t node = MS_OP_PARAMETER;
        if (word[0] == '$') {
            node =
                MS_TREE_FIRST_VARIABLE + parse_integer(in, word + 1, 10, MS_TREE_MAX_VARIABLES - 1);
        } else if (parameters < MS_TREE_MAX_PARAMETERS &&
                   ms_number_parse(word, &scored.values[parameters])) {
            parameters++;
        } else {
            node = ms_op_find(word);
            in->failed |= node == MS_OP_COUNT || ms_op_arity((ms_op)node) == 0;
        }
        scored.tree.nodes[scored.tree.size++] = (uint8_t)node;
    }
    return scored;
}

static ms_status read_line(ms_task *task, reader *in, ms_arena *arena, ms_saved_run *run)
{
    const char *kind = read_word(in);
    ms_saved_search *search = run->count ? &run->items[run->count - 1] : NULL;
    if (strcmp(kind, "search") == 0)
        MS_PUSH(task, arena, run, read_search(in));
    else if (search && strcmp(kind, "size") == 0)
        read_size(in, search);
    else if (search && strcmp(kind, "formula") == 0)
        MS_PUSH(task, arena, search, read_tree(in));
    else
        in->failed = true;
    end_line(in);
    return MODSEL_OK;
}

static bool checksum_holds(const char *text, size_t size)
{
    char wanted[LAST_LINE_SIZE + 1];
    if (size < LAST_LINE_SIZE)
        return false;
    snprintf(wanted, sizeof wanted, LAST_LINE, ms_hash(0, text, size - LAST_LINE_SIZE));
    return memcmp(wanted, text + size - LAST_LINE_SIZE, LAST_LINE_SIZE) == 0;
}

/* Normalises line endings, which an editor or a copy may change. Returns the new size. */
static size_t tidy_lines(const char *text, size_t size, char *tidy)
{
    size_t length = 0;
    for (size_t i = 0; i <= size; i++) {
        if (i < size && text[i] != '\n' && text[i] != '\r') {
            tidy[length++] = text[i];
            continue;
        }
        while (length > 0 && (tidy[length - 1] == ' ' || tidy[length - 1] == '\t'))
            length--;
        if (length > 0 && tidy[length - 1] != '\n')
            tidy[length++] = '\n';
    }
    return length;
}

ms_status ms_saved_run_read(ms_task *task, const char *path, const char *bytes, size_t size,
                            ms_arena *arena, ms_saved_run *run)
{
    *run = (ms_saved_run){0};
    MS_SCRATCH(scratch);
    char *text;
    MS_ALLOC(task, &scratch, text, size + 1);
    size = tidy_lines(bytes, size, text);
    reader in = {.next = text, .end = text + size};
    if (strcmp(read_word(&in), MAGIC) != 0)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s is not a modsel checkpoint; give --checkpoint another file", path);
    size_t version = read_count(&in, SIZE_MAX);
    if (version > VERSION)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s is a checkpoint of version %zu, and this modsel reads up to version %d; "
                       "upgrade it",
                       path, version, VERSION);
    end_line(&in);
    in.failed |= version == 0 || strcmp(read_word(&in), "run") != 0;
    run->data = read_hash(&in);
    run->options = read_hash(&in);
    end_line(&in);
    in.failed |= !checksum_holds(text, size);
    while (!in.failed && in.end - in.next > LAST_LINE_SIZE)
        MS_TRY(read_line(task, &in, arena, run));
    if (in.failed || in.end - in.next != LAST_LINE_SIZE)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the checkpoint %s is damaged or cut short; delete it to start again", path);
    return MODSEL_OK;
}
