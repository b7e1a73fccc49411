/* Parses the model texts, and builds the learners and searches of the candidate set. */
#include "plan/run.h"

#include "likelihood/errors.h"
#include "numeric/sort.h"

#include <stdlib.h>
#include <string.h>

/* Beyond MAX_KEPT_FORMULAS sources, formulas are parsed again on demand, to bound memory. */
enum { MAX_KEPT_FORMULAS = 2000, MAX_NOTES = 20, POLL_EVERY = 1024 };

/* An error in a file's line invalidates that candidate; one in a typed model stops the run. */
static ms_status record_error(ms_task *task, ms_status status, const ms_source *source,
                              ms_arena *arena, ms_candidate *candidate)
{
    if (!source->from_file || (status != MODSEL_ERROR_MODEL && status != MODSEL_ERROR_DATA &&
                               status != MODSEL_ERROR_LIMIT))
        return status;
    static const ms_model_kind INVALID = {.name = "invalid"};
    *candidate = (ms_candidate){
        .likelihood = candidate->likelihood,
        .statement = {.name = ms_source_name(source, arena),
                      .text = source->text ? source->text : "",
                      .kind = &INVALID},
        .error = ms_arena_string(arena, task->message, strlen(task->message)),
    };
    MS_NEED(task, candidate->statement.name && candidate->error);
    return MODSEL_OK;
}

static ms_status parse(ms_task *task, const ms_run *run, size_t index, ms_arena *arena,
                       ms_candidate *candidate)
{
    const ms_source *source = &run->sources.items[index];
    ms_status status = ms_statement_parse(task, source, &run->scope, arena, &candidate->statement);
    return record_error(task, status, source, arena, candidate);
}

static ms_status attach_command(ms_task *task, const ms_run *run, ms_arena *arena,
                                ms_statement *statement)
{
    if (!run->run_external)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "`external` runs a command, which only the modsel program does; pass a "
                       "learner instead");
    ms_callback *callback;
    MS_ALLOC(task, arena, callback, 1);
    *callback = (ms_callback){run->run_external, (void *)statement->command, 0};
    statement->callback = callback;
    return MODSEL_OK;
}

ms_status ms_run_build_candidate(const ms_run *run, ms_task *task, ms_arena *arena,
                                 ms_candidate *candidate)
{
    ms_statement *statement = &candidate->statement;
    if (statement->command)
        MS_TRY(attach_command(task, run, arena, statement));
    const ms_model_kind *kind = statement->kind;
    MS_TRY(ms_run_candidate_likelihood(run, task, statement, arena, &candidate->likelihood));
    const ms_family *family = candidate->likelihood->family;
    if (family->is_categorical && !kind->fits_classes)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: the %s model is not available for the %s family; use terms (y ~ x), "
                       "subsets, stepwise, ridge, lasso or enet",
                       statement->name, kind->name, family->name);
    if (candidate->likelihood->errors && !kind->fits_errors)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: the %s model is not available with %s; use a formula, terms (y ~ x), "
                       "subsets or stepwise",
                       statement->name, kind->name, candidate->likelihood->errors->text);
    ms_data data = run->data;
    data.likelihood = *candidate->likelihood;
    if (kind->build_learner)
        return kind->build_learner(task, statement, &data, arena, &candidate->learner);
    MS_TRY(kind->build_search(task, statement, &data, arena, &candidate->search));
    if (data.likelihood.offset && candidate->search->operators)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s takes no offset() term; use --offset",
                       statement->name, kind->name);
    return MODSEL_OK;
}

static ms_status build(ms_task *task, const ms_run *run, size_t index, ms_arena *arena,
                       ms_candidate *candidate)
{
    candidate->likelihood = &run->default_likelihood;
    if (candidate->error)
        return MODSEL_OK;
    ms_status status = ms_run_build_candidate(run, task, arena, candidate);
    return record_error(task, status, &run->sources.items[index], arena, candidate);
}

static ms_status build_again(ms_task *task, const void *state, size_t index, ms_arena *arena,
                             ms_candidate *candidate)
{
    MS_TRY(parse(task, state, index, arena, candidate));
    return build(task, state, index, arena, candidate);
}

/* Facts collected while parsing, since a long candidate set does not keep its statements. */
typedef struct statement_summary {
    bool has_transform;
    ms_transform transform; /* the first one seen */
    ms_op_set operators;
    size_t notes;
    const struct ms_dialect *dialect;
} statement_summary;

