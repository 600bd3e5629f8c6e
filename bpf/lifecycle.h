/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Follows watched processes through fork, exec, the loading of libraries, and exit. */
#pragma once

#include <asm/unistd_64.h>

#include "marks.h"
#include "perf.h"

enum { PROT_EXEC = 4, MAP_ANONYMOUS = 0x20 };
enum { SIGCHLD = 17, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH = 28 };
enum { SIGNAL_UNKILLABLE = 0x40 };

static __always_inline struct upid number_at(const struct pid *pid, __u32 level)
{
    struct upid number;
    struct upid *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
    bpf_probe_read_kernel(&number, sizeof number, numbers + level);
    return number;
}

/* The thread's id in the collector's PID namespace, or 0 if it has none there. */
__noinline int visible_id(__u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid number = number_at(pid, collector.level);
    return BPF_CORE_READ(pid, level) >= collector.level && number.ns == collector.namespace
               ? number.nr
               : 0;
}

/* Nothing is watched before the collector's first request, which runs in its own context. */
static __always_inline void meet_collector(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    collector.id = task->tgid;
    collector.level = BPF_CORE_READ(pid, level);
    collector.namespace = number_at(pid, collector.level).ns;
}

static __always_inline __u64 life_of(struct task_struct *task)
{
    return BPF_CORE_READ(task, group_leader, start_time) + task->self_exec_id;
}

static __always_inline void identify(struct thread *thread, struct task_struct *task)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    thread->key.life = life_of(task);
    thread->key.pid = visible_id((__u64)leader);
    thread->id = visible_id(task_address(task));
    thread->pause.time = thread->parked.pause.time = thread->depth = thread->span_depth =
        0; /* an exec ends these */
    if (bpf_core_field_exists(struct time_namespace, offsets)) {
        struct time_namespace *clocks = BPF_CORE_READ(task, nsproxy, time_ns);
        thread->clock_shift = BPF_CORE_READ(clocks, offsets.monotonic.tv_sec) * 1000000000 +
                              BPF_CORE_READ(clocks, offsets.monotonic.tv_nsec);
    }
}

static __always_inline struct thread *watch_thread(struct task_struct *task, __u64 now)
{
    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (thread && !thread->key.life) {
        start_clocks(thread, task, now);
        identify(thread, task);
    }
    return thread;
}

static __always_inline bool is_traced(struct task_struct *task)
{
    return task->ptrace && BPF_CORE_READ(task, parent, tgid) == collector.id;
}

static __always_inline void describe(struct news *item, const struct thread *thread,
                                     struct task_struct *task, __u64 now)
{
    struct usage usage = {};
    process_usage(task_address(task), now, &usage);
    item->is_traced = is_traced(task);
    item->pid = thread->key.pid;
    item->life = thread->key.life;
    item->clock_shift = thread->clock_shift;
    item->time = now;
    item->cpu = usage.cpu;
    BPF_CORE_READ_STR_INTO(&item->command, task, group_leader, comm);
}

/* The collector runs this over the threads of a process to start watching, and to read clocks. */
SEC("iter/task")
int on_request(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    meet_collector();
    __u64 now = bpf_ktime_get_ns();
    struct thread *thread = watch_thread(task, now);
    if (!thread || task->pid != task->tgid)
        return 0;
    struct news item = {.kind = BPF_CORE_READ(task, signal, live.counter) ? NEWS_SEEN : NEWS_EXIT};
    describe(&item, thread, task, now);
    bpf_seq_write(context->meta->seq, &item, sizeof item);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0];
    struct task_struct *child = (struct task_struct *)arguments[1];
    if (!bpf_task_storage_get(&threads, parent, NULL, 0))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    bool is_thread = child->tgid == parent->tgid;
    /* A child that shares its parent's memory, as after vfork, is news only when it executes. */
    bool is_copy = BPF_CORE_READ(child, mm) != BPF_CORE_READ(parent, mm);
    struct news item = {.kind = NEWS_FORK};
    if (!is_thread && !settings.descendants) {
        /* The child has a copy of the breakpoints, which the collector must take out. */
        if (is_copy)
            tell(&item);
        return 0;
    }
    struct thread *thread = watch_thread(child, now);
    if (!thread) {
        add(&lost_news, 1);
    } else if (is_copy) {
        describe(&item, thread, child, now);
        tell(&item);
    }
    return 0;
}

/* The old program's memory is gone by now, so the collector ends its tallies. */
SEC("raw_tp/sched_process_exec")
int on_exec(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread)
        return 0;
    identify(thread, task);
    struct news item = {.kind = NEWS_EXEC};
    describe(&item, thread, task, bpf_ktime_get_ns());
    tell(&item);
    return 0;
}

