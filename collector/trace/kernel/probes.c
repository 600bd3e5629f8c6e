#include "trace/kernel/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/kernel/closing.h"
#include "trace/kernel/host.h"
#include "trace/kernel/uprobe_multi.h"
#include "trace/process/procfs.h"
#include "util/memory.h"

struct selection {
    uint64_t offsets[PLAN_MAX_SITES];
    uint64_t semaphores[PLAN_MAX_SITES];
    uint64_t cookies[PLAN_MAX_SITES];
    uint32_t count;
};

static bool keep_link(struct probes *probes, int link, struct error *error)
{
    if (link >= 0)
        *APPEND(probes->links, probes->link_count) = link;
    else if (errno == ESRCH)
        error__set(error, "it has exited");
    else
        error__set(error, "the kernel refused its probes: %s", strerror(errno));
    return link >= 0;
}

/* libbpf's call for this cannot be undone by closing one descriptor, as trace/kernel/closing.h
 * needs.
 */
static bool attach_perf_events(struct probes *probes, int program, const char *path,
                               const struct selection *selection, pid_t pid, struct error *error)
{
    int type = host__uprobe_event_type(error);
    if (pid && !(pid = procfs__live_thread(pid)))
        return error__set(error, "it has exited");
    for (uint32_t i = 0; type >= 0 && i < selection->count; i++) {
        struct perf_event_attr attributes = {.type = (uint32_t)type,
                                             .size = sizeof attributes,
                                             .config = selection->semaphores[i] << 32,
                                             .uprobe_path = (uintptr_t)path,
                                             .probe_offset = selection->offsets[i]};
        /* An event for all processes must name a CPU, but its program runs on any. */
        int event = (int)syscall(SYS_perf_event_open, &attributes, pid ? pid : -1, pid ? -1 : 0, -1,
                                 PERF_FLAG_FD_CLOEXEC);
        if (event < 0)
            return keep_link(probes, event, error);
        LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = selection->cookies[i]);
        bool linked =
            keep_link(probes, bpf_link_create(program, event, BPF_PERF_EVENT, &options), error);
        close(event);
        if (!linked)
            return false;
    }
    return type >= 0;
}

static bool attach(struct probes *probes, const struct kernel *kernel, int program,
                   const struct image *image, const struct selection *selection, pid_t pid,
                   struct error *error)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", image->fd);
    if (selection->count == 0)
        return true;
    if (!kernel__uses_multi(kernel))
        return attach_perf_events(probes, program, path, selection, pid, error);
    return keep_link(probes,
                     uprobe_multi__link(program, path, pid, selection->offsets,
                                        selection->semaphores, selection->cookies,
                                        selection->count),
                     error);
}

bool probes__attach(struct probes *probes, struct kernel *kernel,
                    const struct probe_request *request, bool hot, struct error *error)
{
    const struct plan *plan = &request->finding->plan;
    unsigned families = request->families & (hot ? FAMILIES_HOT : ~FAMILIES_HOT);
    struct selection selection;
    selection.count = 0;
    for (uint32_t i = 0; i < plan->site_count; i += 1 + plan__followers(plan, i)) {
        const struct planned_site *site = &plan->sites[i];
        if (!(site->family & families) || !site->file_offset)
            continue;
        selection.offsets[selection.count] =
            site->file_offset + (site->has_long_nop && host__optimises_long_nops());
        selection.semaphores[selection.count] = site->semaphore_offset;
        selection.cookies[selection.count++] =
            SITE_COOKIE(request->finding->installed.first_site + i, request->owner);
    }

    *probes = (struct probes){0};
    if (attach(probes, kernel, kernel__site_program(kernel, hot), request->image, &selection,
               request->pid, error))
        return true;
    probes__detach(probes);
    return false;
}

bool probes__add_spawn_points(struct probes *probes, struct kernel *kernel,
                              const struct image *image, pid_t pid)
{
    const struct spawn_points *points = &image->spawn_points;
    struct selection selection = {.count = points->count};
    memcpy(selection.offsets, points->offsets, sizeof points->offsets);
    struct error ignored;
    return attach(probes, kernel, kernel__spawn_program(kernel), image, &selection, pid, &ignored);
}

static void forget(struct probes *probes)
{
    free(probes->links);
    *probes = (struct probes){0};
}

void probes__detach(struct probes *probes)
{
    closing__now(probes->links, probes->link_count);
    forget(probes);
}

void probes__detach_soon(struct probes *probes)
{
    closing__soon(probes->links, probes->link_count);
    forget(probes);
}

void probes__discard(struct probes *probes)
{
    for (size_t i = 0; i < probes->link_count; i++)
        closing__sometime(probes->links[i]);
    forget(probes);
}

/* Whenever a probe goes, the kernel clears its site in each process that no other probe wants. */
void probes__sweep(struct kernel *kernel, const struct probe_request *request)
{
    struct probe_request own = *request;
    own.pid = getpid();
    struct probes probes;
    struct error ignored;
    for (int hot = 0; hot <= 1; hot++)
        if (probes__attach(&probes, kernel, &own, hot, &ignored))
            probes__detach_soon(&probes);
}
