/* The job plugin that tells the explorer when each run begins and ends. */
#include "explorer/observed_job.h"

#include "engine/thread.h"
#include "explorer/describe.h"
#include "explorer/loading.h"
#include "explorer/verdict.h"
#include "explorer/world.h"
#include "job/jobs.h"
#include "util/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job {
    struct node *node;
};

static long number_in_data(tickbox_run *run, const char *name, long otherwise)
{
    const char *const value = tickbox_run_data(run, name);

    return value ? strtol(value, NULL, 10) : otherwise;
}

static const char *origin_of(const tickbox_run *run)
{
    if (tickbox_run_key(run))
        return tickbox_run_key(run);
    return tickbox_run_trigger(run) ? tickbox_run_trigger(run) : "-";
}

/* Returns NULL on a node that has crashed, where nothing can begin. */
static struct run *begin(struct node *node, tickbox_run *run)
{
    struct evidence *const evidence = node->world->evidence;
    const int job = job_named(tickbox_run_job(run));
    const int key = key_of(job, tickbox_run_key(run), tickbox_run_planned(run));
    const char *const trigger = job == FOLLOWER ? NULL : tickbox_run_trigger(run);
    struct run seen = {
        .node = node->index,
        .job = job,
        .trigger = key != NONE ? NONE : trigger_named(trigger),
        .key = key,
        .request = job == FOLLOWER       ? NONE
                   : key == BACKFILL_KEY ? request_of_backfill(tickbox_run_planned(run))
                                         : (int)number_in_data(run, "request", NONE),
        .attempt = tickbox_run_attempt(run),
        .planned = tickbox_run_planned(run),
        .started = tickbox_scheduler_now(tickbox_run_scheduler(run)),
        .successes = number_in_data(run, "successes", 0),
        .checkpoint = number_in_data(run, "checkpoint", NONE),
        .stopped = NOT_YET,
        .ended = NOT_YET,
    };
    struct run *kept = NULL;

    (void)snprintf(seen.id.text, sizeof seen.id.text, "%s", tickbox_run_id(run));
    (void)snprintf(seen.trigger_name.text, sizeof seen.trigger_name.text, "%s",
                   trigger ? trigger : "");
    world_lock(node->world);
    if (!node->crashed) {
        if (evidence->run_count == MAX_RUNS)
            violation("it comes to rest", "there are too many runs");
        node->fault.point.after_a_start = false;
        seen.heard = node->heard;
        seen.fetched = node->fetched;
        memcpy(seen.limits, node->widest_limits, sizeof seen.limits);
        if (seen.trigger != NONE)
            seen.definition = node->jobs[job].triggers[seen.trigger];
        seen.enabled = job == FOLLOWER || node->jobs[job].presence == PRESENCE_ENABLED;
        seen.began = node_tell(node, "  begin %s/%s #%u planned=%.6f%s%s", job_name(job),
                               origin_of(run), seen.attempt, in_seconds(seen.planned - START),
                               node->world->detailed ? " id=" : "",
                               node->world->detailed ? seen.id.text : "");
        kept = &evidence->runs[evidence->run_count++];
        *kept = seen;
    }
    world_unlock(node->world);
    return kept;
}

/* Runs that end at one instant would race, so each takes a few milliseconds of its own. */
static tickbox_duration extra_time(const struct run *run)
{
    const int origin = (run->job * 8 + run->key + 1) * 4 + run->trigger + 1;
    const uint64_t hash = tb_hash_number((uint64_t)origin, (uint64_t)run->planned + run->attempt);

    return TICKBOX_MILLISECOND + (tickbox_duration)(hash % 20000) * TICKBOX_MICROSECOND;
}

static void end(struct node *node, const tickbox_run *run, struct run *seen, enum run_end how)
{
    static const char *const words[] = {
        [RUN_SUCCEEDED] = "succeeds",
        [RUN_FAILED] = "fails",
        [RUN_POSTPONED] = "will come back",
        [RUN_STOPPED] = "is stopped",
    };
    const struct request *const requests = node->world->evidence->requests;

    world_lock(node->world);
    if (how != RUN_STOPPED && seen->request != NONE && requests[seen->request].operation.deadly) {
        node->restarts = node->restarts || !node->crashed;
        node_mark_crashed(node);
    }
    if (seen->end == RUN_GOING) {
        seen->end = how;
        seen->ended =
            node_tell(node, "  %s/%s %s", job_name(seen->job), origin_of(run), words[how]);
        seen->stopped = seen->stopped.order < seen->ended.order ? seen->stopped : seen->ended;
    }
    world_unlock(node->world);
}

/* ---- Runs that are slow to stop ---- */

