/* ELF notes, and the SDT probes among them. */
#pragma once

#include "binary/binary.h"
#include "bpf/sites.h"

struct note {
    uint32_t type;
    const char *text;
    size_t size;
};

/* Visits the notes of this owner in a section until `visit` fails. So does a malformed note. */
bool notes__each(const struct binary *binary, const char *section, const char *owner,
                 bool (*visit)(const struct note *, void *, struct error *), void *context,
                 struct error *error);
/* Takes the next string off a note, or gives NULL. */
const char *note__take_string(struct note *note);

struct sdt_probe {
    const char *provider;
    const char *name;
    const char *arguments;
    uint64_t address;
    uint64_t semaphore; /* 0 if it has none */
};

struct sdt_probes {
    struct sdt_probe *items; /* for the caller to free; their text is the binary's */
    size_t count;
};

bool notes__read_probes(const struct binary *binary, struct sdt_probes *probes,
                        struct error *error);

/* The text of argument number `index`, from 0, such as "-8@%rdi". It is empty if there is none. */
struct sdt_text {
    const char *at;
    const char *end;
} sdt_probe__text(const struct sdt_probe *probe, size_t index);
/* That argument. Its size is 0 if it is absent, or in a form that BPF cannot read. */
struct operand sdt_probe__argument(const struct sdt_probe *probe, const struct binary *binary,
                                   size_t index);
