#include "search/discover/proposer.h"

extern const ms_proposer ms_small_proposer;
extern const ms_proposer ms_sums_proposer;
extern const ms_proposer ms_products_proposer;
extern const ms_proposer ms_local_proposer;

const ms_proposer *const ms_proposers[] = {
    &ms_small_proposer, &ms_sums_proposer, &ms_products_proposer, &ms_local_proposer, NULL,
};
