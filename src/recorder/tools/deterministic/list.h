// A queue whose links lie in its items. An empty one is all zero.
#pragma once

#include <stddef.h>

typedef struct Link {
    struct Link *next, *previous;
} Link;

typedef struct {
    Link *first, *last;
    unsigned length;
} List;

#define LIST_ITEM(link, Type, field) ((Type *)((char *)(link)-offsetof(Type, field)))

// The loop's body may remove the item that it is at.
#define FOR_EACH_LINK(link, list)                                                                  \
    for (Link * (link) = (list)->first, *following; (link) && (following = (link)->next, true);    \
         (link) = following)

static inline void list_append(List *list, Link *link) {
    *link = (Link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->length++;
}

static inline void list_remove(List *list, const Link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    list->length--;
}
