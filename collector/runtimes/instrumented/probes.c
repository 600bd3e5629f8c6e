/* Turns each of the header's probes into a site. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtimes/instrumented/instrumented.h"
#include "util/memory.h"

struct meaning {
    const char *name;
    enum event event;
    unsigned which;
    /* For each argument of the probe, the site's argument that it becomes, as a digit. */
    const char *places;
    enum family family;
    unsigned row;
};

#define SCHED(name, cell, places)                                                                  \
    {                                                                                              \
        "sched_" name, EVENT_ADD, cell, places, FAMILY_SCHED, ROW_PROCESSOR                        \
    }
#define IO(name, cell, places)                                                                     \
    {                                                                                              \
        "io_" name, EVENT_ADD, cell, places, FAMILY_IO, ROW_PROCESSOR                              \
    }
#define BASIC(name, event, which, places)                                                          \
    {                                                                                              \
        name, event, which, places, FAMILY_BASIC, 0                                                \
    }

_Static_assert(ARG_KIND == 0 && ARG_ALLOCATED == 3 && ARG_COPIED == 4 && ARG_SLOP == 6 &&
                   ARG_VALUES == 3,
               "the digits below");

static const struct meaning meanings[] = {
    BASIC("init_begin", EVENT_MARK, MARK_INIT_BEGIN, ""),
    BASIC("init_end", EVENT_MARK, MARK_INIT_END, ""),
    BASIC("exit_begin", EVENT_MARK, MARK_EXIT_BEGIN, ""),
    BASIC("exit_end", EVENT_MARK, MARK_EXIT_END, ""),
    BASIC("task_begin", EVENT_TASK_BEGIN, 0, "0"),
    BASIC("task_end", EVENT_TASK_END, 0, "0"),
    BASIC("capabilities", EVENT_GAUGES, GAUGE_CAPABILITIES, "0"),
    BASIC("sparks", EVENT_GAUGES, GAUGE_SPARKS_CREATED, "012345"),
    BASIC("allocated", EVENT_GAUGES, GAUGE_ALLOCATED, "0"),
    BASIC("memory", EVENT_GAUGES, GAUGE_MEMORY, "01"),
    BASIC("gc_begin", EVENT_PAUSE_BEGIN, 0, ""),
    BASIC("gc_end", EVENT_PAUSE_END, 0, "03456"),
    BASIC("gc_worker_begin", EVENT_WORKER_BEGIN, 0, ""),
    BASIC("gc_worker_end", EVENT_WORKER_END, 0, "4"),
    BASIC("gc_phase__", EVENT_STAGE, 0, ""),
    BASIC("gc_space", EVENT_CENSUS, CENSUS_FREE, "012"),
    BASIC("gc_objects", EVENT_CENSUS, CENSUS_OBJECTS, "012"),
    BASIC("retainer_profile_begin", EVENT_PHASE_BEGIN, PHASE_RETAINER, ""),
    BASIC("retainer_profile_end", EVENT_PHASE_END, PHASE_RETAINER, ""),
    BASIC("heap_census_begin", EVENT_PHASE_BEGIN, PHASE_CENSUS, ""),
    BASIC("heap_census_end", EVENT_PHASE_END, PHASE_CENSUS, ""),
    BASIC("begin__", EVENT_SPAN_BEGIN, 0, ""),
    BASIC("end__", EVENT_SPAN_END, 0, ""),
    BASIC("fiber_begin__", EVENT_SPAN_BEGIN, 0, "0"),
    BASIC("fiber_end__", EVENT_SPAN_END, 0, "0"),
    {"spin", EVENT_ADD, CELL_HITS, "0123", FAMILY_SPINS, ROW_SPIN},
    {"record__", EVENT_ADD, CELL_HITS, "3", FAMILY_COUNTERS, 0},
    SCHED("push", CELL_PUSH, "01345"),
    SCHED("pop", CELL_POP, "013456"),
    SCHED("pop_failed", CELL_POP_FAILED, "0134"),
    SCHED("halt", CELL_HALT, "01"),
    SCHED("cancel", CELL_CANCEL, "01"),
    SCHED("wake", CELL_WAKE, "01"),
    SCHED("exit", CELL_EXIT, "01"),
    IO("alloc", CELL_ALLOC, "013"),
    IO("oom", CELL_OOM, "01"),
    IO("revoke", CELL_REVOKE, "01"),
    IO("block", CELL_BLOCK, "01"),
    IO("submit", CELL_SUBMIT, "013"),
    IO("flush", CELL_FLUSH, "01"),
    IO("enter", CELL_ENTER, "013456"),
    IO("poller_sleep", CELL_POLLER_SLEEP, "01"),
};

/* `subject` is what follows a name that ends in "__", and otherwise NULL. */
static const struct meaning *find_meaning(const char *name, const char **subject)
{
    for (const struct meaning *meaning = meanings; meaning < meanings + COUNT_OF(meanings);
         meaning++) {
        size_t length = strlen(meaning->name);
        bool is_prefix = meaning->name[length - 1] == '_';
        if (strncmp(name, meaning->name, length + !is_prefix) != 0)
            continue;
        *subject = is_prefix ? name + length : NULL;
        return meaning;
    }
    return NULL;
}

