#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gate/amount.h"
#include "gate/baseline.h"
#include "gate/values.h"
#include "trace/watch/launch.h"
#include "util/memory.h"

const char *baseline__kind_name(size_t kind)
{
    static const char *const names[] = {
        [METRIC_SUM] = "sum", [METRIC_MAXIMUM] = "maximum", [METRIC_STATE] = "state"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

const char *baseline__worse_name(size_t worse)
{
    static const char *const names[] = {
        [WORSE_NEITHER] = "neither", [WORSE_HIGHER] = "higher", [WORSE_LOWER] = "lower"};
    return worse < COUNT_OF(names) ? names[worse] : NULL;
}

/* A metric to a line, so that a change of baseline can be reviewed as a diff. */
static void write_program(FILE *out, const struct program *program, size_t runs)
{
    values__write(out,
                  json_pack("{s:s, s:o, s:b}", "name", program->name, "runtime",
                            values__runtime(program), "partial", program->partial),
                  JSON_EMBED);
    fputs(", \"metrics\": {", out);
    for (size_t i = 0; i < program->metric_count; i++) {
        const struct readings *metric = &program->metrics[i];
        fputs(i ? ",\n      " : "\n      ", out);
        values__write(out,
                      json_pack("{s:{s:s, s:s, s:s, s:o}}", metric->name, "unit",
                                amount__unit_name(metric->unit), "kind",
                                baseline__kind_name(metric->kind), "worse",
                                baseline__worse_name(metric->worse), "values",
                                values__list(metric, runs)),
                      JSON_EMBED);
    }
    fputs("\n    }", out);
}

static void write_runs(FILE *out, const struct runs *runs)
{
    fprintf(out, "{\n  \"schema\": %d,\n  \"runs\": %zu,\n  \"host\": ", BASELINE_SCHEMA,
            runs->count);
    values__write(out, values__computer(&runs->computer), 0);
    fputs(",\n  \"programs\": [", out);
    for (size_t i = 0; i < runs->program_count; i++) {
        fputs(i ? ",\n    {" : "\n    {", out);
        write_program(out, &runs->programs[i], runs->count);
        fputs("}", out);
    }
    fputs("\n  ]\n}\n", out);
}

/* A temporary file beside the one that it will replace. */
struct draft {
    char target[PATH_MAX];
    char path[PATH_MAX + 8];
    FILE *file;
};

static bool cannot_save(const char *path, const char *cause, struct error *error)
{
    return error__set(error, "cannot save %s: %s; give --save a file that can be written", path,
                      cause);
}

static bool open_draft(struct draft *draft, const char *path, struct error *error)
{
    /* A link is followed, as it would be by a plain write. */
    if (!realpath(path, draft->target))
        snprintf(draft->target, sizeof draft->target, "%s", path);
    mode_t mask = umask(0);
    umask(mask);
    struct stat like = {.st_mode = S_IFREG | (0666 & ~mask)};
    bool has_owner =
        stat(draft->target, &like) == 0 || launch__invoking_user(&like.st_uid, &like.st_gid);
    if (!S_ISREG(like.st_mode) || !*path || strcmp(path, "-") == 0)
        return cannot_save(path, "it is not a regular file", error);
    snprintf(draft->path, sizeof draft->path, "%s.XXXXXX", draft->target);
    int fd = mkstemp(draft->path);
    if (fd < 0)
        return cannot_save(path, strerror(errno), error);
    /* Both fail on file systems that have no owners, where there is nothing to keep. */
    if (has_owner)
        (void)!fchown(fd, like.st_uid, like.st_gid);
    fchmod(fd, like.st_mode & 0777);
    draft->file = memory__check(fdopen(fd, "w"));
    return true;
}

bool baseline__can_save(const char *path, struct error *error)
{
    struct draft draft = {0};
    if (!open_draft(&draft, path, error) || !draft.file)
        return false;
    fclose(draft.file);
    unlink(draft.path);
    return true;
}

bool baseline__save(const struct runs *runs, const char *path, struct error *error)
{
    struct draft draft = {0};
    if (!open_draft(&draft, path, error) || !draft.file)
        return false;
    write_runs(draft.file, runs);
    bool saved = fflush(draft.file) == 0 && !ferror(draft.file) && fsync(fileno(draft.file)) == 0 &&
                 rename(draft.path, draft.target) == 0;
    if (!saved) {
        cannot_save(path, strerror(errno), error);
        unlink(draft.path);
    }
    fclose(draft.file);
    return saved;
}
