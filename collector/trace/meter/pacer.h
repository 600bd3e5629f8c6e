/* Keeps hot probes within a share of a live process's time, by having them on for only part of it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    double limit; /* the share */
    bool is_on;
    bool has_rested;
    uint64_t since; /* the last decision */
    uint64_t due;   /* the next */
    uint64_t hits;
    uint64_t counted_ns; /* on, up to `since` */
};

void pacer__start(struct pacer *pacer, double limit, uint64_t now);
/* Once `due`, with all hits so far: sets `is_on` and the next `due`. */
void pacer__decide(struct pacer *pacer, uint64_t hits, uint64_t now);
