/* Keeping the definitions of a configuration. */
#include "config/model.h"

#include "config/sections/listeners.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

bool tb_plugin_binding_equal(const struct tb_plugin_binding *a, const struct tb_plugin_binding *b)
{
    const char *const *left = tb_pairs_all(a->options);
    const char *const *right = tb_pairs_all(b->options);

    if (!a->plugin || !b->plugin || a->plugin->descriptor != b->plugin->descriptor)
        return false;
    for (; *left && *right; left++, right++) {
        if (strcmp(*left, *right) != 0)
            return false;
    }
    return !*left && !*right;
}

struct tb_model *tb_model_new(void)
{
    struct tb_model *const model = calloc(1, sizeof *model);

    for (enum tb_section_kind kind = 0; model && kind < TB_SECTION_KINDS; kind++)
        tb_list_init(&model->definitions[kind]);
    return model;
}

static void free_definition(struct tb_definition *definition)
{
    const enum tb_section_kind kind = definition->section->kind;

    if (kind == TB_SECTION_JOB && definition->job.spec)
        tb_job_spec_unref(definition->job.spec);
    if (kind == TB_SECTION_JOB && definition->job.draft)
        tb_job_spec_unref(definition->job.draft);
    while (kind == TB_SECTION_TRIGGER && definition->attachments) {
        struct tb_attachment *const attachment = definition->attachments;

        definition->attachments = attachment->next;
        free(attachment);
    }
    if (kind == TB_SECTION_EXECUTOR)
        tb_executor_unref(definition->executor);
    if (kind == TB_SECTION_CALENDAR && definition->calendar)
        tb_calendar_unref(definition->calendar);
    if (kind == TB_SECTION_LISTENER)
        tb_relay_unref(definition->relay);

    tb_pairs_unref(definition->use.options);
    tb_section_unref(definition->section);
    free(definition);
}

void tb_definitions_free(struct tb_link *list)
{
    for (struct tb_link *link; (link = tb_list_take(list));)
        free_definition(TB_CONTAINER(link, struct tb_definition, link));
}

void tb_model_free(struct tb_model *model)
{
    if (!model)
        return;

    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        tb_definitions_free(&model->definitions[kind]);
        tb_table_clear(&model->names[kind]);
    }
    for (struct tb_entry *entry = NULL; (entry = tb_table_next(&model->zones, entry));)
        tb_zone_unref(TB_CONTAINER(entry, struct tb_loaded_zone, entry)->zone);
    tb_owned_table_clear(&model->zones);
    tb_source_unref(model->file);
    free(model->plugin_path);
    free(model);
}

struct tb_definition *tb_model_find(const struct tb_model *model, enum tb_section_kind kind,
                                    const char *name)
{
    struct tb_entry *const entry = model ? tb_table_find(&model->names[kind], name) : NULL;

    return entry ? TB_CONTAINER(entry, struct tb_definition, entry) : NULL;
}

/* Each file may have a [scheduler] section, for its own `include`, and so may the program. */
static const struct tb_definition *find_rival(const struct tb_model *model,
                                              const struct tb_section *section)
{
    const struct tb_link *const list = &model->definitions[section->kind];

    if (section->kind != TB_SECTION_SCHEDULER)
        return tb_model_find(model, section->kind, section->name);
    if (tb_list_is_empty(list))
        return NULL;

    const struct tb_definition *const last =
        TB_CONTAINER(list->previous, struct tb_definition, link);
    return last->section->place.source == section->place.source ? last : NULL;
}

static void report_rival(const struct tb_section *section, const struct tb_section *rival,
                         struct tb_report *report)
{
    const char *const word = tb_section_rules[section->kind].word;
    const char *const gap = *section->name ? " " : "";

    if (!section->place.source->is_file)
        tb_report_failure(report, -EEXIST, section->place, "there is one already");
    else if (!rival->place.source->is_file)
        tb_report_error(report, section->place, "[%s%s%s] has been added by the program already",
                        word, gap, section->name);
    else
        tb_report_error(report, section->place, "[%s%s%s] is repeated; the first is at %s:%u", word,
                        gap, section->name, rival->place.source->name, rival->place.line);
}

struct tb_definition *tb_model_add(struct tb_model *model, struct tb_section *section,
                                   struct tb_report *report)
{
    const struct tb_definition *const rival = find_rival(model, section);

    if (rival) {
        report_rival(section, rival->section, report);
        return NULL;
    }

    struct tb_definition *const definition = calloc(1, sizeof *definition);
    if (!definition) {
        tb_report_no_memory(report);
        return NULL;
    }
    definition->section = tb_section_ref(section);
    if (section->kind == TB_SECTION_JOB)
        tb_list_init(&definition->job.attachments);
    tb_list_append(&model->definitions[section->kind], &definition->link);
    if (section->kind != TB_SECTION_SCHEDULER)
        tb_table_add(&model->names[section->kind], &definition->entry, section->name);
    return definition;
}

void tb_model_remove(struct tb_model *model, struct tb_definition *definition,
                     struct tb_link *garbage)
{
    if (definition->section->kind != TB_SECTION_SCHEDULER)
        tb_table_remove(&model->names[definition->section->kind], &definition->entry);
    tb_list_remove(&definition->link);
    tb_list_append(garbage, &definition->link);
}

struct tb_definition *tb_model_after(const struct tb_model *model, enum tb_section_kind kind,
                                     const struct tb_link *link)
{
    if (link->next == &model->definitions[kind])
        return NULL;
    return TB_CONTAINER(link->next, struct tb_definition, link);
}

const struct tb_section *tb_model_defaults(const struct tb_model *model,
                                           const struct tb_section *section)
{
    const struct tb_definition *const defaults = tb_model_find(model, TB_SECTION_DEFAULTS, "");

    return defaults && section->place.source->is_file ? defaults->section : NULL;
}

int tb_model_zone(struct tb_model *model, const char *name, struct tb_zone **zone,
                  tickbox_error *error)
{
    name = name ? name : tb_view_text(&model->scheduler, TB_KEY_TIMEZONE);

    const struct tb_loaded_zone *const loaded =
        tb_owned_table_find(&model->zones, name ? name : "");
    if (loaded) {
        *zone = loaded->zone;
        return 0;
    }

    const int result = tb_zone_load(name, zone, error);
    if (result < 0)
        return result;

    const int kept = tb_model_keep_zone(model, name, *zone);

    tb_zone_unref(*zone);
    return kept < 0 ? tb_fail_memory(error) : 0;
}

int tb_model_keep_zone(struct tb_model *model, const char *name, struct tb_zone *zone)
{
    struct tb_loaded_zone *const loaded =
        tb_owned_table_add(&model->zones, name ? name : "", sizeof *loaded);

    if (!loaded)
        return -ENOMEM;
    loaded->zone = tb_zone_ref(zone);
    return 0;
}
