/*
 * CRuby. Its DTrace probes miss incremental marking and nest, so the sites are instead wherever
 * it raises and lowers the flag `during_gc`, which is also what GC.total_time times. One such
 * pause starts each collection, and others carry on its marking or its lazy sweep.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/bits.h"
#include "binary/functions.h"
#include "binary/symbols.h"
#include "runtimes/stock.h"

enum { OLDEST = 301, NEWEST = 400, HAS_UPDATING_FLAG = 303 };
enum { KIND_MINOR, KIND_MAJOR, KIND_MARK_STEP, KIND_SWEEP_STEP };

/* In the object space's flags. The mode is 1 while it marks, 2 while it sweeps, and 3 to compact.
 */
enum { MODE = 3, MODE_MARKING = 1, MODE_SWEEPING = 2, BIT_DURING_GC = 5, BIT_MINOR = 9 };

/* The collector is one source file, so its code lies within this many bytes of rb_gc_count. */
enum { REACH = 128 << 10 };

struct ruby {
    struct stock stock;
    uint64_t flags; /* offsets in the object space */
    uint64_t count;
    unsigned minor_bit;
    size_t starts; /* functions that start collections */
    size_t steps;
};

/* The last load that a getter makes is from the object space, and the one before from the VM. */
static uint64_t last_offset(const struct stock *stock, const char *getter, struct operand *operand)
{
    struct region code;
    struct flow *flow = stock__walk(stock, getter, &code);
    const struct term *address = NULL;
    FLOW_EACH (load, flow, FACT_LOAD)
        if (term__root(load->address) && term__offset(load->address))
            address = load->address;
    const struct term *space = address ? term__root(address) : NULL;
    uint64_t offset = space && space->kind == TERM_LOAD ? term__offset(address) : 0;
    if (offset && operand) {
        /* Through the GOT it would be a load too many. */
        uint64_t vm = symbols__exported(stock->binary, "ruby_current_vm_ptr").address;
        struct operand pointer =
            vm ? operand__member(operand__variable(vm, 8), (int64_t)term__offset(space->base), 8)
               : places__of_term(space, 8);
        *operand = operand__member(pointer, (int64_t)offset, 8);
    }
    flow__free(flow);
    return offset;
}

static bool counts_collection(const struct ruby *ruby, const struct region *code)
{
    struct flow *flow = flow__walk(ruby->stock.binary, code, NULL);
    const struct fact *store = NULL;
    while ((store = places__next_increment(flow, store)) &&
           term__offset(store->address) != ruby->count)
        continue;
    bool counts = store != NULL;
    flow__free(flow);
    return counts;
}

/* Adds `model` for when the flags, under `mask`, are `value`. The commoner case should come first.
 */
static bool add_filtered(const struct ruby *ruby, const struct graph *graph,
                         const struct bit_write *write, struct site model, unsigned mask,
                         unsigned value)
{
    const char *name = write->sets ? "gc_enter" : "gc_exit";
    uint64_t site = graph__twin(graph, write->at);
    if (!places__keeps(graph, site, write->at, write->base))
        site = write->at;
    model.filter = operand__member(operand__register(write->base, 8), (int64_t)ruby->flags, 2);
    model.filter_mask = mask;
    model.filter_value = value;
    model.flags |= SITE_OR_ELSE;
    return stock__add(&ruby->stock, name, site, model);
}

static bool add_write(const struct ruby *ruby, const struct graph *graph,
                      const struct bit_write *write, bool starts)
{
    unsigned minor = 1U << ruby->minor_bit;
    if (starts && !write->sets)
        return add_filtered(ruby, graph, write,
                            site__of_kind(EVENT_PAUSE_END, SITE_COUNTS, KIND_MINOR), minor,
                            minor) &&
               add_filtered(ruby, graph, write,
                            site__of_kind(EVENT_PAUSE_END, SITE_COUNTS, KIND_MAJOR), minor, 0);
    if (!starts && write->sets)
        return add_filtered(ruby, graph, write,
                            site__of_kind(EVENT_PAUSE_BEGIN, 0, KIND_SWEEP_STEP), MODE_SWEEPING,
                            MODE_SWEEPING) &&
               add_filtered(ruby, graph, write, site__of_kind(EVENT_PAUSE_BEGIN, 0, KIND_MARK_STEP),
                            MODE, MODE_MARKING);
    /* Finalizers at exit run under the flag in no mode. That begins no pause. */
    struct site model = starts
                            ? (struct site){.event = EVENT_PAUSE_BEGIN}
                            : (struct site){.event = EVENT_PAUSE_END, .flags = SITE_MAY_BE_ALONE};
    return stock__add(&ruby->stock, starts ? "gc_enter" : "gc_exit", graph__twin(graph, write->at),
                      model);
}

