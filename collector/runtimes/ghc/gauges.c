/* The variables of the RTS that are read when a window opens or closes. */
#include <string.h>

#include "runtimes/ghc/rts.h"
#include "util/memory.h"

enum { MEGABLOCK = 1 << 20, BLOCK = 4096, BLOCKS_PER_MEGABLOCK = 252, SPARK_COUNTERS = 6 };

/* A value made only of constants and loads, such as a variable reached through the GOT. */
static bool operand_of(const struct term *value, struct operand *operand)
{
    int64_t offsets[1 + MAX_LOADS];
    const struct term *last = term__root(value);
    for (size_t loads = 0; loads <= MAX_LOADS; loads++) {
        const struct term *root = term__root(value);
        offsets[loads] = (int64_t)term__offset(value);
        if (!root) {
            *operand = (struct operand){last ? last->value : WORD, BASE_IMAGE, .loads = loads};
            for (size_t i = 0; i <= loads; i++)
                operand->offsets[i] = offsets[loads - i];
            return true;
        }
        if (root->kind != TERM_LOAD || root->value > WORD || (loads > 0 && root->value != WORD))
            break;
        value = root->base;
    }
    return false;
}

static bool is_operand(const struct term *value, const struct operand *wanted)
{
    struct operand operand;
    return operand_of(value, &operand) && operand.loads == wanted->loads &&
           memcmp(operand.offsets, wanted->offsets, sizeof operand.offsets) == 0;
}

static bool set_gauge(struct rts *rts, enum gauge_name name, const struct term *value,
                      struct gauge gauge)
{
    if (!value || !operand_of(value, &gauge.operand))
        return false;
    rts->plan->gauges.of[name] = gauge;
    return true;
}

static bool set_variable(struct rts *rts, enum gauge_name name, const struct term *load,
                         uint32_t scale)
{
    return set_gauge(rts, name, load, (struct gauge){.scale = scale});
}

static bool set_printed(struct rts *rts, enum gauge_name name, const char *key)
{
    const struct fact *call = rts__printing(rts, key);
    return call && set_variable(rts, name, rts__sole_load(call->arguments[1]), 1);
}

static void set_totals(struct rts *rts)
{
    static const struct {
        enum gauge_name name;
        uint8_t offset;
        uint8_t size;
    } totals[] = {
        {GAUGE_COLLECTIONS, STATS_GCS, 4},
        {GAUGE_MAJOR_COLLECTIONS, STATS_MAJOR_GCS, 4},
        {GAUGE_COPIED, STATS_COPIED, WORD},
        {GAUGE_MAX_LIVE, STATS_MAX_LIVE, WORD},
        {GAUGE_MAX_SLOP, STATS_MAX_SLOP, WORD},
        {GAUGE_PEAK_MEMORY, STATS_MAX_IN_USE, WORD},
        {GAUGE_PARALLEL_COPIED, STATS_PARALLEL_COPIED, WORD},
        {GAUGE_MOST_COPIED, STATS_MOST_COPIED, WORD},
        {GAUGE_BALANCED_COPIED, STATS_BALANCED_COPIED, WORD},
        {GAUGE_LIVE, LATEST_LIVE, WORD},
        {GAUGE_MEMORY, LATEST_IN_USE, WORD},
    };
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        rts->plan->gauges.of[totals[i].name] = (struct gauge){
            .operand = rts__stats_field(rts, totals[i].offset, totals[i].size), .scale = 1};
}

/* calcTotalAllocated adds up capabilities[i]->total_allocated for i below n_capabilities. */
static bool set_allocation(struct rts *rts)
{
    bool counted = false;
    const struct term *member = NULL;
    FLOW_EACH (load, rts->total_allocated, FACT_LOAD) {
        if (load->size == 4 && !counted)
            counted = set_variable(rts, GAUGE_CAPABILITIES, load->value, 1);
        if (load->size == WORD && !member && term__offset(load->address) > 256 &&
            term__is(term__root(load->address), TERM_LOAD, WORD))
            member = load->address;
    }
    return counted && member &&
           set_gauge(
               rts, GAUGE_ALLOCATED, term__root(member)->base,
               (struct gauge){.member = term__offset(member), .scale = WORD, .fold = FOLD_SUM});
}

