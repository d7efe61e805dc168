#include "nimbus/recollection.h"

struct Recollection {
    Nanos cooldown;
    Nanos began;
    GMutex lock;
    GHashTable *memos; /* by a Subject of their own */
};

static guint hash_subject(const void *pointer)
{
    const Subject *subject = pointer;
    return (g_str_hash(subject->id) * 31 + subject->task) * 31 + subject->kind;
}

static gboolean are_same(const void *one, const void *other)
{
    const Subject *left = one, *right = other;
    return left->kind == right->kind && left->task == right->task && g_str_equal(left->id, right->id);
}

static void subject_free(void *subject)
{
    g_free((char *)((Subject *)subject)->id);
    g_free(subject);
}

Recollection *recollection_new(Nanos cooldown, Nanos now)
{
    Recollection *recollection = g_new(Recollection, 1);
    *recollection = (Recollection){
        cooldown, now, .memos = g_hash_table_new_full(hash_subject, are_same, subject_free, g_free)};
    g_mutex_init(&recollection->lock);
    return recollection;
}

void recollection_free(Recollection *recollection)
{
    g_hash_table_unref(recollection->memos);
    g_mutex_clear(&recollection->lock);
    g_free(recollection);
}

Nanos recollection_cooldown(const Recollection *recollection)
{
    return recollection->cooldown;
}

Memo recollection_get(Recollection *recollection, Subject subject)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recollection->lock);
    const Memo *memo = g_hash_table_lookup(recollection->memos, &subject);
    if (memo != NULL)
        return *memo;
    return (Memo){.until =
                      subject.kind == MEMO_TOPOLOGY_REST ? recollection->began + recollection->cooldown : 0};
}

void recollection_set(Recollection *recollection, Subject subject, Memo memo)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recollection->lock);
    subject.id = g_strdup(subject.id);
    g_hash_table_replace(recollection->memos, g_memdup2(&subject, sizeof subject),
                         g_memdup2(&memo, sizeof memo));
}

void recollection_rest(Recollection *recollection, Subject subject, Nanos now)
{
    recollection_set(recollection, subject, (Memo){.until = now + recollection->cooldown});
}

static gboolean has_expired(G_GNUC_UNUSED void *subject, void *memo, void *now)
{
    return ((const Memo *)memo)->until <= *(const Nanos *)now;
}

void recollection_expire(Recollection *recollection, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recollection->lock);
    g_hash_table_foreach_remove(recollection->memos, has_expired, &now);
}
