/* Reading a value of several lines. */
#include "config/syntax/block.h"

#include "config/syntax/variables.h"
#include "time/scan.h"
#include "util/error.h"

#include <string.h>

/* It takes the shell's spellings too: <<-END, << END, <<'END' and <<"END". */
bool tb_block_opens(const char *value, struct tb_block_mark *mark)
{
    if (!tb_scan_literal(&value, "<<"))
        return false;
    tb_scan_literal(&value, "-");
    tb_scan_space(&value);

    const char *const quote = tb_scan_literal(&value, "'")    ? "'"
                              : tb_scan_literal(&value, "\"") ? "\""
                                                              : "";
    const size_t length = tb_variable_name_length(value);

    if (length == 0 || length >= sizeof mark->word)
        return false;
    (void)snprintf(mark->word, sizeof mark->word, "%.*s", (int)length, value);
    value += length;

    if (!tb_scan_literal(&value, quote))
        return false;
    return tb_scan_space(&value) ? strchr(";#", *value) != NULL : *value == '\0';
}

static bool closes(const char *line, const struct tb_block_mark *mark)
{
    const size_t length = strlen(mark->word);

    if (strncmp(line, mark->word, length) != 0)
        return false;
    line += length;
    return tb_scan_end(&line);
}

/* Without this test, a block that lacks its end would take in the jobs up to the next one's. */
static bool opens_again(const char *line, const struct tb_block_mark *mark)
{
    const char *value = line + strcspn(line, "=:" TB_BLANKS);
    struct tb_block_mark other;

    tb_scan_space(&value);
    if (*line == '#' || !(tb_scan_literal(&value, "=") || tb_scan_literal(&value, ":")))
        return false;
    tb_scan_space(&value);
    return tb_block_opens(value, &other) && strcmp(other.word, mark->word) == 0;
}

/* Adds each line of `body` without as much of `indentation` as it has. */
static void add_unindented(const char *body, struct tb_word indentation, struct tb_text *text)
{
    while (*body != '\0') {
        for (size_t i = 0; i < indentation.length && *body == indentation.start[i]; i++)
            body++;

        const size_t length = strcspn(body, "\n") + 1;

        tb_text_add_bytes(text, body, body[length] == '\0' ? length - 1 : length);
        body += length;
    }
}

/* Gathers whole lines, each with its line break, and stops on the closing one. */
static int gather(struct tb_lines *lines, const struct tb_block_mark *mark, struct tb_text *body,
                  tickbox_error *error)
{
    for (;;) {
        char *line;
        const int result = tb_lines_next(lines, &line, error);

        if (result < 0)
            return result;
        if (result == 0 || opens_again(line, mark))
            return tb_fail(error, -EINVAL, "<<%s is not closed by a line that has only %s",
                           mark->word, mark->word);
        if (closes(line, mark))
            return 0;
        if (body->length + lines->text.length > TB_MAX_LINE_BYTES)
            return tb_fail(error, -EINVAL, "the lines up to %s are longer than %d bytes",
                           mark->word, TB_MAX_LINE_BYTES);
        tb_text_format(body, "%s\n", lines->text.bytes);
    }
}

int tb_block_read(struct tb_lines *lines, const struct tb_block_mark *mark, struct tb_text *text,
                  tickbox_error *error)
{
    struct tb_text body = {0};
    int result = gather(lines, mark, &body, error);

    if (result == 0 && !body.failed) {
        const char *const last = lines->text.bytes;

        add_unindented(tb_text_string(&body), (struct tb_word){last, strspn(last, TB_BLANKS)},
                       text);
    }
    if (body.failed || text->failed)
        result = tb_fail_memory(error);
    tb_text_free(&body);
    return result;
}
