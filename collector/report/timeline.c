/*
 * A slice is written whole, once it has ended. So an end whose begin came before the window, or was
 * dropped, leaves no trace, and cannot close some other slice in the viewer.
 */
#include "report/timeline.h"

#include <inttypes.h>
#include <jansson.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"
#include "util/units.h"

enum { NAMED_PIDS = 256 };

/* The open slices of one name, on one thread or fiber. The phases of a pause share one with no
 * name. */
struct lane {
    struct lane_key {
        uint64_t pid;
        uint64_t runner; /* the thread, unless it roams */
        uint64_t roams;  /* it may end on another thread */
        const char *name;
    } key;
    const char *category;
    uint64_t pause; /* the start of the one that the phases are of */
    struct opening {
        uint64_t start;
        const char *name;
    } * openings;
    size_t depth;
};

struct timeline {
    FILE *out;
    const char *separator;
    void *lanes; /* a tree */
    uint64_t drops;
    /* To forget one only repeats its name in the file. */
    struct {
        pid_t pid;
        const struct plan *plan;
    } named[NAMED_PIDS];
};

static void write_string(FILE *out, const char *text)
{
    char safe[LABEL_SIZE];
    char quoted[2 * LABEL_SIZE + 2];
    json_t *string = memory__check(json_string(text__escape(safe, sizeof safe, text)));
    fwrite(quoted, 1, json_dumpb(string, quoted, sizeof quoted, JSON_ENCODE_ANY), out);
    json_decref(string);
}

/* In microseconds. A double would lose the nanoseconds after a hundred days of uptime. */
static void write_time(FILE *out, const char *key, uint64_t ns)
{
    fprintf(out, ",\"%s\":%s", key, units__fixed(ns, NS_PER_US, 3).text);
}

/* The caller adds its own members, and the closing brace. */
static void open_event(struct timeline *timeline, char type, const char *category, const char *name,
                       const struct lane_key *place, uint64_t time)
{
    fprintf(timeline->out,
            "%s\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"name\":",
            timeline->separator, type, category, place->pid,
            place->roams ? place->pid : place->runner);
    timeline->separator = ",";
    write_string(timeline->out, name);
    write_time(timeline->out, "ts", time);
    if (place->roams)
        fprintf(timeline->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", place->runner);
}

/* `end` is unknown for a slice that outlasted the window. */
static void write_slice(struct timeline *timeline, const struct lane *lane, struct opening opening,
                        figure end)
{
    const char *type = lane->key.roams ? "b" : is_known(end) ? "X" : "B";
    open_event(timeline, *type, lane->category, opening.name, &lane->key, opening.start);
    if (is_known(end) && lane->key.roams) {
        fputc('}', timeline->out);
        open_event(timeline, 'e', lane->category, opening.name, &lane->key, end);
    } else if (is_known(end)) {
        write_time(timeline->out, "dur", figure__less(end, opening.start));
    }
    fputc('}', timeline->out);
}

static int by_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct lane_key));
}

static struct lane *find_lane(const struct timeline *timeline, const struct lane_key *key)
{
    struct lane **found = tfind(key, &timeline->lanes, by_key);
    return found ? *found : NULL;
}

static void free_lane(void *lane)
{
    free(((struct lane *)lane)->openings);
    free(lane);
}

static void drop_lane(struct timeline *timeline, struct lane *lane)
{
    tdelete(lane, &timeline->lanes, by_key);
    free_lane(lane);
}

static struct lane *lane_at(struct timeline *timeline, const struct lane_key *key,
                            const char *category)
{
    struct lane *lane = find_lane(timeline, key);
    if (!lane) {
        lane = memory__zeroed(1, sizeof *lane);
        *lane = (struct lane){.key = *key, .category = category};
        memory__check(tsearch(lane, &timeline->lanes, by_key));
    }
    return lane;
}

static void begin_slice(struct lane *lane, const struct happening *happening)
{
    *APPEND(lane->openings, lane->depth) = (struct opening){happening->time_ns, happening->name};
}

static void end_slice(struct timeline *timeline, struct lane *lane, uint64_t end)
{
    write_slice(timeline, lane, lane->openings[--lane->depth], end);
    if (lane->depth == 0)
        drop_lane(timeline, lane);
}

/* Phases wait for the end of their pause, which may turn out not to be the collector's. */
static void add_stage(struct timeline *timeline, const struct lane_key *thread,
                      const struct happening *happening)
{
    struct lane *lane = lane_at(timeline, thread, "phase");
    if (lane->pause != happening->fiber)
        lane->depth = 0;
    lane->pause = happening->fiber;
    if (lane->depth == 0 || lane->openings[lane->depth - 1].name != happening->name)
        begin_slice(lane, happening);
}

static void write_stages(struct timeline *timeline, const struct lane_key *thread,
                         const struct happening *pause, uint64_t end)
{
    struct lane *lane = find_lane(timeline, thread);
    if (!lane)
        return;
    size_t count = lane->pause >= pause->time_ns ? lane->depth : 0;
    if (count && plan__has(pause->plan, EVENT_PAUSE_BEGIN, 0, SITE_FIRST_STAGE))
        write_slice(timeline, lane, (struct opening){pause->time_ns, pause->plan->stages[0]},
                    lane->openings[0].start);
    for (size_t i = 0; i < count; i++)
        write_slice(timeline, lane, lane->openings[i],
                    i + 1 < count ? lane->openings[i + 1].start : end);
    drop_lane(timeline, lane);
}

