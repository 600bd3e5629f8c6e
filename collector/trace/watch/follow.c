#include "trace/watch/follow.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/watch/leash.h"

static void resume(struct watch *watch, pid_t thread, int status)
{
    int event = status >> 8;
    long signal = status & 0xff;
    /* Waiting takes a signal out of the stop, where the kernel would find it if we died now. */
    if (event)
        waitpid(thread, NULL, __WALL | WNOHANG);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ptrace(PTRACE_LISTEN, thread, NULL, NULL); /* job control has stopped it */
        return;
    }
    siginfo_t info = {.si_signo = 0};
    if (!event)
        ptrace(PTRACE_GETSIGINFO, thread, NULL, &info);
    struct release release = watch__at_stop(watch, thread, &info, event == PTRACE_EVENT_EXEC);
    ptrace(release.let_go ? PTRACE_DETACH : PTRACE_CONT, thread, NULL,
           event || release.swallow_signal ? 0 : signal);
}

/* Only now does the real parent hear of the exit. */
static void reap(struct launch *launch, pid_t pid)
{
    waitpid(pid, pid == launch->pid ? &launch->status : NULL, __WALL | WNOHANG);
}

/* A batch at a time, so that a busy descendant cannot hide the end of the command. */
static bool resume_some(struct watch *watch, struct launch *launch)
{
    for (int i = 0; i < 64; i++) {
        siginfo_t info = {.si_pid = 0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !info.si_pid)
            return false;
        if (info.si_code == CLD_TRAPPED)
            resume(watch, info.si_pid, info.si_status);
        else
            reap(launch, info.si_pid);
    }
    return true;
}

/* A signal to the whole group reaches the follower, and so the command, with no help. */
static void relay(int signals, int command, sigset_t *group_signals)
{
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        if ((int)info.ssi_signo != FOLLOW_RELAY_SIGNAL)
            sigaddset(group_signals, (int)info.ssi_signo);
        else if (sigismember(group_signals, info.ssi_int) == 1)
            sigdelset(group_signals, info.ssi_int);
        else
            pidfd_send_signal(command, info.ssi_int, NULL, 0);
    }
}

bool follow__command(struct watch *watch, struct launch *launch, struct error *error)
{
    if (!leash__seize(launch->pid, error) || !watch__expect(watch, launch->pid, error))
        return false;
    sigset_t all;
    sigset_t group_signals;
    sigfillset(&all);
    sigemptyset(&group_signals);
    struct pollfd fds[] = {
        {.fd = pidfd_open(launch->pid, 0), .events = POLLIN},
        {.fd = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC), .events = POLLIN}};
    if (fds[0].fd < 0 || fds[1].fd < 0)
        return error__set(error, "cannot wait for it: %s", strerror(errno));

    launch__release(launch);
    for (bool busy = false; !fds[0].revents;) {
        watch__wait(watch, fds, 2, busy ? 0 : -1);
        relay(fds[1].fd, fds[0].fd, &group_signals);
        busy = resume_some(watch, launch);
    }
    reap(launch, launch->pid);
    close(fds[0].fd);
    close(fds[1].fd);
    return true;
}
