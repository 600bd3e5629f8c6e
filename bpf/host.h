/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Watches every process that the collector can see. These programs are loaded in place of those
 * of the same name without "host".
 *
 * A known runtime file has its probes in for all processes, and whoever maps it as code is given a
 * tally there and then, before any of it runs. Only a file that is new to the collector has to
 * wait for it. A process with no runtime is given nothing, not even thread storage.
 */
#pragma once

#include "events.h"
#include "lifecycle.h"
#include "members.h"
#include "switches.h"

enum { VM_EXEC = 4, PAGE_SHIFT = 12, E2BIG = 7 };

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_PLANS);
    __type(key, struct file_key);
    __type(value, struct probed_file);
} probed_files SEC(".maps");

/* The first tally of each plan. Its bias is that of a file mapped at address 0. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_PLANS);
    __type(key, __u32);
    __type(value, struct tally);
} templates SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_MEMBERS);
    __type(key, struct tally_key);
    __type(value, struct membership);
} members SEC(".maps");

static const struct membership no_membership;

__u32 kernel_serials;
/* News that found no room. It makes the collector look at everything again. */
__u64 missed_hints;

static __always_inline void hint(void *item, __u64 size)
{
    if (bpf_ringbuf_output(&news, item, size, 0))
        add(&missed_hints, 1);
}

static __always_inline __u64 modified_ns(struct inode *inode)
{
    struct inode___6_7 *renamed = (void *)inode;
    struct inode___6_11 *split = (void *)inode;
    if (bpf_core_field_exists(split->i_mtime_sec))
        return BPF_CORE_READ(split, i_mtime_sec) * 1000000000 + BPF_CORE_READ(split, i_mtime_nsec);
    if (bpf_core_field_exists(renamed->__i_mtime))
        return BPF_CORE_READ(renamed, __i_mtime.tv_sec) * 1000000000 +
               BPF_CORE_READ(renamed, __i_mtime.tv_nsec);
    return BPF_CORE_READ(inode, i_mtime.tv_sec) * 1000000000 +
           BPF_CORE_READ(inode, i_mtime.tv_nsec);
}

/* Under an overlay a mapping has the layer's own inode, which is the one that takes the probes. */
static __always_inline bool read_code(struct code *code, struct vm_area_struct *area)
{
    if (!(BPF_CORE_READ(area, vm_flags) & VM_EXEC))
        return false;
    struct inode *inode = BPF_CORE_READ(area, vm_file, f_inode);
    if (!inode)
        return false;
    code->file = (struct file_key){BPF_CORE_READ(inode, i_ino), BPF_CORE_READ(inode, i_size),
                                   (__u64)BPF_CORE_READ(inode, i_sb),
                                   BPF_CORE_READ(inode, i_generation), modified_ns(inode)};
    code->start = BPF_CORE_READ(area, vm_start);
    code->end = BPF_CORE_READ(area, vm_end);
    code->file_start = code->start - (BPF_CORE_READ(area, vm_pgoff) << PAGE_SHIFT);
    return true;
}

static __always_inline bool is_plain(const struct code *code)
{
    return bpf_map_lookup_elem(&plain_files, &code->file) != NULL;
}

/* False if the process is outside the collector's PID namespace. */
static __always_inline bool name_process(struct code *code, struct task_struct *task)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    code->pid = visible_id((__u64)leader);
    code->life = life_of(task);
    code->cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
    BPF_CORE_READ_STR_INTO(&code->command, leader, comm);
    return code->pid != 0;
}

/* Opens a window on the process of `code`: the current one, or else the child it has forked. */
static __always_inline void enrol(const struct code *code, __u32 runtime, __u32 plan,
                                  __s64 clock_shift, const struct tally *parent)
{
    struct tally_key key = {code->life, code->pid, runtime};
    const struct tally *template = bpf_map_lookup_elem(&templates, &plan);
    if (!template || bpf_map_lookup_elem(&members, &key))
        return;
    long failure = bpf_map_update_elem(&members, &key, &no_membership, BPF_NOEXIST);
    struct membership *member = bpf_map_lookup_elem(&members, &key);
    if (failure || !member) {
        add(&lost_news, !member);
        add(&missed_hints, !member);
        return;
    }
    failure = bpf_map_update_elem(&tallies, &key, template, BPF_NOEXIST);
    struct tally *tally = bpf_map_lookup_elem(&tallies, &key);
    if (!tally && failure != -E2BIG) {
        /* The kernel had no memory at hand, so the collector must add it. */
        bpf_map_delete_elem(&members, &key);
        add(&lost_news, 1);
        add(&missed_hints, 1);
        return;
    }
    member->file = code->file;
    member->cgroup = code->cgroup;
    member->saw_start = true;
    member->forked = parent != NULL;
    __builtin_memcpy(member->command, code->command, COMMAND_SIZE);
    if (tally) {
        __u64 now = bpf_ktime_get_ns();
        member->serial = __sync_fetch_and_add(&kernel_serials, 1) | FIRST_KERNEL_SERIAL;
        tally->serial = member->serial;
        member->bias = tally->bias = parent ? parent->bias : tally->bias + code->file_start;
        tally->clock_shift = clock_shift;
        tally->watched_at = tally->marks[MARK_WATCHED].time = now;
        if (parent) {
            sample_gauges(tally);
            __builtin_memcpy(member->opening_gauges, tally->gauges, sizeof tally->gauges);
        } else {
            tally->marks[MARK_WATCHED].cpu = process_cpu(now);
        }
    }
    __sync_lock_test_and_set(&member->standing, tally ? MEMBER_TALLIED : MEMBER_EXCESS);
    hint(&key, sizeof key);
}

