#include "trace/kernel/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/meter/meter.h"
#include "trace/watch/launch.h"
#include "trace/watch/leash.h"
#include "util/clock.h"

enum { HITS = 20000 };

/* From the linker: where the first byte of this file is mapped. */
extern const char __executable_start[]; /* NOLINT(bugprone-reserved-identifier,cert-*) */

void trial_site(void);
__asm__(".pushsection .text\ntrial_site: nop\nret\n.popsection");

static bool time_hits(struct kernel *kernel, const struct image *image, struct finding *finding,
                      uint64_t *ns_per_hit, struct error *error)
{
    struct news self;
    if (!kernel__install(kernel, &finding->plan, &finding->installed, error) ||
        !kernel__sight(kernel, getpid(), &self, error))
        return false;
    struct probe_request request = {image, finding, FAMILY_BASIC, getpid(), self.life};
    struct meter *meter = meter__start(kernel, &request, 0, 0, error);
    if (!meter)
        return false;
    uint64_t began = clock__now();
    for (int i = 0; i < HITS; i++)
        trial_site();
    *ns_per_hit = (clock__now() - began) / HITS;
    struct tally tally = {0};
    meter__read_tally(meter, NULL, &tally);
    meter__stop(meter, false);
    return tally.hits == HITS ||
           error__set(error,
                      "%llu of %d hits were counted; this kernel's uprobes are faulty, so boot "
                      "another",
                      tally.hits, HITS);
}

bool trial__probe(uint64_t *ns_per_hit, struct error *error)
{
    struct image image = {.fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC)};
    struct binary *binary = binary__open(image.fd, error);
    struct finding finding = {0};
    if (binary)
        plan__add_site(&finding.plan, binary, "trial",
                       (uintptr_t)trial_site - (uintptr_t)__executable_start +
                           binary__link_base(binary, 0),
                       EVENT_PAUSE_BEGIN, 0);
    struct kernel *kernel = binary ? kernel__open(&(struct kernel_options){0}, error) : NULL;
    bool timed = kernel && time_hits(kernel, &image, &finding, ns_per_hit, error);
    kernel__close(kernel);
    plan__free(&finding.plan);
    binary__close(binary);
    close(image.fd);
    return timed;
}

bool trial__ptrace(struct error *error)
{
    struct launch launch;
    sigset_t mask;
    sigemptyset(&mask);
    if (!launch__prepare(&launch, (char *const[]){"true", NULL}, &mask, error))
        return false;
    bool seized = leash__seize(launch.pid, error);
    close(launch.gate);
    waitpid(launch.pid, NULL, 0);
    return seized;
}
