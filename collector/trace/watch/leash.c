#include "trace/watch/leash.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "trace/process/procfs.h"
#include "util/clock.h"

/* A thread may have been past a probe's place when it went in. This lets it finish. */
enum { FEW_SIGNALS = 8, GRACE_MS = 5 };

static bool seize(pid_t thread)
{
    long options =
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, thread, NULL, options) == 0;
}

bool leash__seize(pid_t pid, struct error *error)
{
    return seize(pid) ||
           error__set(error,
                      "cannot hold it with ptrace (%s); run rtscope as root and not under "
                      "a debugger, or start the program and use `rtscope attach`",
                      strerror(errno));
}

struct guarding {
    struct leash *leash;
    struct kernel *kernel;
    pid_t pid;
    bool is_guarded;
};

static void guard(const struct mapping *mapping, void *context)
{
    struct guarding *guarding = context;
    struct leash *leash = guarding->leash;
    guarding->is_guarded |= mapping->image->spawn_points.is_known;
    leash->stays_on |=
        !probes__add_spawn_points(&leash->probes, guarding->kernel, mapping->image, guarding->pid);
}

bool leash__may_slip(struct leash *leash, struct kernel *kernel, struct images *images, pid_t pid)
{
    if (leash->stays_on || ++leash->signals < FEW_SIGNALS)
        return false;
    if (leash->free_from)
        return clock__now() > leash->free_from;
    struct guarding guarding = {leash, kernel, pid, false};
    struct error ignored;
    procfs__each_image(pid, images, guard, &guarding, &ignored);
    leash->stays_on |= !guarding.is_guarded;
    leash->free_from = clock__now() + GRACE_MS * NS_PER_MS;
    return false;
}

/* A thread that is still free can start another meanwhile. */
void leash__recall(struct leash *leash, pid_t pid)
{
    while (procfs__last_thread(pid, seize))
        continue;
    leash->stays_on = true;
    probes__detach_soon(&leash->probes);
}

void leash__free(struct leash *leash)
{
    probes__discard(&leash->probes);
}
