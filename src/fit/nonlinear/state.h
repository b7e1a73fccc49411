/* The inside of a solver, shared by the files of this folder. */
#pragma once

#include "fit/nonlinear/descent.h"
#include "fit/nonlinear/draw.h"
#include "fit/nonlinear/solver.h"

struct ms_solver {
    ms_task *task;
    ms_arena *arena;
    size_t count; /* of parameters */
    const ms_tape *tape;
    ms_shape shape;
    double *lower, *upper;
    ms_fitter whole;
    double *sharpness;
    double *spare; /* two sets of values, for whichever function of the search runs */

    /* Made by ms_solver_prepare_search(): */
    ms_fitter *sample; /* `whole` itself where the rows are few */
    ms_target sampled;
    ms_drawer *drawer;
};

ms_status ms_solver_prepare_search(ms_solver *solver);

static inline ms_status ms_solver_status(const ms_solver *solver)
{
    if (solver->sample && solver->sample->objective.status != MODSEL_OK)
        return solver->sample->objective.status;
    return solver->whole.objective.status;
}

/* ms_solver_length() on a fitter's rows. */
ms_status ms_solver_length_on(ms_solver *solver, ms_fitter *fitter, const double *values,
                              double *residual, double *parameters);

/* Looks for the global optimum from `starts` random starts (0: until it stops improving), and
 * polishes it on all the rows. `hint` is a plan's start; `rival` is an optimum already in hand,
 * which need not be found again. Either may be NULL. Sets what `solution` says of the search. */
ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *rival,
                           ms_point *best, ms_solution *solution);

/* Descends as far as the plan asks, on all the rows, and tries other places for any breaks. */
ms_status ms_solver_polish(ms_solver *solver, const ms_solve_plan *plan, ms_point *point);

/* Tries each jump or kink between other rows, and keeps what is better. */
ms_status ms_solver_move_breaks(ms_solver *solver, ms_fitter *fitter, bool jumps_only,
                                ms_point *point);

/* Swaps the optimum for a twin with the same fit but smaller phases or fewer negative values. */
ms_status ms_solver_tidy(ms_solver *solver, ms_point *point);

/* Whether two deviances belong to equal optima. */
bool ms_optima_tie(const ms_fitter *fitter, double a, double b);

/* Of two equal optima, whether `a` is the one to report. */
ms_status ms_solver_prefers(ms_solver *solver, ms_fitter *fitter, const double *hint,
                            const double *a, const double *b, bool *prefers);
