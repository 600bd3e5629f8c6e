/* The collector's side of a host's memberships: their meters, their groups, and their ends. */
#pragma once

#include "trace/fleet/catalog.h"
#include "trace/fleet/groups.h"

struct member;

struct roster {
    struct catalog *catalog;
    unsigned families;
    double max_overhead;
    size_t limit;
    size_t keeps; /* how many of those that have ended stay in snapshots */
    struct groups groups;

    void *tree; /* by key */
    struct member **members;
    size_t count;
    size_t tallied;
    size_t ending;
    struct process *ended; /* a ring of `keeps` */
    size_t ended_count;
    struct tally_key last_missed;
    uint64_t excess;
    uint64_t excess_total;
    bool needs_survey;
};

/* Takes in a membership that the kernel has begun, or notes that it has ended. */
void roster__visit(struct roster *roster, const struct tally_key *key);
/* Begins the memberships of a process that mapped a file before that was probed. */
void roster__adopt(struct roster *roster, struct known_file *entry, const struct code *code);
/* Folds those that have ended into their groups, and frees them. */
void roster__reap(struct roster *roster);
/* Ends the file's memberships now. */
void roster__dismiss(struct roster *roster, const struct known_file *entry);
/* Turns hot probes on and off. Gives when that is next due, or UINT64_MAX. */
uint64_t roster__pace(struct roster *roster);
/* Reads every member into its group, and gives the groups and, if asked, the processes. */
void roster__sample(struct roster *roster, bool with_processes, struct snapshot *snapshot);
void roster__free(struct roster *roster);
