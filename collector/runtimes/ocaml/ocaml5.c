/*
 * OCaml 5. A minor collection stops every domain, and is one pause of the domain that leads it.
 * A major slice stops only its own domain. Either can happen inside the other or a forced cycle,
 * so pauses nest. The end of a cycle stops every domain too, always from inside such a pause.
 */
#include "runtimes/ocaml/ocaml5.h"

/* Of caml_try_run_on_all_domains_with_spin_work. Only a minor collection gives work to spin on. */
enum { PARAMETER_DATA = 2, PARAMETER_SPIN_WORK = 4 };
/* Of the handler that it runs on each domain. */
enum { HANDLER_DATA = 1, HANDLER_DOMAIN_COUNT, HANDLER_DOMAINS };

/* How far to look for a branch: not at all, or past a call that only logs an event. */
enum { AT_ONCE = 1, PAST_LOGGING };

static const uint64_t automatic_slice = UINT64_MAX;

static bool add_frequent(const struct ocaml *ocaml, const char *name, const struct flow *flow,
                         uint64_t address, struct site model)
{
    if (address && x86__cheap_site(flow->code, address) != address)
        return error__set(ocaml->stock.error,
                          "a probe in %s would be single-stepped, as in a shared runtime that was "
                          "built with -fno-plt",
                          name);
    return stock__add(&ocaml->stock, name, address, model);
}

static bool is_branch(const struct flow *flow, uint64_t address)
{
    FLOW_EACH (branch, flow, FACT_BRANCH)
        if (branch->at == address)
            return true;
    return false;
}

/* A site that follows a fact just as often: a branch among the next `reach`, or else the first. */
static uint64_t site_after(const struct flow *flow, const struct fact *fact, int reach)
{
    struct graph graph = graph__build(flow->code);
    uint64_t first = graph__twin_after(&graph, fact->at);
    uint64_t site = first;
    while (--reach > 0 && site && !is_branch(flow, site))
        site = graph__twin_after(&graph, site);
    graph__free(&graph);
    return is_branch(flow, site) ? site : first;
}

static bool is_parameter(const struct term *term, size_t parameter)
{
    return term__is(term, TERM_ENTRY, x86__argument_register(parameter));
}

static struct site unless_zero(struct site site, struct operand filter)
{
    site.flags |= SITE_UNLESS;
    site.filter = filter;
    site.filter_mask = UINT64_MAX;
    return site;
}

/* The leader's own call of the handler, whose arguments show where the request is kept. */
static const struct fact *find_handler(const struct flow *leader, struct stw_request *request)
{
    FLOW_EACH (call, leader, FACT_CALL) {
        const struct term *domains = call->arguments[HANDLER_DOMAINS];
        request->domain_count = places__of_term(call->arguments[HANDLER_DOMAIN_COUNT], 4);
        request->domains = places__of_term(domains, WORD);
        /* Before 5.3 the array lies in the request itself. */
        if (domains->kind == TERM_CONSTANT)
            request->domains.base = BASE_IMAGE;
        if (!call->callee && is_parameter(call->arguments[HANDLER_DATA], PARAMETER_DATA) &&
            request->domain_count.base == BASE_IMAGE && request->domains.base == BASE_IMAGE)
            return call;
    }
    return NULL;
}

/* The one store of the spin work into the request, or NULL. */
static const struct fact *find_claim(const struct flow *leader)
{
    const struct fact *claim = NULL;
    FLOW_EACH (store, leader, FACT_STORE) {
        if (!is_parameter(store->value, PARAMETER_SPIN_WORK))
            continue;
        if (claim || store->address->kind != TERM_CONSTANT)
            return NULL;
        claim = store;
    }
    return claim;
}

/* Once the leader has signed off, by a store to the request, it can be another's. */
static bool holds_request(const struct flow *leader, const struct fact *handler, uint64_t site)
{
    FLOW_EACH (store, leader, FACT_STORE)
        if (store->at > handler->at && store->at < site && store->address->kind == TERM_CONSTANT)
            return false;
    return true;
}

/* Of all the domains that ask to stop the world, just one gets to fill in the request. */
static bool plan_minor(struct ocaml *ocaml, struct stw_request *request)
{
    static const char name[] = "caml_try_run_on_all_domains_with_spin_work";
    const struct flow *leader = ocaml__flow(ocaml, name);
    const struct fact *claim = leader ? find_claim(leader) : NULL;
    const struct fact *handler = claim ? find_handler(leader, request) : NULL;
    uint64_t done = handler ? site_after(leader, handler, AT_ONCE) : 0;
    if (!done || !holds_request(leader, handler, done))
        return stock__unknown(&ocaml->stock, name);

    struct operand spin_work = operand__variable(claim->address->value, WORD);
    struct site begin = site__of_kind(EVENT_PAUSE_BEGIN, SITE_NESTS, KIND_MINOR);
    struct site end = site__of_kind(EVENT_PAUSE_END, SITE_COUNTS, KIND_MINOR);
    end.arguments[ARG_THREADS] = request->domain_count;
    return add_frequent(ocaml, name, leader, site_after(leader, claim, AT_ONCE),
                        unless_zero(begin, spin_work)) &&
           add_frequent(ocaml, name, leader, done, unless_zero(end, spin_work));
}

