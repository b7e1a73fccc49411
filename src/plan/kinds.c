/* The one list of the kinds of model. */
#include "fit/learners.h"
#include "plan/run.h"
#include "search/searches.h"
#include "tune/solver.h"
#include "tune/tuned.h"

#define TUNING "tune rule standardize"
#define PATH "lambda budget relax free " TUNING
#define METHOD                                                                                     \
    MS_MODEL_CALL_TERMS, .build_learner = ms_tuned_build, .settings = &(ms_penalised_method)

const ms_model_kind ms_model_kinds[] = {
    [MS_MODEL_FORMULA] = {"formula", MS_MODEL_FORMULA, .build_learner = ms_formula_build,
                          .fits_errors = true},
    [MS_MODEL_TERMS] = {"terms", MS_MODEL_TERMS, .build_learner = ms_terms_build,
                        .fits_classes = true, .fits_errors = true},
    [MS_MODEL_CALLBACK] = {"callback", MS_MODEL_CALLBACK, .build_learner = ms_callback_build,
                           .fits_classes = true},
    {"ridge", METHOD{"df " PATH, ms_elastic_net, .shape = 0, .standardize = true},
     .fits_classes = true},
    {"lasso", METHOD{"stability " PATH, ms_elastic_net, .shape = 1, .standardize = true},
     .fits_classes = true},
    {"enet", METHOD{"alpha stability " PATH, ms_elastic_net, .shape = 0.5, .standardize = true},
     .fits_classes = true},
    {"bridge", METHOD{"q " PATH, ms_bridge, .shape = 0.5, .standardize = true}},
    {"minnorm", METHOD{TUNING, .smoother = &ms_tuned_solver_columns, .filter = MS_FILTER_WHOLE}},
    {"descent", METHOD{"steps rate " TUNING, .smoother = &ms_tuned_solver_columns,
                       .filter = MS_FILTER_DESCENT}},
    {"kernel",
     METHOD{"lambda gamma rank relevance shape compress " TUNING,
            .smoother = &ms_tuned_solver_kernel, .standardize = true},
     .is_unreadable = true},
    {"gam", MS_MODEL_CALL_TERMS, .build_learner = ms_additive_build, .fits_classes = true,
     .fits_smooths = true},
    {"subsets", MS_MODEL_CALL_TERMS, .build_search = ms_subsets_build, .fits_classes = true,
     .fits_errors = true},
    {"stepwise", MS_MODEL_CALL_TERMS, .build_search = ms_stepwise_build, .fits_classes = true,
     .fits_errors = true},
    {"search", MS_MODEL_CALL_TERMS, .build_search = ms_exhaustive_build},
    {"discover", MS_MODEL_CALL_TERMS, .build_search = ms_discover_build},
    {"vary", MS_MODEL_CALL_FORMULA, .build_search = ms_vary_build, .fits_errors = true},
    {"given", MS_MODEL_CALL_COLUMN, .build_learner = ms_given_build},
    {"external", MS_MODEL_CALL_COMMAND, .build_learner = ms_callback_build, .fits_classes = true},
    {.name = NULL},
};
