/* An ELF file, read by virtual address. Its content is untrusted: every access is bounded. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

struct binary;

/* Bytes of the file and the address that they are linked at. */
struct region {
    const uint8_t *bytes;
    uint64_t address;
    size_t size;
};

enum { MAX_SEGMENTS = 64 };

/* Where the loaded segments lie, for a reader that must not parse the file. Spare ones are empty.
 */
struct layout {
    struct extent {
        uint64_t address;
        uint64_t offset;
        uint64_t size;
    } segments[MAX_SEGMENTS];
};

bool binary__is_elf(int fd);
/* Takes an x86-64 executable or shared library. `fd` stays the caller's and must stay open. */
struct binary *binary__open(int fd, struct error *error);
void binary__close(struct binary *binary);

Elf *binary__elf(const struct binary *binary);
/* Whether code holds absolute addresses, which only an executable that is not PIE can. */
bool binary__is_fixed(const struct binary *binary);

/* NULL if the file has no such section. */
Elf_Scn *binary__section(const struct binary *binary, const char *name);
/* The bytes of a section that is loaded; empty if there is none. */
struct region binary__section_bytes(const struct binary *binary, const char *name);
/* From `address` to the end of its segment; empty if the file holds nothing there. */
struct region binary__at(const struct binary *binary, uint64_t address);
bool binary__file_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
/* Where the start of the file is linked, if `file_offset` lies in the same segment. */
uint64_t binary__link_base(const struct binary *binary, uint64_t file_offset);
void binary__layout(const struct binary *binary, struct layout *layout);
/* The C string at `address`, or "". */
const char *binary__string(const struct binary *binary, uint64_t address);
/* The address of the last `text` in read-only data that starts before `before`, or 0. */
uint64_t binary__find_text(const struct binary *binary, const char *text, uint64_t before);

/* The first string of this tag in .dynamic that starts with `prefix`, or "". */
const char *binary__dynamic_text(const struct binary *binary, int64_t tag, const char *prefix);
