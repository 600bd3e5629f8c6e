#include <assert.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/watch/watch_private.h"
#include "util/clock.h"
#include "util/memory.h"

static int by_pid(const void *left, const void *right)
{
    return ((const struct subject *)left)->pid - ((const struct subject *)right)->pid;
}

struct subject *watch__find(const struct watch *watch, pid_t pid)
{
    struct subject **found = tfind(&(struct subject){.pid = pid}, &watch->subjects, by_pid);
    return found ? *found : NULL;
}

struct visitor {
    void (*visit)(struct watch *, struct subject *, void *);
    struct watch *watch;
    void *context;
};

static void visit_node(const void *node, VISIT order, void *context)
{
    const struct visitor *visitor = context;
    if (order == postorder || order == leaf)
        visitor->visit(visitor->watch, *(struct subject *const *)node, visitor->context);
}

void watch__each(struct watch *watch, void (*visit)(struct watch *, struct subject *, void *),
                 void *context)
{
    twalk_r(watch->subjects, visit_node, &(struct visitor){visit, watch, context});
}

void watch__remove(struct watch *watch, struct subject *subject, const struct news *ending)
{
    watch__end_meters(watch, subject, ending);
    leash__free(&subject->leash);
    tdelete(subject, &watch->subjects, by_pid);
    free(subject);
}

static struct subject *add_subject(struct watch *watch, const struct news *item)
{
    struct subject *subject = watch__find(watch, (pid_t)item->pid);
    if (subject)
        watch__remove(watch, subject, item);
    subject = memory__zeroed(1, sizeof *subject);
    *subject = (struct subject){.pid = (pid_t)item->pid, .life = item->life};
    snprintf(subject->command, sizeof subject->command, "%s", item->command);
    memory__check(tsearch(subject, &watch->subjects, by_pid));
    return subject;
}

static void on_news(void *context, const struct news *item)
{
    struct watch *watch = context;
    struct subject *subject = watch__find(watch, (pid_t)item->pid);
    switch (item->kind) {
    case NEWS_FORK:
        if (!watch->options.descendants) {
            watch->needs_sweep = true;
            watch->settle_at = clock__now();
            break;
        }
        subject = add_subject(watch, item);
        subject->forked = true;
        watch__unsettle(watch, subject, item->is_traced);
        break;
    case NEWS_EXEC:
        watch->execs++;
        if (!subject || subject->life != item->life)
            watch__unsettle(watch, add_subject(watch, item), item->is_traced);
        break;
    case NEWS_LIBRARY:
        if (item->signal)
            *APPEND(watch->brakes, watch->brake_count) = *item;
        else if (subject)
            watch__unsettle(watch, subject, false);
        break;
    case NEWS_RECALL:
        if (subject)
            leash__recall(&subject->leash, subject->pid);
        break;
    case NEWS_EXIT:
        if (subject)
            watch__remove(watch, subject, item);
        break;
    default:
        break;
    }
}

static struct meter *find_meter(const struct watch *watch, const struct tally_key *key,
                                struct happening *happening)
{
    const struct subject *subject = watch__find(watch, (pid_t)key->pid);
    if (!subject || subject->life != key->life || key->runtime >= RUNTIME_COUNT ||
        !subject->meters[key->runtime])
        return NULL;
    struct meter *meter = subject->meters[key->runtime];
    *happening =
        (struct happening){subject->pid, .command = subject->command, .plan = meter->window.plan};
    return meter;
}

static void on_detail(void *context, const struct detail *detail)
{
    struct watch *watch = context;
    struct happening happening;
    struct meter *meter = find_meter(watch, &detail->key, &happening);
    if (!meter)
        return;
    struct collection collection = meter__convert(meter, detail);
    if (watch->options.on_collection) {
        watch->options.on_collection(&collection, watch->options.context);
        meter->records++;
    } else {
        meter__keep(meter, &collection);
    }
    happening.thread = (pid_t)detail->thread;
    happening.time_ns = detail->pause.start;
    happening.pause = &collection;
    if (watch->options.on_happening)
        watch->options.on_happening(&happening, watch->options.happening_context);
}

