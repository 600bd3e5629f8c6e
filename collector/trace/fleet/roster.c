#include "trace/fleet/roster.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "trace/meter/meter.h"
#include "trace/process/cgroups.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"

struct member {
    struct tally_key key;
    size_t index;
    struct known_file *entry;
    struct meter *meter; /* NULL if it is not wanted, or is past the limit */
    bool is_excess;
    bool was_absent; /* from the latest roll call */
    char command[COMMAND_SIZE];
    char cgroup[CGROUP_SIZE];
    struct news seen;
    struct news ending;
    struct share share;
};

static int by_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct tally_key));
}

static struct member *find_member(const struct roster *roster, const struct tally_key *key)
{
    struct member **found = tfind(key, &roster->tree, by_key);
    return found ? *found : NULL;
}

static void name(const struct member *member, struct process *process)
{
    const struct plan *plan = &member->entry->image->findings[member->key.runtime]->plan;
    process->pid = member->key.pid;
    process->life = member->key.life;
    text__escape(process->runtime.name, LABEL_SIZE, plan->runtime);
    text__escape(process->command, sizeof process->command, member->command);
    memcpy(process->cgroup, member->cgroup, CGROUP_SIZE);
    cgroups__container(member->cgroup, process->container);
}

/* A host's page faults are not followed, and its switches only on request. */
static void to_process(const struct roster *roster, const struct member *member,
                       const struct tally *tally, struct process *process)
{
    meter__to_process(member->meter, tally, process);
    __auto_type gc = &process->figures.gc;
    bool has_causes = roster->families & FAMILY_CAUSES;
    gc->pause_faults = UNKNOWN;
    if (!has_causes)
        gc->pause_ns.on_cpu = gc->pause_ns.runqueue = gc->pause_ns.blocked =
            gc->pause_ns.throttled = UNKNOWN;
    for (size_t i = 0; i < process->worst_pause_count; i++) {
        struct worst_pause *pause = &process->worst_pauses[i];
        pause->faults = UNKNOWN;
        if (!has_causes)
            pause->on_cpu_ns = pause->runqueue_ns = pause->blocked_ns = pause->throttled_ns =
                UNKNOWN;
    }
}

static void join_group(struct roster *roster, struct member *member)
{
    struct process named = {0};
    name(member, &named);
    groups__join(&roster->groups, &member->share, &named);
}

/* ---- Joining ---- */

static struct member *new_member(struct known_file *entry, const struct tally_key *key,
                                 const struct membership *membership)
{
    struct member *member = memory__zeroed(1, sizeof *member);
    member->key = *key;
    member->entry = entry;
    memcpy(member->command, membership->command, COMMAND_SIZE - 1);
    cgroups__path((pid_t)key->pid, membership->cgroup, member->cgroup);
    return member;
}

static bool is_wanted(const struct roster *roster, const struct member *member)
{
    return filter__passes_process(roster->catalog->filter, (pid_t)member->key.pid, member->command,
                                  member->cgroup);
}

static struct meter *new_meter(const struct roster *roster, const struct member *member,
                               uint64_t file_start)
{
    const struct image *image = member->entry->image;
    struct probe_request request = {image, image->findings[member->key.runtime], roster->families,
                                    (pid_t)member->key.pid, member->key.life};
    return meter__new(roster->catalog->kernel, &request, file_start);
}

/* Hot probes come after the process has started, so their counts are always of a part. */
static void heat(const struct roster *roster, struct member *member)
{
    struct meter *meter = member->meter;
    struct error gone;
    if (!(meter->request.families & FAMILIES_HOT))
        return;
    if (!member->ending.time && meter__heat(meter, roster->max_overhead, &gone))
        meter->pacer.has_rested = true;
    else
        meter->window.families &= ~FAMILIES_HOT;
}

static void admit(struct roster *roster, struct member *member)
{
    member->index = roster->count;
    *APPEND(roster->members, roster->count) = member;
    memory__check(tsearch(member, &roster->tree, by_key));
    member->entry->members++;
    roster->ending += member->ending.time != 0;
    roster->excess += member->is_excess;
    roster->excess_total += member->is_excess;
    if (!member->meter)
        return;
    roster->tallied++;
    join_group(roster, member);
    heat(roster, member);
}

static void take_over(struct roster *roster, struct member *member,
                      const struct membership *membership)
{
    struct meter *meter = member->meter = new_meter(roster, member, 0);
    meter->serial = membership->serial;
    meter->bias = membership->bias;
    meter->window.saw_start = true;
    meter->window.forked = membership->forked;
    memcpy(meter->window.opening_gauges, membership->opening_gauges,
           sizeof membership->opening_gauges);
}