/* Other stops empty the minor heaps too. Every domain comes here, and domain 0 is always one. */
static bool plan_inner_minor(struct ocaml *ocaml)
{
    static const char name[] = "caml_empty_minor_heap_no_major_slice_from_stw";
    const struct binary *binary = ocaml->stock.binary;
    const struct flow *flow = ocaml__flow(ocaml, name);
    const struct flow *promote = ocaml__flow(ocaml, "caml_empty_minor_heap_promote");
    const struct fact *log =
        promote ? flow__call_with_text(promote, binary, "of domain %d starting") : NULL;
    struct operand id = log ? places__of_term(log->arguments[1], 4) : (struct operand){0};
    if (!flow || id.base != X86_RDI || id.loads != 1)
        return stock__unknown(&ocaml->stock, name);

    uint64_t entry = x86__cheap_site(flow->code, flow__address(flow));
    int parameter = X86_RDI;
    struct operand domain;
    if (!plan__locate_arguments(binary, flow->code, entry, &parameter, &domain, 1))
        return stock__unknown(&ocaml->stock, name);
    struct site site = site__of_kind(EVENT_COLLECTION, SITE_COUNTS, KIND_MINOR);
    site.filter = operand__member(domain, id.offsets[0], id.size);
    site.filter_mask = UINT32_MAX;
    return stock__add(&ocaml->stock, name, entry, site);
}

static bool plan_slices_in(struct ocaml *ocaml, const char *name, uint64_t slice, int reach)
{
    const struct flow *caller = ocaml__flow(ocaml, name);
    if (!caller || !slice || !flow__call(caller, slice))
        return stock__unknown(&ocaml->stock, name);
    FLOW_EACH (call, caller, FACT_CALL) {
        if (call->callee != slice)
            continue;
        if (!add_frequent(ocaml, name, caller, call->at,
                          site__of_kind(EVENT_PAUSE_BEGIN, SITE_NESTS, KIND_MAJOR)) ||
            !add_frequent(ocaml, name, caller, site_after(caller, call, reach),
                          (struct site){.event = EVENT_PAUSE_END}))
            return false;
    }
    return true;
}

/*
 * caml_major_collection_slice has no cheap way out, so the probes go in its two callers. Its
 * argument tells it, since a shared runtime calls it through a stub.
 */
static bool plan_slices(struct ocaml *ocaml)
{
    static const char name[] = "caml_poll_gc_work";
    const struct flow *poll = ocaml__flow(ocaml, name);
    uint64_t slice = 0;
    for (const struct fact *call = NULL; poll && (call = flow__next(poll, call, FACT_CALL));)
        if (term__is(call->arguments[0], TERM_CONSTANT, automatic_slice))
            slice = call->callee;
    return plan_slices_in(ocaml, name, slice, PAST_LOGGING) &&
           plan_slices_in(ocaml, "caml_gc_major_slice", slice, AT_ONCE);
}

static bool plan_forced(struct ocaml *ocaml, const struct stw_request *request)
{
    return ocaml__plan_forced(
        ocaml,
        (struct site){.event = EVENT_PAUSE_END, .arguments[ARG_THREADS] = request->domain_count});
}

/* The last domain to reach the end of a cycle logs it, and counts it. */
static bool plan_cycles(struct ocaml *ocaml)
{
    static const char name[] = "stw_cycle_all_domains";
    static const char line[] = "completed (heap cycled)";
    const struct flow *flow = survey__find_by_text(&ocaml->survey, line);
    if (!flow)
        return stock__unknown(&ocaml->stock, name);
    return ocaml__add_twin(ocaml, name, flow,
                           flow__call_with_text(flow, ocaml->stock.binary, line)->at,
                           site__of_kind(EVENT_COLLECTION, SITE_COUNTS, KIND_MAJOR));
}

/* A compaction is the end of a forced cycle, and names that pause. 5.1 has none. */
static bool plan_compaction(struct ocaml *ocaml)
{
    static const char name[] = "caml_compact_heap";
    const struct flow *flow = ocaml__flow(ocaml, name);
    return !flow || ocaml__add_twin(ocaml, name, flow, flow__address(flow),
                                    site__of_kind(EVENT_COLLECTION, 0, KIND_COMPACTION));
}

bool ocaml5__plan(struct ocaml *ocaml)
{
    struct plan *plan = ocaml->stock.plan;
    struct stw_request request = {0};
    if (!plan_minor(ocaml, &request) || !plan_inner_minor(ocaml) || !plan_slices(ocaml) ||
        !plan_forced(ocaml, &request) || !plan_cycles(ocaml) || !plan_compaction(ocaml))
        return false;
    ocaml5__plan_gauges(ocaml, &request);
    plan->workers_unseen = true;
    plan__add_gap(plan, "CPU time of GC and MUT with several domains: those that join in a "
                        "collection have no probes");
    plan__add_gap(plan, "the marking and sweeping that a domain does as it ends: they are in MUT");
    return true;
}
