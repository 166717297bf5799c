/* A table whose columns line up. */
#include "render/columns.h"

#include "render/escape.h"
#include "util/basics.h"

#include <string.h>

enum {
    GAP = 2,
    WIDEST = 64,      /* a wider cell pushes its own row aside, and not every row */
    PLAIN_MARK = 'a', /* the byte for TB_PLAIN; the other colours follow it */
};

void tb_columns_paint(struct tb_columns *columns, enum tb_colour colour, const char *cell)
{
    const char *const shown = cell ? cell : "-";
    const char mark = (char)(PLAIN_MARK + colour);
    const size_t width = tb_escape(NULL, shown);

    if (columns->column == TB_MAX_COLUMNS) {
        columns->cells.failed = true;
        return;
    }
    tb_text_add_bytes(&columns->cells, &mark, 1);
    tb_text_add_bytes(&columns->cells, shown, strlen(shown) + 1);
    if (width <= WIDEST)
        columns->widths[columns->column] = TB_MAX(columns->widths[columns->column], width);
    columns->column++;
}

void tb_columns_add(struct tb_columns *columns, const char *cell)
{
    tb_columns_paint(columns, TB_PLAIN, cell);
}

void tb_columns_format(struct tb_columns *columns, const char *format, ...)
{
    struct tb_text cell = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&cell, format, arguments);
    va_end(arguments);

    tb_columns_add(columns, tb_text_string(&cell));
    columns->cells.failed |= cell.failed;
    tb_text_free(&cell);
}

void tb_columns_end_row(struct tb_columns *columns)
{
    tb_text_add(&columns->cells, "\n");
    columns->column = 0;
}

void tb_columns_header(struct tb_columns *columns, const char *const *titles)
{
    for (; *titles; titles++)
        tb_columns_paint(columns, TB_BOLD, *titles);
    tb_columns_end_row(columns);
}

/* Returns the start of the next row. Spaces are owed until text follows, so that none trail. */
static const char *write_row(const struct tb_columns *columns, const char *cell,
                             struct tb_text *text, bool colour)
{
    size_t owed = 0;

    for (size_t i = 0; *cell && *cell != '\n'; i++, cell += strlen(cell) + 1) {
        const size_t width = tb_escape(NULL, cell + 1);
        const size_t slack = columns->widths[i] - TB_MIN(width, columns->widths[i]);
        const bool right = columns->right_aligned & (1U << i);

        owed += right ? slack : 0;
        if (cell[1]) {
            tb_pad(text, 0, owed);
            tb_paint(text, colour, (enum tb_colour)(cell[0] - PLAIN_MARK), cell + 1, 0);
            owed = 0;
        }
        owed += GAP + (right ? 0 : slack);
    }
    tb_text_add(text, "\n");
    return *cell ? cell + 1 : cell;
}

void tb_columns_finish(struct tb_columns *columns, struct tb_text *text, bool colour)
{
    const char *row = tb_text_string(&columns->cells);

    text->failed |= columns->cells.failed;
    while (*row && !text->failed)
        row = write_row(columns, row, text, colour);

    tb_text_free(&columns->cells);
    *columns = (struct tb_columns){0};
}