void roster__visit(struct roster *roster, const struct tally_key *key)
{
    struct kernel *kernel = roster->catalog->kernel;
    struct member *member = find_member(roster, key);
    struct membership membership;
    if ((member && member->ending.time) || !kernel__get_member(kernel, key, &membership) ||
        membership.standing == MEMBER_JOINING)
        return;
    /* The kernel writes the time last, but a copy may have been taken across that. */
    if (membership.ending.time)
        kernel__get_member(kernel, key, &membership);
    if (member) {
        member->ending = membership.ending;
        roster->ending += member->ending.time != 0;
        return;
    }
    struct known_file *entry = catalog__find(roster->catalog, &membership.file);
    if (!entry || !entry->is_probed) {
        kernel__drop_member(kernel, key);
        roster->needs_survey = true;
        return;
    }
    member = new_member(entry, key, &membership);
    member->ending = membership.ending;
    if (!is_wanted(roster, member))
        kernel__drop_tally(kernel, key);
    else if (membership.standing == MEMBER_EXCESS)
        member->is_excess = true;
    else
        take_over(roster, member, &membership);
    admit(roster, member);
}

static void keep(struct roster *roster, const struct process *process)
{
    if (!roster->ended)
        roster->ended = memory__zeroed(roster->keeps, sizeof *roster->ended);
    struct process *place = &roster->ended[roster->ended_count++ % roster->keeps];
    process__free(place);
    *place = *process;
}

/* It ended before its file could be probed. That it ran is all that is known. */
static void record_miss(struct roster *roster, struct member *member)
{
    if (by_key(&member->key, &roster->last_missed) == 0)
        return;
    roster->last_missed = member->key;
    struct process process;
    process__init(&process);
    name(member, &process);
    join_group(roster, member);
    groups__leave(&roster->groups, &member->share, &process);
    keep(roster, &process);
}

static void adopt(struct roster *roster, struct known_file *entry, const struct code *code,
                  size_t row)
{
    struct kernel *kernel = roster->catalog->kernel;
    struct tally_key key = {code->life, code->pid, row};
    struct membership membership = {code->file, code->cgroup, .standing = MEMBER_TALLIED};
    memcpy(membership.command, code->command, COMMAND_SIZE);
    if (find_member(roster, &key) || !kernel__add_member(kernel, &key, &membership))
        return;
    struct member *member = new_member(entry, &key, &membership);
    struct error error;
    bool is_alive = kernel__sight(kernel, (pid_t)key.pid, &member->seen, &error) &&
                    member->seen.life == key.life && member->seen.kind == NEWS_SEEN;
    if (is_alive && is_wanted(roster, member)) {
        member->meter = new_meter(roster, member, code->file_start);
        if (!meter__open_window(member->meter, &error)) {
            meter__stop(member->meter, true);
            member->meter = NULL;
            /* There is no room for it, unless it has only just gone. */
            is_alive = member->is_excess =
                kernel__sight(kernel, (pid_t)key.pid, &member->seen, &error);
            kernel__mark_excess(kernel, &key);
        }
    }
    if (is_alive) {
        admit(roster, member);
        return;
    }
    kernel__drop_member(kernel, &key);
    if (is_wanted(roster, member))
        record_miss(roster, member);
    free(member);
}

void roster__adopt(struct roster *roster, struct known_file *entry, const struct code *code)
{
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (entry->image->findings[row] && entry->image->findings[row]->is_installed)
            adopt(roster, entry, code, row);
}

/* ---- Leaving ---- */

static void settle(struct roster *roster, struct member *member)
{
    struct meter *meter = member->meter;
    const struct news *ending = member->ending.time ? &member->ending : NULL;
    meter->window.exited = ending && ending->kind == NEWS_EXIT;
    meter->window.status = (int)member->ending.status;
    struct tally tally;
    struct process last;
    bool counts = meter__read_tally(meter, ending, &tally) &&
                  (!meter->window.saw_start || meter__has_run(meter, &tally));
    if (counts) {
        to_process(roster, member, &tally, &last);
        name(member, &last);
        keep(roster, &last);
    }
    groups__leave(&roster->groups, &member->share, counts ? &last : NULL);
    meter__stop(meter, ending != NULL);
    roster->tallied--;
}

static void remove_member(struct roster *roster, struct member *member)
{
    if (member->meter)
        settle(roster, member);
    kernel__drop_member(roster->catalog->kernel, &member->key);
    member->entry->members--;
    member->entry->last_used = clock__now();
    roster->ending -= member->ending.time != 0;
    roster->excess -= member->is_excess;
    tdelete(member, &roster->tree, by_key);
    struct member *last = roster->members[--roster->count];
    roster->members[last->index = member->index] = last;
    free(member);
}

static int by_end(const void *left, const void *right)
{
    uint64_t a = (*(struct member *const *)left)->ending.time;
    uint64_t b = (*(struct member *const *)right)->ending.time;
    return (a > b) - (a < b);
}

