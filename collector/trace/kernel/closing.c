#include "trace/kernel/closing.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/memory.h"

enum { BATCH = 4, LETTING_GO_MS = 5 };

static int kept[BATCH + 1];
static size_t kept_count;

static void *close_link(void *link)
{
    close((int)(intptr_t)link);
    return NULL;
}

static void close_on_threads(const int *links, size_t count, bool wait)
{
    pthread_t *threads = memory__zeroed(count, sizeof *threads);
    size_t started = 0;
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&threads[started], NULL, close_link, (void *)(intptr_t)links[i]) == 0)
            started++;
        else
            close(links[i]);
    }
    for (size_t i = 0; i < started; i++) {
        if (wait)
            pthread_join(threads[i], NULL);
        else
            pthread_detach(threads[i]);
    }
    free(threads);
}

void closing__now(const int *links, size_t count)
{
    close_on_threads(links, count, true);
}

/*
 * A close gives up the descriptor first, and waits afterwards. A child that was forked before then
 * would hold the last copy, and so do the waiting itself, for one link after another.
 */
void closing__soon(const int *links, size_t count)
{
    close_on_threads(links, count, false);
    uint64_t until = clock__now() + LETTING_GO_MS * NS_PER_MS;
    for (size_t i = 0; i < count; i++)
        while (fcntl(links[i], F_GETFD) >= 0 && clock__now() < until)
            usleep(20);
}

void closing__sometime(int link)
{
    if (kept_count == BATCH) {
        closing__soon(kept, kept_count);
        kept_count = 0;
    }
    kept[kept_count++] = link;
}

/*
 * The links are posted to a socket together with that socket, which nobody can then read. The
 * kernel collects such a cycle, and what it holds, on a worker thread of its own.
 */
void closing__hand_over(void)
{
    int pair[2];
    if (kept_count > 0 && socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair) == 0) {
        kept[kept_count++] = pair[0];
        size_t size = kept_count * sizeof(int);
        union {
            struct cmsghdr header;
            char room[CMSG_SPACE(sizeof kept)];
        } rights = {.room = {0}};
        rights.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
        memcpy(rights.room + CMSG_LEN(0), kept, size);
        sendmsg(pair[1],
                &(struct msghdr){.msg_control = &rights, .msg_controllen = CMSG_SPACE(size)}, 0);
        closing__now(kept, kept_count);
        close(pair[1]);
    } else {
        closing__now(kept, kept_count);
    }
    kept_count = 0;
}
