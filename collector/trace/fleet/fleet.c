#include "trace/fleet/fleet.h"

#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "trace/fleet/roster.h"
#include "trace/meter/meter.h"
#include "trace/process/cgroups.h"
#include "util/clock.h"
#include "util/descriptors.h"
#include "util/memory.h"

/* Ends are read in batches, which share one pass over the rows. */
#define REAP_NS (20 * NS_PER_MS)
#define TIDY_NS (2 * NS_PER_S)
/* New files are examined for this long at a time, and then the screen or the server has its turn.
 */
#define TURN_NS (250 * NS_PER_MS)
/* A survey of the whole host waits for this many times as long as the last one took. */
enum { SURVEY_REST = 10, MAX_QUEUED_CODES = 16384 };

struct fleet {
    const struct fleet_options *options;
    struct kernel *kernel;
    struct catalog catalog;
    struct roster roster;
    int lease_breaks;
    /* Hints are queued, so that a busy host cannot keep the collector inside the ring. */
    struct new_program *codes;
    size_t code_count;
    struct tally_key *keys;
    size_t key_count;
    uint64_t missed_hints;
    uint64_t reap_at;
    uint64_t tidy_at;
    uint64_t survey_at;
    uint64_t turn_ends;
    uint64_t dropped_codes;
};

static int on_hint(void *context, void *item, size_t size)
{
    struct fleet *fleet = context;
    if (size == sizeof(struct tally_key))
        memcpy(APPEND(fleet->keys, fleet->key_count), item, size);
    else if (fleet->code_count < MAX_QUEUED_CODES)
        memcpy(APPEND(fleet->codes, fleet->code_count), item, size);
    else
        fleet->dropped_codes++;
    return 0;
}

/* A file gets no probes until a process that is wanted has it. */
static void consider(struct fleet *fleet, const struct code *code, const char *path)
{
    const struct filter *filter = &fleet->options->filter;
    struct known_file *entry = filter__passes_pid(filter, (pid_t)code->pid)
                                   ? catalog__examine(&fleet->catalog, code, path)
                                   : NULL;
    if (!entry)
        return;
    entry->last_used = clock__now();
    if (!entry->is_probed) {
        char cgroup[CGROUP_SIZE];
        cgroups__path((pid_t)code->pid, code->cgroup, cgroup);
        if (!filter__passes_process(filter, (pid_t)code->pid, code->command, cgroup) ||
            !catalog__probe(&fleet->catalog, entry, code))
            return;
        /* Children may have been forked meanwhile. */
        fleet->roster.needs_survey = true;
    }
    roster__adopt(&fleet->roster, entry, code);
}

static bool survey(struct fleet *fleet, pid_t pid, struct error *error)
{
    struct listing listing;
    if (!kernel__survey(fleet->kernel, pid, &listing, error))
        return false;
    const struct code *codes = listing.items;
    for (size_t i = 0; i < listing.count; i++) {
        if (clock__now() < fleet->turn_ends || catalog__knows(&fleet->catalog, &codes[i].file))
            consider(fleet, &codes[i], "");
        else
            fleet->roster.needs_survey = true;
    }
    free(listing.items);
    return true;
}

static void read_codes(struct fleet *fleet)
{
    uint32_t surveyed = 0;
    size_t done = 0;
    for (; done < fleet->code_count && clock__now() < fleet->turn_ends; done++) {
        const struct code *code = &fleet->codes[done].code;
        if (!filter__passes_pid(&fleet->options->filter, (pid_t)code->pid))
            continue;
        if (code->file.filesystem)
            consider(fleet, code, fleet->codes[done].path);
        /* A loader cuts up its first mapping of a library, which then has another name in /proc. */
        if (code->pid != surveyed && !catalog__knows(&fleet->catalog, &code->file))
            survey(fleet, (pid_t)(surveyed = code->pid), &(struct error){""});
    }
    fleet->code_count -= done;
    if (fleet->code_count)
        memmove(fleet->codes, fleet->codes + done, fleet->code_count * sizeof *fleet->codes);
}

static void read_hints(struct fleet *fleet)
{
    fleet->turn_ends = clock__now() + TURN_NS;
    kernel__read_news(fleet->kernel);
    uint64_t missed = kernel__missed_hints(fleet->kernel) + fleet->dropped_codes;
    read_codes(fleet);
    for (size_t i = 0; i < fleet->key_count; i++)
        roster__visit(&fleet->roster, &fleet->keys[i]);
    fleet->key_count = 0;
    if (missed == fleet->missed_hints)
        return;
    fleet->missed_hints = missed;
    fleet->roster.needs_survey = true;
    struct listing keys = kernel__list_members(fleet->kernel);
    for (size_t i = 0; i < keys.count; i++)
        roster__visit(&fleet->roster, (struct tally_key *)keys.items + i);
    free(keys.items);
}

