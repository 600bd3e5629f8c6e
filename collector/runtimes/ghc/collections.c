/*
 * The probes on collections. One is enough: stat_startGC leaves the start time in the gc_thread
 * whatever the flags, and stat_endGC fills in `stats.gc` before it looks at any flag.
 */
#include "runtimes/ghc/rts.h"
#include "util/memory.h"

enum { MAX_BRANCHES_TRIED = 8 };

/* stat_startGC, stat_endGC and the worker functions take the gc_thread second. */
static bool is_thread_field(const struct term *address)
{
    return term__is(term__root(address), TERM_ENTRY, X86_RSI);
}

static const struct fact *thread_access(const struct flow *flow, enum fact_kind kind,
                                        uint64_t field)
{
    FLOW_EACH (access, flow, kind)
        if (is_thread_field(access->address) &&
            field - term__offset(access->address) < access->size)
            return access;
    return NULL;
}

static bool stores_result(const struct flow *flow, uint64_t field)
{
    const struct fact *store = thread_access(flow, FACT_STORE, field);
    return store && store->value->kind == TERM_RESULT;
}

static bool rings_bell(const struct rts *rts, const struct flow *flow, uint64_t unused)
{
    (void)unused;
    FLOW_EACH (call, flow, FACT_CALL) {
        const char *text = fact__text(call, rts->binary, 0);
        if (text[0] == '\a' && text[1] == '\0')
            return true;
    }
    return false;
}

/* From 8.10.2 a gc_thread ends with these, in this order. */
enum { START_CPU = -24, END_CPU = -16, SYNC_START = -8, START_FAULTS = 16 };

static uint64_t find_start_field(const struct rts *rts)
{
    uint64_t last = 0;
    FLOW_EACH (load, rts->end_gc, FACT_LOAD)
        if (is_thread_field(load->address) && term__offset(load->address) > last)
            last = term__offset(load->address);
    uint64_t start = last - START_FAULTS;
    bool proven = stores_result(rts->start_gc, start) && stores_result(rts->start_gc, last) &&
                  stores_result(rts->start_gc, start + START_CPU) &&
                  thread_access(rts->end_gc, FACT_LOAD, start) &&
                  thread_access(rts->end_gc, FACT_LOAD, start + SYNC_START);
    return proven ? start : 0;
}

static bool stores_argument(const struct flow *flow, uint64_t address, enum x86_register argument)
{
    const struct fact *store = flow__access(flow, FACT_STORE, address);
    for (size_t i = 0; store && i < store->value->input_count; i++)
        if (term__is(store->value->inputs[i], TERM_ENTRY, argument))
            return true;
    return false;
}

/* Every call passes here, with this collection's details already stored. */
static bool is_right_moment(const struct rts *rts, const struct flow *before)
{
    for (uint64_t at = LATEST_GENERATION; at <= LATEST_COPIED; at += 4)
        if (!flow__access(before, FACT_STORE, rts->stats + at))
            return false;
    return before->reached_stop && !before->returns &&
           !flow__access(before, FACT_STORE, rts->stats + STATS_GCS) &&
           stores_argument(before, rts->stats + LATEST_GENERATION, X86_R9) &&
           stores_argument(before, rts->stats + LATEST_LIVE, X86_RDX) &&
           stores_argument(before, rts->stats + LATEST_COPIED, X86_RCX) &&
           stores_argument(before, rts->stats + LATEST_SLOP, X86_R8);
}

