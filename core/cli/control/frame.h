/*
 * What goes over the control socket. The daemon greets; the client sends a query and any input;
 * the daemon sends what the client is to print, and an exit status. Users never see this protocol,
 * and it may change with the greeting.
 */
#ifndef TB_CLI_CONTROL_FRAME_H
#define TB_CLI_CONTROL_FRAME_H

#include "util/text.h"

#define TB_GREETING "tickbox control 1"

enum { TB_FRAME_MAX_BYTES = 2 << 20 };

enum tb_frame_kind {
    TB_FRAME_GREETING = 1,
    TB_FRAME_QUERY,        /* the words of a command line, each with its NUL */
    TB_FRAME_COLOUR_QUERY, /* the same, from a client that wants colour */
    TB_FRAME_INPUT,        /* standard input; an empty one is its end */
    TB_FRAME_OUTPUT,
    TB_FRAME_DIAGNOSTIC,
    TB_FRAME_PICTURE, /* for the file of --svg, which the client writes with its own rights */
    TB_FRAME_EXIT,    /* one byte */
    TB_FRAME_NOTICE,  /* a diagnostic to print at once */
};

/* These fail with -ETIMEDOUT if the peer stalls, and with -EPIPE if it has gone. */

/* Fails with -EMSGSIZE past TB_FRAME_MAX_BYTES. */
int tb_frame_send(int socket, enum tb_frame_kind kind, const char *bytes, size_t length);

/* Sends as many frames as the text needs, which is none if it is empty. */
int tb_frame_send_text(int socket, enum tb_frame_kind kind, const struct tb_text *text);

/*
 * Returns the next frame's kind, and adds its content to `text`. Fails
 * with -EPROTO for nonsense.
 */
int tb_frame_receive(int socket, struct tb_text *text);

/* Sets how long the peer may stall. `option` is SO_RCVTIMEO or SO_SNDTIMEO; 0 is for ever. */
int tb_socket_set_patience(int socket, int option, int seconds);

#endif
