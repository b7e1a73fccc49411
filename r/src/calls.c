/* What R calls. The R side has checked the types, and made all text UTF-8. An integer result is the
 * library's status. */
#define R_NO_REMAP
#include <R.h>
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <math.h>
#include <stdint.h>

#include "session.h"

static session *session_of(SEXP handle)
{
    session *s = R_ExternalPtrAddr(handle);
    if (!s)
        Rf_error("modsel: the session is closed");
    return s;
}

static modsel_table **table_of(session *s, SEXP is_test)
{
    return &s->tables[Rf_asLogical(is_test) ? TEST_TABLE : DATA_TABLE];
}

static const char *text_of(SEXP text)
{
    return CHAR(STRING_ELT(text, 0));
}

static const char **texts_of(SEXP texts)
{
    const char **all = (const char **)R_alloc(XLENGTH(texts) + 1, sizeof *all);
    for (R_xlen_t i = 0; i < XLENGTH(texts); i++)
        all[i] = STRING_ELT(texts, i) == NA_STRING ? NULL : CHAR(STRING_ELT(texts, i));
    return all;
}

static SEXP string_of(const char *text)
{
    return Rf_ScalarString(Rf_mkCharCE(text, CE_UTF8));
}

/* Keeps what the library borrows alive for as long as the session. */
static void keep(SEXP handle, SEXP value)
{
    R_SetExternalPtrProtected(handle, Rf_cons(value, R_ExternalPtrProtected(handle)));
}

static void finalize(SEXP handle)
{
    session_free(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

static SEXP call_open(void)
{
    SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
    R_RegisterCFinalizerEx(handle, finalize, TRUE);
    R_SetExternalPtrAddr(handle, session_new());
    if (!R_ExternalPtrAddr(handle))
        Rf_error("modsel: out of memory");
    UNPROTECT(1);
    return handle;
}

static SEXP call_close(SEXP handle)
{
    finalize(handle);
    return R_NilValue;
}

static SEXP call_error(SEXP handle)
{
    return string_of(modsel_context_error(session_of(handle)->context));
}

static SEXP call_option_names(void)
{
    size_t count = 0;
    while (modsel_option_at(count))
        count++;
    SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
    for (size_t i = 0; i < count; i++)
        SET_STRING_ELT(names, i, Rf_mkChar(modsel_option_at(i)->name));
    UNPROTECT(1);
    return names;
}

static SEXP call_set(SEXP handle, SEXP name, SEXP value)
{
    modsel_context *context = session_of(handle)->context;
    return Rf_ScalarInteger(modsel_context_set(context, text_of(name), text_of(value)));
}

static SEXP call_save(SEXP handle, SEXP path, SEXP text)
{
    modsel_context *context = session_of(handle)->context;
    size_t size = XLENGTH(STRING_ELT(text, 0));
    return Rf_ScalarInteger(modsel_file_save(context, text_of(path), text_of(text), size));
}

/* ---- Tables ---- */

static SEXP call_new_table(SEXP handle, SEXP is_test, SEXP rows)
{
    session *s = session_of(handle);
    return Rf_ScalarInteger(modsel_table_new(s->context, Rf_asInteger(rows), table_of(s, is_test)));
}

static SEXP call_rows(SEXP handle)
{
    return Rf_ScalarReal((double)modsel_table_rows(session_of(handle)->tables[DATA_TABLE]));
}

static SEXP call_add_numbers(SEXP handle, SEXP is_test, SEXP name, SEXP values, SEXP is_logical)
{
    session *s = session_of(handle);
    keep(handle, values);
    return Rf_ScalarInteger(
        (Rf_asLogical(is_logical) ? modsel_table_add_booleans : modsel_table_add_numbers)(
            s->context, *table_of(s, is_test), text_of(name), REAL(values)));
}

static SEXP call_add_cells(SEXP handle, SEXP is_test, SEXP name, SEXP cells)
{
    session *s = session_of(handle);
    return Rf_ScalarInteger(
        modsel_table_add_cells(s->context, *table_of(s, is_test), text_of(name), texts_of(cells)));
}

/* R's missing integer is negative, as the library asks. */
static SEXP call_add_factor(SEXP handle, SEXP is_test, SEXP name, SEXP codes, SEXP levels)
{
    session *s = session_of(handle);
    return Rf_ScalarInteger(modsel_table_add_factor(s->context, *table_of(s, is_test),
                                                    text_of(name), INTEGER(codes), texts_of(levels),
                                                    XLENGTH(levels)));
}

static SEXP call_add_times(SEXP handle, SEXP is_test, SEXP name, SEXP microseconds, SEXP kind)
{
    session *s = session_of(handle);
    const double *values = REAL(microseconds);
    int64_t *ticks = (int64_t *)R_alloc(XLENGTH(microseconds) + 1, sizeof *ticks);
    for (R_xlen_t i = 0; i < XLENGTH(microseconds); i++)
        ticks[i] = isnan(values[i]) ? MODSEL_NO_TICKS : llround(values[i]);
    return Rf_ScalarInteger(modsel_table_add_times(s->context, *table_of(s, is_test), text_of(name),
                                                   Rf_asInteger(kind), ticks, 1000000));
}

static SEXP call_add_sparse(SEXP handle, SEXP is_test, SEXP names, SEXP starts, SEXP rows,
                            SEXP values)
{
    session *s = session_of(handle);
    int64_t *wide = (int64_t *)R_alloc(XLENGTH(starts), sizeof *wide);
    for (R_xlen_t j = 0; j < XLENGTH(starts); j++)
        wide[j] = INTEGER(starts)[j];
    return Rf_ScalarInteger(modsel_table_add_sparse(s->context, *table_of(s, is_test),
                                                    XLENGTH(names), texts_of(names), wide,
                                                    XLENGTH(values), INTEGER(rows), REAL(values)));
}

/* ---- Tasks ---- */

static SEXP call_start(SEXP handle, SEXP task, SEXP argument)
{
    session *s = session_of(handle);
    keep(handle, task);
    keep(handle, argument);
    if (!session_start(s, text_of(task), text_of(argument)))
        Rf_error("modsel: a thread could not be started");
    return R_NilValue;
}

/* The status, which is NA until the task ends, the stage, and the share of it that is done. */
static SEXP call_wait(SEXP handle)
{
    session *s = session_of(handle);
    progress latest;
    bool finished = session_wait(s, &latest);
    R_CheckUserInterrupt();
    SEXP state = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"status", "stage", "done", ""}));
    SET_VECTOR_ELT(state, 0, Rf_ScalarInteger(finished ? (int)s->status : NA_INTEGER));
    SET_VECTOR_ELT(state, 1, string_of(latest.stage));
    SET_VECTOR_ELT(state, 2, Rf_ScalarReal(latest.done));
    UNPROTECT(1);
    return state;
}

