/* Turns a meter's rows into its scheduler counts, spins, tasks and declared figures. A pure
 * function. */
#pragma once

#include "trace/meter/tally.h"

struct kept_row {
    struct row_key key;
    struct row row;
};

struct rows {
    struct kept_row *items;
    size_t count;
};

/* Hits of the hot families, which the tally does not count. */
uint64_t rows__hot_hits(const struct rows *rows, const struct plan *plan);
/* After tally__to_process. It reorders the rows. */
void rows__to_process(struct rows *rows, const struct window *window, struct process *process);
