#include "gate/policy.h"

#include <string.h>

#include "util/clock.h"
#include "util/memory.h"

#define KIB 1024.0
/* Shared machines change speed by tens of percent from one sitting to the next. */
#define DRIFT_SHARE 0.5

/*
 * What a program does repeats closely. What its collector does depends on where each collection
 * happens to fall, which a harmless change can move, and so gets more room.
 */
static const struct standard {
    const char *name;
    double steady_share; /* if the metric repeats */
    double noisy_share;  /* if the program has nothing that does; 0 is never gated */
    double floor;        /* a smaller change is nothing, whatever share it is */
} standards[] = {
    {ALLOCATION, 0.01, 0.05, KIB},
    {"gc.copied_bytes", 0.10, 0.20, 256 * KIB},
    {"gc.max_live_bytes", 0.20, 0.50, 1024 * KIB},
    {"gc.max_memory_bytes", 0.20, 0.50, 4096 * KIB},
    {"gc.count", 0.05, 0.10, 2},
    {DECLARED_PREFIX, 0.02, 0.10, 2},
    {"time.gc.cpu_ns", 0, 0.10, NS_PER_MS},
    {"time.total.cpu_ns", 0, 0.10, 2 * NS_PER_MS},
    {.name = "time.total.elapsed_ns"},
    {.name = "time.concurrent_gc.elapsed_ns"},
    {.name = "gc.pause_ns.total"},
    {.name = "gc.pause_ns.p99"},
    {.name = "gc.pause_ns.max"},
};

bool policy__is_timed(const struct readings *metric)
{
    return metric->unit != UNIT_COUNT && metric->unit != UNIT_BYTES;
}

static bool is_declared(const char *name)
{
    return strncmp(name, DECLARED_PREFIX, strlen(DECLARED_PREFIX)) == 0;
}

size_t policy__place(const struct readings *metric)
{
    for (size_t i = 0; i < COUNT_OF(standards); i++)
        if (strcmp(is_declared(metric->name) ? DECLARED_PREFIX : metric->name, standards[i].name) ==
            0)
            return i;
    return SIZE_MAX;
}

static struct standard standard_for(const struct readings *metric)
{
    size_t place = policy__place(metric);
    if (place == SIZE_MAX || metric->worse == WORSE_NEITHER)
        return (struct standard){0};
    struct standard standard = standards[place];
    if (is_declared(metric->name) && metric->kind != METRIC_SUM)
        standard.steady_share = standard.noisy_share;
    return standard;
}

/* These compile, size their heaps and start collections by the clock. */
static bool is_paced_by_time(const struct program *program)
{
    static const char *const runtimes[] = {"hotspot", "go", "v8"};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (strcasecmp(program->runtime, runtimes[i]) == 0)
            return true;
    return false;
}

bool policy__drifts(const struct program *program, const struct readings *metric)
{
    return policy__is_timed(metric) ||
           (is_paced_by_time(program) && strcmp(metric->name, ALLOCATION) != 0);
}

size_t policy__runs_to_fail(const struct program *program, const struct readings *metric)
{
    return strcmp(metric->name, ALLOCATION) == 0 && !is_paced_by_time(program) ? 1 : RUNS_TO_TRUST;
}

double policy__margin(struct tolerance tolerance, struct sample old)
{
    return fmax(tolerance.share * judge__summary(old).centre, tolerance.amount);
}

static bool is_always_known(struct sample sample)
{
    for (size_t i = 0; i < sample.count; i++)
        if (isnan(sample.values[i]))
            return false;
    return true;
}

static bool repeats(const struct readings *metric, size_t runs)
{
    struct standard standard = standard_for(metric);
    struct sample sample = {metric->values, runs};
    struct tolerance tolerance = {standard.steady_share, standard.floor};
    return standard.steady_share > 0 && is_always_known(sample) &&
           judge__repeats(sample, policy__margin(tolerance, sample));
}

bool policy__is_steady(const struct program *program, size_t runs)
{
    /* Its allocation may repeat, but does not settle what its collector does. */
    if (is_paced_by_time(program))
        return false;
    const struct readings *allocation = program__find(program, ALLOCATION);
    if (allocation && allocation->values[0] > 0)
        return repeats(allocation, runs);
    /* Three collections every time says little: the work could double within the floor. */
    for (size_t i = 0; i < program->metric_count; i++) {
        const struct readings *metric = &program->metrics[i];
        if (metric->kind == METRIC_SUM && !policy__drifts(program, metric) &&
            repeats(metric, runs) &&
            metric->values[0] * standard_for(metric).steady_share >= standard_for(metric).floor)
            return true;
    }
    return false;
}

bool policy__tolerance(const struct program *program, size_t runs, const struct readings *metric,
                       enum timing timing, struct tolerance *tolerance)
{
    struct standard standard = standard_for(metric);
    *tolerance = (struct tolerance){standard.noisy_share, standard.floor};
    struct sample sample = {metric->values, runs};
    if (standard.noisy_share == 0 || !is_always_known(sample))
        return false;
    bool drifts = policy__drifts(program, metric);
    /* A runtime's own times, and the counts of a JIT compiler, are gated only on request. */
    if (drifts && is_declared(metric->name))
        return false;
    if (policy__is_steady(program, runs)) {
        tolerance->share = standard.steady_share;
        return !drifts && repeats(metric, runs);
    }
    if (!drifts || timing == TIMING_INTERLEAVED)
        return true;
    tolerance->share = DRIFT_SHARE;
    /* Load can treble a concurrent collector's heap and halve its count, so it shows as spread. */
    bool is_calm =
        metric->kind == METRIC_SUM && judge__repeats(sample, policy__margin(*tolerance, sample));
    return timing == TIMING_SAVED && (policy__is_timed(metric) || is_calm);
}