static SEXP call_stop(SEXP handle, SEXP requests)
{
    return Rf_ScalarInteger(session_stop(session_of(handle), Rf_asInteger(requests)));
}

static SEXP call_next_note(SEXP handle)
{
    session *s = session_of(handle);
    const char *text = session_note(s);
    if (!text)
        return R_NilValue;
    SEXP copy = string_of(text);
    session_drop_note(s);
    return copy;
}

static SEXP call_output(SEXP handle)
{
    session *s = session_of(handle);
    if (s->output_size > INT32_MAX)
        Rf_error("modsel: the output is too long for a string of R");
    return Rf_ScalarString(Rf_mkCharLenCE(s->output ? s->output : "", s->output_size, CE_UTF8));
}

/* ---- Predictions ---- */

static SEXP call_classes(SEXP handle)
{
    const modsel_model *model = session_of(handle)->model;
    size_t count = 0;
    while (modsel_model_class(model, count))
        count++;
    SEXP classes = PROTECT(Rf_allocVector(STRSXP, count));
    for (size_t i = 0; i < count; i++)
        SET_STRING_ELT(classes, i, Rf_mkCharCE(modsel_model_class(model, i), CE_UTF8));
    UNPROTECT(1);
    return classes;
}

static SEXP call_values(SEXP handle, SEXP name, SEXP per_row)
{
    session *s = session_of(handle);
    const double *values = modsel_result_values(s->result, text_of(name));
    size_t count = modsel_table_rows(s->tables[DATA_TABLE]) * Rf_asInteger(per_row);
    SEXP copy = Rf_allocVector(REALSXP, count);
    double *to = REAL(copy);
    for (size_t i = 0; i < count; i++)
        to[i] = values && !isnan(values[i]) ? values[i] : NA_REAL;
    return copy;
}

/* The cast passes through the one function type that compilers let match any other. */
#define CALL(name, arguments)                                                                      \
    {                                                                                              \
#name, (DL_FUNC)(void (*)(void))call_##name, arguments                                     \
    }

void R_init_modsel(DllInfo *library);

void R_init_modsel(DllInfo *library)
{
    static const R_CallMethodDef calls[] = {
        CALL(open, 0),         CALL(close, 1),      CALL(error, 1),
        CALL(option_names, 0), CALL(set, 3),        CALL(save, 3),
        CALL(new_table, 3),    CALL(rows, 1),       CALL(add_numbers, 5),
        CALL(add_cells, 4),    CALL(add_factor, 5), CALL(add_times, 5),
        CALL(add_sparse, 6),   CALL(start, 3),      CALL(wait, 1),
        CALL(stop, 2),         CALL(next_note, 1),  CALL(output, 1),
        CALL(classes, 1),      CALL(values, 3),     {0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
