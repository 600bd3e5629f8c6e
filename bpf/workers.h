/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The threads that share a pause with its leader: their CPU time, their waits and their balance. */
#pragma once

#include "clocks.h"
#include "crew.h"
#include "feeds.h"

enum { JUST_WOKEN_NS = 50000 };

struct shares {
    const struct tally *tally;
    __u64 fair; /* UNKNOWN until the total is known */
    __u64 sum;
    __u64 most;
};

static long add_share(__u32 index, struct shares *shares)
{
    __u64 copied = shares->tally->worker_copied[index % MAX_WORKERS];
    shares->sum += copied < shares->fair ? copied : shares->fair;
    shares->most = copied > shares->most ? copied : shares->most;
    return 0;
}

/* Work balance, as GHC defines it: what each thread did of its fair share, less one such share. */
__noinline int add_balance(struct tally *tally, __u32 workers)
{
    if (!tally || workers < 2 || workers > MAX_WORKERS || tally->worker_copied[0] == UNKNOWN)
        return 0;
    struct shares all = {tally, UNKNOWN, 0, 0};
    bpf_loop(workers, add_share, &all, 0);
    struct shares even = {tally, all.sum / workers, 0, 0};
    bpf_loop(workers, add_share, &even, 0);
    feed(tally, GAUGE_PARALLEL_COPIED, all.sum);
    feed(tally, GAUGE_MOST_COPIED, all.most);
    feed(tally, GAUGE_BALANCED_COPIED, less(even.sum, even.fair) * workers / (workers - 1));
    return 0;
}

__noinline int end_worker(struct thread *thread, struct tally *tally, const struct site *site,
                          __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    if (!thread->worker.time) {
        add(&tally->unmatched, 1);
        return 0;
    }
    /* A leader that works too has its time counted as the pause's. */
    if (!thread->pause.time) {
        __u64 cpu = cpu_since(thread, &thread->worker, now);
        add(&tally->worker_cpu, cpu);
        thread->gc_cpu += cpu;
        struct waits waits = waits_since(thread, &thread->worker);
        raise_to(&tally->worker_waits.runqueue, waits.runqueue);
        raise_to(&tally->worker_waits.throttled, waits.throttled);
        raise_to(&tally->worker_awake,
                 less(now - thread->worker.time, less(waits.off_cpu, waits.runqueue)));
        add(&tally->worker_waits.faults, waits.faults);
    }
    thread->worker.time = 0;
    /* The low half counts workers, and the high half those that are not the leader. */
    __u32 slot = __sync_fetch_and_add(&tally->workers, thread->pause.time ? 1 : 1 + (1ULL << 32));
    tally->worker_copied[slot % MAX_WORKERS] = ARGUMENT(ARG_COPIED);
    return 0;
}

/* The collection has been waiting for a worker that was slow to wake. */
static __always_inline void begin_worker(struct thread *thread, __u64 now)
{
    thread->worker = read_clocks(thread, now);
    if (now - thread->arrived_at < JUST_WOKEN_NS)
        thread->worker.waits.runqueue -= thread->last_wait;
}

/* What threads other than its leader have used in the open pause. */
__noinline __u64 crew_cpu(const struct thread *leader, __u64 now)
{
    if (!leader)
        return 0;
    const struct crew *crew = crew_of(leader);
    __u64 all = is_crew(crew, leader, leader->pause.time)
                    ? crew_time(crew, now)
                    : less(process_cpu(now), leader->pause_cpu);
    return less(all, now - leader->pause.time - waits_since(leader, &leader->pause).off_cpu);
}

/* A leader that spins or sleeps while a worker waits for a CPU is waiting for that CPU too. */
__noinline int add_waits(const struct thread *thread, struct tally *tally, struct pause *pause,
                         const struct reading *begin)
{
    if (!thread || !tally || !pause || !begin)
        return 0;
    struct waits *waits = &pause->waits;
    *waits = waits_since(thread, begin);
    take_crew_waits(thread, pause);
    const struct waits *worker = &tally->worker_waits;
    if (worker->runqueue > waits->runqueue) {
        waits->runqueue = worker->runqueue < pause->elapsed ? worker->runqueue : pause->elapsed;
        waits->throttled =
            worker->throttled < waits->runqueue ? worker->throttled : waits->runqueue;
        if (waits->off_cpu < waits->runqueue)
            waits->off_cpu = waits->runqueue;
    }
    /* Nor is a leader blocked that sleeps while a worker works. */
    __u64 most_off_cpu = waits->runqueue + less(pause->elapsed, tally->worker_awake);
    waits->off_cpu -= less(waits->off_cpu, most_off_cpu);
    tally->worker_awake = 0;
    waits->faults += worker->faults;
    tally->worker_waits = (struct waits){};
    add(&tally->waits.off_cpu, waits->off_cpu);
    add(&tally->waits.runqueue, waits->runqueue);
    add(&tally->waits.throttled, waits->throttled);
    add(&tally->waits.faults, waits->faults);
    return 0;
}