__noinline int enrol_in_file(const struct code *code, __u32 runtime, __s64 clock_shift)
{
    if (!code || runtime >= MAX_RUNTIMES)
        return 0;
    struct file_key file = code->file;
    const struct probed_file *probed = bpf_map_lookup_elem(&probed_files, &file);
    if (probed && probed->plans[runtime])
        enrol(code, runtime, probed->plans[runtime] - 1, clock_shift, NULL);
    return 0;
}

__noinline int enrol_as_child(struct code *child, __u32 runtime, const struct thread *parent)
{
    if (!child || !parent)
        return 0;
    struct tally_key key = {parent->key.life, parent->key.pid, runtime};
    const struct membership *member = bpf_map_lookup_elem(&members, &key);
    const struct tally *tally = member ? bpf_map_lookup_elem(&tallies, &key) : NULL;
    if (tally) {
        child->file = member->file;
        enrol(child, runtime, tally->plan, parent->clock_shift, tally);
    } else if (member && member->standing == MEMBER_EXCESS) {
        child->file = (struct file_key){};
        hint(child, sizeof *child);
    }
    return 0;
}

/* False if the collector has yet to examine the file. */
static __always_inline bool join(const struct code *code, struct task_struct *task)
{
    if (!bpf_map_lookup_elem(&probed_files, &code->file))
        return false;
    /* Whichever thread is the last to exit, the first one's storage says that it is a member. */
    __u64 now = bpf_ktime_get_ns();
    struct thread *thread = watch_thread(task, now);
    if (!thread || (task->pid != task->tgid && !watch_thread(task->group_leader, now))) {
        add(&lost_news, 1);
        add(&missed_hints, 1);
        return true;
    }
    for (__u32 runtime = 0; runtime < MAX_RUNTIMES; runtime++)
        enrol_in_file(code, runtime, thread->clock_shift);
    return true;
}

__noinline int end_membership(const struct thread *thread, __u32 runtime, const struct news *ending)
{
    if (!thread || !ending)
        return 0;
    struct tally_key key = {thread->key.life, thread->key.pid, runtime};
    struct membership *member = bpf_map_lookup_elem(&members, &key);
    if (!member || member->ending.time)
        return 0;
    if (ending->kind == NEWS_EXIT)
        set_mark(bpf_map_lookup_elem(&tallies, &key), MARK_GONE, ending->time);
    member->ending.kind = ending->kind;
    member->ending.cpu = ending->cpu;
    member->ending.status = ending->status;
    __sync_lock_test_and_set(&member->ending.time, ending->time);
    hint(&key, sizeof key);
    return 0;
}

static __always_inline void end_memberships(const struct thread *thread, enum news_kind kind,
                                            __u32 status)
{
    struct news ending = {.kind = kind, .time = bpf_ktime_get_ns(), .status = status};
    ending.cpu = process_cpu(ending.time);
    for (__u32 runtime = 0; runtime < MAX_RUNTIMES; runtime++)
        end_membership(thread, runtime, &ending);
}

/* A thread that was running when its process loaded the runtime, or a process that was missed. */
__noinline int meet_stray(__u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct code code = {};
    if (!name_process(&code, task))
        return false;
    if (!bpf_task_storage_get(&threads, task->group_leader, NULL, 0))
        hint(&code, sizeof code);
    return watch_thread(task, now) != NULL;
}

/* The cookie's owner is the plan. */
SEC("?uprobe")
int on_host_site(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 cookie = bpf_get_attach_cookie(regs);
    __u32 index = cookie;
    const struct site *site = bpf_map_lookup_elem(&sites, &index);
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread && meet_stray(now))
        thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!site || !thread)
        return 0;
    thread->key.runtime = site->runtime;
    struct tally *tally = bpf_map_lookup_elem(&tallies, &thread->key);
    if (tally && tally->plan == cookie >> 32)
        handle_hit(thread, tally, site, index, regs, now);
    return 0;
}

