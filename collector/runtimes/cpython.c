/*
 * CPython's cycle collector. A build with DTrace support marks each collection. In any other, the
 * same two moments are found in the function that collects.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/survey.h"
#include "binary/symbols.h"
#include "runtimes/stock.h"
#include "util/memory.h"

enum { OLDEST = 308, NEWEST = 315, CALLS_BACK_ITSELF = 313, MAX_CALLEES = 64 };

static const char collector[] = "gc_collect_main";

/* Py_Version came with 3.11. Before it, only Py_GetVersion knows. Gives 100 * major + minor. */
static unsigned long read_version(const struct stock *stock)
{
    char *text = stock->plan->version;
    unsigned packed = (unsigned)stock__constant(stock, "Py_Version", 4);
    if (packed) {
        snprintf(text, NAME_SIZE, "%u.%u.%u", packed >> 24, packed >> 16 & 255, packed >> 8 & 255);
    } else {
        struct region code;
        struct flow *flow = stock__walk(stock, "Py_GetVersion", &code);
        const struct fact *call = flow__call_with_text(flow, stock->binary, "%.80s");
        snprintf(text, NAME_SIZE, "%s", call ? fact__text(call, stock->binary, 3) : "");
        flow__free(flow);
    }
    unsigned long major = strtoul(text, &text, 10);
    return *text == '.' ? 100 * major + strtoul(text + 1, NULL, 10) : 0;
}

static struct site begin_site(struct operand generation)
{
    return (struct site){.event = EVENT_PAUSE_BEGIN, .arguments[ARG_KIND] = generation};
}

static struct site end_site(struct operand generation)
{
    return (struct site){
        .event = EVENT_PAUSE_END, .flags = SITE_COUNTS, .arguments[ARG_KIND] = generation};
}

static struct site objects_site(struct operand found)
{
    return (struct site){.event = EVENT_GAUGES, .arguments = {found}, .targets = {GAUGE_OBJECTS}};
}

static bool is_probe(const struct sdt_probe *probe, const char *name)
{
    return strcmp(probe->provider, "python") == 0 && strcmp(probe->name, name) == 0;
}

/* A sum over only some of the sites would pass for the whole. */
static bool gives_objects(const struct stock *stock, const struct sdt_probes *probes)
{
    for (size_t i = 0; i < probes->count; i++) {
        const struct sdt_probe *probe = &probes->items[i];
        if (is_probe(probe, "gc__done") && !sdt_probe__argument(probe, stock->binary, 0).size) {
            plan__add_gap(stock->plan,
                          "objects collected: the argument of gc__done cannot be read");
            return false;
        }
    }
    return true;
}

/* Plans no site if the build has no notes. */
static bool plan_by_notes(const struct stock *stock)
{
    struct sdt_probes probes;
    bool sound = notes__read_probes(stock->binary, &probes, stock->error);
    bool has_objects = sound && gives_objects(stock, &probes);
    for (size_t i = 0; sound && i < probes.count; i++) {
        const struct sdt_probe *probe = &probes.items[i];
        bool starts = is_probe(probe, "gc__start");
        if (!starts && !is_probe(probe, "gc__done"))
            continue;
        struct operand argument = sdt_probe__argument(probe, stock->binary, 0);
        if (starts)
            sound = argument.size ? stock__add_probe(stock, probe, begin_site(argument))
                                  : stock__unknown(stock, probe->name);
        else
            sound = stock__add_probe(stock, probe, end_site((struct operand){0})) &&
                    (!has_objects || stock__add_probe(stock, probe, objects_site(argument)));
    }
    free(probes.items);
    return sound;
}

/* The function returns the number of objects that gc__done would give. */
static bool add_end(const struct stock *stock, const struct graph *graph, uint64_t address,
                    struct operand generation)
{
    struct operand found = places__ahead(graph, address, 0, X86_RAX, 8);
    if (!found.size)
        plan__add_gap(stock->plan, "objects collected: this build adds them up too late to read");
    return stock__add(stock, collector, address, end_site(generation)) &&
           (!found.size || stock__add(stock, collector, address, objects_site(found)));
}

/* Up to 3.12 each call collects the generation that is its second argument. */
static bool plan_whole_call(const struct stock *stock, const struct graph *graph)
{
    uint64_t entry = graph->code.address;
    uint64_t exits[GRAPH_MAX_EXITS];
    size_t count = graph__twin(graph, entry) == entry ? graph__exits(graph, entry, exits) : 0;
    if (count == 0)
        return stock__unknown(stock, collector);
    bool added = stock__add(stock, collector, entry, begin_site(operand__register(X86_RSI, 4)));
    for (size_t i = 0; added && i < count; i++)
        added = add_end(stock, graph, exits[i], (struct operand){0});
    return added;
}

struct callback {
    const struct fact *call;
    size_t generation; /* which argument that is: the one after the phase */
};

