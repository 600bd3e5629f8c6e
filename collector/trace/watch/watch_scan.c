/* Finds the runtimes in a watched process, and starts their meters. */
#include <stdio.h>

#include "trace/process/procfs.h"
#include "trace/watch/watch_private.h"
#include "util/clock.h"

struct scan {
    struct watch *watch;
    struct subject *subject;
    bool held;
    struct error *failure; /* the first is left here; without it, each is printed */
    bool failed;
};

static void fail(struct scan *scan, const char *file, const char *cause)
{
    scan->watch->refusals++;
    if (!scan->failure)
        notice("not measuring %d (%s): %s: %s", scan->subject->pid, scan->subject->command, file,
               cause);
    else if (!scan->failed)
        error__set(scan->failure, "%s: %s", file, cause);
    scan->failed = true;
}

static void start_meter(struct scan *scan, const struct mapping *mapping, struct finding *finding)
{
    struct watch *watch = scan->watch;
    struct subject *subject = scan->subject;
    struct meter **meter = &subject->meters[finding->plan.row];
    struct error error;
    if (*meter) {
        if ((*meter)->request.finding != finding && !mapping->image->is_reported)
            fail(scan, mapping->name, "the process has a second copy of this runtime");
        mapping->image->is_reported |= (*meter)->request.finding != finding;
        return;
    }
    if (!finding->is_installed)
        finding->is_installed =
            kernel__install(watch->kernel, &finding->plan, &finding->installed, &error);
    unsigned families = watch->options.families;
    if (watch->options.families_for)
        families |= watch->options.families_for(finding->plan.report);
    struct probe_request request = {mapping->image, finding, families, subject->pid, subject->life};
    if (finding->is_installed)
        *meter = meter__start(watch->kernel, &request, mapping->file_start,
                              watch->options.max_overhead, &error);
    if (*meter) {
        subject->runtimes++;
        (*meter)->window.saw_start = scan->held;
        (*meter)->window.forked = subject->forked && !scan->subject->scanned;
        watch->has_records |= (families & FAMILY_COLLECTIONS) != 0;
        return;
    }
    watch->lost++;
    if (scan->failure || procfs__image(subject->pid, watch->options.images, "exe"))
        fail(scan, mapping->name, error.text);
}

static void consider(const struct mapping *mapping, void *context)
{
    struct scan *scan = context;
    struct image *image = mapping->image;
    if (image->is_refused && !image->is_reported) {
        image->is_reported = true;
        fail(scan, mapping->name, image->problem);
    }
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (image->findings[row])
            start_meter(scan, mapping, image->findings[row]);
}

static bool scan_subject(struct scan *scan)
{
    struct error ignored;
    scan->subject->unsettled = false;
    bool scanned = procfs__each_image(scan->subject->pid, scan->watch->options.images, consider,
                                      scan, scan->failure ? scan->failure : &ignored);
    static struct image no_file = {.fd = -1};
    const struct meter *own = scan->subject->meters[RUNTIME_INSTRUMENTED];
    if (scanned && scan->watch->options.families & FAMILY_IO &&
        !(own && own->window.families & FAMILY_IO))
        start_meter(scan, &(struct mapping){"io_uring", &no_file, 0}, &scan->watch->io_uring);
    scan->subject->scanned = true;
    return scanned;
}

void watch__unsettle(struct watch *watch, struct subject *subject, bool will_stop)
{
    subject->unsettled = true;
    subject->will_stop = will_stop;
    if (!will_stop && !watch->settle_at)
        watch->settle_at = clock__now() + SETTLE_MS * NS_PER_MS;
}

void watch__settle(struct watch *watch, struct subject *subject, void *unused)
{
    (void)unused;
    if (subject->unsettled && !subject->will_stop)
        scan_subject(&(struct scan){.watch = watch, .subject = subject});
    for (size_t row = 0; watch->needs_sweep && row < RUNTIME_COUNT; row++)
        if (subject->meters[row])
            probes__sweep(watch->kernel, &subject->meters[row]->request);
}

/* The loader still has the library open, which spares a look at the maps for most. */
static struct subject *at_library(struct watch *watch, const struct news *brake)
{
    char entry[32];
    snprintf(entry, sizeof entry, "fd/%d", brake->fd);
    const struct image *image = procfs__image((pid_t)brake->thread, watch->options.images, entry);
    struct subject *subject = watch__find(watch, (pid_t)brake->pid);
    if (image && !image->has_finding && !image->is_refused)
        kernel__ignore_file(watch->kernel, &brake->file);
    else if (subject)
        subject->unsettled = true;
    return subject;
}

static bool may_slip(struct watch *watch, pid_t thread, const siginfo_t *signal)
{
    struct subject *sender =
        signal->si_code == SI_TKILL ? watch__find(watch, signal->si_pid) : NULL;
    return sender && tgkill(sender->pid, thread, 0) == 0 &&
           leash__may_slip(&sender->leash, watch->kernel, watch->options.images, sender->pid);
}

struct release watch__at_stop(struct watch *watch, pid_t thread, const siginfo_t *signal,
                              bool at_exec)
{
    uint64_t began = clock__now();
    struct release release = {0};
    kernel__read_news(watch->kernel);
    struct subject *subject = watch__find(watch, thread);
    bool is_braking = false;
    for (size_t i = watch->brake_count; i-- > 0;) {
        const struct news *brake = &watch->brakes[i];
        if ((pid_t)brake->thread != thread)
            continue;
        is_braking = true;
        if (signal->si_code != SI_KERNEL || signal->si_signo != (int)brake->signal)
            continue;
        subject = at_library(watch, brake);
        release.swallow_signal = true;
        watch->brakes[i] = watch->brakes[--watch->brake_count];
    }
    release.let_go = !is_braking && may_slip(watch, thread, signal);
    if (!subject)
        return release;
    if (subject->unsettled)
        scan_subject(&(struct scan){.watch = watch, .subject = subject, .held = true});
    const struct image *program =
        at_exec ? procfs__image(thread, watch->options.images, "exe") : NULL;
    release.let_go |= program && program->uses_ptrace;
    subject->held_ns += clock__now() - began;
    return release;
}

bool watch__attach(struct watch *watch, pid_t pid, struct error *error)
{
    if (!watch__expect(watch, pid, error))
        return false;
    struct scan scan = {.watch = watch, .subject = watch__find(watch, pid), .failure = error};
    if (!scan.subject || !scan_subject(&scan))
        return false;
    for (size_t row = 0; row < RUNTIME_COUNT; row++) {
        if (!scan.subject->meters[row])
            continue;
        if (scan.failed)
            notice("not measuring %s", error->text);
        return true;
    }
    if (!procfs__live_thread(pid))
        return error__set(error, "it has exited");
    return scan.failed ? false : images__none_found(watch->options.images, error);
}
