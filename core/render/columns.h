/* A table whose columns line up on a terminal. Add cells row by row, then finish it. */
#ifndef TB_RENDER_COLUMNS_H
#define TB_RENDER_COLUMNS_H

#include "render/style.h"

enum { TB_MAX_COLUMNS = 16 };

/* All zero is an empty table. */
struct tb_columns {
    unsigned right_aligned; /* 1 << N for each column N that is, as numbers should be */

    struct tb_text cells; /* each a byte for its colour, its string and a NUL; '\n' ends a row */
    size_t widths[TB_MAX_COLUMNS];
    size_t column;
};

/* A row of titles, in bold. They end with NULL. */
void tb_columns_header(struct tb_columns *columns, const char *const *titles);

/* Each adds a cell, which is copied and escaped. NULL shows as "-". */
void tb_columns_add(struct tb_columns *columns, const char *cell);
void tb_columns_paint(struct tb_columns *columns, enum tb_colour colour, const char *cell);
void tb_columns_format(struct tb_columns *columns, const char *format, ...) TICKBOX_PRINTF(2, 3);

void tb_columns_end_row(struct tb_columns *columns);

/* Adds the table to `text`, frees it, and leaves it all zero. */
void tb_columns_finish(struct tb_columns *columns, struct tb_text *text, bool colour);

#endif
