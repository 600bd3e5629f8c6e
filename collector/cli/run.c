/*
 * `rtscope run` is three processes. The front is the command's parent and acts as time(1) does:
 * it stops and continues with the job, and passes on the exit status. The follower does the
 * measuring, and must stay awake through job control, since a traced command needs it to stop.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "model/utilisation.h"
#include "trace/watch/follow.h"
#include "util/descriptors.h"
#include "util/memory.h"

struct run {
    struct report_options options;
    char **command;
    struct images images;
    struct output output;
    struct recording recording;
    struct launch launch;
    bool is_sound;
    struct error flaw;
};

static const char help[] =
    "Run COMMAND and report on every process under it that has a known runtime. The report goes to "
    "standard error; the command's streams, signals and exit status pass through. Under sudo the "
    "command runs as the user who called sudo.\v"
    "Examples:\n"
    "  # what +RTS -s would print, and more\n"
    "  sudo rtscope run -- pandoc -o out.html in.md\n"
    "  # a report for each Haskell process of a build\n"
    "  sudo rtscope run -o build.txt -- make\n"
    "  # a snapshot to keep, with a record of each collection\n"
    "  sudo rtscope run --format json --with collections -o run.json -- ./app\n"
    "  # a page for a browser, and a timeline for Perfetto\n"
    "  sudo rtscope run --format html -o run.html --trace trace.json -- ./app";

static error_t parse(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct run *run = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &run->options;
    else if (key == ARGP_KEY_NO_ARGS)
        options__fail(state, "no command to run was given");
    else if (key == ARGP_KEY_ARGS)
        run->command = state->argv + state->next;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void write_report(struct run *run, struct watch *watch)
{
    struct snapshot snapshot;
    watch__finish(watch, &snapshot);
    if (watch__execs(watch) > 0) {
        recording__finish(&run->recording, &snapshot);
        utilisation__measure(&snapshot);
        format__write(run->options.format, output__begin(&run->output), &snapshot);
        fflush(run->output.file);
        struct error none;
        if (snapshot.process_count == 0 && watch__refusals(watch) == 0 &&
            !runtimes__none_found(&none))
            notice("nothing to report on %s or its descendants: %s", run->command[0], none.text);
    }
    snapshot__free(&snapshot);
}

static void *check_program(void *context)
{
    struct run *run = context;
    run->is_sound = launch__check(run->command[0], &run->images, &run->flaw);
    return NULL;
}

/* Examining the program and loading the BPF programs are the two slow steps, so they overlap. */
static struct watch *open_watch(struct run *run, struct error *error)
{
    pthread_t checker;
    bool overlaps = pthread_create(&checker, NULL, check_program, run) == 0;
    struct watch_options options = {.families = run->options.families,
                                    .descendants = true,
                                    .images = &run->images,
                                    .families_for = format__suits_each_runtime(run->options.format)
                                                        ? format__families_for
                                                        : NULL};
    recording__listen(&run->recording, &options);
    struct watch *watch = watch__open(&options, error);
    if (overlaps)
        pthread_join(checker, NULL);
    else
        check_program(run);
    if (run->is_sound)
        return watch;
    *error = run->flaw;
    watch__close(watch);
    return NULL;
}

static int follower(struct run *run, pid_t front)
{
    prctl(PR_SET_NAME, "rts-follower");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != front)
        return EXIT_RTSCOPE;
    /* A reader of these must see their end when the command closes them, not when we do. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    descriptors__allow_all();

    struct error error;
    struct watch *watch = open_watch(run, &error);
    bool followed = watch && follow__command(watch, &run->launch, &error);
    if (followed)
        write_report(run, watch);
    else
        error__wrap(&error, "cannot measure %s", run->command[0]);
    bool written = output__close(&run->output, &error);
    written &= recording__close(&run->recording, &error);
    watch__close(watch);
    images__free(&run->images);
    return followed && written ? 0 : error__report(&error);
}

static int exit_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int front(const struct run *run, pid_t follower_pid, const sigset_t *signals)
{
    int status = 0;
    int follower_status = 0;
    for (pid_t command = run->launch.pid; command || follower_pid;) {
        siginfo_t info;
        int signal = sigwaitinfo(signals, &info);
        if (signal == SIGCHLD) {
            if (command && waitpid(command, &status, WNOHANG) > 0)
                command = 0;
            if (follower_pid && waitpid(follower_pid, &follower_status, WNOHANG) > 0)
                follower_pid = 0;
        } else if (signal > 0 && follower_pid) {
            sigqueue(follower_pid, FOLLOW_RELAY_SIGNAL, (union sigval){.sival_int = signal});
        } else if (signal > 0 && info.si_code != SI_KERNEL) {
            kill(command, signal);
        }
    }
    if (WIFSIGNALED(follower_status))
        notice("no report: the collector died of SIG%s", sigabbrev_np(WTERMSIG(follower_status)));
    return WIFEXITED(follower_status) && follower_status ? EXIT_RTSCOPE : exit_status(status);
}

static int start(struct run *run)
{
    static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t all;
    sigset_t original;
    sigset_t awaited;
    sigfillset(&all);
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&awaited, relayed[i]);
    sigprocmask(SIG_BLOCK, &all, &original);

    struct error error;
    if (!launch__prepare(&run->launch, run->command, &original, &error))
        return error__report(&error);
    signal(SIGCHLD, SIG_DFL);
    pid_t self = getpid();
    pid_t follower_pid = fork();
    if (follower_pid == 0)
        exit(follower(run, self));
    close(run->launch.gate);
    if (follower_pid < 0) {
        notice("cannot start the collector: %s", strerror(errno));
        return EXIT_RTSCOPE;
    }
    sigorset(&original, &original, &awaited);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return front(run, follower_pid, &awaited);
}

int run__main(int argc, char **argv)
{
    struct run run = {0};
    const struct argp_child children[] = {{.argp = &options__record}, {0}};
    argp_parse(
        &(struct argp){NULL, parse, "[--] COMMAND [ARGUMENT...]", help, .children = children}, argc,
        argv, ARGP_IN_ORDER, NULL, &run);
    struct error error;
    if (!output__open(&run.output, run.options.output, STDERR_FILENO, &error))
        return error__report(&error);
    if (recording__open(&run.recording, run.options.trace, &run.output, &error))
        return start(&run);
    output__close(&run.output, &error);
    return error__report(&error);
}
