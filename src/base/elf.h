/* Looks into an ELF file without loading it. The bytes may be anything. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

bool elf_has_magic(GBytes *file);

/* Whether it is for the processor that this program runs on. */
bool elf_is_for_this_machine(GBytes *file);

/* Whether it reaches to the end of its table of sections, which linkers put last. */
bool elf_is_whole(GBytes *file);

/* The names of the symbols that it exports and that start so. The caller owns the results of these two. */
GStrv elf_exports(GBytes *file, const char *prefix);

/* NULL if it has no symbol for the function at that address. */
char *elf_function_at(GBytes *file, uint64_t address);