/* The one call that runs gc.callbacks for this phase. */
static struct callback find_callback(const struct stock *stock, const struct flow *flow,
                                     const char *phase)
{
    struct callback found = {0};
    FLOW_EACH (call, flow, FACT_CALL) {
        for (size_t i = 0; i + 1 < X86_REGISTER_ARGUMENTS; i++) {
            if (strcmp(fact__text(call, stock->binary, i), phase) != 0)
                continue;
            if (found.call)
                return (struct callback){0};
            found = (struct callback){call, i + 1};
        }
    }
    return found;
}

/* The first of the branches that can each pass over a call, and where they go then. */
static uint64_t first_guard(const struct graph *graph, uint64_t call, uint64_t *past)
{
    uint64_t guard = graph__guard(graph, call, past);
    uint64_t other;
    for (uint64_t outer;
         (outer = graph__guard(graph, guard, &other)) && outer < guard && other == *past;)
        guard = outer;
    return guard;
}

/*
 * From 3.13 the function picks the generation, may find nothing to do, and runs the callbacks. It
 * skips those at shutdown, so the sites go where the ways with and without them are one.
 */
static bool plan_between_callbacks(const struct stock *stock, const struct graph *graph)
{
    struct flow *flow = flow__walk(stock->binary, &graph->code, NULL);
    struct callback start = find_callback(stock, flow, "start");
    struct callback stop = find_callback(stock, flow, "stop");
    uint64_t begin = 0;
    uint64_t end = 0;
    struct operand generation = {0};
    if (start.call && stop.call && start.call->callee == stop.call->callee) {
        uint64_t past = 0;
        if (graph__guard(graph, start.call->at, &past))
            begin = x86__cheap_site(&graph->code, past);
        end = first_guard(graph, stop.call->at, &past);
        generation =
            places__ahead(graph, end, stop.call->at, x86__argument_register(stop.generation), 4);
    }
    flow__free(flow);
    if (!generation.size)
        return stock__unknown(stock, collector);
    return stock__add(stock, collector, begin, begin_site((struct operand){0})) &&
           add_end(stock, graph, end, generation);
}

/* Up to 3.12 a wrapper runs the callbacks, and between them passes the generation on. */
static const struct region *collector_at(const struct stock *stock, struct survey *survey,
                                         const struct flow *flow, unsigned long version)
{
    struct callback start = find_callback(stock, flow, "start");
    if (!start.call || !find_callback(stock, flow, "stop").call)
        return NULL;
    if (version >= CALLS_BACK_ITSELF)
        return flow->code;
    const struct fact *call = flow__next(flow, start.call, FACT_CALL);
    bool passes = call && call->arguments[1] == start.call->arguments[start.generation];
    return passes ? functions__at(&survey->functions, call->callee) : NULL;
}

/* In a stripped build, it is among what PyGC_Collect calls, or what those call. */
static struct region search(const struct stock *stock, unsigned long version)
{
    struct survey survey;
    if (!survey__open(&survey, stock->binary, &(struct flow_options){0}, stock->error))
        return (struct region){0};
    const struct flow *flows[MAX_CALLEES] = {
        survey__flow_at(&survey, symbols__exported(stock->binary, "PyGC_Collect").address)};
    struct region found = {0};
    for (size_t i = 0, count = flows[0] != NULL; i < count && !found.size; i++) {
        const struct region *code = collector_at(stock, &survey, flows[i], version);
        if (code)
            found = *code;
        FLOW_EACH (call, flows[i], FACT_CALL)
            if (!found.size && count < MAX_CALLEES &&
                (flows[count] = survey__flow_at(&survey, call->callee)))
                count++;
    }
    survey__close(&survey);
    return found;
}

static bool plan_by_code(const struct stock *stock, unsigned long version)
{
    struct region code = symbols__code(stock->binary, collector);
    if (!code.size)
        code = search(stock, version);
    struct graph graph = graph__build(&code);
    bool planned = version >= CALLS_BACK_ITSELF ? plan_between_callbacks(stock, &graph)
                                                : plan_whole_call(stock, &graph);
    graph__free(&graph);
    return planned;
}

static bool analyse(const struct stock *stock)
{
    unsigned long version = read_version(stock);
    if (version < OLDEST || version > NEWEST)
        return error__set(stock->error, "rtscope knows versions 3.8 to 3.15");
    struct plan *plan = stock->plan;
    plan__add_kind(plan, "0", false);
    plan__add_kind(plan, "1", false);
    plan__add_kind(plan, "2", true);
    plan__add_gap(plan, "bytes: CPython's collector counts objects");
    if (!plan_by_notes(stock))
        return false;
    return plan->site_count > 0 || plan_by_code(stock, version);
}

enum verdict cpython__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!symbols__exported(binary, "PyGC_Collect").address)
        return VERDICT_ABSENT;
    struct stock stock = stock__begin(binary, plan, error, "cpython");
    return stock__verdict(&stock, "CPython", analyse(&stock));
}