static ms_status compare_transform(ms_run *run, ms_task *task, const ms_transform *transform,
                                   ms_arena *arena, statement_summary *seen)
{
    if (seen->has_transform) {
        run->candidates.mixed_transforms |= !ms_transform_equal(&seen->transform, transform);
        return MODSEL_OK;
    }
    seen->has_transform = true;
    seen->transform = *transform;
    seen->transform.expr.nodes =
        ms_arena_copy(arena, transform->expr.nodes, transform->expr.count, sizeof(ms_node));
    MS_NEED(task, seen->transform.expr.nodes);
    return MODSEL_OK;
}

static ms_status forward_statement_notes(ms_run *run, ms_task *task, const ms_source *source,
                                         const ms_statement *statement, ms_arena *arena,
                                         statement_summary *seen)
{
    if (source->dialect && source->dialect != seen->dialect) {
        const char *mapping = ms_dialect_mapping(task, source->dialect, &run->scope, arena);
        MS_NEED(task, mapping);
        seen->dialect = source->dialect;
        if (*mapping && seen->notes++ < MAX_NOTES)
            MS_TRY(ms_run_note(run, task, arena, "variables", "%s", mapping));
    }
    for (size_t i = 0; i < statement->notes.count && seen->notes < MAX_NOTES; i++, seen->notes++)
        MS_TRY(ms_run_note(run, task, arena, statement->notes.items[i].name, "%s",
                           statement->notes.items[i].message));
    return MODSEL_OK;
}

/* One number cannot be the error of both y and log(y), and nothing in the data says which it is. */
static ms_status check_sigma_units(const ms_run *run, ms_task *task, const ms_transform *transform,
                                   const char *name)
{
    const ms_options *options = task->options;
    const char *known = options->sigma ? "--sigma" : options->covariance ? "--covariance" : NULL;
    if (known && options->sigma_units == MS_SIGMA_UNSET && transform->kind != MS_TRANSFORM_PLAIN)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the left side of '%s' is transformed, so %s is ambiguous: add "
                       "--sigma-units response if it is the error of the response itself, or "
                       "--sigma-units transformed if it is the error of that left side",
                       name, known);
    if (known && options->sigma_units == MS_SIGMA_TRANSFORMED && run->candidates.mixed_transforms)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "--sigma-units transformed needs one left side for all the models, but that "
                       "of '%s' differs; give the errors of the response, with --sigma-units "
                       "response",
                       name);
    return MODSEL_OK;
}

static ms_status summarise_statement(ms_run *run, ms_task *task, const ms_statement *statement,
                                     ms_arena *arena, statement_summary *seen)
{
    const ms_formula *formula = statement->formula;
    const ms_terms *terms = statement->terms;
    if (formula) {
        ms_structure structure = ms_structure_of(formula->right);
        seen->operators |= structure.operators;
        if (structure.variables > run->data.available_columns)
            run->data.available_columns = structure.variables;
        run->candidates.has_imports |= formula->imported;
    }
    ms_transform plain = {0};
    const ms_transform *transform = formula ? &formula->transform
                                    : terms ? &terms->transform
                                            : &plain;
    if (transform->kind == MS_TRANSFORM_OTHER &&
        !ms_warnings_find(&run->notes, "median_predictions"))
        MS_TRY(ms_run_note(
            run, task, arena, "median_predictions",
            "the left side of '%s' has no mean to return to, so its predictions are medians",
            statement->name));
    MS_TRY(compare_transform(run, task, transform, arena, seen));
    return check_sigma_units(run, task, transform, statement->name);
}

/* Rows are told apart by name, so two different typed models must not share one. */
static ms_status refuse_equal_names(const ms_run *run, ms_task *task)
{
    MS_SCRATCH(scratch);
    struct {
        const char *name;
        const char *text;
    } * typed;
    size_t count = 0;
    MS_ALLOC(task, &scratch, typed, run->candidates.count);
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        if (candidate && !run->sources.items[i].from_file) {
            typed[count].name = candidate->statement.name;
            typed[count++].text = candidate->statement.text;
        }
    }
    qsort(typed, count, sizeof *typed, ms_compare_texts);
    for (size_t i = 1; i < count; i++)
        if (strcmp(typed[i - 1].name, typed[i].name) == 0 &&
            strcmp(typed[i - 1].text, typed[i].text) != 0)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "two models are named '%s'; give each its own name", typed[i].name);
    return MODSEL_OK;
}

