#include "cli/options.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "runtimes/plan.h"
#include "trace/kernel/perf.h"
#include "util/memory.h"
#include "util/units.h"

enum { KEY_WITH = 0x100, KEY_TRACE, KEY_COUNTERS };

void options__fail(const struct argp_state *state, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    notice("%s; see %s --help", cause, state->name);
    exit(EXIT_RTSCOPE);
}

uint64_t options__duration(const struct argp_state *state, const char *option, const char *text)
{
    uint64_t ns;
    if (!units__parse_duration(text, &ns) || ns == 0)
        options__fail(state, "%s takes a time above zero, such as 500ms, 5s or 2min, not '%s'",
                      option, text);
    return ns;
}

double options__share(const struct argp_state *state, const char *option, const char *text)
{
    char *rest;
    double percent = strtod(text, &rest);
    if (rest[strspn(rest, " %")] || !(percent >= 0.001 && percent <= 100))
        options__fail(state, "%s takes a percentage from 0.001%% to 100%%, not '%s'", option, text);
    return percent / 100;
}

error_t options__sole_argument(int key, char *argument, const struct argp_state *state,
                               const char *name, const char **into)
{
    if (key == ARGP_KEY_NO_ARGS)
        options__fail(state, "no %s was given", name);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (*into)
        options__fail(state, "it takes one %s, but '%s' is a second", name, argument);
    *into = argument;
    return 0;
}

static error_t parse_report(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;
    if (key == 'o')
        options->output = argument;
    else if (key == 'f' && !(options->format = format__named(argument)))
        options__fail(state, "there is no format '%s'; choose " FORMAT_NAMES, argument);
    else if (key == ARGP_KEY_END)
        options->families |= FAMILY_BASIC | (options->format ? options->format->families : 0);
    else if (key != 'f')
        return ARGP_ERR_UNKNOWN;
    return 0;
}

#define OUTPUT_OPTION                                                                              \
    {                                                                                              \
        "output", 'o', "FILE", .doc = "Write the report to FILE; - is standard output"             \
    }

const struct argp options__report = {
    (const struct argp_option[]){
        OUTPUT_OPTION,
        {"format", 'f', "NAME", .doc = FORMAT_NAMES "; by default the runtime's own"},
        {0}},
    .parser = parse_report};

const struct argp options__host_report = {
    (const struct argp_option[]){
        OUTPUT_OPTION,
        {"format", 'f', "NAME",
         .doc = "json, or a report on each process: ghc, ghc-oneline, ghc-machine, cfa or cacao"},
        {0}},
    .parser = parse_report};

unsigned options__family(const char *name)
{
    static const struct {
        const char *name;
        unsigned families;
    } names[] = {{"collections", FAMILY_COLLECTIONS | FAMILY_STARTS},
                 {"sched", FAMILY_SCHED},
                 {"io", FAMILY_IO},
                 {"counters", FAMILY_COUNTERS}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i].name) == 0)
            return names[i].families;
    return 0;
}

static error_t parse_measure(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = options;
    if (key != KEY_WITH)
        return ARGP_ERR_UNKNOWN;
    for (char *name; (name = strtok_r(argument, ", ", &argument));) {
        unsigned families = options__family(name);
        if (!families)
            options__fail(state,
                          "--with has no family '%s'; choose sched, io, counters or collections",
                          name);
        options->families |= families;
    }
    return 0;
}

const struct argp options__measure = {
    (const struct argp_option[]){
        {"with", KEY_WITH, "FAMILIES",
         .doc =
             "Measure more, at more cost: sched, io and counters are the hot probes of a runtime, "
             "and collections keeps a record of each. A format implies those that it needs"},
        {0}},
    parse_measure, .children = (const struct argp_child[]){{.argp = &options__report}, {0}}};

static void ask_for_counters(const struct argp_state *state, char *names)
{
    struct error error;
    if (!names[strspn(names, ", ")])
        options__fail(state, "--counters takes names, such as cycles,instructions");
    for (char *name; (name = strtok_r(names, ", ", &names));)
        if (!perf__ask_for(name, &error))
            options__fail(state, "%s", error.text);
}

static error_t parse_record(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = options;
    } else if (key == KEY_TRACE) {
        options->trace = argument;
        options->families |= FAMILY_TIMELINE | FAMILY_COLLECTIONS;
    } else if (key == KEY_COUNTERS) {
        ask_for_counters(state, argument);
        options->families |= FAMILY_STARTS;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp options__record = {
    (const struct argp_option[]){
        {"trace", KEY_TRACE, "FILE",
         .doc = "Stream a timeline of pauses, phases and spans to FILE, for Perfetto"},
        {"counters", KEY_COUNTERS, "NAMES",
         .doc = "Split perf counters, such as cycles,instructions, between GC and the mutator"},
        {0}},
    parse_record, .children = (const struct argp_child[]){{.argp = &options__measure}, {0}}};
