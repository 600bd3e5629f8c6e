/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a plan puts in the kernel: sites, which are probes, and gauges, which are variables. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum { MAX_RUNTIMES = 12, MAX_PLANS = 1024, MAX_SITES = 8192, MAX_DISTRIBUTIONS = 512 };

/* A figure that was not measured. */
#define UNKNOWN (~0ULL)
/* No true amount reaches this, so one that does is a negative number or garbage. */
#define ABSURD (1ULL << 56)

enum event {
    EVENT_MARK,        /* `which` is an enum mark */
    EVENT_PAUSE_BEGIN, /* not needed where the end has ARG_START */
    EVENT_PAUSE_END,
    EVENT_COLLECTION,   /* gives the open pause, if there is one, its kind */
    EVENT_STAGE,        /* the open pause enters its stage number `which`, or did at ARG_START */
    EVENT_CENSUS,       /* adds the arguments to this pause's census, from `which` on */
    EVENT_WORKER_BEGIN, /* a thread joins in a collection */
    EVENT_WORKER_END,   /* with ARG_COPIED, if known */
    EVENT_PHASE_BEGIN,  /* `which` is an enum phase */
    EVENT_PHASE_END,
    EVENT_GAUGES,     /* feeds each argument to its gauge in `targets` */
    EVENT_TASK_BEGIN, /* the first argument: whether it is a worker */
    EVENT_TASK_END,   /* the first argument: its number */
    EVENT_SPAN_BEGIN, /* of `row`; a first argument names a user thread */
    EVENT_SPAN_END,
    /* These update a row, from cell `which` on: the hit, and then each value. */
    EVENT_ADD,
    EVENT_MAXIMUM,
    EVENT_LEVEL,
    EVENT_DISTRIBUTE,
};

enum site_flag {
    SITE_COUNTS = 1 << 0,       /* this pause or EVENT_COLLECTION counts as a collection */
    SITE_NEEDS_KIND = 1 << 1,   /* a pause that was given no kind is not the collector's */
    SITE_NESTS = 1 << 2,        /* a begin inside a pause deepens it, rather than restarts it */
    SITE_CREW_CPU = 1 << 3,     /* with SITE_HAS_CREW: the pause is charged what they used */
    SITE_IDLE_THREADS = 1 << 4, /* ARG_THREADS counts idle threads too */
    SITE_ANY_THREAD = 1 << 5,   /* the phase may end on another thread */
    SITE_UNLESS = 1 << 6,       /* the filter passes what does not match */
    SITE_MAY_BE_ALONE = 1 << 7, /* an end with no begin is no fault */
    SITE_NO_CPU = 1 << 8,       /* other threads do the phase's work */
    SITE_KIND_TABLE =
        1 << 9, /* ARG_KIND is an index into `kinds`, and a hit with no kind there is passed over */
    SITE_HEAP_FOLLOWS = 1 << 10, /* a later EVENT_COLLECTION with ARG_LIVE describes the heap */
    SITE_FIRST_STAGE = 1 << 11,  /* the pause begins in its stage 0 */
    SITE_HAS_CREW = 1 << 12,     /* threads with no probes share the pause's work */
    SITE_OR_ELSE = 1 << 13, /* the sites that follow at its probe are for when its filter fails */
};

enum mark {
    MARK_WATCHED,
    MARK_INIT_BEGIN,
    MARK_INIT_END,
    MARK_EXIT_BEGIN,
    MARK_EXIT_END,
    MARK_GONE,
    MARKS,
};

enum phase {
    PHASE_RETAINER, /* profiling, inside a pause */
    PHASE_CENSUS,   /* the same */
    PHASE_CONCURRENT,
    PHASE_SYNC, /* a concurrent collector stops the world */
    PHASES,
};

enum census_figure {
    CENSUS_FREE,
    CENSUS_LARGE_OBJECTS,
    CENSUS_LARGE_BYTES,
    CENSUS_OBJECTS,
    CENSUS_LIVE_OBJECTS,
    CENSUS_FORWARDED,
    CENSUS_FIGURES,
};

/* The arguments of EVENT_PAUSE_END and EVENT_COLLECTION. Sizes are in bytes. */
enum argument_name {
    ARG_KIND,  /* the generation */
    ARG_START, /* on the target's CLOCK_MONOTONIC */
    ARG_THREADS,
    ARG_HEAP,                 /* those from here on describe the heap */
    ARG_ALLOCATED = ARG_HEAP, /* since the last collection */
    ARG_COPIED,
    ARG_LIVE,
    ARG_SLOP,
    ARG_LARGE,
    ARG_COMPACT,
    ARGUMENTS,
};

