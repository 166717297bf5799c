/* Fuzzes the INI reader and every check behind it. It follows no include and starts no plugin. */
#include "fuzz.h"

#include "config/change.h"
#include "config/syntax/ini.h"

struct everything {
    const char *text;
    const char *const *pairs;
    int64_t number;
};

static const tickbox_option options[] = {
    {"message", TICKBOX_OPTION_TEXT, 0, offsetof(struct everything, text), NULL, "text"},
    {"command", TICKBOX_OPTION_VERBATIM, 0, offsetof(struct everything, text), NULL, "verbatim"},
    {"directory", TICKBOX_OPTION_PATH, 0, offsetof(struct everything, text), NULL, "a path"},
    {"env", TICKBOX_OPTION_PAIRS, 0, offsetof(struct everything, pairs), NULL, "pairs"},
    {"threads", TICKBOX_OPTION_INTEGER, 0, offsetof(struct everything, number), NULL, "a number"},
    {"user", TICKBOX_OPTION_TEXT, 0, offsetof(struct everything, text), NULL, "text"},
    {"shell", TICKBOX_OPTION_TEXT, 0, offsetof(struct everything, text), NULL, "text"},
    {"pause", TICKBOX_OPTION_DURATION, 0, offsetof(struct everything, number), NULL, "a duration"},
    TICKBOX_OPTIONS_END,
};

static int never_run(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)host;
    (void)instance;
    (void)run;
    abort();
}

static bool never_admit(const tickbox_host *host, void *instance, tickbox_run *run)
{
    return never_run(host, instance, run);
}

static const tickbox_job_functions job = {.run = never_run};
static const tickbox_executor_functions executor = {.execute_in_a_box = never_admit};

#define PLUGIN(kind, name, functions)                                                              \
    {                                                                                              \
        TICKBOX_ABI_VERSION, sizeof(tickbox_plugin), kind, name, "is only checked",                \
            sizeof(struct everything), options, NULL, NULL, &(functions), NULL, NULL               \
    }

static const tickbox_plugin plugins[] = {
    PLUGIN(TICKBOX_PLUGIN_JOB, "command", job),
    PLUGIN(TICKBOX_PLUGIN_JOB, "print", job),
    PLUGIN(TICKBOX_PLUGIN_EXECUTOR, "thread-pool", executor),
    PLUGIN(TICKBOX_PLUGIN_EXECUTOR, "non-overlapping-pool", executor),
};

/* Random input must not load whatever library it happens to name. */
static bool names_a_library(const struct tb_setting *setting)
{
    return setting->key == TB_KEY_PLUGIN_PATH ||
           ((setting->key == TB_KEY_PLUGIN || setting->key == TB_KEY_EXECUTOR) &&
            strchr(setting->value, '/'));
}

static void add_section(struct tb_section *section, void *argument)
{
    struct tb_change *const change = argument;

    for (const struct tb_setting *setting = section->settings; setting; setting = setting->next) {
        if (names_a_library(setting))
            return;
    }
    tb_model_add(change->model, section, &change->report);
}

static void check(tickbox_scheduler *scheduler, FILE *file)
{
    struct tb_change change;
    tickbox_error error = {""};

    EXPECT(tb_change_begin(&change, scheduler, NULL) == 0 && tb_change_replace_model(&change));
    change.purpose = TB_PURPOSE_CHECK;
    change.model->file = tb_source_for_file("fuzz.ini", 0);
    tb_ini_read(file, change.model->file, add_section, &change, &change.report);
    tb_change_apply(&change);

    /* Whatever is refused is refused with its place. */
    EXPECT(tb_change_end(&change, &error) == 0 ||
           strstr(error.message, "fuzz.ini:") == error.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const bytes = malloc(size + 1);
    FILE *const file = bytes ? fmemopen(memcpy(bytes, data, size), size, "r") : NULL;
    tickbox_scheduler *scheduler;

    /* Short names, which random input soon finds. */
    EXPECT(setenv("A", "5s", 0) == 0 && setenv("B", "\"${A}\" ; a/b:c,\n", 0) == 0 &&
           setenv("E", "", 0) == 0);
    EXPECT(file && tickbox_scheduler_new(NULL, &scheduler) == 0);
    for (size_t i = 0; i < TB_COUNT(plugins); i++)
        EXPECT(tickbox_plugin_register(scheduler, &plugins[i], NULL) == 0);

    check(scheduler, file);
    tickbox_scheduler_free(scheduler);
    fclose(file);
    free(bytes);
    return 0;
}
