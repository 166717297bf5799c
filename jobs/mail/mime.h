/* Putting any bytes into a mail so that they stay text (RFC 5322, 2045 and 2047). */
#ifndef TB_JOBS_MAIL_MIME_H
#define TB_JOBS_MAIL_MIME_H

#include "util/text.h"

/* No line of a message may be longer, without its end. */
enum { MIME_LONGEST_LINE = 998 };

/* Adds the Subject header. A long text is cut short. */
void mime_add_subject(struct tb_text *message, const char *subject);

/* Adds the headers that describe the body, the empty line, and the body. */
void mime_add_body(struct tb_text *message, const char *body);

#endif
