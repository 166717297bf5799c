/* Starting, moving and ending the scheduler of one node. */
#include "explorer/node.h"

#include "explorer/loading.h"
#include "explorer/observed_job.h"
#include "explorer/verdict.h"
#include "explorer/world.h"
#include "store/store.h"
#include "time/clock.h"

#include <string.h>

void node_init(struct node *node, struct world *world)
{
    *node = (struct node){.world = world, .index = (int)(node - world->nodes)};
    memcpy(node->jobs, world->plan->jobs, sizeof node->jobs);
    tb_list_init(&node->lingering);
}

tickbox_duration node_time(const struct node *node)
{
    return node->clock ? tb_clock_elapsed(node->clock) + node->time_offset : node->world->time;
}

struct moment node_tell(struct node *node, const char *format, ...)
{
    struct tb_text line = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&line, format, arguments);
    va_end(arguments);

    const struct moment moment = evidence_tell(node->world->evidence, node_time(node), node->index,
                                               "%s", tb_text_string(&line));
    tb_text_free(&line);
    return moment;
}

/* ---- Coming and going ---------------------------------------------------------------------- */

static void tell_log(tickbox_log_level level, const char *message, void *argument)
{
    struct node *const node = argument;

    (void)level;
    world_lock(node->world);
    if (!node->crashed && node->world->detailed)
        node_tell(node, "  log: %s", message);
    world_unlock(node->world);
}

static bool is_refusal(const tickbox_record *record)
{
    return record->cause && strstr(record->cause, "its new schedule was refused");
}

static void tell_record(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct node *const node = argument;
    struct evidence *const evidence = node->world->evidence;
    struct record copy = record_copy(record);

    (void)event;
    world_lock(node->world);
    if (!node->crashed && is_refusal(record)) {
        node_tell(node, "    record %s", copy.words);
    } else if (!node->crashed && evidence->announced_count < MAX_RECORDS) {
        copy.announced = node_tell(node, "    record %s", copy.words).time;
        evidence->announced[evidence->announced_count++] = copy;
    }
    world_unlock(node->world);
}

void node_start(struct node *node)
{
    const struct job_definition absent = {.presence = PRESENCE_ABSENT};
    struct world *const world = node->world;

    node->state = NODE_UP;
    node->deaf_until = node->suspended_until = node->cut_until = 0;
    node->crashed = node->restarts = node->store_failed = false;
    node->fault.kind = FAULT_NONE;
    memcpy(node->widest_limits, world->common.locks, sizeof node->widest_limits);

    REQUIRE(tickbox_clock_new(world->zero + world->time, &node->clock) == 0);
    node->time_offset = world->time - tb_clock_elapsed(node->clock);
    REQUIRE(tickbox_scheduler_new(node->clock, &node->scheduler) == 0);
    tickbox_scheduler_set_log(node->scheduler, tell_log, node);
    EXPECT_OK(tickbox_plugin_register(node->scheduler, &faulty_store, &error));
    EXPECT_OK(tickbox_plugin_register(node->scheduler, &observed_job, &error));
    REQUIRE(tickbox_listener_add_function(node->scheduler, "story", TICKBOX_EVENT_RECORD,
                                          tell_record, node, NULL) == 0);
    node_load_file(node);
    if (world->database)
        tb_store_use_virtual_time(node->scheduler);
    node_advance(node, 0);
    REQUIRE(tickbox_scheduler_start(node->scheduler) == 0);
    node_advance(node, 0);
    node_load_code(node, &absent);
}

static void free_scheduler(struct node *node)
{
    while (observed_job_kill_one(node, true))
        continue;
    tickbox_scheduler_free(node->scheduler);
    tickbox_clock_free(node->clock);
    node->scheduler = NULL;
    node->clock = NULL;
    node->state = NODE_DOWN;
}

void node_stop(struct node *node, tickbox_shutdown how)
{
    node->state = NODE_STOPPING;
    REQUIRE(tickbox_scheduler_shutdown(node->scheduler, how) == 0);

    /* A run that awaits its commit would otherwise notice in real time. */
    tb_store_poll(node->scheduler);
}

void node_mark_crashed(struct node *node)
{
    struct evidence *const evidence = node->world->evidence;

    if (node->crashed)
        return;

    const struct moment now = node_tell(node, "  CRASHES");
    node->crashed = true;
    for (struct run *run = evidence->runs; run < evidence->runs + evidence->run_count; run++) {
        if (run->node == node->index && run->end == RUN_GOING) {
            run->end = RUN_KILLED;
            run->ended = now;
            run->stopped = run->stopped.order < now.order ? run->stopped : now;
        }
    }
}

void node_crash(struct node *node)
{
    if (node->state == NODE_DOWN)
        return;

    world_lock(node->world);
    node_mark_crashed(node);
    world_unlock(node->world);
    free_scheduler(node);
}

bool node_is_cut_off(const struct node *node)
{
    return node->crashed || node_time(node) < node->cut_until;
}

