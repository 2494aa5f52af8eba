/* A doubly linked list whose links live inside its items, so that queuing never allocates. */
#ifndef WEIR_BASE_LIST_H
#define WEIR_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* All zeroes is an empty list, and a link that is in no list. */
struct weir_link {
    struct weir_link *next, *previous;
};

struct weir_list {
    struct weir_link *first, *last;
    size_t count;
};

static inline void *weir_link_owner(struct weir_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The item that holds this link, or NULL for no link. */
#define WEIR_ITEM(link, type, member) ((type *)weir_link_owner(link, offsetof(type, member)))
/* The object that holds this member. */
#define WEIR_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove the current item, but no other. */
#define WEIR_LIST_EACH(item, list, type, member)                                   \
    for (type *item = WEIR_ITEM((list)->first, type, member), *item##_next = NULL; \
         item && (item##_next = WEIR_ITEM(item->member.next, type, member), true); \
         item = item##_next)

/* Inserts `link` after `place`, or at the front if `place` is NULL. */
static inline void weir_list_insert(struct weir_list *list, struct weir_link *place,
                                    struct weir_link *link)
{
    link->previous = place;
    link->next = place ? place->next : list->first;
    *(place ? &place->next : &list->first) = link;
    *(link->next ? &link->next->previous : &list->last) = link;
    list->count++;
}

static inline void weir_list_append(struct weir_list *list, struct weir_link *link)
{
    *link = (struct weir_link){NULL, list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void weir_list_remove(struct weir_list *list, struct weir_link *link)
{
    *(link->previous && link != list->first ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    link->next = link->previous = NULL;
    list->count--;
}

static inline struct weir_link *weir_list_pop(struct weir_list *list)
{
    struct weir_link *link = list->first;
    if (link)
        weir_list_remove(list, link);
    return link;
}

#define WEIR_LIST_POP(list, type, member) WEIR_ITEM(weir_list_pop(list), type, member)

/* Only for a link that is in this list or in none. */
static inline bool weir_list_holds(const struct weir_list *list, const struct weir_link *link)
{
    return link->previous || list->first == link;
}

/* These two do nothing if it is already so. They too are for a link of this list or of none. */
static inline void weir_list_include(struct weir_list *list, struct weir_link *link)
{
    if (!weir_list_holds(list, link))
        weir_list_append(list, link);
}

static inline void weir_list_exclude(struct weir_list *list, struct weir_link *link)
{
    if (weir_list_holds(list, link))
        weir_list_remove(list, link);
}

#endif