ms_status ms_run_read_models(ms_run *run, ms_task *task, ms_arena *arena, bool *used)
{
    ms_candidate_set *set = &run->candidates;
    const ms_candidate **kept;
    MS_ALLOC(task, arena, kept, run->sources.count);
    *set = (ms_candidate_set){.count = run->sources.count,
                              .kept = kept,
                              .is_long = run->sources.count > MAX_KEPT_FORMULAS,
                              .build = build_again,
                              .state = run,
                              .default_likelihood = &run->default_likelihood};
    statement_summary seen = {0};
    for (size_t i = 0; i < set->count; i++) {
        MS_SCRATCH(temporary);
        ms_arena *owner = set->is_long ? &temporary : arena;
        ms_candidate *candidate;
        MS_ALLOC(task, owner, candidate, 1);
        MS_TRY(parse(task, run, i, owner, candidate));
        const ms_statement *statement = &candidate->statement;
        MS_TRY(forward_statement_notes(run, task, &run->sources.items[i], statement, arena, &seen));
        if (!candidate->error) {
            ms_statement_mark_columns(statement, &run->scope, used);
            MS_TRY(summarise_statement(run, task, statement, arena, &seen));
        }
        if (!set->is_long || statement->with.text || statement->varied ||
            !(candidate->error || statement->formula)) {
            kept[i] = candidate;
            ms_arena_adopt(arena, &temporary);
        }
        if (i % POLL_EVERY == 0)
            MS_TRY(ms_task_progress(task, "reading models", (double)i / (double)set->count));
    }
    set->shapes_searched = set->has_imports;
    run->operators = seen.operators;
    return refuse_equal_names(run, task);
}

/* Updates the numbers of design columns and operators, which set the penalties of EBIC and MDL. */
static ms_status count_columns(ms_run *run, ms_task *task, const ms_terms *terms, bool searched)
{
    MS_SCRATCH(scratch);
    ms_basis basis;
    ms_status status = ms_basis_learn(task, terms, run->data.table, ms_rows_all(run->data.count),
                                      &scratch, &basis);
    /* Any other error belongs to the candidate, and is reported when it is fitted. */
    if (status != MODSEL_OK)
        return status == MODSEL_ERROR_MEMORY || status == MODSEL_CANCELLED ? status : MODSEL_OK;
    if (basis.count - terms->intercept > run->data.available_columns)
        run->data.available_columns = basis.count - terms->intercept;
    if (searched && basis.count - terms->intercept > run->candidates.searched_columns)
        run->candidates.searched_columns = basis.count - terms->intercept;
    run->operators |= ms_op_bit(MS_OP_ADD) | ms_op_bit(MS_OP_MUL);
    for (size_t t = 0; t < terms->count; t++)
        for (size_t a = 0; a < terms->items[t].atom_count; a++)
            run->operators |= ms_structure_of(terms->items[t].atoms[a].value).operators;
    return MODSEL_OK;
}

ms_status ms_run_build_candidates(ms_run *run, ms_task *task, ms_arena *arena)
{
    ms_candidate_set *set = &run->candidates;
    size_t given_count = 0;
    for (size_t i = 0; i < set->count; i++) {
        ms_candidate *candidate = (ms_candidate *)set->kept[i];
        if (!candidate)
            continue;
        MS_TRY(build(task, run, i, arena, candidate));
        const ms_learner *learner = candidate->learner;
        const ms_terms *terms = candidate->statement.terms;
        if (candidate->search && candidate->search->operators) {
            set->shapes_searched = true;
            run->operators |= candidate->search->operators;
            if (terms->count > run->data.available_columns)
                run->data.available_columns = terms->count;
        } else if (terms) {
            MS_TRY(count_columns(run, task, terms, candidate->search));
        }
        if (learner) {
            set->needs_split |= learner->needs_split;
            set->goal_is_prediction |= learner->for_prediction;
            given_count += learner->needs_no_folds;
        }
    }
    set->needs_no_folds = given_count == set->count;
    run->data.available_operators = ms_operator_count(run->operators);
    ms_run_compare_likelihoods(run);
    return ms_run_check_exposure(run, task, arena);
}
