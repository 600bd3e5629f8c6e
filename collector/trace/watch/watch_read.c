/* Turns the meters of watched processes into a snapshot. */
#include "trace/watch/watch_private.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"

static struct process *add_process(struct snapshot *snapshot, const struct subject *subject,
                                   struct meter *meter, const struct tally *tally)
{
    struct process *process = APPEND(snapshot->processes, snapshot->process_count);
    meter__to_process(meter, tally, process);
    text__escape(process->command, sizeof process->command, subject->command);
    process->figures.cost.held_ns = subject->held_ns;
    return process;
}

static void hand_over_records(const struct watch *watch, struct meter *meter,
                              struct process *process)
{
    if (!(meter->window.families & FAMILY_COLLECTIONS))
        return;
    figure dropped = figure__less(figure__or(process->figures.gc.pause_count, 0), meter->records);
    process->figures.lost_events += dropped;
    process->complete &= dropped == 0;
    if (!watch->options.on_collection)
        process->collections = meter->collections ? meter->collections : collections__new();
    meter->collections = NULL;
}

static bool is_worth_reporting(const struct watch *watch, const struct subject *subject,
                               const struct meter *meter, const struct tally *tally)
{
    /* A runtime's own I/O probes tell more than the kernel can. */
    if (meter->key.runtime == RUNTIME_IO_URING) {
        const struct meter *own = subject->meters[RUNTIME_INSTRUMENTED];
        bool is_alone = !watch->options.descendants && subject->runtimes == 1;
        return (tally->hits > 0 || is_alone) && !(own && own->window.families & FAMILY_IO);
    }
    return !watch->options.descendants || meter__has_run(meter, tally);
}

void watch__end_meters(struct watch *watch, struct subject *subject, const struct news *ending)
{
    bool exited = ending && ending->kind == NEWS_EXIT;
    for (size_t row = 0; row < RUNTIME_COUNT; row++) {
        struct meter *meter = subject->meters[row];
        if (!meter)
            continue;
        meter->window.exited = exited;
        meter->window.status = exited ? (int)ending->status : 0;
        struct tally tally;
        bool read = meter__read_tally(meter, ending, &tally);
        kernel__drop_tally(watch->kernel, &meter->key);
        meter->origin = read ? *tally__origin(&tally) : meter->origin;
        kernel__read_details(watch->kernel);
        if (read && is_worth_reporting(watch, subject, meter, &tally))
            hand_over_records(watch, meter, add_process(&watch->ended, subject, meter, &tally));
        subject->meters[row] = NULL;
        meter__stop(meter, exited);
    }
}

static void note_pause(struct watch *watch, struct subject *subject, void *in_pause)
{
    (void)watch;
    struct tally tally;
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (subject->meters[row] && meter__read_tally(subject->meters[row], NULL, &tally))
            *(bool *)in_pause |= tally__open_pause(&tally) > NS_PER_MS;
}

bool watch__is_in_pause(struct watch *watch)
{
    bool in_pause = false;
    watch__each(watch, note_pause, &in_pause);
    return in_pause;
}

static void sample_subject(struct watch *watch, struct subject *subject, void *snapshot)
{
    struct tally tally;
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (subject->meters[row] && meter__read_tally(subject->meters[row], NULL, &tally) &&
            is_worth_reporting(watch, subject, subject->meters[row], &tally))
            add_process(snapshot, subject, subject->meters[row], &tally);
}

static void total_up(const struct watch *watch, struct snapshot *snapshot)
{
    snapshot->lost_events = watch->lost + kernel__lost(watch->kernel);
    for (size_t i = 0; i < snapshot->process_count; i++)
        snapshot->lost_events += snapshot->processes[i].figures.lost_events;
    meter__read_collector(snapshot);
}

void watch__sample(struct watch *watch, struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){0};
    watch__each(watch, sample_subject, snapshot);
    total_up(watch, snapshot);
}

void watch__finish(struct watch *watch, struct snapshot *snapshot)
{
    kernel__read_news(watch->kernel);
    while (watch->subjects)
        watch__remove(watch, *(struct subject **)watch->subjects, NULL);
    *snapshot = watch->ended;
    watch->ended = (struct snapshot){0};
    total_up(watch, snapshot);
}
