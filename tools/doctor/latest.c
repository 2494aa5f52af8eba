#include "doctor/latest.h"

#include <string.h>

struct fact {
    struct weir_subject subject;
    struct weir_record record;
};

static guint hash_subject(const void *key)
{
    const struct weir_subject *s = key;
    return (guint)((s->id * 31 + s->rank) * 0x9e3779b1U +
                   ((uint32_t)s->peer * 8 + s->lane) * 0x85ebca6bU + s->kind * 64 + s->which);
}

static gboolean same_subject(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct weir_subject)) == 0;
}

GHashTable *weir_latest_new(void)
{
    return g_hash_table_new_full(hash_subject, same_subject, g_free, NULL);
}

void weir_latest_keep(GHashTable *latest, struct weir_subject subject,
                      const struct weir_record *record)
{
    struct fact *fact = g_hash_table_lookup(latest, &subject);
    if (!fact) {
        fact = g_new(struct fact, 1);
        fact->subject = subject;
        g_hash_table_add(latest, fact);
    }
    fact->record = *record;
}

const struct weir_record *weir_latest_find(GHashTable *latest, struct weir_subject subject)
{
    const struct fact *fact = g_hash_table_lookup(latest, &subject);
    return fact ? &fact->record : NULL;
}

static int by_rank_and_age(const void *a, const void *b)
{
    const struct weir_record *x = *(const struct weir_record *const *)a,
                             *y = *(const struct weir_record *const *)b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return (x->seq > y->seq) - (x->seq < y->seq);
}

GPtrArray *weir_latest_list(GHashTable *latest, enum weir_kind kind)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter each;
    void *key = NULL;
    for (g_hash_table_iter_init(&each, latest); g_hash_table_iter_next(&each, &key, NULL);)
        if (((struct fact *)key)->record.kind == kind)
            g_ptr_array_add(list, &((struct fact *)key)->record);
    g_ptr_array_sort(list, by_rank_and_age);
    return list;
}
