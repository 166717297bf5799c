/* The `url` option, with its placeholders. It may hold a secret, so no message quotes it. */
#ifndef TB_JOBS_HTTP_URL_H
#define TB_JOBS_HTTP_URL_H

#include "util/text.h"

#include <tickbox/plugin.h>

enum { ORIGIN_SIZE = 320 };

/* Checks the option, and gives the part that is safe to show: scheme, host and port. */
int url_check(const char *pattern, char origin[ORIGIN_SIZE], tickbox_error *error);

/* Adds the URL that a checked option stands for in a run. */
int url_fill(const char *pattern, const tickbox_host *host, tickbox_run *run, struct tb_text *url,
             tickbox_error *error);

#endif
