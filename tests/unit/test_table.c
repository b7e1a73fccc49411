/* Each file's expected table can be read off its text. */
#include "support/harness.h"
#include "support/table_digest.h"
#include "table/dictionary.h"
#include "table/records.h"
#include "table/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

typedef struct sample_file {
    char path[32];
} sample_file;

static sample_file write_file(const char *bytes, size_t size)
{
    sample_file file = {"/tmp/modsel-test-XXXXXX"};
    int descriptor = mkstemp(file.path);
    assert_int_equal(write(descriptor, bytes, size), size);
    close(descriptor);
    return file;
}

static void add_note(void *user, const char *message)
{
    ms_text_printf(user, "note: %s\n", message);
}

/* The notes, and then the error or each column, as "x: 1 2|y: 'a' NA|". */
static const char *describe_file(harness *h, sample_file file)
{
    MS_TEXT(text);
    ms_table table;
    h->runtime.callbacks = (ms_callbacks){.note = add_note, .note_user = &text};
    ms_status status = ms_table_read(&h->task, file.path, &table);
    unlink(file.path);
    if (status != MODSEL_OK)
        ms_text_printf(&text, "error: %s", h->task.message);
    for (size_t j = 0; status == MODSEL_OK && j < table.column_count; j++) {
        const ms_column *column = &table.columns[j];
        if (column->is_row_names)
            continue;
        ms_text_printf(&text, "%s:%s", column->name, column->error ? column->error : "");
        for (size_t i = 0; i < table.row_count && !column->error; i++) {
            double value = column->values[i];
            if (isnan(value))
                ms_text_add(&text, " NA");
            else if (column->levels)
                ms_text_printf(&text, " '%s'", column->levels[(size_t)value]);
            else
                ms_text_printf(&text, " %.15g", value);
        }
        ms_text_char(&text, '|');
    }
    ms_table_free(&table);
    const char *copy;
    assert_ok(h, ms_text_keep(&text, &h->task, &h->arena, &copy));
    return copy;
}

static const char *describe(harness *h, const char *content)
{
    return describe_file(h, write_file(content, strlen(content)));
}

static const char *without_notes(const char *description)
{
    const char *end = strrchr(description, '\n');
    return end ? end + 1 : description;
}

static void every_way_of_saving_gives_the_same_table(void **state)
{
    static const char *const FILES[] = {
        "x,y\n0.5,1000\n2,NA\n-3,4.25\n",
        "x,y\r\n.5,1E3\r\n+2,\r\n-3,4.25",
        "x,y\r.5,1e3\r2,NaN\r-3,4.25\r\x1a",
        "x\ty\n0.5\t1000\n2\t#N/A\n-3\t4.25\n",
        "  x    y\n0.5 1000\n  2\tNA\n -3 4.25  \n",
        "x y\n0,5 1000\n2 NA\n-3 4,25\n",
        "x|y\n0.5|1 000\n2|n/a\n\u22123|4.25\n",
        "\ufeffTrial 7;\r\n;\r\nx;y\r\n0,5;1.000\r\n\r\n2;\r\n-3;4,25\r\n;\r\n",
        "sep=;\nx;y\n0.5;1'000\n2;\n-3;4.25\n",
        "\"x\",\"y\"\n\"0,5\",\"1000\"\n\"2\",\"\"\n\"-3\",\"4,25\"\n",
        "x, y\n0.5, \"$1,000\"\n2, NA\n-3, $4.25\n",
        "# made by a logger, version 2\n# units: m, s\nx,y\n0.5,1000\n# pause\n2,\n-3,4.25\n",
        "# x y\n0.5 1000\n2 nan\n-3 4.25\n",
        "Trial 7, March\nOperator,Ann\nRun,3\n\nx,y\n0.5,1000\n2,\n-3,4.25\n",
        "\"\",\"x\",\"y\"\n\"1\",0.5,1000\n\"2\",2,NA\n\"3\",-3,4.25\n",
        "\"x\" \"y\"\n\"a b\" 0.5 1000\n\"c\" 2 NA\n\"d\" -3 4.25\n",
        "x\ty\n1\t0.5\t1000\n2\t2\tNA\n3\t-3\t4.25\n",
        ",x,,y,\n,0.5,,1000,\n,2,,,check\n,-3,,4.25,\n",
        "x,y\n0.5,1000,\n2,,\n-3,4.25,\n",
        "x,y\n(m),mg/L\n0.5,1000\n2,\n-3,4.25\n",
        "x,y\n0.5,1000\n2,\n-3,4.25\n\nTotal,1004.25\nMax,1000\nSource: the lab\n",
        "| x | y |\n|---|--:|\n| 0.5 | 1000 |\n| 2 | |\n| -3 | 4.25 |\n",
        "x y\n=====\n5.0D-01 1.0D+03\n2 NA\n-3 4.25\n",
        "x,y\n50%,1000\n200%,\n-300 %,4.25\n",
    };
    for (size_t i = 0; i < MS_COUNT_OF(FILES); i++)
        assert_string_equal(without_notes(describe(*state, FILES[i])),
                            "x: 0.5 2 -3|y: 1000 NA 4.25|");
}

