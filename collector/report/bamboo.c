/* Bamboo's GC profile: a line for each collection, with labelled columns where it has hex markers.
 */
#include <string.h>

#include "report/formats.h"
#include "report/words.h"
#include "util/clock.h"

enum { WIDTH = 11 };

#define MS(ns) units__fixed((ns), NS_PER_MS, 3).text

struct printer {
    FILE *out;
    const struct process *process;
    figure lines;
};

static size_t phase_count(const struct process *process)
{
    return figure__min(process->stage_count, MAX_STAGES);
}

static int phase_width(const struct process *process, size_t index)
{
    return (int)figure__max(WIDTH, strlen(process->stages[index].name) + strlen("_delta"));
}

static void write_heading(FILE *out, const struct process *process)
{
    fprintf(out, "%6s %*s", "gc", WIDTH, "start");
    for (size_t i = 0; i < phase_count(process); i++) {
        const char *name = process->stages[i].name;
        int width = phase_width(process, i) - (int)strlen("_delta");
        fprintf(out, " %*s_end %*s_delta", width + 2, name, width, name);
    }
    static const char *const rest[] = {"total",       "live_space", "free_space", "large_objs",
                                       "large_space", "objects",    "live_objs",  "forwarded"};
    for (size_t i = 0; i < sizeof rest / sizeof *rest; i++)
        fprintf(out, " %*s", WIDTH, rest[i]);
    fputc('\n', out);
}

static void write_sizes(FILE *out, figure elapsed, figure live, const struct census *census)
{
    const figure sizes[] = {live,
                            census->free_bytes,
                            census->large_objects,
                            census->large_object_bytes,
                            census->objects,
                            census->live_objects,
                            census->forwarded_objects};
    fprintf(out, " %*s", WIDTH, MS(elapsed));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        fprintf(out, " %*s", WIDTH, PLAIN(sizes[i]));
    fputc('\n', out);
}

/* Phases run to the end of the pause, so their ends are counted back from there. */
static void write_line(const struct collection *collection, void *context)
{
    struct printer *printer = context;
    const struct process *process = printer->process;
    fprintf(printer->out, "%6s %*s", PLAIN(++printer->lines), WIDTH,
            MS(figure__less(collection->end_ns, collection->elapsed_ns)));
    for (size_t i = 0; i < phase_count(process); i++) {
        figure end = collection->end_ns;
        for (size_t later = i + 1; later < phase_count(process); later++)
            end = figure__less(end, collection->phase_ns[later]);
        int width = phase_width(process, i);
        fprintf(printer->out, " %*s %*s", width, MS(end), width, MS(collection->phase_ns[i]));
    }
    write_sizes(printer->out, collection->elapsed_ns, collection->live_bytes, &collection->census);
}

void bamboo__write(FILE *out, const struct process *process, const struct snapshot *snapshot)
{
    __auto_type gc = &process->figures.gc;
    struct printer printer = {out, process, 0};
    fputs("GC profile: times in ms, from the start of the window; space in bytes\n", out);
    write_heading(out, process);
    collections__each(process->collections, write_line, &printer);
    fprintf(out, "%6s %*s", "sum", WIDTH, "-");
    for (size_t i = 0; i < phase_count(process); i++)
        fprintf(out, " %*s %*s", phase_width(process, i), "-", phase_width(process, i),
                MS(process->stages[i].elapsed_ns));
    write_sizes(out, gc->pause_ns.total,
                gc->major_count == gc->count ? gc->cumulative_live_bytes : UNKNOWN, &gc->census);
    fprintf(out, "\nTotal GC time: %s ms in %s collections\n", MS(gc->pause_ns.total),
            PLAIN(gc->count));
    figure dropped = figure__less(gc->pause_count, printer.lines);
    if (figure__or(dropped, 0) > 0)
        fprintf(out, "OVERFLOW: %s lines were dropped; the sums and the total include them\n",
                PLAIN(dropped));
    fputc('\n', out);
    extras__write(out, process, snapshot);
}
