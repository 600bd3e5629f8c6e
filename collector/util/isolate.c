#include "util/isolate.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534, MAX_HEAP_BYTES = 512 << 20, MAX_RESULT_BYTES = 32 << 20 };

/* Without CAP_SETUID it stays the user that it is, and still loses every capability. */
static bool give_up_privileges(void)
{
    if ((setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0) && errno != EPERM &&
        errno != EINVAL)
        return false;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_DUMPABLE, 0) == 0;
}

static int work_as_child(void (*work)(int fd, FILE *out), int fd, int result)
{
    if (dup2(fd, STDIN_FILENO) < 0 || dup2(result, STDOUT_FILENO) < 0 ||
        close_range(STDERR_FILENO, ~0U, 0) != 0)
        return 1;
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory counts as heap */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_HEAP_BYTES, MAX_HEAP_BYTES});
#endif
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_RESULT_BYTES, MAX_RESULT_BYTES});
    /* For a child whose collector is killed, and so cannot end it. */
    setrlimit(RLIMIT_CPU, &(struct rlimit){ISOLATE_SECONDS + 1, ISOLATE_SECONDS + 1});
    FILE *out = fdopen(STDOUT_FILENO, "w");
    if (!out || !give_up_privileges())
        return 1;
    work(STDIN_FILENO, out);
    return fclose(out) != 0;
}

FILE *isolate__run(void (*work)(int fd, FILE *out), int fd, struct error *error)
{
    int result = memfd_create("isolated", MFD_CLOEXEC);
    pid_t child = result < 0 ? -1 : fork();
    if (child == 0)
        _exit(work_as_child(work, fd, result));
    int status = -1;
    if (child < 0) {
        error__set(error, "it could not be examined: %s", strerror(errno));
    } else {
        struct pollfd exited = {.fd = pidfd_open(child, 0), .events = POLLIN};
        int ready;
        while ((ready = poll(&exited, 1, ISOLATE_SECONDS * 1000)) < 0 && errno == EINTR)
            continue;
        if (ready != 1)
            kill(child, SIGKILL);
        waitpid(child, &status, 0);
        close(exited.fd);
        error__set(error, ready == 1 ? "examining it crashed, or took too much memory"
                                     : "examining it took too long");
    }
    FILE *file = status == 0 && lseek(result, 0, SEEK_SET) == 0 ? fdopen(result, "r") : NULL;
    if (!file && result >= 0)
        close(result);
    return file;
}