static void odd_files_are_read_rightly_or_say_why_not(void **state)
{
    static const char *const CASES[][2] = {
        {"y\n1,5\n2,5\n3\n", "y: 1.5 2.5 3|"},
        {"body mass\n1\n2\n", "body mass: 1 2|"},
        {"a,b\nx,\"say \"\"hi\"\", twice\"\n\"two\nlines\",z\n",
         "a: 'x' 'two\nlines'|b: 'say \"hi\", twice' 'z'|"},
        {"\"mass\n(kg)\",y\n1,2\n", "mass (kg): 1|y: 2|"},
        {"land,2019,2020\nA,1,2\nB,3,4\n", "land: 'A' 'B'|2019: 1 3|2020: 2 4|"},
        {"g,y\n007,1\nA,2\nB,3\nA,4\n", "g: '007' 'A' 'B' 'A'|"},
        {"g,y\n#1,1\n#2,2\n", "g: '#1' '#2'|"},
        {"g,y\nAverage,1\nGood,2\nAverage,3\n", "y: 1 2 3|"},
        {"g,y\nGood,1\nAverage,2\nPoor,3\n", "y: 1 2 3|"},
        {"dose,y\n5 mg,1\n10 mg,2\n5 mg,3\n", "dose: '5 mg' '10 mg' '5 mg'|"},
        {"x,y\n1.234,1\n2.345,2\n", "x: 1.234 2.345|"},
        {"x,y\n\"1,234\",1.5\n12,2\n", "x: 1234 12|"},
        {"x;y\n1,234;1\n12;2,5\n", "x: 1.234 12|"},
        {"x;y\n1.234;1\n12;2\n", "line 2, column 'x': '1.234' may have a decimal mark"},
        {"x,y\n12,2\n\"1,234\",1\n", "line 3, column 'x': '1,234' may have a decimal mark"},
        {"x;y\n1.5;1\n2,5;2\n3.5;1\n", "line 3, column 'x': '2,5' is not a number"},
        {"x,y\n1,2\n\nabout 3,6\n4,8\n", "line 4, column 'x': 'about 3' is not a number"},
        {"x,y\nabout 3,6\n1,2\n4,8\n", "line 2, column 'x': 'about 3' is not a number"},
        {"y,g,h\nlost,a,b\n1,a,c\n2,b,c\n", "line 2, column 'y': 'lost'"},
        {"y\nabout 3\n1\n2\n", "line 2, column 'y': 'about 3'"},
        {"g,y\nnorth,1\nNorth,2\n", "both 'North' and 'north'"},
        {"x,y\nND,1\nND,2\nND,3\n0.4,4\n0.7,5\n", "'ND' (the first of 3) is not a number"},
        {"x,y\n1.5 kg,1\n2 kg,2\n3 kg,3\n4 kg,4\n", "write the number alone"},
        {"x,y\n1,2\n2,Inf\n3,4\n", "'Inf' is not finite"},
        {"x,y\n1,2\n#DIV/0!,3\n3,4\n", "'#DIV/0!' is a spreadsheet's error"},
        {"x,y\n1,2\n12%,3\n3,4\n", "'12%' is a percentage among plain numbers"},
        {"x,y\n1,2\n2,3\nx,y\n3,4\n", "line 4, column 'x': 'x' is not a number"},
        {"x,y\n1,2\n2,3\n3,5\n4,1\n10,11\n", "the last row is the sum of the others"},
        {"g,y\nA,1\nTotal,1\nB,2\n", "line 3 may be a summary"},
        {"g,y\nPoor,1\nGood,2\nAverage,9\n", "y: 1 2 9|"},
        {"g,y\nPoor,1\nGood,2\nAverage,9\n", "line 4 may be a summary"},
        {"g,y\nPoor,no\nGood,yes\nAverage,no\n", "y: 'no' 'yes' 'no'|"},
        {"g,y\nOLS,1\nMean,5\nMedian,9\nTotal,15\n", "y: 1 5 9|"},
        {"g;y\nA;1,5\nB;2\nC;4,2\nMean;2,6\nMedian;2\nSD;1,4\n", "y: 1.5 2 4.2|"},
        {"x,y\n1,2\n2,4\nn/a,\n", "x: 1 2 NA|"},
        {"x;y\n1,500;3\n2,250;4\n", "give --decimal .\nx: 1.5 2.25|"},
        {"g,y\nZ\u00fcrich,1\nZu\u0308rich,2\n", "g: 'Z\u00fcrich' 'Z\u00fcrich'|"},
        {"id\n12345678901234567890\n12345678901234567891\n", "are equal to the 16 digits"},
        {"t\n1700000000000000000\n1800000000000000000\n1700000000000000000\n",
         "t: 1.7e+18 1.8e+18 1.7e+18|"},
        {"A,1,2\nB,3,4\n", "line 1 is read as the header, though"},
        {"x,y,x\n1,2,3\n", "columns 1 and 3 are both named 'x'"},
        {"x,y\n1,2\n3\n4,5\n", "line 3: 1 cell, but the header on line 1 has 2"},
        {"x,y\n1,2\n4,5\n3", "line 4: 1 cell, but the header on line 1 has 2"},
        {"x,y\n1,5,2\n2,5,4\n", "line 2: 3 cells, but the header on line 1 has 2"},
        {"1,2\n3,4\n", "line 1: numbers where the header should be"},
        {"x,y\n1,\"2\n3,4\n", "line 2: a quote opens and is never closed"},
        {"x,g\n1,a\n2,Z\xfcrich\n", "line 3: not UTF-8 text; give the file's --encoding"},
        {"PK\x03\x04", "export the sheet as CSV"},
        {"x,y\n", "has no rows"},
        {"\n \n", "is empty"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(CASES); i++)
        assert_contains(describe(*state, CASES[i][0]), CASES[i][1]);
}

static void options_settle_what_is_doubtful(void **state)
{
    harness *h = *state;
    harness_set(h, "decimal", ",");
    assert_string_equal(describe(h, "x;y\n1.234;1,234\n"), "x: 1234|y: 1.234|");
    harness_set(h, "separator", ":");
    harness_set(h, "skip-rows", "1");
    assert_string_equal(describe(h, "\"open\n1:2\n3:4\n"), "1: 3|2: 4|");
    harness_set(h, "encoding", "latin1");
    assert_string_equal(describe(h, "\nx:g\n1:Z\xfcrich\n"), "x: 1|g: 'Z\u00fcrich'|");
    harness_set(h, "encoding", "nonsense");
    assert_contains(describe(h, "x\n1\n"), "--encoding takes");
}

/* Several buffers long, in two gzip members, in an encoding whose characters straddle the reads. */
static void a_long_gzipped_file_arrives_whole(void **state)
{
    enum { ROWS = 40000 };
    harness *h = *state;
    sample_file file = write_file("", 0);
    for (int half = 0; half < 2; half++) {
        gzFile out = gzopen(file.path, "ab1");
        for (int i = half ? ROWS / 2 : -1; i < (half + 1) * ROWS / 2; i++) {
            char line[32] = "x,y\r\n";
            if (i >= 0)
                snprintf(line, sizeof line, "%d,%d.5\r\n", i, i % 7);
            for (const char *next = line; *next; next++)
                gzwrite(out, (char[]){*next, 0}, 2);
        }
        gzclose(out);
    }
    ms_table table;
    harness_set(h, "encoding", "utf-16le");
    assert_ok(h, ms_table_read(&h->task, file.path, &table));
    assert_int_equal(table.row_count, ROWS);
    for (int i = 0; i < ROWS; i++)
        assert_true(table.columns[0].values[i] == i && table.columns[1].values[i] == i % 7 + 0.5);
    ms_table_free(&table);

    assert_int_equal(truncate(file.path, 200), 0);
    assert_contains(describe_file(h, file), "cut short");
}

static const char *cells_of(harness *h, const char *path, bool only_libcsv)
{
    MS_TEXT(text);
    ms_records records;
    assert_ok(h, ms_records_open(&h->task, path, &records));
    records.only_libcsv = only_libcsv;
    while (ms_records_next(&records) == MODSEL_OK && records.record.count > 0) {
        ms_text_printf(&text, "\n%zu", records.record.line);
        for (size_t j = 0; j < records.record.count; j++)
            ms_text_printf(&text, "[%.*s]", (int)records.record.items[j].length,
                           records.record.items[j].text);
    }
    ms_records_close(&records);
    const char *copy;
    assert_ok(h, ms_text_keep(&text, &h->task, &h->arena, &copy));
    return copy;
}

static void the_short_way_splits_as_libcsv_does(void **state)
{
    static const char ALPHABET[] = "aa11,,,\"\" \t\n\n\r";
    char content[20000];
    ms_random random = ms_random_stream(1, "cells", 0);
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = ALPHABET[ms_random_below(&random, sizeof ALPHABET - 1)];
    sample_file file = write_file(content, sizeof content);
    const char *wanted = cells_of(*state, file.path, true);
    assert_true(strlen(wanted) > sizeof content / 2);
    assert_string_equal(cells_of(*state, file.path, false), wanted);
    unlink(file.path);
}

static void add_number(ms_random *random, char mark, ms_text *text)
{
    ms_text_add(text, ms_random_below(random, 2) ? "-" : "");
    size_t whole = 1 + ms_random_below(random, 9), decimals = ms_random_below(random, 20);
    for (size_t i = 0; i < whole + decimals; i++) {
        if (i == whole)
            ms_text_char(text, mark);
        ms_text_char(text, (char)('0' + ms_random_below(random, 10)));
    }
}

/* Rows of a number, a label and two numbers, with every sort of oddity now and then. */
static sample_file write_untidy(ms_random *random, char separator, size_t rows)
{
    static const char *const CELLS[] = {"NA",
                                        "\"\"",
                                        "1e3",
                                        "\"2\"",
                                        " 3 ",
                                        "+4",
                                        "5.",
                                        "-0",
                                        "12345678901234567890",
                                        "562949953421312.0625", /* halfway between two doubles */
                                        "562949953421312.0626",
                                        "562949953421312.1875",
                                        "-0.000000000000000000",
                                        "1e999",
                                        "nan",
                                        "7x",
                                        "\"a\"\"b\"",
                                        "\"two\n1,2,3,4\n\"",
                                        "Total",
                                        "Mean:",
                                        "#7",
                                        "1.234",
                                        "\"1,234\""};
    static const char *const LINES[] = {"", "# note", "-----", "\t"};
    static const char *const ENDS[] = {"\n", "\r\n", "\r"};
    const char *end = ENDS[ms_random_below(random, MS_COUNT_OF(ENDS))];
    char mark = separator != ',' && ms_random_below(random, 2) ? ',' : '.';
    MS_TEXT(text);
    ms_text_printf(&text, "a%cg%cb%cc%s", separator, separator, separator, end);
    for (size_t i = 0; i < rows; i++) {
        for (int j = 0; j < 4; j++) {
            if (j > 0)
                ms_text_char(&text, separator);
            size_t odd = ms_random_below(random, 40 * MS_COUNT_OF(CELLS));
            if (odd < MS_COUNT_OF(CELLS) && !(separator == ' ' && strchr(CELLS[odd], '\n')))
                ms_text_add(&text, CELLS[odd]);
            else if (j == 1)
                ms_text_printf(&text, "L%d", (int)ms_random_below(random, 9));
            else if (i < 20)
                ms_text_printf(&text, "%zu", i * i);
            else
                add_number(random, mark, &text);
        }
        ms_text_add(&text, end);
        if (ms_random_below(random, 50) == 0)
            ms_text_printf(&text, "%s%s", LINES[ms_random_below(random, MS_COUNT_OF(LINES))], end);
    }
    return write_file(text.bytes, text.size - ms_random_below(random, 2));
}

static void assert_both_ways_agree(harness *h, sample_file file)
{
    uint64_t wanted, found;
    assert_ok(h, table_digest(&h->task, file.path, true, &wanted));
    assert_ok(h, table_digest(&h->task, file.path, false, &found));
    assert_int_equal(found, wanted);
    unlink(file.path);
}

static void batches_give_what_libcsv_and_fast_float_do(void **state)
{
    harness *h = *state;
    harness_set(h, "threads", "3");
    ms_random random = ms_random_stream(1, "batches", 0);
    for (size_t trial = 0; trial < 200; trial++) {
        size_t rows = trial < 2 ? 50000 : 100; /* the first two fill the buffer more than once */
        sample_file file = write_untidy(&random, ",;\t "[trial % 4], rows);
        assert_both_ways_agree(h, file);
    }
}

static void a_last_number_without_a_line_end_takes_no_stale_digits(void **state)
{
    harness *h = *state;
    MS_TEXT(text);
    ms_text_add(&text, "x,y\n0.5,0.5");
    for (size_t rows = 2; rows < 140; rows++) {
        ms_text_printf(&text, "\n%zu,1234.%zu", rows, rows * rows);
        sample_file file = write_file(text.bytes, text.size);
        assert_both_ways_agree(h, file);
    }
}

static void words_outlive_the_release_of_their_old_room(void **state)
{
    harness *h = *state;
    MS_SCRATCH(arena);
    ms_dictionary words = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0, number; i < 150000; i++) {
            assert_ok(h, ms_dictionary_add(&h->task, &arena, &words, (const char *)&i, sizeof i,
                                           i + pass, &number));
            assert_true(number == i && words.items[number].line == i);
        }
    }
}

