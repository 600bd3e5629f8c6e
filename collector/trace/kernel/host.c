#include "trace/kernel/host.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/kernel/uprobe_multi.h"

static bool is_capable(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & (1U << (capability & 31));
}

bool host__has_privileges(struct error *error)
{
    bool bpf = is_capable(CAP_BPF);
    bool perfmon = is_capable(CAP_PERFMON);
    if ((bpf && perfmon) || is_capable(CAP_SYS_ADMIN))
        return true;
    return error__set(error, "needs %s%s%s; try sudo", bpf ? "" : "CAP_BPF",
                      bpf || perfmon ? "" : " and ", perfmon ? "" : "CAP_PERFMON");
}

bool host__has_btf(struct error *error)
{
    static const char path[] = "/sys/kernel/btf/vmlinux";
    FILE *file = fopen(path, "re");
    bool readable = file && fgetc(file) != EOF;
    if (file)
        fclose(file);
    return readable || error__set(error,
                                  "the kernel's BTF is not at %s; mount /sys, or boot a kernel "
                                  "built with CONFIG_DEBUG_INFO_BTF=y",
                                  path);
}

bool host__has_proc(struct error *error)
{
    char self[16] = "";
    return (readlink("/proc/self", self, sizeof self - 1) > 0 &&
            strtol(self, NULL, 10) == getpid()) ||
           error__set(error,
                      "/proc is not that of this PID namespace; run `mount -t proc proc /proc`");
}

/*
 * Until 6.10 the link's PID filter passed only a process's first thread. The fix also made a
 * negative PID invalid, which is checked before the path and so tells the two apart.
 */
bool host__has_uprobe_multi(void)
{
    int program = uprobe_multi__empty_program();
    if (program < 0)
        return false;
    uint64_t zero = 0;
    bool works = uprobe_multi__link(program, "/", 0, &zero, NULL, NULL, 1) < 0 && errno == EBADF &&
                 uprobe_multi__link(program, "/", -1, &zero, NULL, NULL, 1) < 0 && errno == EINVAL;
    close(program);
    return works;
}

/* Such a call enters through this system call, which gives this error to any other caller. */
bool host__optimises_long_nops(void)
{
    enum { SYSCALL_UPROBE = 336 };
    static int known = -1;
    if (known < 0)
        known = syscall(SYSCALL_UPROBE) < 0 && errno == EPROTO;
    return known;
}

int host__uprobe_event_type(struct error *error)
{
    char text[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    bool read = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    if (read)
        return (int)strtol(text, NULL, 10);
    error__set(error, "the kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS=y");
    return -1;
}

/* The kernel checks the caller before it finds that the event names no file. */
bool host__allows_uprobe_events(struct error *error)
{
    int type = host__uprobe_event_type(error);
    struct perf_event_attr attributes = {.type = (uint32_t)type, .size = sizeof attributes};
    return type >= 0 &&
           (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0 ||
            (errno != EACCES && errno != EPERM) ||
            error__set(error, "this kernel gives uprobes only to CAP_SYS_ADMIN; try sudo"));
}