static bool name_stage(struct plan *plan, struct site *site, const char *name, struct error *error)
{
    while (site->which < plan->stage_count &&
           strncmp(plan->stages[site->which], name, NAME_SIZE - 1) != 0)
        site->which++;
    if (site->which == MAX_STAGES)
        return error__set(error, "its phase '%s' is past the limit of %d names", name, MAX_STAGES);
    if (site->which == plan->stage_count)
        snprintf(plan->stages[plan->stage_count++], NAME_SIZE, "%s", name);
    return true;
}

static bool name_row(const struct plan *plan, struct site *site, const char *name,
                     struct error *error)
{
    int index = instrumented__find(plan, name);
    if (index < 0)
        return error__set(error, "'%s' has a probe but no declaration; declare it at file scope",
                          name);
    enum event declared = plan->declarations[index].event;
    if ((declared == EVENT_SPAN_BEGIN) != (site->event != EVENT_ADD))
        return error__set(error, "'%s' is used both as a span and with RTS_RECORD; keep to one",
                          name);
    site->row = ROW_METRICS + index;
    if (site->event == EVENT_ADD)
        site->event = declared;
    return true;
}

static void feed_gauges(struct site *site)
{
    for (size_t i = 0; i < GAUGE_SPARKS_FIZZLED - GAUGE_SPARKS_CREATED + 1; i++)
        site->targets[i] = site->which + i;
    if (site->which != GAUGE_MEMORY)
        return;
    site->arguments[2] = site->arguments[3] = site->arguments[0];
    site->targets[1] = GAUGE_PEAK_USED;
    site->targets[2] = GAUGE_PEAK_USABLE;
    site->targets[3] = GAUGE_PEAK_MEMORY;
}

/* Sets a bit in `unreadable` for each of the site's arguments that is well formed, but out of
 * reach. */
static bool read_arguments(struct plan *plan, const struct binary *binary,
                           const struct sdt_probe *probe, const char *places, unsigned *unreadable,
                           struct error *error)
{
    struct site *site = &plan->sites[plan->site_count - 1].site;
    for (size_t i = 0; places[i]; i++) {
        int place = places[i] - '0';
        if ((site->arguments[place] = sdt_probe__argument(probe, binary, i)).size)
            continue;
        struct sdt_text text = sdt_probe__text(probe, i);
        int length = (int)(text.end - text.at);
        if (!memchr(text.at, '@', (size_t)length))
            return error__set(error, "the note for '%s' has malformed arguments; build it again",
                              probe->name);
        char gap[sizeof plan->gaps[0]];
        snprintf(gap, sizeof gap,
                 "what rests on argument %zu of %.40s: %.*s is not a constant, a general register, "
                 "or memory at registers or at one known symbol",
                 i + 1, probe->name, length < 40 ? length : 40, text.at);
        plan__add_gap(plan, gap);
        *unreadable |= 1U << place;
    }
    return true;
}

static bool add_probe(struct plan *plan, const struct binary *binary, const struct sdt_probe *probe,
                      unsigned unreadable[PLAN_MAX_SITES], struct error *error)
{
    const char *subject;
    const struct meaning *meaning = find_meaning(probe->name, &subject);
    if (!meaning)
        return error__set(error,
                          "it has a probe '%s' that this rtscope does not know; upgrade rtscope",
                          probe->name);
    struct planned_site *planned =
        plan__add_probe(plan, binary, probe, meaning->event, meaning->which);
    if (!planned)
        return error__set(error, "the note for '%s' is malformed, or past the limit of %d sites",
                          probe->name, PLAN_MAX_SITES);
    struct site *site = &planned->site;
    planned->family = meaning->family;
    site->row = meaning->row;
    if (!read_arguments(plan, binary, probe, meaning->places, &unreadable[plan->site_count - 1],
                        error))
        return false;
    if (site->event == EVENT_PAUSE_END)
        site->flags = SITE_COUNTS;
    if (site->event == EVENT_PAUSE_END && plan->kind_count == 0)
        plan__add_kind(plan, "0", true);
    plan->profiled |= site->event == EVENT_PHASE_BEGIN;
    if (subject && site->event == EVENT_STAGE)
        return name_stage(plan, site, subject, error);
    return !subject || name_row(plan, site, subject, error);
}

enum verdict instrumented__examine(const struct binary *binary, struct plan *plan,
                                   struct error *error)
{
    if (!binary__section(binary, ".note.rtscope"))
        return VERDICT_ABSENT;
    struct sdt_probes probes = {0};
    unsigned unreadable[PLAN_MAX_SITES] = {0};
    bool sound = instrumented__read_declarations(binary, plan, error) &&
                 notes__read_probes(binary, &probes, error);
    for (size_t i = 0; sound && i < probes.count; i++)
        if (strcmp(probes.items[i].provider, "rtscope") == 0)
            sound = add_probe(plan, binary, &probes.items[i], unreadable, error);
    free(probes.items);
    if (!sound || !instrumented__withhold(plan, unreadable, error))
        return VERDICT_REFUSED;
    for (size_t i = 0; i < plan->site_count; i++)
        if (plan->sites[i].site.event == EVENT_GAUGES)
            feed_gauges(&plan->sites[i].site);
    return plan->site_count ? VERDICT_FOUND : VERDICT_ABSENT;
}
