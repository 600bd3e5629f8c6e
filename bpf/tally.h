/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel adds up for one runtime in one process, and the records that it sends. */
#pragma once

#include "buckets.h"
#include "sites.h"

enum {
    MAX_TALLIES = 8192,
    MAX_ROWS = 65536,
    MAX_KINDS = 16,
    MAX_WORST = 10,
    MAX_STAGES = 8,
    MAX_WORKERS = 64,
    MAX_PERF_COUNTERS = 8
};

/* `life` tells apart the programs that run under one PID, by exec or by reuse. */
struct tally_key {
    __u64 life;
    __u32 pid; /* in the collector's namespace */
    __u32 runtime;
};

struct stamp {
    __u64 time; /* 0 if the mark was not seen */
    __u64 cpu;
    __u64 gc_elapsed;
    __u64 gc_cpu;
    __u64 system; /* CPU time in the kernel, from the scheduler's ticks */
};

struct duration {
    __u64 count;
    __u64 cpu;
    __u64 elapsed;
    __u64 longest;
};

struct kind {
    struct duration pauses;
    __u64 collections;
    __u64 parallel;
    __u64 live_sum;
    __u64 max_live;
    __u64 max_slop;
    __u64 max_large;
    __u64 max_compact;
};

/* Where a pause's time went besides a CPU. Each of the first three is a part of the one before. */
struct waits {
    __u64 off_cpu;
    __u64 runqueue;
    __u64 throttled;
    __u64 faults;
};

enum { KIND_SYNC = MAX_KINDS };

struct pause {
    __u64 elapsed;
    __u64 start;
    __u64 kind;
    __u64 live;
    __u64 copied;
    struct waits waits;
};

enum { SENDS_PAUSES = 1 << 0, SENDS_MOMENTS = 1 << 1 };

/* What each hit touches comes first, to share as few cache lines as it can. */
struct tally {
    __u64 bias; /* the load address of the image */
    __u64 hits;
    __u64 watched_at;
    __u64 last_start;
    __u64 workers; /* that have finished in the collection under way */
    __u64 worst_floor;
    __u16 kind_count;
    __u16 young_kinds; /* the heap need not be read after a collection of a kind below this */
    __u32 sends;
    __u32 plan;
    __u32 serial; /* of its rows */
    struct kind kinds[MAX_KINDS];
    __u64 timed_hits;
    __u64 timed_ns;
    __u64 lost;
    __u64 unmatched;  /* ends with no begin, and begins with no end */
    __u64 unclocked;  /* pauses whose CPU time could not be had */
    __u64 open_start; /* of a pause that has had its EVENT_PAUSE_BEGIN and not its end */
    __u64 worker_cpu;
    struct waits worker_waits; /* the longest of any worker in the collection under way */
    __u64 worker_awake;        /* the same, of its time running or waiting to */
    struct waits waits;
    __u64 allocated;
    __u64 copied;
    __u64 live; /* at the latest collection whose heap was read */
    __u64 live_workers;
    __u64 nested_cpu; /* PHASE_CONCURRENT that ran inside a pause */
    __u64 last_faults;
    __s64 clock_shift;     /* of the target's time namespace */
    __u64 sampled_at_exec; /* the gauges were read as the process began an exec */
    struct duration phases[PHASES];
    __u64 phase_starts[PHASES]; /* under SITE_ANY_THREAD */
    __u64 stages[MAX_STAGES];   /* in the order that they first came, which the linker's is not */
    __u8 stage_places[MAX_STAGES]; /* each one's place in that order, plus 1 */
    __u32 stage_count;
    __u32 has_census;
    __u64 census[CENSUS_FIGURES]; /* of the collection under way */
    __u64 census_sums[CENSUS_FIGURES];
    struct stamp marks[MARKS];
    __u64 gauges[GAUGES];
    struct pause worst[MAX_WORST];
    __u64 worker_copied[MAX_WORKERS];
    __u64 perf[2][MAX_PERF_COUNTERS]; /* outside collections, and in them */
    __u64 perf_unread;                /* a bit for each counter that could not be read */
    __u64 histogram[BUCKETS];
};

