/* Declares each criterion, for code that needs a particular one. */
#pragma once

#include "score/criterion.h"

extern const ms_criterion ms_criterion_aic;
extern const ms_criterion ms_criterion_aicc;
extern const ms_criterion ms_criterion_bic;
extern const ms_criterion ms_criterion_ebic;
extern const ms_criterion ms_criterion_hqic;
extern const ms_criterion ms_criterion_mdl;
extern const ms_criterion ms_criterion_fbf;
extern const ms_criterion ms_criterion_cp;
extern const ms_criterion ms_criterion_risk;
extern const ms_criterion ms_criterion_gcv;
extern const ms_criterion ms_criterion_press;
extern const ms_criterion ms_criterion_loo;
extern const ms_criterion ms_criterion_cv;
extern const ms_criterion ms_criterion_validation;
extern const ms_criterion ms_criterion_test;
extern const ms_criterion ms_criterion_evidence;
extern const ms_criterion ms_criterion_fia;
extern const ms_criterion ms_criterion_dic;
extern const ms_criterion ms_criterion_waic;
extern const ms_criterion ms_criterion_looic;
extern const ms_criterion ms_criterion_srm;
extern const ms_criterion ms_criterion_edf;
