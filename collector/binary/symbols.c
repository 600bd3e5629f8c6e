#include "binary/symbols.h"

#include <gelf.h>
#include <string.h>

struct symbol_table {
    Elf_Data *symbols;
    Elf_Data *names;
};

static struct symbol_table open_table(const struct binary *binary, const char *name)
{
    Elf_Scn *section = binary__section(binary, name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return (struct symbol_table){0};
    struct symbol_table table = {
        elf_getdata(section, NULL),
        elf_rawdata(elf_getscn(binary__elf(binary), header.sh_link), NULL)};
    bool terminated = table.names && table.names->d_buf && table.names->d_size &&
                      ((const char *)table.names->d_buf)[table.names->d_size - 1] == '\0';
    return terminated ? table : (struct symbol_table){0};
}

static const char *name_of(const struct symbol_table *table, const GElf_Sym *symbol)
{
    return symbol->st_name < table->names->d_size
               ? (const char *)table->names->d_buf + symbol->st_name
               : "";
}

/* The section is four words of header, a Bloom filter, the buckets, and a hash for each symbol. */
/* Programs that are linked today get the default version of a symbol. */
static bool is_old_version(const struct binary *binary, size_t index)
{
    enum { HIDDEN = 0x8000 };
    GElf_Versym version;
    return gelf_getversym(elf_getdata(binary__section(binary, ".gnu.version"), NULL), (int)index,
                          &version) &&
           version & HIDDEN;
}

struct symbol symbols__exported(const struct binary *binary, const char *name)
{
    struct symbol_table table = open_table(binary, ".dynsym");
    Elf_Data *data = elf_getdata(binary__section(binary, ".gnu.hash"), NULL);
    const uint32_t *words = data ? data->d_buf : NULL;
    size_t count = data ? data->d_size / sizeof *words : 0;
    if (!table.symbols || !words || count < 4 || words[0] == 0)
        return (struct symbol){0};
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    size_t buckets = 4 + 2 * (size_t)words[2];
    size_t index = buckets + words[0] <= count ? words[buckets + hash % words[0]] : 0;
    for (; index && index >= words[1] && buckets + words[0] + index - words[1] < count; index++) {
        uint32_t entry = words[buckets + words[0] + index - words[1]];
        GElf_Sym symbol;
        if ((entry | 1) == (hash | 1) && gelf_getsym(table.symbols, (int)index, &symbol) &&
            symbol.st_shndx != SHN_UNDEF && strcmp(name_of(&table, &symbol), name) == 0 &&
            !is_old_version(binary, index))
            return (struct symbol){symbol.st_value, symbol.st_size};
        if (entry & 1)
            break;
    }
    return (struct symbol){0};
}

static bool matches(const char *found, const char *name, size_t length)
{
    bool any_ending = name[length - 1] == '*';
    return strncmp(found, name, length - any_ending) == 0 &&
           (any_ending || found[length] == '\0' || found[length] == '.') &&
           !strstr(found, ".cold") && !strstr(found, ".part.");
}

struct symbol symbols__find(const struct binary *binary, const char *name)
{
    struct symbol exported = symbols__exported(binary, name);
    size_t length = strlen(name);
    struct symbol_table table = open_table(binary, ".symtab");
    if (!table.symbols && name[length - 1] == '*')
        table = open_table(binary, ".dynsym");
    GElf_Sym symbol;
    for (int i = 0; !exported.address && table.symbols && gelf_getsym(table.symbols, i, &symbol);
         i++)
        if (symbol.st_shndx != SHN_UNDEF && matches(name_of(&table, &symbol), name, length))
            return (struct symbol){symbol.st_value, symbol.st_size};
    return exported;
}

struct symbol symbols__sole(const struct binary *binary, const char *name)
{
    struct symbol sole = symbols__exported(binary, name);
    struct symbol_table table = open_table(binary, ".symtab");
    GElf_Sym symbol;
    for (int i = 0; table.symbols && gelf_getsym(table.symbols, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || strcmp(name_of(&table, &symbol), name) != 0)
            continue;
        if (sole.address && sole.address != symbol.st_value)
            return (struct symbol){0};
        sole = (struct symbol){symbol.st_value, symbol.st_size};
    }
    return sole;
}

struct region symbols__code(const struct binary *binary, const char *name)
{
    struct symbol symbol = symbols__find(binary, name);
    struct region code = symbol.address ? binary__at(binary, symbol.address) : (struct region){0};
    code.size = symbol.size <= code.size ? symbol.size : 0;
    return code;
}

bool symbols__imports(const struct binary *binary, const char *name)
{
    struct symbol_table table = open_table(binary, ".dynsym");
    GElf_Sym symbol;
    for (int i = 0; table.symbols && gelf_getsym(table.symbols, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF && strcmp(name_of(&table, &symbol), name) == 0)
            return true;
    return false;
}
