/* Saying what a key that is not ours was probably meant to be. */
#include "config/syntax/unknown_key.h"

#include "config/syntax/section.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>
#include <tickbox/plugin.h>

static const char KEY_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

/* The keys of crontabs, systemd, Kubernetes, Ofelia, supervisord and others, without any "_". */
static const struct {
    const char *theirs; /* each between blanks */
    const char *advice;
} foreign_keys[] = {
    {" schedule when crontab cronexpression expression spec time ",
     "write cron = 30 2 * * *, every = 5m or at = 2027-03-14 09:30"},
    {" oncalendar ", "for systemd's OnCalendar write cron, such as cron = 30 2 * * mon-fri"},
    {" interval period frequency rate repeat fixedrate onunitactivesec startinterval ",
     "write every, such as every = 5m"},
    {" fixeddelay onunitinactivesec ", "write every, with mode = fixed-delay"},
    {" delay initialdelay onactivesec onstartupsec ", "write after, such as after = 30s"},
    {" onbootsec runatload runonstartup autostart ", "write cron = @reboot or cron = @start"},
    {" tz crontz zone ", "write timezone, such as timezone = Europe/Berlin"},
    {" cmd exec execstart run script program args ", "write command, with its arguments"},
    {" cwd dir chdir workdir workingdir workingdirectory ", "a command has directory"},
    {" environment ", "a command has env.NAME = VALUE"},
    {" environmentfile ", "a command has env_file"},
    {" path home lang ", "a command's variables are written like env.PATH = /usr/bin:/bin"},
    {" runas username uid ", "a command has user"},
    {" mailto ", "output is logged, not mailed; to be told of a failure, write on_failure = JOB"},
    {" randomdelay randomizeddelaysec splay ", "write jitter, such as jitter = 5m"},
    {" persistent catchup coalesce ", "write misfire = run-once, run-all or skip"},
    {" startingdeadlineseconds misfiregracetime ", "write grace, with misfire = skip"},
    {" concurrencypolicy nooverlap maxinstances singleton ",
     "runs of a job do not overlap unless its executor is thread-pool; see overlap"},
    {" disabled disable suspend paused active ", "write enabled = yes or enabled = no"},
    {" retry maxretries maxattempts attempts backofflimit restart ",
     "write retries, such as retries = 3"},
    {" timeoutsec timeoutstartsec runtimemaxsec activedeadlineseconds timelimit ",
     "write timeout, such as timeout = 1h"},
    {" dependson requires ", "write on_success = JOB in the job that comes first"},
};

bool tb_report_foreign_key(struct tb_report *report, const char *name, struct tb_place place)
{
    char word[TB_MAX_KEY_BYTES + sizeof "  "] = " ";
    size_t length = 1;

    if (name[strspn(name, KEY_LETTERS)] != '\0' || strlen(name) > TB_MAX_KEY_BYTES)
        return false;
    for (const char *letter = name; *letter; letter++) {
        if (*letter != '_')
            word[length++] = *letter;
    }
    word[length] = ' ';

    for (size_t i = 0; i < TB_COUNT(foreign_keys); i++) {
        if (strstr(foreign_keys[i].theirs, word)) {
            tb_report_error(report, place, "unknown key \"%s\"; %s", name, foreign_keys[i].advice);
            return true;
        }
    }
    return false;
}

static bool is_pairs(const tickbox_plugin *plugin, const char *name)
{
    for (const tickbox_option *option = plugin->options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return option->type == TICKBOX_OPTION_PAIRS;
    }
    return false;
}

void tb_report_unknown_key(struct tb_report *report, enum tb_section_kind kind, const char *name,
                           struct tb_place place, const struct tickbox_plugin *plugin)
{
    /* In a line that lacks its "=", what follows the first word may be a secret. */
    const size_t word = strspn(name, KEY_LETTERS);
    const char *const rest = name[word] == '\0' ? "" : name[word] == '.' ? ".*" : "...";
    const enum tb_key key = tb_key_find(name);
    char stem[TB_MAX_KEY_BYTES + 1];
    struct tb_nearest nearest = {.typed = stem};

    for (enum tb_section_kind home = 0; home < TB_SECTION_KINDS; home++) {
        if (home != TB_SECTION_DEFAULTS && tb_key_is_in(key, home)) {
            tb_report_error(report, place, "%s: not a key of [%s], but of [%s]",
                            tb_key_rules[key].name, tb_section_rules[kind].word,
                            tb_section_rules[home].word);
            return;
        }
    }

    if ((kind == TB_SECTION_JOB || kind == TB_SECTION_TRIGGER || kind == TB_SECTION_DEFAULTS ||
         kind == TB_SECTION_SCHEDULER) &&
        tb_report_foreign_key(report, name, place))
        return;

    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "."), name);
    tb_keys_offer(kind, &nearest);
    for (const tickbox_option *option = plugin ? plugin->options : NULL; option && option->name;
         option++)
        tb_nearest_offer(&nearest, option->name);

    if (plugin && nearest.name && nearest.distance == 0 && is_pairs(plugin, nearest.name))
        tb_report_error(report, place, "%s: write %s.NAME = VALUE", nearest.name, nearest.name);
    else if (nearest.name || !plugin)
        tb_report_error(report, place, "unknown key \"%.*s%s\"%s", (int)word, name, rest,
                        tb_hint_nearest(&nearest).text);
    else
        tb_report_error(report, place,
                        "unknown key \"%.*s%s\"; \"tickbox plugins %s\" lists the plugin's options",
                        (int)word, name, rest, plugin->name);
}
