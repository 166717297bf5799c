/* Fuzzes the crontab importer. What it writes must be read back, as INI, as the same jobs. */
#include "fuzz.h"

#include "cli/crontab/load.h"
#include "cli/crontab/parse.h"
#include "config/syntax/setting.h"

struct comparison {
    const struct tb_crontab_job *next;
    struct tb_report *report;
};

static void expect_variable(const struct tb_crontab_job *job, const struct tb_setting *setting,
                            struct tb_report *report)
{
    char *const value = tb_setting_decode(setting, TB_VALUE_PAIR, report);
    const char *const expected = tb_pairs_get(job->variables, setting->name + strlen("env."));

    EXPECT(value && expected && strcmp(value, expected) == 0);
    free(value);
}

static void compare(struct tb_section *section, void *argument)
{
    struct comparison *const comparison = argument;
    const struct tb_crontab_job *const job = comparison->next;

    if (section->kind == TB_SECTION_DEFAULTS)
        return;

    EXPECT(section->kind == TB_SECTION_JOB && job && strcmp(section->name, job->name) == 0);
    EXPECT(section->place.line == job->place.line);
    comparison->next = job->next;

    for (const struct tb_setting *setting = section->settings; setting; setting = setting->next) {
        if (strncmp(setting->name, "env.", strlen("env.")) == 0)
            expect_variable(job, setting, comparison->report);
        if (setting->key == TB_KEY_CRON)
            EXPECT(strcmp(setting->value, job->values[TB_CRONTAB_CRON]) == 0);
    }
}

static void import(char *bytes, size_t size, bool from_folder)
{
    struct tb_report complaints = {0};
    struct tb_report read_back = {0};
    struct tb_crontab_jobs jobs = {.report = &complaints, .from_folder = from_folder};
    const struct tb_crontab crontab = {
        .file = fmemopen(bytes, size, "r"),
        .source = tb_source_for_file("fuzz", 0),
        .name = "fuzz",
        .path = "/usr/bin:/bin",
        .owner = "someone",
        .is_system = from_folder,
    };
    tickbox_error error = {""};

    EXPECT(crontab.file && crontab.source);
    tb_crontab_parse(&crontab, &jobs);

    /* Whatever is refused is refused with its place. */
    EXPECT(tb_report_finish(&complaints, NULL, false, &error) == 0 ||
           strstr(error.message, "fuzz:") == error.message);

    struct comparison comparison = {jobs.first, &read_back};

    jobs.report = &read_back;
    tb_crontab_visit(&jobs, crontab.source, compare, &comparison);
    EXPECT(tb_report_finish(&read_back, NULL, false, NULL) == 0 && !comparison.next);

    tb_crontab_jobs_free(&jobs);
    tb_source_unref(crontab.source);
    (void)fclose(crontab.file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const bytes = malloc(size + 1);

    EXPECT(bytes);
    memcpy(bytes, data, size);
    import(bytes, size, false);
    import(bytes, size, true);
    free(bytes);
    return 0;
}