static void tidy(struct fleet *fleet)
{
    for (struct signalfd_siginfo info; read(fleet->lease_breaks, &info, sizeof info) > 0;)
        continue;
    for (size_t i = fleet->catalog.count; i-- > 0;) {
        struct known_file *entry = fleet->catalog.entries[i];
        if (!known_file__is_stale(entry))
            continue;
        roster__reap(&fleet->roster);
        fleet->roster.needs_survey |= entry->members || entry->retry_at;
        roster__dismiss(&fleet->roster, entry);
        catalog__retire(&fleet->catalog, entry);
    }
    fleet->tidy_at = clock__now() + TIDY_NS;
}

static void survey_host(struct fleet *fleet)
{
    struct error ignored;
    uint64_t began = clock__read(CLOCK_THREAD_CPUTIME_ID);
    fleet->roster.needs_survey = false;
    survey(fleet, 0, &ignored);
    fleet->survey_at = clock__now() + SURVEY_REST * (clock__read(CLOCK_THREAD_CPUTIME_ID) - began);
}

void fleet__wait(struct fleet *fleet, struct pollfd *fds, size_t count, uint64_t until)
{
    assert(count <= FLEET_MAX_WAIT_FDS);
    struct roster *roster = &fleet->roster;
    struct pollfd all[FLEET_MAX_WAIT_FDS + 1 + KERNEL_POLL_FDS];
    for (size_t i = 0; i < count; i++)
        all[i] = fds[i];
    all[count] = (struct pollfd){.fd = fleet->lease_breaks, .events = POLLIN};
    kernel__poll_fds(fleet->kernel, all + count + 1);
    const uint64_t dues[] = {fleet->tidy_at, roster__pace(roster),
                             fleet->code_count ? 0 : UINT64_MAX,
                             roster->ending ? fleet->reap_at : UINT64_MAX,
                             roster->needs_survey ? fleet->survey_at : UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(dues); i++)
        until = dues[i] < until ? dues[i] : until;
    uint64_t left = figure__less(until, clock__now());
    poll(all, count + 1 + KERNEL_POLL_FDS, (int)((left + NS_PER_MS - 1) / NS_PER_MS));
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[i].revents;

    read_hints(fleet);
    uint64_t now = clock__now();
    /* Until they are reaped, those that have ended count against the limit. */
    if (roster->ending && (now >= fleet->reap_at || roster->tallied > roster->limit / 2)) {
        roster__reap(roster);
        fleet->reap_at = now + REAP_NS;
    }
    if (all[count].revents || now >= fleet->tidy_at)
        tidy(fleet);
    if (roster->needs_survey && now >= fleet->survey_at)
        survey_host(fleet);
}

void fleet__sample(struct fleet *fleet, bool with_processes, struct snapshot *snapshot)
{
    read_hints(fleet);
    *snapshot = (struct snapshot){.is_of_host = true};
    roster__sample(&fleet->roster, with_processes, snapshot);
    snapshot->lost_events = kernel__lost(fleet->kernel) + fleet->roster.groups.lost_events;
    snapshot->host.process_limit = fleet->roster.limit;
    snapshot->host.failed_attaches = fleet->catalog.failures;
    snapshot->host.binaries = catalog__probed(&fleet->catalog);
    meter__read_collector(snapshot);
}

struct fleet *fleet__open(const struct fleet_options *options, struct error *error)
{
    descriptors__allow_all();
    struct fleet *fleet = memory__zeroed(1, sizeof *fleet);
    fleet->options = options;
    fleet->turn_ends = UINT64_MAX; /* nobody waits on it yet */
    bool has_causes = options->families & FAMILY_CAUSES;
    fleet->kernel = kernel__open(&(struct kernel_options){.context = fleet,
                                                          .host_limit = options->max_processes,
                                                          .spares_switches = !has_causes,
                                                          .on_hint = on_hint},
                                 error);
    if (!fleet->kernel) {
        free(fleet);
        return NULL;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    fleet->lease_breaks = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    fleet->catalog = (struct catalog){fleet->kernel, &options->filter,
                                      .families = FAMILY_BASIC | (has_causes ? 0 : FAMILY_STARTS),
                                      .on_problem = options->on_problem};
    fleet->roster =
        (struct roster){.catalog = &fleet->catalog,
                        .families = options->families | FAMILY_BASIC |
                                    (options->families & FAMILY_COUNTERS ? FAMILY_SPINS : 0),
                        .max_overhead = options->max_overhead,
                        .limit = options->max_processes,
                        .keeps = options->keeps,
                        .groups.limit = options->max_groups};
    if (survey(fleet, 0, error))
        return fleet;
    fleet__close(fleet);
    return NULL;
}

void fleet__close(struct fleet *fleet)
{
    if (!fleet)
        return;
    roster__free(&fleet->roster);
    catalog__free(&fleet->catalog);
    kernel__close(fleet->kernel);
    close(fleet->lease_breaks);
    free(fleet->codes);
    free(fleet->keys);
    free(fleet);
}