static __always_inline void end_tallies(const struct thread *thread, __u64 now)
{
    for (__u32 runtime = 0; runtime < MAX_RUNTIMES; runtime++)
        set_mark(tally_of(thread, runtime), MARK_GONE, now);
}

/* Before Linux 6.16 a process has lost its memory, and so its gauges, at the exit tracepoint. */
SEC("raw_tp/signal_deliver")
int on_signal(__u64 *arguments)
{
    const __u64 survivable = 1ULL << SIGCHLD | 1ULL << SIGCONT | 1ULL << SIGSTOP | 1ULL << SIGTSTP |
                             1ULL << SIGTTIN | 1ULL << SIGTTOU | 1ULL << SIGURG | 1ULL << SIGWINCH;
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    __u64 signal = arguments[0];
    __u64 handler = 0; /* the first word of a sigaction; 0 is SIG_DFL */
    if (!thread || (signal < 32 && survivable >> signal & 1))
        return 0;
    bpf_probe_read_kernel(&handler, sizeof handler, (void *)arguments[2]);
    /* The first process of a PID namespace shrugs off signals that it has no handler for. */
    if (!handler && !(BPF_CORE_READ(task, signal, flags) & SIGNAL_UNKILLABLE))
        end_tallies(thread, bpf_ktime_get_ns());
    return 0;
}

static __always_inline __u32 exit_status(struct task_struct *task)
{
    __u32 status = BPF_CORE_READ(task, signal, group_exit_code);
    return status ? status : (__u32)task->exit_code;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread || BPF_CORE_READ(task, signal, live.counter) != 0)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (perf_count)
        charge_perf(thread);
    end_tallies(thread, now);
    struct news item = {.kind = NEWS_EXIT, .status = exit_status(task)};
    describe(&item, thread, task, now);
    tell(&item);
    return 0;
}

/* One that the thread will take, and that does no harm should the collector die before then. */
static __always_inline __u32 harmless_signal(struct task_struct *task)
{
    __u64 open = ~task->blocked.sig[0];
    if (open & 1ULL << (SIGCHLD - 1))
        return SIGCHLD;
    if (open & 1ULL << (SIGWINCH - 1))
        return SIGWINCH;
    return open & 1ULL << (SIGURG - 1) ? SIGURG : 0;
}

/* An exec builds its new stack while the old program's memory can still be read. */
__noinline int sample_before_exec(struct tally *tally)
{
    if (!tally || tally->marks[MARK_EXIT_END].time)
        return 0;
    sample_gauges(tally);
    tally->sampled_at_exec = true;
    return 0;
}

static __always_inline bool is_beginning_exec(struct task_struct *task, __u64 call)
{
    return (call == __NR_execve || call == __NR_execveat) &&
           !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline void sample_all_before_exec(const struct thread *thread)
{
    for (__u32 runtime = 0; runtime < MAX_RUNTIMES; runtime++)
        sample_before_exec(tally_of(thread, runtime));
}

/*
 * Every change to an address space passes through a maple tree. That makes this the one cheap
 * tracepoint that sees each mmap of code, whatever the loader. Under `run` the thread is traced,
 * so a signal stops it on its way out of the call, before any of that code runs.
 */
SEC("raw_tp/ma_write")
int on_mapping(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread)
        return 0;
    struct pt_regs call;
    bpf_probe_read_kernel(&call, sizeof call, (void *)bpf_task_pt_regs(task));
    if (is_beginning_exec(task, call.orig_ax)) {
        sample_all_before_exec(thread);
        return 0;
    }
    if (call.orig_ax != __NR_mmap || !(call.dx & PROT_EXEC) || call.r10 & MAP_ANONYMOUS)
        return 0;
    int fd = (int)call.r8;
    struct file *file = NULL;
    struct fdtable table;
    bpf_probe_read_kernel(&table, sizeof table, BPF_CORE_READ(task, files, fdt));
    bpf_probe_read_kernel(&file, sizeof(void *), table.fd + fd);
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct news item = {.kind = NEWS_LIBRARY,
                        .pid = thread->key.pid,
                        .life = thread->key.life,
                        .fd = fd,
                        .file = {BPF_CORE_READ(inode, i_ino), BPF_CORE_READ(inode, i_size),
                                 (__u64)BPF_CORE_READ(inode, i_sb),
                                 BPF_CORE_READ(inode, i_generation), 0}};
    if (bpf_map_lookup_elem(&plain_files, &item.file))
        return 0;
    if (is_traced(task)) {
        item.thread = thread->id;
        item.signal = harmless_signal(task);
    }
    /* One mmap can come here several times. */
    if (item.signal && task->pending.signal.sig[0] & 1ULL << (item.signal - 1) && thread->braked)
        return 0;
    thread->braked = tell(&item) && item.signal && bpf_send_signal_thread(item.signal) == 0;
    return 0;
}
