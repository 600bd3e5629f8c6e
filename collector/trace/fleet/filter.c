#include "trace/fleet/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/news.h"

static bool any(const struct patterns *patterns, bool (*matches)(const char *, const char *),
                const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (matches(patterns->items[i], text))
            return true;
    return patterns->count == 0;
}

/* The kernel cuts a name short, and people type it whole. */
static bool names_command(const char *pattern, const char *command)
{
    return strncmp(pattern, command, COMMAND_SIZE - 1) == 0 || fnmatch(pattern, command, 0) == 0;
}

static bool names_runtime(const char *pattern, const char *runtime)
{
    return strcasecmp(pattern, runtime) == 0;
}

static bool is_part_of(const char *pattern, const char *cgroup)
{
    return strstr(cgroup, pattern) != NULL;
}

bool filter__passes_pid(const struct filter *filter, pid_t pid)
{
    for (size_t i = 0; i < filter->pid_count; i++)
        if (filter->pids[i] == pid)
            return true;
    return filter->pid_count == 0;
}

bool filter__passes_runtime(const struct filter *filter, const char *runtime)
{
    return any(&filter->runtimes, names_runtime, runtime);
}

bool filter__passes_process(const struct filter *filter, pid_t pid, const char *command,
                            const char *cgroup)
{
    return filter__passes_pid(filter, pid) && any(&filter->commands, names_command, command) &&
           any(&filter->cgroups, is_part_of, cgroup);
}

void filter__free(struct filter *filter)
{
    free(filter->pids);
    free(filter->commands.items);
    free(filter->runtimes.items);
    free(filter->cgroups.items);
}
