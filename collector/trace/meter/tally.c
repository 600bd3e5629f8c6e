#include "trace/meter/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "trace/kernel/perf.h"
#include "util/memory.h"
#include "util/text.h"
#include "util/units.h"

static const struct stamp *mark_or(const struct tally *tally, enum mark mark,
                                   const struct stamp *otherwise)
{
    return tally->marks[mark].time ? &tally->marks[mark] : otherwise;
}

const struct stamp *tally__origin(const struct tally *tally)
{
    return mark_or(tally, MARK_INIT_BEGIN, &tally->marks[MARK_WATCHED]);
}

static const struct stamp *closing(const struct tally *tally)
{
    return mark_or(tally, MARK_EXIT_END, &tally->marks[MARK_GONE]);
}

bool tally__has_init(const struct tally *tally)
{
    return tally->marks[MARK_INIT_BEGIN].time != 0;
}

static struct duration all_collections(const struct tally *tally)
{
    struct duration all = {0};
    for (size_t i = 0; i < MAX_KINDS; i++) {
        const struct duration *kind = &tally->kinds[i].pauses;
        all =
            (struct duration){all.count + kind->count, all.cpu + kind->cpu,
                              all.elapsed + kind->elapsed, figure__max(all.longest, kind->longest)};
    }
    return all;
}

void tally__close(struct tally *tally, const struct plan *plan, const struct news *now,
                  const __u64 gauges[GAUGES])
{
    if (closing(tally)->time)
        return;
    struct duration all = all_collections(tally);
    tally->marks[MARK_GONE] = (struct stamp){now->time, now->cpu, all.elapsed, all.cpu, UNKNOWN};
    for (size_t i = 0; i < GAUGES; i++)
        tally->gauges[i] =
            gauge__renewed(&plan->gauges.of[i], i, tally->gauges[i], gauges ? gauges[i] : UNKNOWN);
}

uint64_t tally__open_pause(const struct tally *tally)
{
    if (tally->open_start)
        return figure__less(closing(tally)->time, tally->open_start);
    figure start = tally->gauges[GAUGE_PAUSE_START];
    if (!is_known(start) || start == 0 || tally->marks[MARK_EXIT_END].time)
        return 0;
    start -= (uint64_t)tally->clock_shift;
    /* Of a pause that began before the watch, nothing says whether it had ended by then. */
    if (start <= tally->last_start || start < tally->marks[MARK_WATCHED].time)
        return 0;
    return figure__less(closing(tally)->time, start);
}

/* The time between two marks that was not spent collecting. */
static struct times between(const struct stamp *begin, const struct stamp *end)
{
    return (struct times){
        figure__less(figure__less(end->cpu, begin->cpu), end->gc_cpu - begin->gc_cpu),
        figure__less(figure__less(end->time, begin->time), end->gc_elapsed - begin->gc_elapsed)};
}

/* Takes `part` out of `rest`. Clocks read a moment apart can make it the larger; it is cut to fit.
 */
static struct times take(struct times *rest, struct times part)
{
    part = (struct times){figure__min(part.cpu_ns, rest->cpu_ns),
                          figure__min(part.elapsed_ns, rest->elapsed_ns)};
    rest->cpu_ns -= part.cpu_ns;
    rest->elapsed_ns -= part.elapsed_ns;
    return part;
}

static struct times times_of(const struct duration *duration)
{
    return (struct times){duration->cpu, duration->elapsed};
}

static bool is_concurrent(const struct tally *tally)
{
    return figure__or(tally->gauges[GAUGE_CONCURRENT], 0) || tally->phases[PHASE_CONCURRENT].count;
}

static bool has_unknown_cpu(const struct tally *tally, const struct plan *plan, size_t kind)
{
    return tally->unclocked ||
           (plan->workers_unseen && (plan->may_be_parallel || tally->kinds[kind].parallel));
}