static void describe_arguments(struct rts *rts, struct site *site, const struct flow *before)
{
    struct operand *arguments = site->arguments;
    arguments[ARG_ALLOCATED] = rts__stats_field(rts, LATEST_ALLOCATED, WORD);
    arguments[ARG_COPIED] = rts__stats_field(rts, LATEST_COPIED, WORD);
    arguments[ARG_LIVE] = rts__stats_field(rts, LATEST_LIVE, WORD);
    arguments[ARG_SLOP] = rts__stats_field(rts, LATEST_SLOP, WORD);
    arguments[ARG_LARGE] = rts__stats_field(rts, LATEST_LARGE, WORD);
    arguments[ARG_COMPACT] = rts__stats_field(rts, LATEST_COMPACT, WORD);

    /* These are needed at every hit, so a register that still has them spares a read. */
    const struct machine *machine = &before->stopped;
    arguments[ARG_KIND] = rts__stats_field(rts, LATEST_GENERATION, 4);
    operand__locate(machine, term__leaf(before->terms, TERM_ENTRY, X86_R9), true,
                    &arguments[ARG_KIND]);
    site->flags = SITE_COUNTS | (rts->version >= GHC_VERSION(9, 2, 2) ? SITE_IDLE_THREADS : 0);
    if (rts->plan->threaded && !(site->flags & SITE_IDLE_THREADS)) {
        const struct term *seventh =
            term__add(before->terms, term__leaf(before->terms, TERM_ENTRY, X86_RSP), WORD);
        arguments[ARG_THREADS] = rts__stats_field(rts, LATEST_THREADS, 4);
        operand__locate(machine, term__load(before->terms, seventh, 4), true,
                        &arguments[ARG_THREADS]);
    }

    struct operand start = {.size = WORD};
    if (rts->start_field &&
        operand__locate(machine, term__leaf(before->terms, TERM_ENTRY, X86_RSI), false, &start))
        arguments[ARG_START] = operand__member(start, (int64_t)rts->start_field, WORD);
}

/* The kernel emulates a conditional jump, so a probe there is a cheap one. */
static struct planned_site *plan_end(struct rts *rts)
{
    struct planned_site *planned = NULL;
    int tried = 0;
    FLOW_EACH (branch, rts->end_gc, FACT_BRANCH) {
        if (planned || tried++ == MAX_BRANCHES_TRIED)
            break;
        struct flow_options options = {branch->at, rts->survey.options.is_fatal};
        struct flow *before = flow__walk(rts->binary, rts->end_gc->code, &options);
        if (is_right_moment(rts, before))
            planned = plan__add_site(rts->plan, rts->binary, "stat_endGC", branch->at,
                                     EVENT_PAUSE_END, 0);
        if (planned)
            describe_arguments(rts, &planned->site, before);
        flow__free(before);
    }
    return planned;
}

static bool stores_only(const struct rts *rts, const struct flow *flow, uint64_t field)
{
    (void)rts;
    const struct fact *first = flow__next(flow, NULL, FACT_STORE);
    return stores_result(flow, field) && !flow__next(flow, first, FACT_STORE);
}

/* The leader calls stat_endGCWorker too, so the probes go on the calls in gcWorkerThread. */
static bool plan_workers(struct rts *rts)
{
    const struct flow *start = rts__only(rts, stores_only, rts->start_field + START_CPU);
    const struct flow *end = rts__only(rts, stores_only, rts->start_field + END_CPU);
    const struct flow *worker = start && end ? survey__find_caller(&rts->survey, start) : NULL;
    if (!worker || !flow__call(worker, flow__address(end)))
        return false;
    FLOW_EACH (call, worker, FACT_CALL) {
        bool starts = call->callee == flow__address(start);
        if ((starts || call->callee == flow__address(end)) &&
            !plan__add_site(rts->plan, rts->binary, "gcWorkerThread", call->at,
                            starts ? EVENT_WORKER_BEGIN : EVENT_WORKER_END, 0))
            return false;
    }
    return true;
}

bool rts__plan_collections(struct rts *rts, struct error *error)
{
    rts->start_gc = rts__only(rts, rings_bell, 0);
    size_t start = rts->plan->site_count;
    if (!rts__probe(rts, rts->start_gc, "stat_startGC", EVENT_PAUSE_BEGIN, 0))
        return error__set(error, "stat_startGC was not found");
    bool times_threads = rts->version >= GHC_VERSION(8, 10, 2);
    if (times_threads && !(rts->start_field = find_start_field(rts)))
        return error__set(error, "its gc_thread is not laid out as in a stock RTS");

    struct planned_site *end = plan_end(rts);
    if (!end)
        return error__set(error, "stat_endGC has no point where a collection's figures are ready");
    if (end->site.arguments[ARG_START].size)
        rts->plan->sites[start].family = FAMILY_STARTS;

    if (rts->plan->threaded && !times_threads) {
        rts->plan->workers_unseen = true;
        plan__add_gap(rts->plan, "CPU time of parallel collections: 8.10.1 does not mark where its "
                                 "GC threads start and end");
    } else if (rts->plan->threaded && !plan_workers(rts)) {
        return error__set(error, "gcWorkerThread was not found");
    }
    return true;
}
