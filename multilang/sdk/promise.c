#include "sdk/promise.h"

#include <string.h>

#define LACKS_CALLBACKS(sign)                                                                          \
    "its recovery mode needs a `snapshot` and a `restore`, since its code " sign ": add them, or set " \
    "its bora.recovery.state to `none` if it need remember nothing"

bool promise_find_code(const bora_module *module, const char *name, bora_component *code)
{
    const bora_component *const *each = module->components;
    while (name != NULL && *each != NULL && ((*each)->name == NULL || strcmp((*each)->name, name) != 0))
        each++;
    *code = (bora_component){0};
    if (*each == NULL || (name == NULL && each[1] != NULL))
        return false;
    memcpy(code, *each, module->component_size < sizeof *code ? module->component_size : sizeof *code);
    return true;
}

bool promise_has_key(const bora_component *code)
{
    return code->key != NULL && code->key[strspn(code->key, ", ")] != '\0';
}

const char *promise_fault(const bora_component *code, bool is_stateless, bool takes_snapshots)
{
    if (is_stateless && promise_has_key(code))
        return "its bora.recovery.state is `none`, but its code has a `key`, whose state a failure would "
               "lose: set that to `snapshot`";
    if (!takes_snapshots || (code->snapshot != NULL && code->restore != NULL))
        return NULL;
    if (code->snapshot != NULL || code->restore != NULL)
        return LACKS_CALLBACKS("has one of them");
    if (code->next != NULL)
        return LACKS_CALLBACKS("is a spout, with a position");
    return code->data_size > 0 ? LACKS_CALLBACKS("has a `data_size`") : NULL;
}
