#include "runtimes/spawning.h"

#include "binary/symbols.h"
#include "runtimes/go/pclntab.h"
#include "util/memory.h"

static void add(struct spawn_points *points, const struct binary *binary, uint64_t address)
{
    uint64_t *offset = &points->offsets[points->count];
    points->count += address && binary__file_offset(binary, address, offset);
    points->is_known = true;
}

struct spawn_points spawning__find(const struct binary *binary)
{
    /* Whatever else spawns, in glibc and musl, calls one of these. */
    static const char *const in_c[] = {"fork",         "_Fork",  "vfork",    "posix_spawn",
                                       "posix_spawnp", "execve", "execveat", "fexecve",
                                       "dlopen",       "dlmopen"};
    static const char *const in_go[] = {"runtime_BeforeFork", "runtime_BeforeExec"};
    struct spawn_points points = {0};
    bool is_libc = symbols__exported(binary, "__libc_start_main").address;
    for (size_t i = 0; is_libc && i < COUNT_OF(in_c); i++)
        add(&points, binary, symbols__exported(binary, in_c[i]).address);

    struct pclntab table;
    if (binary__section(binary, ".go.buildinfo") && pclntab__open(&table, binary)) {
        struct region code[COUNT_OF(in_go)];
        pclntab__find(&table, "syscall.", in_go, code, COUNT_OF(in_go));
        for (size_t i = 0; i < COUNT_OF(in_go); i++)
            add(&points, binary, code[i].size ? code[i].address : 0);
    }
    return points;
}