/* Most tasks have no storage of any map's, and two loads say so for less than two lookups. */
SEC("?tp_btf/sched_switch")
__attribute__((flatten)) int on_host_switch(__u64 *arguments)
{
    const struct task_struct *previous = (struct task_struct *)arguments[1];
    const struct task_struct *next = (struct task_struct *)arguments[2];
    return previous->bpf_storage || next->bpf_storage || !clock_offset ? on_switch(arguments) : 0;
}

SEC("?tp_btf/sched_process_fork")
int on_host_fork(__u64 *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0];
    struct task_struct *child = (struct task_struct *)arguments[1];
    const struct thread *first = bpf_task_storage_get(&threads, parent->group_leader, NULL, 0);
    bool is_thread = child->tgid == parent->tgid;
    /* A child that shares its parent's memory, as after vfork, is only on its way to an exec. */
    if (!first || (!is_thread && child->mm == parent->mm))
        return 0;
    struct code code = {};
    if (!watch_thread(child, bpf_ktime_get_ns()) || is_thread || !name_process(&code, child))
        return 0;
    for (__u32 runtime = 0; runtime < MAX_RUNTIMES; runtime++)
        enrol_as_child(&code, runtime, first);
    return 0;
}

static long read_program(struct task_struct *task __attribute__((unused)),
                         struct vm_area_struct *area, struct code *code)
{
    read_code(code, area);
    return 0;
}

SEC("?raw_tp/sched_process_exec")
int on_host_exec(__u64 *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (thread) {
        end_memberships(thread, NEWS_EXEC, 0);
        bpf_task_storage_delete(&threads, task);
    }
    struct code code = {};
    bpf_find_vma(task, BPF_CORE_READ(task, mm, start_code), read_program, &code, 0);
    if (is_plain(&code) || !name_process(&code, task) || join(&code, task))
        return 0;
    struct new_program *program = bpf_ringbuf_reserve(&news, sizeof *program, 0);
    if (!program) {
        add(&missed_hints, 1);
        return 0;
    }
    program->code = code;
    bpf_probe_read_kernel_str(program->path, sizeof program->path,
                              BPF_CORE_READ((struct linux_binprm *)arguments[2], filename));
    bpf_ringbuf_submit(program, 0);
    return 0;
}

SEC("?raw_tp/sched_process_exit")
int on_host_exit(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct thread *first = bpf_task_storage_get(&threads, task->group_leader, NULL, 0);
    if (first && BPF_CORE_READ(task, signal, live.counter) == 0)
        end_memberships(first, NEWS_EXIT, exit_status(task));
    return 0;
}

/* The tracepoint's last argument is what is being stored, which in an address space is the area. */
SEC("?raw_tp/ma_write")
int on_host_mapping(__u64 *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *call = (struct pt_regs *)bpf_task_pt_regs(task);
    if (call->orig_ax != __NR_mmap) {
        const struct thread *thread = is_beginning_exec(task, call->orig_ax)
                                          ? bpf_task_storage_get(&threads, task, NULL, 0)
                                          : NULL;
        if (thread)
            sample_all_before_exec(thread);
        return 0;
    }
    struct vm_area_struct *area = (struct vm_area_struct *)arguments[3];
    struct code code = {};
    if (!(call->dx & PROT_EXEC) || call->r10 & MAP_ANONYMOUS || !read_code(&code, area) ||
        BPF_CORE_READ(area, vm_mm) != BPF_CORE_READ(task, mm))
        return 0;
    if (!is_plain(&code) && name_process(&code, task) && !join(&code, task))
        hint(&code, sizeof code);
    return 0;
}

/* Lists the code that is not known to be plain. */
SEC("?iter/task_vma")
int on_survey(struct bpf_iter__task_vma *context)
{
    struct task_struct *task = context->task;
    struct vm_area_struct *area = context->vma;
    if (!task || !area || !(area->vm_flags & VM_EXEC))
        return 0;
    meet_collector();
    /* What an exec or an exit is leaving is of no use, and an exec tells of what it brings. */
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) || area->vm_mm != task->mm ||
        BPF_CORE_READ(task, signal, live.counter) == 0)
        return 0;
    struct code code = {};
    if (read_code(&code, area) && !is_plain(&code) && name_process(&code, task))
        bpf_seq_write(context->meta->seq, &code, sizeof code);
    return 0;
}

/* Reads the clocks of all watched processes in one go. */
SEC("?iter/task")
int on_roll_call(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || task->pid != task->tgid || BPF_CORE_READ(task, signal, live.counter) == 0)
        return 0;
    const struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread)
        return 0;
    struct news item = {.kind = NEWS_SEEN};
    describe(&item, thread, task, bpf_ktime_get_ns());
    bpf_seq_write(context->meta->seq, &item, sizeof item);
    return 0;
}
