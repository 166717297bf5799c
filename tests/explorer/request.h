/* Putting requests to a scheduler, and keeping them with their answers. */
#ifndef EXPLORER_REQUEST_H
#define EXPLORER_REQUEST_H

#include "explorer/world.h"

/* Returns once it is answered. The other nodes go on meanwhile, and so does time if it must. */
void request_make(struct node *node, const struct operation *operation);

/* Only adds an operation to the requests of the evidence, as one that was done. */
struct request *request_note(struct node *node, const struct operation *operation);

#endif
