/* Entries in the order of their last use. The link is a member of the entry, so nothing here
 * allocates. The owner of a list locks it. */
#ifndef H5READER_BASE_LRU_H
#define H5READER_BASE_LRU_H

#include <stddef.h>

typedef struct lru_link {
    struct lru_link *newer, *older;
} lru_link;

/* Zero-initialised, it is empty. */
typedef struct {
    lru_link *newest, *oldest;
} lru_list;

/* The entry of this `type` whose `member` is `link`; NULL if the link is. */
#define LRU_ENTRY(link, type, member) ((type *)lru_entry_of(link, offsetof(type, member)))

static inline void *lru_entry_of(lru_link *link, size_t offset) {
    return link != NULL ? (char *)link - offset : NULL;
}

/* As the newest. */
static inline void lru_add(lru_list *list, lru_link *link) {
    *link = (lru_link){.older = list->newest};
    *(link->older != NULL ? &link->older->newer : &list->oldest) = link;
    list->newest = link;
}

static inline void lru_remove(lru_list *list, lru_link *link) {
    *(link == list->newest ? &list->newest : &link->newer->older) = link->older;
    *(link == list->oldest ? &list->oldest : &link->older->newer) = link->newer;
}

/* Makes an entry of the list its newest. */
static inline void lru_touch(lru_list *list, lru_link *link) {
    lru_remove(list, link);
    lru_add(list, link);
}

#endif