struct lingerer {
    struct tb_link link;
    const tickbox_run *run;
    tb_elapsed since;
    struct tb_sleeper sleeper;
};

/* A run that should stop cannot sleep on the clock, so it waits for observed_job_kill_one(). */
static void linger(struct node *node, const tickbox_run *run, struct run *seen)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    struct lingerer lingerer = {.run = run};

    world_lock(node->world);
    const bool crashed = node->crashed;
    if (!crashed)
        seen->stopped =
            node_tell(node, "  %s/%s is asked to stop", job_name(seen->job), origin_of(run));
    world_unlock(node->world);
    if (crashed)
        return;

    tb_sleeper_init(&lingerer.sleeper);
    tb_lock(scheduler);
    lingerer.since = tb_now(scheduler) - extra_time(seen);
    tb_list_append(&node->lingering, &lingerer.link);
    tb_sleep(scheduler, &lingerer.sleeper, TICKBOX_FOREVER);
    tb_unlock(scheduler);
    (void)pthread_cond_destroy(&lingerer.sleeper.condition);
}

bool observed_job_kill_one(struct node *node, bool at_once)
{
    struct lingerer *first = NULL;

    tb_lock(node->scheduler);
    tb_elapsed earliest = at_once ? TICKBOX_NEVER : tb_now(node->scheduler);

    TB_LIST_EACH(link, &node->lingering)
    {
        struct lingerer *const lingerer = TB_CONTAINER(link, struct lingerer, link);
        const tb_elapsed deadline = lingerer->since + tb_run_kill_after(lingerer->run);

        if (deadline < earliest) {
            earliest = deadline;
            first = lingerer;
        }
    }
    if (first) {
        tb_list_remove(&first->link);
        tb_wake(node->scheduler, &first->sleeper);
    }
    tb_unlock(node->scheduler);
    return first != NULL;
}

/* ---- The job ---- */

static void set_number(tickbox_run *run, const char *name, long number)
{
    char text[32];

    (void)snprintf(text, sizeof text, "%ld", number);
    REQUIRE(tickbox_run_set_data(run, name, text) == 0);
}

static void make_checkpoint(struct node *node, tickbox_run *run, struct run *seen)
{
    set_number(run, "checkpoint", seen - node->world->evidence->runs);

    const int result = tickbox_run_checkpoint(run, NULL);

    world_lock(node->world);
    seen->has_checkpoint = result == 0 && !node->crashed;
    if (result < 0 && !node->crashed)
        node_tell(node, "  the checkpoint of %s/%s gives %d", job_name(seen->job), origin_of(run),
                  result);
    world_unlock(node->world);
}

static bool is_first_run(const struct evidence *evidence, const struct run *run)
{
    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        if (is_same_id(&earlier->id, &run->id))
            return false;
    }
    return true;
}

static int run_job(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct node *const node = ((const struct job *)instance)->node;
    struct run *const seen = begin(node, run);

    (void)host;
    if (!seen)
        return tickbox_run_sleep(run, TICKBOX_HOUR);

    world_lock(node->world);
    const struct behaviour behaviour = node->world->behaviours[seen->job];
    const bool postpones = behaviour.postpones && is_first_run(node->world->evidence, seen);
    world_unlock(node->world);

    if (behaviour.checkpoints)
        make_checkpoint(node, run, seen);

    const bool stopped =
        tickbox_run_sleep(run, (postpones ? 0 : behaviour.takes) + extra_time(seen)) != 0;
    const enum run_end how = stopped                               ? RUN_STOPPED
                             : postpones                           ? RUN_POSTPONED
                             : seen->attempt <= behaviour.failures ? RUN_FAILED
                                                                   : RUN_SUCCEEDED;

    if (stopped && behaviour.lingers)
        linger(node, run, seen);
    set_number(run, "successes", seen->successes + 1);
    end(node, run, seen, how);

    if (how == RUN_POSTPONED)
        return tickbox_run_postpone(run, POSTPONEMENT, CAUSE_POSTPONED);
    if (how == RUN_FAILED && behaviour.gives_up)
        return tickbox_run_fail_for_good(run, CAUSE_GIVES_UP);
    return how != RUN_SUCCEEDED;
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    (void)host;
    (void)name;
    (void)error;
    ((struct job *)instance)->node = node_being_loaded();
    return 0;
}

static const tickbox_job_functions functions = {.run = run_job};

const tickbox_plugin observed_job = {
    .abi_version = TICKBOX_ABI_VERSION,
    .size = sizeof observed_job,
    .kind = TICKBOX_PLUGIN_JOB,
    .name = "observed",
    .help = "tells the explorer of its runs",
    .instance_size = sizeof(struct job),
    .init = init,
    .functions = &functions,
};
