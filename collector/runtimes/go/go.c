/*
 * Go. A return probe would crash it, since the runtime moves and walks its stacks, so each site
 * is an instruction inside a function. A cycle stops the world twice, and so do things that are
 * not the collector, which are left out.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/places.h"
#include "runtimes/go/pclntab.h"
#include "runtimes/runtimes.h"
#include "util/memory.h"

enum { OLDEST = 19, NEWEST = 26 };
enum { SWEEP_TERMINATION, MARK_TERMINATION };

enum function {
    GC_START,
    MARK_DONE,
    START_THE_WORLD,
    MARK_TERMINATION_BODY,
    MARK_END,
    RESET_LIVE,
    ALLOC_LARGE,
    NANOTIME,
    SCHEDINIT,
    GCENABLE,
    EXECUTE,
    RUNQSTEAL,
    RUNQGRAB,
    STOPM,
    STARTM,
    NOTEWAKEUP,
    FUNCTIONS,
};

static const char *const names[FUNCTIONS] = {"gcStart",
                                             "gcMarkDone",
                                             "startTheWorldWithSema",
                                             "gcMarkTermination",
                                             "gcMark",
                                             "(*gcControllerState).resetLive",
                                             "(*mcache).allocLarge",
                                             "nanotime1",
                                             "schedinit",
                                             "gcenable",
                                             "execute",
                                             "runqsteal",
                                             "runqgrab",
                                             "stopm",
                                             "startm",
                                             "notewakeup"};

struct go {
    const struct binary *binary;
    struct plan *plan;
    struct region code[FUNCTIONS];
    const char *missing;
    struct planned_site spare;
};

static struct planned_site *probe(struct go *go, enum function function, uint64_t address,
                                  enum event event, unsigned which)
{
    struct planned_site *planned =
        plan__add_site(go->plan, go->binary, names[function], address, event, which);
    if (!planned && !go->missing)
        go->missing = names[function];
    return planned ? planned : &go->spare;
}

/* Past the check for room on the stack, after which the function can start all over again. */
static uint64_t past_prologue(const struct go *go, enum function function)
{
    const struct region *code = &go->code[function];
    struct flow *flow = flow__walk(go->binary, code, NULL);
    const struct fact *check = flow__next(flow, NULL, FACT_BRANCH);
    const struct term *limit = check ? term__input(check->value, TERM_LOAD) : NULL;
    bool checks_stack = limit && term__is(term__root(limit->base), TERM_ENTRY, X86_R14) &&
                        term__offset(limit->base) == 16;
    uint64_t from = checks_stack ? x86__next(code, check->at) : code->address;
    flow__free(flow);
    return x86__cheap_site(code, from);
}

static struct planned_site *on_entry(struct go *go, enum function function, enum event event,
                                     unsigned which)
{
    return probe(go, function, past_prologue(go, function), event, which);
}

/* The first call to `callee`, or with `after_it` the first branch that follows; 0 if there is none.
 */
static uint64_t at_call(const struct go *go, enum function function, enum function callee,
                        bool after_it)
{
    struct flow *flow = flow__walk(go->binary, &go->code[function], NULL);
    const struct fact *fact =
        go->code[callee].size ? flow__call(flow, go->code[callee].address) : NULL;
    if (fact && after_it)
        fact = flow__next(flow, fact, FACT_BRANCH);
    uint64_t address = fact ? fact->at : 0;
    flow__free(flow);
    return address;
}

/* Where a function reads the clock for the nth time, from 1. */
static uint64_t at_clock(const struct go *go, enum function function, size_t nth)
{
    struct flow *flow = flow__walk(go->binary, &go->code[function], NULL);
    uint64_t address = 0;
    FLOW_EACH (call, flow, FACT_CALL)
        if (go->code[NANOTIME].size && call->callee == go->code[NANOTIME].address && --nth == 0)
            address = call->at;
    flow__free(flow);
    return address;
}

/* work.bytesMarked, which stands until the next cycle. It is resetLive's argument. */
static struct operand bytes_marked(struct go *go)
{
    struct flow_options options = {.stop_at = at_call(go, MARK_END, RESET_LIVE, false)};
    struct flow *flow = flow__walk(go->binary, &go->code[MARK_END], &options);
    struct operand bytes = {0};
    if (flow->reached_stop)
        bytes = places__of_term(flow->stopped.registers[X86_RBX], 8);
    flow__free(flow);
    if (bytes.base == BASE_IMAGE && bytes.loads == 1)
        return bytes;
    plan__add_gap(go->plan, "live bytes: the runtime's count of them was not found");
    return (struct operand){0};
}

/* Each pause begins and ends where the runtime reads the clock for its own figure. */
static void plan_collections(struct go *go)
{
    plan__add_kind(go->plan, "sweep term", false);
    plan__add_kind(go->plan, "mark term", true);
    unsigned flags = SITE_NEEDS_KIND | SITE_MAY_BE_ALONE;
    uint64_t first = at_clock(go, GC_START, 1);
    struct site *begin = &probe(go, GC_START, first, EVENT_PAUSE_BEGIN, 0)->site;
    begin->flags = flags;
    begin->arguments[ARG_KIND] = operand__constant(SWEEP_TERMINATION);
    probe(go, GC_START, first, EVENT_PHASE_BEGIN, PHASE_CONCURRENT)->site.flags =
        SITE_ANY_THREAD | SITE_NO_CPU;
    probe(go, START_THE_WORLD, at_clock(go, START_THE_WORLD, 1), EVENT_PAUSE_END, 0)->site.flags =
        flags;

    /* This stop has no kind yet, since it is given up if there is more to mark. */
    probe(go, MARK_DONE, at_clock(go, MARK_DONE, 1), EVENT_PAUSE_BEGIN, 0)->site.flags = flags;
    uint64_t last = at_clock(go, MARK_TERMINATION_BODY, 2);
    struct site *end = &probe(go, MARK_TERMINATION_BODY, last, EVENT_PAUSE_END, 0)->site;
    end->flags = flags | SITE_COUNTS;
    end->arguments[ARG_KIND] = operand__constant(MARK_TERMINATION);
    end->arguments[ARG_LIVE] = bytes_marked(go);
    probe(go, MARK_TERMINATION_BODY, last, EVENT_PHASE_END, PHASE_CONCURRENT)->site.flags =
        SITE_ANY_THREAD | SITE_NO_CPU | SITE_MAY_BE_ALONE;
}

