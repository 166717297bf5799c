/* The manual and the man page must have every section, key, keyword and shipped option. */
#include "unit/harness.h"

#include "config/syntax/keys.h"
#include "plugin/plugins.h"
#include "util/basics.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A key is in a reference if it has an entry of its own: between one of each of these. */
struct reference {
    const char *path;
    const char *before[3];
    const char *after[3];
    char *text;
};

static char *read_without_backslashes(const char *path)
{
    FILE *const file = fopen(source_path(path), "r");
    struct tb_text text = {0};

    REQUIRE(file);
    for (int byte; (byte = getc(file)) != EOF;) {
        if (byte != '\\')
            tb_text_format(&text, "%c", byte);
    }
    fclose(file);
    return tb_text_take(&text);
}

static void check_entry(const struct reference *reference, const char *key)
{
    char entry[100];

    for (size_t i = 0; i < TB_COUNT(reference->before); i++) {
        snprintf(entry, sizeof entry, "%s%s%s", reference->before[i], key, reference->after[i]);
        if (strstr(reference->text, entry))
            return;
    }
    FAIL("%s has no entry for \"%s\"", reference->path, key);
}

static void check_mention(const struct reference *reference, const char *word)
{
    if (!strstr(reference->text, word))
        FAIL("%s does not mention \"%s\"", reference->path, word);
}

static void check_plugins(const struct reference *reference)
{
    static const char *const required[] = {
        "print",   "sleep",         "counter",     "mail",
        "command", "single-thread", "thread-pool", "non-overlapping-pool"};
    static const char *const optional[] = {"sqlite", "postgres", "prometheus", "web", "http"};
    tickbox_scheduler *scheduler;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    for (size_t i = 0; i < TB_COUNT(required) + TB_COUNT(optional); i++) {
        const bool is_required = i < TB_COUNT(required);
        const char *const name = is_required ? required[i] : optional[i - TB_COUNT(required)];
        const struct tb_plugin *plugin;
        const int result = tb_plugins_find(scheduler, name, 0, NULL, &plugin, NULL);

        check_mention(reference, name);
        CHECK(result == 0 || (result == -ENOENT && !is_required));
        for (const tickbox_option *option = result == 0 ? plugin->descriptor->options : NULL;
             option && option->name; option++)
            check_entry(reference, option->name);
    }
    tickbox_scheduler_free(scheduler);
}

static void check_reference(struct reference reference)
{
    char header[32];

    reference.text = read_without_backslashes(reference.path);
    REQUIRE(reference.text);
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        snprintf(header, sizeof header, "[%s%s]", tb_section_rules[kind].word,
                 tb_section_rules[kind].named ? " NAME" : "");
        check_mention(&reference, header);
    }
    for (enum tb_key key = 0; key < TB_KEYS; key++) {
        check_entry(&reference, tb_key_rules[key].name);
        for (const char *const *choice = tb_key_rules[key].choices; choice && *choice; choice++)
            check_mention(&reference, *choice);
    }
    check_plugins(&reference);
    free(reference.text);
}

static void the_manual_has_every_key(void)
{
    check_reference((struct reference){
        "docs/configuration.md", {"| `", "| `", "also has `"}, {"` |", ".NAME` |", "`"}, NULL});
}

static void the_man_page_has_every_key(void)
{
    check_reference((struct reference){"docs/man/tickbox.ini.5",
                                       {".TP\n.B ", ".TP\n.BR ", ".TP\n.BI "},
                                       {"\n", " \"", " .NAME"},
                                       NULL});
}

TESTS(TEST(the_manual_has_every_key), TEST(the_man_page_has_every_key));
