#include "trace/meter/meter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "trace/process/procfs.h"
#include "util/clock.h"
#include "util/memory.h"

/*
 * Hits count from the moment that the tally exists, so all of the probes start together. Gauges
 * are read inside the window at both ends, so that they never count a collection that it lacks.
 */
bool meter__open_window(struct meter *meter, struct error *error)
{
    const struct finding *finding = meter->request.finding;
    pid_t pid = meter->request.pid;
    struct tally tally;
    plan__first_tally(&finding->plan, &tally);
    tally.bias = meter->bias;
    tally.plan = finding->installed.plan;
    tally.serial = meter->serial;
    tally.sends = (meter->request.families & FAMILY_COLLECTIONS ? SENDS_PAUSES : 0) |
                  (meter->request.families & FAMILY_TIMELINE ? SENDS_MOMENTS : 0);
    if (meter->key.runtime == RUNTIME_IO_URING && !kernel__watch_io_uring(meter->kernel, error))
        return false;
    if (plan__gives(&finding->plan, ARG_START) && !kernel__keep_logs(meter->kernel, error))
        return false;
    if (tally.sends && !kernel__listen_for_records(meter->kernel, error))
        return false;
    procfs__read_gauges(pid, &finding->plan.gauges, meter->bias, tally.gauges);
    tally.young_kinds = tally__young_kinds(&tally);
    struct news now;
    if (!kernel__sight(meter->kernel, pid, &now, error))
        return false;
    tally.watched_at = now.time;
    tally.clock_shift = now.clock_shift;
    tally.marks[MARK_WATCHED] = (struct stamp){.time = now.time, .cpu = now.cpu};
    if (!kernel__put_tally(meter->kernel, &meter->key, &tally, error))
        return false;
    procfs__read_gauges(pid, &finding->plan.gauges, meter->bias, meter->window.opening_gauges);
    return true;
}

static bool attach_hot_probes(struct meter *meter, struct error *error)
{
    struct probe_request hot = meter->request;
    hot.families &= FAMILIES_HOT;
    hot.owner = meter->serial;
    return probes__attach(&meter->hot_probes, meter->kernel, &hot, true, error);
}

struct meter *meter__new(struct kernel *kernel, const struct probe_request *request,
                         uint64_t file_start)
{
    static uint32_t serials;
    const struct finding *finding = request->finding;
    struct meter *meter = memory__zeroed(1, sizeof *meter);
    *meter = (struct meter){.kernel = kernel,
                            .key = {request->owner, (uint32_t)request->pid, finding->plan.row},
                            .serial = ++serials,
                            .request = *request,
                            .bias = file_start - finding->link_base,
                            .window = {.plan = &finding->plan, .counted_ns = UNKNOWN}};
    meter->request.families &= ~FAMILIES_HOT | plan__families(&finding->plan);
    meter->window.families = meter->request.families;
    return meter;
}

bool meter__heat(struct meter *meter, double max_overhead, struct error *error)
{
    if (!attach_hot_probes(meter, error))
        return false;
    if (meter->hot_probes.link_count && max_overhead > 0)
        pacer__start(&meter->pacer, max_overhead, clock__now());
    return true;
}

struct meter *meter__start(struct kernel *kernel, const struct probe_request *request,
                           uint64_t file_start, double max_overhead, struct error *error)
{
    struct probe_request with_spins = *request;
    with_spins.families |= FAMILY_SPINS;
    struct meter *meter = meter__new(kernel, &with_spins, file_start);
    if (probes__attach(&meter->probes, kernel, &meter->request, false, error) &&
        meter__open_window(meter, error) && meter__heat(meter, max_overhead, error))
        return meter;
    meter__stop(meter, false);
    return NULL;
}

static bool has_rows(const struct meter *meter)
{
    const struct plan *plan = meter->window.plan;
    return meter->window.families & FAMILIES_HOT || plan->declaration_count ||
           plan__has(plan, EVENT_TASK_END, 0, 0);
}

static struct rows read_rows(const struct meter *meter)
{
    return has_rows(meter) ? kernel__read_rows(meter->kernel, meter->serial) : (struct rows){0};
}

void meter__stop(struct meter *meter, bool gone)
{
    (gone ? probes__discard : probes__detach)(&meter->hot_probes);
    (gone ? probes__discard : probes__detach)(&meter->probes);
    kernel__drop_tally(meter->kernel, &meter->key);
    struct rows rows = read_rows(meter);
    kernel__drop_rows(meter->kernel, &rows);
    free(rows.items);
    collections__free(meter->collections);
    free(meter);
}

