/*
 * One change of a scheduler's configuration, all or nothing. A small one adds to the model in
 * force. A reload builds another model, which borrows the instances that stay the same. Either way
 * the new definitions are checked, then their instances are made, and only then is anything used.
 */
#ifndef TB_CONFIG_CHANGE_H
#define TB_CONFIG_CHANGE_H

#include "config/config.h"
#include "config/model.h"

#include <pthread.h>

/* The settings of all [lock] sections. Their names belong to those. */
struct tb_lock_specs {
    struct tb_lock_spec *all;
    size_t count;
};

struct tb_config {
    /* Guards all of this, and is taken before any other lock. Recursive, to notice `changing`. */
    pthread_mutex_t lock;
    struct tb_model *model;
    char *path;               /* of the main file, absolute; or NULL */
    tb_config_reader *reader; /* of that file, or NULL for INI */
    enum tb_purpose purpose;
    struct tb_plugin_binding store;  /* the one that is open */
    tb_store_prelude *store_prelude; /* or NULL */
    int zone_watch;                  /* see tb_config_watch_zones(); or -1 */
    struct tb_lock_specs locks;
    struct tb_timing_snapshot *snapshot; /* see schedule_reader.c; a reference */
    bool changing;
    bool fault_may_pass; /* see struct tb_settings */
};

struct tb_change {
    tickbox_scheduler *scheduler;
    struct tb_config *config;
    struct tb_model *model;
    struct tb_model *previous; /* the one that `model` is to replace, or NULL */
    struct tb_report report;
    enum tb_purpose purpose;
    bool loading; /* it reads a file */
    bool committed;

    const struct tb_link *last_old[TB_SECTION_KINDS]; /* new definitions follow these */
    struct tb_definition *drafted;                    /* the jobs that have a draft */
    struct tb_definition **drafted_end;
    const struct tb_definition *removed; /* a job or trigger that a call removes, or NULL */
    struct tb_lock_specs locks; /* this and the next are set once the scheduler has new ones */
    struct tb_timing_snapshot *snapshot;
    struct tb_table found_plugins;
    struct tb_link garbage; /* definitions to free once the lock is released */
};

#define TB_EACH_NEW(each, change, kind)                                                            \
    TB_EACH_AFTER (each, (change)->model, kind, (change)->last_old[kind])

/* Takes the lock. Unless it fails, tb_change_end() must follow. */
int tb_change_begin(struct tb_change *change, tickbox_scheduler *scheduler, tickbox_error *error);

/* Makes the change build a new model, which begins empty. False without memory. */
bool tb_change_replace_model(struct tb_change *change);

/* Whether the sections of a kind may be others after the change. */
bool tb_change_touches(const struct tb_change *change, enum tb_section_kind kind);

/* Checks what is new and, if all is well, puts it in force. Returns whether it did. */
bool tb_change_apply(struct tb_change *change);

/* Undoes a change that was not applied, releases the lock, and returns the report's status. */
int tb_change_end(struct tb_change *change, tickbox_error *error);

/* Notes, before it is reported, that a plugin failed with `code`. Only -EINVAL blames the file. */
void tb_change_note_plugin_failure(struct tb_change *change, int code);

/* Reports that the instance of a definition could not be made. */
void tb_change_report_init(struct tb_change *change, const struct tb_definition *definition,
                           int code, const tickbox_error *error);

#endif