static void on_moment(void *context, const struct moment *moment)
{
    static const char *const phases[PHASES] = {"retainer profile", "heap census", "concurrent GC",
                                               "sync"};
    struct watch *watch = context;
    struct happening happening;
    if (!watch->options.on_happening || !find_meter(watch, &moment->key, &happening))
        return;
    happening.thread = (pid_t)moment->thread;
    happening.time_ns = moment->time;
    happening.fiber = moment->fiber;
    happening.begins = moment->event == EVENT_SPAN_BEGIN || moment->event == EVENT_PHASE_BEGIN ||
                       moment->event == EVENT_WORKER_BEGIN;
    happening.name = "GC work";
    happening.event = moment->event;
    happening.drops = moment->drops;
    if (moment->event == EVENT_STAGE)
        happening.name = happening.plan->stages[moment->which];
    if (moment->event == EVENT_SPAN_BEGIN || moment->event == EVENT_SPAN_END)
        happening.name = happening.plan->declarations[moment->which - ROW_METRICS].name;
    if (moment->event == EVENT_PHASE_BEGIN || moment->event == EVENT_PHASE_END)
        happening.name = phases[moment->which];
    watch->options.on_happening(&happening, watch->options.happening_context);
}

static void pace(struct watch *watch, struct subject *subject, void *earliest)
{
    (void)watch;
    for (size_t row = 0; row < RUNTIME_COUNT; row++) {
        uint64_t due = subject->meters[row] ? meter__pace(subject->meters[row]) : UINT64_MAX;
        if (due < *(uint64_t *)earliest)
            *(uint64_t *)earliest = due;
    }
}

void watch__wait(struct watch *watch, struct pollfd *fds, size_t count, int timeout_ms)
{
    assert(count <= MAX_WAIT_FDS);
    struct pollfd all[MAX_WAIT_FDS + KERNEL_POLL_FDS];
    for (size_t i = 0; i < count; i++)
        all[i] = fds[i];
    kernel__poll_fds(watch->kernel, all + count);
    unsigned limit = (unsigned)timeout_ms;
    if (watch->has_records && limit > DETAIL_MS)
        limit = DETAIL_MS;
    if (watch->settle_at && limit > SETTLE_MS)
        limit = SETTLE_MS;
    uint64_t due = UINT64_MAX;
    if (watch->options.max_overhead > 0)
        watch__each(watch, pace, &due);
    if (due != UINT64_MAX)
        limit = figure__min(limit, figure__less(due, clock__now()) / NS_PER_MS + 1);
    poll(all, count + KERNEL_POLL_FDS, (int)limit);
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[i].revents;

    kernel__read_details(watch->kernel);
    bool settled = watch->settle_at && clock__now() >= watch->settle_at;
    kernel__read_news(watch->kernel);
    if (settled || watch->needs_sweep) {
        watch__each(watch, watch__settle, NULL);
        watch->settle_at = 0;
        watch->needs_sweep = false;
    }
}

struct watch *watch__open(const struct watch_options *options, struct error *error)
{
    bool detail = options->families & FAMILY_COLLECTIONS;
    if (detail && !options->on_collection && !collections__prepare(error))
        return NULL;
    struct watch *watch = memory__zeroed(1, sizeof *watch);
    watch->options = *options;
    watch->io_uring.plan = *io_uring__plan();
    watch->kernel = kernel__open(
        &(struct kernel_options){detail, options->descendants, on_news, on_detail, on_moment, watch,
                                 .io_uring = options->families & FAMILY_IO,
                                 .perf_only = options->first_thread_is_gone},
        error);
    if (watch->kernel)
        return watch;
    free(watch);
    return NULL;
}

bool watch__expect(struct watch *watch, pid_t pid, struct error *error)
{
    struct news sighting;
    return kernel__sight(watch->kernel, pid, &sighting, error) && add_subject(watch, &sighting);
}

bool watch__is_empty(const struct watch *watch)
{
    return watch->subjects == NULL;
}

size_t watch__execs(const struct watch *watch)
{
    return watch->execs;
}

size_t watch__refusals(const struct watch *watch)
{
    return watch->refusals;
}

void watch__close(struct watch *watch)
{
    if (!watch)
        return;
    struct snapshot rest;
    watch__finish(watch, &rest);
    snapshot__free(&rest);
    kernel__close(watch->kernel);
    free(watch->brakes);
    free(watch);
}
