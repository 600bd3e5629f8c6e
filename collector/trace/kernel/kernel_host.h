/* The maps and iterators of a kernel that was opened to watch the whole host. */
#pragma once

#include "bpf/members.h"
#include "trace/process/images.h"

/* Lists a struct code for each mapping not known to be plain, in one process or with 0 in all. */
bool kernel__survey(struct kernel *kernel, pid_t pid, struct listing *codes, struct error *error);
/* Lists a struct news for each watched process that is alive, by ascending PID. */
bool kernel__call_roll(struct kernel *kernel, struct listing *sightings, struct error *error);

bool kernel__is_ignored(struct kernel *kernel, const struct file_key *file);
/* From now on, each process that maps the file gets a tally for each installed finding. */
bool kernel__enrol_mappers(struct kernel *kernel, const struct file_key *file,
                           const struct image *image, struct error *error);
void kernel__stop_enrolling(struct kernel *kernel, const struct file_key *file,
                            const struct image *image);

/* False if the process has that membership already, or there is no room. */
bool kernel__add_member(struct kernel *kernel, const struct tally_key *key,
                        const struct membership *membership);
void kernel__mark_excess(struct kernel *kernel, const struct tally_key *key);
bool kernel__get_member(struct kernel *kernel, const struct tally_key *key,
                        struct membership *membership);
/* With its tally. */
void kernel__drop_member(struct kernel *kernel, const struct tally_key *key);
/* Lists a struct tally_key for each. */
struct listing kernel__list_members(struct kernel *kernel);
/* It changes whenever there is something that no hint has told. */
uint64_t kernel__missed_hints(const struct kernel *kernel);
