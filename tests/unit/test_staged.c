/* Large decompositions rebuild their matrix, and stop when the progress callback asks. */
#include "support/harness.h"

#include "numeric/staged.h"

enum { ORDER = MS_STAGED_ORDER + 11 };

static ms_matrix blank(harness *h, size_t rows, size_t columns)
{
    return (ms_matrix){harness_doubles(h, rows * columns), rows, columns, rows};
}

/* The same size gives the same matrix. A square one is symmetric. */
static ms_matrix random_matrix(harness *h, size_t rows, size_t columns)
{
    ms_matrix a = blank(h, rows, columns);
    ms_random random = ms_random_stream(1, "staged", 0);
    for (size_t i = 0; i < rows * columns; i++)
        a.values[i] = ms_random_normal(&random);
    if (rows == columns)
        ms_matrix_mirror(a);
    return a;
}

/* Checks that A V = U diag(values), and that U is orthonormal. */
static void check_factors(harness *h, ms_matrix a, ms_matrix u, const double *values, ms_matrix v,
                          ms_form v_form)
{
    ms_matrix product = blank(h, u.rows, u.columns), gram = blank(h, u.columns, u.columns);
    ms_matrix_multiply(1, a, MS_PLAIN, v, v_form, 0, product);
    ms_matrix_gram(u, MS_TRANSPOSED, 0, gram);
    for (size_t j = 0; j < u.columns; j++) {
        for (size_t i = 0; i < u.rows; i++)
            assert_near(ms_matrix_column(product, j)[i], values[j] * ms_matrix_column(u, j)[i],
                        1e-11);
        for (size_t i = 0; i <= j; i++)
            assert_near(ms_matrix_column(gram, j)[i], i == j, 1e-12);
    }
}

static void eigenvectors_are_right(void **state)
{
    harness *h = *state;
    ms_matrix vectors = random_matrix(h, ORDER, ORDER);
    double *values = harness_doubles(h, ORDER);
    assert_ok(h, ms_matrix_eigen(&h->task, vectors, values));
    check_factors(h, random_matrix(h, ORDER, ORDER), vectors, values, vectors, MS_PLAIN);
    for (size_t k = 1; k < ORDER; k++)
        assert_true(values[k - 1] <= values[k]);
}

static void singular_vectors_are_right(void **state)
{
    harness *h = *state;
    const size_t shapes[][2] = {{ORDER, ORDER}, {ORDER + 90, ORDER}, {ORDER, ORDER + 90}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        const size_t rows = shapes[k][0], columns = shapes[k][1];
        ms_matrix u = blank(h, rows, ORDER), vt = blank(h, ORDER, columns);
        double *values = harness_doubles(h, ORDER);
        assert_ok(h, ms_matrix_svd(&h->task, random_matrix(h, rows, columns), u, values, vt));
        check_factors(h, random_matrix(h, rows, columns), u, values, vt, MS_TRANSPOSED);
    }
}

static void the_cholesky_factor_of_row_products_is_right(void **state)
{
    harness *h = *state;
    enum { ROWS = 300 };
    ms_matrix a = random_matrix(h, ROWS, ORDER), found = blank(h, ROWS, ROWS),
              wanted = blank(h, ROWS, ROWS);
    bool definite;
    assert_ok(h, ms_staged_row_products(&h->task, a, found));
    assert_ok(h, ms_staged_cholesky(&h->task, found, &definite));
    ms_matrix_gram(a, MS_PLAIN, 0, wanted);
    assert_true(definite && ms_matrix_cholesky(wanted));
    for (size_t i = 0; i < (size_t)ROWS * ROWS; i++)
        assert_near(found.values[i], wanted.values[i], 1e-11);
    assert_ok(h, ms_staged_cholesky(&h->task, random_matrix(h, ROWS, ROWS), &definite));
    assert_false(definite);
}

static int ask_to_stop(void *user, const char *stage, double done)
{
    (void)user, (void)stage, (void)done;
    return 1;
}

static void the_first_panel_can_be_the_last(void **state)
{
    harness *h = *state;
    h->runtime.callbacks.progress = ask_to_stop;
    h->runtime.next_report = 0;
    double *values = harness_doubles(h, ORDER);
    assert_int_equal(ms_matrix_eigen(&h->task, random_matrix(h, ORDER, ORDER), values),
                     MODSEL_CANCELLED);
    assert_int_equal(ms_matrix_svd(&h->task, random_matrix(h, ORDER, ORDER), blank(h, ORDER, ORDER),
                                   values, blank(h, ORDER, ORDER)),
                     MODSEL_CANCELLED);
    assert_near(values[ORDER / 2], 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(eigenvectors_are_right),
        harness_test(singular_vectors_are_right),
        harness_test(the_cholesky_factor_of_row_products_is_right),
        harness_test(the_first_panel_can_be_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
