#include "binary/notes.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

enum { MAX_PROBES = 1 << 16 };

static bool malformed(struct error *error, const char *section)
{
    return error__set(error, "its %s section is malformed; build it again", section);
}

bool notes__each(const struct binary *binary, const char *section, const char *owner,
                 bool (*visit)(const struct note *, void *, struct error *), void *context,
                 struct error *error)
{
    Elf_Data *data = elf_getdata(binary__section(binary, section), NULL);
    for (size_t at = 0, name, text; data && at < data->d_size;) {
        GElf_Nhdr header;
        if (!data->d_buf || !(at = gelf_getnote(data, at, &header, &name, &text)))
            return malformed(error, section);
        const char *bytes = data->d_buf;
        if (header.n_namesz == strlen(owner) + 1 &&
            memcmp(bytes + name, owner, header.n_namesz) == 0 &&
            !visit(&(struct note){header.n_type, bytes + text, header.n_descsz}, context, error))
            return false;
    }
    return true;
}

const char *note__take_string(struct note *note)
{
    const char *string = note->text;
    size_t length = strnlen(string, note->size);
    if (length == note->size)
        return NULL;
    note->text += length + 1;
    note->size -= length + 1;
    return string;
}

struct probe_reader {
    struct sdt_probes *probes;
    uint64_t base;
};

static bool read_probe(const struct note *note, void *context, struct error *error)
{
    struct probe_reader *reader = context;
    struct {
        uint64_t address, base, semaphore;
    } head;
    if (note->size < sizeof head)
        return malformed(error, ".note.stapsdt");
    memcpy(&head, note->text, sizeof head);
    struct note rest = {note->type, note->text + sizeof head, note->size - sizeof head};
    /* A tool that moves sections, such as prelink, leaves the notes as they were. */
    uint64_t moved = reader->base && head.base ? reader->base - head.base : 0;
    struct sdt_probe probe = {.address = head.address + moved,
                              .semaphore = head.semaphore ? head.semaphore + moved : 0};
    probe.provider = note__take_string(&rest);
    probe.name = note__take_string(&rest);
    if (!(probe.arguments = note__take_string(&rest)))
        return malformed(error, ".note.stapsdt");
    if (reader->probes->count == MAX_PROBES)
        return error__set(error, "it has over %d probes, which is the limit", MAX_PROBES);
    /* The linker leaves a note with no address for a function that it dropped. */
    if (head.address)
        *APPEND(reader->probes->items, reader->probes->count) = probe;
    return true;
}

bool notes__read_probes(const struct binary *binary, struct sdt_probes *probes, struct error *error)
{
    GElf_Shdr base;
    bool has_base = gelf_getshdr(binary__section(binary, ".stapsdt.base"), &base);
    *probes = (struct sdt_probes){0};
    return notes__each(binary, ".note.stapsdt", "stapsdt", read_probe,
                       &(struct probe_reader){probes, has_base ? base.sh_addr : 0}, error);
}
