/* tickbox try: one run of a job plugin, on the main thread of a process with no other. */
#include "cli/plugin_path.h"
#include "plugin/host.h"
#include "plugin/instance.h"
#include "plugin/plugins.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/record.h"
#include "util/basics.h"
#include "util/error.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREAD_NAME_SIZE = 16 };

struct trial {
    tickbox_scheduler *scheduler;
    struct tb_zone *zone;
    const struct tb_plugin *plugin;
    char **options;  /* the operands that are the plugin's */
    char **job_keys; /* the others */
    struct tb_host host;
    struct tb_plugin_instance *instance;
    struct tb_record_view view;
    struct tb_text text;
    enum tb_exit status; /* of the run */
    bool lost_output;
};

/* The host's print gets no argument of ours, and a process makes only one trial. */
static struct trial trial;

static void flush(void)
{
    if (tb_print(&trial.text) != TB_EXIT_OK || fflush(stdout) != 0)
        trial.lost_output = true;
}

/* A listener would hear of a line after the run: too late in a debugger, and never after a crash.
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
    for (char *rest = lines; (event.output = strsep(&rest, "\n"));)
        tb_render_output(&trial.text, &trial.view, &event, tickbox_scheduler_now(trial.scheduler));
    flush();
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
        tb_json_begin(&trial.text);
        tb_json_string(&trial.text, "event", "data");
        tb_json_string(&trial.text, "job", job);
        tb_json_pairs(&trial.text, "data", pairs);
        tb_json_end(&trial.text);
        return;
    }

    /* As operands, to be given to the next try. */
    for (; *pairs; pairs++) {
        tb_text_add(&trial.text, "data.");
        (void)tb_escape(&trial.text, *pairs);
        tb_text_add(&trial.text, "\n");
    }
}

static int run_plugin(tickbox_run *run, void *unused)
{
    const int result = tb_plugin_instance_run(run, trial.instance);

    (void)unused;
    add_data(tickbox_run_job(run), tickbox_run_all_data(run));

    /* Whatever the job has submitted must not run. */
    (void)tickbox_scheduler_shutdown(trial.scheduler, TICKBOX_SHUTDOWN_GRACEFUL);
    return result;
}

static void show_record(tickbox_event event, const tickbox_record *record, void *unused)
{
    (void)event;
    (void)unused;
    if (record->key)
        return;

    trial.status = record->outcome == TICKBOX_OUTCOME_OK ? TB_EXIT_OK : TB_EXIT_FAILURE;
    tb_render_record(&trial.text, &trial.view, record);
    flush();
}

static void execute_here(tickbox_run *run, void *unused)
{
    (void)unused;
    tickbox_run_execute(run);
}

static enum tb_exit play(const char *job)
{
    tickbox_scheduler *const scheduler = trial.scheduler;
    tickbox_error error = {"cannot start the scheduler"};

