/*
 * The files with a runtime that a host's processes have mapped, by the kernel's own identity for
 * them, and their probes. Of the others only the kernel keeps a note.
 */
#pragma once

#include "trace/fleet/filter.h"
#include "trace/kernel/kernel_host.h"
#include "trace/kernel/probes.h"

struct known_file {
    struct file_key key;
    struct images images;
    struct image *image; /* NULL if it could not be opened */
    struct probes *probes;
    size_t probe_count;
    bool is_probed;
    bool is_leased;
    uint64_t retry_at; /* after a failure */
    size_t members;
    uint64_t last_used;
};

struct catalog {
    struct kernel *kernel;
    const struct filter *filter;
    unsigned families; /* of the probes that all processes get */
    void (*on_problem)(const char *text);
    struct known_file **entries;
    size_t count;
    uint64_t failures;
};

struct known_file *catalog__find(const struct catalog *catalog, const struct file_key *key);
bool catalog__knows(const struct catalog *catalog, const struct file_key *key);
/* Examines a new file; `path` may be "". NULL if it has no wanted runtime or cannot be had. */
struct known_file *catalog__examine(struct catalog *catalog, const struct code *code,
                                    const char *path);
/* Puts its probes in for every process. `code` is of the one that wants them. */
bool catalog__probe(struct catalog *catalog, struct known_file *entry, const struct code *code);
/* Counts and reports a process that cannot be measured. */
void catalog__fail(struct catalog *catalog, const struct code *code, const char *cause);
size_t catalog__probed(const struct catalog *catalog);

/* Whether it has changed or is about to, which SIGIO announces; or is deleted and unused. */
bool known_file__is_stale(const struct known_file *entry);
/* Removes an entry that has no members. The last entry takes its place. */
void catalog__retire(struct catalog *catalog, struct known_file *entry);
void catalog__free(struct catalog *catalog);
