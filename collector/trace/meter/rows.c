#include "trace/meter/rows.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/metrics.h"
#include "util/memory.h"
#include "util/text.h"

static_assert((int)PROCESSOR_CELLS <= (int)CELL_BAD && CELL_BUCKETS + MAX_BOUNDS < CELL_BAD,
              "cells overlap");

/* A bit for each cell of a ROW_PROCESSOR that a site of these families counts its hits in, or
 * fills. */
static uint32_t processor_cells(const struct plan *plan, unsigned families, bool with_values)
{
    uint32_t cells = 0;
    for (size_t i = 0; i < plan->site_count; i++) {
        const struct site *site = &plan->sites[i].site;
        if (!(plan->sites[i].family & families & (FAMILY_SCHED | FAMILY_IO)) ||
            (!with_values && !plan->sites[i].file_offset))
            continue;
        cells |= 1U << site->which;
        for (size_t value = 0;
             with_values && value < MAX_VALUES && site->arguments[ARG_VALUES + value].size; value++)
            cells |= 2U << (site->which + value);
    }
    return cells;
}

uint64_t rows__hot_hits(const struct rows *rows, const struct plan *plan)
{
    uint32_t counting = processor_cells(plan, FAMILIES_HOT, false);
    uint64_t hits = 0;
    for (const struct kept_row *kept = rows->items; kept && kept < rows->items + rows->count;
         kept++) {
        size_t index = (size_t)kept->key.row - ROW_METRICS;
        for (size_t cell = 0; kept->key.row == ROW_PROCESSOR && cell < PROCESSOR_CELLS; cell++)
            hits += counting >> cell & 1 ? kept->row.cells[cell] : 0;
        if (kept->key.row == ROW_SPIN || (index < plan->declaration_count &&
                                          plan->declarations[index].event != EVENT_SPAN_BEGIN))
            hits += kept->row.cells[CELL_HITS];
    }
    return hits;
}

static int in_report_order(const void *left, const void *right)
{
    const struct kept_row *a = left;
    const struct kept_row *b = right;
    int by_name = strncmp(a->row.name, b->row.name, ROW_NAME_SIZE);
    /* A scope's low half is the processor or the generation, and its high half the step. */
    uint64_t scopes[] = {a->key.scope << 32 | a->key.scope >> 32,
                         b->key.scope << 32 | b->key.scope >> 32};
    if (a->key.row != b->key.row)
        return a->key.row - b->key.row;
    return by_name ? by_name : (scopes[0] > scopes[1]) - (scopes[0] < scopes[1]);
}

/* Folds each CPU's shard into one row, and leaves out the open spans of user threads. */
static void merge_shards(struct rows *rows, const struct plan *plan)
{
    if (!rows->items)
        return;
    qsort(rows->items, rows->count, sizeof *rows->items, in_report_order);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct kept_row *shard = &rows->items[i];
        if (shard->key.shard == SHARD_FIBER)
            continue;
        if (kept == 0 || in_report_order(&rows->items[kept - 1], shard) != 0) {
            rows->items[kept++] = *shard;
            continue;
        }
        size_t index = (size_t)shard->key.row - ROW_METRICS;
        bool is_maximum =
            index < plan->declaration_count && plan->declarations[index].event == EVENT_MAXIMUM;
        __u64 *cells = rows->items[kept - 1].row.cells;
        for (size_t cell = 0; cell < ROW_CELLS; cell++)
            cells[cell] = is_maximum && cell == CELL_VALUE
                              ? figure__max(cells[cell], shard->row.cells[cell])
                              : cells[cell] + shard->row.cells[cell];
    }
    rows->count = kept;
}

static struct scheduling to_scheduling(const __u64 counts[ROW_CELLS], uint32_t measured)
{
    figure cells[PROCESSOR_CELLS];
    for (size_t i = 0; i < PROCESSOR_CELLS; i++)
        cells[i] = measured >> i & 1 ? counts[i] : UNKNOWN;
    return (struct scheduling){
        .sched = {.run = cells[CELL_POP],
                  .scheduled = cells[CELL_PUSH],
                  .migrations = cells[CELL_MIGRATIONS],
                  .steals = cells[CELL_STEALS],
                  .push = {cells[CELL_PUSH_ATTEMPTS], cells[CELL_PUSH_LOCAL_ATTEMPTS],
                           cells[CELL_PUSH_LOCAL]},
                  .pop = {figure__plus(cells[CELL_POP_ATTEMPTS], counts[CELL_FAILED_ATTEMPTS]),
                          figure__plus(cells[CELL_POP_LOCAL_ATTEMPTS],
                                       counts[CELL_FAILED_LOCAL_ATTEMPTS]),
                          cells[CELL_POP_LOCAL]},
                  .halts = cells[CELL_HALT],
                  .cancels = cells[CELL_CANCEL],
                  .wakes = cells[CELL_WAKE],
                  .exits = cells[CELL_EXIT]},
        .io = {.alloc = {cells[CELL_ALLOC_FAST],
                         figure__less(cells[CELL_ALLOC], cells[CELL_ALLOC_FAST]), cells[CELL_OOM],
                         cells[CELL_REVOKE], cells[CELL_BLOCK]},
               .submit = {cells[CELL_SUBMIT_FAST],
                          figure__less(cells[CELL_SUBMIT], cells[CELL_SUBMIT_FAST])},
               .external_flushes = cells[CELL_FLUSH],
               .enter = {cells[CELL_ENTER], cells[CELL_BLOCKING], cells[CELL_BUSY]},
               .submitted = cells[CELL_SUBMITTED],
               .completed = cells[CELL_COMPLETED],
               .poller_sleeps = cells[CELL_POLLER_SLEEP]}};
}

