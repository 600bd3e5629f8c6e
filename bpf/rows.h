/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counters, spans and tasks: all that goes into rows. */
#pragma once

#include "feeds.h"
#include "records.h"

static const struct row empty_row;

static __always_inline struct row *quota_of(__u32 serial)
{
    struct row_key key = {serial, ROW_QUOTA, 0, 0, 0};
    struct row *quota = bpf_map_lookup_elem(&rows, &key);
    if (quota)
        return quota;
    bpf_map_update_elem(&rows, &key, &empty_row, BPF_NOEXIST);
    return bpf_map_lookup_elem(&rows, &key);
}

__noinline int create_row(const struct row_key *wanted)
{
    if (!wanted)
        return 0;
    struct row_key key = *wanted;
    struct row *quota = quota_of(key.serial);
    if (quota && quota->cells[CELL_HITS] < MAX_OWN_ROWS &&
        bpf_map_update_elem(&rows, &key, &empty_row, BPF_NOEXIST) == 0)
        add(&quota->cells[CELL_HITS], 1);
    struct row *row = bpf_map_lookup_elem(&rows, &key);
    if (!row)
        add(quota ? &quota->cells[CELL_BAD] : &lost_counts, 1);
    else if (key.name)
        bpf_probe_read_user_str(row->name, sizeof row->name, (void *)key.name);
    return 0;
}

__noinline int delete_row(const struct row_key *unwanted)
{
    if (!unwanted)
        return 0;
    struct row_key key = *unwanted;
    struct row *quota = bpf_map_delete_elem(&rows, &key) == 0 ? quota_of(key.serial) : NULL;
    if (quota)
        add(&quota->cells[CELL_HITS], -1);
    return 0;
}

static __always_inline struct row *row_at(const struct row_key *key)
{
    struct row *row = bpf_map_lookup_elem(&rows, key);
    if (row)
        return row;
    create_row(key);
    return bpf_map_lookup_elem(&rows, key);
}

__noinline int distribute(struct row *row, __u32 index, __s64 value)
{
    const struct bounds *limits = bpf_map_lookup_elem(&bounds, &index);
    if (!row || !limits)
        return 0;
    __u64 bucket = 0;
#pragma unroll
    for (__u64 step = 16; step > 0; step /= 2) {
        __u64 middle = bucket + step - 1;
        barrier_var(middle);
        __u64 below = limits->at_most[middle % 32] - value;
        barrier_var(below);
        bucket += (below >> 63) * step;
    }
    barrier_var(bucket);
    add(&row->cells[(CELL_BUCKETS + bucket) % ROW_CELLS], 1);
    return 0;
}

/* The header's probes have only registers and constants, and take the first way. */
static __always_inline __u64 plain_value(const struct operand *operand,
                                         const struct registers *registers, __u64 bias)
{
    if (operand->size != 8 || operand->loads)
        return evaluate_cold(operand, registers, bias);
    __u64 base = operand->base;
    __u64 is_register = (base >> 4) - 1;
    barrier_var(is_register);
    return (registers->of[base % BASE_IMAGE] & is_register) + operand->offsets[0];
}

#define VALUE(name) plain_value(&site->arguments[name], registers, bias)

static __always_inline int count(const struct site *site, const struct registers *registers,
                                 __u32 serial, __u64 bias)
{
    /* A peak needs one running sum, so a level is not split by CPU. */
    struct row_key key = {serial, site->row,
                          site->event == EVENT_LEVEL ? 0 : bpf_get_smp_processor_id(), 0, 0};
    if (site->arguments[ARG_SCOPE].size) {
        key.name = VALUE(ARG_NAME);
        key.scope = VALUE(ARG_SCOPE);
    }
    /* A scope is -1, or fits in 31 bits. */
    bool is_sound = key.scope + 1 <= 1U << 31;
    key.scope = is_sound ? (__u32)key.scope : (__u32)UNKNOWN;
    if (site->arguments[ARG_SUBSCOPE].size)
        key.scope |= evaluate_cold(&site->arguments[ARG_SUBSCOPE], registers, bias) << 32;
    struct row *row = row_at(&key);
    if (!row)
        return 0;
    __u64 cell = site->which;
    if (site->event == EVENT_ADD) {
        __u64 values[MAX_VALUES] = {};
        for (int i = 0; i < MAX_VALUES && site->arguments[ARG_VALUES + i].size; i++)
            values[i] = VALUE(ARG_VALUES + i);
        is_sound &= (values[0] | values[1] | values[2] | values[3]) < ABSURD;
        add(&row->cells[is_sound ? cell % ROW_CELLS : CELL_BAD], 1);
        for (int i = 0; is_sound && i < MAX_VALUES; i++)
            if (values[i])
                add(&row->cells[(cell + 1 + i) % ROW_CELLS], values[i]);
        return 0;
    }
    add(&row->cells[CELL_HITS], 1);
    __u64 value = VALUE(ARG_VALUES);
    if (site->event == EVENT_LEVEL && value + ABSURD < 2 * ABSURD) {
        __u64 level = __sync_fetch_and_add(&row->cells[CELL_VALUE], value) + value;
        raise_to(&row->cells[CELL_PEAK], level < ABSURD ? level : 0);
    } else if (value >= ABSURD) {
        add(&row->cells[CELL_HITS], -1);
        add(&row->cells[CELL_BAD], 1);
    } else if (site->event == EVENT_MAXIMUM) {
        raise_to(&row->cells[CELL_VALUE], value);
    } else {
        add(&row->cells[CELL_VALUE], value);
        distribute(row, site->bounds, (__s64)value);
    }
    return 0;
}

