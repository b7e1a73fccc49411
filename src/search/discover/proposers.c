#include "search/discover/proposer.h"

const ms_proposer *const ms_proposers[] = {
    NULL,
};