/* The report reads six words of each capability, and nothing else there. */
static bool set_sparks(struct rts *rts)
{
    struct gauge gauge = rts->plan->gauges.of[GAUGE_ALLOCATED];
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    FLOW_EACH (load, rts->exit_report, FACT_LOAD) {
        const struct term *root = term__root(load->address);
        uint64_t offset = term__offset(load->address);
        if (!term__is(root, TERM_LOAD, WORD) || !is_operand(root->base, &gauge.operand))
            continue;
        low = offset < low ? offset : low;
        high = offset + load->size > high ? offset + load->size : high;
    }
    if (high - low != (uint64_t)SPARK_COUNTERS * WORD)
        return false;
    gauge.scale = 1;
    for (size_t i = 0; i < SPARK_COUNTERS; i++) {
        gauge.member = low + i * WORD;
        rts->plan->gauges.of[GAUGE_SPARKS_CREATED + i] = gauge;
    }
    return true;
}

/* Fragmentation is worked out from peak_mblocks_allocated and hw_alloc_blocks. */
static bool set_fragmentation(struct rts *rts)
{
    const struct fact *store = flow__access(rts->end_gc, FACT_STORE, rts->stats + STATS_MAX_IN_USE);
    if (!set_variable(rts, GAUGE_PEAK_USABLE, rts__sole_load(store->value),
                      BLOCKS_PER_MEGABLOCK * BLOCK))
        return false;
    const struct operand *peak = &rts->plan->gauges.of[GAUGE_PEAK_USABLE].operand;
    FLOW_EACH (sum, rts->exit_report, FACT_COMPUTE) {
        for (size_t i = 0; sum->value->input_count == 2 && i < 2; i++) {
            const struct term *one = sum->value->inputs[i];
            const struct term *other = sum->value->inputs[1 - i];
            if (is_operand(one, peak) && term__is(other, TERM_LOAD, WORD))
                return set_variable(rts, GAUGE_PEAK_USED, other, BLOCK);
        }
    }
    return false;
}

/* A collection is major if its generation is RtsFlags.GcFlags.generations - 1. */
static bool set_generations(struct rts *rts)
{
    FLOW_EACH (branch, rts->end_gc, FACT_BRANCH) {
        const struct term *load = term__input(branch->value, TERM_LOAD);
        if (branch->value->input_count == 2 && term__is(load, TERM_LOAD, 4) &&
            term__is(term__input(branch->value, TERM_ENTRY), TERM_ENTRY, X86_R9))
            return set_variable(rts, GAUGE_GENERATIONS, load, 1);
    }
    return false;
}

/* RtsFlags.GcFlags.useNonmoving decides whether the report has these lines. */
static bool set_concurrent(struct rts *rts)
{
    const struct fact *call = rts__printing(rts, " syncs");
    const struct term *flag = call ? rts__sole_load(call->value) : NULL;
    return !call || (term__is(flag, TERM_LOAD, 1) && set_variable(rts, GAUGE_CONCURRENT, flag, 1));
}

/* GarbageCollect passes gc_threads eighth. Only a collection's leader sets its start time. */
static bool set_pause_start(struct rts *rts)
{
    const struct flow *caller = survey__find_caller(&rts->survey, rts->end_gc);
    return caller &&
           set_gauge(rts, GAUGE_PAUSE_START,
                     flow__call(caller, flow__address(rts->end_gc))->arguments[7],
                     (struct gauge){.member = rts->start_field, .scale = 1, .fold = FOLD_MAX});
}

bool rts__plan_gauges(struct rts *rts, struct error *error)
{
    set_totals(rts);
    if (!set_allocation(rts))
        return error__set(error, "its capabilities were not found");
    if (!set_generations(rts) || !set_concurrent(rts))
        return error__set(error, "its GC flags were not found");
    if (rts->start_field && !set_pause_start(rts))
        return error__set(error, "its GC threads were not found");

    struct plan *plan = rts->plan;
    if (!set_fragmentation(rts))
        plan__add_gap(plan, "memory lost to fragmentation: hw_alloc_blocks was not found");
    if (!plan->threaded)
        return true;
    if (!set_sparks(rts))
        plan__add_gap(plan, "sparks: their counters were not found");
    if (!set_printed(rts, GAUGE_TASKS, "(\"task_count\"") ||
        !set_printed(rts, GAUGE_WORKERS, "(\"worker_count\"") ||
        !set_printed(rts, GAUGE_PEAK_WORKERS, "(\"peak_worker_count\""))
        plan__add_gap(plan, "tasks: their counters were not found");
    return true;
}
