/*
 * The daemon's main thread. It runs no job, writes no line and answers no client itself, so that
 * nothing can keep it from a signal or a deadline.
 */
#include "cli/daemon/daemon.h"

#include "cli/control/endpoint.h"
#include "cli/daemon/boot_marker.h"
#include "cli/daemon/children.h"
#include "cli/daemon/init.h"
#include "cli/daemon/notify.h"
#include "cli/daemon/server.h"
#include "cli/daemon/signals.h"
#include "cli/daemon/successor.h"
#include "cli/deadline.h"
#include "config/zones.h"
#include "engine/assembly.h"
#include "job/handover.h"
#include "process/shortage.h"
#include "time/duration.h"
#include "time/zone_watch.h"
#include "util/error.h"
#include "util/threads.h"

#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GRACE_MARGIN  (2 * TICKBOX_SECOND)        /* after `kill_after`, to see and store a kill */
#define LAST_MOMENT   (500 * TICKBOX_MILLISECOND) /* for each wait once force has been used */
#define CLIENT_TIME   (2 * TICKBOX_SECOND)        /* for the last replies */
#define PLUGIN_TIME   (10 * TICKBOX_SECOND)       /* for all destroy functions */
#define READER_TIME   (10 * TICKBOX_SECOND)       /* for the last lines of each stream */
#define STOPPING_TICK (5 * TICKBOX_MILLISECOND)   /* between looks at signals and clients */

struct daemon {
    struct tb_service service;
    struct tb_endpoint endpoint;
    struct tb_server server;
    struct tb_notifier notifier;
    struct tb_bystanders bystanders;
    struct tb_handover handover; /* from the daemon before this one */
    int64_t end;                 /* the deadline of --for */
    int signal_fd;
    int zone_watch;          /* negative if there is none */
    unsigned loads_followed; /* by the endpoint */
    bool hurried;            /* by a second signal */
    bool stuck;              /* a thread has not ended, so nothing may be freed */
};

static enum tb_exit give_up(struct daemon *daemon, int code, const char *action)
{
    tickbox_error error;

    tb_error_set_system(&error, code, "cannot %s", action);
    tb_journal_say(daemon->service.journal, TICKBOX_LOG_ERROR, "%s", error.message);
    return TB_EXIT_FAILURE;
}

static enum tb_exit abandon(struct daemon *daemon, const char *what)
{
    tb_journal_say(daemon->service.journal, TICKBOX_LOG_ERROR, "exiting before %s has ended", what);
    daemon->stuck = true;
    return TB_EXIT_FAILURE;
}

static void notify(struct daemon *daemon, const char *state)
{
    const int result = tb_notify(&daemon->notifier, state);

    if (result < 0)
        (void)give_up(daemon, result, "notify the service manager");
}

static int64_t count_running(const struct daemon *daemon)
{
    return tickbox_scheduler_count(daemon->service.scheduler, TICKBOX_COUNTER_RUNNING);
}

static void follow_reload(struct daemon *daemon)
{
    const unsigned loads = daemon->service.loads;

    if (loads != daemon->loads_followed)
        tb_endpoint_follow(&daemon->endpoint, daemon->service.invocation->config);
    daemon->loads_followed = loads;
}

/* Waits for one round of events and deals with them. Returns whether a signal asks to stop. */
static bool attend(struct daemon *daemon, tickbox_duration timeout)
{
    enum { SIGNALS, CLIENTS, ENDED, ZONES, BEACONS };
    struct pollfd watched[BEACONS + TB_BEACONS] = {
        [SIGNALS] = {.fd = daemon->signal_fd, .events = POLLIN},
        [CLIENTS] = {.fd = daemon->service.restarts ? -1 : daemon->endpoint.socket,
                     .events = POLLIN},
        [ENDED] = {.fd = daemon->server.ended_fd, .events = POLLIN},
        [ZONES] = {.fd = daemon->service.is_stopping ? -1 : daemon->zone_watch, .events = POLLIN},
    };
    const struct timespec limit = tb_as_timespec(timeout);

    for (size_t i = 0; i < TB_BEACONS; i++)
        watched[BEACONS + i] =
            (struct pollfd){.fd = daemon->endpoint.beacons[i].fd, .events = POLLIN};
    if (ppoll(watched, TB_COUNT(watched), timeout == TICKBOX_FOREVER ? NULL : &limit, NULL) <= 0)
        return false;

    if (watched[ENDED].revents)
        tb_server_collect(&daemon->server);
    for (size_t i = BEACONS; i < TB_COUNT(watched); i++) {
        if (watched[i].revents)
            tb_beacon_answer(watched[i].fd, daemon->endpoint.path);
    }
    follow_reload(daemon);
    if (watched[CLIENTS].revents)
        tb_server_accept(&daemon->server, daemon->endpoint.socket);
    if (watched[ZONES].revents) {
        tb_zone_watch_clear(daemon->zone_watch);
        tb_server_work(&daemon->server, TB_WORK_REFRESH_ZONES);
    }

    const enum tb_signal signal = watched[SIGNALS].revents ? tb_signals_next() : TB_SIGNAL_NONE;

    if (signal == TB_SIGNAL_RELOAD && !daemon->service.is_stopping)
        tb_server_work(&daemon->server, TB_WORK_RELOAD);
    return signal == TB_SIGNAL_STOP;
}

