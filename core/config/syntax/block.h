/* A value of several lines: `KEY = <<END`, the lines, and a line `END`. */
#ifndef TB_CONFIG_SYNTAX_BLOCK_H
#define TB_CONFIG_SYNTAX_BLOCK_H

#include "config/syntax/lines.h"

struct tb_block_mark {
    char word[64];
};

/* Whether a value opens a block. If so, `mark` has the word that closes it. */
bool tb_block_opens(const char *value, struct tb_block_mark *mark);

/*
 * Reads up to the closing line, and adds the lines before it to `text`: as they are, but for the
 * indentation of the closing line, and with no line break after the last.
 */
int tb_block_read(struct tb_lines *lines, const struct tb_block_mark *mark, struct tb_text *text,
                  tickbox_error *error);

#endif
