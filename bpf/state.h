/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps and global variables. */
#pragma once

#include "kernel.h"
#include "news.h"
#include "tally.h"

/* A thread's clocks at one moment. */
struct reading {
    __u64 time;
    struct waits waits;
};

struct registers {
    __u64 of[BASE_IMAGE];
};

enum { DEPARTURES = 16, MAX_SPAN_DEPTH = 64 };

/* Only watched threads have one. Nothing but its own thread and the scheduler writes it. */
struct thread {
    struct tally_key key;
    __s64 clock_shift;
    struct waits waits;
    __u64 departed_at; /* the latest entry in the log */
    __u64 last_hit;
    __u64 lag_checked;
    __u64 lag_owed;
    __u64 settled;
    __u64 concurrent_at;
    __u64 gc_cpu;
    /* The open pause, and whose it is. */
    __u64 pause_runtime;
    __u32 depth;
    __u32 kind; /* plus 1; 0 until it is given one */
    __u64 stage_at;
    struct reading pause;
    struct registers registers;
    __u64 values[ARGUMENTS];
    __u64 stage;
    __u64 stages[MAX_STAGES];
    __u64 pause_faults;
    __u64 pause_cpu; /* of the process, if the pause could not form a crew */
    /* That of a second runtime, as when one runs the other's finalizers or shares its collector. */
    struct parked {
        __u64 runtime;
        __u32 depth;
        __u32 kind;
        __u64 stage_at;
        struct reading pause;
        __u64 pause_faults;
        __u64 pause_cpu;
    } parked;

    __u64 left_at; /* 0 while it runs */
    __u64 left_throttled;
    __u64 run_delay; /* the scheduler's count of its time on a run queue, when it last left */
    __u64 arrived_at;
    __u64 last_wait;     /* on the run queue, before that arrival */
    __u64 crew;          /* when the last crew that it joined was formed */
    __u64 switches;      /* and page faults, in the log */
    __u64 task_switches; /* the scheduler's count, at the last look */
    __u64 forgotten;     /* the log says nothing of times before this */
    __u64 lag;           /* time on a CPU that the scheduler did not charge */
    struct reading worker;
    struct reading phases[PHASES];
    __u64 phase_cpu[PHASES];
    __u64 concurrent_cpu;
    __u64 braked; /* a signal was sent to stop it at a library */
    __u32 id;     /* in the collector's namespace */
    __u32 is_worker;
    __u64 task_at;
    struct reading pinned;
    struct reading departures[DEPARTURES];

    /* A span that recurses takes one entry. Those past the limit are only counted. */
    struct reading span_at;
    __u64 span_depth;
    __u64 span_overflow;
    struct {
        __u32 row;
        __u32 repeats;
    } spans[MAX_SPAN_DEPTH];
};

const volatile struct settings settings;

struct {
    __u64 namespace; /* of PIDs */
    __u32 level;
    int id;
} collector;

__u64 lost_news;
__u64 lost_counts; /* for which no row could be made */
__u64 lost_moments;
/* CLOCK_MONOTONIC less the scheduler's clock, and when that was measured. */
__u64 clock_offset;
__u64 clock_offset_at;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_SITES);
    __type(key, __u32);
    __type(value, struct site);
} sites SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_PLANS);
    __type(key, __u32);
    __type(value, struct gauges);
} plans SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_TALLIES);
    __type(key, struct tally_key);
    __type(value, struct tally);
} tallies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_ROWS);
    __type(key, struct row_key);
    __type(value, struct row);
} rows SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_DISTRIBUTIONS);
    __type(key, __u32);
    __type(value, struct bounds);
} bounds SEC(".maps");

/* Libraries known to hold no runtime. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 8192);
    __type(key, struct file_key);
    __type(value, __u8);
} plain_files SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 << 10);
} news SEC(".maps");

/* The collector enlarges it when it knows that it will want records. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 2 << 20);
} details SEC(".maps");

static __always_inline void add(__u64 *counter, __u64 amount)
{
    __sync_fetch_and_add(counter, amount);
}

/* One unknown amount makes the sum unknown for good. */
static __always_inline void add_known(__u64 *counter, __u64 amount)
{
    if (amount == UNKNOWN || *counter == UNKNOWN)
        *counter = UNKNOWN;
    else
        add(counter, amount);
}

static __always_inline void raise_to(__u64 *maximum, __u64 value)
{
    __u64 old = *maximum;
    if (value <= old)
        return;
    old = __sync_val_compare_and_swap(maximum, old, value);
    if (value > old)
        __sync_val_compare_and_swap(maximum, old, value);
}

static __always_inline __u64 less(__u64 value, __u64 amount)
{
    return value > amount ? value - amount : 0;
}

static __always_inline __u64 later(__u64 time, __u64 other)
{
    return time > other ? time : other;
}

static __always_inline bool tell(struct news *item)
{
    if (bpf_ringbuf_output(&news, item, sizeof *item, 0) == 0)
        return true;
    add(&lost_news, 1);
    return false;
}

static __always_inline struct tally *tally_of(const struct thread *thread, __u32 runtime)
{
    struct tally_key key = {thread->key.life, thread->key.pid, runtime};
    return bpf_map_lookup_elem(&tallies, &key);
}
