/* The counters that OCaml 5 keeps, for the whole program and for each domain. */
#include "runtimes/ocaml/ocaml5.h"

/* It follows the minor words, both in a domain's state and in a `struct alloc_stats`. */
enum { PROMOTED_WORDS = 1 * WORD };

/* The address that a function reads to fill, or add to, the first word that `pointer` points to. */
static const struct term *source_of(const struct flow *flow, enum x86_register pointer)
{
    FLOW_EACH (store, flow, FACT_STORE) {
        if (!term__is(store->address, TERM_ENTRY, pointer))
            continue;
        for (size_t i = 0; i < store->value->input_count; i++) {
            const struct term *input = store->value->inputs[i];
            if (input->kind == TERM_LOAD && input->base != store->address)
                return input->base;
        }
    }
    return NULL;
}

/* Where the statistics of the domains that have ended are, or 0. */
static uint64_t find_orphans(struct ocaml *ocaml)
{
    const struct flow *flow = ocaml__flow(ocaml, "caml_accum_orphan_alloc_stats");
    if (!flow)
        return 0;
    const struct term *source = source_of(flow, X86_RDI);
    FLOW_EACH (call, flow, FACT_CALL)
        if (!source && term__is(call->arguments[0], TERM_ENTRY, X86_RDI))
            source = call->arguments[1];
    return source && source->kind == TERM_CONSTANT ? source->value : 0;
}

/* Every domain that has promoted anything took part in the latest stop, or has ended. */
static struct gauge promoted_bytes(struct ocaml *ocaml, const struct stw_request *request)
{
    const struct flow *sample = ocaml__flow(ocaml, "caml_collect_alloc_stats_sample");
    const struct term *member = sample ? source_of(sample, X86_RSI) : NULL;
    uint64_t orphans = find_orphans(ocaml);
    if (!member || !term__root(member) || !term__is(term__root(member), TERM_ENTRY, X86_RDI) ||
        !orphans)
        return (struct gauge){0};
    return (struct gauge){.operand = request->domains,
                          .fold = FOLD_SUM,
                          .member = term__offset(member) + PROMOTED_WORDS,
                          .plus = operand__variable(orphans + PROMOTED_WORDS, WORD),
                          .scale = WORD};
}

static struct operand counter(const struct ocaml *ocaml, const char *name)
{
    uint64_t address = ocaml__address(ocaml, name);
    return address ? operand__variable(address, WORD) : (struct operand){0};
}

void ocaml5__plan_gauges(struct ocaml *ocaml, const struct stw_request *request)
{
    struct plan *plan = ocaml->stock.plan;
    struct gauge *gauges = plan->gauges.of;
    struct operand cycles = counter(ocaml, "caml_major_cycles_completed");
    gauges[GAUGE_MAJOR_COLLECTIONS] = (struct gauge){.operand = cycles, .scale = 1};
    gauges[GAUGE_COLLECTIONS] = (struct gauge){
        .operand = cycles, .plus = counter(ocaml, "caml_minor_collections_count"), .scale = 1};
    gauges[GAUGE_CAPABILITIES] = (struct gauge){.operand = request->domain_count, .scale = 1};
    gauges[GAUGE_COPIED] = promoted_bytes(ocaml, request);
    if (!gauges[GAUGE_COPIED].scale)
        plan__add_gap(plan, "bytes promoted: this build does not read them as a stock one does");
    plan__add_gap(plan, "heap size, and bytes allocated and live: OCaml 5 works each out from "
                        "several counters of every domain, and rtscope can add up only one");
}
