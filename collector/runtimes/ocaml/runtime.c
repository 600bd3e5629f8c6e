#include "runtimes/ocaml/runtime.h"

#include "binary/symbols.h"

uint64_t ocaml__address(const struct ocaml *ocaml, const char *name)
{
    return symbols__exported(ocaml->stock.binary, name).address;
}

const struct flow *ocaml__flow(struct ocaml *ocaml, const char *name)
{
    return survey__flow_at(&ocaml->survey, ocaml__address(ocaml, name));
}

bool ocaml__plan_pause(const struct ocaml *ocaml, const char *name, const struct flow *flow,
                       uint64_t from, unsigned kind, struct site end)
{
    struct graph graph = graph__build(flow->code);
    uint64_t entry = graph__twin(&graph, from);
    bool added = stock__add(&ocaml->stock, name, entry,
                            site__of_kind(EVENT_PAUSE_BEGIN, SITE_NESTS, kind)) &&
                 stock__add_exits(&ocaml->stock, name, &graph, entry, end);
    graph__free(&graph);
    return added;
}

bool ocaml__plan_forced(struct ocaml *ocaml, struct site end)
{
    static const char name[] = "caml_finish_major_cycle";
    const struct flow *flow = ocaml__flow(ocaml, name);
    return flow ? ocaml__plan_pause(ocaml, name, flow, flow__address(flow), KIND_FORCED, end)
                : stock__unknown(&ocaml->stock, name);
}

bool ocaml__add_twin(const struct ocaml *ocaml, const char *name, const struct flow *flow,
                     uint64_t address, struct site model)
{
    struct graph graph = graph__build(flow->code);
    uint64_t site = graph__twin(&graph, address);
    graph__free(&graph);
    return stock__add(&ocaml->stock, name, site, model);
}
