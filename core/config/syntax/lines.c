/* Reading a text file by lines. getline() would take all of an endless line into memory. */
#include "config/syntax/lines.h"

#include "util/error.h"

#include <string.h>

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char NO_BREAK_SPACE[] = "\xC2\xA0"; /* comes with text that is pasted from the web */

static char *skip_blanks(char *text)
{
    text += strspn(text, TB_BLANKS);
    while (strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
        text += strlen(NO_BREAK_SPACE) + strspn(text + strlen(NO_BREAK_SPACE), TB_BLANKS);
    return text;
}

/* The next byte, with CR and CRLF as LF. */
static int next_byte(FILE *file)
{
    const int byte = getc_unlocked(file);

    if (byte != '\r')
        return byte;

    const int following = getc_unlocked(file);
    if (following != '\n')
        ungetc(following, file);
    return '\n';
}

int tb_lines_next(struct tb_lines *lines, char **line, tickbox_error *error)
{
    struct tb_text *const text = &lines->text;
    int byte;

    tb_text_reset(text);
    tb_text_add(text, "");
    lines->number++;
    while ((byte = next_byte(lines->file)) != EOF && byte != '\n' && !text->failed) {
        if (byte == '\0')
            return tb_fail(error, -EINVAL, "a NUL byte; the file must be text, saved as UTF-8");
        if (text->length == TB_MAX_LINE_BYTES)
            return tb_fail(error, -EINVAL, "the line is longer than %d bytes", TB_MAX_LINE_BYTES);
        tb_text_add_bytes(text, &(char){(char)byte}, 1);
    }

    if (text->failed)
        return tb_fail_memory(error);
    if (ferror(lines->file)) {
        tb_error_set_system(error, tb_errno(), "cannot read the file");
        return -EINVAL;
    }
    if (byte == EOF && text->length == 0)
        return 0;
    if (lines->number > TB_MAX_LINES)
        return tb_fail(error, -EINVAL, "the file has more than %d lines", TB_MAX_LINES);

    /* Files that were joined with cat have marks in the middle too. */
    *line = text->bytes;
    if (strncmp(*line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        *line += strlen(BYTE_ORDER_MARK);
    *line = skip_blanks(*line);
    return 1;
}

void tb_lines_free(struct tb_lines *lines)
{
    tb_text_free(&lines->text);
}

char *tb_trim(char *text)
{
    const size_t wide = strlen(NO_BREAK_SPACE);

    text = skip_blanks(text);
    for (size_t length = strlen(text);; text[length] = '\0') {
        if (length > 0 && strchr(TB_BLANKS, text[length - 1]))
            length--;
        else if (length >= wide && strcmp(text + length - wide, NO_BREAK_SPACE) == 0)
            length -= wide;
        else
            return text;
    }
}
