/* The text of a checkpoint. docs/search.md specifies it, and every later release must read it. */
#pragma once

#include "search/formulas/leaders.h"

/* How far a search is: all smaller sizes are complete, and so are the earlier batches of this. */
typedef struct ms_position {
    size_t size;
    size_t batch;
    size_t functions; /* of this batch */
    uint64_t digest;  /* of how this size was listed, which a later release may change */
} ms_position;

/* What is saved of one search. */
typedef struct ms_saved_search {
    uint64_t key;       /* of what was asked for */
    uint64_t variables; /* of their values */
    ms_position position;
    uint64_t fitted[MS_TREE_MAX_SIZE + 1]; /* functions, by size */
    double left_out[MS_TREE_MAX_SIZE + 1];
    /* Only trees and values: scores are worked out again by whichever release resumes. */
    ms_leader *items;
    size_t count;
    size_t capacity;
} ms_saved_search;

typedef struct ms_saved_run {
    uint64_t data;
    uint64_t options;
    ms_saved_search *items;
    size_t count;
    size_t capacity;
} ms_saved_run;

void ms_saved_run_write(const ms_saved_run *run, ms_text *out);

/* A MODSEL_ERROR_DATA that names `path`, unless the bytes are a whole checkpoint. Trees are not yet
 * checked against a grammar. */
ms_status ms_saved_run_read(ms_task *task, const char *path, const char *bytes, size_t size,
                            ms_arena *arena, ms_saved_run *run);