/* Compaction lowers the flag inside a pause while it allocates, and then raises it again. */
static bool resumes(const struct graph *graph, const struct bit_write *set,
                    const struct bit_write *writes, size_t count)
{
    uint64_t *way;
    size_t length = graph__way(graph, graph->code.address, set->at, &way);
    const struct bit_write *first = NULL;
    for (size_t step = 0; step < length && !first; step++)
        for (size_t i = 0; i < count; i++)
            if (writes[i].at == way[step])
                first = &writes[i];
    free(way);
    return first && !first->sets;
}

static bool plan_function(struct ruby *ruby, const struct region *code)
{
    /* Most functions lack even the constant that clears the flag, and need no decoding. */
    if (code->size > REACH || !memchr(code->bytes, (uint8_t) ~(1U << BIT_DURING_GC), code->size))
        return true;
    struct bit_write writes[BITS_MAX_WRITES];
    size_t count = bits__find_writes(code, 8 * ruby->flags + BIT_DURING_GC, writes);
    size_t sets = 0;
    for (size_t i = 0; i < count; i++)
        sets += writes[i].sets;
    /* Some code lowers the flag for a while and puts back what it found. */
    if (sets == 0 || sets == count)
        return true;
    struct graph graph = graph__build(code);
    size_t resumptions = 0;
    for (size_t i = 0; i < count; i++)
        resumptions += writes[i].sets && resumes(&graph, &writes[i], writes, count);
    bool added = resumptions == 0 || resumptions == sets || stock__unknown(&ruby->stock, "gc_exit");
    if (resumptions == 0) {
        bool starts = counts_collection(ruby, code);
        *(starts ? &ruby->starts : &ruby->steps) += sets;
        for (size_t i = 0; added && i < count; i++)
            added = add_write(ruby, &graph, &writes[i], starts);
    }
    graph__free(&graph);
    return added;
}

static bool plan_pauses(struct ruby *ruby)
{
    const struct stock *stock = &ruby->stock;
    struct functions functions;
    if (!functions__read(&functions, stock->binary, stock->error))
        return false;
    uint64_t middle = symbols__exported(stock->binary, "rb_gc_count").address;
    bool added = true;
    for (size_t i = 0; added && i < functions.count; i++)
        if (functions.items[i].address - middle + REACH < 2 * REACH)
            added = plan_function(ruby, &functions.items[i]);
    functions__free(&functions);
    return added && ((ruby->starts && ruby->steps) || stock__unknown(stock, "gc_enter"));
}

static bool analyse(struct ruby *ruby)
{
    const struct stock *stock = &ruby->stock;
    struct plan *plan = stock->plan;
    uint64_t text = symbols__exported(stock->binary, "ruby_version").address;
    snprintf(plan->version, NAME_SIZE, "%s", text ? binary__string(stock->binary, text) : "");
    uint64_t numbers = stock__constant(stock, "ruby_api_version", 8);
    uint64_t version = 100 * (numbers & UINT32_MAX) + (numbers >> 32);
    if (version < OLDEST || version > NEWEST)
        return error__set(stock->error, "rtscope knows versions 3.1 to 4.0");
    ruby->minor_bit = BIT_MINOR + (version >= HAS_UPDATING_FLAG);

    struct gauge *collections = &plan->gauges.of[GAUGE_COLLECTIONS];
    collections->scale = 1;
    ruby->count = last_offset(stock, "rb_gc_count", &collections->operand);
    ruby->flags = last_offset(stock, "rb_during_gc", NULL);
    if (!ruby->count || !ruby->flags)
        return stock__unknown(stock, "the object space");
    plan__add_kind(plan, "minor", false);
    plan__add_kind(plan, "major", true);
    plan__add_kind(plan, "mark step", false);
    plan__add_kind(plan, "sweep step", false);
    plan__add_gap(plan, "bytes: Ruby counts slots, and keeps no total of bytes in use");
    return plan_pauses(ruby);
}

enum verdict ruby__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!symbols__exported(binary, "rb_gc_count").address)
        return VERDICT_ABSENT;
    struct ruby ruby = {.stock = stock__begin(binary, plan, error, "ruby")};
    return stock__verdict(&ruby.stock, "Ruby", analyse(&ruby));
}
