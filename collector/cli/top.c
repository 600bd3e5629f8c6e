#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/host_options.h"
#include "cli/options.h"
#include "cli/output.h"
#include "runtimes/plan.h"
#include "top/screen.h"
#include "util/clock.h"

enum { KEY_DURATION = 'd', KEY_INTERVAL = 'i', KEY_SORT = 's', KEPT_ENDED = 1024 };

struct top {
    struct fleet_options fleet;
    struct report_options report;
    struct screen_options screen;
};

static const char help[] =
    "Show every runtime process in this PID namespace, by its share of time in GC. On a terminal "
    "it fills the screen, where ? lists the keys; elsewhere it prints one table.\v"
    "Examples:\n"
    "  # which process is losing time to GC\n"
    "  sudo rtscope top\n"
    "  # five seconds of one container, for a script\n"
    "  sudo rtscope top --cgroup 3f2a9c --duration 5s --format json\n"
    "  # the longest pauses among JVMs and Go programs\n"
    "  sudo rtscope top --runtime hotspot,go --sort max";

static const struct argp_option options[] = {
    {"duration", KEY_DURATION, "TIME",
     .doc = "End after TIME; by default 1s for a table, and never on a terminal"},
    {"interval", KEY_INTERVAL, "TIME", .doc = "Refresh the screen each TIME; 1s by default"},
    {"sort", KEY_SORT, "COLUMN", .doc = "Order by this column's title; gc% by default"},
    {0}};

static enum column_name column_named(const struct argp_state *state, const char *name)
{
    for (enum column_name column = 0; *name && column < COLUMN_COUNT; column++)
        if (strncasecmp(name, table__columns[column].title, strlen(name)) == 0)
            return column;
    options__fail(state,
                  "there is no column '%s'; choose pid, runtime, gc%%, gc/s, p99, max, alloc/s, "
                  "live, command or container",
                  name);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct top *top = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &top->report;
        state->child_inputs[1] = &top->fleet;
    } else if (key == KEY_DURATION) {
        top->screen.duration = options__duration(state, "--duration", argument);
    } else if (key == KEY_INTERVAL) {
        top->screen.interval = options__duration(state, "--interval", argument);
    } else if (key == KEY_SORT) {
        top->screen.order.column = column_named(state, argument);
    } else if (key == ARGP_KEY_SUCCESS) {
        if (top->report.families & FAMILY_COLLECTIONS)
            options__fail(state, "--format %s is only for run and attach; try json",
                          top->report.format->name);
        top->fleet.families |= top->report.families;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void log_problem(const char *text)
{
    notice("%s", text);
}

static bool print_once(struct top *top, struct error *error)
{
    struct output output;
    if (!output__open(&output, top->report.output, STDOUT_FILENO, error))
        return false;
    struct pollfd interrupt = {.fd = host_options__signals(0), .events = POLLIN};
    top->fleet.on_problem = log_problem;
    struct fleet *fleet = fleet__open(&top->fleet, error);
    if (!fleet) {
        output__close(&output, &(struct error){""});
        return false;
    }
    uint64_t opened = clock__now();
    uint64_t end = opened + (top->screen.duration ? top->screen.duration : NS_PER_S);
    while (!interrupt.revents && clock__now() < end)
        fleet__wait(fleet, &interrupt, 1, end);
    struct snapshot snapshot;
    fleet__sample(fleet, true, &snapshot);
    if (top->report.format)
        format__write(top->report.format, output__begin(&output), &snapshot);
    else
        table__write(output__begin(&output), &snapshot, clock__now() - opened, top->screen.order);
    snapshot__free(&snapshot);
    fleet__close(fleet);
    return output__close(&output, error);
}

int top__main(int argc, char **argv)
{
    struct top top = {.fleet.keeps = KEPT_ENDED,
                      .screen = {.interval = NS_PER_S, .order.column = COLUMN_SHARE}};
    const struct argp_child children[] = {
        {.argp = &options__host_report}, {.argp = &host_options__parser}, {0}};
    argp_parse(&(struct argp){options, parse, NULL, help, .children = children}, argc, argv, 0,
               NULL, &top);
    struct error error;
    bool is_screen = !top.report.format && !top.report.output && screen__is_possible();
    bool done = is_screen
                    ? screen__run(&top.fleet, &top.screen, host_options__signals(SIGWINCH), &error)
                    : print_once(&top, &error);
    filter__free(&top.fleet.filter);
    return done ? 0 : error__report(&error);
}