static figure scope_number(uint64_t half)
{
    return (int32_t)half < 0 ? UNKNOWN : (uint32_t)half;
}

static void add_scoped(const struct kept_row *kept, uint32_t measured, struct process *process)
{
    const __u64 *cells = kept->row.cells;
    char name[ROW_NAME_SIZE + 1] = "";
    memcpy(name, kept->row.name, ROW_NAME_SIZE);
    if (kept->key.row == ROW_PROCESSOR) {
        struct processor *processor = APPEND(process->processors, process->processor_count);
        text__escape(processor->cluster, LABEL_SIZE, name);
        processor->id = scope_number(kept->key.scope);
        processor->counts = to_scheduling(cells, measured);
    } else if (kept->key.row == ROW_SPIN) {
        struct spin *spin = APPEND(process->spins, process->spin_count);
        *spin =
            (struct spin){"", scope_number(kept->key.scope), scope_number(kept->key.scope >> 32),
                          cells[CELL_HITS], cells[CELL_VALUE]};
        text__escape(spin->lock, LABEL_SIZE, name);
    } else if (kept->key.row == ROW_TASK) {
        *APPEND(process->task_times, process->task_time_count) = (struct task_time){
            scope_number(kept->key.scope), figure__less(cells[CELL_CPU], cells[CELL_GC_CPU]),
            figure__min(cells[CELL_CPU], cells[CELL_GC_CPU])};
    }
}

static void set_declared(struct declared *figures, const struct declaration *declaration,
                         const __u64 cells[ROW_CELLS], const struct window *window,
                         struct process *process)
{
    if (declaration->is_withheld)
        return;
    if (declaration->event == EVENT_SPAN_BEGIN) {
        figures->count = cells[CELL_HITS];
        figures->cpu_ns = cells[CELL_FIBERS] ? UNKNOWN : cells[CELL_CPU];
        figures->elapsed_ns = cells[CELL_ELAPSED];
        process->figures.unmatched_events += figure__less(cells[CELL_BEGUN], cells[CELL_HITS]);
        return;
    }
    if (!(window->families & FAMILY_COUNTERS))
        return;
    figures->count = cells[CELL_HITS];
    figures->value = cells[CELL_VALUE];
    if (declaration->event == EVENT_MAXIMUM && figures->count == 0)
        figures->value = UNKNOWN;
    /* A level is the sum of all its changes, so one missed change spoils it. */
    if (declaration->event == EVENT_LEVEL) {
        bool whole = window->saw_start && !window->forked && !is_known(window->counted_ns);
        figures->value = whole && cells[CELL_VALUE] < ABSURD ? cells[CELL_VALUE] : UNKNOWN;
        figures->peak = whole ? cells[CELL_PEAK] : UNKNOWN;
    }
    for (size_t i = 0; i < figures->bucket_count; i++)
        figures->buckets[i].count = cells[CELL_BUCKETS + i];
}

static struct declared *add_declared(struct process *process, const struct declaration *declaration)
{
    static const char *const kinds[] = {[EVENT_ADD] = "counter",
                                        [EVENT_MAXIMUM] = "maximum",
                                        [EVENT_LEVEL] = "level",
                                        [EVENT_DISTRIBUTE] = "distribution",
                                        [EVENT_SPAN_BEGIN] = "span"};
    struct declared *figures = APPEND(process->metrics, process->metric_count);
    text__escape(figures->name, LABEL_SIZE, declaration->name);
    text__escape(figures->label, LABEL_SIZE, declaration->label);
    text__escape(figures->unit, LABEL_SIZE, declaration->unit);
    text__escape(figures->kind, LABEL_SIZE, kinds[declaration->event]);
    figures->count = figures->value = figures->peak = figures->cpu_ns = figures->elapsed_ns =
        UNKNOWN;
    for (size_t i = 0; declaration->bound_count && i <= declaration->bound_count; i++)
        *APPEND(figures->buckets, figures->bucket_count) = (struct bucket){
            i < declaration->bound_count ? (figure)declaration->bounds.at_most[i] : UNKNOWN,
            UNKNOWN};
    return figures;
}

void rows__to_process(struct rows *rows, const struct window *window, struct process *process)
{
    const struct plan *plan = window->plan;
    struct figures *figures = &process->figures;
    figures->cost.probe_hits += rows__hot_hits(rows, plan);
    merge_shards(rows, plan);
    uint32_t measured = processor_cells(plan, window->families, true);
    static const struct row nothing;
    struct row total = nothing;
    const struct kept_row *kept = rows->items;
    size_t left = kept ? rows->count : 0;
    for (size_t i = 0; i < left; i++)
        figures->lost_events += kept[i].row.cells[CELL_BAD];
    process->complete &= figures->lost_events == 0;
    for (; left > 0 && kept->key.row < ROW_METRICS; kept++, left--) {
        add_scoped(kept, measured, process);
        for (size_t cell = 0; kept->key.row == ROW_PROCESSOR && cell < ROW_CELLS; cell++)
            total.cells[cell] += kept->row.cells[cell];
    }
    figures->scheduling = to_scheduling(total.cells, measured);
    for (size_t i = 0; i < plan->declaration_count; i++) {
        const struct row *row = &nothing;
        if (left > 0 && kept->key.row == ROW_METRICS + i) {
            row = &kept++->row;
            left--;
        }
        set_declared(add_declared(process, &plan->declarations[i]), &plan->declarations[i],
                     row->cells, window, process);
    }
}
