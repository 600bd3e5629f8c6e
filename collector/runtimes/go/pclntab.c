#include "runtimes/go/pclntab.h"

#include <string.h>

#include "binary/pointers.h"
#include "util/memory.h"

/* After pcHeader and moduledata in the runtime's symtab.go. */
struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text, names, units, files, values, functions;
};

enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_WORDS, MAX_TRIES = 16 };

static struct region after(struct region region, uint64_t offset)
{
    return offset < region.size ? (struct region){region.bytes + offset, region.address + offset,
                                                  region.size - offset}
                                : (struct region){0};
}

/* The header's own start of text is 0 from Go 1.26, and in a cgo program it is not that of .text.
 */
static uint64_t find_text(const struct pclntab *table, uint64_t header)
{
    static const char *const sections[] = {".go.module", ".noptrdata", ".data"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        uint64_t module = 0;
        for (int tries = 0; tries < MAX_TRIES &&
                            (module = pointers__find(table->binary, sections[i], header, module));
             tries++) {
            uint64_t words[MODULE_WORDS];
            pointers__read(table->binary, module, words, MODULE_WORDS);
            if (words[MODULE_NAMES] == table->names.address)
                return words[MODULE_TEXT];
            module += sizeof module;
        }
    }
    return 0;
}

static bool open_at(struct pclntab *table, struct region region)
{
    struct header header;
    if (region.size < sizeof header)
        return false;
    memcpy(&header, region.bytes, sizeof header);
    table->names = after(region, header.names);
    table->functions = after(region, header.functions);
    table->count = header.function_count;
    return header.magic >> 1 == 0xfffffff0 >> 1 && table->names.size &&
           table->count < table->functions.size / (2 * sizeof(uint32_t)) &&
           (table->text = find_text(table, region.address));
}

/* An external linker merges the table into a larger section. */
bool pclntab__open(struct pclntab *table, const struct binary *binary)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    static const uint8_t after_first_byte[] = {0xff, 0xff, 0xff, 0, 0, 1, 8};
    *table = (struct pclntab){.binary = binary};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct region rest = binary__section_bytes(binary, sections[i]);
        for (int tries = 0; tries < MAX_TRIES && rest.size > 1; tries++) {
            const uint8_t *found =
                memmem(rest.bytes + 1, rest.size - 1, after_first_byte, sizeof after_first_byte);
            if (!found)
                break;
            rest = after(rest, (uint64_t)(found - 1 - rest.bytes));
            if (open_at(table, rest))
                return true;
            rest = after(rest, 1);
        }
    }
    return false;
}

static uint32_t word_at(struct region region, uint64_t offset)
{
    uint32_t word = 0;
    if (after(region, offset).size >= sizeof word)
        memcpy(&word, region.bytes + offset, sizeof word);
    return word;
}

/* Each entry is where the function starts and where its record is. A record's second word is its
 * name. */
void pclntab__find(const struct pclntab *table, const char *package, const char *const *names,
                   struct region *code, size_t count)
{
    size_t prefix = strlen(package);
    memset(code, 0, count * sizeof *code);
    for (uint64_t entry = 0; entry < 8 * table->count; entry += 8) {
        struct region name = after(
            table->names, word_at(table->functions, word_at(table->functions, entry + 4) + 4ULL));
        if (name.size <= prefix || memcmp(name.bytes, package, prefix) != 0)
            continue;
        name = after(name, prefix);
        for (size_t i = 0; i < count; i++) {
            /* A wrapper for the older calling convention has the same name, and comes later. */
            if (code[i].size || name.size <= strlen(names[i]) ||
                memcmp(name.bytes, names[i], strlen(names[i]) + 1) != 0)
                continue;
            uint32_t start = word_at(table->functions, entry);
            uint32_t size = word_at(table->functions, entry + 8) - start;
            code[i] = binary__at(table->binary, table->text + start);
            code[i].size = size <= code[i].size ? size : 0;
        }
    }
}