    if (tickbox_scheduler_set_hook(scheduler, execute_here, NULL) < 0 ||
        tickbox_scheduler_start_threadless(scheduler) < 0 ||
        tickbox_listener_add_function(scheduler, "try", TICKBOX_EVENT_RECORD, show_record, NULL,
                                      NULL) < 0)
        return tb_complain(TB_EXIT_FAILURE, "%s", error.message);
    if (tickbox_job_add_function(scheduler, job, (const char *const *)trial.job_keys, run_plugin,
                                 NULL, NULL, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);

    tb_host_init(&trial.host, scheduler);
    trial.host.table.print = print;
    trial.host.table.print_to = print_to;
    if (tb_plugin_instance_new(trial.plugin->descriptor, &trial.host.table, job,
                               (const char *const *)trial.options, &trial.instance, &error) < 0)
        return tb_complain(TB_EXIT_FAILURE, "%s: %s", trial.plugin->path, error.message);

    trial.status = TB_EXIT_FAILURE;
    if (tickbox_job_run_now(scheduler, job, NULL, NULL, &error) < 0)
        (void)tb_complain(TB_EXIT_FAILURE, "%s", error.message);
    else
        (void)tickbox_scheduler_await(scheduler, TICKBOX_FOREVER);

    tb_plugin_instance_free(trial.instance);
    return trial.lost_output ? TB_EXIT_FAILURE : trial.status;
}

static bool is_job_key(const char *operand)
{
    static const char *const starts[] = {"data.", "timeout=", "kill_after=", "kill-after="};

    for (size_t i = 0; i < TB_COUNT(starts); i++) {
        if (strncasecmp(operand, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

/* The operand as a configuration would hand it on, to free; NULL without memory. */
static char *as_setting(const char *operand, const tickbox_option *option)
{
    const char *const value = strchr(operand, '=') + 1;
    struct tb_text setting = {0};
    char folder[PATH_MAX];

    tb_text_format(&setting, "%s%.*s", option->name,
                   (int)(value - operand) - (int)strlen(option->name),
                   operand + strlen(option->name));
    if (option->type == TICKBOX_OPTION_PATH && *value && *value != '/' &&
        getcwd(folder, sizeof folder))
        tb_text_format(&setting, "%s/", folder);
    tb_text_add(&setting, value);
    return tb_text_take(&setting);
}

static int sort_operands(char *const *operands, size_t count, tickbox_error *error)
{
    char **next_option = trial.options = calloc(count + 1, sizeof(char *));
    char **next_job_key = trial.job_keys = calloc(count + 1, sizeof(char *));

    if (!next_option || !next_job_key)
        return tb_fail_memory(error);

    for (size_t i = 0; i < count; i++) {
        const tickbox_option *const option = tb_option_find(trial.plugin->descriptor, operands[i]);

        if (!strchr(operands[i], '='))
            return tb_fail(error, -EINVAL, "operand %zu after the plugin is not KEY=VALUE", i + 1);
        if (!option && is_job_key(operands[i]))
            *next_job_key++ = operands[i];
        else if (!(*next_option++ = option ? as_setting(operands[i], option) : strdup(operands[i])))
            return tb_fail_memory(error);
    }
    return tb_plugin_check_settings(trial.plugin->descriptor, (const char *const *)trial.options,
                                    error);
}

static enum tb_exit prepare(const struct tb_invocation *invocation)
{
    const char *const name = invocation->operands[0];
    struct tb_text search_path = {0};
    tickbox_error error;
    enum tb_exit status =
        strchr(name, '/') ? TB_EXIT_OK : tb_read_plugin_path(invocation, &search_path);

    if (status == TB_EXIT_OK && tb_plugins_find(trial.scheduler, name, TICKBOX_PLUGIN_JOB,
                                                search_path.bytes, &trial.plugin, &error) < 0)
        status = tb_complain(TB_EXIT_USAGE, "%s", error.message);
    tb_text_free(&search_path);
    if (status != TB_EXIT_OK)
        return status;

    if (sort_operands(invocation->operands + 1, invocation->operand_count - 1, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s\nsee 'tickbox plugins %s'", error.message, name);

    /* Without a zone, times are in UTC. */
    (void)tb_zone_load(NULL, &trial.zone, NULL);
    trial.view = (struct tb_record_view){tb_output_style(invocation, trial.zone), true, 0, 0};
    return TB_EXIT_OK;
}

static enum tb_exit try_plugin(const struct tb_invocation *invocation)
{
    enum tb_exit status = tb_open_scheduler(NULL, &trial.scheduler);

    if (status == TB_EXIT_OK)
        status = prepare(invocation);
    if (status == TB_EXIT_OK)
        status = play(trial.plugin->descriptor->name);

    tickbox_scheduler_free(trial.scheduler);
    for (char **option = trial.options; option && *option; option++)
        free(*option);
    free(trial.options);
    free(trial.job_keys);
    tb_zone_unref(trial.zone);
    tb_text_free(&trial.text);
    return status;
}

const struct tb_command tb_command_try = {
    .name = "try",
    .operands = "PLUGIN [KEY=VALUE]...",
    .summary = "run a job plugin once, in the foreground",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = try_plugin,
};