__noinline int count_cold(const struct site *site, const struct registers *registers, __u32 serial,
                          __u64 bias)
{
    return site && registers ? count(site, registers, serial, bias) : 0;
}

__noinline int add_to_row(const struct tally *tally, __u64 index, __u64 cell, __u64 amount)
{
    struct row_key key = {tally ? tally->serial : 0, index, bpf_get_smp_processor_id(), 0,
                          index == ROW_PROCESSOR ? (__u32)UNKNOWN : 0};
    struct row *row = row_at(&key);
    if (row)
        add(&row->cells[cell % ROW_CELLS], amount);
    return 0;
}

/* The time since the last begin or end goes to the innermost span. */
__noinline int charge_span(struct thread *thread, const struct tally *tally, __u64 now, bool ends)
{
    if (!thread || !tally)
        return 0;
    if (thread->span_depth) {
        struct row_key key = {tally->serial,
                              thread->spans[(thread->span_depth - 1) % MAX_SPAN_DEPTH].row,
                              bpf_get_smp_processor_id(), 0, 0};
        __u64 cpu = cpu_since(thread, &thread->span_at, now);
        struct row *row = row_at(&key);
        if (row) {
            add(&row->cells[CELL_HITS], ends);
            add(&row->cells[CELL_CPU], cpu);
            add(&row->cells[CELL_ELAPSED], now - thread->span_at.time);
        }
    }
    thread->span_at = read_clocks(thread, now);
    return 0;
}

__noinline int step_span(struct thread *thread, struct tally *tally, const struct site *site,
                         __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    __auto_type top = &thread->spans[(thread->span_depth - 1) % MAX_SPAN_DEPTH];
    bool is_top = thread->span_depth && top->row == site->row;
    if (site->event == EVENT_SPAN_BEGIN) {
        add_to_row(tally, site->row, CELL_BEGUN, 1);
        if (thread->span_overflow || (!is_top && thread->span_depth == MAX_SPAN_DEPTH)) {
            thread->span_overflow++;
            add(&tally->lost, 1);
        } else if (is_top) {
            top->repeats++;
        } else {
            charge_span(thread, tally, now, false);
            top = &thread->spans[thread->span_depth++ % MAX_SPAN_DEPTH];
            top->row = site->row;
            top->repeats = 0;
        }
        return 0;
    }
    if (!is_top && !thread->span_overflow) {
        add(&tally->unmatched, !(site->flags & SITE_MAY_BE_ALONE));
        return 0;
    }
    if (thread->span_overflow || top->repeats)
        add_to_row(tally, site->row, CELL_HITS, 1);
    if (thread->span_overflow) {
        thread->span_overflow--;
    } else if (top->repeats) {
        top->repeats--;
    } else {
        charge_span(thread, tally, now, true);
        thread->span_depth--;
    }
    return 0;
}

/* A user thread's open span is a row of its own, which lasts only as long as the span. */
__noinline int step_fiber_span(struct tally *tally, const struct site *site, __u64 fiber, __u64 now)
{
    if (!tally || !site)
        return 0;
    struct row_key key = {tally->serial, site->row, SHARD_FIBER, 0, fiber};
    bool begins = site->event == EVENT_SPAN_BEGIN;
    struct row *open = begins ? row_at(&key) : bpf_map_lookup_elem(&rows, &key);
    if (!open) {
        add(&tally->unmatched, !begins);
        return 0;
    }
    add_to_row(tally, site->row, begins ? CELL_BEGUN : CELL_HITS, 1);
    if (begins && open->cells[CELL_BEGUN]++ == 0) {
        open->cells[CELL_ELAPSED] = now;
        add_to_row(tally, site->row, CELL_FIBERS, 1);
    } else if (!begins && --open->cells[CELL_BEGUN] == 0) {
        add_to_row(tally, site->row, CELL_ELAPSED, less(now, open->cells[CELL_ELAPSED]));
        delete_row(&key);
    }
    return 0;
}

__noinline int step_task(struct thread *thread, struct tally *tally, const struct site *site,
                         __u64 now)
{
    if (!thread || !tally || !site)
        return 0;
    __u64 argument = ARGUMENT(0);
    __u64 cpu = task_cpu(bpf_get_current_task(), now);
    if (site->event == EVENT_TASK_BEGIN) {
        __u64 worker = thread->is_worker = argument != 0;
        thread->task_at = cpu + 1;
        thread->gc_cpu = 0;
        feed(tally, GAUGE_TASKS, 1);
        feed(tally, GAUGE_WORKERS, worker);
        return feed(tally, GAUGE_PEAK_WORKERS,
                    __sync_fetch_and_add(&tally->live_workers, worker) + worker);
    }
    struct row_key key = {tally->serial, ROW_TASK, 0, 0, (__u32)argument};
    struct row *row = thread->task_at ? row_at(&key) : NULL;
    add(&tally->unmatched, !thread->task_at);
    if (row) {
        add(&row->cells[CELL_CPU], less(cpu, thread->task_at));
        add(&row->cells[CELL_GC_CPU], thread->gc_cpu);
        add(&tally->live_workers, -(__u64)thread->is_worker);
    }
    thread->task_at = 0;
    return 0;
}
