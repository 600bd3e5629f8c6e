/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few kernel fields that the programs read. libbpf finds their real offsets in BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/*
 * These layouts never change. Each type below the pragma costs libbpf a millisecond at start-up,
 * and each pointer read without BPF_CORE_READ costs the verifier another.
 */
struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

struct list_head {
    struct list_head *next;
};

struct upid {
    int nr;
    __u64 ns;
};

struct fdtable {
    unsigned int max_fds;
    void **fd;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct bpf_iter__task_vma {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    struct vm_area_struct *vma;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct sigpending {
    sigset_t signal;
};

struct rq {
    __u64 clock;
    __u64 clock_task;
};

struct cfs_rq {
    int throttle_count;
    struct rq *rq;
};

struct sched_entity {
    __u64 exec_start;
    __u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq;
};

struct sched_info {
    unsigned long long run_delay;
    unsigned long long last_queued;
};

struct signal_struct {
    atomic_t live;
    struct list_head thread_head;
    int group_exit_code;
    unsigned int flags;
    unsigned long maj_flt;
    __u64 stime;
    unsigned long long sum_sched_runtime;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct timespec64 {
    long long tv_sec;
    long tv_nsec;
};

struct timens_offsets {
    struct timespec64 monotonic;
};

struct time_namespace {
    struct timens_offsets offsets;
};

struct nsproxy {
    struct time_namespace *time_ns;
};

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    long long i_size;
    __u32 i_generation;
    struct timespec64 i_mtime;
};

struct inode___6_7 {
    struct timespec64 __i_mtime; /* NOLINT: the kernel's name */
};

struct inode___6_11 {
    long long i_mtime_sec;
    __u32 i_mtime_nsec;
};

struct file {
    struct inode *f_inode;
};

struct files_struct {
    struct fdtable *fdt;
};

struct mm_struct {
    unsigned long start_code;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_flags;
    unsigned long vm_pgoff;
    struct mm_struct *vm_mm;
    struct file *vm_file;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct linux_binprm {
    const char *filename;
};

struct task_struct {
    int on_cpu;
    int pid;
    int tgid;
    int exit_code;
    unsigned int ptrace;
    unsigned in_execve : 1;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct task_struct *parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct list_head thread_node;
    __u64 start_time;
    __u64 self_exec_id;
    unsigned long nvcsw;
    unsigned long nivcsw;
    unsigned long min_flt;
    unsigned long maj_flt;
    __u64 stime;
    char comm[16];
    struct files_struct *files;
    struct nsproxy *nsproxy;
    struct css_set *cgroups;
    struct bpf_local_storage *bpf_storage;
    struct signal_struct *signal;
    sigset_t blocked;
    struct sigpending pending;
};

#pragma clang attribute pop
