#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "trace/kernel/host.h"
#include "trace/kernel/trial.h"
#include "util/memory.h"
#include "util/units.h"

static const char help[] =
    "Check that this host can run rtscope, by trying each thing that it needs, "
    "and say how to fix what is missing. It exits 125 if anything is.\v"
    "Examples:\n"
    "  # check everything, and measure what a probe costs here\n"
    "  sudo rtscope doctor";

/* A check leaves its finding in `note`, whether it passes or not. */
static bool check_kernel(struct error *note)
{
    struct utsname host;
    uname(&host);
    if (strverscmp(host.release, "6.1") < 0)
        return error__set(note,
                          "Linux %s is older than 6.1, which brought per-process task iterators; "
                          "boot a newer kernel",
                          host.release);
    return !error__set(note, "Linux %s", host.release);
}

static bool check_privileges(struct error *note)
{
    return host__has_privileges(note) && !error__set(note, "this process may load BPF programs");
}

static bool check_btf(struct error *note)
{
    return host__has_btf(note) && !error__set(note, "the kernel describes its own types");
}

static bool check_probes(struct error *note)
{
    uint64_t ns;
    return trial__probe(&ns, note) &&
           !error__set(note, "they fire, at %s a hit, through %s", units__duration(ns).text,
                       host__has_uprobe_multi() ? "one link for each process"
                                                : "perf events, which are slower to remove");
}

static bool check_ptrace(struct error *note)
{
    return trial__ptrace(note) && !error__set(note, "`run` can hold a command while it attaches");
}

int doctor__main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(struct error *note);
        bool needs_the_others;
    } checks[] = {{"kernel", check_kernel, false},
                  {"privileges", check_privileges, false},
                  {"BTF", check_btf, false},
                  {"probes", check_probes, true},
                  {"ptrace", check_ptrace, false}};
    argp_parse(&(struct argp){.doc = help}, argc, argv, 0, NULL, NULL);
    bool healthy = true;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        struct error note = {"not tried, for want of the above"};
        bool tried = healthy || !checks[i].needs_the_others;
        bool passed = tried && checks[i].run(&note);
        printf("%-7s  %-10s  %s\n", passed ? "ok" : (tried ? "MISSING" : "-"), checks[i].name,
               note.text);
        healthy &= passed;
    }
    return healthy ? 0 : EXIT_RTSCOPE;
}