/*
 * Reading the target's memory costs as much as all the rest of a hit. So where a runtime keeps its
 * own byte totals, a young collection's heap is read only for the record or as one of the worst.
 */
static inline __u16 tally__young_kinds(const struct tally *tally)
{
    __u64 generations = tally->gauges[GAUGE_GENERATIONS];
    bool keeps_totals = tally->gauges[GAUGE_COPIED] != UNKNOWN;
    return keeps_totals && generations - 1 < MAX_KINDS ? (__u16)(generations - 1) : 0;
}

/* ---- Rows: counts that a runtime has too many kinds of for the tally to hold ---- */

enum { ROW_PROCESSOR, ROW_SPIN, ROW_TASK, ROW_METRICS, ROW_CELLS = 32, ROW_NAME_SIZE = 32 };
enum { SHARD_FIBER = 0xffff };
/* A runtime's arguments choose its rows, so each has a quota. This row counts those that it has,
 * and in CELL_BAD the hits that were refused one. */
enum { ROW_QUOTA = 0xffff, MAX_OWN_ROWS = MAX_ROWS / 2 };

/* Each CPU has its own shard of a row, so that CPUs do not fight over it. */
struct row_key {
    __u32 serial;
    __u16 row;
    __u16 shard;
    __u64 name; /* the address of a string in the target */
    __u64 scope;
};

struct row {
    __u64 cells[ROW_CELLS];
    char name[ROW_NAME_SIZE]; /* empty if that page was not in memory */
};

/* The cells of metrics, spans and tasks. CELL_BAD, in any row, counts values that made no sense. */
enum { CELL_HITS, CELL_VALUE, CELL_PEAK, CELL_BUCKETS = CELL_PEAK, CELL_BAD = ROW_CELLS - 1 };
enum { CELL_CPU = CELL_VALUE, CELL_ELAPSED, CELL_BEGUN, CELL_FIBERS, CELL_GC_CPU };

/* The cells of a ROW_PROCESSOR. Each event's count comes first, and then its values. */
enum processor_cell {
    CELL_PUSH,
    CELL_PUSH_ATTEMPTS,
    CELL_PUSH_LOCAL_ATTEMPTS,
    CELL_PUSH_LOCAL,
    CELL_POP,
    CELL_POP_ATTEMPTS,
    CELL_POP_LOCAL_ATTEMPTS,
    CELL_POP_LOCAL,
    CELL_MIGRATIONS,
    CELL_POP_FAILED,
    CELL_FAILED_ATTEMPTS,
    CELL_FAILED_LOCAL_ATTEMPTS,
    CELL_HALT,
    CELL_CANCEL,
    CELL_WAKE,
    CELL_EXIT,
    CELL_ALLOC,
    CELL_ALLOC_FAST,
    CELL_OOM,
    CELL_REVOKE,
    CELL_BLOCK,
    CELL_SUBMIT,
    CELL_SUBMIT_FAST,
    CELL_FLUSH,
    CELL_ENTER,
    CELL_SUBMITTED,
    CELL_COMPLETED,
    CELL_BLOCKING,
    CELL_BUSY,
    CELL_POLLER_SLEEP,
    CELL_STEALS,
    PROCESSOR_CELLS,
};

/* ---- Records, sent only if someone asked for them. Their sizes tell them apart. ---- */

struct detail {
    struct tally_key key;
    __u64 thread;
    struct pause pause;
    __u64 cpu;
    __u64 process_cpu;
    __u64 threads;
    __u64 allocated;
    __u64 faults; /* major ones, of the whole process */
    __u64 faults_before;
    __u64 stages[MAX_STAGES];
    __u64 census[CENSUS_FIGURES];
};

/* The begin or end of a span, a phase or a worker's share. */
struct moment {
    struct tally_key key;
    __u64 time;
    __u64 fiber;
    __u64 drops; /* how many records the ring had dropped by then */
    __u32 thread;
    __u16 event;
    __u16 which; /* the span's row, or the phase */
};
