/* tickbox try: one run of a job, on the main thread, under a scheduler of its own. */
#include "cli/trial/interrupter.h"
#include "cli/trial/plan.h"
#include "plugin/host.h"
#include "plugin/instance.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/record.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREAD_NAME_SIZE = 16 };

struct trial {
    struct tb_trial_plan plan;
    tickbox_scheduler *scheduler;
    struct tb_zone *zone;
    struct tb_host host;
    struct tb_task *task; /* the plugin's */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t became_due;
    tickbox_run *due; /* for the main thread to execute */
    tickbox_id id;    /* empty until the attempt that is tried begins */
    struct tb_record_view view;
    struct tb_text text;
    struct tb_text ending; /* the data as the run left it */
    enum tb_exit status;   /* of the run */
    bool lost_output;
};

/* The host's print gets no argument of ours, and a process makes only one trial. */
static struct trial trial = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .became_due = PTHREAD_COND_INITIALIZER,
    .status = TB_EXIT_FAILURE,
};

static void flush(void)
{
    if (tb_print(&trial.text) != TB_EXIT_OK || fflush(stdout) != 0)
        trial.lost_output = true;
}

/*
 * A listener would hear of a line after the run: too late in a debugger,
 * and never after a crash.
 */
TICKBOX_PRINTF(3, 0)
static int print_at_once(tickbox_run *run, tickbox_stream stream, const char *format,
                         va_list arguments)
{
    char thread[THREAD_NAME_SIZE] = "";
    tickbox_record event = {
        .job = tickbox_run_job(run), .id = tickbox_run_id(run), .thread = thread, .stream = stream};
    char *lines;

    const int length = vasprintf(&lines, format, arguments);
    if (length < 0)
        return -ENOMEM;

    (void)pthread_getname_np(pthread_self(), thread, sizeof thread);
    if (length > 0 && lines[length - 1] == '\n')
        lines[length - 1] = '\0';

    pthread_mutex_lock(&trial.lock);
    for (char *rest = lines; (event.output = strsep(&rest, "\n"));)
        tb_render_output(&trial.text, &trial.view, &event, tickbox_scheduler_now(trial.scheduler));
    flush();
    pthread_mutex_unlock(&trial.lock);
    free(lines);
    return 0;
}

TICKBOX_PRINTF(2, 3)
static int print(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_at_once(run, TICKBOX_STREAM_STDOUT, format, arguments);
    va_end(arguments);
    return result;
}

TICKBOX_PRINTF(3, 4)
static int print_to(tickbox_run *run, tickbox_stream stream, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_at_once(run, stream, format, arguments);
    va_end(arguments);
    return result;
}

static void add_data(const char *job, const char *const *pairs)
{
    if (trial.view.style.json) {
        tb_json_begin(&trial.ending);
        tb_json_string(&trial.ending, "event", "data");
        tb_json_string(&trial.ending, "job", job);
        tb_json_pairs(&trial.ending, "data", pairs);
        tb_json_end(&trial.ending);
        return;
    }

    /* As operands, to be given to the next try. */
    for (; *pairs; pairs++) {
        tb_text_add(&trial.ending, "data.");
        (void)tb_escape(&trial.ending, *pairs);
        tb_text_add(&trial.ending, "\n");
    }
}

/* The attempts before the one that is tried fail at once, and are not shown. */
static int run_plugin(tickbox_run *run, void *unused)
{
    struct tb_interrupter interrupter = {.scheduler = trial.scheduler, .job = trial.plan.job};

    (void)unused;
    if (tickbox_run_attempt(run) < trial.plan.attempt)
        return -1;

    pthread_mutex_lock(&trial.lock);
    (void)snprintf(trial.id.text, sizeof trial.id.text, "%s", tickbox_run_id(run));
    pthread_mutex_unlock(&trial.lock);

    int result = tb_interrupter_start(&interrupter);
    if (result < 0)
        return tickbox_run_fail(run, "cannot wait for signals: %s", strerror(-result));
    result = trial.task->run(run, trial.task->argument);
    tb_interrupter_stop(&interrupter);

    const char *const *const data = tickbox_run_all_data(run);

    pthread_mutex_lock(&trial.lock);
    add_data(trial.plan.job, data);
    pthread_mutex_unlock(&trial.lock);
    return result;
}

static void show(tickbox_event event, const tickbox_record *record, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&trial.lock);

    const bool is_tried = *trial.id.text && record->id && strcmp(record->id, trial.id.text) == 0;

    if (event == TICKBOX_EVENT_OUTPUT) {
        tb_render_output(&trial.text, &trial.view, record, record->ended);
    } else if (is_tried && record->attempt == trial.plan.attempt &&
               record->started != TICKBOX_NEVER) {
        trial.status = record->outcome == TICKBOX_OUTCOME_OK ? TB_EXIT_OK : TB_EXIT_FAILURE;
        trial.lost_output |= tb_print(&trial.ending) != TB_EXIT_OK;
        tb_render_record(&trial.text, &trial.view, record);
    }
    flush();
    pthread_mutex_unlock(&trial.lock);
}

/* Whatever comes due once the plugin has begun, it has submitted itself, and that must not run. */
static void hand_to_main_thread(tickbox_run *run, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&trial.lock);

    const bool has_begun = *trial.id.text != '\0';

    if (!has_begun) {
        trial.due = run;
        pthread_cond_signal(&trial.became_due);
    }
    pthread_mutex_unlock(&trial.lock);
    if (has_begun)
        tickbox_run_decline(run);
}

static void execute_attempts(void)
{
    for (unsigned attempt = 1; attempt <= trial.plan.attempt; attempt++) {
        pthread_mutex_lock(&trial.lock);
        while (!trial.due)
            pthread_cond_wait(&trial.became_due, &trial.lock);

        tickbox_run *const run = trial.due;
        trial.due = NULL;
        pthread_mutex_unlock(&trial.lock);

        tickbox_run_execute(run);
    }
}

