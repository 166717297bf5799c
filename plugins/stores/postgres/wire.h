/* Parameters and results in PostgreSQL's binary format, arrays of rows among them. */
#ifndef STORES_POSTGRES_WIRE_H
#define STORES_POSTGRES_WIRE_H

#include "../common.h"

#include <libpq-fe.h>

enum { MAX_PARAMETERS = 24, MAX_FIELDS = 24 };

/* A text is sent as bytea, and a number as bigint. All zero is an empty list. */
struct parameters {
    struct buffer bytes;
    size_t offsets[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS]; /* -1 for NULL */
    int count;
    Oid row_type; /* of the array that is the last parameter */
    uint32_t row_count;
};

void parameters_add(struct parameters *parameters, const struct value *values);

/* Adds an array, to which the rows that follow belong. Without any, it is NULL. */
void parameters_add_array(struct parameters *parameters, Oid row_type);
void parameters_add_row(struct parameters *parameters, const struct value *values);

/* Each field as a text, and as a number if it has the size of one. NULL counts as "never". */
struct row {
    const char *texts[MAX_FIELDS];
    int64_t numbers[MAX_FIELDS];
};

void row_from_result(struct row *row, const PGresult *result, int index);

/* Reads an array of rows in the only row of a result, in place: so it can be read only once. */
struct array_reader {
    char *next;
    char *end;
};

struct array_reader array_read(PGresult *result, int column);
bool array_next(struct array_reader *reader, struct row *row);

#endif
