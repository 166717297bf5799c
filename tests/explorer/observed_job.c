/* The job plugin that tells the explorer when each run begins and ends. */
#include "explorer/observed_job.h"

#include "explorer/describe.h"
#include "explorer/verdict.h"
#include "explorer/world.h"
#include "util/hash.h"

#include <stdio.h>
#include <stdlib.h>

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
    struct run seen = {
        .node = node->index,
        .job = job,
        .trigger = job == FOLLOWER ? NONE : trigger_named(tickbox_run_trigger(run)),
        .key = key_named(tickbox_run_key(run)),
        .request = job == FOLLOWER ? NONE : (int)number_in_data(run, "request", NONE),
        .attempt = tickbox_run_attempt(run),
        .planned = tickbox_run_planned(run),
        .started = tickbox_scheduler_now(tickbox_run_scheduler(run)),
        .successes = number_in_data(run, "successes", 0),
        .ended = NOT_YET,
    };
    struct run *kept = NULL;

    (void)snprintf(seen.id.text, sizeof seen.id.text, "%s", tickbox_run_id(run));
    world_lock(node->world);
    if (!node->crashed) {
        if (evidence->run_count == MAX_RUNS)
            violation("it comes to rest", "there are too many runs");
        seen.heard = node->heard;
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
    const int origin = (run->job * 4 + run->key + 1) * 4 + run->trigger + 1;
    const uint64_t hash = tb_hash_number((uint64_t)origin, (uint64_t)run->planned + run->attempt);

    return TICKBOX_MILLISECOND + (tickbox_duration)(hash % 20000) * TICKBOX_MICROSECOND;
}

static void end(struct node *node, const tickbox_run *run, struct run *seen, enum run_end how)
{
    static const char *const words[] = {
        [RUN_SUCCEEDED] = "succeeds",
        [RUN_FAILED] = "fails",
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
    }
    world_unlock(node->world);
}

static int run_job(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct node *const node = ((const struct job *)instance)->node;
    struct run *const seen = begin(node, run);
    char successes[32];

    (void)host;
    if (!seen)
        return tickbox_run_sleep(run, TICKBOX_HOUR);

    world_lock(node->world);
    const struct behaviour behaviour = node->world->behaviours[seen->job];
    world_unlock(node->world);

    const bool stopped = tickbox_run_sleep(run, behaviour.takes + extra_time(seen)) != 0;
    const bool fails = seen->attempt <= behaviour.failures;

    (void)snprintf(successes, sizeof successes, "%ld", seen->successes + 1);
    REQUIRE(tickbox_run_set_data(run, "successes", successes) == 0);
    end(node, run, seen, stopped ? RUN_STOPPED : (fails ? RUN_FAILED : RUN_SUCCEEDED));
    return stopped || fails;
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
