#include "trace/watch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

bool launch__invoking_user(uid_t *user, gid_t *group)
{
    const char *user_text = getenv("SUDO_UID");
    const char *group_text = getenv("SUDO_GID");
    if (geteuid() != 0 || !user_text || !group_text)
        return false;
    *user = (uid_t)strtoul(user_text, NULL, 10);
    *group = (gid_t)strtoul(group_text, NULL, 10);
    return *user != 0;
}

static int cannot_run(const char *program, int cause)
{
    if (cause != ENOENT) {
        notice("cannot run %s: %s; name an executable file", program, strerror(cause));
        return EXIT_CANNOT_RUN;
    }
    bool sudo_set_path = getenv("SUDO_UID") && !strchr(program, '/');
    notice("cannot run %s: not found; %s", program,
           sudo_set_path ? "sudo resets PATH, so give the full path" : "check the name and PATH");
    return EXIT_NOT_FOUND;
}

bool launch__locate(const char *program, char path[PATH_MAX])
{
    if (strchr(program, '/')) {
        snprintf(path, PATH_MAX, "%s", program);
        return true;
    }
    for (const char *rest = getenv("PATH"); rest;) {
        int length = (int)strcspn(rest, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, rest, length ? "/" : "", program);
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0)
            return true;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return false;
}

bool launch__check(const char *program, struct images *images, struct error *error)
{
    char path[PATH_MAX];
    char library_path[PATH_MAX];
    const struct image *image = launch__locate(program, path) ? images__get(images, path) : NULL;
    if (image && image->runtime_library)
        image = images__linked(images, image, path, library_path);
    return !image || !image->is_refused || error__set(error, "%s", image->problem);
}

static bool become_invoking_user(void)
{
    uid_t user;
    gid_t group;
    if (!launch__invoking_user(&user, &group))
        return true;
    const struct passwd *account = getpwuid(user);
    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    return (account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) == 0 &&
           setgid(group) == 0 && setuid(user) == 0;
}

static int become_command(int gate, char *const *command, const sigset_t *mask)
{
    /* Yama lets only the named process and its descendants trace this one. */
    prctl(PR_SET_PTRACER, getppid());
    char go;
    if (read(gate, &go, 1) != 1)
        return EXIT_RTSCOPE;
    if (!become_invoking_user()) {
        notice("cannot run %s as the user who called sudo: %s", command[0], strerror(errno));
        return EXIT_RTSCOPE;
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    return cannot_run(command[0], errno);
}

bool launch__prepare(struct launch *launch, char *const *command, const sigset_t *mask,
                     struct error *error)
{
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0 || (launch->pid = fork()) < 0)
        return error__set(error, "cannot start %s: %s", command[0], strerror(errno));
    if (launch->pid == 0) {
        close(gate[1]);
        _exit(become_command(gate[0], command, mask));
    }
    close(gate[0]);
    launch->gate = gate[1];
    return true;
}

void launch__release(struct launch *launch)
{
    /* It fails only if the command was killed while it waited, which the follower will see. */
    (void)!write(launch->gate, "", 1);
    close(launch->gate);
}