static void text_files_lose_their_mark_and_must_be_utf8(void **state)
{
    harness *h = *state;
    char *text;
    size_t size;
    sample_file file = write_file("\ufeffa*x\n", 7);
    assert_ok(h, ms_text_file_read(&h->task, file.path, (ms_encoding){.option = "--encoding"},
                                   &h->arena, &text, &size));
    assert_string_equal(text, "a*x\n");
    unlink(file.path);
    file = write_file("a\r\nb\xb5\n", 6);
    assert_int_equal(ms_text_file_read(&h->task, file.path, (ms_encoding){.option = "--encoding"},
                                       &h->arena, &text, &size),
                     MODSEL_ERROR_DATA);
    assert_contains(h->task.message, "line 2: not UTF-8");
    unlink(file.path);
}

static void read_text(harness *h, const char *content, ms_table *table)
{
    sample_file file = write_file(content, strlen(content));
    assert_ok(h, ms_table_read(&h->task, file.path, table));
    unlink(file.path);
}

static void new_rows_that_read_as_numbers_find_their_levels(void **state)
{
    static const char *const CASES[][2] = {
        {"g\n007\n4\n", "007 4 "}, {"g\n007\n4\nrotary\n", "007 4 rotary "}, {"g\n1\n", NULL}};
    harness *h = *state;
    ms_table top = {.row_count = 4}, bottom, view;
    assert_ok(
        h, ms_table_add_text(&h->task, &top, "g", (const char *[]){"007", "rotary", "1", "1.0"}));
    for (size_t c = 0; c < MS_COUNT_OF(CASES); c++) {
        MS_TEXT(levels);
        read_text(h, CASES[c][0], &bottom);
        assert_ok(h, ms_table_stack(&h->task, &top, &bottom, &h->arena, &view));
        const ms_column *column = view.columns;
        for (size_t i = top.row_count; i < view.row_count && !column->error; i++)
            ms_text_printf(&levels, "%s ", column->levels[(size_t)column->values[i]]);
        if (CASES[c][1])
            assert_string_equal(ms_text_string(&levels), CASES[c][1]);
        else
            assert_contains(column->error, "either of two levels");
        ms_table_free(&bottom);
    }
    ms_table_free(&top);
}

