/* Parameters and results in PostgreSQL's binary format, with rows and arrays nested in them. */
#ifndef STORES_POSTGRES_WIRE_H
#define STORES_POSTGRES_WIRE_H

#include "../common.h"

enum { MAX_DEPTH = 6, MAX_PARAMETERS = 9 };

/*
 * The type of an array's elements. The server takes any type of ours for the one that it expects.
 */
enum wire_type {
    WIRE_BOOLEAN = 16,
    WIRE_BYTES = 17,
    WIRE_NUMBER = 20,
    WIRE_INTEGER = 23,
    WIRE_OURS = 1 << 30,
};

/*
 * The parameters of a statement. Each put_*() adds one or, between a begin_*() and its end_*(), a
 * field or an element. All zero is an empty list. A failure is remembered in `bytes`.
 */
struct writer {
    struct buffer bytes;
    struct nesting {
        size_t start; /* of its length */
        uint32_t count;
        bool is_row;
    } open[MAX_DEPTH];
    int depth;
};

void put_null(struct writer *writer, enum wire_type type);
void put_boolean(struct writer *writer, bool value);
void put_number(struct writer *writer, int64_t value);
void put_integer(struct writer *writer, int32_t value);
void put_buffer(struct writer *writer, const struct buffer *buffer);
void put_string(struct writer *writer, const char *string);      /* may be NULL */
void put_label(struct writer *writer, const char *label);        /* of an enum; may be NULL */
void put_pairs(struct writer *writer, const char *const *pairs); /* may be NULL */

void begin_row(struct writer *writer);
void end_row(struct writer *writer);

/* An array without elements becomes NULL. */
void begin_array(struct writer *writer, enum wire_type element);
void end_array(struct writer *writer);

/*
 * The fields of a row, the elements of an array, or the values of a writer. Each get_*() reads the
 * next, and takes one that is not there for NULL.
 */
struct reader {
    char *next;
    char *end;
    bool is_row;
};

struct reader read_row(char *bytes, size_t size);
bool has_more(const struct reader *reader);

/* Returns NULL for NULL. */
char *get_bytes(struct reader *reader, size_t *size);

bool get_boolean(struct reader *reader);
int64_t get_number(struct reader *reader); /* TICKBOX_NEVER for NULL */
struct reader get_row(struct reader *reader);
struct reader get_array(struct reader *reader);

/* It ends the string in place, so the same bytes cannot be read again. */
const char *get_string(struct reader *reader);

/* The index of the label in `labels`, in which some may be NULL; 0 if it is not there. */
size_t get_label(struct reader *reader, const char *const *labels, size_t count);

/* The list is in `room`, and is NULL if there are no pairs or `room` has failed. */
const char *const *get_pairs(struct reader *reader, struct buffer *room);

#endif
