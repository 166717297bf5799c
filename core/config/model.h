/* A whole configuration: its sections, each with what was made of it. The config lock guards it. */
#ifndef TB_CONFIG_MODEL_H
#define TB_CONFIG_MODEL_H

#include "config/syntax/view.h"
#include "job/jobs.h"
#include "plugin/plugins.h"
#include "util/list.h"

/* A plugin with its options. An instance lasts over a reload that leaves these the same. */
struct tb_plugin_binding {
    const struct tb_plugin *plugin; /* NULL if there is none, or it was not found */
    struct tb_pairs *options;
};

bool tb_plugin_binding_equal(const struct tb_plugin_binding *a, const struct tb_plugin_binding *b);

/* How far the search for cycles among followers has come in one job. */
struct tb_cycle_search {
    struct tb_definition *came_from;
    unsigned char occasion; /* TB_OCCASIONS once all of its followers have been searched */
    unsigned char tried;    /* how many of that occasion's followers have been reached */
    bool on_path;
};

struct tb_defined_job {
    struct tb_job_spec *spec;  /* from the job's first commit in this model, and NULL until then */
    struct tb_job_spec *draft; /* while a change is under way; see drafts.h */
    struct tb_definition *next_drafted;
    size_t trigger_room;        /* of the draft */
    struct tb_link attachments; /* of the [trigger] sections in force that name it */
    struct tb_definition *executor;
    size_t followed;                       /* how many `on_` keys name it */
    const struct tb_setting *allow_submit; /* its own or the default; or NULL */
    struct tb_isolation isolation;
    bool isolated;
    bool has_own_trigger;
    struct tb_cycle_search search;
};

/* Says that a [trigger] section names a job. The trigger's definition owns it. */
struct tb_attachment {
    struct tb_link link;        /* in the job's list, while the trigger is in force */
    struct tb_attachment *next; /* of the same trigger */
    struct tb_definition *trigger;
    struct tb_definition *job;
};

struct tb_defined_lock {
    struct tb_lock_spec spec;
    bool is_named; /* by the `lock` key of a job */
};

struct tb_definition {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_section *section; /* a reference */
    struct tb_plugin_binding use;

    /* By the section's kind. Each is a reference, or NULL. */
    union {
        struct tb_defined_job job;
        struct tb_defined_lock lock;
        struct tb_executor *executor;
        struct tb_calendar *calendar;
        struct tb_relay *relay;            /* of a listener */
        struct tb_attachment *attachments; /* of a trigger: one for each of its jobs */
    };
};

struct tb_loaded_zone {
    struct tb_entry entry; /* the system's has the empty name */
    struct tb_zone *zone;
};

struct tb_model {
    struct tb_link definitions[TB_SECTION_KINDS]; /* in the order they were written in */
    struct tb_table names[TB_SECTION_KINDS];      /* but none for [scheduler] */
    struct tb_table zones;                        /* of struct tb_loaded_zone */
    struct tb_source *file;                       /* the main one, or NULL; a reference */

    /* What the [scheduler] sections come to. */
    struct tb_view scheduler;
    char *plugin_path;
    struct tb_definition *default_executor; /* NULL for the hook */
};

/* NULL without memory. Free it with no lock held, since that may destroy instances. */
struct tb_model *tb_model_new(void);
void tb_model_free(struct tb_model *model);

/* Takes a reference. Gives NULL after reporting that the name is taken, or the lack of memory. */
struct tb_definition *tb_model_add(struct tb_model *model, struct tb_section *section,
                                   struct tb_report *report);

/* Moves a definition to `garbage`, a list for tb_definitions_free(). */
void tb_model_remove(struct tb_model *model, struct tb_definition *definition,
                     struct tb_link *garbage);
void tb_definitions_free(struct tb_link *list);

/* Gives NULL if there is none, or no model. The name of [store] and [defaults] is "". */
struct tb_definition *tb_model_find(const struct tb_model *model, enum tb_section_kind kind,
                                    const char *name);

/* The definition of that kind after `link`, which is another's or the head of the list; or NULL. */
struct tb_definition *tb_model_after(const struct tb_model *model, enum tb_section_kind kind,
                                     const struct tb_link *link);

#define TB_EACH_AFTER(each, model, kind, start)                                                    \
    for (struct tb_definition * (each) = tb_model_after(model, kind, start); (each);               \
         (each) = tb_model_after(model, kind, &(each)->link))
#define TB_EACH_DEFINITION(each, model, kind)                                                      \
    TB_EACH_AFTER (each, model, kind, &(model)->definitions[kind])

/* The [defaults] that a section takes, or NULL: a file has no say in what the program adds. */
const struct tb_section *tb_model_defaults(const struct tb_model *model,
                                           const struct tb_section *section);

/* Loads a zone, or the scheduler's for NULL, once. It lives as long as the model. */
int tb_model_zone(struct tb_model *model, const char *name, struct tb_zone **zone,
                  tickbox_error *error);

/* Gives the model a reference to a zone whose name it lacks; NULL is the system's. */
int tb_model_keep_zone(struct tb_model *model, const char *name, struct tb_zone *zone);

#endif
