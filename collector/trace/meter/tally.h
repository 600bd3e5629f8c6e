/* Turns the kernel's tally into a process of a snapshot. A pure function. */
#pragma once

#include "bpf/news.h"
#include "model/snapshot.h"
#include "runtimes/plan.h"

/* What the collector knows beside the tally. */
struct window {
    const struct plan *plan;
    __u64 opening_gauges[GAUGES];
    unsigned families;
    bool saw_start;    /* it was probed before any of the runtime's code ran in this process */
    bool forked;       /* so the runtime had started in the parent */
    figure counted_ns; /* how long the hot families were on; UNKNOWN if for all of the window */
    bool exited;
    int status; /* as wait() gives it, if it exited */
};

/* Where the window opens. */
const struct stamp *tally__origin(const struct tally *tally);
/* Closes the window now, for a process whose exit has not closed it. */
void tally__close(struct tally *tally, const struct plan *plan, const struct news *now,
                  const __u64 gauges[GAUGES]);
/* How long a pause that has not ended had lasted when the window closed; 0 if there is none. */
uint64_t tally__open_pause(const struct tally *tally);
/* Whether the window opened with the runtime's start-up, and so before any of its events. */
bool tally__has_init(const struct tally *tally);
struct collection tally__to_collection(const struct detail *detail, const struct stamp *origin,
                                       const struct plan *plan);
/* Fills all but `pid`, `life`, `command` and `collections`. */
void tally__to_process(const struct tally *tally, const struct window *window,
                       struct process *process);
