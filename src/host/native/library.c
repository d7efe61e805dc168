#include "host/native/library.h"

#include "base/elf.h"
#include "base/files.h"
#include "host/native/builtins.h"

#include <dlfcn.h>

#define SYMBOL ABI_SYMBOL_PREFIX G_STRINGIFY(BORA_ABI_VERSION)

bool library_is_named_by(char *const *command)
{
    return command[0] != NULL && (g_str_has_suffix(command[0], ".so") || builtins_are_named_by(command));
}

bool library_check(GBytes *file, const char *name, GError **error)
{
    if (!elf_has_magic(file))
        return error_set(error, ERROR_INVALID, "%s is not a shared object: build it with `cc -shared -fPIC`",
                         name);
    if (!elf_is_for_this_machine(file))
        return error_set(error, ERROR_INVALID,
                         "%s is built for another processor: build it for this machine's", name);
    if (!elf_is_whole(file))
        return error_set(error, ERROR_INVALID,
                         "%s is cut short, or has lost its table of sections: build or copy it again", name);
    g_auto(GStrv) symbols = elf_exports(file, ABI_SYMBOL_PREFIX);
    if (g_strv_contains((const char *const *)symbols, SYMBOL))
        return true;
    if (symbols[0] != NULL)
        return error_set(
            error, ERROR_INVALID,
            "%s is built for version %s of libbora's ABI, and this Bora has version %d: build it "
            "again with this release's SDK",
            name, symbols[0] + strlen(ABI_SYMBOL_PREFIX), BORA_ABI_VERSION);
    return error_set(error, ERROR_INVALID,
                     "%s does not export " SYMBOL
                     ": list its components in BORA_COMPONENTS, and link it with -shared",
                     name);
}

const bora_module *library_load(const char *name, const char *resources_dir, GError **error)
{
    g_autofree char *path =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(resources_dir, name, NULL);
    g_autoptr(GBytes) file = files_map(path);
    if (file == NULL) {
        error_set(error, ERROR_NOT_FOUND,
                  "the library %s is missing: build it into the topology's resources/", name);
        return NULL;
    }
    if (!library_check(file, name, error))
        return NULL;
    /* Every symbol is bound now, so a missing one stops this before the library's constructors run. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const bora_module *module = library != NULL ? dlsym(library, SYMBOL) : NULL;
    if (module == NULL) {
        const char *why = dlerror();
        why += g_str_has_prefix(why, path) ? strlen(path) + strlen(": ") : 0;
        error_set(error, ERROR_INVALID,
                  "%s cannot be loaded: %s. Link it with libbora.a and all else that it uses", name, why);
    }
    return module;
}