static void set_times(struct figures *figures, const struct tally *tally, const struct plan *plan)
{
    __auto_type time = &figures->time;
    const struct stamp *begin = tally__origin(tally);
    const struct stamp *end = closing(tally);
    struct times rest = time->total =
        (struct times){figure__less(end->cpu, begin->cpu), figure__less(end->time, begin->time)};

    struct duration all = all_collections(tally);
    if (plan__has(plan, EVENT_PAUSE_END, 0, 0))
        time->gc = take(&rest, (struct times){all.cpu, all.elapsed + tally__open_pause(tally)});
    if (tally__has_init(tally) || tally->marks[MARK_INIT_END].time)
        time->init = take(&rest, between(begin, mark_or(tally, MARK_INIT_END, end)));
    if (tally->marks[MARK_EXIT_BEGIN].time)
        time->exit = take(&rest, between(&tally->marks[MARK_EXIT_BEGIN], end));
    if (plan->profiled && is_known(time->gc.elapsed_ns)) {
        time->retainer_profile = take(&time->gc, times_of(&tally->phases[PHASE_RETAINER]));
        time->heap_census = take(&time->gc, times_of(&tally->phases[PHASE_CENSUS]));
    }
    if (is_concurrent(tally)) {
        time->concurrent_gc = times_of(&tally->phases[PHASE_CONCURRENT]);
        take(&rest, (struct times){figure__less(time->concurrent_gc.cpu_ns, tally->nested_cpu), 0});
        if (plan__has(plan, EVENT_PHASE_END, PHASE_CONCURRENT, SITE_NO_CPU))
            time->concurrent_gc.cpu_ns = UNKNOWN;
    }
    time->mutator = rest;
    if (tally__has_init(tally))
        figures->cost.kernel_cpu_ns =
            figure__min(figure__less(end->system, begin->system), time->total.cpu_ns);
    for (size_t i = 0; i < MAX_KINDS; i++)
        if (has_unknown_cpu(tally, plan, i))
            time->gc.cpu_ns = time->mutator.cpu_ns = UNKNOWN;
}

static int longest_first(const void *left, const void *right)
{
    figure a = ((const struct worst_pause *)left)->elapsed_ns;
    figure b = ((const struct worst_pause *)right)->elapsed_ns;
    return (a < b) - (a > b);
}

static struct worst_pause split(const struct pause *pause, const struct stamp *origin)
{
    figure off_cpu = figure__min(pause->waits.off_cpu, pause->elapsed);
    figure runqueue = figure__min(pause->waits.runqueue, off_cpu);
    return (struct worst_pause){.elapsed_ns = pause->elapsed,
                                .on_cpu_ns = figure__less(pause->elapsed, off_cpu),
                                .runqueue_ns = runqueue,
                                .blocked_ns = figure__less(off_cpu, runqueue),
                                .throttled_ns = figure__min(pause->waits.throttled, runqueue),
                                .faults = pause->waits.faults,
                                .start_ns = figure__less(pause->start, origin->time),
                                .generation = pause->kind == KIND_SYNC ? UNKNOWN : pause->kind,
                                .live_bytes = pause->live,
                                .copied_bytes = pause->copied};
}

