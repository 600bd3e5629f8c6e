#include "binary/binary.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/memory.h"

enum { MAX_STRING = 4096, SEARCH_STRIDE = 64 << 10 };

struct binary {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    bool fixed;
    struct region segments[MAX_SEGMENTS];
    size_t segment_count;
    struct region constants;
};

bool binary__is_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool holds(const struct binary *binary, uint64_t offset, uint64_t size)
{
    return offset <= binary->size && size <= binary->size - offset;
}

static bool damaged(struct error *error)
{
    return error__set(error, "the ELF file is truncated or damaged; copy or build it again");
}

static bool read_segments(struct binary *binary, const GElf_Ehdr *header, struct error *error)
{
    for (int i = 0; i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(binary->elf, i, &segment))
            return damaged(error);
        if (segment.p_type != PT_LOAD || segment.p_filesz == 0)
            continue;
        if (!holds(binary, segment.p_offset, segment.p_filesz))
            return damaged(error);
        if (binary->segment_count == MAX_SEGMENTS)
            return error__set(error, "it has more than %d loaded segments", MAX_SEGMENTS);
        binary->segments[binary->segment_count++] =
            (struct region){binary->bytes + segment.p_offset, segment.p_vaddr, segment.p_filesz};
    }
    return binary->segment_count > 0 || damaged(error);
}

static bool read_headers(struct binary *binary, struct error *error)
{
    GElf_Ehdr header;
    if (!binary->bytes || !gelf_getehdr(binary->elf, &header))
        return damaged(error);
    if (header.e_machine != EM_X86_64 || gelf_getclass(binary->elf) != ELFCLASS64)
        return error__set(error, "it is not built for x86-64, the one architecture supported");
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return error__set(error, "it is not an executable or a shared library");
    if (!holds(binary, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize))
        return damaged(error);
    binary->fixed = header.e_type == ET_EXEC;
    if (!read_segments(binary, &header, error))
        return false;

    binary->constants = binary__section_bytes(binary, ".rodata");
    return true;
}

struct binary *binary__open(int fd, struct error *error)
{
    if (!binary__is_elf(fd)) {
        error__set(error,
                   "it is not an ELF file; name the program that a script or wrapper starts");
        return NULL;
    }
    elf_version(EV_CURRENT);
    struct binary *binary = memory__zeroed(1, sizeof *binary);
    /* Not libelf's own mapping: the kernel would put any host-wide breakpoints in a private one. */
    struct stat file;
    void *bytes = fstat(fd, &file) == 0
                      ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0)
                      : MAP_FAILED;
    if (bytes != MAP_FAILED) {
        binary->bytes = bytes;
        binary->size = (size_t)file.st_size;
        binary->elf = elf_memory(bytes, binary->size);
    }
    if (!read_headers(binary, error)) {
        binary__close(binary);
        return NULL;
    }
    return binary;
}

void binary__close(struct binary *binary)
{
    if (binary && binary->bytes) {
        elf_end(binary->elf);
        munmap((void *)binary->bytes, binary->size);
    }
    free(binary);
}

Elf *binary__elf(const struct binary *binary)
{
    return binary->elf;
}

bool binary__is_fixed(const struct binary *binary)
{
    return binary->fixed;
}

Elf_Scn *binary__section(const struct binary *binary, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return NULL;
        const char *found = elf_strptr(binary->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct region binary__section_bytes(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    if (!gelf_getshdr(binary__section(binary, name), &header))
        return (struct region){0};
    struct region region = binary__at(binary, header.sh_addr);
    region.size = region.size < header.sh_size ? region.size : header.sh_size;
    return region;
}

struct region binary__at(const struct binary *binary, uint64_t address)
{
    for (size_t i = 0; i < binary->segment_count; i++) {
        const struct region *segment = &binary->segments[i];
        uint64_t into = address - segment->address;
        if (into < segment->size)
            return (struct region){segment->bytes + into, address, segment->size - into};
    }
    return (struct region){0};
}

bool binary__file_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    struct region region = binary__at(binary, address);
    if (region.size == 0)
        return false;
    *offset = (uint64_t)(region.bytes - binary->bytes);
    return true;
}

uint64_t binary__link_base(const struct binary *binary, uint64_t file_offset)
{
    const struct region *segment = binary->segments;
    for (size_t i = 1; i < binary->segment_count; i++)
        if ((uint64_t)(binary->segments[i].bytes - binary->bytes) <= file_offset)
            segment = &binary->segments[i];
    return segment->address - (uint64_t)(segment->bytes - binary->bytes);
}

void binary__layout(const struct binary *binary, struct layout *layout)
{
    *layout = (struct layout){0};
    for (size_t i = 0; i < binary->segment_count; i++) {
        const struct region *segment = &binary->segments[i];
        layout->segments[i] = (struct extent){
            segment->address, (uint64_t)(segment->bytes - binary->bytes), segment->size};
    }
}

const char *binary__string(const struct binary *binary, uint64_t address)
{
    struct region region = binary__at(binary, address);
    size_t limit = region.size < MAX_STRING ? region.size : MAX_STRING;
    return limit && memchr(region.bytes, '\0', limit) ? (const char *)region.bytes : "";
}

uint64_t binary__find_text(const struct binary *binary, const char *text, uint64_t before)
{
    const struct region *constants = &binary->constants;
    size_t length = strlen(text);
    size_t end = before > constants->address ? before - constants->address : 0;
    end = end < constants->size ? end : constants->size;
    /* A runtime is linked after the program, whose strings can run to tens of megabytes. */
    for (size_t start; end > 0; end = start) {
        start = end > SEARCH_STRIDE ? end - SEARCH_STRIDE : 0;
        size_t limit = end + length - 1 < constants->size ? end + length - 1 : constants->size;
        const uint8_t *last = NULL;
        for (const uint8_t *at = constants->bytes + start;
             (at = memmem(at, (size_t)(constants->bytes + limit - at), text, length)); at++)
            last = at;
        if (last)
            return constants->address + (uint64_t)(last - constants->bytes);
    }
    return 0;
}

const char *binary__dynamic_text(const struct binary *binary, int64_t tag, const char *prefix)
{
    Elf_Scn *section = binary__section(binary, ".dynamic");
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getshdr(section, &header) && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == tag ? elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (name && strncmp(name, prefix, strlen(prefix)) == 0)
            return name;
    }
    return "";
}
