/*
 * Decides which threads are traced.
 *
 * A traced thread stops at every signal, and Go and Boehm stop the world by signal, so their pauses
 * would be the tracer's. The threads of a process that signals itself are therefore set free, with
 * probes on its ways to fork, execute or load a library. There a thread waits for the tracer to
 * come back, which then stays.
 */
#pragma once

#include "trace/kernel/probes.h"

/* Of one process. It starts as zeros. */
struct leash {
    struct probes probes;
    size_t signals;
    uint64_t free_from; /* 0 until the probes are in */
    bool stays_on;
};

bool leash__seize(pid_t pid, struct error *error);
/* Whether to let go of a thread that has stopped at a signal from its own process. */
bool leash__may_slip(struct leash *leash, struct kernel *kernel, struct images *images, pid_t pid);
/* Answers NEWS_RECALL. */
void leash__recall(struct leash *leash, pid_t pid);
void leash__free(struct leash *leash);
