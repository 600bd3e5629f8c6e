/* The uprobe_multi link of Linux 6.6, which Debian 12's libbpf and kernel headers predate. */
#pragma once

#include <bpf/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UPROBE_MULTI ((enum bpf_attach_type)48)

#define RETURN_ZERO                                                                                \
    {                                                                                              \
        {.code = BPF_ALU64 | BPF_MOV},                                                             \
        {                                                                                          \
            .code = BPF_JMP | BPF_EXIT                                                             \
        }                                                                                          \
    }

static inline int uprobe_multi__empty_program(void)
{
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_MULTI);
    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", (struct bpf_insn[])RETURN_ZERO,
                         2, &options);
}

/* The link, or -1 and errno. */
static inline int uprobe_multi__link(int program, const char *path, int pid,
                                     const uint64_t *offsets, const uint64_t *semaphores,
                                     const uint64_t *cookies, uint32_t count)
{
    struct {
        uint32_t program, target, attach_type, flags;
        const char *path;
        const uint64_t *offsets, *semaphores, *cookies;
        uint32_t count, multi_flags;
        int32_t pid, padding;
    } request = {.program = (uint32_t)program,
                 .attach_type = UPROBE_MULTI,
                 .path = path,
                 .offsets = offsets,
                 .semaphores = semaphores,
                 .cookies = cookies,
                 .count = count,
                 .pid = pid};
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}
