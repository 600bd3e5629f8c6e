/*
 * A figure with one site that cannot be read would be a part that passes for the whole. So the
 * figure's other sites stop feeding it too, and it is reported as not measured.
 */
#include "runtimes/instrumented/instrumented.h"

static bool is_task(const struct site *site)
{
    return site->event == EVENT_TASK_BEGIN || site->event == EVENT_TASK_END;
}

/* The cells of a row are updated together, and those of a hot family are reported as sums. */
static bool share_rows(const struct planned_site *one, const struct planned_site *other)
{
    if (one->site.row >= ROW_METRICS)
        return one->site.row == other->site.row;
    if (one->family & FAMILIES_HOT)
        return one->family == other->family;
    return is_task(&one->site) && is_task(&other->site);
}

/* The argument that adds to bytes allocated, which two kinds of probe have; or -1. */
static int allocation_at(const struct site *site)
{
    if (site->event == EVENT_PAUSE_END)
        return ARG_ALLOCATED;
    return site->event == EVENT_GAUGES && site->which == GAUGE_ALLOCATED ? 0 : -1;
}

static void clear_arguments(const struct site *faulty, unsigned unreadable, struct site *site)
{
    bool is_alike = site->event == faulty->event && site->which == faulty->which;
    for (int place = 0; place < ARGUMENTS; place++) {
        if (!(unreadable >> place & 1))
            continue;
        if (is_alike)
            site->arguments[place] = (struct operand){0};
        if (place == allocation_at(faulty) && allocation_at(site) >= 0)
            site->arguments[allocation_at(site)] = (struct operand){0};
    }
}

bool instrumented__withhold(struct plan *plan, const unsigned *unreadable, struct error *error)
{
    bool is_dropped[PLAN_MAX_SITES] = {false};
    for (size_t i = 0; i < plan->site_count; i++) {
        const struct planned_site *faulty = &plan->sites[i];
        if (!unreadable[i])
            continue;
        if (faulty->site.event == EVENT_PAUSE_END && unreadable[i] >> ARG_KIND & 1)
            return error__set(error,
                              "the generation of its '%s' cannot be read; pass it in a register",
                              faulty->name);
        if (faulty->site.row >= ROW_METRICS)
            plan->declarations[faulty->site.row - ROW_METRICS].is_withheld = true;
        bool has_rows = share_rows(faulty, faulty);
        for (size_t j = 0; j < plan->site_count; j++) {
            if (has_rows)
                is_dropped[j] |= share_rows(faulty, &plan->sites[j]);
            else
                clear_arguments(&faulty->site, unreadable[i], &plan->sites[j].site);
        }
    }
    size_t count = plan->site_count;
    plan->site_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_dropped[i])
            plan->sites[plan->site_count++] = plan->sites[i];
    return plan->site_count || !count ||
           error__set(error, "none of its probes can be read: %s", plan->gaps[0]);
}
