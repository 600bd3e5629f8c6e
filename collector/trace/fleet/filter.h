/* Which of a host's processes are wanted. An empty list passes everything. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct patterns {
    const char **items;
    size_t count;
};

struct filter {
    pid_t *pids;
    size_t pid_count;
    struct patterns commands; /* shell patterns */
    struct patterns runtimes;
    struct patterns cgroups; /* parts of the path */
};

bool filter__passes_pid(const struct filter *filter, pid_t pid);
bool filter__passes_runtime(const struct filter *filter, const char *runtime);
bool filter__passes_process(const struct filter *filter, pid_t pid, const char *command,
                            const char *cgroup);
void filter__free(struct filter *filter);