void roster__reap(struct roster *roster)
{
    struct member **ended = memory__zeroed(roster->ending, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < roster->count && count < roster->ending; i++)
        if (roster->members[i]->ending.time)
            ended[count++] = roster->members[i];
    qsort(ended, count, sizeof(void *), by_end);
    kernel__hold_rows(roster->catalog->kernel, true);
    for (size_t i = 0; i < count; i++)
        remove_member(roster, ended[i]);
    kernel__hold_rows(roster->catalog->kernel, false);
    free(ended);
}

void roster__dismiss(struct roster *roster, const struct known_file *entry)
{
    for (size_t i = roster->count; entry->members && i-- > 0;)
        if (roster->members[i]->entry == entry)
            remove_member(roster, roster->members[i]);
}

/* ---- Reading ---- */

uint64_t roster__pace(struct roster *roster)
{
    uint64_t due = UINT64_MAX;
    kernel__hold_rows(roster->catalog->kernel, true);
    for (size_t i = 0; roster->families & FAMILIES_HOT && i < roster->count; i++) {
        struct member *member = roster->members[i];
        uint64_t next = member->meter && !member->ending.time ? meter__pace(member->meter) : due;
        due = next < due ? next : due;
    }
    kernel__hold_rows(roster->catalog->kernel, false);
    return due;
}

static int by_pid(const void *left, const void *right)
{
    return (int)((const struct news *)left)->pid - (int)((const struct news *)right)->pid;
}

/* One that is absent twice had no thread storage at its end, so the kernel could not tell of it. */
static void call_roll(struct roster *roster)
{
    struct listing roll;
    struct error error;
    if (!kernel__call_roll(roster->catalog->kernel, &roll, &error))
        return;
    for (size_t i = 0; i < roster->count; i++) {
        struct member *member = roster->members[i];
        const struct news *seen = bsearch(&(struct news){.pid = member->key.pid}, roll.items,
                                          roll.count, sizeof *seen, by_pid);
        bool is_absent = !seen || seen->life != member->key.life;
        if (is_absent)
            roster__visit(roster, &member->key);
        else
            member->seen = *seen;
        if (is_absent && member->was_absent && !member->ending.time) {
            member->ending = member->seen;
            member->ending.time = member->seen.time ? member->seen.time : clock__now();
            roster->ending++;
        }
        member->was_absent = is_absent;
    }
    free(roll.items);
}

/* The next survey takes them in. */
static void promote_excess(struct roster *roster)
{
    size_t room = figure__less(roster->limit, roster->tallied);
    for (size_t i = roster->count; room && roster->excess && i-- > 0;) {
        if (!roster->members[i]->is_excess)
            continue;
        remove_member(roster, roster->members[i]);
        roster->needs_survey = true;
        room--;
    }
}

static void copy_process(struct process *copy, const struct process *process)
{
    struct process nothing;
    process__init(&nothing);
    process__since(copy, process, &nothing);
    copy->complete = process->complete;
    copy->saw_start = process->saw_start;
}

void roster__sample(struct roster *roster, bool with_processes, struct snapshot *snapshot)
{
    call_roll(roster);
    roster__reap(roster);
    kernel__hold_rows(roster->catalog->kernel, true);
    for (size_t i = 0; i < roster->count; i++) {
        struct member *member = roster->members[i];
        struct tally tally;
        if (!member->meter || member->was_absent ||
            !meter__read_seen(member->meter, &member->seen, &tally))
            continue;
        struct process process;
        to_process(roster, member, &tally, &process);
        groups__credit(&roster->groups, &member->share, &process);
        if (!with_processes) {
            process__free(&process);
            continue;
        }
        name(member, &process);
        *APPEND(snapshot->processes, snapshot->process_count) = process;
    }
    kernel__hold_rows(roster->catalog->kernel, false);
    size_t first = figure__less(roster->ended_count, roster->keeps);
    for (size_t i = first; with_processes && i < roster->ended_count; i++)
        copy_process(APPEND(snapshot->processes, snapshot->process_count),
                     &roster->ended[i % roster->keeps]);
    groups__to_snapshot(&roster->groups, snapshot);
    snapshot->host.excess_processes = roster->excess;
    snapshot->host.excess_total = roster->excess_total;
    promote_excess(roster);
}

static void free_member(void *item)
{
    struct member *member = item;
    if (member->meter)
        meter__stop(member->meter, true);
    histogram__free(&member->share.histogram);
    free(member);
}

void roster__free(struct roster *roster)
{
    kernel__hold_rows(roster->catalog->kernel, true);
    tdestroy(roster->tree, free_member);
    kernel__hold_rows(roster->catalog->kernel, false);
    for (size_t i = 0; roster->ended && i < roster->keeps; i++)
        process__free(&roster->ended[i]);
    free(roster->ended);
    free(roster->members);
    groups__free(&roster->groups);
}
