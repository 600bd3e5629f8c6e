/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Calls the tracer back to a process that it has set free, as trace/watch/leash.h describes. */
#pragma once

#include "state.h"

enum { MOST_LOOPS = 1 << 23, RECALL_NS = 1000000000 };

struct vigil {
    __u64 until;
    const void *stack;
};

/*
 * No helper sleeps. This one at least gives up the CPU to whoever is due, which may well be the
 * collector, whatever the kernel's model of preemption.
 */
static long keep_waiting(__u32 index __attribute__((unused)), struct vigil *vigil)
{
    struct task_struct *task = bpf_get_current_task_btf();
    char byte;
    bpf_copy_from_user_task(&byte, sizeof byte, vigil->stack, task, 0);
    return task->ptrace || bpf_ktime_get_ns() > vigil->until;
}

SEC("?uprobe.s")
int on_spawn(struct pt_regs *regs)
{
    struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
    if (!thread)
        return 0;
    struct news item = {.kind = NEWS_RECALL, .pid = thread->key.pid, .life = thread->key.life};
    struct vigil vigil = {bpf_ktime_get_ns() + RECALL_NS, (void *)regs->sp};
    if (tell(&item))
        bpf_loop(MOST_LOOPS, keep_waiting, &vigil, 0);
    return 0;
}
