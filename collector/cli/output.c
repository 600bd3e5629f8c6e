#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "trace/watch/launch.h"
#include "util/memory.h"

static int open_path(struct output *output, const char *path)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        return errno == EEXIST ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) : -1;
    output->created = true;
    uid_t user;
    gid_t group;
    if (launch__invoking_user(&user, &group) && fchown(fd, user, group) != 0)
        notice("%s stays root's: %s", path, strerror(errno));
    return fd;
}

bool output__open(struct output *output, const char *path, int standard, struct error *error)
{
    return output__open_for(output, "the report", "-o", path, standard, error);
}

bool output__open_for(struct output *output, const char *content, const char *option,
                      const char *path, int standard, struct error *error)
{
    *output = (struct output){.name = path, .content = content, .option = option};
    if (path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0))
        standard = STDOUT_FILENO;
    else if (path && strcmp(path, "/dev/stderr") == 0)
        standard = STDERR_FILENO;
    else if (path)
        standard = -1;
    if (standard >= 0) {
        output->name = standard == STDOUT_FILENO ? "standard output" : "standard error";
        output->begun = true;
    }
    /* A stream of its own has a buffer, which stderr lacks. */
    int fd = standard >= 0 || !path ? fcntl(standard, F_DUPFD_CLOEXEC, 3) : open_path(output, path);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    return output->file ||
           error__set(error, "cannot write to %s: %s; give %s a path that can be written",
                      output->name, strerror(errno), option);
}

FILE *output__begin(struct output *output)
{
    /* It fails on a pipe or a device, which has nothing to lose. */
    if (!output->begun)
        (void)!ftruncate(fileno(output->file), 0);
    output->begun = true;
    return output->file;
}

bool output__has_failed(struct output *output)
{
    if (!output->cause && ferror(output->file))
        output->cause = errno ? errno : EIO;
    return output->cause != 0;
}

bool output__close(struct output *output, struct error *error)
{
    if (output->created && !output->begun)
        unlink(output->name);
    fflush(output->file);
    bool failed = output__has_failed(output);
    if (fclose(output->file) != 0 && !failed)
        output->cause = errno;
    return !output->cause ||
           error__set(error, "cannot write %s to %s: %s; free some space or use another %s",
                      output->content, output->name, strerror(output->cause), output->option);
}
