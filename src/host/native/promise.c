#include "host/native/promise.h"

bora_component promise_find_code(const bora_module *module, const char *name)
{
    const bora_component *const *each = module->components;
    while (name != NULL && *each != NULL && g_strcmp0((*each)->name, name) != 0)
        each++;
    bora_component code = {0};
    if (*each != NULL && (name != NULL || each[1] == NULL))
        memcpy(&code, *each, MIN(module->component_size, sizeof code));
    return code;
}

bool promise_check(const Protection *protection, const bora_component *code, GError **error)
{
    if (protection->mode > MODE_AMNESIA && protection->memory == MEMORY_NONE && promise_has_key(code))
        return error_set(error, ERROR_INVALID,
                         "its " PROTECTION_PREFIX "state is `none`, but its code has a `key`, whose state a "
                         "failure would lose: leave that setting out");
    if (!protection_takes_snapshots(protection) || (code->snapshot != NULL && code->restore != NULL))
        return true;
    const char *sign = code->snapshot != NULL || code->restore != NULL ? "has only one of them"
                       : code->next != NULL                            ? "is a spout, with a position"
                       : code->data_size > 0                           ? "has a `data_size`"
                                                                       : NULL;
    return sign == NULL ||
           error_set(error, ERROR_INVALID,
                     "the recovery mode %s needs a `snapshot` and a `restore`, since its code %s: add them, "
                     "or set its " PROTECTION_PREFIX "state to `none` if it need remember nothing",
                     mode_name(protection->mode), sign);
}
