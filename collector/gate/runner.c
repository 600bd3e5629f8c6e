#include "gate/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gate/rules.h"
#include "report/formats.h"
#include "trace/watch/follow.h"
#include "util/descriptors.h"
#include "util/memory.h"

enum { STREAMS = 3, GRACE_SECONDS = 1 };

/* Between the supervisor and its child. */
static struct shared {
    atomic_int command; /* the process group of the run under way, or 0 */
    atomic_int signal;  /* that has ended the gate, or 0 */
} * shared;

static sigset_t original_mask;

struct runner {
    struct images images;
    struct watch *watch;
    int streams[STREAMS]; /* the command's */
    off_t input_start;    /* negative unless its input is a file */
    bool keeps_errors;
    int failure_status;
};

/* ---- The supervisor ---- */

static void pass_on(int number)
{
    atomic_store(&shared->signal, number);
    pid_t command = atomic_load(&shared->command);
    if (command) {
        kill(-command, number);
        kill(-command, SIGCONT);
    }
}

static int await(pid_t child, const sigset_t *awaited)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(awaited, NULL);
        if (number == SIGALRM) {
            kill(child, SIGKILL); /* its command ignores the signal, and goes on unprobed */
        } else if (number > 0 && number != SIGCHLD) {
            pass_on(number);
            alarm(GRACE_SECONDS);
        }
    }
    alarm(0);
    return status;
}

int runner__supervise(int (*work)(void *), void *context)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGALRM);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        sigaction(endings[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&awaited, endings[i]);
    }
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memory__check(shared == MAP_FAILED ? NULL : shared);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        exit(work(context));
    }
    if (child < 0) {
        notice("cannot start the collector: %s", strerror(errno));
        return EXIT_RTSCOPE;
    }
    int status = await(child, &awaited);
    int number = atomic_load(&shared->signal);
    /* A signal that comes after the last run is too late to take the verdict back. */
    if (WIFEXITED(status) && (!number || WEXITSTATUS(status) < EXIT_RTSCOPE))
        return WEXITSTATUS(status);
    if (!number) {
        notice("no verdict: the collector died of SIG%s", sigabbrev_np(WTERMSIG(status)));
        return EXIT_RTSCOPE;
    }
    notice("no verdict: ended by SIG%s", sigabbrev_np(number));
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    raise(number);
    return 128 + number;
}

bool runner__is_interrupted(void)
{
    return shared && atomic_load(&shared->signal) != 0;
}

/* ---- Runs ---- */

/* Each run must read the same input: a file is rewound, and anything else is withheld. */
static bool open_streams(struct runner *runner, bool shows_output, struct error *error)
{
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    runner->input_start = is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
    runner->keeps_errors = !shows_output;
    int *streams = runner->streams;
    streams[0] = is_file ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STREAMS)
                         : open("/dev/null", O_RDONLY | O_CLOEXEC);
    streams[1] = shows_output ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STREAMS)
                              : open("/dev/null", O_WRONLY | O_CLOEXEC);
    streams[2] = shows_output ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STREAMS)
                              : memfd_create("stderr", MFD_CLOEXEC);
    return (streams[0] >= 0 && streams[1] >= 0 && streams[2] >= 0) ||
           error__set(error, "cannot open its streams: %s", strerror(errno));
}

struct runner *runner__open(const struct runner_options *options, struct error *error)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    struct runner *runner = memory__zeroed(1, sizeof *runner);
    runner->failure_status = EXIT_RTSCOPE;
    if (open_streams(runner, options->shows_output, error))
        runner->watch =
            watch__open(&(struct watch_options){options->families, true, .images = &runner->images,
                                                .families_for = format__families_for},
                        error);
    if (runner->watch)
        return runner;
    runner__close(runner);
    return NULL;
}

void runner__close(struct runner *runner)
{
    if (!runner)
        return;
    watch__close(runner->watch);
    images__free(&runner->images);
    for (int i = 0; i < STREAMS; i++)
        close(runner->streams[i]);
    free(runner);
}

