/* A design with sparse columns gives the products of the same columns written out in full. */
#include "support/harness.h"

#include "design/gram.h"

enum { ROWS = 700, WORDS = 3 };

static const char *const FORMULAS[] = {
    "x + factor(f) + factor(g)", "factor(f)*x + z", "poly(x, 2):factor(g) + z:factor(g)",
    "factor(f)*factor(h) + x",   "0 + factor(g)",   "w0 + x + w1 + w2 + factor(f) + w0:x"};

typedef struct example {
    harness *h;
    ms_random random;
    ms_table *table;
    double *x, *f;
    ms_sparse words[WORDS];
    ms_basis basis;
} example;

static double *normals(example *e, size_t count)
{
    double *values = harness_doubles(e->h, count);
    for (size_t i = 0; i < count; i++)
        values[i] = ms_random_normal(&e->random);
    return values;
}

/* The last word is in most rows, and so is the last level of g, whose levels are not consecutive.
 */
static void set_up(example *e, harness *h, const char *formula, ms_rows training)
{
    static const char *const NAMES[] = {"y", "x", "z", "f", "g", "h", "w0", "w1", "w2"};
    *e = (example){h, .random = ms_random_stream(1, "sparse design", 0)};
    double *y = normals(e, ROWS), *z = normals(e, ROWS), *g = normals(e, ROWS);
    double *k = normals(e, ROWS);
    e->x = normals(e, ROWS);
    e->f = normals(e, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        e->f[i] = floor(5 * e->f[i]);
        g[i] = i % 3 ? 100 : 0.5 * (double)(i % 51);
        k[i] = k[i] > 0;
    }
    e->table = harness_table(h, ROWS, MS_COUNT_OF(NAMES), NAMES,
                             (const double *[]){y, e->x, z, e->f, g, k, NULL, NULL, NULL});
    for (size_t j = 0; j < WORDS; j++) {
        int32_t rows[ROWS];
        size_t count = 0;
        for (int32_t i = 0; i < ROWS; i++)
            if (ms_random_normal(&e->random) > (j + 1 < WORDS ? 1 : -1))
                rows[count++] = i;
        assert_ok(h, ms_sparse_from_entries(&h->task, count, rows, normals(e, count), &h->arena,
                                            &e->words[j]));
        e->table->columns[MS_COUNT_OF(NAMES) - WORDS + j].sparse = &e->words[j];
    }
    ms_terms terms;
    const ms_scope scope = {.table = e->table};
    assert_ok(h, ms_terms_parse(&h->task, formula, 0, strlen(formula), &scope, &h->arena, &terms));
    assert_ok(h, ms_basis_learn(&h->task, &terms, e->table, training, &h->arena, &e->basis));
}

static ms_matrix new_matrix(const example *e, size_t rows, size_t columns)
{
    return (ms_matrix){harness_doubles(e->h, rows * columns), rows, columns, rows};
}

static ms_matrix written_out(const example *e, ms_rows rows)
{
    const ms_matrix matrix = new_matrix(e, rows.count, e->basis.count);
    assert_ok(e->h, ms_basis_fill(&e->h->task, &e->basis, 0, e->table, rows, matrix));
    return matrix;
}

static void assert_all_near(size_t count, const double *actual, const double *expected)
{
    for (size_t i = 0; i < count; i++)
        assert_true(isnan(expected[i])
                        ? isnan(actual[i])
                        : fabs(actual[i] - expected[i]) <= 1e-11 * (1 + fabs(expected[i])));
}

/* Rows in no order and with repeats, as a bootstrap draws them. */
static ms_rows drawn_rows(uint32_t *index, size_t count, size_t limit)
{
    for (size_t i = 0; i < count; i++)
        index[i] = (uint32_t)((i * i * 31 + i * 7) % limit);
    return (ms_rows){index, 0, count};
}

