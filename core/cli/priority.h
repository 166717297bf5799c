/* Priorities of lines, for a stream that systemd has connected to its journal. */
#ifndef TB_CLI_PRIORITY_H
#define TB_CLI_PRIORITY_H

#include "util/text.h"

/* Whether the descriptor is the one that JOURNAL_STREAM names. */
bool tb_goes_to_journal(int fd);

/* Begins each line of `text` with the level's mark, which the journal takes off again. */
void tb_mark_priority(struct tb_text *text, tickbox_log_level level);

#endif
