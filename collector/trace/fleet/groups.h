/*
 * Totals for the processes of one runtime, name and cgroup. Each reading of a process adds what it
 * has gained, so no total goes down, whatever comes and goes.
 */
#pragma once

#include "model/snapshot.h"

struct group;

struct groups {
    size_t limit;
    struct group **items;
    size_t count;
    figure lost_events; /* of all, those that have been dropped included */
};

/* What one process has given its group so far. */
struct share {
    struct group *group;
    struct figures figures;
    struct histogram histogram;
};

/* Past the limit it takes the place of a group that has long been empty, or else joins "(other)".
 */
void groups__join(struct groups *groups, struct share *share, const struct process *named);
void groups__credit(struct groups *groups, struct share *share, const struct process *reading);
/* With no last reading, the process is not counted as having ended. */
void groups__leave(struct groups *groups, struct share *share, const struct process *last);
void groups__to_snapshot(const struct groups *groups, struct snapshot *snapshot);
void groups__free(struct groups *groups);
