/*
 * The Boehm-Demers-Weiser collector. It exports nothing that brackets a collection, so the inner
 * functions are found by the lines that they log under GC_PRINT_STATS.
 */
#include <stdio.h>

#include "binary/survey.h"
#include "binary/symbols.h"
#include "runtimes/stock.h"
#include "util/memory.h"

enum { OLDEST = 0x0800, NEWEST = 0x0802, MAX_CALLERS = 16, CALL_SIZE = 5 };

/* The world is stopped for most of a pause, so what any thread uses is the markers' work. */
enum { FLAGS = SITE_HAS_CREW | SITE_CREW_CPU };

static const char in_use_line[] = "In-use heap: ";

struct boehm {
    struct stock stock;
    struct survey survey;
    const struct flow *whole;  /* GC_try_to_collect_inner */
    const struct flow *mark;   /* GC_stopped_mark, which gives 0 if it ran out of time */
    const struct flow *finish; /* GC_finish_collection, which follows each mark that did not */
};

static bool plan_marks_in(const struct boehm *boehm, const struct flow *caller)
{
    static const char name[] = "GC_stopped_mark";
    struct site begin = site__of_kind(EVENT_PAUSE_BEGIN, FLAGS | SITE_NESTS, 0);
    struct site given_up = {.event = EVENT_PAUSE_END,
                            .flags = FLAGS,
                            .filter = operand__register(X86_RAX, 4),
                            .filter_mask = UINT32_MAX};
    struct graph graph = graph__build(caller->code);
    bool added = true;
    FLOW_EACH (call, caller, FACT_CALL) {
        if (!added || call->callee != flow__address(boehm->mark))
            continue;
        /* A caller that sets no time limit does not test the result. */
        uint64_t test = graph__twin_after(&graph, call->at);
        struct operand result = places__ahead(&graph, call->at + CALL_SIZE, test, X86_RAX, 4);
        added = stock__add(&boehm->stock, name, call->at, begin) &&
                (!test || result.base != X86_RAX || !result.size ||
                 stock__add(&boehm->stock, name, test, given_up));
    }
    graph__free(&graph);
    return added;
}

/* The incremental mode stops the world from elsewhere. Probes on those calls cost others nothing.
 */
static bool plan_other_marks(struct boehm *boehm)
{
    uint64_t mark = flow__address(boehm->mark);
    const struct region *code = NULL;
    for (int i = 0; i < MAX_CALLERS; i++) {
        code = functions__next_naming(&boehm->survey.functions, code, mark, mark, false);
        const struct flow *caller = survey__flow(&boehm->survey, code);
        if (!caller)
            break;
        if (caller != boehm->whole && !plan_marks_in(boehm, caller))
            return false;
    }
    return true;
}

/* The pause ends here only if the collection is given up, so that is where the probes best go. */
static bool plan_whole(const struct boehm *boehm)
{
    static const char name[] = "GC_try_to_collect_inner";
    const struct stock *stock = &boehm->stock;
    struct graph graph = graph__build(boehm->whole->code);
    struct site end = {.event = EVENT_PAUSE_END, .flags = FLAGS | SITE_MAY_BE_ALONE};
    uint64_t entry = graph__twin(&graph, graph.code.address);
    uint64_t sites[GRAPH_MAX_EXITS];
    size_t count =
        graph__detours(&graph, flow__call(boehm->whole, flow__address(boehm->finish))->at, sites);
    bool added = stock__add(stock, name, entry, site__of_kind(EVENT_PAUSE_BEGIN, FLAGS, 0)) &&
                 (count > 0 || stock__add_exits(stock, name, &graph, entry, end));
    for (size_t i = 0; added && i < count; i++)
        added = stock__add(stock, "giving up", sites[i], end);
    graph__free(&graph);
    return added;
}

/* A pause can hold the end of an incremental collection and then a full one. */
static bool plan_finish(const struct boehm *boehm)
{
    static const char name[] = "GC_finish_collection";
    struct graph graph = graph__build(boehm->finish->code);
    uint64_t entry = graph.code.address;
    bool added = stock__add_exits(&boehm->stock, name, &graph, entry,
                                  site__of_kind(EVENT_PAUSE_END, FLAGS | SITE_COUNTS, 0));
    graph__free(&graph);
    return added;
}