/* The command inherits our streams and limits, so they are its own for the moment of the fork. */
static bool prepare(struct runner *runner, char *const *command, struct launch *launch,
                    struct error *error)
{
    if (runner->input_start >= 0)
        lseek(runner->streams[0], runner->input_start, SEEK_SET);
    if (runner->keeps_errors && ftruncate(runner->streams[2], 0) == 0)
        lseek(runner->streams[2], 0, SEEK_SET);
    int ours[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        ours[i] = fcntl(i, F_DUPFD_CLOEXEC, STREAMS);
        dup2(runner->streams[i], i);
    }
    bool prepared = launch__prepare(launch, command, &original_mask, error);
    for (int i = 0; i < STREAMS; i++) {
        dup2(ours[i], i);
        close(ours[i]);
    }
    return prepared;
}

static bool follow(struct runner *runner, struct launch *launch, struct error *error)
{
    /* In a group of its own, one signal reaches all that the command has started. */
    setpgid(launch->pid, launch->pid);
    atomic_store(&shared->command, launch->pid);
    struct rlimit files = descriptors__allow_all();
    bool followed = !runner__is_interrupted() && follow__command(runner->watch, launch, error);
    setrlimit(RLIMIT_NOFILE, &files);
    atomic_store(&shared->command, 0);
    return followed;
}

static const char *last_words(const struct runner *runner, char *buffer, size_t size)
{
    off_t start =
        runner->keeps_errors ? lseek(runner->streams[2], 0, SEEK_END) - (off_t)size + 1 : 0;
    ssize_t length = runner->keeps_errors
                         ? pread(runner->streams[2], buffer, size - 1, start > 0 ? start : 0)
                         : 0;
    buffer[length > 0 ? length : 0] = '\0';
    char *text = rules__trim(buffer);
    char *line_break = strrchr(text, '\n');
    return line_break ? line_break + 1 : text;
}

static bool explain_failure(struct runner *runner, int status, bool started, struct error *error)
{
    static const char ours[] = "rtscope: ";
    char buffer[256];
    const char *words = last_words(runner, buffer, sizeof buffer);
    if (!started && WIFEXITED(status)) {
        runner->failure_status = WEXITSTATUS(status);
        return error__set(error, "%s",
                          strncmp(words, ours, strlen(ours)) == 0 ? words + strlen(ours)
                                                                  : "it could not be started");
    }
    char ending[32];
    if (WIFSIGNALED(status))
        snprintf(ending, sizeof ending, "died of signal %d", WTERMSIG(status));
    else
        snprintf(ending, sizeof ending, "failed with status %d", WEXITSTATUS(status));
    return error__set(error, "it %s%s%s%s; %s", ending, *words ? " (" : "", words,
                      *words ? ")" : "",
                      runner->keeps_errors ? "--show-output shows what it prints"
                                           : "the gate needs a command that succeeds");
}

bool runner__run(struct runner *runner, char *const *command, struct runs *runs,
                 struct error *error)
{
    size_t execs = watch__execs(runner->watch);
    struct launch launch = {0};
    if (!prepare(runner, command, &launch, error))
        return false;
    bool followed = follow(runner, &launch, error);
    struct snapshot snapshot;
    watch__finish(runner->watch, &snapshot);
    bool added = false;
    if (followed && launch.status != 0)
        explain_failure(runner, launch.status, watch__execs(runner->watch) > execs, error);
    else if (followed)
        added = !runs || runs__add(runs, &snapshot, error);
    snapshot__free(&snapshot);
    return runner__is_interrupted() ? error__set(error, "it was interrupted") : added;
}

int runner__failure_status(const struct runner *runner)
{
    return runner ? runner->failure_status : EXIT_RTSCOPE;
}

size_t runner__refusals(const struct runner *runner)
{
    return watch__refusals(runner->watch);
}