static void write_arguments(FILE *out, const struct collection *pause)
{
    const struct {
        const char *name;
        figure value;
    } arguments[] = {{"cpu_ns", pause->cpu_ns},
                     {"runqueue_ns", pause->runqueue_ns},
                     {"blocked_ns", pause->blocked_ns},
                     {"allocated_bytes", pause->allocated_bytes},
                     {"copied_bytes", pause->copied_bytes},
                     {"live_bytes", pause->live_bytes}};
    fputs(",\"args\":{", out);
    for (size_t i = 0, written = 0; i < COUNT_OF(arguments); i++)
        if (is_known(arguments[i].value))
            fprintf(out, "%s\"%s\":%" PRIu64, written++ ? "," : "", arguments[i].name,
                    arguments[i].value);
    fputs("}}", out);
}

static void add_pause(struct timeline *timeline, const struct lane_key *thread,
                      const struct happening *happening)
{
    const struct collection *pause = happening->pause;
    const struct plan *plan = happening->plan;
    uint64_t end = happening->time_ns + pause->elapsed_ns;
    struct word number = units__plain(pause->generation);
    const char *kind =
        pause->generation < plan->kind_count ? plan->kinds[pause->generation] : number.text;
    char name[LABEL_SIZE];
    snprintf(name, sizeof name, "GC %.100s",
             is_known(pause->generation) ? causes__kind(kind).text : "sync");
    open_event(timeline, 'X', "pause", name, thread, happening->time_ns);
    write_time(timeline->out, "dur", pause->elapsed_ns);
    write_arguments(timeline->out, pause);
    write_stages(timeline, thread, happening, end);
    if (!is_known(pause->live_bytes))
        return;
    open_event(timeline, 'C', "heap", "heap", thread, end);
    fprintf(timeline->out, ",\"args\":{\"live_bytes\":%" PRIu64 "}}", pause->live_bytes);
}

/* Concurrent work that is not its thread's own would not nest with that thread's slices. */
static bool is_elsewhere(const struct plan *plan)
{
    return plan__has(plan, EVENT_PHASE_END, PHASE_CONCURRENT, SITE_ANY_THREAD) ||
           plan__has(plan, EVENT_PHASE_END, PHASE_CONCURRENT, SITE_NO_CPU);
}

static void add_moment(struct timeline *timeline, struct lane_key key,
                       const struct happening *happening)
{
    enum event event = happening->event;
    bool is_span = event == EVENT_SPAN_BEGIN || event == EVENT_SPAN_END;
    bool is_phase = event == EVENT_PHASE_BEGIN || event == EVENT_PHASE_END;
    key.name = happening->name;
    key.roams = happening->fiber || (is_phase && is_elsewhere(happening->plan));
    if (key.roams)
        key.runner = happening->fiber;
    const char *category = is_span ? "span" : is_phase ? "phase" : "worker";
    struct lane *lane =
        happening->begins ? lane_at(timeline, &key, category) : find_lane(timeline, &key);
    if (happening->begins) {
        /* Only spans recurse, so any other begin replaces one that never ended. */
        lane->depth = is_span ? lane->depth : 0;
        begin_slice(lane, happening);
    } else if (lane) {
        end_slice(timeline, lane, happening->time_ns);
    }
}

static void name_process(struct timeline *timeline, const struct lane_key *thread,
                         const struct happening *happening)
{
    __auto_type named = &timeline->named[thread->pid % NAMED_PIDS];
    if (named->pid == happening->pid && named->plan == happening->plan)
        return;
    named->pid = happening->pid;
    named->plan = happening->plan;
    open_event(timeline, 'M', "__metadata", "process_name", thread, happening->time_ns);
    fputs(",\"args\":{\"name\":", timeline->out);
    write_string(timeline->out, happening->command);
    fputs("}}", timeline->out);
}

/* Any open slice may have lost its end, and would take the end of a later one. */
static void note_drops(struct timeline *timeline, const struct lane_key *thread,
                       const struct happening *happening)
{
    if (happening->drops <= timeline->drops)
        return;
    open_event(timeline, 'i', "loss", "events dropped", thread, happening->time_ns);
    fprintf(timeline->out, ",\"s\":\"g\",\"args\":{\"count\":%" PRIu64 "}}",
            happening->drops - timeline->drops);
    timeline->drops = happening->drops;
    tdestroy(timeline->lanes, free_lane);
    timeline->lanes = NULL;
}

void timeline__add(const struct happening *happening, void *context)
{
    struct timeline *timeline = context;
    struct lane_key thread = {(uint64_t)happening->pid, (uint64_t)happening->thread, false, NULL};
    name_process(timeline, &thread, happening);
    note_drops(timeline, &thread, happening);
    if (happening->pause)
        add_pause(timeline, &thread, happening);
    else if (happening->event == EVENT_STAGE)
        add_stage(timeline, &thread, happening);
    else
        add_moment(timeline, thread, happening);
}

struct timeline *timeline__begin(FILE *out)
{
    struct timeline *timeline = memory__zeroed(1, sizeof *timeline);
    timeline->out = out;
    timeline->separator = "";
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return timeline;
}

static void write_unfinished(const void *node, VISIT order, void *timeline)
{
    const struct lane *lane = *(struct lane *const *)node;
    if (!lane->key.name || (order != postorder && order != leaf))
        return;
    for (size_t i = 0; i < lane->depth; i++)
        write_slice(timeline, lane, lane->openings[i], UNKNOWN);
}

void timeline__end(struct timeline *timeline, figure lost_events)
{
    if (lost_events == timeline->drops)
        twalk_r(timeline->lanes, write_unfinished, timeline);
    fprintf(timeline->out, "\n],\"otherData\":{\"lost_events\":%" PRIu64 "}}\n", lost_events);
    tdestroy(timeline->lanes, free_lane);
    free(timeline);
}
