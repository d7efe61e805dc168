#include "tuple/value.h"

#include "base/memory.h"

/* Up to here, comparing every two keys of a map is quicker than sorting them. */
#define SMALL_MAP 16

const Value *value_find(const Value *map, const char *text)
{
    if (value_is(map, VALUE_MAP))
        VALUE_EACH_KEY (key, map)
            if (value_is_text(key, text))
                return value_next(key);
    return NULL;
}

static int compare_keys(const Value *one, const Value *other)
{
    if (value_word(one, 0) != value_word(other, 0))
        return value_word(one, 0) < value_word(other, 0) ? -1 : 1;
    return memcmp(one, other, value_size(one));
}

static bool may_repeat_a_key(const Value *map)
{
    if (value_count(map) > SMALL_MAP)
        return true;
    const Value *keys[SMALL_MAP];
    uint32_t count = 0;
    VALUE_EACH_KEY (key, map) {
        for (uint32_t i = 0; i < count; i++) {
            if (compare_keys(key, keys[i]) == 0)
                return true;
        }
        keys[count++] = key;
    }
    return false;
}

static int by_place(const void *one, const void *other)
{
    const Value *left = *(const Value *const *)one;
    const Value *right = *(const Value *const *)other;
    return (left > right) - (left < right);
}

static int by_key_then_place(const void *one, const void *other)
{
    int order = compare_keys(*(const Value *const *)one, *(const Value *const *)other);
    return order != 0 ? order : by_place(one, other);
}

void value_drop_repeated_keys(Buffer *out, size_t offset)
{
    const Value *map = value_at(out, offset);
    if (!may_repeat_a_key(map))
        return;
    const Value **keys = memory_resize(NULL, value_count(map) * sizeof *keys);
    uint32_t count = 0;
    VALUE_EACH_KEY (key, map)
        keys[count++] = key;
    qsort(keys, count, sizeof *keys, by_key_then_place);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i + 1 == count || compare_keys(keys[i], keys[i + 1]) != 0)
            keys[kept++] = keys[i];
    }
    if (kept < count) {
        qsort(keys, kept, sizeof *keys, by_place);
        out->length = offset + VALUE_CONTAINER_HEADER;
        for (uint32_t i = 0; i < kept; i++) {
            size_t size = value_size(keys[i]) + value_size(value_next(keys[i]));
            memmove(out->data + out->length, keys[i], size);
            out->length += size;
        }
        value_end_container(out, offset, kept);
    }
    free(keys);
}
