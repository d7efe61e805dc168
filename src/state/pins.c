#include "state/pins.h"

#define LEASE (60 * SECOND)

static void pin_free(void *pointer)
{
    Pin *pin = pointer;
    g_free(pin->name);
    g_free(pin->trouble);
    buffer_clear(&pin->heads);
    g_free(pin);
}

GPtrArray *pins_new(void)
{
    return g_ptr_array_new_with_free_func(pin_free);
}

Pin *pins_touch(GPtrArray *pins, const char *name, Nanos now)
{
    unsigned place = 0;
    while (place < pins->len && !g_str_equal(((const Pin *)pins->pdata[place])->name, name))
        place++;
    if (place == pins->len)
        g_ptr_array_add(pins, g_memdup2(&(Pin){.name = g_strdup(name)}, sizeof(Pin)));
    Pin *pin = pins->pdata[place];
    pin->expires = now + LEASE;
    return pin;
}

void pins_renew_all(GPtrArray *pins, Nanos now)
{
    for (unsigned i = 0; i < pins->len; i++)
        ((Pin *)pins->pdata[i])->expires = now + LEASE;
}

GArray *pins_review(GPtrArray *pins, Nanos now)
{
    GArray *epochs = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = pins->len; i-- > 0;) {
        const Pin *pin = pins->pdata[i];
        if (now >= pin->expires)
            g_ptr_array_remove_index(pins, i);
        else if (pin->state != PIN_FAILED)
            g_array_append_val(epochs, pin->epoch);
    }
    return epochs;
}
