/* ELF files that have been examined, each once, by the file's identity rather than its name. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "runtimes/runtimes.h"
#include "runtimes/spawning.h"
#include "trace/kernel/kernel.h"

struct finding {
    struct plan plan;
    uint64_t link_base; /* of the code that holds the sites */
    bool is_installed;
    struct installed installed;
};

struct image {
    struct stat identity;
    int fd; /* kept open if it has a place for a probe, so that probes go on this very file */
    struct finding *findings[RUNTIME_COUNT];
    struct spawn_points spawn_points; /* none if it is examined in a child */
    struct layout *layout;            /* NULL unless it has a finding */
    bool has_finding;
    bool is_elf;
    bool uses_ptrace;
    bool is_refused; /* it is damaged, or has a runtime that cannot be measured */
    bool is_reported;
    char *runtime_library; /* the library with a runtime that it links to, or NULL */
    char *run_path;
    char *problem; /* why it is refused or cannot be read; NULL if nothing is wrong */
};

struct images {
    void *tree;
    bool isolated; /* each file is examined in a child, which costs a millisecond */
    const char *missing_capability; /* for want of which a mapped file was passed over, or NULL */
};

/* NULL, with errno set, if `path` cannot be opened. */
struct image *images__get(struct images *images, const char *path);
/* The image of `runtime_library`, looked for much as the loader would, or NULL. */
struct image *images__linked(struct images *images, const struct image *image,
                             const char *image_path, char path[PATH_MAX]);
/* Says why no runtime was found among these, and gives false. */
bool images__none_found(const struct images *images, struct error *error);
void images__free(struct images *images);

/* Copies what fits of the string that is linked at `address`, or "". It parses nothing. */
void image__read_string(const struct image *image, uint64_t address, char *text, size_t size);
