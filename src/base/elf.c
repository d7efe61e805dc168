#include "base/elf.h"

#include <elf.h>
#include <link.h>

/* The linker's name for this program's own header. */
extern const ElfW(Ehdr) __ehdr_start;

/* Returns false, and zeroes `out`, if that much is not there. */
static bool copy_out(GBytes *file, uint64_t offset, void *out, size_t size)
{
    size_t length = g_bytes_get_size(file);
    bool is_inside = offset <= length && size <= length - offset;
    if (is_inside)
        memcpy(out, (const char *)g_bytes_get_data(file, NULL) + offset, size);
    else
        memset(out, 0, size);
    return is_inside;
}

bool elf_has_magic(GBytes *file)
{
    char magic[SELFMAG];
    return copy_out(file, 0, magic, sizeof magic) && memcmp(magic, ELFMAG, sizeof magic) == 0;
}

bool elf_is_for_this_machine(GBytes *file)
{
    ElfW(Ehdr) header;
    return copy_out(file, 0, &header, sizeof header) &&
           memcmp(header.e_ident, __ehdr_start.e_ident, EI_DATA + 1) == 0 &&
           header.e_machine == __ehdr_start.e_machine;
}

bool elf_is_whole(GBytes *file)
{
    ElfW(Ehdr) header;
    return copy_out(file, 0, &header, sizeof header) && header.e_shnum > 0 &&
           copy_out(file, header.e_shoff + (header.e_shnum - 1U) * sizeof(ElfW(Shdr)), &(ElfW(Shdr)){0},
                    sizeof(ElfW(Shdr)));
}

/* Goes through one of a file's tables of symbols. */
typedef struct {
    GBytes *file;
    ElfW(Shdr) table;
    ElfW(Shdr) names;
    uint64_t done;
} Symbols;

static Symbols symbols_of(GBytes *file, uint32_t type)
{
    ElfW(Ehdr) header;
    copy_out(file, 0, &header, sizeof header);
    Symbols symbols = {.file = file};
    for (size_t i = 0; i < header.e_shnum && elf_is_for_this_machine(file); i++) {
        size_t size = sizeof symbols.table;
        if (copy_out(file, header.e_shoff + i * size, &symbols.table, size) &&
            symbols.table.sh_type == type &&
            copy_out(file, header.e_shoff + symbols.table.sh_link * size, &symbols.names, size))
            return symbols;
    }
    return (Symbols){.file = file};
}

static bool next_symbol(Symbols *symbols, ElfW(Sym) * symbol)
{
    symbols->done += sizeof *symbol;
    return symbols->done <= symbols->table.sh_size &&
           copy_out(symbols->file, symbols->table.sh_offset + symbols->done - sizeof *symbol, symbol,
                    sizeof *symbol);
}

static char *name_of(const Symbols *symbols, const ElfW(Sym) * symbol)
{
    size_t length = 0;
    const char *bytes = g_bytes_get_data(symbols->file, &length);
    uint64_t offset = symbols->names.sh_offset + symbol->st_name;
    return offset < length ? g_strndup(bytes + offset, strnlen(bytes + offset, length - offset))
                           : g_strdup("");
}

GStrv elf_exports(GBytes *file, const char *prefix)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    Symbols symbols = symbols_of(file, SHT_DYNSYM);
    for (ElfW(Sym) symbol; next_symbol(&symbols, &symbol);) {
        g_autofree char *name = name_of(&symbols, &symbol);
        if (symbol.st_shndx != SHN_UNDEF && g_str_has_prefix(name, prefix))
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

char *elf_function_at(GBytes *file, uint64_t address)
{
    Symbols symbols = symbols_of(file, SHT_SYMTAB);
    for (ElfW(Sym) symbol; next_symbol(&symbols, &symbol);) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size)
            return name_of(&symbols, &symbol);
    }
    return NULL;
}