/* gcController.totalAlloc is the one global variable that allocLarge itself adds to. */
static void plan_allocation(struct go *go)
{
    struct flow *flow = flow__walk(go->binary, &go->code[ALLOC_LARGE], NULL);
    uint64_t address = 0;
    size_t found = 0;
    FLOW_EACH (store, flow, FACT_STORE) {
        if (store->address->kind == TERM_CONSTANT && store->size == sizeof address) {
            address = store->address->value;
            found++;
        }
    }
    flow__free(flow);
    if (found == 1)
        go->plan->gauges.of[GAUGE_ALLOCATED] =
            (struct gauge){.operand = operand__variable(address, sizeof address), .scale = 1};
    else
        plan__add_gap(go->plan, "bytes allocated: the runtime's total of them was not found");
}

static struct site *count(struct go *go, enum function function, uint64_t address,
                          enum processor_cell cell)
{
    struct planned_site *planned = probe(go, function, address, EVENT_ADD, cell);
    planned->family = FAMILY_SCHED;
    planned->site.row = ROW_PROCESSOR;
    planned->site.arguments[ARG_NAME] = operand__constant(0);
    planned->site.arguments[ARG_SCOPE] = operand__constant(-1);
    return &planned->site;
}

static void plan_scheduler(struct go *go)
{
    count(go, EXECUTE, past_prologue(go, EXECUTE), CELL_POP);
    count(go, STOPM, past_prologue(go, STOPM), CELL_HALT);
    count(go, STARTM, at_call(go, STARTM, NOTEWAKEUP, false), CELL_WAKE);
    /* runqgrab gives how many it took, and the first thing done is to test that. */
    struct site *steal = count(go, RUNQSTEAL, at_call(go, RUNQSTEAL, RUNQGRAB, true), CELL_STEALS);
    steal->filter = (struct operand){.size = 4, .base = X86_RAX};
    steal->filter_mask = UINT32_MAX;
    steal->flags = SITE_UNLESS;
}

/* From Go 1.18 the section has a 32-byte header, and then the version after its length. */
static bool read_version(const struct binary *binary, struct plan *plan, struct error *error)
{
    enum { FLAGS = 15, INLINE_STRINGS = 2, LENGTH = 32 };
    struct region info = binary__section_bytes(binary, ".go.buildinfo");
    if (info.size <= LENGTH || !(info.bytes[FLAGS] & INLINE_STRINGS) ||
        info.bytes[LENGTH] >= info.size - LENGTH)
        return error__set(error,
                          "it was built with Go before 1.18, and rtscope knows 1.%d to 1.%d; use "
                          "GODEBUG=gctrace=1 instead",
                          OLDEST, NEWEST);
    char text[UINT8_MAX + 1] = "";
    const char *version = strstr(memcpy(text, info.bytes + LENGTH + 1, info.bytes[LENGTH]), "go1.");
    version = version ? version + 2 : text;
    snprintf(plan->version, NAME_SIZE, "%.*s", (int)strcspn(version, " -"), version);
    long minor = strncmp(version, "1.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
    return (minor >= OLDEST && minor <= NEWEST) ||
           error__set(error,
                      "it was built with Go %s, and rtscope knows 1.%d to 1.%d; use "
                      "GODEBUG=gctrace=1 instead",
                      plan->version, OLDEST, NEWEST);
}

enum verdict go__examine(const struct binary *binary, struct plan *plan, struct error *error)
{
    if (!binary__section(binary, ".go.buildinfo"))
        return VERDICT_ABSENT;
    snprintf(plan->runtime, NAME_SIZE, "go");
    if (!read_version(binary, plan, error))
        return VERDICT_REFUSED;
    plan->may_be_parallel = true;
    struct go go = {binary, plan, .missing = "function table"};
    struct pclntab table;
    if (pclntab__open(&table, binary)) {
        go.missing = NULL;
        pclntab__find(&table, "runtime.", names, go.code, FUNCTIONS);
        on_entry(&go, SCHEDINIT, EVENT_MARK, MARK_INIT_BEGIN);
        on_entry(&go, GCENABLE, EVENT_MARK, MARK_INIT_END);
        plan_collections(&go);
        plan_allocation(&go);
        plan_scheduler(&go);
    }
    plan__add_gap(
        plan,
        "CPU time of concurrent marking, which counts as MUT; and EXIT, which Go does not have");
    if (!go.missing)
        return VERDICT_FOUND;
    error__set(error,
               "it was built with Go %s, but its %s was not found; use GODEBUG=gctrace=1 instead",
               plan->version, go.missing);
    return VERDICT_REFUSED;
}
