/* Gives each plan room in the maps of gauges, sites and bounds. */
#include <string.h>

#include "trace/kernel/host.h"
#include "trace/kernel/kernel_private.h"

/* Finds the first run of `count` slots that are free. */
static bool find_room(const bool *taken, uint32_t limit, size_t count, uint32_t *first)
{
    *first = 0;
    for (uint32_t end = 0; end - *first < count; end++) {
        if (end == limit)
            return false;
        if (taken[end])
            *first = end + 1;
    }
    return true;
}

static size_t distributions(const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->site_count; i++)
        count += plan->sites[i].site.event == EVENT_DISTRIBUTE;
    return count;
}

static void mark_room(struct kernel *kernel, const struct plan *plan, const struct installed *at,
                      bool taken)
{
    kernel->taken.plans[at->plan] = taken;
    memset(kernel->taken.sites + at->first_site, taken, plan->site_count);
    memset(kernel->taken.bounds + at->first_bounds, taken, distributions(plan));
}

bool kernel__install(struct kernel *kernel, const struct plan *plan, struct installed *installed,
                     struct error *error)
{
    struct installed at;
    bool stored =
        find_room(kernel->taken.plans, MAX_PLANS, 1, &at.plan) &&
        find_room(kernel->taken.sites, MAX_SITES, plan->site_count, &at.first_site) &&
        find_room(kernel->taken.bounds, MAX_DISTRIBUTIONS, distributions(plan), &at.first_bounds) &&
        map__put(kernel->bpf->maps.plans, &at.plan, &plan->gauges);
    for (uint32_t i = 0, bounds = 0; stored && i < plan->site_count; i++) {
        struct site site = plan->sites[i].site;
        if (site.event == EVENT_DISTRIBUTE) {
            site.bounds = at.first_bounds + bounds++;
            stored = map__put(kernel->bpf->maps.bounds, &(uint32_t){site.bounds},
                              &plan->declarations[site.row - ROW_METRICS].bounds);
        }
        site.followers = plan__followers(plan, i);
        site.address += plan->sites[i].has_long_nop && host__optimises_long_nops();
        stored &= map__put(kernel->bpf->maps.sites, &(uint32_t){at.first_site + i}, &site);
    }
    if (!stored)
        return error__set(
            error, "past the limit of %d binaries, %d probe sites or %d distributions at once",
            MAX_PLANS, MAX_SITES, MAX_DISTRIBUTIONS);
    *installed = at;
    mark_room(kernel, plan, installed, true);
    return true;
}

void kernel__uninstall(struct kernel *kernel, const struct plan *plan,
                       const struct installed *installed)
{
    map__drop(kernel->bpf->maps.plans, &installed->plan);
    mark_room(kernel, plan, installed, false);
}