/* Returns whether the shutdown was complete in time. Clients are still answered meanwhile. */
static bool await_runs(struct daemon *daemon, tickbox_duration timeout)
{
    const int64_t deadline = tb_deadline_in(timeout);

    while (tickbox_scheduler_await(daemon->service.scheduler, STOPPING_TICK) < 0) {
        daemon->hurried |= attend(daemon, 0);
        if (daemon->hurried || tb_deadline_left(deadline) == 0)
            return false;
    }
    return true;
}

static bool drain(struct daemon *daemon, tickbox_duration timeout)
{
    (void)tickbox_scheduler_shutdown(daemon->service.scheduler, TICKBOX_SHUTDOWN_GRACEFUL);

    const int64_t running = count_running(daemon);

    if (running > 0)
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_INFO,
                       "stopping: waiting up to %s for %" PRId64 " run%s; a second signal stops "
                       "at once",
                       tb_duration_format(timeout).text, running, running == 1 ? "" : "s");
    return await_runs(daemon, timeout);
}

static bool cancel(struct daemon *daemon, tickbox_duration grace)
{
    tb_journal_say(daemon->service.journal, TICKBOX_LOG_WARNING, "%s",
                   daemon->hurried ? "stopping at once"
                                   : "shutdown_timeout has passed; cancelling what still runs");
    (void)tickbox_scheduler_shutdown(daemon->service.scheduler, TICKBOX_SHUTDOWN_NOW);
    return !daemon->hurried && await_runs(daemon, grace);
}

static bool force(struct daemon *daemon)
{
    tb_kill_descendants(&daemon->bystanders);
    if (tickbox_scheduler_await(daemon->service.scheduler, LAST_MOMENT) == 0)
        return true;

    const int64_t running = count_running(daemon);
    const char *const keeper = tb_engine_executor_with_runs(daemon->service.scheduler);

    if (running > 0)
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_ERROR,
                       "exiting with %" PRId64 " run%s stuck", running, running == 1 ? "" : "s");
    else if (keeper)
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_ERROR,
                       "exiting before executor '%s' has given out the runs that it keeps", keeper);
    else
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_ERROR,
                       "exiting before the store, a listener or the disk of the logs has taken "
                       "the last records");
    return false;
}

/* A signal to stop, or the end of --for, wins over a restart. */
static bool is_restarting(const struct daemon *daemon)
{
    return daemon->service.restarts && !tb_signals_asked_to_stop() &&
           tb_deadline_left(daemon->end) > 0;
}

/* Each step is harsher than the last, and is taken only if that one was not enough. */
static void stop(struct daemon *daemon)
{
    const tickbox_duration timeout = daemon->service.shutdown_timeout;
    const tickbox_duration grace = tb_add(daemon->service.longest_kill_after, GRACE_MARGIN);
    const tickbox_duration longest =
        tb_add(tb_add(timeout, grace), CLIENT_TIME + PLUGIN_TIME + 2 * READER_TIME);
    tickbox_error state;

    daemon->service.is_stopping = true;
    tb_error_set(&state, "%s=1\nEXTEND_TIMEOUT_USEC=%" PRId64,
                 is_restarting(daemon) ? "RELOADING" : "STOPPING", longest / TICKBOX_MICROSECOND);
    notify(daemon, state.message);

    daemon->stuck = !drain(daemon, timeout) && !cancel(daemon, grace) && !force(daemon);
}

