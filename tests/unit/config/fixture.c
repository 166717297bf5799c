/* What the tests of the configuration share. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fixture fixture;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tb_text words;

struct probe {
    const char *text;
    const char *raw;
    const char *file;
    const char *const *env;
    int64_t number;
    int64_t pin;
    bool fail;
};

static const tickbox_option probe_options[] = {
    {"text", TICKBOX_OPTION_TEXT, 0, offsetof(struct probe, text), "", "free text"},
    {"raw", TICKBOX_OPTION_VERBATIM, 0, offsetof(struct probe, raw), "", "verbatim text"},
    {"file", TICKBOX_OPTION_PATH, 0, offsetof(struct probe, file), NULL, "a path"},
    {"env", TICKBOX_OPTION_PAIRS, 0, offsetof(struct probe, env), NULL, "pairs"},
    {"number", TICKBOX_OPTION_INTEGER, 0, offsetof(struct probe, number), NULL, "a number"},
    {"pin", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_SECRET, offsetof(struct probe, pin), NULL,
     "a secret"},
    {"fail", TICKBOX_OPTION_BOOLEAN, 0, offsetof(struct probe, fail), NULL, "makes init fail"},
    TICKBOX_OPTIONS_END,
};

static int start_probe(const tickbox_host *host, void *instance, const char *name,
                       tickbox_error *error)
{
    const struct probe *const probe = instance;
    struct tb_text text = {0};

    (void)host;
    (void)name;
    if (probe->fail) {
        snprintf(error->message, sizeof error->message, "told to fail");
        return -1;
    }

    tb_text_format(&text, "%s|%s|%s|%d", probe->text, probe->raw, probe->file ? probe->file : "",
                   (int)probe->number);
    for (const char *const *pair = probe->env; *pair; pair++)
        tb_text_format(&text, "|%s", *pair);
    free(fixture.options);
    fixture.options = tb_text_take(&text);
    fixture.inits++;
    return 0;
}

static void end_probe(const tickbox_host *host, void *instance)
{
    (void)host;
    (void)instance;
    fixture.destroys++;
}

static int run_probe(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)host;
    (void)instance;
    (void)run;
    fixture.runs++;
    return 0;
}

static const tickbox_option port_options[] = {
    {"port", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_REQUIRED, offsetof(struct probe, number), NULL,
     "what only one can have"},
    {"text", TICKBOX_OPTION_TEXT, 0, offsetof(struct probe, text), NULL, "something to change"},
    TICKBOX_OPTIONS_END,
};

static int take_port(const tickbox_host *host, void *instance, const char *name,
                     tickbox_error *error)
{
    const struct probe *const probe = instance;

    (void)host;
    (void)name;
    if (atomic_exchange(&fixture.ports[probe->number], true)) {
        snprintf(error->message, sizeof error->message, "the port is taken");
        return -EADDRINUSE;
    }
    fixture.inits++;
    return 0;
}

static void free_port(const tickbox_host *host, void *instance)
{
    fixture.ports[((const struct probe *)instance)->number] = false;
    end_probe(host, instance);
}

static void count_event(const tickbox_host *host, void *instance, tickbox_event event,
                        const tickbox_record *record)
{
    (void)host;
    (void)event;
    (void)record;
    fixture.events[((const struct probe *)instance)->number]++;
}

static const tickbox_job_functions probe_functions = {.run = run_probe};
static const tickbox_listener_functions port_functions = {TICKBOX_EVENT_RECORD, count_event};

static const tickbox_plugin plugins[] = {
    {TICKBOX_ABI_VERSION, sizeof(tickbox_plugin), TICKBOX_PLUGIN_JOB, "probe", "is watched",
     sizeof(struct probe), probe_options, start_probe, end_probe, &probe_functions, NULL, NULL},
    {TICKBOX_ABI_VERSION, sizeof(tickbox_plugin), TICKBOX_PLUGIN_LISTENER, "port", "holds a port",
     sizeof(struct probe), port_options, take_port, free_port, &port_functions, NULL, NULL},
};

static void keep_log(tickbox_log_level level, const char *message, void *argument)
{
    (void)argument;
    pthread_mutex_lock(&log_lock);
    tb_text_format(&fixture.log, "%s%s\n", level == TICKBOX_LOG_WARNING ? "warning: " : "",
                   message);
    pthread_mutex_unlock(&log_lock);
}

void set_up(void)
{
    fixture = (struct fixture){0};
    REQUIRE(setenv("TZ", "UTC", 1) == 0);
    REQUIRE(tickbox_clock_new(MONDAY_NOON, &fixture.clock) == 0);
    REQUIRE(tickbox_scheduler_new(fixture.clock, &fixture.scheduler) == 0);
    tickbox_scheduler_set_log(fixture.scheduler, keep_log, NULL);
    REQUIRE(tickbox_plugin_register(fixture.scheduler, &plugins[0], NULL) == 0);
    REQUIRE(tickbox_plugin_register(fixture.scheduler, &plugins[1], NULL) == 0);
}

void tear_down(void)
{
    tickbox_scheduler_free(fixture.scheduler);
    tickbox_clock_free(fixture.clock);
    CHECK_INT(fixture.destroys, fixture.inits);
    tb_text_free(&fixture.log);
    tb_text_free(&words);
    free(fixture.options);
}

int load_for(enum tb_purpose purpose, const char *text)
{
    tb_text_reset(&fixture.log);
    fixture.error.message[0] = '\0';
    return tb_config_load(fixture.scheduler, scratch_file("main.ini", text), purpose,
                          &fixture.error);
}

int load(const char *text)
{
    return load_for(TB_PURPOSE_RUN, text);
}

void pass(tickbox_duration duration)
{
    const int result = tickbox_scheduler_start(fixture.scheduler);

    REQUIRE(result == 0 || result == -EALREADY);
    REQUIRE(tickbox_clock_advance(fixture.clock, duration) == 0);
}

struct search {
    const char *name; /* NULL for any */
    const struct tb_job_spec *found;
};

static void consider(const struct tb_job_spec *spec, void *argument)
{
    struct search *const search = argument;

    if (!search->name || strcmp(spec->name, search->name) == 0)
        search->found = spec;
}

const struct tb_job_spec *spec_of(const char *job)
{
    struct search search = {job, NULL};

    tb_config_each_job(fixture.scheduler, consider, &search);
    return search.found;
}

const char *words_of(const char *job, size_t trigger)
{
    const struct tb_job_spec *const spec = spec_of(job);

    tb_text_reset(&words);
    if (spec && trigger < spec->trigger_count)
        tb_trigger_describe(&spec->triggers[trigger], &words);
    return tb_text_string(&words);
}

const char *logged(void)
{
    return tb_text_string(&fixture.log);
}

void check_refusals(const struct refusal *refusals, size_t count)
{
    set_up();
    for (size_t i = 0; i < count; i++) {
        const int result = load(refusals[i].text);

        if (result != -EINVAL || !strstr(fixture.error.message, refusals[i].message))
            FAIL("%s\ngave %d and: %s\nexpected: %s", refusals[i].text, result,
                 fixture.error.message, refusals[i].message);
        if (result == 0)
            CHECK_INT(load(""), 0);
        CHECK(!spec_of(NULL));
    }
    tear_down();
}
