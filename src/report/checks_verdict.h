/* Says in sentences what the checks found and what was done about it. The text is plain. */
#pragma once

#include "report/result.h"

/* How far the ranking's numbers can be taken at face value. */
typedef enum ms_trust {
    MS_TRUST_FULL,     /* the winner passed every check */
    MS_TRUST_SET,      /* what failed spares the set: no strength of evidence is given */
    MS_TRUST_ORDER,    /* another check failed: nor is the confidence set */
    MS_TRUST_WITHHELD, /* it failed, and the winner is not named as such */
} ms_trust;

ms_trust ms_trust_of(const ms_result *result);

/* Appends what led to a recheck and what it changed; nothing where there was none. */
void ms_explain_recheck(const ms_result *result, ms_text *out);

/* Appends the checks that the final winner fails, and what to try; nothing where it fails none. */
void ms_explain_failures(const ms_result *result, ms_text *out);

/* Appends what, besides the noise, could have failed the winner as typed. */
void ms_explain_other_causes(const ms_result *result, ms_text *out);