static int make_task(tickbox_error *error)
{
    const struct tb_trial_plan *const plan = &trial.plan;
    const char *const *const options = tb_pairs_all(plan->options);
    struct tb_plugin_instance *instance;

    if (plan->isolated)
        return tb_plugin_make_task(trial.scheduler, plan->plugin, plan->job, options,
                                   &plan->isolation, &trial.task, error);

    tb_host_init(&trial.host, trial.scheduler);
    trial.host.table.print = print;
    trial.host.table.print_to = print_to;

    const int result = tb_plugin_instance_new(plan->plugin->descriptor, &trial.host.table,
                                              plan->job, options, &instance, error);
    if (result < 0) {
        tb_error_prefix(error, "%s", plan->plugin->path);
        return result;
    }

    trial.task = tb_task_new(tb_plugin_instance_run, instance, tb_plugin_instance_free);
    if (!trial.task)
        tb_plugin_instance_free(instance);
    return trial.task ? 0 : tb_fail_memory(error);
}

/* The file's other jobs are there to take submissions. The hook declines their runs. */
static void add_stand_in(const struct tb_job_spec *spec, void *argument)
{
    int *const result = argument;

    if (*result == 0 && strcmp(spec->name, trial.plan.job) != 0)
        *result = tickbox_job_add_function(trial.scheduler, spec->name, NULL, run_plugin, NULL,
                                           NULL, NULL);
}

static int take_zone(const struct tb_invocation *invocation)
{
    struct tb_zone *const zone = tb_config_settings(trial.plan.source).zone;
    char setting[PATH_MAX];

    /* Without a zone, times are in UTC. */
    (void)tb_zone_load(NULL, &trial.zone, NULL);
    trial.view = (struct tb_record_view){tb_output_style(invocation, trial.zone), true, 0, 0};
    if (!tb_flag_value(invocation, "job", 0) || !zone ||
        (trial.zone && strcmp(tb_zone_name(zone), tb_zone_name(trial.zone)) == 0))
        return 0;

    trial.view.style = tb_output_style(invocation, zone);
    (void)snprintf(setting, sizeof setting, "timezone=%s", tb_zone_name(zone));
    return tickbox_scheduler_configure(trial.scheduler, (const char *const[]){setting, NULL}, NULL);
}

static enum tb_exit set_stage(const struct tb_invocation *invocation)
{
    tickbox_scheduler *const scheduler = trial.scheduler;
    tickbox_error error;
    int result = tickbox_scheduler_set_hook(scheduler, hand_to_main_thread, NULL);

    if (result == 0)
        result = take_zone(invocation);
    if (result == 0)
        result = tickbox_listener_add_function(
            scheduler, "try", TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT, show, NULL, NULL);
    tb_config_each_job(trial.plan.source, add_stand_in, &result);
    if (result == 0)
        result = tickbox_scheduler_start(scheduler);
    if (result < 0)
        return tb_complain(TB_EXIT_FAILURE, "cannot start the scheduler: %s", strerror(-result));

    if (tickbox_job_add_function(scheduler, trial.plan.job, tb_pairs_all(trial.plan.job_keys),
                                 run_plugin, NULL, NULL, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);

    result = make_task(&error);
    if (result < 0)
        return tb_complain(result == -EINVAL ? TB_EXIT_USAGE : TB_EXIT_FAILURE, "%s",
                           error.message);
    return TB_EXIT_OK;
}

static enum tb_exit play(void)
{
    const tickbox_one_shot one_shot = {.key = trial.plan.key};
    tickbox_error error;
    const int result =
        one_shot.key ? tickbox_job_submit(trial.scheduler, trial.plan.job, &one_shot, 1, &error)
                     : tickbox_job_run_now(trial.scheduler, trial.plan.job, NULL, NULL, &error);

    if (result < 0)
        return tb_complain(result == -EINVAL ? TB_EXIT_USAGE : TB_EXIT_FAILURE, "%s",
                           error.message);

    execute_attempts();
    (void)tickbox_scheduler_shutdown(trial.scheduler, TICKBOX_SHUTDOWN_GRACEFUL);
    (void)tickbox_scheduler_await(trial.scheduler, TICKBOX_FOREVER);
    return TB_EXIT_OK;
}

static enum tb_exit try_job(const struct tb_invocation *invocation)
{
    enum tb_exit status = tb_trial_plan_read(invocation, &trial.plan);

    if (status == TB_EXIT_OK)
        status = tb_open_scheduler(NULL, &trial.scheduler);
    if (status == TB_EXIT_OK)
        status = set_stage(invocation);
    if (status == TB_EXIT_OK)
        status = play();

    if (trial.task)
        tb_task_unref(trial.task);
    tickbox_scheduler_free(trial.scheduler);
    tb_trial_plan_free(&trial.plan);
    tb_zone_unref(trial.zone);
    tb_text_free(&trial.text);
    tb_text_free(&trial.ending);
    if (status != TB_EXIT_OK)
        return status;
    return trial.lost_output ? TB_EXIT_FAILURE : trial.status;
}

static const struct tb_flag flags[] = {
    {"job", NULL, "NAME is a job of the configuration, and not a plugin"},
    {"key", "KEY", "run it as the one-shot with this key"},
    {"attempt", "N", "run it as its Nth attempt"},
    {NULL, NULL, NULL},
};

const struct tb_command tb_command_try = {
    .name = "try",
    .operands = "NAME [KEY=VALUE]...",
    .summary = "run a job plugin, or a job, once in the foreground",
    .flags = flags,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = try_job,
};
