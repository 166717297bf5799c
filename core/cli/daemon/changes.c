/* A difference between two configurations, as a line of text or of JSON. */
#include "cli/daemon/changes.h"

#include "render/escape.h"
#include "render/json.h"

static const char *const verbs[] = {
    [TB_SECTION_ADDED] = "added",
    [TB_SECTION_CHANGED] = "changed",
    [TB_SECTION_REMOVED] = "removed",
};

static void add_object(struct tb_text *text, const struct tb_difference *difference)
{
    const struct tb_section *const section = difference->section;

    tb_json_begin(text);
    tb_json_string(text, "event", "change");
    tb_json_string(text, "change", verbs[difference->kind]);
    tb_json_string(text, "section", tb_section_rules[section->kind].word);
    tb_json_string(text, "name", *section->name ? section->name : NULL);
    tb_json_open(text, "keys", '[');
    for (const char *const *key = difference->keys; *key; key++)
        tb_json_string(text, NULL, *key);
    tb_json_close(text, ']');
    tb_json_end(text);
}

static void add_line(struct tb_text *text, const struct tb_difference *difference)
{
    const struct tb_section *const section = difference->section;

    tb_text_format(text, "%s %s%s", verbs[difference->kind], tb_section_rules[section->kind].word,
                   *section->name ? " " : "");
    (void)tb_escape(text, section->name);
    for (const char *const *key = difference->keys; *key; key++) {
        tb_text_add(text, key == difference->keys ? ": " : ", ");
        (void)tb_escape(text, *key);
    }
    tb_text_add(text, "\n");
}

void tb_render_difference(struct tb_text *text, bool json, const struct tb_difference *difference)
{
    (json ? add_object : add_line)(text, difference);
}
