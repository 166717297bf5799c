/*
 * `tickbox restart`: waits for a moment at which nothing would be killed or forgotten, and shuts
 * the scheduler down. The daemon's main thread then executes the installed program.
 */
#include "cli/control/client.h"
#include "cli/daemon/audit.h"
#include "cli/daemon/service.h"
#include "cli/daemon/successor.h"
#include "cli/deadline.h"
#include "job/handover.h"
#include "job/jobs.h"

#include <errno.h>

/* A run that is older is waited for with the jobs going on. For younger ones they are held. */
#define LONG_RUN   TICKBOX_SECOND
#define HELD_TICK  (5 * TICKBOX_MILLISECOND)
#define WAIT_TICK  (100 * TICKBOX_MILLISECOND)
#define CHECK_LIFE (5 * TICKBOX_SECOND) /* after this, the file may have been edited again */

#define NOT_RESTARTED "the daemon goes on as it is"

struct restart {
    struct tb_query *query;
    struct tb_service *service;
    int64_t check_expires;
    int64_t next_hold; /* so that a daemon that is never idle is not held all the time */
    bool has_said_why;
};

static enum tb_exit check_successor(struct restart *restart)
{
    struct tb_query *const query = restart->query;
    struct tb_text complaints = {0};
    tickbox_error error;

    if (tb_deadline_left(restart->check_expires) > 0)
        return TB_EXIT_OK;

    const int result = tb_successor_check(restart->service->invocation, &complaints, &error);

    restart->check_expires = tb_deadline_in(CHECK_LIFE);
    if (result < 0 && !query->is_guest)
        tb_text_add(&query->reply.diagnostics, tb_text_string(&complaints));
    tb_text_free(&complaints);
    if (result < 0)
        return tb_query_say(query, result == -EINVAL ? TB_EXIT_USAGE : TB_EXIT_FAILURE,
                            "%s; " NOT_RESTARTED, error.message);
    return TB_EXIT_OK;
}

static enum tb_exit check_losses(const struct restart *restart, const struct tb_unfinished *work)
{
    tickbox_error problem;

    if (tb_jobs_store_problem(restart->service->scheduler, &problem))
        return tb_query_say(restart->query, TB_EXIT_FAILURE,
                            "the store is failing, so " NOT_RESTARTED "; see 'tickbox health'");
    if (restart->service->has_store || work->pending + work->pauses == 0)
        return TB_EXIT_OK;
    return tb_query_say(restart->query, TB_EXIT_FAILURE,
                        "without a store, a restart would forget pending work (one-shots and "
                        "retries: %zu, pauses: %zu); " NOT_RESTARTED,
                        work->pending, work->pauses);
}

/* The lock keeps out clients, who might submit something after the last look. */
static bool shut_down_if_idle(struct tb_service *service, tickbox_instant held_at)
{
    pthread_mutex_lock(&service->admission_lock);

    const struct tb_unfinished work = tb_jobs_unfinished(service->scheduler);
    const bool loses_nothing =
        service->has_store || (work.pending + work.pauses == 0 && work.first_due >= held_at);
    const bool is_idle = work.running == 0 && service->acting_clients == 1 && loses_nothing;

    if (is_idle) {
        (void)tickbox_scheduler_shutdown(service->scheduler, TICKBOX_SHUTDOWN_GRACEFUL);
        service->held_at = held_at;
        service->restarts = true;
    }
    pthread_mutex_unlock(&service->admission_lock);
    return is_idle;
}

static bool hold_and_shut_down(struct restart *restart)
{
    struct tb_service *const service = restart->service;
    const int64_t deadline = tb_deadline_in(LONG_RUN);
    const tickbox_instant held_at = tb_jobs_hold(service->scheduler);

    while (tb_deadline_left(deadline) > 0 && !service->is_stopping) {
        if (shut_down_if_idle(service, held_at))
            return true;
        if (!tb_query_pause(restart->query, HELD_TICK))
            break;
    }
    tb_jobs_release(service->scheduler);
    restart->next_hold = tb_deadline_in(2 * LONG_RUN);
    return false;
}

static void say_why(struct restart *restart)
{
    const struct tb_unfinished work = tb_jobs_unfinished(restart->service->scheduler);

    if (restart->has_said_why)
        return;
    restart->has_said_why = true;
    if (work.running > 0)
        tb_query_notify(restart->query, "waiting for the run of job '%s' to end; jobs go on",
                        work.longest_job);
    else
        tb_query_notify(restart->query, "waiting for runs that are due, or for another client");
}

static enum tb_exit await_moment(struct restart *restart)
{
    do {
        const struct tb_unfinished work = tb_jobs_unfinished(restart->service->scheduler);
        const bool may_hold =
            work.longest_run < LONG_RUN && tb_deadline_left(restart->next_hold) == 0;
        enum tb_exit status = check_losses(restart, &work);

        if (status == TB_EXIT_OK && (may_hold || !restart->has_said_why))
            status = check_successor(restart);
        if (status != TB_EXIT_OK || (may_hold && hold_and_shut_down(restart)))
            return status;
        say_why(restart);
    } while (!restart->service->is_stopping && tb_query_pause(restart->query, WAIT_TICK));

    tb_audit(restart->query, "called off");
    return tb_query_say(restart->query, TB_EXIT_FAILURE, "the daemon is stopping");
}

static enum tb_exit answer(struct tb_query *query)
{
    struct restart restart = {.query = query, .service = query->service};

    if (atomic_exchange(&query->service->awaits_restart, true))
        return tb_query_say(query, TB_EXIT_FAILURE, "a restart is under way already");

    const enum tb_exit status = await_moment(&restart);

    query->service->awaits_restart = false;
    if (status == TB_EXIT_OK)
        tb_query_confirm(query, "restarted", 1, "daemon");
    return status;
}

const struct tb_command tb_command_restart = {
    .name = "restart",
    .operands = "",
    .summary = "make the daemon the installed program, once that kills no run",
    .run = tb_ask_daemon_and_await_successor,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
