/* Giving a node's scheduler its definitions, from a file and from code. */
#ifndef EXPLORER_LOADING_H
#define EXPLORER_LOADING_H

#include "explorer/node.h"

enum { MAX_SETTINGS = 16 };

/* The node for which a plugin's instance is being made. */
struct node *node_being_loaded(void);

/* Gives a node that is up the definitions in `jobs`, where it has had those in `before`. */
void node_load_file(struct node *node);
void node_load_code(struct node *node, const struct job_definition *before);

/* Cuts the lines of `text` into pairs, which point into it. */
const char *const *as_pairs(struct tb_text *text, const char *pairs[MAX_SETTINGS]);

#endif
