#include "state/trail.h"

static size_t leg_size(const Trail *trail)
{
    return ((size_t)trail->n_channels + 1) * sizeof(uint64_t);
}

static const uint64_t *leg_at(const Trail *trail, size_t offset)
{
    return (const uint64_t *)(const void *)(trail->legs.data + offset);
}

void trail_clear(Trail *trail)
{
    buffer_clear(&trail->legs);
}

void trail_copy(Trail *to, const Trail *from)
{
    to->n_channels = from->n_channels;
    to->legs.length = 0;
    buffer_append(&to->legs, from->legs.data, from->legs.length);
}

void trail_begin_life(Trail *trail, uint32_t n_channels, uint64_t life)
{
    if (trail_life(trail) == life)
        return;
    trail->n_channels = n_channels;
    size_t size = leg_size(trail);
    uint8_t *leg = buffer_extend(&trail->legs, size);
    if (leg > trail->legs.data)
        memcpy(leg, leg - size, size);
    else
        memset(leg, 0, size);
    memcpy(leg, &life, sizeof life);
}

void trail_forget(Trail *trail, uint64_t epoch)
{
    size_t size = leg_size(trail), ended = 0;
    while (ended + size < trail->legs.length && round_of(*leg_at(trail, ended + size)) <= round_of(epoch))
        ended += size;
    if (ended > 0)
        buffer_discard(&trail->legs, ended);
}

bool trail_find(const Trail *trail, uint64_t life, uint32_t channel, uint64_t *end)
{
    for (size_t offset = 0; offset < trail->legs.length; offset += leg_size(trail)) {
        if (*leg_at(trail, offset) == life) {
            *end = leg_at(trail, offset)[1 + channel];
            return true;
        }
    }
    return false;
}

void trail_write(const Trail *trail, Buffer *out)
{
    put_u32(out, trail->n_channels);
    put_span(out, buffer_span(&trail->legs));
}

void trail_read(Trail *trail, Scanner *in)
{
    trail->n_channels = scan_u32(in);
    trail->legs.length = 0;
    uint32_t size = scan_u32(in);
    scan_require(in, size % leg_size(trail) == 0);
    scan_append(in, &trail->legs, size);
}
