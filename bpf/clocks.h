/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A thread's clocks.
 *
 * The scheduler brings a task's CPU time up to date only at ticks and switches, which is far too
 * coarse for a pause. So a pause's CPU time is its length less the time its thread was switched
 * out. Where a runtime keeps the start time of a pause itself, the only probe is at the end; a
 * short log of the thread's departures then says what its clocks read at the start.
 */
#pragma once

#include "target.h"
#include "usage.h"

enum { LAG_CHECK_NS = 1000000, CALIBRATION_NS = 1000000, FILTER_WORDS = 512 };

static __always_inline struct reading read_clocks(const struct thread *thread, __u64 now)
{
    return (struct reading){now, thread->waits};
}

static __always_inline struct waits waits_since(const struct thread *thread,
                                                const struct reading *begin)
{
    const struct waits *now = &thread->waits;
    return (struct waits){
        now->off_cpu - begin->waits.off_cpu, now->runqueue - begin->waits.runqueue,
        now->throttled - begin->waits.throttled, now->faults - begin->waits.faults};
}

/*
 * Turns a reading of now into what it was at `reading->time`, when the thread was running: the
 * clocks stood still from then until its next departure, to another task or into a page fault.
 * False if the log no longer reaches.
 */
__noinline int wind_back(const struct thread *thread, struct reading *reading)
{
    if (!thread || !reading)
        return false;
    __u64 time = reading->time;
    if (time < thread->forgotten) {
        if (thread->pinned.time != time)
            return false;
        *reading = thread->pinned;
        return true;
    }
    for (__u64 back = 1; back <= DEPARTURES; back++) {
        const struct reading *departure =
            &thread->departures[(thread->switches - back) % DEPARTURES];
        if (departure->time < time)
            break;
        reading->waits = departure->waits;
    }
    return true;
}

/* Time since the last look that the current thread has neither waited nor been charged for. */
__noinline __u64 unexplained_time(struct thread *thread, __u64 now)
{
    if (!thread)
        return 0;
    __s64 time =
        (__s64)(now - thread->waits.off_cpu - task_cpu(bpf_get_current_task(), now) - thread->lag);
    thread->lag_checked = now;
    return time > 0 ? time : 0;
}

static __always_inline void check_lag(struct thread *thread, __u64 now)
{
    if (now - thread->lag_checked <= LAG_CHECK_NS)
        return;
    __u64 grown = unexplained_time(thread, now);
    thread->lag += grown;
    thread->lag_owed += grown;
}

/*
 * Time that a hypervisor stole, or that the kernel books to interrupts, is on the CPU but not
 * charged. The scheduler learns of it late, so each stretch gives up its share of what has come
 * to light. Gives what is left of `cpu`, which ended a stretch of `stretch`.
 */
__noinline __u64 less_stolen(struct thread *thread, __u64 cpu, __u64 stretch, __u64 now)
{
    if (!thread)
        return 0;
    check_lag(thread, now);
    __u64 paid = thread->lag_owed < stretch ? thread->lag_owed : stretch;
    thread->lag_owed -= paid;
    __u64 share = ((paid >> 4) << 16) / ((stretch >> 4) + 1);
    return cpu - (((cpu < stretch ? cpu : stretch) * share) >> 16);
}

static __always_inline __u64 cpu_since(struct thread *thread, const struct reading *begin,
                                       __u64 now)
{
    __u64 on_cpu_clock = now - thread->waits.off_cpu;
    __u64 cpu = less(on_cpu_clock, begin->time - begin->waits.off_cpu);
    __u64 stretch = on_cpu_clock - thread->settled;
    thread->settled = on_cpu_clock;
    if (thread->lag_owed || now - thread->lag_checked > LAG_CHECK_NS)
        return less_stolen(thread, cpu, stretch, now);
    return cpu;
}

static __always_inline __u64 run_delay(const struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/*
 * A bit for each process that may be watched, by the low bits of its id. Every switch and fault on
 * the host asks, and this answers most of them for far less than a look at task storage.
 */
__u64 maybe_watched[FILTER_WORDS];

static __always_inline __u64 may_be_watched(__u32 process)
{
    return maybe_watched[process / 64 % FILTER_WORDS] >> process % 64 & 1;
}

static __always_inline struct thread *thread_if_watched(struct task_struct *task)
{
    return may_be_watched(task->tgid) ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

/* Gives how many there have been since this was last called. */
static __always_inline __u64 count_faults(struct thread *thread, const struct task_struct *task)
{
    __u64 before = thread->waits.faults;
    thread->waits.faults = task->min_flt + task->maj_flt;
    return thread->waits.faults - before;
}

static __always_inline void start_clocks(struct thread *thread, struct task_struct *task, __u64 now)
{
    __u32 process = task->tgid;
    __sync_fetch_and_or(&maybe_watched[process / 64 % FILTER_WORDS], 1ULL << process % 64);
    thread->left_at = task->on_cpu ? 0 : now;
    thread->settled = now;
    count_faults(thread, task);
    thread->run_delay = run_delay(task);
    thread->lag = now - task_cpu(task_address(task), now);
}
