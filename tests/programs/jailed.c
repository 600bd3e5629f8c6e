/*
 * jailed strict|filter: a runtime that collects once for each line of its input. It is killed for
 * any system call but read, write and exit, by seccomp's strict mode or by a filter.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rtscope.h>

RTS_RUNTIME("jailed", "1", "ghc");
RTS_COUNTER(lines, "count", "Lines");

#define ALLOW(number)                                                                              \
    BPF_JUMP(BPF_JMP | BPF_JEQ, (number), 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static int lock_up(const char *mode)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(SYS_read),
        ALLOW(SYS_write), ALLOW(SYS_exit), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (strcmp(mode, "strict") == 0)
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv)
{
    if (argc != 2 || lock_up(argv[1]) != 0)
        return 2;
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        if (byte == '!')
            syscall(SYS_getpid);
        if (byte != '\n')
            continue;
        RTS_GC_BEGIN();
        RTS_RECORD(lines, 1);
        RTS_GC_END(0, 100, 10, 1, 0);
        if (write(STDOUT_FILENO, "done\n", 5) != 5)
            break;
    }
    return (int)syscall(SYS_exit, 0);
}