/* The arguments of the events that update a row. The first three tell it from others of its kind.
 */
enum { ARG_NAME, ARG_SCOPE, ARG_SUBSCOPE, ARG_VALUES, MAX_VALUES = 4 };

/* A base below these is a register, in the order of their encoding. */
enum { BASE_IMAGE = 16, BASE_ZERO, MAX_LOADS = 3 };

/*
 * A value in the target. It starts as a register or the image's load address, plus offsets[0].
 * Each load replaces it by what is stored there, plus the next offset.
 */
struct operand {
    __u8 size; /* of the last load, or of the register; 0 if there is no such value */
    __u8 base;
    __u8 loads;
    __u8 index; /* of a site's operand with loads: this register, times `scale`, joins the base */
    __u8 scale;
    __s64 offsets[1 + MAX_LOADS];
};

enum { KIND_TABLE_SIZE = 128, MAX_FOLLOWERS = 5 };

struct site {
    __u8 runtime;
    __u8 event;
    __u8 which;
    __u8 followers; /* the next so many sites share its probe */
    __u16 flags;
    __u16 row;
    __u16 bounds; /* of a distribution, in the map of that name */
    __u64
        filter_mask; /* if not 0, a hit counts only if `filter`, under it, equals `filter_value` */
    struct operand arguments[ARGUMENTS];
    struct operand filter;
    __u64 filter_value;
    __u64 address; /* as linked */
    __u8 targets[ARGUMENTS];
    __u8 kinds[KIND_TABLE_SIZE]; /* each plus 1 */
};

enum { MAX_BOUNDS = 28 };

/* Ascending, and then padded with the largest value. */
struct bounds {
    __s64 at_most[32];
};

/* A probe's cookie has the site's index, and above it the low half of whose probe it is. */
#define SITE_COOKIE(index, owner) ((__u64)(owner) << 32 | (index))

/* A gauge is read when a window opens or closes, or else is fed by EVENT_GAUGES. */
enum gauge_name {
    GAUGE_CAPABILITIES, /* also the length of every array */
    GAUGE_GENERATIONS,
    GAUGE_CONCURRENT, /* not 0 if the concurrent collector is in use */
    GAUGE_PAUSE_START,
    GAUGE_ALLOCATED,
    GAUGE_COLLECTIONS,
    GAUGE_MAJOR_COLLECTIONS,
    GAUGE_COPIED,
    GAUGE_PARALLEL_COPIED,
    GAUGE_MOST_COPIED, /* by the busiest thread of each collection */
    GAUGE_BALANCED_COPIED,
    GAUGE_LIVE,
    GAUGE_MEMORY,
    GAUGE_MAX_LIVE,
    GAUGE_MAX_SLOP,
    GAUGE_PEAK_MEMORY,
    GAUGE_PEAK_USABLE,
    GAUGE_PEAK_USED,
    GAUGE_BEFORE,  /* bytes in use before the latest collection */
    GAUGE_OBJECTS, /* that collections have freed */
    GAUGE_TASKS,
    GAUGE_WORKERS,
    GAUGE_PEAK_WORKERS,
    GAUGE_SPARKS_CREATED,
    GAUGE_SPARKS_DUD,
    GAUGE_SPARKS_OVERFLOWED,
    GAUGE_SPARKS_CONVERTED,
    GAUGE_SPARKS_COLLECTED,
    GAUGE_SPARKS_FIZZLED,
    GAUGES,
};

enum fold { FOLD_NONE, FOLD_SUM, FOLD_MAX };

/* With a fold, `operand` is an array of pointers, and the values are at `member` in each. */
struct gauge {
    struct operand operand;
    struct operand plus; /* added to it, if present */
    __u32 member;
    __u32 scale;
    __u8 fold;
};

struct gauges {
    struct gauge of[GAUGES];
};

/* If its variable can no longer be read, a setting keeps its last value; so does a gauge that is
 * fed. */
static inline __u64 gauge__renewed(const struct gauge *gauge, __u64 name, __u64 last, __u64 value)
{
    bool is_setting = name == GAUGE_GENERATIONS || name == GAUGE_CONCURRENT;
    return value == UNKNOWN && (is_setting || !gauge->operand.size) ? last : value;
}
