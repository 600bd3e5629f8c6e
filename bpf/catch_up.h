/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keeps a thread's clocks where context switches are not followed, since even an empty program
 * there slows each one on the host. At every probe, the scheduler's own counters say how long the
 * thread has been off the CPU since the last. They do not say why.
 */
#pragma once

#include "clocks.h"

/* The two clocks drift apart by less than one part in this many. */
enum { DRIFT = 2000 };

__noinline int catch_up(struct thread *thread, __u64 now)
{
    if (!thread)
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    __u64 switches = task->nvcsw + task->nivcsw;
    if (switches == thread->task_switches) {
        check_lag(thread, now);
        return 0;
    }
    thread->task_switches = switches;
    thread->waits.off_cpu += unexplained_time(thread, now);
    return 0;
}

/* A tick has just set the scheduler's clock. Other timers find it stale, which shows as a rise. */
SEC("?raw_tp/hrtimer_expire_exit")
int on_timer(void)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 age = now - clock_offset_at;
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    if (age <= CALIBRATION_NS || !bpf_core_field_exists(task->se.cfs_rq))
        return 0;
    __u64 offset = now - BPF_CORE_READ(task, se.cfs_rq, rq, clock);
    if (!clock_offset_at || (__s64)(offset - clock_offset) < (__s64)(age / DRIFT)) {
        clock_offset = offset;
        clock_offset_at = now;
    }
    return 0;
}
