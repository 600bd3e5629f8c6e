/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The CPU time and faults that the kernel has booked to a thread or a process, brought up to now.
 */
#pragma once

#include "state.h"

enum { MAX_THREADS = 1 << 16, MAX_TICK_NS = 10000000 };

/* What the scheduler has charged the task, and will charge it for running since. */
__noinline __u64 task_cpu(__u64 address, __u64 now)
{
    struct task_struct *task = (struct task_struct *)address;
    __u64 charged = BPF_CORE_READ(task, se.sum_exec_runtime);
    if (!bpf_core_field_exists(task->se.cfs_rq) || !BPF_CORE_READ(task, on_cpu))
        return charged;
    struct rq *rq = BPF_CORE_READ(task, se.cfs_rq, rq);
    __u64 since = BPF_CORE_READ(rq, clock_task) - BPF_CORE_READ(task, se.exec_start) +
                  (now - clock_offset - BPF_CORE_READ(rq, clock));
    return since <= MAX_TICK_NS ? charged + since : charged;
}

struct usage {
    __u64 cpu;
    __u64 faults; /* major ones */
    __u64 system;
};

struct thread_walk {
    struct usage usage;
    __u64 head;
    __u64 node;
    __u64 now;
};

static long add_thread(__u32 index __attribute__((unused)), struct thread_walk *walk)
{
    bpf_probe_read_kernel(&walk->node, sizeof walk->node, (void *)walk->node);
    if (walk->node == walk->head || !walk->node)
        return 1;
    __u64 address = walk->node - bpf_core_field_offset(struct task_struct, thread_node);
    struct task_struct *task = (struct task_struct *)address;
    walk->usage.cpu += task_cpu(address, walk->now);
    walk->usage.faults += BPF_CORE_READ(task, maj_flt);
    walk->usage.system += BPF_CORE_READ(task, stime);
    return 0;
}

/* Of the task's whole process, dead threads included. */
__noinline int process_usage(__u64 address, __u64 now, struct usage *usage)
{
    if (!usage)
        return 0;
    struct task_struct *task = (struct task_struct *)address;
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    __u64 head = (__u64)signal + bpf_core_field_offset(struct signal_struct, thread_head);
    struct thread_walk walk = {.usage = {BPF_CORE_READ(signal, sum_sched_runtime),
                                         BPF_CORE_READ(signal, maj_flt),
                                         BPF_CORE_READ(signal, stime)},
                               .head = head,
                               .node = head,
                               .now = now};
    bpf_loop(MAX_THREADS, add_thread, &walk, 0);
    *usage = walk.usage;
    return 0;
}

/* A global function takes numbers, not the kernel's typed pointers. */
static __always_inline __u64 task_address(const struct task_struct *task)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &task);
    return address;
}

static __always_inline struct usage current_usage(__u64 now)
{
    struct usage usage = {};
    process_usage(bpf_get_current_task(), now, &usage);
    return usage;
}

__noinline __u64 process_cpu(__u64 now)
{
    return current_usage(now).cpu;
}
