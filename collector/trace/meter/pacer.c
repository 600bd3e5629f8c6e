#include "trace/meter/pacer.h"

#include "util/clock.h"

/*
 * A hit's trap cannot be timed from inside it, so it is budgeted at the cost on a slow host. The
 * turn is what putting the breakpoints in and taking them out can stall the target for.
 */
#define SLICE_NS (10 * NS_PER_MS)
#define HIT_NS (2 * NS_PER_US)
#define TURN_NS (2 * NS_PER_MS)

void pacer__start(struct pacer *pacer, double limit, uint64_t now)
{
    *pacer = (struct pacer){.limit = limit, .is_on = true, .since = now, .due = now + SLICE_NS};
}

void pacer__decide(struct pacer *pacer, uint64_t hits, uint64_t now)
{
    uint64_t slice = now - pacer->since;
    uint64_t cost = (hits - pacer->hits) * HIT_NS;
    pacer->hits = hits;
    pacer->since = now;
    pacer->due = now + SLICE_NS;
    if (!pacer->is_on) {
        pacer->is_on = true;
        return;
    }
    pacer->counted_ns += slice;
    /* However many threads were firing, none lost more than the whole slice. */
    cost = cost < slice ? cost : slice;
    if ((double)cost <= pacer->limit * (double)slice)
        return;
    pacer->is_on = false;
    pacer->has_rested = true;
    pacer->due = now + (uint64_t)((double)(cost + TURN_NS) / pacer->limit) - slice;
}
