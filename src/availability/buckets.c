#include "availability/buckets.h"

static size_t count_items(const Buckets *buckets)
{
    return BUFFER_COUNT(&buckets->items, Bucket);
}

static Bucket *item_at(const Buckets *buckets, size_t place)
{
    return BUFFER_ITEMS(&buckets->items, Bucket) + place;
}

static size_t weigh(const Bucket *bucket)
{
    return sizeof *bucket + bucket->bundles.length;
}

static size_t find_place(const Buckets *buckets, uint64_t epoch)
{
    size_t low = buckets->first;
    for (size_t high = count_items(buckets); low < high;) {
        size_t middle = (low + high) / 2;
        if (item_at(buckets, middle)->epoch < epoch)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void release(Buckets *buckets, size_t first, size_t end)
{
    for (size_t place = first; place < end; place++) {
        buckets->n_bytes -= weigh(item_at(buckets, place));
        buffer_clear(&item_at(buckets, place)->bundles);
    }
}

void buckets_clear(Buckets *buckets)
{
    release(buckets, buckets->first, count_items(buckets));
    buffer_clear(&buckets->items);
    *buckets = (Buckets){0};
}

Bucket *buckets_from(const Buckets *buckets, uint64_t epoch)
{
    return buckets->items.length > 0 ? item_at(buckets, find_place(buckets, epoch)) : NULL;
}

uint64_t buckets_next_epoch(const Buckets *buckets, uint64_t epoch)
{
    size_t place = find_place(buckets, epoch);
    return place < count_items(buckets) ? item_at(buckets, place)->epoch : EPOCH_END;
}

uint64_t buckets_limit(const Buckets *buckets)
{
    return buckets->first < count_items(buckets) ? item_at(buckets, count_items(buckets) - 1)->epoch + 1 : 0;
}

void *buckets_extend(Buckets *buckets, uint64_t epoch, size_t size)
{
    if (buckets_limit(buckets) <= epoch) {
        *BUFFER_PUSH(&buckets->items, Bucket) = (Bucket){epoch, {0}};
        buckets->n_bytes += sizeof(Bucket);
    }
    buckets->n_bytes += size;
    return buffer_extend(&item_at(buckets, count_items(buckets) - 1)->bundles, size);
}

uint64_t buckets_drop_before(Buckets *buckets, uint64_t epoch)
{
    size_t end = find_place(buckets, epoch);
    if (end == buckets->first)
        return 0;
    uint64_t limit = item_at(buckets, end - 1)->epoch + 1;
    release(buckets, buckets->first, end);
    buckets->first = end;
    if (2 * end >= count_items(buckets)) {
        buffer_discard(&buckets->items, end * sizeof(Bucket));
        buckets->first = 0;
    }
    return limit;
}

void buckets_drop_from(Buckets *buckets, uint64_t epoch)
{
    size_t first = find_place(buckets, epoch);
    release(buckets, first, count_items(buckets));
    buckets->items.length = first * sizeof(Bucket);
}

void buckets_move(Buckets *to, Buckets *from, uint64_t epoch)
{
    buckets_drop_before(from, epoch);
    for (size_t place = from->first; place < count_items(from); place++)
        *BUFFER_PUSH(&to->items, Bucket) = *item_at(from, place);
    to->n_bytes += from->n_bytes;
    from->items.length = from->first = from->n_bytes = 0;
}