static void report_orphan(const tickbox_job_status *status, void *journal)
{
    if (status->state == TICKBOX_STATE_ORPHANED && status->one_shots > 0)
        tb_journal_say(journal, TICKBOX_LOG_WARNING,
                       "job '%s' is not in the configuration; the store keeps its %" PRIu64
                       " pending key%s",
                       status->job, status->one_shots, status->one_shots == 1 ? "" : "s");
}

/* Without a store, this is all that the scheduler knows of the daemons before it. */
static void recall_predecessors(struct daemon *daemon)
{
    const struct tb_service *const service = &daemon->service;
    tickbox_error error;

    tb_jobs_take_over(service->scheduler, daemon->handover.held_at);
    if (tb_boot_marker_apply(service->scheduler, service->invocation->config, daemon->endpoint.path,
                             &error) < 0)
        tb_journal_say(service->journal, TICKBOX_LOG_WARNING,
                       "@reboot will fire at every start: %s", error.message);
}

static enum tb_exit start_and_serve(struct daemon *daemon, tickbox_duration lifetime)
{
    const size_t jobs = daemon->service.job_count;
    const bool has_store = daemon->service.has_store;
    int result = tb_signals_attend();

    daemon->end = tb_deadline_in(lifetime);
    if (result == 0 && !has_store)
        recall_predecessors(daemon);
    if (result == 0)
        result = tickbox_scheduler_start(daemon->service.scheduler);
    if (result < 0)
        return give_up(daemon, result, "start the scheduler");

    tb_journal_say(daemon->service.journal, TICKBOX_LOG_INFO, "ready with %zu job%s from %s", jobs,
                   jobs == 1 ? "" : "s", daemon->service.invocation->config);
    notify(daemon, "READY=1");

    /* A store that fails is reported by itself. */
    if (has_store)
        (void)tickbox_job_get_status(daemon->service.scheduler, NULL, report_orphan,
                                     daemon->service.journal, NULL);

    while (!daemon->service.restarts && tb_deadline_left(daemon->end) > 0 &&
           !attend(daemon, tb_deadline_left(daemon->end)))
        continue;

    stop(daemon);
    return daemon->stuck ? TB_EXIT_FAILURE : TB_EXIT_OK;
}

/* The descriptor lasts as long as the process. */
static void watch_zones(struct daemon *daemon)
{
    daemon->zone_watch = tb_zone_watch_new();
    if (daemon->zone_watch >= 0)
        tb_config_watch_zones(daemon->service.scheduler, daemon->zone_watch);
    else
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_WARNING,
                       "an update of tzdata will need a reload, since inotify fails: %s",
                       strerror(-daemon->zone_watch));
}

static enum tb_exit load_and_serve(struct daemon *daemon, tickbox_duration lifetime)
{
    watch_zones(daemon);

    enum tb_exit status = tb_service_load(&daemon->service);

    if (status != TB_EXIT_OK)
        return status;
    if (tb_signals_asked_to_stop()) {
        tb_journal_say(daemon->service.journal, TICKBOX_LOG_INFO, "stopped before any job has run");
        return TB_EXIT_OK;
    }

    const int result = tb_server_open(&daemon->server, &daemon->service);

    if (result < 0)
        return give_up(daemon, result, "serve the control socket");

    status = start_and_serve(daemon, lifetime);
    if (!tb_server_close(&daemon->server, daemon->hurried ? LAST_MOMENT : CLIENT_TIME))
        status = abandon(daemon, "a reload or a client's command");
    return status;
}

/* The claim comes before the store is opened. Early clients wait in line until all is ready. */
static enum tb_exit claim(struct daemon *daemon)
{
    const char *const config = daemon->service.invocation->config;
    char *socket = NULL;
    tickbox_error error;

    /* If the file cannot be read, loading it will say why. */
    (void)tb_config_read_socket(config, &socket, NULL);

    /* No user may keep the system's own service from starting. */
    const bool precedence = geteuid() == 0 && daemon->notifier.size > 0;
    const int result = tb_endpoint_open(&daemon->endpoint, config, socket, precedence,
                                        daemon->handover.socket, &error);

    free(socket);
    return result < 0 ? tb_complain(TB_EXIT_FAILURE, "%s", error.message) : TB_EXIT_OK;
}

/* A service manager sets these only for a unit with `User=`, and programs expect them. */
static int complete_environment(void)
{
    if (getenv("HOME") && getenv("USER") && getenv("LOGNAME"))
        return 0;

    const struct passwd *const account = getpwuid(geteuid());

    if (account &&
        (setenv("HOME", account->pw_dir, 0) < 0 || setenv("USER", account->pw_name, 0) < 0 ||
         setenv("LOGNAME", account->pw_name, 0) < 0))
        return tb_errno();
    return 0;
}

