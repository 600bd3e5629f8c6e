/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Figures that a runtime hands over at its probes, where GHC has variables to be read. */
#pragma once

#include "target.h"

__noinline int feed(struct tally *tally, __u64 name, __u64 value)
{
    if (!tally || name >= GAUGES || value >= ABSURD)
        return 0;
    __u64 *gauge = &tally->gauges[name];
    if (*gauge == UNKNOWN)
        __sync_val_compare_and_swap(gauge, UNKNOWN, 0);
    switch (name) {
    case GAUGE_CAPABILITIES:
    case GAUGE_LIVE:
    case GAUGE_MEMORY:
    case GAUGE_BEFORE:
        *gauge = value;
        break;
    case GAUGE_MAX_LIVE:
    case GAUGE_PEAK_MEMORY:
    case GAUGE_PEAK_USABLE:
    case GAUGE_PEAK_USED:
    case GAUGE_PEAK_WORKERS:
        raise_to(gauge, value);
        break;
    default:
        add(gauge, value);
    }
    return 0;
}

__noinline int feed_gauges(const struct thread *thread, struct tally *tally,
                           const struct site *site)
{
    for (int i = 0; thread && tally && site && i < ARGUMENTS; i++)
        if (site->arguments[i].size)
            feed(tally, site->targets[i], ARGUMENT(i));
    return 0;
}

__noinline int add_census(const struct thread *thread, struct tally *tally, const struct site *site)
{
    for (__u64 i = 0; thread && tally && site && i < CENSUS_FIGURES / 2; i++) {
        __u64 at = site->which + i;
        __u64 amount = ARGUMENT(i);
        tally->has_census = true;
        if (at < CENSUS_FIGURES)
            add_known(&tally->census[at], amount);
    }
    return 0;
}
