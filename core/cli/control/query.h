/*
 * What a command's `answer` works with. It renders a reply and prints nothing, so the same code
 * serves in the daemon, on a thread of its own, and in a client that looks into the store.
 */
#ifndef TB_CLI_CONTROL_QUERY_H
#define TB_CLI_CONTROL_QUERY_H

#include "cli/command.h"

#include <sys/socket.h>

struct tb_reply {
    struct tb_text output;
    struct tb_text diagnostics;
    struct tb_text picture;
};

struct tb_query {
    const struct tb_invocation *invocation;
    tickbox_scheduler *scheduler;
    struct tb_service *service; /* NULL if the daemon is down */
    struct tb_style style;
    struct tb_reply reply;
    int socket;  /* to the client; -1 if the daemon is down */
    bool broken; /* the client has gone, or has stalled for too long */

    struct ucred peer;
    bool is_guest; /* neither root nor the daemon's user, so it sees none of the file's values */
    bool (*is_allowed)(const struct tb_query *query); /* a reload may end that; NULL for always */
    char deed[64]; /* what tb_query_confirm() has said, for the log */
};

/* Adds a diagnostic to the reply and returns `status`. */
enum tb_exit tb_query_say(struct tb_query *query, enum tb_exit status, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* The exit status for what a library call returned. The error of one that failed is passed on. */
enum tb_exit tb_query_result(struct tb_query *query, int result, const tickbox_error *error);

/* Call it after each of many lines, so that the daemon never holds much of a long reply. */
void tb_query_flush(struct tb_query *query);

/* Has the client print a diagnostic now, and not with the reply. */
void tb_query_notify(struct tb_query *query, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Sleeps. Returns false, and at once, if the client has gone or the daemon has hung up. */
bool tb_query_pause(const struct tb_query *query, tickbox_duration duration);

/* Adds more of the client's standard input to `input`. Returns 1, or 0 at its end. */
int tb_query_read(struct tb_query *query, struct tb_text *input, tickbox_error *error);

/* A tickbox_sentence_visitor whose argument is the query. */
void tb_query_add_sentence(const char *sentence, void *argument);

/* Replies that `count` things were done: "paused 2 jobs", or an `event` in JSON. */
void tb_query_confirm(struct tb_query *query, const char *event, int64_t count, const char *thing);

/* The first operand, or NULL. */
const char *tb_query_job(const struct tb_query *query);

/* Sends the rest of the reply and the status to the client. */
void tb_query_finish(struct tb_query *query, enum tb_exit status);

void tb_reply_free(struct tb_reply *reply);

#endif
