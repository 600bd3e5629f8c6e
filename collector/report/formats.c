#include "report/formats.h"

#include <strings.h>

#include "model/json.h"
#include "runtimes/plan.h"
#include "util/memory.h"

static void write_json(FILE *out, const struct snapshot *snapshot)
{
    json__write(out, snapshot, false);
}

static const struct format formats[] = {
    {"ghc", .process = ghc__summary},
    {"ghc-oneline", .process = ghc__one_line},
    {"ghc-machine", .process = ghc__machine},
    {"ghc-verbose", .families = FAMILY_COLLECTIONS | FAMILY_STARTS, .process = ghc__verbose,
     .heading = ghc__verbose_heading, .line = ghc__verbose_line},
    {"cfa", .families = FAMILY_SCHED | FAMILY_IO, .process = cfa__write},
    {"cacao", .families = FAMILY_COUNTERS, .process = cacao__write},
    {"bamboo", .families = FAMILY_COLLECTIONS, .process = bamboo__write},
    {"json", .snapshot = write_json},
    {"html", .families = FAMILY_COLLECTIONS, .snapshot = html__write},
};

const struct format *format__named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

bool format__is_json(const struct format *format)
{
    return format && format->snapshot == write_json;
}

bool format__is_page(const struct format *format)
{
    return format && format->snapshot == html__write;
}

bool format__suits_each_runtime(const struct format *format)
{
    return !format || format__is_page(format);
}

static const struct format *own_format(const char *report)
{
    const struct format *format = format__named(report);
    return format && format->process ? format : &formats[0];
}

unsigned format__families_for(const char *report)
{
    return own_format(report)->families;
}

void format__write(const struct format *format, FILE *out, const struct snapshot *snapshot)
{
    if (format && format->snapshot) {
        format->snapshot(out, snapshot);
        return;
    }
    for (size_t i = 0; i < snapshot->process_count; i++) {
        const struct process *process = &snapshot->processes[i];
        (format ? format : own_format(process->runtime.report))->process(out, process, snapshot);
    }
}
