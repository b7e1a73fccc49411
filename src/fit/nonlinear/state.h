/* The solver's state and internal functions, shared by the files of this folder. */
#pragma once

#include "fit/nonlinear/descent.h"
#include "fit/nonlinear/sampler.h"
#include "fit/nonlinear/solver.h"

/* Another optimum must lower nll by more than this to replace the one reached from the start. */
#define MS_MIN_GAIN_OVER_START 0.1
#define MS_MIN_TOLERANCE 1e-20 /* below the machine epsilon, so rounding ends the descent */

/* Limits on a descent's evaluations, without and with variable projection. They are reached only on
 * a ridge, and are lower where very many formulas are fitted. */
enum { MS_PLAIN_STEPS = 100, MS_BRIEF_PLAIN_STEPS = 40 };
enum { MS_PROJECTED_STEPS = 600, MS_BRIEF_PROJECTED_STEPS = 80 };

struct ms_solver {
    ms_task *task;
    ms_arena *arena;
    size_t count; /* of parameters */
    const ms_tape *tape;
    ms_shape shape;
    double *lower, *upper;
    ms_fitter whole; /* on all the rows */
    double *root_information;
    double *work; /* workspace for two parameter vectors */

    /* ms_solver_prepare_search() makes the rest. */
    ms_fitter *sample; /* on a sample of the rows, or `whole` itself if they are few */
    ms_target sampled;
    ms_sampler *sampler;
};

ms_status ms_solver_prepare_search(ms_solver *solver);

static inline ms_status ms_solver_status(const ms_solver *solver)
{
    if (solver->sample && solver->sample->objective.status != MODSEL_OK)
        return solver->sample->objective.status;
    return solver->whole.objective.status;
}

/* Computes ms_solver_length() on the rows of `fitter`. */
ms_status ms_solver_length_on(ms_solver *solver, ms_fitter *fitter, const double *values,
                              double *residual, double *parameters);

/* Searches for the global optimum by multi-start, and refines it on all the rows. `incumbent`,
 * which may be NULL, is an optimum already known. Sets the search's flags in `solution`. */
ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *incumbent,
                           ms_point *best, ms_solution *solution);

/* Minimises on all the rows to the plan's tolerance, and tries other breakpoints. With `from_start`
 * it continues the descent from the user's start, and does not relocate kinks. */
ms_status ms_solver_polish(ms_solver *solver, const ms_solve_plan *plan, bool from_start,
                           ms_point *point);

/* Relocates each jump or kink by grid search, where that lowers the deviance. */
ms_status ms_solver_move_breaks(ms_solver *solver, ms_fitter *fitter, bool jumps_only,
                                ms_point *point);

/* Replaces the optimum by an equivalent one with smaller phases or fewer negative values. */
ms_status ms_solver_canonicalise(ms_solver *solver, ms_point *point);

/* Decides whether to report `a` rather than `b`, which fits equally well. It prefers the shorter
 * description, then the nearer to `hint`, or else the one with fewer negative values. */
ms_status ms_solver_prefers(ms_solver *solver, ms_fitter *fitter, const double *hint,
                            const double *a, const double *b, bool *prefers);

/* Gives each parameter's slope in the argument of the wave at `node`, or NaN where that varies
 * between rows. A phase is a parameter whose slope is constant and not 0. */
ms_status ms_solver_wave_slopes(const ms_solver *solver, size_t node, const double *values,
                                ms_arena *arena, double **slopes);