static int prepare(struct daemon *daemon)
{
    struct tb_service *const service = &daemon->service;
    int result = tb_split_off_init();

    if (result == 0)
        result = complete_environment();
    if (result < 0)
        return result;

    tb_raise_descriptor_limit();
    daemon->notifier = tb_notifier_from_environment();
    daemon->handover = tb_handover_from_environment();
    daemon->bystanders = tb_find_bystanders();
    daemon->signal_fd = tb_signals_catch();
    if (daemon->signal_fd < 0)
        return daemon->signal_fd;

    result = tickbox_scheduler_new(NULL, &service->scheduler);
    if (result < 0)
        return result;
    tb_engine_let_threads_take_signals(service->scheduler);
    return tb_journal_new(service->scheduler, tb_output_style(service->invocation, NULL),
                          &service->journal);
}

static void *free_scheduler(void *scheduler)
{
    tickbox_scheduler_free(scheduler);
    return NULL;
}

/* This calls the plugins' destroy functions, and even one of those may hang. */
static bool dismantle(struct daemon *daemon)
{
    struct timespec until = {0};
    pthread_t thread;

    if (tb_thread_create(&thread, free_scheduler, daemon->service.scheduler) != 0) {
        tickbox_scheduler_free(daemon->service.scheduler);
        return true;
    }

    (void)clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (daemon->hurried ? CLIENT_TIME : PLUGIN_TIME) / TICKBOX_SECOND;
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

/* Returns only if that fails, or if a signal to stop has come meanwhile. */
static enum tb_exit become_successor(struct daemon *daemon)
{
    const struct tb_handover handover = {daemon->endpoint.socket, daemon->service.held_at};

    tb_signals_postpone();
    if (!is_restarting(daemon))
        return TB_EXIT_OK;

    int result = tb_notifier_to_environment(&daemon->notifier);

    if (result == 0)
        result = tb_successor_execute(daemon->service.invocation, tb_deadline_left(daemon->end),
                                      handover);
    return tb_complain(TB_EXIT_FAILURE, "cannot restart: %s", strerror(-result));
}

static enum tb_exit leave(struct daemon *daemon, enum tb_exit status)
{
    struct tb_journal *const journal = daemon->service.journal;

    if (!daemon->stuck && !dismantle(daemon))
        status = abandon(daemon, "a plugin's clean-up");

    const bool restarts = status == TB_EXIT_OK && is_restarting(daemon);

    if (daemon->stuck)
        tb_kill_descendants(&daemon->bystanders);
    else if (!restarts)
        tb_endpoint_close(&daemon->endpoint);

    const bool drained = tb_journal_drain(journal, daemon->hurried ? LAST_MOMENT : READER_TIME);

    if (restarts)
        status = become_successor(daemon);
    if (status == TB_EXIT_OK && tb_journal_has_failed(journal))
        status = TB_EXIT_FAILURE;

    /* While a run may be going on, the claim lasts to the very end. */
    tb_endpoint_close(&daemon->endpoint);
    if (daemon->stuck || !drained)
        _exit((int)status);

    tb_journal_free(journal);
    tb_versions_free(&daemon->service.versions);
    tb_grants_free(&daemon->service.grants);
    tb_snapshot_unref(daemon->service.snapshot);
    return status;
}

enum tb_exit tb_daemon_run(const struct tb_invocation *invocation, tickbox_duration lifetime)
{
    struct daemon daemon = {
        .service = {.invocation = invocation,
                    .endpoint = &daemon.endpoint,
                    .load_lock = PTHREAD_MUTEX_INITIALIZER,
                    .snapshot_lock = PTHREAD_MUTEX_INITIALIZER,
                    .admission_lock = PTHREAD_MUTEX_INITIALIZER,
                    .grants.lock = PTHREAD_MUTEX_INITIALIZER,
                    .versions.lock = PTHREAD_MUTEX_INITIALIZER},
    };
    const int result = prepare(&daemon);

    if (result < 0) {
        tickbox_scheduler_free(daemon.service.scheduler);
        return tb_complain(TB_EXIT_FAILURE, "cannot start: %s", strerror(-result));
    }

    const enum tb_exit status = claim(&daemon);

    return leave(&daemon, status == TB_EXIT_OK ? load_and_serve(&daemon, lifetime) : status);
}