uint64_t meter__pace(struct meter *meter)
{
    struct pacer *pacer = &meter->pacer;
    if (!(pacer->limit > 0))
        return UINT64_MAX;
    if (clock__now() < pacer->due)
        return pacer->due;
    struct error error;
    if (!pacer->is_on && !attach_hot_probes(meter, &error))
        return pacer->due = UINT64_MAX; /* the process has gone */
    struct rows rows = read_rows(meter);
    pacer__decide(pacer, rows__hot_hits(&rows, meter->window.plan), clock__now());
    if (!pacer->is_on)
        probes__detach_soon(&meter->hot_probes);
    free(rows.items);
    return pacer->due;
}

struct collection meter__convert(struct meter *meter, const struct detail *detail)
{
    struct tally tally;
    if (!meter->origin.time && kernel__get_tally(meter->kernel, &meter->key, &tally))
        meter->origin = *tally__origin(&tally);
    return tally__to_collection(detail, &meter->origin, meter->window.plan);
}

void meter__keep(struct meter *meter, const struct collection *collection)
{
    if (!meter->collections)
        meter->collections = collections__new();
    meter->records += collections__add(meter->collections, collection);
}

bool meter__read_seen(struct meter *meter, const struct news *sighting, struct tally *tally)
{
    __u64 gauges[GAUGES];
    procfs__read_gauges(meter->request.pid, &meter->window.plan->gauges, meter->bias, gauges);
    if (!kernel__get_tally(meter->kernel, &meter->key, tally))
        return false;
    tally__close(tally, meter->window.plan, sighting, gauges);
    return true;
}

bool meter__read_tally(struct meter *meter, const struct news *ending, struct tally *tally)
{
    __u64 gauges[GAUGES];
    if (!ending)
        procfs__read_gauges(meter->request.pid, &meter->window.plan->gauges, meter->bias, gauges);
    if (!kernel__get_tally(meter->kernel, &meter->key, tally))
        return false;
    if (ending) {
        tally__close(tally, meter->window.plan, ending,
                     tally->sampled_at_exec ? tally->gauges : NULL);
        return true;
    }
    struct news now;
    struct error ignored;
    if (kernel__sight(meter->kernel, meter->request.pid, &now, &ignored)) {
        tally__close(tally, meter->window.plan, &now, now.life == meter->key.life ? gauges : NULL);
        return true;
    }
    /* It has just exited, which closed the window. */
    return kernel__get_tally(meter->kernel, &meter->key, tally);
}

/* A child that went straight on to exec, say, never ran its copy of the runtime. */
bool meter__has_run(const struct meter *meter, const struct tally *tally)
{
    return tally->hits > 0 || (meter->hot_probes.link_count && !meter->window.forked) ||
           !(meter->window.forked || plan__has(meter->window.plan, EVENT_MARK, MARK_INIT_BEGIN, 0));
}

void meter__to_process(struct meter *meter, const struct tally *tally, struct process *process)
{
    struct window *window = &meter->window;
    const struct pacer *pacer = &meter->pacer;
    meter->origin = *tally__origin(tally);
    window->saw_start |= tally__has_init(tally);
    if (pacer->has_rested)
        window->counted_ns = pacer->counted_ns + (pacer->is_on ? clock__now() - pacer->since : 0);
    struct rows rows = read_rows(meter);
    /* A row's name is read when it is made, which fails if the page is only on disk. */
    for (struct kept_row *kept = rows.items; kept && kept < rows.items + rows.count; kept++)
        if (kept->key.name && !*kept->row.name)
            image__read_string(meter->request.image, kept->key.name - meter->bias, kept->row.name,
                               ROW_NAME_SIZE);
    tally__to_process(tally, window, process);
    rows__to_process(&rows, window, process);
    free(rows.items);
    process->pid = meter->key.pid;
    process->life = meter->key.life;
    process->complete &=
        !pacer->has_rested && (!has_rows(meter) || kernel__lost_counts(meter->kernel) == 0);
}

void meter__read_collector(struct snapshot *snapshot)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    snapshot->collector.cpu_ns = clock__read(CLOCK_PROCESS_CPUTIME_ID);
    snapshot->collector.max_rss_bytes = (figure)usage.ru_maxrss * 1024;
}
