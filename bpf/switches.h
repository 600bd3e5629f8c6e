/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Follows watched threads on and off their CPUs, and into page faults. */
#pragma once

#include "clocks.h"
#include "crew.h"
#include "perf.h"

/* A long pause can outlast the log, so its start is looked up while the log still has it. */
__noinline int pin_pause_start(struct thread *thread)
{
    struct tally *tally = thread ? tally_of(thread, settings.start_keeper) : NULL;
    if (!tally || tally->marks[MARK_EXIT_END].time)
        return 0;
    sample_gauge(tally, GAUGE_CAPABILITIES);
    sample_gauge(tally, GAUGE_PAUSE_START);
    __u64 start = tally->gauges[GAUGE_PAUSE_START] - thread->clock_shift;
    if (start < tally->watched_at)
        start = tally->watched_at;
    struct reading reading = read_clocks(thread, start);
    if (wind_back(thread, &reading))
        thread->pinned = reading;
    return 0;
}

/* Set once a runtime with no probe at the start of its pauses is watched. */
bool keeps_logs;

static __always_inline void log_departure(struct thread *thread, __u64 now)
{
    thread->departed_at = now;
    if (!keeps_logs)
        return;
    struct reading *slot = &thread->departures[thread->switches++ % DEPARTURES];
    thread->forgotten = slot->time;
    *slot = read_clocks(thread, now);
    if (thread->switches % (DEPARTURES / 2) == 0)
        pin_pause_start(thread);
}

/* The scheduler adds the wait that ends now to its own count only after this tracepoint. */
static __always_inline __u64 time_queued(const struct thread *thread,
                                         const struct task_struct *task, __u64 now)
{
    if (!bpf_core_field_exists(task->sched_info.last_queued))
        return 0;
    __u64 since = task->sched_info.last_queued;
    return run_delay(task) - thread->run_delay + (since ? less(now - clock_offset, since) : 0);
}

/* A throttled task is waiting for a CPU, whether or not this kernel keeps it on a run queue. */
static __always_inline void arrive(struct thread *thread, const struct task_struct *task, __u64 now)
{
    __u64 away = now - thread->left_at;
    __u64 queued = time_queued(thread, task, now);
    if (queued > away || thread->left_throttled)
        queued = away;
    thread->waits.off_cpu += away;
    thread->waits.runqueue += queued;
    thread->waits.throttled += thread->left_throttled ? away : 0;
    thread->last_wait = queued;
    thread->arrived_at = now;
    thread->left_at = 0;
    join_crew(thread, now);
}

/* Only a task that could have run on is worth the two reads. */
static __always_inline bool is_throttled(const struct task_struct *task, bool is_runnable)
{
    if (!is_runnable || !bpf_core_field_exists(task->se.cfs_rq))
        return false;
    struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);
    return bpf_core_field_exists(queue->throttle_count) && BPF_CORE_READ(queue, throttle_count);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *previous = (struct task_struct *)arguments[1];
    struct task_struct *next = (struct task_struct *)arguments[2];
    if (!(may_be_watched(previous->tgid) | may_be_watched(next->tgid)) && clock_offset)
        return 0;
    struct thread *leaving = thread_if_watched(previous);
    struct thread *arriving = thread_if_watched(next);
    __u64 now = bpf_ktime_get_ns();
    if (perf_count)
        charge_perf(leaving);
    if (bpf_core_field_exists(next->se.cfs_rq) && now - clock_offset_at > CALIBRATION_NS) {
        clock_offset = now - BPF_CORE_READ(next, se.cfs_rq, rq, clock);
        clock_offset_at = now;
    }
    if (arriving && arriving->left_at)
        arrive(arriving, next, now);
    if (leaving) {
        bool is_preempted = arguments[0];
        bool is_awake = (__u32)arguments[3] == 0;
        leaving->left_throttled = is_throttled(previous, is_preempted || is_awake);
        leave_crew(leaving, count_faults(leaving, previous), now);
        leaving->run_delay = run_delay(previous);
        leaving->left_at = now;
        log_departure(leaving, now);
    }
    return 0;
}

/* Attached only with `keeps_logs`, since every fault on the host pays for it. */
SEC("raw_tp/page_fault_user")
int on_fault(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_if_watched(task);
    if (!thread)
        return 0;
    count_faults(thread, task);
    log_departure(thread, bpf_ktime_get_ns());
    return 0;
}
