/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Adds up pauses, and the collections in them. */
#pragma once

#include "records.h"
#include "workers.h"

enum { COLD_NS = 20000 };

static __always_inline void add_duration(struct duration *duration, __u64 elapsed, __u64 cpu)
{
    add(&duration->count, 1);
    add(&duration->cpu, cpu);
    add(&duration->elapsed, elapsed);
    raise_to(&duration->longest, elapsed);
}

/* Takes the place of the shortest of the worst. */
__noinline int keep_if_worst(struct tally *tally, const struct pause *pause)
{
    if (!tally || !pause)
        return 0;
    /* The index rides in the low bits, so that the search carries one value and no branch. */
    __u64 least = UNKNOWN >> 1;
#pragma unroll
    for (__u64 i = 0; i < MAX_WORST; i++) {
        __u64 below = (tally->worst[i].elapsed << 4 | i) - least;
        barrier_var(below);
        least += below & (__u64)((__s64)below >> 63);
    }
    __u64 index = least & 15;
    __u64 shortest = least >> 4;
    tally->worst_floor = shortest;
    if (index < MAX_WORST && pause->elapsed > shortest &&
        __sync_bool_compare_and_swap(&tally->worst[index].elapsed, shortest, pause->elapsed))
        tally->worst[index] = *pause;
    return 0;
}

static __always_inline void add_to_histogram(struct tally *tally, __u64 elapsed)
{
    __u64 bucket = bucket__of(elapsed);
    barrier_var(bucket);
    if (bucket < BUCKETS)
        add(&tally->histogram[bucket], 1);
}

__noinline int add_heap(struct thread *thread, struct tally *tally, const struct site *site,
                        __u64 index)
{
    if (!thread || !tally || !site || index >= MAX_KINDS)
        return 0;
    __u64 *values = thread->values;
    for (int name = ARG_HEAP; name < ARGUMENTS; name++)
        values[name] = site->arguments[name].size ? ARGUMENT(name) : UNKNOWN;
    /* An unknown value is the largest of all, so it makes its maximum unknown too. */
    struct kind *kind = &tally->kinds[index];
    raise_to(&kind->max_live, values[ARG_LIVE]);
    raise_to(&kind->max_slop, values[ARG_SLOP]);
    raise_to(&kind->max_large, values[ARG_LARGE]);
    raise_to(&kind->max_compact, values[ARG_COMPACT]);
    tally->live = values[ARG_LIVE];
    add_known(&kind->live_sum, values[ARG_LIVE]);
    add_known(&tally->allocated, values[ARG_ALLOCATED]);
    add_known(&tally->copied, values[ARG_COPIED]);
    return 0;
}

/* UNKNOWN if the site's table has none for it. */
__noinline __u64 kind_at(const struct thread *thread, struct tally *tally, const struct site *site)
{
    if (!thread || !tally || !site)
        return UNKNOWN;
    __u64 kind = ARGUMENT(ARG_KIND);
    if (!(site->flags & SITE_KIND_TABLE))
        return kind;
    return kind < KIND_TABLE_SIZE ? (__u64)site->kinds[kind] - 1 : UNKNOWN;
}

__noinline int note_collection(struct thread *thread, struct tally *tally, const struct site *site)
{
    if (!thread || !tally || !site)
        return 0;
    __u64 index = kind_at(thread, tally, site);
    if (index >= MAX_KINDS) {
        add(&tally->lost, 1);
        return 0;
    }
    /* Of two collections in one pause, the older kind names it. */
    if (thread->pause.time && index >= thread->kind)
        thread->kind = index + 1;
    if (site->flags & SITE_COUNTS)
        add(&tally->kinds[index].collections, 1);
    if ((site->flags & (SITE_COUNTS | SITE_HEAP_FOLLOWS)) == SITE_COUNTS ||
        site->arguments[ARG_LIVE].size)
        add_heap(thread, tally, site, index);
    return 0;
}

__noinline int enter_stage(struct thread *thread, __u64 stage, __u64 now)
{
    if (!thread || !thread->pause.time)
        return 0;
    if (thread->stage_at)
        thread->stages[thread->stage % MAX_STAGES] += now - thread->stage_at;
    thread->stage = stage;
    thread->stage_at = now;
    return 0;
}

/* A time that the runtime noted on its own clock, kept within the open pause. */
static __always_inline __u64 time_in_pause(const struct thread *thread, __u64 noted, __u64 now)
{
    return noted == UNKNOWN ? now
                            : now - less(now, later(noted - thread->clock_shift, thread->stage_at));
}

static __always_inline __u64 place_of_stage(struct tally *tally, __u64 stage)
{
    __u8 *place = &tally->stage_places[stage % MAX_STAGES];
    if (!*place)
        *place = ++tally->stage_count;
    return *place - 1;
}

__noinline int add_sum(__u64 *sum, __u64 amount)
{
    if (sum)
        add_known(sum, amount);
    return 0;
}

/* Moves the figures that a pause gathered on its way into the totals. */
__noinline int clear_pause(struct thread *thread, struct tally *tally, bool counts)
{
    if (!thread || !tally)
        return 0;
    __u64 mask = -(__u64)counts;
    barrier_var(mask);
    for (int i = 0; thread->stage_at && i < MAX_STAGES; i++) {
        add(&tally->stages[i], thread->stages[i] & mask);
        thread->stages[i] = 0;
    }
    for (int i = 0; tally->has_census && i < CENSUS_FIGURES; i++)
        add_sum(&tally->census_sums[i], __sync_lock_test_and_set(&tally->census[i], 0) & mask);
    for (int phase = PHASE_RETAINER; phase <= PHASE_CENSUS; phase++) {
        if (thread->phases[phase].time)
            add(&tally->unmatched, 1);
        thread->phases[phase].time = 0;
    }
    dismiss_crew(thread);
    thread->pause.time = thread->stage_at = thread->kind = thread->depth = 0;
    tally->open_start = 0;
    return 0;
}

