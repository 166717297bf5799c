/* An intrusive, circular, doubly linked list. A link that is in no list points to itself. */
#ifndef TB_UTIL_LIST_H
#define TB_UTIL_LIST_H

#include "util/basics.h"

#include <stdbool.h>

struct tb_link {
    struct tb_link *next;
    struct tb_link *previous;
};

static inline void tb_list_init(struct tb_link *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool tb_list_is_empty(const struct tb_link *list)
{
    return list->next == list;
}

static inline bool tb_link_is_listed(const struct tb_link *link)
{
    return link->next != link;
}

static inline void tb_list_append(struct tb_link *list, struct tb_link *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void tb_list_remove(struct tb_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    tb_list_init(link);
}

/* Removes and returns the first link, or NULL. */
static inline struct tb_link *tb_list_take(struct tb_link *list)
{
    struct tb_link *const first = list->next;

    if (first == list)
        return NULL;
    list->next = first->next;
    first->next->previous = list;
    tb_list_init(first);
    return first;
}

/* Moves all of `source` to the end of `list`. */
static inline void tb_list_splice(struct tb_link *list, struct tb_link *source)
{
    if (tb_list_is_empty(source))
        return;
    source->next->previous = list->previous;
    source->previous->next = list;
    list->previous->next = source->next;
    list->previous = source->previous;
    tb_list_init(source);
}

/* Visits each link; the body may remove the one that it is given. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is the name of a variable */
#define TB_LIST_EACH(link, list)                                                                   \
    for (struct tb_link *link = (list)->next, *link##_next = link->next; link != (list);           \
         link = link##_next, link##_next = link->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