static void many_measurements_among_remarks_are_no_factor(void **state)
{
    MS_TEXT(content);
    ms_text_add(&content, "x,y\n");
    for (int i = 0; i < 300; i++)
        ms_text_printf(&content, "%d.5,1\n", i);
    for (int i = 0; i < 400; i++)
        ms_text_printf(&content, "lost%d,1\n", i % 20);
    assert_contains(describe(*state, content.bytes), "'lost0' (the first of 400) is not a number");
}

static void views_keep_levels_and_row_numbers_straight(void **state)
{
    harness *h = *state;
    ms_table top = {.row_count = 4}, bottom = {.row_count = 2}, view;
    assert_ok(h, ms_table_add_text(&h->task, &top, "g", (const char *[]){"c", "a", NULL, "d"}));
    assert_ok(h, ms_table_add_numbers(&h->task, &top, "Mass", (double[]){1, 2, 3, 4}));
    assert_ok(h, ms_table_add_text(&h->task, &bottom, "G", (const char *[]){"b", "d"}));

    ms_rows rows = {.index = (uint32_t[]){3, 0}, .count = 2};
    assert_ok(h, ms_table_pick(&h->task, &top, rows, (bool[]){true, false}, &h->arena, &view));
    assert_int_equal(view.columns[0].level_count, 2);
    assert_string_equal(view.columns[0].levels[(size_t)view.columns[0].values[0]], "d");
    assert_null(view.columns[1].values);
    assert_int_equal(ms_table_row_number(&view, 0), 4);

    assert_ok(h, ms_table_stack(&h->task, &top, &bottom, &h->arena, &view));
    const double *codes = view.columns[0].values;
    assert_true(codes[0] == 2 && codes[1] == 0 && isnan(codes[2]) && codes[4] == 1 &&
                codes[5] == 3);
    assert_contains(view.columns[1].error, "no column 'Mass'");

    size_t column;
    assert_int_equal(ms_table_find(&top, "mass"), 1);
    assert_int_equal(ms_table_require(&h->task, &top, "Mas", "-y", &column), MODSEL_ERROR_DATA);
    assert_contains(h->task.message, "did you mean 'Mass'?");
    assert_int_equal(ms_table_add_numbers(&h->task, &top, "g", codes), MODSEL_ERROR_DATA);
    ms_table_free(&top);
    ms_table_free(&bottom);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(every_way_of_saving_gives_the_same_table),
        harness_test(odd_files_are_read_rightly_or_say_why_not),
        harness_test(options_settle_what_is_doubtful),
        harness_test(a_long_gzipped_file_arrives_whole),
        harness_test(the_short_way_splits_as_libcsv_does),
        harness_test(batches_give_what_libcsv_and_fast_float_do),
        harness_test(a_last_number_without_a_line_end_takes_no_stale_digits),
        harness_test(words_outlive_the_release_of_their_old_room),
        harness_test(text_files_lose_their_mark_and_must_be_utf8),
        harness_test(new_rows_that_read_as_numbers_find_their_levels),
        harness_test(many_measurements_among_remarks_are_no_factor),
        harness_test(views_keep_levels_and_row_numbers_straight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
