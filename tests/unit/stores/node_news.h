/* What node.c and node_news.c share: a node's memory, and how it hears from a store. */
#ifndef TESTS_STORES_NODE_NEWS_H
#define TESTS_STORES_NODE_NEWS_H

#include "node.h"

struct kept {
    struct kept *next;
    max_align_t bytes[];
};

/* A fact or a lane. */
struct entry {
    const char *name;
    const char *text; /* NULL if it has gone */
};

struct entries {
    struct entry list[PLENTY];
    size_t count;
};

struct copy {
    struct entries facts;
    struct entries lanes;
};

struct node_memory {
    struct kept *kept;
    tickbox_update updates[PLENTY];
    tickbox_request requests[PLENTY];
    tickbox_fact facts[PLENTY];
    tickbox_take takes[PLENTY];
    tickbox_record records[PLENTY];
    const tickbox_record *record_list[PLENTY];
    tickbox_claim claims[2 * PLENTY];
    struct copy copy;
    struct copy draft; /* the copy, with what the call in progress has reported */
    struct tb_text shown;
};

extern const tickbox_news node_news;

/* Zeroed memory that lasts as long as the node. */
void *node_keep(struct node *node, size_t size);

/* These enclose a call that brings news, which counts only if `status` is 0. */
void news_begin(struct node *node);
int news_end(struct node *node, int status);

/* Makes the list ready for another entry, and returns it. */
struct tb_text *next_entry(struct tb_text *list);

#endif
