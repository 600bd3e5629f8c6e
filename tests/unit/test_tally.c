#include <string.h>

#include "trace/meter/tally.h"
#include "unit.h"

static struct tally tally;
static struct planned_site site = {.site.event = EVENT_PAUSE_END};
static const struct plan plan = {
    .runtime = "test", .profiled = true, .sites = &site, .site_count = 1};

static void clear(void)
{
    memset(&tally, 0, sizeof tally);
    memset(tally.gauges, 0xff, sizeof tally.gauges);
    tally.marks[MARK_WATCHED].time = tally.watched_at = 1;
}

static struct process convert(void)
{
    struct process process;
    tally__to_process(&tally, &(struct window){.plan = &plan, .saw_start = true, .exited = true},
                      &process);
    return process;
}

TEST(a_collection_at_exit_counts_as_gc)
{
    clear();
    tally.marks[MARK_INIT_BEGIN] = (struct stamp){100, 10, 0, 0, 0};
    tally.marks[MARK_INIT_END] = (struct stamp){110, 20, 0, 0, 0};
    tally.marks[MARK_EXIT_BEGIN] = (struct stamp){200, 100, 30, 30, 0};
    tally.marks[MARK_EXIT_END] = (struct stamp){230, 125, 50, 50, 0};
    tally.kinds[0].pauses = (struct duration){2, 50, 50, 30};
    struct process process = convert();
    assert_int_equal(process.figures.time.init.elapsed_ns, 10);
    assert_int_equal(process.figures.time.mutator.elapsed_ns, 60);
    assert_int_equal(process.figures.time.gc.elapsed_ns, 50);
    assert_int_equal(process.figures.time.exit.elapsed_ns, 10);
    assert_true(process.complete);
    process__free(&process);
}

TEST(a_collection_that_no_probe_saw_is_lost)
{
    clear();
    tally.marks[MARK_INIT_BEGIN].time = 2;
    tally.marks[MARK_GONE].time = 9;
    tally.kinds[0].collections = tally.kinds[0].pauses.count = 5;
    tally.gauges[GAUGE_COLLECTIONS] = 7;
    struct process process = convert();
    assert_int_equal(process.figures.lost_events, 2);
    assert_false(process.complete);
    process__free(&process);
}

TEST(whatever_the_marks_the_phases_add_up)
{
    for (int round = 0; round < 5000; round++) {
        clear();
        struct stamp stamp = {.time = 1};
        for (int mark = MARK_INIT_BEGIN; mark < MARKS; mark++) {
            stamp = (struct stamp){stamp.time + random_size(30), random_size(30),
                                   stamp.gc_elapsed + random_size(30),
                                   stamp.gc_cpu + random_size(30), 0};
            if (mark == MARK_GONE || random_word() % 3)
                tally.marks[mark] = stamp;
        }
        tally.kinds[0].pauses = (struct duration){1, stamp.gc_cpu, stamp.gc_elapsed, 1};
        tally.phases[PHASE_CENSUS] = (struct duration){1, random_size(30), random_size(30), 1};
        struct process process = convert();
        __auto_type time = &process.figures.time;
        const struct times parts[] = {time->init, time->mutator, time->gc, time->heap_census,
                                      time->exit};
        struct times sum = {0};
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
            assert_true(figure__or(parts[i].elapsed_ns, 0) <= time->total.elapsed_ns);
            sum.cpu_ns += figure__or(parts[i].cpu_ns, 0);
            sum.elapsed_ns += figure__or(parts[i].elapsed_ns, 0);
        }
        assert_memory_equal(&sum, &time->total, sizeof sum);
        process__free(&process);
    }
}

RUN_TESTS(CASE(a_collection_at_exit_counts_as_gc), CASE(a_collection_that_no_probe_saw_is_lost),
          CASE(whatever_the_marks_the_phases_add_up))
