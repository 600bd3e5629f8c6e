#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/process/images.h"
#include "unit.h"
#include "util/isolate.h"

static void describe_self(int fd, FILE *out)
{
    int open_files = 0;
    for (int i = 0; i < 64; i++)
        open_files += fcntl(i, F_GETFD) >= 0;
    fprintf(out, "%s, %d files, %s", geteuid() ? "not root" : "root", open_files,
            fcntl(fd, F_GETFD) >= 0 ? "ours" : "");
}

static void crash(int fd __attribute__((unused)), FILE *out)
{
    fputs("half", out);
    raise(SIGKILL);
}

static void hang(int fd __attribute__((unused)), FILE *out __attribute__((unused)))
{
    for (;;)
        pause();
}

TEST(a_child_that_hangs_is_ended)
{
    struct error error;
    int fd = open("/dev/null", O_RDONLY);
    assert_null(isolate__run(hang, fd, &error));
    assert_non_null(strstr(error.text, "too long"));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    close(fd);
}

TEST(the_child_has_no_privileges_and_only_its_file)
{
    struct error error;
    int fd = open("/dev/null", O_RDONLY);
    FILE *result = isolate__run(describe_self, fd, &error);
    char text[64];
    assert_string_equal(fgets(text, sizeof text, result), "not root, 2 files, ours");
    fclose(result);
    assert_null(isolate__run(crash, fd, &error));
    assert_non_null(strstr(error.text, "crashed"));
    close(fd);
}

TEST(an_image_is_the_same_whoever_examines_it)
{
    struct images here = {0};
    struct images apart = {.isolated = true};
    const struct finding *ours = images__get(&here, "/usr/bin/shellcheck")->findings[RUNTIME_GHC];
    const struct finding *theirs =
        images__get(&apart, "/usr/bin/shellcheck")->findings[RUNTIME_GHC];
    assert_non_null(theirs);
    assert_int_equal(ours->link_base, theirs->link_base);
    assert_int_equal(ours->plan.site_count, theirs->plan.site_count);
    for (size_t i = 0; i < ours->plan.site_count; i++)
        assert_int_equal(ours->plan.sites[i].file_offset, theirs->plan.sites[i].file_offset);
    assert_false(images__get(&apart, "/bin/true")->has_finding);
    assert_string_equal(images__get(&apart, "/etc/passwd")->problem,
                        images__get(&here, "/etc/passwd")->problem);
    images__free(&here);
    images__free(&apart);
}

RUN_TESTS(CASE(a_child_that_hangs_is_ended), CASE(the_child_has_no_privileges_and_only_its_file),
          CASE(an_image_is_the_same_whoever_examines_it))