/* Returns the results of every product with vectors, one after another. */
static ms_matrix products_of(const example *e, const ms_design *design, const double *numbers,
                             const double *weights)
{
    const size_t n = design->row_count, p = design->column_count;
    const ms_matrix all = new_matrix(e, n, 3 + 4 * p);
    uint32_t index[100];
    assert_ok(e->h, ms_design_apply(&e->h->task, design, numbers, all.values));
    ms_design_apply_rows(design, numbers, 50, 200, ms_matrix_column(all, 1));
    ms_design_apply_transposed(design, (ms_matrix){(double *)numbers, n, 2, n},
                               (ms_matrix){ms_matrix_column(all, 2), p, 2, p});
    for (size_t j = 0; j < p; j++) {
        double *out = ms_matrix_column(all, 3 + 4 * j);
        ms_design_gather(design, j, (ms_rows){NULL, 30, 200}, 0.3, 2, out);
        ms_design_gather(design, j, drawn_rows(index, 100, n), 0.3, 2, out + n);
        ms_design_add_column(design, j, weights, j % 2 ? 0.3 : 0, 2, out + 2 * n);
        ms_design_column_sums(design, j, weights, j % 2 ? 0 : 0.3, out + 3 * n);
        out[3 * n + 2] = ms_design_column_dot(design, j, numbers);
    }
    return all;
}

static void compare_moments(const example *e, const ms_design designs[2], const double *y,
                            const double *weights)
{
    uint32_t index[300];
    const ms_rows sets[] = {
        ms_rows_all(designs->row_count), drawn_rows(index, 300, designs->row_count), {NULL, 4, 1}};
    ms_moments moments[2][3];
    for (size_t d = 0; d < 2; d++)
        assert_ok(e->h, ms_design_gram(&e->h->task, &designs[d], y, weights, 3, sets, &e->h->arena,
                                       moments[d]));
    for (size_t set = 0; set < 3; set++) {
        assert_all_near(1, &moments[0][set].weight, &moments[1][set].weight);
        assert_all_near(designs->column_count + 1, moments[0][set].means, moments[1][set].means);
        for (size_t j = 0; j <= designs->column_count; j++) {
            const double *sparse = ms_matrix_column(moments[0][set].products, j);
            assert_all_near(j + 1, sparse, ms_matrix_column(moments[1][set].products, j));
            assert_true(sets[set].count > 1 || sparse[j] == 0);
        }
    }
}

static void sparse_and_dense_storage_give_the_same_products(void **state)
{
    uint32_t index[600];
    const ms_rows choices[] = {ms_rows_all(ROWS), {NULL, 90, 600}, drawn_rows(index, 600, 691)};
    for (size_t f = 0; f < MS_COUNT_OF(FORMULAS); f++)
        for (size_t c = 0; c < MS_COUNT_OF(choices); c++) {
            example e;
            const ms_rows rows = choices[c];
            set_up(&e, *state, FORMULAS[f], rows);
            ms_design designs[2] = {[1] = ms_design_of_matrix(written_out(&e, rows))};
            assert_ok(e.h, ms_design_new(&e.h->task, &e.basis, e.table, rows, true, &e.h->arena,
                                         designs));
            assert_true(2 * ms_design_cost(&designs[0]) < ms_design_cost(&designs[1]));
            double *numbers = normals(&e, 2 * ROWS), *weights = normals(&e, ROWS);
            for (size_t i = 0; i < ROWS; i++)
                weights[i] = i % 7 ? fabs(weights[i]) : 0;
            const ms_matrix sparse = products_of(&e, &designs[0], numbers, weights);
            assert_all_near(sparse.rows * sparse.columns, sparse.values,
                            products_of(&e, &designs[1], numbers, weights).values);
            compare_moments(&e, designs, numbers, weights);
            compare_moments(&e, designs, numbers, NULL);
        }
}

static void predictions_allow_for_unseen_levels_and_missing_values(void **state)
{
    for (size_t f = 0; f < MS_COUNT_OF(FORMULAS); f++) {
        example e;
        set_up(&e, *state, FORMULAS[f], ms_rows_all(100));
        e.x[200] = e.f[201] = NAN;
        e.f[202] = e.f[203] = 1000;
        const ms_rows rows = {NULL, 50, ROWS - 50};
        const ms_matrix full = written_out(&e, rows);
        const double *coefficients = normals(&e, full.columns);
        double *actual = harness_doubles(e.h, ROWS), *expected = harness_doubles(e.h, ROWS);
        assert_ok(e.h, ms_basis_add(&e.h->task, &e.basis, coefficients, e.table, rows, actual));
        for (size_t j = 0; j < full.columns; j++)
            ms_axpy(rows.count, coefficients[j], ms_matrix_column(full, j), expected);
        assert_all_near(rows.count, actual, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(sparse_and_dense_storage_give_the_same_products),
        harness_test(predictions_allow_for_unseen_levels_and_missing_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