static struct worst_pause split_if_clocked(const struct tally *tally, struct pause pause)
{
    if (tally->unclocked)
        pause.waits = (struct waits){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    return split(&pause, tally__origin(tally));
}

static struct census census_of(const __u64 counts[CENSUS_FIGURES], const struct plan *plan)
{
    figure known[CENSUS_FIGURES];
    for (size_t i = 0; i < CENSUS_FIGURES; i++)
        known[i] =
            plan__has(plan, EVENT_CENSUS, i < CENSUS_OBJECTS ? CENSUS_FREE : CENSUS_OBJECTS, 0)
                ? counts[i]
                : UNKNOWN;
    return (struct census){known[0], known[1], known[2], known[3], known[4], known[5]};
}

struct collection tally__to_collection(const struct detail *detail, const struct stamp *origin,
                                       const struct plan *plan)
{
    struct worst_pause pause = split(&detail->pause, origin);
    struct collection collection = {
        .generation = pause.generation,
        .end_ns = figure__less(detail->pause.start + pause.elapsed_ns, origin->time),
        .elapsed_ns = pause.elapsed_ns,
        .cpu_ns = plan->workers_unseen && (plan->may_be_parallel || detail->threads > 1)
                      ? UNKNOWN
                      : detail->cpu,
        .process_cpu_ns = figure__less(detail->process_cpu, origin->cpu),
        .allocated_bytes = detail->allocated,
        .copied_bytes = pause.copied_bytes,
        .live_bytes = pause.live_bytes,
        .faults = detail->faults,
        .faults_before = detail->faults_before,
        .runqueue_ns = pause.runqueue_ns,
        .blocked_ns = pause.blocked_ns,
        .census = census_of(detail->census, plan)};
    for (size_t i = 0; i < MAX_STAGES; i++)
        collection.phase_ns[i] = i < plan->stage_count ? detail->stages[i] : UNKNOWN;
    return collection;
}

static void set_worst_pauses(struct process *process, const struct tally *tally)
{
    for (const struct pause *pause = tally->worst; pause < tally->worst + MAX_WORST; pause++)
        if (pause->elapsed)
            *APPEND(process->worst_pauses, process->worst_pause_count) =
                split_if_clocked(tally, *pause);
    if (process->worst_pauses)
        qsort(process->worst_pauses, process->worst_pause_count, sizeof(struct worst_pause),
              longest_first);
}

static void set_stages(struct process *process, const struct tally *tally, const struct plan *plan)
{
    for (size_t place = 1; place <= MAX_STAGES; place++) {
        for (size_t i = 0; i < plan->stage_count; i++) {
            if (tally->stage_places[i] != place)
                continue;
            struct stage *stage = APPEND(process->stages, process->stage_count);
            text__escape(stage->name, LABEL_SIZE, plan->stages[i]);
            stage->elapsed_ns = tally->stages[place - 1];
        }
    }
}

static struct series series_of(const struct duration *duration)
{
    return (struct series){duration->count, duration->elapsed, duration->longest};
}

static void set_pauses(struct process *process, const struct tally *tally, const struct plan *plan)
{
    __auto_type gc = &process->figures.gc;
    struct duration all = all_collections(tally);
    const struct duration *syncs = &tally->phases[PHASE_SYNC];
    gc->pause_count = all.count + syncs->count;
    gc->pause_ns.total = all.elapsed + syncs->elapsed;
    gc->pause_ns.max = gc->pause_count ? figure__max(all.longest, syncs->longest) : UNKNOWN;
    struct worst_pause parts =
        split_if_clocked(tally, (struct pause){gc->pause_ns.total, .waits = tally->waits});
    gc->pause_ns.on_cpu = parts.on_cpu_ns;
    gc->pause_ns.runqueue = parts.runqueue_ns;
    gc->pause_ns.blocked = parts.blocked_ns;
    gc->pause_ns.throttled = parts.throttled_ns;
    gc->pause_faults = parts.faults;
    if (is_concurrent(tally))
        gc->concurrent = series_of(&tally->phases[PHASE_CONCURRENT]);
    if (figure__or(tally->gauges[GAUGE_CONCURRENT], 0))
        gc->syncs = series_of(syncs);
    gc->census = census_of(tally->census_sums, plan);
    set_stages(process, tally, plan);
    histogram__fill(&process->histogram, tally->histogram);
    process__set_percentiles(process);
    set_worst_pauses(process, tally);
}

static void set_generations(struct process *process, const struct tally *tally,
                            const struct plan *plan)
{
    size_t count =
        figure__min(figure__or(tally->gauges[GAUGE_GENERATIONS], plan->kind_count), MAX_KINDS);
    process->figures.gc.count = 0;
    for (size_t i = count; i < MAX_KINDS; i++)
        if (tally->kinds[i].pauses.count && !plan->kind_count)
            count = i + 1;
    for (size_t i = 0; i < count; i++) {
        const struct kind *kind = &tally->kinds[i];
        struct generation *generation = APPEND(process->generations, process->generation_count);
        *generation = (struct generation){
            .count = kind->collections,
            .pause_count = kind->pauses.count,
            .parallel_count = plan->may_be_parallel ? UNKNOWN : kind->parallel,
            .cpu_ns = has_unknown_cpu(tally, plan, i) ? UNKNOWN : kind->pauses.cpu,
            .elapsed_ns = kind->pauses.elapsed,
            .max_pause_ns = kind->pauses.longest};
        text__escape(generation->name, LABEL_SIZE,
                     plan->kind_count ? plan->kinds[i] : units__plain(i).text);
        process->figures.gc.count += generation->count;
    }
}

/* Only a major collection sees all of the heap. */
static void set_residency(struct figures *figures, const struct tally *tally, unsigned major_kinds)
{
    struct kind major = {0};
    for (const struct kind *kind = tally->kinds; major_kinds; kind++, major_kinds >>= 1) {
        if (!(major_kinds & 1))
            continue;
        major.collections += kind->collections;
        major.live_sum = figure__plus(major.live_sum, kind->live_sum);
        major.max_live = figure__max(major.max_live, kind->max_live);
        major.max_slop = figure__max(major.max_slop, kind->max_slop);
        major.max_large = figure__max(major.max_large, kind->max_large);
        major.max_compact = figure__max(major.max_compact, kind->max_compact);
    }
    __auto_type gc = &figures->gc;
    gc->major_count = major.collections;
    /* Where the heap is described at the end of a cycle, none may have ended yet. */
    if (!gc->major_count || (major.live_sum == 0 && major.max_slop == 0))
        return;
    gc->cumulative_live_bytes = major.live_sum;
    gc->max_live_bytes = major.max_live;
    gc->max_slop_bytes = major.max_slop;
    gc->max_large_objects_bytes = major.max_large;
    gc->max_compact_bytes = major.max_compact;
}

/* Whether the runtime keeps this figure in a variable, and so from its start. */
static bool is_kept(const struct window *window, enum gauge_name name)
{
    return window->plan->gauges.of[name].operand.size != 0;
}

/* GHC's forkProcess starts the child's GC statistics afresh, but not its other counters. */
static bool was_reset(const struct tally *tally, const struct window *window, enum gauge_name name)
{
    return window->forked && name >= GAUGE_COLLECTIONS && name <= GAUGE_PEAK_MEMORY &&
           window->plan->resets_at_fork &&
           tally->gauges[GAUGE_COLLECTIONS] <
               figure__plus(window->opening_gauges[GAUGE_COLLECTIONS],
                            all_collections(tally).count);
}

static figure gained(const struct tally *tally, const struct window *window, enum gauge_name name)
{
    bool from_zero = !is_kept(window, name) || (window->saw_start && !window->forked) ||
                     was_reset(tally, window, name);
    return figure__less(tally->gauges[name], from_zero ? 0 : window->opening_gauges[name]);
}

/* The runtime's own total where it keeps one, else the sum over collections and what was fed. */
static figure total_of(const struct tally *tally, const struct window *window, enum gauge_name name,
                       enum argument_name argument, figure sum)
{
    if (is_kept(window, name) || !plan__gives(window->plan, argument))
        return gained(tally, window, name);
    return figure__plus(sum, figure__or(tally->gauges[name], 0));
}

static void set_lifetime(struct figures *figures, const struct tally *tally,
                         const struct window *window)
{
    figure kept[GAUGES];
    for (size_t i = 0; i < GAUGES; i++)
        kept[i] = is_kept(window, i) && tally->gauges[i] < ABSURD ? tally->gauges[i] : UNKNOWN;
    __auto_type lifetime = &figures->lifetime;
    lifetime->count = kept[GAUGE_COLLECTIONS];
    lifetime->major_count = kept[GAUGE_MAJOR_COLLECTIONS];
    lifetime->allocated_bytes = kept[GAUGE_ALLOCATED];
    lifetime->copied_bytes = kept[GAUGE_COPIED];
    if (lifetime->major_count) {
        lifetime->max_live_bytes = kept[GAUGE_MAX_LIVE];
        lifetime->max_slop_bytes = kept[GAUGE_MAX_SLOP];
    }
    if (lifetime->count) {
        lifetime->max_memory_bytes = kept[GAUGE_PEAK_MEMORY];
        lifetime->fragmentation_bytes =
            figure__less(kept[GAUGE_PEAK_USABLE], kept[GAUGE_PEAK_USED]);
    }
}

static void set_bytes(struct figures *figures, const struct tally *tally,
                      const struct window *window)
{
    __auto_type gc = &figures->gc;
    const __u64 *gauges = tally->gauges;
    gc->allocated_bytes = total_of(tally, window, GAUGE_ALLOCATED, ARG_ALLOCATED, tally->allocated);
    gc->copied_bytes = total_of(tally, window, GAUGE_COPIED, ARG_COPIED, tally->copied);
    gc->parallel.copied_bytes = gained(tally, window, GAUGE_PARALLEL_COPIED);
    gc->parallel.max_copied_bytes = gained(tally, window, GAUGE_MOST_COPIED);
    gc->parallel.balanced_copied_bytes = gained(tally, window, GAUGE_BALANCED_COPIED);
    gc->freed_objects = gained(tally, window, GAUGE_OBJECTS);
    /* Only with records is the heap read at every collection. */
    if (tally__has_init(tally) && window->families & FAMILY_COLLECTIONS &&
        plan__gives(window->plan, ARG_ALLOCATED))
        gc->allocated_after_last_bytes = figure__less(gc->allocated_bytes, tally->allocated);
    if (figures->lifetime.count == 0)
        return;
    gc->before_bytes = gauges[GAUGE_BEFORE];
    gc->live_bytes = figure__or(gauges[GAUGE_LIVE], gc->count ? tally->live : UNKNOWN);
    gc->memory_bytes = gauges[GAUGE_MEMORY];
    /* The runtime's peak, and the fragmentation at that peak, count if the window reached it. */
    if (window->saw_start || gauges[GAUGE_PEAK_MEMORY] == gc->memory_bytes ||
        figure__or(gained(tally, window, GAUGE_PEAK_MEMORY), 0) > 0) {
        gc->max_memory_bytes = gauges[GAUGE_PEAK_MEMORY];
        gc->fragmentation_bytes = figure__less(gauges[GAUGE_PEAK_USABLE], gauges[GAUGE_PEAK_USED]);
    }
}

static void set_scheduler(struct figures *figures, const struct tally *tally,
                          const struct window *window)
{
    const __u64 *gauges = tally->gauges;
    if (window->saw_start || is_kept(window, GAUGE_TASKS)) {
        figures->tasks.total = gauges[GAUGE_TASKS];
        figures->tasks.workers = gauges[GAUGE_WORKERS];
        figures->tasks.bound = figure__less(gauges[GAUGE_TASKS], gauges[GAUGE_WORKERS]);
        figures->tasks.peak_workers = gauges[GAUGE_PEAK_WORKERS];
    }
    figures->tasks.capabilities = gauges[GAUGE_CAPABILITIES];

    __auto_type sparks = &figures->sparks;
    sparks->converted = gained(tally, window, GAUGE_SPARKS_CONVERTED);
    sparks->overflowed = gained(tally, window, GAUGE_SPARKS_OVERFLOWED);
    sparks->dud = gained(tally, window, GAUGE_SPARKS_DUD);
    sparks->collected = gained(tally, window, GAUGE_SPARKS_COLLECTED);
    sparks->fizzled = gained(tally, window, GAUGE_SPARKS_FIZZLED);
    sparks->total = figure__plus(gained(tally, window, GAUGE_SPARKS_CREATED),
                                 figure__plus(sparks->overflowed, sparks->dud));
}

static void set_outcome(struct process *process, const struct tally *tally,
                        const struct window *window)
{
    struct figures *figures = &process->figures;
    /* The runtime's own count shows what no probe saw. One may straddle a late start. */
    figure straddling = window->saw_start ? 0 : 1;
    figure unseen = figure__less(gained(tally, window, GAUGE_COLLECTIONS),
                                 figure__plus(figures->gc.count, straddling));
    figures->lost_events = figure__max(tally->lost, figure__or(unseen, 0));
    if (window->exited && WIFSIGNALED(window->status))
        figures->exit.signal = WTERMSIG(window->status);
    else if (window->exited)
        figures->exit.code = WEXITSTATUS(window->status);
    bool gauges_read =
        !is_kept(window, GAUGE_ALLOCATED) || is_known(tally->gauges[GAUGE_ALLOCATED]);
    process->saw_start = window->saw_start;
    process->complete = window->saw_start && is_known(figures->exit.code) && gauges_read &&
                        figures->lost_events == 0;
    figures->unmatched_events = tally->unmatched + (window->exited && tally->open_start);
    if (window->families & FAMILIES_HOT)
        figures->cost.counted_ns =
            figure__min(figure__or(window->counted_ns, figures->time.total.elapsed_ns),
                        figures->time.total.elapsed_ns);
    figures->cost.probe_hits = tally->hits;
    if (tally->timed_hits)
        figures->cost.program_ns_per_hit = tally->timed_ns / tally->timed_hits;
}

void tally__to_process(const struct tally *tally, const struct window *window,
                       struct process *process)
{
    const struct plan *plan = window->plan;
    process__init(process);
    text__escape(process->runtime.name, LABEL_SIZE, plan->runtime);
    text__escape(process->runtime.version, LABEL_SIZE, plan->version);
    text__escape(process->runtime.variant, LABEL_SIZE, plan->variant);
    text__escape(process->runtime.report, LABEL_SIZE, plan->report);
    set_times(&process->figures, tally, plan);
    set_lifetime(&process->figures, tally, window);
    if (plan__has(plan, EVENT_PAUSE_END, 0, 0)) {
        set_pauses(process, tally, plan);
        set_generations(process, tally, plan);
        set_residency(&process->figures, tally,
                      plan->major_kinds ? plan->major_kinds : 1U << process->generation_count >> 1);
        set_bytes(&process->figures, tally, window);
    }
    set_scheduler(&process->figures, tally, window);
    set_outcome(process, tally, window);
    perf__to_process(tally, plan, process);
}
