#include "trace/process/images.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "binary/symbols.h"
#include "runtimes/plan_copy.h"
#include "util/isolate.h"
#include "util/memory.h"

static int by_identity(const void *left, const void *right)
{
    uint64_t keys[2][5];
    for (size_t i = 0; i < 2; i++) {
        const struct stat *file = &((const struct image *)(i ? right : left))->identity;
        memcpy(keys[i],
               (uint64_t[]){file->st_dev, file->st_ino, (uint64_t)file->st_size,
                            (uint64_t)file->st_mtim.tv_sec, (uint64_t)file->st_mtim.tv_nsec},
               sizeof keys[i]);
    }
    return memcmp(keys[0], keys[1], sizeof keys[0]);
}

/* A thread has one tracer at most. LeakSanitizer becomes the tracer of its own threads at exit. */
static bool needs_ptrace(const struct binary *binary)
{
    /* A sanitizer that is linked in statically runs from .preinit_array, and has its options. */
    static char options[] __attribute__((used)) = "detect_leaks";
    return symbols__imports(binary, "ptrace") || symbols__imports(binary, "__asan_init") ||
           (binary__section(binary, ".preinit_array") &&
            (symbols__imports(binary, "__lsan_init") ||
             binary__find_text(binary, options, UINT64_MAX)));
}

static void refuse(struct image *image, const struct error *error)
{
    image->is_refused = true;
    if (!image->problem)
        image->problem = memory__check(strdup(error->text));
}

static void forget_results(struct image *image)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (image->findings[i])
            plan__free(&image->findings[i]->plan);
        free(image->findings[i]);
    }
    free(image->layout);
    free(image->runtime_library);
    free(image->run_path);
    free(image->problem);
    *image = (struct image){image->identity, image->fd, .is_elf = image->is_elf};
}

static void examine(struct image *image, const struct binary *binary)
{
    if (*runtimes__linked(binary)) {
        const char *run_path = binary__dynamic_text(binary, DT_RUNPATH, "");
        image->runtime_library = memory__check(strdup(runtimes__linked(binary)));
        image->run_path = memory__check(
            strdup(*run_path ? run_path : binary__dynamic_text(binary, DT_RPATH, "")));
    }
    for (enum runtime_row row = 0; row < RUNTIME_COUNT; row++) {
        struct finding *finding = memory__zeroed(1, sizeof *finding);
        struct error error;
        enum verdict verdict = runtimes__examine(row, binary, &finding->plan, &error);
        if (verdict == VERDICT_REFUSED)
            refuse(image, &error);
        if (verdict != VERDICT_FOUND) {
            plan__free(&finding->plan);
            free(finding);
            continue;
        }
        finding->link_base = binary__link_base(binary, finding->plan.sites[0].file_offset);
        image->findings[row] = finding;
        image->has_finding = true;
    }
    if (image->has_finding) {
        image->layout = memory__zeroed(1, sizeof *image->layout);
        binary__layout(binary, image->layout);
    }
}

/* Only a tracer needs some of the answers, and it examines files in its own process. */
static void examine_file(struct image *image, bool for_tracer)
{
    struct error error;
    struct binary *binary = binary__open(image->fd, &error);
    if (binary)
        examine(image, binary);
    else
        refuse(image, &error);
    if (binary && for_tracer) {
        image->uses_ptrace = needs_ptrace(binary);
        image->spawn_points = spawning__find(binary);
    }
    binary__close(binary);
}

/* What a child says of a file. Its plans follow, and if there are any, its layout. */
struct summary {
    struct error problem;
    uint64_t link_bases[RUNTIME_COUNT];
    uint8_t found[RUNTIME_COUNT];
    char runtime_library[NAME_MAX + 1];
    char run_path[PATH_MAX];
};

static void examine_as_child(int fd, FILE *out)
{
    struct image image = {.fd = fd};
    struct summary summary = {.problem = {""}};
    examine_file(&image, false);
    if (image.problem)
        error__set(&summary.problem, "%s", image.problem);
    if (image.runtime_library) {
        snprintf(summary.runtime_library, sizeof summary.runtime_library, "%s",
                 image.runtime_library);
        snprintf(summary.run_path, sizeof summary.run_path, "%s", image.run_path);
    }
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if ((summary.found[row] = image.findings[row] != NULL))
            summary.link_bases[row] = image.findings[row]->link_base;
    fwrite(&summary, sizeof summary, 1, out);
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (image.findings[row])
            plan__write(&image.findings[row]->plan, out);
    if (image.layout)
        fwrite(image.layout, sizeof *image.layout, 1, out);
    forget_results(&image);
}

