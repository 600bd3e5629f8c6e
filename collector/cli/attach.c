#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "model/json.h"
#include "model/utilisation.h"
#include "trace/process/procfs.h"
#include "trace/watch/watch.h"
#include "util/clock.h"
#include "util/memory.h"

enum {
    KEY_DURATION = 'd',
    KEY_INTERVAL = 'i',
    KEY_MAX_OVERHEAD = 0x200,
    MAX_OVERTIME_MS = 2000,
    MAX_WAIT_MS = 60000
};

struct attach {
    struct report_options options;
    const char *pid_text;
    uint64_t duration;
    uint64_t interval;
    double max_overhead;
    struct output output;
    struct recording recording;
    struct watch *watch;
    struct snapshot previous;
};

static const char help[] =
    "Watch a running process and report on standard output. The window ends after --duration, at "
    "Ctrl-C, or when the process exits.\v"
    "Examples:\n"
    "  # five seconds of a live server\n"
    "  sudo rtscope attach 4242 --duration 5s\n"
    "  # a line each second, and the report at Ctrl-C\n"
    "  sudo rtscope attach 4242 --interval 1s\n"
    "  # a line for each collection, as it happens\n"
    "  sudo rtscope attach 4242 --format ghc-verbose";

static const struct argp_option options[] = {
    {"duration", KEY_DURATION, "TIME", .doc = "End the window after TIME, such as 5s or 2min"},
    {"interval", KEY_INTERVAL, "TIME",
     .doc = "Print a line for each TIME; with --format json, a snapshot on each line and no other"},
    {"max-overhead", KEY_MAX_OVERHEAD, "PERCENT",
     .doc = "Keep hot probes within this share of the time, by having them on for only part of it; "
            "2% by default"},
    {0}};

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct attach *attach = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &attach->options;
    else if (key == KEY_DURATION)
        attach->duration = options__duration(state, "--duration", argument);
    else if (key == KEY_INTERVAL)
        attach->interval = options__duration(state, "--interval", argument);
    else if (key == KEY_MAX_OVERHEAD)
        attach->max_overhead = options__share(state, "--max-overhead", argument);
    else if (key == ARGP_KEY_SUCCESS && attach->interval && format__is_page(attach->options.format))
        options__fail(state,
                      "a page has no place for the lines of --interval; leave one of them out");
    else
        return options__sole_argument(key, argument, state, "PID", &attach->pid_text);
    return 0;
}

/* Writes what `now` has gained since the last call, and keeps `now` for the next. */
static void write_interval(struct attach *attach, struct snapshot *now)
{
    struct snapshot gained = {figure__less(now->lost_events, attach->previous.lost_events),
                              .collector = now->collector};
    for (size_t i = 0; i < now->process_count; i++) {
        const struct process *later = &now->processes[i];
        struct process nothing;
        process__init(&nothing);
        nothing.figures.time.total.elapsed_ns = 0;
        const struct process *earlier = snapshot__find(&attach->previous, later);
        struct process *part = APPEND(gained.processes, gained.process_count);
        process__since(part, later, earlier ? earlier : &nothing);
        if (!format__is_json(attach->options.format))
            interval__line(attach->output.file, part, later->figures.time.total.elapsed_ns);
    }
    if (format__is_json(attach->options.format))
        json__write(attach->output.file, &gained, true);
    snapshot__free(&gained);
    snapshot__free(&attach->previous);
    attach->previous = *now;
}

static int ms_until(uint64_t time)
{
    uint64_t left = figure__min(figure__less(time, clock__now()), MAX_WAIT_MS * NS_PER_MS);
    return (int)((left + NS_PER_MS - 1) / NS_PER_MS);
}

static void watch_window(struct attach *attach, int signals)
{
    uint64_t opened = clock__now();
    uint64_t end = attach->duration ? opened + attach->duration : INT64_MAX;
    uint64_t tick = attach->interval ? opened + attach->interval : INT64_MAX;
    struct pollfd interrupt = {.fd = signals, .events = POLLIN};
    while (fflush(attach->output.file) == 0 && !interrupt.revents &&
           !recording__is_broken(&attach->recording) && !watch__is_empty(attach->watch) &&
           clock__now() < end) {
        if (clock__now() >= tick) {
            struct snapshot now;
            watch__sample(attach->watch, &now);
            write_interval(attach, &now);
            tick += ((clock__now() - tick) / attach->interval + 1) * attach->interval;
            continue;
        }
        watch__wait(attach->watch, &interrupt, 1, ms_until(figure__min(end, tick)));
    }
    /* A pause's figures come with its end, so a long one that is under way may finish. */
    end = clock__now() + MAX_OVERTIME_MS * NS_PER_MS;
    while (watch__is_in_pause(attach->watch) && clock__now() < end)
        watch__wait(attach->watch, NULL, 0, 1);
}

static void report(struct attach *attach, int signals)
{
    const struct format *format = attach->options.format;
    FILE *out = output__begin(&attach->output);
    if (attach->interval && !format__is_json(format))
        interval__heading(out);
    if (format && format->heading)
        format->heading(out);
    watch_window(attach, signals);

    struct snapshot snapshot;
    watch__finish(attach->watch, &snapshot);
    recording__finish(&attach->recording, &snapshot);
    if (attach->interval)
        write_interval(attach, &snapshot);
    else
        attach->previous = snapshot;
    if (attach->interval && format__is_json(format))
        return;
    if (attach->interval)
        fputc('\n', out);
    utilisation__measure(&snapshot);
    format__write(format, out, &snapshot);
}

static int interrupts(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static bool measure(struct attach *attach, pid_t pid, struct error *error)
{
    char name[64];
    procfs__describe(pid, name, sizeof name);
    int signals = interrupts();
    struct images images = {.isolated = true};
    const struct format *format = attach->options.format;
    struct watch_options wanted = {
        .families = attach->options.families,
        .images = &images,
        .first_thread_is_gone = procfs__live_thread(pid) != pid,
        .on_collection = format ? format->line : NULL,
        .context = attach->output.file,
        .families_for = format__suits_each_runtime(format) ? format__families_for : NULL,
        .max_overhead = attach->max_overhead};
    recording__listen(&attach->recording, &wanted);
    attach->watch = watch__open(&wanted, error);
    bool attached = attach->watch && watch__attach(attach->watch, pid, error);
    if (attached && !attach->duration && isatty(STDERR_FILENO))
        notice("watching %s; Ctrl-C ends the window", name);
    if (attached)
        report(attach, signals);
    else
        error__wrap(error, "cannot attach to %s", name);
    watch__close(attach->watch);
    snapshot__free(&attach->previous);
    images__free(&images);
    return attached;
}

int attach__main(int argc, char **argv)
{
    struct attach attach = {.max_overhead = 0.02};
    const struct argp_child children[] = {{.argp = &options__record}, {0}};
    argp_parse(&(struct argp){options, parse, "PID", help, .children = children}, argc, argv, 0,
               NULL, &attach);
    struct error error;
    pid_t pid;
    if (!procfs__parse_pid(attach.pid_text, &pid, &error) ||
        !output__open(&attach.output, attach.options.output, STDOUT_FILENO, &error))
        return error__report(&error);

    bool done = recording__open(&attach.recording, attach.options.trace, &attach.output, &error) &&
                measure(&attach, pid, &error);
    done &= output__close(&attach.output, &error);
    done &= recording__close(&attach.recording, &error);
    return done ? 0 : error__report(&error);
}
