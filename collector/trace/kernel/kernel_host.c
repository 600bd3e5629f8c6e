#include "trace/kernel/kernel_host.h"

#include <errno.h>
#include <string.h>

#include "trace/kernel/kernel_private.h"
#include "util/memory.h"

bool kernel__survey(struct kernel *kernel, pid_t pid, struct listing *codes, struct error *error)
{
    return kernel__iterate(kernel->bpf->progs.on_survey, pid, sizeof(struct code), codes, error);
}

bool kernel__call_roll(struct kernel *kernel, struct listing *sightings, struct error *error)
{
    return kernel__iterate(kernel->bpf->progs.on_roll_call, 0, sizeof(struct news), sightings,
                           error);
}

bool kernel__is_ignored(struct kernel *kernel, const struct file_key *file)
{
    return map__get(kernel->bpf->maps.plain_files, file, &(uint8_t){0});
}

bool kernel__enrol_mappers(struct kernel *kernel, const struct file_key *file,
                           const struct image *image, struct error *error)
{
    struct probed_file probed = {{0}};
    bool stored = true;
    for (size_t row = 0; stored && row < RUNTIME_COUNT; row++) {
        const struct finding *finding = image->findings[row];
        if (!finding || !finding->is_installed)
            continue;
        struct tally template;
        plan__first_tally(&finding->plan, &template);
        template.plan = finding->installed.plan;
        template.bias = -finding->link_base;
        stored = map__put(kernel->bpf->maps.templates, &template.plan, &template);
        probed.plans[row] = template.plan + 1;
    }
    return (stored && map__put(kernel->bpf->maps.probed_files, file, &probed)) ||
           error__set(error, "the kernel has no room for its plan: %s", strerror(errno));
}

void kernel__stop_enrolling(struct kernel *kernel, const struct file_key *file,
                            const struct image *image)
{
    map__drop(kernel->bpf->maps.probed_files, file);
    for (size_t row = 0; row < RUNTIME_COUNT; row++)
        if (image->findings[row] && image->findings[row]->is_installed)
            map__drop(kernel->bpf->maps.templates, &image->findings[row]->installed.plan);
}

bool kernel__add_member(struct kernel *kernel, const struct tally_key *key,
                        const struct membership *membership)
{
    return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.members), key, membership,
                               BPF_NOEXIST) == 0;
}

bool kernel__get_member(struct kernel *kernel, const struct tally_key *key,
                        struct membership *membership)
{
    return map__get(kernel->bpf->maps.members, key, membership);
}

/* Should this overwrite an end, the roll call still finds that the process has gone. */
void kernel__mark_excess(struct kernel *kernel, const struct tally_key *key)
{
    struct membership membership;
    if (!kernel__get_member(kernel, key, &membership))
        return;
    membership.standing = MEMBER_EXCESS;
    map__put(kernel->bpf->maps.members, key, &membership);
}

void kernel__drop_member(struct kernel *kernel, const struct tally_key *key)
{
    kernel__drop_tally(kernel, key);
    map__drop(kernel->bpf->maps.members, key);
}

struct listing kernel__list_members(struct kernel *kernel)
{
    struct tally_key *keys = NULL;
    size_t count = 0;
    for (struct tally_key key; bpf_map_get_next_key(bpf_map__fd(kernel->bpf->maps.members),
                                                    count ? &keys[count - 1] : NULL, &key) == 0;)
        *APPEND(keys, count) = key;
    return (struct listing){keys, count};
}

uint64_t kernel__missed_hints(const struct kernel *kernel)
{
    return kernel->bpf->bss->missed_hints;
}
