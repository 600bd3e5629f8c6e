#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "trace/process/procfs.h"
#include "trace/watch/launch.h"
#include "util/text.h"

struct inspection {
    FILE *out;
    size_t found;
    size_t refused;
};

static const char help[] =
    "Say which runtime a process or an ELF file holds, where its probes would go, and what cannot "
    "be measured and why. Nothing is probed.\v"
    "Examples:\n"
    "  # a program, by path or by its name on PATH\n"
    "  rtscope inspect pandoc\n"
    "  # a live process, with the libraries that it has loaded\n"
    "  sudo rtscope inspect 4242";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    return options__sole_argument(key, argument, state, "PID or PATH", state->input);
}

static const char *purpose(const struct site *site)
{
    static const char *const marks[MARKS] = {[MARK_INIT_BEGIN] = "start-up begins",
                                             [MARK_INIT_END] = "start-up ends",
                                             [MARK_EXIT_BEGIN] = "shutdown begins",
                                             [MARK_EXIT_END] = "shutdown ends"};
    static const char *const phases[PHASES][2] = {
        [PHASE_RETAINER] = {"retainer profiling begins", "retainer profiling ends"},
        [PHASE_CENSUS] = {"a heap census begins", "a heap census ends"},
        [PHASE_CONCURRENT] = {"concurrent marking begins", "concurrent marking ends"},
        [PHASE_SYNC] = {"a sync begins", "a sync ends"}};
    static const char *const others[] = {[EVENT_PAUSE_BEGIN] = "a collection begins",
                                         [EVENT_PAUSE_END] = "a collection ends",
                                         [EVENT_WORKER_BEGIN] = "a GC thread joins in",
                                         [EVENT_WORKER_END] = "a GC thread is done",
                                         [EVENT_COLLECTION] = "a collection's kind",
                                         [EVENT_STAGE] = "a phase of a pause begins",
                                         [EVENT_CENSUS] = "a collection's objects and space",
                                         [EVENT_GAUGES] = "figures of the runtime",
                                         [EVENT_TASK_BEGIN] = "a task begins",
                                         [EVENT_TASK_END] = "a task ends",
                                         [EVENT_SPAN_BEGIN] = "a span begins",
                                         [EVENT_SPAN_END] = "a span ends",
                                         [EVENT_ADD] = "a count",
                                         [EVENT_MAXIMUM] = "a maximum",
                                         [EVENT_LEVEL] = "a level",
                                         [EVENT_DISTRIBUTE] = "a distribution"};
    if (site->event == EVENT_MARK)
        return marks[site->which];
    if (site->event == EVENT_PHASE_BEGIN || site->event == EVENT_PHASE_END)
        return phases[site->which][site->event == EVENT_PHASE_END];
    return others[site->event];
}

static const char *condition(enum family family)
{
    switch (family) {
    case FAMILY_BASIC:
    case FAMILY_SPINS:
        return "";
    case FAMILY_SCHED:
        return " (only --with sched)";
    case FAMILY_IO:
        return " (only --with io)";
    case FAMILY_COUNTERS:
        return " (only --with counters)";
    default:
        return " (only --with collections)";
    }
}

static void write_plan(FILE *out, const char *file, const struct plan *plan)
{
    char title[PATH_MAX + 4 * NAME_SIZE];
    char safe[TEXT_ESCAPED_SIZE(sizeof title)];
    snprintf(title, sizeof title, "%s: %s %s%s%s%s%s", file, plan->runtime, plan->version,
             *plan->variant ? ", " : "", plan->variant, plan->threaded ? ", threaded" : "",
             plan->profiled ? ", profiled" : "");
    fprintf(out, "%s\n\n  %-12s %-27s EVENT\n", text__escape(safe, sizeof safe, title),
            "FILE OFFSET", "SITE");
    for (size_t i = 0; i < plan->site_count; i++) {
        const struct planned_site *site = &plan->sites[i];
        fprintf(out, "  %#-12" PRIx64 " %-27s %s%s\n", site->file_offset,
                text__escape(safe, sizeof safe, site->name), purpose(&site->site),
                condition(site->family));
    }
    fputc('\n', out);
    for (size_t i = 0; i < plan->gap_count; i++)
        fprintf(out, "  Not measured: %s\n", text__escape(safe, sizeof safe, plan->gaps[i]));
    if (plan->gap_count == 0)
        fputs("  Every figure of this runtime's report can be measured.\n", out);
}

static void inspect_image(const struct mapping *mapping, void *context)
{
    struct inspection *inspection = context;
    struct image *image = mapping->image;
    if (image->is_reported)
        return;
    image->is_reported = true;
    if (image->is_refused) {
        notice("cannot measure %s: %s", mapping->name, image->problem);
        inspection->refused++;
    }
    for (size_t row = 0; row < RUNTIME_COUNT; row++) {
        if (!image->findings[row])
            continue;
        fputs(inspection->found++ ? "\n" : "", inspection->out);
        write_plan(inspection->out, mapping->name, &image->findings[row]->plan);
    }
}

static bool inspect_file(const char *name, struct images *images, struct inspection *inspection,
                         struct error *error)
{
    char path[PATH_MAX];
    if (access(name, F_OK) == 0 || !launch__locate(name, path))
        snprintf(path, sizeof path, "%s", name);
    struct image *image = images__get(images, path);
    if (!image)
        return error__set(error, "%s; name a program, a library or a PID", strerror(errno));
    if (!image->is_elf)
        return error__set(error, "%s", image->problem);
    inspect_image(&(struct mapping){.name = path, .image = image}, inspection);
    char library_path[PATH_MAX];
    struct image *library = images__linked(images, image, path, library_path);
    if (library)
        inspect_image(&(struct mapping){.name = library_path, .image = library}, inspection);
    if (inspection->found || inspection->refused)
        return true;
    if (image->runtime_library && !library)
        return error__set(
            error,
            "its runtime is in %s, which was not found; inspect that file, or the running "
            "process",
            image->runtime_library);
    return runtimes__none_found(error);
}

static bool inspect_process(const char *text, struct images *images, struct inspection *inspection,
                            struct error *error)
{
    pid_t pid;
    return procfs__parse_pid(text, &pid, error) &&
           procfs__each_image(pid, images, inspect_image, inspection, error) &&
           (inspection->found || inspection->refused || images__none_found(images, error));
}

int inspect__main(int argc, char **argv)
{
    const char *target = NULL;
    argp_parse(&(struct argp){NULL, parse, "PID|PATH", .doc = help}, argc, argv, 0, NULL, &target);
    struct error error;
    struct output output;
    if (!output__open(&output, NULL, STDOUT_FILENO, &error))
        return error__report(&error);
    struct images images = {.isolated = true};
    struct inspection inspection = {.out = output.file};
    bool is_pid = *target && !target[strspn(target, "0123456789 ")];
    bool done = (is_pid ? inspect_process : inspect_file)(target, &images, &inspection, &error) ||
                error__wrap(&error, "cannot inspect %s", target);
    images__free(&images);
    if (!output__close(&output, &error) || !done)
        return error__report(&error);
    return inspection.found ? 0 : EXIT_RTSCOPE;
}