void node_suffer_fault(struct node *node)
{
    if (node->fault.kind == FAULT_CRASH) {
        node_mark_crashed(node);
    } else {
        node_tell(node, "  IS CUT OFF");
        node->cut_until = node_time(node) + node->fault.lasts;
    }
    node->fault.kind = FAULT_NONE;
}

void node_suspend(struct node *node, tickbox_duration duration)
{
    node->suspended_until = node->world->time + duration;
}

void node_note_end_of_lease(struct node *node)
{
    struct evidence *const evidence = node->world->evidence;

    for (struct run *run = evidence->runs; run < evidence->runs + evidence->run_count; run++) {
        if (run->node != node->index || run->end != RUN_GOING)
            continue;
        run->outlived_lease = true;
        run->was_suspended = run->was_suspended || node->suspended_until > 0;
    }
}

void node_recover(struct node *node)
{
    struct world *const world = node->world;

    if (node->state == NODE_DOWN && node->restarts) {
        evidence_tell(world->evidence, world->time, node->index, "  starts again");
        node_start(node);
    } else if (node->state != NODE_DOWN && node->suspended_until > 0 &&
               node->suspended_until <= world->time) {
        evidence_tell(world->evidence, world->time, node->index, "  wakes");
        node->suspended_until = 0;
        REQUIRE(tickbox_clock_jump(node->clock, world->time - node_time(node)) == 0);
    }
    do
        node_advance(node, 0);
    while (node->state != NODE_DOWN && node->suspended_until == 0 &&
           observed_job_kill_one(node, false));
}

/* ---- Time ---------------------------------------------------------------------------------- */

void node_set_clock(struct node *node)
{
    REQUIRE(tickbox_clock_set(node->clock, node->world->zero + node->world->time) == 0);
}

void node_advance(struct node *node, tickbox_duration duration)
{
    if (node->state != NODE_DOWN && node->suspended_until == 0)
        REQUIRE(tickbox_clock_advance(node->clock, duration) == 0);
}

bool node_settle(struct node *node)
{
    if (node->state == NODE_DOWN || node->suspended_until > 0)
        return false;
    node_advance(node, 0);

    world_lock(node->world);
    const bool crashed = node->crashed;
    const bool hears = node->has_news && !node_is_cut_off(node) && !node->store_failed &&
                       node->deaf_until <= node->world->time;
    node->has_news = node->has_news && !hears;
    world_unlock(node->world);

    if (!node->in_call && (crashed || (node->state == NODE_STOPPING &&
                                       tickbox_scheduler_await(node->scheduler, 0) == 0))) {
        free_scheduler(node);
        evidence_tell(node->world->evidence, node->world->time, node->index, "  is down");
        return true;
    }
    if (hears) {
        tb_store_poll(node->scheduler);
        node_advance(node, 0);
    }
    return hears;
}

bool node_is_reachable(struct node *node)
{
    world_lock(node->world);
    const bool reachable = node->state == NODE_UP && node->suspended_until == 0 && !node->crashed;
    world_unlock(node->world);
    return reachable;
}

bool node_is_well(struct node *node)
{
    if (!node_is_reachable(node))
        return false;

    world_lock(node->world);
    const bool in_touch =
        !node_is_cut_off(node) && !node->store_failed && node->deaf_until <= node->world->time;
    world_unlock(node->world);
    return in_touch;
}

/* ---- The report ---------------------------------------------------------------------------- */

static void keep_record(const tickbox_record *record, void *argument)
{
    struct evidence *const evidence = argument;

    REQUIRE(evidence->record_count < MAX_RECORDS);
    if (!is_refusal(record))
        evidence->records[evidence->record_count++] = record_copy(record);
    else if (!strstr(record->cause, "its job was removed"))
        evidence->refusal_count++;
}

static void keep_status(const tickbox_job_status *status, void *argument)
{
    struct ending *const ending = argument;

    ending->pending_keys[job_named(status->job)] = status->one_shots;
}

static void tell_problem(const char *sentence, void *argument)
{
    node_tell(argument, "  health: %s", sentence);
}

void node_report(struct node *node)
{
    struct evidence *const evidence = node->world->evidence;
    struct ending *const ending = &evidence->ending;

    /* Without a store, the history has only a job's last few records. */
    if (node->world->database) {
        EXPECT_OK(tickbox_job_get_history(node->scheduler, NULL, MAX_RECORDS, keep_record, evidence,
                                          &error));
    } else {
        memcpy(evidence->records, evidence->announced,
               (size_t)evidence->announced_count * sizeof *evidence->records);
        evidence->record_count = evidence->announced_count;
    }
    EXPECT_OK(tickbox_job_get_status(node->scheduler, NULL, keep_status, ending, &error));
    ending->health_problems = tickbox_scheduler_get_health(node->scheduler, tell_problem, node);
    ending->time = node->world->time;
    ending->instant = tickbox_scheduler_now(node->scheduler);
}
