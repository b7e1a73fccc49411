/* Reads and writes the checkpoint format of docs/reference/search.md, which later releases must
 * read. */
#pragma once

#include "search/formulas/best_trees.h"

/* The progress of a search. All smaller sizes and all earlier batches are complete. */
typedef struct ms_search_position {
    size_t size;
    size_t batch;
    size_t functions; /* the number fitted in this batch */
    uint64_t digest;  /* a hash of this size's enumeration, which releases may change */
} ms_search_position;

typedef struct ms_saved_search {
    uint64_t key;       /* a hash of the search's specification */
    uint64_t variables; /* a hash of the variables' values */
    ms_search_position position;
    uint64_t fitted[MS_TREE_MAX_SIZE + 1]; /* functions, by size */
    double left_out[MS_TREE_MAX_SIZE + 1];
    /* Only trees and parameters are saved; scores are recomputed on resuming. */
    MS_LIST(ms_scored_tree);
} ms_saved_search;

typedef struct ms_saved_run {
    uint64_t data;
    uint64_t options;
    MS_LIST(ms_saved_search);
} ms_saved_run;

void ms_saved_run_write(const ms_saved_run *run, ms_text *out);

/* Fails with a MODSEL_ERROR_DATA that names `path` unless the bytes are a complete checkpoint.
 * Trees are not yet checked against a grammar. */
ms_status ms_saved_run_read(ms_task *task, const char *path, const char *bytes, size_t size,
                            ms_arena *arena, ms_saved_run *run);
