/* Watches every runtime process in the collector's PID namespace, present or started later. */
#pragma once

#include <poll.h>

#include "model/snapshot.h"
#include "trace/fleet/filter.h"

struct fleet;

struct fleet_options {
    struct filter filter;
    unsigned families;
    double max_overhead;
    size_t max_processes;
    size_t max_groups;
    size_t keeps; /* how many processes that have ended stay in snapshots; at least 1 */
    /* Hears why a process cannot be measured. The text is not yet escaped. */
    void (*on_problem)(const char *text);
};

enum { FLEET_MAX_WAIT_FDS = 4 };

/* The options must outlive it. It blocks SIGIO, which it needs for itself. */
struct fleet *fleet__open(const struct fleet_options *options, struct error *error);
void fleet__close(struct fleet *fleet);

/* Handles news until one of `fds` is ready, anything has happened, or the clock reaches `until`. */
void fleet__wait(struct fleet *fleet, struct pollfd *fds, size_t count, uint64_t until);
/* Its groups and, if asked, its processes: those that run, and then the latest to have ended. */
void fleet__sample(struct fleet *fleet, bool with_processes, struct snapshot *snapshot);
