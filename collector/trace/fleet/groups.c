#include "trace/fleet/groups.h"

#include <stdlib.h>
#include <string.h>

#include "model/metrics.h"
#include "util/clock.h"
#include "util/memory.h"

/* By then Prometheus has had the group's last figures. */
#define EMPTY_LONG_NS (300 * NS_PER_S)

struct group {
    struct process total;
    __u64 pauses[BUCKETS];
    uint64_t last_left;
};

static struct group *find(const struct groups *groups, const struct process *named)
{
    for (size_t i = 0; i < groups->count; i++) {
        const struct process *total = &groups->items[i]->total;
        if (strcmp(total->command, named->command) == 0 &&
            strcmp(total->cgroup, named->cgroup) == 0 &&
            strcmp(total->runtime.name, named->runtime.name) == 0)
            return groups->items[i];
    }
    return NULL;
}

static struct group *longest_empty(const struct groups *groups)
{
    struct group *found = NULL;
    uint64_t now = clock__now();
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->items[i];
        if (!group->total.figures.members.running && now - group->last_left > EMPTY_LONG_NS &&
            (!found || group->last_left < found->last_left))
            found = group;
    }
    return found;
}

static struct group *found_group(struct groups *groups, struct group *place,
                                 const struct process *named)
{
    if (!place) {
        place = memory__zeroed(1, sizeof *place);
        *APPEND(groups->items, groups->count) = place;
    }
    memset(place, 0, sizeof *place);
    struct process *total = &place->total;
    process__init(total);
    total->pid = UNKNOWN;
    memcpy(total->command, named->command, sizeof total->command);
    memcpy(total->cgroup, named->cgroup, sizeof total->cgroup);
    memcpy(total->container, named->container, sizeof total->container);
    memcpy(total->runtime.name, named->runtime.name, sizeof total->runtime.name);
    memset(&total->figures.members, 0, sizeof total->figures.members);
    return place;
}

void groups__join(struct groups *groups, struct share *share, const struct process *named)
{
    static const struct process other = {.command = "(other)", .runtime.name = "(other)"};
    struct group *group = find(groups, named);
    struct group *place = NULL;
    if (!group && groups->count >= groups->limit && !(place = longest_empty(groups)))
        group = find(groups, named = &other);
    *share = (struct share){.group = group ? group : found_group(groups, place, named)};
    share->group->total.figures.members.running++;
}

/* A level is the sum of what the running members last had. */
static void replace_level(figure *total, figure *given, figure now)
{
    if (!is_known(now))
        return;
    *total = figure__or(*total, 0) - *given + now;
    *given = now;
}

void groups__credit(struct groups *groups, struct share *share, const struct process *reading)
{
    struct figures *totals = &share->group->total.figures;
    groups->lost_events +=
        figure__less(figure__or(reading->figures.lost_events, 0), share->figures.lost_events);
    TABLE_EACH (metric, &process_metrics) {
        if (metric->derive || metric->kind == METRIC_STATE)
            continue;
        figure now = metric__figure(metric, &reading->figures);
        figure *total = metric__place(metric, totals);
        figure *given = metric__place(metric, &share->figures);
        if (is_known(now) && metric->kind == METRIC_SUM)
            replace_level(total, given, figure__max(now, *given));
        else if (is_known(now))
            *total = figure__max(figure__or(*total, 0), now);
    }
    __auto_type gc = &reading->figures.gc;
    replace_level(&totals->gc.live_bytes, &share->figures.gc.live_bytes, gc->live_bytes);
    replace_level(&totals->gc.memory_bytes, &share->figures.gc.memory_bytes, gc->memory_bytes);

    struct histogram *given = &share->histogram;
    const struct histogram *now = &reading->histogram;
    for (size_t i = 0; i < given->bar_count; i++)
        share->group->pauses[bucket__of(given->bars[i].from_ns)] -= given->bars[i].count;
    histogram__free(given);
    for (size_t i = 0; i < now->bar_count; i++) {
        share->group->pauses[bucket__of(now->bars[i].from_ns)] += now->bars[i].count;
        *APPEND(given->bars, given->bar_count) = now->bars[i];
    }
}

void groups__leave(struct groups *groups, struct share *share, const struct process *last)
{
    struct figures *totals = &share->group->total.figures;
    if (last) {
        groups__credit(groups, share, last);
        totals->members.ended++;
        totals->members.incomplete += !last->complete;
    }
    totals->gc.live_bytes = figure__less(totals->gc.live_bytes, share->figures.gc.live_bytes);
    totals->gc.memory_bytes = figure__less(totals->gc.memory_bytes, share->figures.gc.memory_bytes);
    totals->members.running--;
    share->group->last_left = clock__now();
    histogram__free(&share->histogram);
}

void groups__to_snapshot(const struct groups *groups, struct snapshot *snapshot)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct process *total = APPEND(snapshot->groups, snapshot->group_count);
        *total = groups->items[i]->total;
        __auto_type members = &total->figures.members;
        total->complete = members->ended && !members->running && !members->incomplete;
        /* No heap is empty, so this is a sum of nothing: no running member has been measured. */
        __auto_type gc = &total->figures.gc;
        gc->live_bytes = gc->live_bytes ? gc->live_bytes : UNKNOWN;
        gc->memory_bytes = gc->memory_bytes ? gc->memory_bytes : UNKNOWN;
        histogram__fill(&total->histogram, groups->items[i]->pauses);
        process__set_percentiles(total);
    }
}

void groups__free(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free(groups->items[i]);
    free(groups->items);
}
