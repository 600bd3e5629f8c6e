#include "cli/host_options.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>

#include "cli/options.h"
#include "runtimes/plan.h"
#include "trace/process/procfs.h"
#include "util/memory.h"

enum {
    KEY_PID = 'p',
    KEY_COMM = 0x300,
    KEY_RUNTIME,
    KEY_CGROUP,
    KEY_WITH,
    KEY_MAX_OVERHEAD,
    KEY_MAX_PROCESSES,
    KEY_MAX_GROUPS,
};
enum { DEFAULT_PROCESSES = 4096, MOST_PROCESSES = 16384, DEFAULT_GROUPS = 256, MOST_GROUPS = 8192 };

static const struct argp_option options[] = {
    {.doc = "Which processes; each takes a list with commas, and all that are given must match:"},
    {"pid", KEY_PID, "PIDS", .doc = "Only these; no other process is probed"},
    {"comm", KEY_COMM, "NAMES", .doc = "Only those of these names, which may hold * and ?"},
    {"runtime", KEY_RUNTIME, "NAMES", .doc = "Only these runtimes, such as ghc, hotspot or go"},
    {"cgroup", KEY_CGROUP, "TEXTS",
     .doc = "Only those with one of these in the path of their cgroup, such as a container's id"},
    {.doc = "Cost:"},
    {"with", KEY_WITH, "FAMILIES",
     .doc = "Measure more, at more cost: causes says where pauses waited; sched, io and counters "
            "are the hot probes of a runtime"},
    {"max-overhead", KEY_MAX_OVERHEAD, "PERCENT",
     .doc = "Keep hot probes within this share of each process's time; 2% by default"},
    {"max-processes", KEY_MAX_PROCESSES, "COUNT",
     .doc = "Measure this many at once, and only count the rest; 4096 by default"},
    {"max-groups", KEY_MAX_GROUPS, "COUNT",
     .doc = "Keep totals for this many sets of runtime, name and cgroup, and one more for the "
            "rest; 256 by default"},
    {0}};

size_t host_options__count(const struct argp_state *state, const char *option, const char *text,
                           size_t least, size_t most)
{
    char *rest;
    long long number = strtoll(text, &rest, 10);
    if (rest == text || *rest || number < (long long)least || number > (long long)most)
        options__fail(state, "%s takes a number from %zu to %zu, not '%s'", option, least, most,
                      text);
    return (size_t)number;
}

static unsigned family_named(const struct argp_state *state, const char *name)
{
    unsigned families = strcasecmp(name, "causes") == 0 ? FAMILY_CAUSES : options__family(name);
    if (!families || families & FAMILY_COLLECTIONS)
        options__fail(state, "--with has no family '%s' here; choose causes, sched, io or counters",
                      name);
    return families;
}

static void add_item(int key, const char *item, const struct argp_state *state)
{
    struct fleet_options *into = state->input;
    struct filter *filter = &into->filter;
    struct error error;
    if (key == KEY_PID) {
        if (!procfs__parse_pid(item, APPEND(filter->pids, filter->pid_count), &error))
            exit(error__report(&error));
    } else if (key == KEY_WITH) {
        into->families |= family_named(state, item);
    } else {
        struct patterns *patterns = key == KEY_COMM      ? &filter->commands
                                    : key == KEY_RUNTIME ? &filter->runtimes
                                                         : &filter->cgroups;
        *APPEND(patterns->items, patterns->count) = item;
    }
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct fleet_options *into = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        into->max_overhead = 0.02;
        into->max_processes = DEFAULT_PROCESSES;
        into->max_groups = DEFAULT_GROUPS;
        return 0;
    case KEY_MAX_OVERHEAD:
        into->max_overhead = options__share(state, "--max-overhead", argument);
        return 0;
    case KEY_MAX_PROCESSES:
        into->max_processes =
            host_options__count(state, "--max-processes", argument, 1, MOST_PROCESSES);
        return 0;
    case KEY_MAX_GROUPS:
        into->max_groups = host_options__count(state, "--max-groups", argument, 1, MOST_GROUPS);
        return 0;
    case KEY_PID:
    case KEY_COMM:
    case KEY_RUNTIME:
    case KEY_CGROUP:
    case KEY_WITH:
        if (!argument[strspn(argument, ",")])
            options__fail(state, "a list is empty; give it an item, or leave the option out");
        for (char *item; (item = strtok_r(argument, ",", &argument));)
            add_item(key, item + strspn(item, " "), state);
        return 0;
    case ARGP_KEY_ARG:
        options__fail(state, "it takes no argument; to watch only '%s', use --pid or --comm",
                      argument);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp host_options__parser = {options, .parser = parse};

int host_options__signals(int also)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    if (also)
        sigaddset(&signals, also);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}