static void examine_apart(struct image *image)
{
    struct summary summary;
    FILE *result = isolate__run(examine_as_child, image->fd, &summary.problem);
    bool sound = result && fread(&summary, sizeof summary, 1, result) == 1;
    for (uint32_t row = 0; sound && row < RUNTIME_COUNT; row++) {
        if (!summary.found[row])
            continue;
        image->findings[row] = memory__zeroed(1, sizeof(struct finding));
        image->findings[row]->link_base = summary.link_bases[row];
        image->has_finding = sound = plan__read(&image->findings[row]->plan, row, result);
    }
    if (image->has_finding) {
        image->layout = memory__zeroed(1, sizeof *image->layout);
        sound = fread(image->layout, sizeof *image->layout, 1, result) == 1;
    }
    if (sound && *summary.runtime_library) {
        image->runtime_library = memory__check(strndup(summary.runtime_library, NAME_MAX));
        image->run_path = memory__check(strndup(summary.run_path, PATH_MAX - 1));
    }
    if (result)
        fclose(result);
    if (result && !sound) {
        forget_results(image);
        error__set(&summary.problem, "examining it gave a plan that makes no sense");
    }
    summary.problem.text[sizeof summary.problem.text - 1] = '\0';
    if (*summary.problem.text)
        refuse(image, &summary.problem);
}

static void read_image(struct image *image, bool isolated)
{
    image->is_elf = binary__is_elf(image->fd);
    if (isolated)
        examine_apart(image);
    else
        examine_file(image, true);
    image->is_refused &= image->is_elf;
    if (!image->has_finding && !image->spawn_points.count) {
        close(image->fd);
        image->fd = -1;
    }
}

struct image *images__get(struct images *images, const char *path)
{
    struct image key = {0};
    if (stat(path, &key.identity) != 0)
        return NULL;
    struct image **known = tfind(&key, &images->tree, by_identity);
    if (known)
        return *known;
    /* Opening a device or a FIFO can block, or have effects of its own. */
    if (!S_ISREG(key.identity.st_mode)) {
        errno = S_ISDIR(key.identity.st_mode) ? EISDIR : ENOEXEC;
        return NULL;
    }
    key.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (key.fd < 0)
        return NULL;
    struct image *image = memory__zeroed(1, sizeof *image);
    *image = key;
    memory__check(tsearch(image, &images->tree, by_identity));
    read_image(image, images->isolated);
    return image;
}

struct image *images__linked(struct images *images, const struct image *image,
                             const char *image_path, char path[PATH_MAX])
{
    char origin[PATH_MAX];
    if (!image->runtime_library || !realpath(image_path, origin))
        return NULL;
    *strrchr(origin, '/') = '\0';
    const char *lists[] = {getenv("LD_LIBRARY_PATH"), image->run_path,
                           "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *rest = lists[i]; rest && *rest; rest += *rest == ':') {
            size_t token = strncmp(rest, "$ORIGIN", 7) == 0 ? 7 : 0;
            int length = (int)strcspn(rest += token, ":");
            bool fits = snprintf(path, PATH_MAX, "%s%.*s/%s", token ? origin : "", length, rest,
                                 image->runtime_library) < PATH_MAX;
            struct image *library = fits ? images__get(images, path) : NULL;
            if (library)
                return library;
            rest += length;
        }
    }
    return NULL;
}

bool images__none_found(const struct images *images, struct error *error)
{
    if (!images->missing_capability)
        return runtimes__none_found(error);
    return error__set(error, "some of its code cannot be opened without %s; try sudo",
                      images->missing_capability);
}

static void free_image(void *item)
{
    struct image *image = item;
    if (image->fd >= 0)
        close(image->fd);
    forget_results(image);
    free(image);
}

void images__free(struct images *images)
{
    tdestroy(images->tree, free_image);
    images->tree = NULL;
}

void image__read_string(const struct image *image, uint64_t address, char *text, size_t size)
{
    memset(text, 0, size);
    for (size_t i = 0; image->layout && i < MAX_SEGMENTS; i++) {
        const struct extent *segment = &image->layout->segments[i];
        uint64_t into = address - segment->address;
        if (into >= segment->size)
            continue;
        size_t wanted = segment->size - into < size ? segment->size - into : size - 1;
        if (pread(image->fd, text, wanted, (off_t)(segment->offset + into)) < 0)
            *text = '\0';
        return;
    }
}