/* The variables in GC_arrays that a getter adds up, or the first that it reads. */
static struct gauge read_by(const struct boehm *boehm, const char *getter, bool is_sum)
{
    struct region code;
    struct flow *flow = stock__walk(&boehm->stock, getter, &code);
    struct operand found[2] = {0};
    size_t count = 0;
    FLOW_EACH (load, flow, FACT_LOAD) {
        /* A load of the GOT is followed by one through it. */
        const struct fact *next = flow__next(flow, load, FACT_LOAD);
        if (!(next && term__root(next->address) == load->value) && count++ < COUNT_OF(found))
            found[count - 1] = places__of_term(load->value, 8);
    }
    flow__free(flow);
    if (found[0].base != BASE_IMAGE || (is_sum && (count != 2 || found[1].base != BASE_IMAGE)))
        return (struct gauge){0};
    return (struct gauge){
        .operand = found[0], .plus = is_sum ? found[1] : (struct operand){0}, .scale = 1};
}

/* The log line gives the bytes marked in objects with pointers, and then in those without. */
static struct operand logged(const struct boehm *boehm, size_t argument)
{
    const struct fact *call = flow__call_with_text(boehm->finish, boehm->stock.binary, in_use_line);
    const struct term *kibibytes = call->arguments[argument];
    struct operand bytes = kibibytes->input_count == 1 ? places__of_term(kibibytes->inputs[0], 8)
                                                       : (struct operand){0};
    return bytes.base == BASE_IMAGE ? bytes : (struct operand){0};
}

static void plan_gauges(const struct boehm *boehm)
{
    struct plan *plan = boehm->stock.plan;
    struct gauge *gauges = plan->gauges.of;
    gauges[GAUGE_COLLECTIONS] = read_by(boehm, "GC_get_gc_no", false);
    gauges[GAUGE_ALLOCATED] = read_by(boehm, "GC_get_total_bytes", true);
    /* With what it has unmapped, the heap never shrinks. */
    gauges[GAUGE_MEMORY] = gauges[GAUGE_PEAK_MEMORY] = read_by(boehm, "GC_get_heap_size", false);
    struct gauge live = {.operand = logged(boehm, 2), .plus = logged(boehm, 3), .scale = 1};
    if (live.operand.size && live.plus.size)
        gauges[GAUGE_LIVE] = live;
    if (!gauges[GAUGE_LIVE].scale || !gauges[GAUGE_ALLOCATED].scale || !gauges[GAUGE_MEMORY].scale)
        plan__add_gap(plan, "some sizes: this build does not read them as a stock one does");
    plan__add_gap(plan, "maximum residency: live bytes are read only when the window closes");
}

static bool plan_all(struct boehm *boehm)
{
    const struct stock *stock = &boehm->stock;
    boehm->whole = survey__find_by_text(&boehm->survey, "Initiating full world-stop collection");
    boehm->mark = survey__find_by_text(&boehm->survey, "--> Marking for collection");
    boehm->finish = survey__find_by_text(&boehm->survey, in_use_line);
    if (!boehm->whole || !boehm->mark || !boehm->finish ||
        !flow__call(boehm->whole, flow__address(boehm->mark)) ||
        !flow__call(boehm->whole, flow__address(boehm->finish)))
        return stock__unknown(stock, "GC_try_to_collect_inner");
    stock->plan->may_be_parallel = true;
    plan__add_kind(stock->plan, "mark-sweep", true);
    plan__add_gap(stock->plan, "lazy sweeping, and the incremental mode's work while the world "
                               "runs: they are a part of allocation, and so in MUT");
    plan_gauges(boehm);
    return plan_whole(boehm) && plan_finish(boehm) && plan_other_marks(boehm);
}

static bool read_version(const struct stock *stock)
{
    struct region code = symbols__code(stock->binary, "GC_get_version");
    struct graph graph = graph__build(&code);
    struct operand result = places__ahead(&graph, code.address, 0, X86_RAX, 4);
    graph__free(&graph);
    unsigned version = result.size && result.base == BASE_ZERO ? (unsigned)result.offsets[0] : 0;
    if (version)
        snprintf(stock->plan->version, NAME_SIZE, "%u.%u.%u", version >> 16, version >> 8 & 255,
                 version & 255);
    return (version >> 8 >= OLDEST && version >> 8 <= NEWEST) ||
           error__set(stock->error, "rtscope knows versions 8.0 to 8.2");
}

enum verdict boehm__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!symbols__exported(binary, "GC_gcollect").address)
        return VERDICT_ABSENT;
    struct boehm boehm = {.stock = stock__begin(binary, plan, error, "boehm")};
    bool planned = read_version(&boehm.stock) &&
                   survey__open(&boehm.survey, binary, &(struct flow_options){0}, error) &&
                   plan_all(&boehm);
    survey__close(&boehm.survey);
    return stock__verdict(&boehm.stock, "the Boehm collector", planned);
}
