/* empty_probe FILE OFFSET[,OFFSET...] COMMAND...: the kernel's own cost for probes on those sites.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "trace/kernel/uprobe_multi.h"
#include "trace/watch/launch.h"

int main(int argc, char **argv)
{
    struct launch launch;
    struct error error;
    sigset_t none;
    sigemptyset(&none);
    if (argc < 4 || !launch__prepare(&launch, argv + 3, &none, &error))
        return EXIT_RTSCOPE;
    uint64_t offsets[PLAN_MAX_SITES] = {0};
    uint32_t count = 0;
    for (char *rest = argv[2]; *rest && count < PLAN_MAX_SITES; rest += *rest == ',')
        offsets[count++] = strtoull(rest, &rest, 0);
    if (uprobe_multi__link(uprobe_multi__empty_program(), argv[1], launch.pid, offsets, NULL, NULL,
                           count) < 0) {
        perror("empty_probe: cannot attach");
        return EXIT_RTSCOPE;
    }
    launch__release(&launch);
    int status;
    waitpid(launch.pid, &status, 0);
    return status != 0;
}