__noinline int begin_pause(struct thread *thread, struct tally *tally, const struct site *site,
                           __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    if (thread->pause.time && site->flags & SITE_NESTS) {
        thread->depth++;
        return 0;
    }
    if (thread->pause.time) {
        add(&tally->unmatched, !(site->flags & SITE_MAY_BE_ALONE));
        clear_pause(thread, tally, false);
    }
    for (int name = ARG_HEAP; name < ARGUMENTS; name++)
        thread->values[name] = UNKNOWN;
    if (site->arguments[ARG_KIND].size)
        thread->kind = ARGUMENT(ARG_KIND) + 1;
    if (tally->sends)
        thread->pause_faults = current_usage(now).faults;
    thread->pause = read_clocks(thread, now);
    if (site->flags & SITE_HAS_CREW && !form_crew(thread) && site->flags & SITE_CREW_CPU)
        thread->pause_cpu = process_cpu(now);
    if (site->flags & SITE_FIRST_STAGE)
        enter_stage(thread, place_of_stage(tally, 0), thread->pause.time);
    if (!(site->flags & SITE_NEEDS_KIND))
        tally->open_start = now;
    return 0;
}

/* A pause that began before the watch counts from there. Its time is 0 if it has no start. */
static __always_inline void find_start(struct thread *thread, struct tally *tally,
                                       const struct site *site, struct reading *begin, __u64 now)
{
    if (!site->arguments[ARG_START].size) {
        *begin = thread->pause;
        return;
    }
    __u64 start = HOT_ARGUMENT(ARG_START);
    if (start == UNKNOWN || (start -= thread->clock_shift) > now)
        return;
    tally->last_start = start;
    *begin = read_clocks(thread, start < tally->watched_at ? tally->watched_at : start);
    if (begin->time <= thread->departed_at && !wind_back(thread, begin))
        add(&tally->unclocked, 1);
}

__noinline int drop_pause(struct thread *thread, struct tally *tally, const struct site *site,
                          bool began)
{
    if (!thread || !tally || !site)
        return 0;
    if (!began)
        add(site->arguments[ARG_START].size ? &tally->lost : &tally->unmatched,
            !(site->flags & SITE_MAY_BE_ALONE));
    else if (thread->kind || !(site->flags & SITE_NEEDS_KIND))
        add(&tally->lost, 1);
    return clear_pause(thread, tally, false);
}

/* The commonest path of all. What a short, young collection does not need is kept out of line. */
__noinline int end_pause(struct thread *thread, struct tally *tally, const struct site *site,
                         __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    if (thread->depth) {
        thread->depth--;
        return site->flags & SITE_COUNTS ? note_collection(thread, tally, site) : 0;
    }
    __u64 flags = site->flags;
    struct reading begin = {};
    find_start(thread, tally, site, &begin, now);
    __u64 index = site->arguments[ARG_KIND].size ? HOT_ARGUMENT(ARG_KIND) : (__u64)thread->kind - 1;
    if (!begin.time || index >= tally->kind_count || index >= MAX_KINDS)
        return drop_pause(thread, tally, site, begin.time != 0);
    struct kind *kind = &tally->kinds[index];
    __u64 threads = site->arguments[ARG_THREADS].size ? HOT_ARGUMENT(ARG_THREADS) : 1;
    /* With no log of switches, the thread's clocks are known only at its probes. */
    bool from_probe = !settings.follows_switches && thread->pause.time;
    __u64 cpu = cpu_since(thread, from_probe ? &thread->pause : &begin, now);
    if (from_probe)
        cpu -= less(cpu, now - begin.time);
    thread->gc_cpu += cpu;
    if (flags & SITE_CREW_CPU)
        cpu += crew_cpu(thread, now);
    __u64 workers = tally->workers;
    if (workers) {
        tally->workers = 0;
        cpu += __sync_lock_test_and_set(&tally->worker_cpu, 0);
        add_balance(tally, (__u32)workers);
    }
    if (workers >> 32 || (threads > 1 && !(flags & SITE_IDLE_THREADS)))
        add(&kind->parallel, 1);
    if (thread->concurrent_at > begin.time)
        add(&tally->nested_cpu, thread->concurrent_cpu);

    __u64 elapsed = now - begin.time;
    bool notable = index >= tally->young_kinds || elapsed > tally->worst_floor || tally->sends;
    if (flags & SITE_COUNTS) {
        add(&kind->collections, 1);
        if (notable)
            add_heap(thread, tally, site, index);
    }
    /* The runtime's clock has run through the way in to this probe, and will run through the rest.
     */
    if (site->arguments[ARG_START].size && now - thread->last_hit > COLD_NS)
        elapsed = bpf_ktime_get_ns() - begin.time;
    add_duration(&kind->pauses, elapsed, cpu);
    add_to_histogram(tally, elapsed);
    bool has_waits =
        workers || begin.time <= thread->departed_at || begin.waits.faults != thread->waits.faults;
    if (!notable && !has_waits && !thread->pause.time)
        return 0;

    struct pause pause = {
        elapsed, begin.time, index, thread->values[ARG_LIVE], thread->values[ARG_COPIED], {}};
    if (has_waits)
        add_waits(thread, tally, &pause, &begin);
    if (notable && elapsed > tally->worst_floor)
        keep_if_worst(tally, &pause);
    if (thread->stage_at)
        enter_stage(thread, 0, now);
    thread->values[ARG_THREADS] = threads;
    if (tally->sends)
        send_detail(thread, tally, &pause, cpu);
    return thread->pause.time ? clear_pause(thread, tally, true) : 0;
}
