/*
 * OCaml 4. A major slice can run a minor collection, a whole cycle and a compaction inside itself,
 * so pauses nest, and cycles are counted apart from them.
 */
#include "runtimes/ocaml/runtime.h"

/* In the domain's state, from stat_minor_collections on. */
enum { MAJOR_COUNT = 1 * WORD, HEAP_WORDS = 2 * WORD, TOP_HEAP_WORDS = 3 * WORD };

struct statistics {
    struct operand state;
    uint64_t minor_count; /* its offset in the state */
};

static const struct site plain_end = {.event = EVENT_PAUSE_END};

/* The one branch that tests a timing hook, or else `otherwise`, which runs just as often. */
static uint64_t test_of(const struct ocaml *ocaml, const struct flow *flow, const char *hook,
                        uint64_t otherwise)
{
    uint64_t address = ocaml__address(ocaml, hook);
    uint64_t found = 0;
    size_t count = 0;
    FLOW_EACH (branch, flow, FACT_BRANCH) {
        const struct term *tested = term__input(branch->value, TERM_LOAD);
        if (tested && term__is(tested->base, TERM_CONSTANT, address)) {
            found = branch->at;
            count++;
        }
    }
    return count == 1 ? found : otherwise;
}

static bool plan_slices(struct ocaml *ocaml)
{
    static const char name[] = "caml_major_collection_slice";
    const struct flow *flow = ocaml__flow(ocaml, name);
    if (!flow)
        return stock__unknown(&ocaml->stock, name);
    uint64_t begin = test_of(ocaml, flow, "caml_major_slice_begin_hook", flow__address(flow));
    return ocaml__plan_pause(ocaml, name, flow, begin, KIND_MAJOR, plain_end);
}

/*
 * An empty minor heap is no collection. Any other is announced by "<" under OCAMLRUNPARAM=v=2, and
 * the last of its work is to be counted.
 */
static bool plan_minor(struct ocaml *ocaml, struct statistics *statistics)
{
    static const char name[] = "caml_empty_minor_heap";
    const struct flow *flow = ocaml__flow(ocaml, name);
    const struct fact *count = flow ? places__next_increment(flow, NULL) : NULL;
    const struct fact *first = flow ? flow__call_with_text(flow, ocaml->stock.binary, "<") : NULL;
    if (!count || !first || !term__root(count->address))
        return stock__unknown(&ocaml->stock, name);
    statistics->state = places__of_term(term__root(count->address), WORD);
    statistics->minor_count = term__offset(count->address);
    uint64_t begin = test_of(ocaml, flow, "caml_minor_gc_begin_hook", first->at);
    uint64_t end = test_of(ocaml, flow, "caml_minor_gc_end_hook", count->at);
    return ocaml__add_twin(ocaml, name, flow, begin,
                           site__of_kind(EVENT_PAUSE_BEGIN, SITE_NESTS, KIND_MINOR)) &&
           ocaml__add_twin(ocaml, name, flow, end,
                           site__of_kind(EVENT_PAUSE_END, SITE_COUNTS, KIND_MINOR));
}

/* The runtime counts a cycle at the end of its sweep, in a function that has no symbol. */
static bool plan_cycles(struct ocaml *ocaml, const struct statistics *statistics)
{
    const struct flow *finish = ocaml__flow(ocaml, "caml_finish_major_cycle");
    for (const struct fact *call = NULL; finish && (call = flow__next(finish, call, FACT_CALL));) {
        const struct flow *callee = survey__flow_at(&ocaml->survey, call->callee);
        for (const struct fact *store = NULL;
             callee && (store = places__next_increment(callee, store));) {
            if (term__offset(store->address) == statistics->minor_count + MAJOR_COUNT)
                return ocaml__add_twin(ocaml, "sweep_slice", callee, store->at,
                                       site__of_kind(EVENT_COLLECTION, SITE_COUNTS, KIND_MAJOR));
        }
    }
    return stock__unknown(&ocaml->stock, "sweep_slice");
}

/* caml_compact_heap may end by jumping to the function that does the work, and calls it first. */
static bool plan_compaction(struct ocaml *ocaml)
{
    const struct flow *outer = ocaml__flow(ocaml, "caml_compact_heap");
    const struct fact *call = outer ? flow__next(outer, NULL, FACT_CALL) : NULL;
    const struct flow *inner = call ? survey__flow_at(&ocaml->survey, call->callee) : NULL;
    if (!inner || !flow__call_with_text(inner, ocaml->stock.binary, "Compacting heap"))
        return stock__unknown(&ocaml->stock, "do_compaction");
    return ocaml__plan_pause(ocaml, "do_compaction", inner, flow__address(inner), KIND_COMPACTION,
                             plain_end);
}

static struct gauge statistic(const struct statistics *statistics, uint64_t offset, uint32_t scale)
{
    int64_t member = (int64_t)(statistics->minor_count + offset);
    return (struct gauge){.operand = operand__member(statistics->state, member, WORD),
                          .scale = scale};
}

bool ocaml4__plan(struct ocaml *ocaml)
{
    struct plan *plan = ocaml->stock.plan;
    struct statistics statistics = {0};
    plan__add_gap(plan, "bytes allocated, promoted and live: OCaml keeps the first two in floating "
                        "point, and walks the heap for the last");
    if (!plan_minor(ocaml, &statistics) || !plan_slices(ocaml) ||
        !ocaml__plan_forced(ocaml, plain_end) || !plan_cycles(ocaml, &statistics) ||
        !plan_compaction(ocaml))
        return false;
    if (statistics.state.base != BASE_IMAGE)
        return stock__unknown(&ocaml->stock, "Caml_state");
    struct gauge *gauges = plan->gauges.of;
    gauges[GAUGE_MAJOR_COLLECTIONS] = statistic(&statistics, MAJOR_COUNT, 1);
    gauges[GAUGE_COLLECTIONS] = statistic(&statistics, 0, 1);
    gauges[GAUGE_COLLECTIONS].plus = gauges[GAUGE_MAJOR_COLLECTIONS].operand;
    gauges[GAUGE_MEMORY] = statistic(&statistics, HEAP_WORDS, WORD);
    gauges[GAUGE_PEAK_MEMORY] = statistic(&statistics, TOP_HEAP_WORDS, WORD);
    return true;
}
