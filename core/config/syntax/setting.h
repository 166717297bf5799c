/* One key with its value, and the way from what was typed to what it stands for. */
#ifndef TB_CONFIG_SYNTAX_SETTING_H
#define TB_CONFIG_SYNTAX_SETTING_H

#include "config/syntax/keys.h"
#include "config/syntax/report.h"

struct tb_setting {
    struct tb_entry entry; /* in its section's table */
    struct tb_setting *next;
    struct tb_place place;
    const char *typed;
    const char *value; /* ready for use; but that of TB_KEY_OTHER is as it was typed */
    char *decoded;     /* the memory of `value`, where that differs from `typed` */
    int64_t number;    /* what the value stands for, in a type that has numbers */
    enum tb_key key;
    bool is_block;      /* it was written over several lines, and so has no quotes or comment */
    bool is_unresolved; /* a variable in it could not be replaced, so `value` is as typed */
    char name[];        /* up to any dot, in lower case and with underscores */
};

/* Makes a setting whose value is as it was typed. NULL without memory. */
struct tb_setting *tb_setting_new(enum tb_key key, const char *name, const char *typed,
                                  struct tb_place place);
void tb_setting_free(struct tb_setting *setting);

/*
 * Gives a setting of one of our own keys its value and number. A bad value stays, with its key's
 * fallback, so that its absence causes no further errors.
 */
void tb_setting_evaluate(struct tb_setting *setting, struct tb_report *report);

/* Reports what tb_setting_evaluate() reports, and changes nothing. */
void tb_setting_check(const struct tb_setting *setting, struct tb_report *report);

/*
 * Gives what was typed as a value of `type`, to free: without quotes and comment, with variables
 * replaced, and with paths made absolute. NULL after reporting.
 */
char *tb_setting_decode(const struct tb_setting *setting, enum tb_value_type type,
                        struct tb_report *report);

#endif
