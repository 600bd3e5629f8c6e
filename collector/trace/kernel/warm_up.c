#include "trace/kernel/warm_up.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "trace/kernel/closing.h"
#include "trace/kernel/uprobe_multi.h"

static pthread_t thread;
static bool started;
static int idle_link = -1;

static void *probe_nothing(void *unused)
{
    int program = uprobe_multi__empty_program();
    int file = memfd_create("rtscope", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, "\x90", 1) == 1)
        idle_link = uprobe_multi__link(program, path, getpid(), &(uint64_t){0}, NULL, NULL, 1);
    close(file);
    close(program);
    return unused;
}

void warm_up__start(void)
{
    started = started || pthread_create(&thread, NULL, probe_nothing, NULL) == 0;
}

void warm_up__finish(void)
{
    if (started)
        pthread_join(thread, NULL);
    if (idle_link >= 0)
        closing__sometime(idle_link);
    started = false;
    idle_link = -1;
}
