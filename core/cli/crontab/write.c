/*
 * Writing the jobs of crontabs as INI. A folder becomes a whole configuration, with the keys that
 * its entries share in [defaults]. That section holds for all files, so a single crontab has none,
 * and can be included beside any other.
 */
#include "cli/crontab/write.h"

#include "config/syntax/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    bool may_be_shared; /* the others say what a job is, and are best read in its section */
} keys[TB_CRONTAB_KEYS] = {
    [TB_CRONTAB_PLUGIN] = {"plugin", false},      [TB_CRONTAB_TO] = {"to", false},
    [TB_CRONTAB_FROM] = {"from", false},          [TB_CRONTAB_CRON] = {"cron", false},
    [TB_CRONTAB_TIMEZONE] = {"timezone", true},   [TB_CRONTAB_JITTER] = {"jitter", true},
    [TB_CRONTAB_COMMAND] = {"command", false},    [TB_CRONTAB_SHELL] = {"shell", true},
    [TB_CRONTAB_USER] = {"user", false},          [TB_CRONTAB_DIRECTORY] = {"directory", true},
    [TB_CRONTAB_ON_OUTPUT] = {"on_output", true}, [TB_CRONTAB_ON_FAILURE] = {"on_failure", true},
    [TB_CRONTAB_EXECUTOR] = {"executor", true},   [TB_CRONTAB_MISFIRE] = {"misfire", true},
    [TB_CRONTAB_RECOVER] = {"recover", true},
};

/* What [defaults] holds. All zero is nothing. */
struct shared {
    const char *values[TB_CRONTAB_KEYS];
    struct tb_pairs *variables;
};

/* ---- Values -------------------------------------------------------------------------------- */

/* Whether our reader would trim an end. It takes a no-break space for a blank. */
static bool has_blank_end(const char *value, size_t length)
{
    return strchr(TB_BLANKS, value[0]) || strncmp(value, "\xC2\xA0", 2) == 0 ||
           strchr(TB_BLANKS "\xA0", value[length - 1]);
}

/* The quote, perhaps none, inside which our reader finds `value` again; NULL if there is none. */
static const char *choose_quote(const char *value)
{
    const size_t length = strlen(value);
    const bool plain_ends =
        length > 0 && !strchr("\"';#<", value[0]) && !has_blank_end(value, length);

    /* Single quotes say that "$" and "~" are meant as they are. */
    if (strpbrk(value, "$~") && !strchr(value, '\''))
        return "'";
    if (plain_ends && !strpbrk(value, ";#"))
        return "";
    if (!strchr(value, '"'))
        return "\"";
    if (!strchr(value, '\''))
        return "'";
    return plain_ends ? "" : NULL;
}

bool tb_crontab_can_write(const char *value)
{
    return choose_quote(value) != NULL;
}

static void add_value(struct tb_text *ini, const char *value)
{
    const char *const chosen = choose_quote(value);
    const char *const quote = chosen ? chosen : "";

    tb_text_format(ini, " = %s", quote);
    for (const char *reference; (reference = strstr(value, "${")); value = reference + 2) {
        tb_text_add_bytes(ini, value, (size_t)(reference - value));
        tb_text_add(ini, "$${");
    }
    tb_text_format(ini, "%s%s\n", value, quote);
}

static void add_key(struct tb_text *ini, enum tb_crontab_key key, const char *value)
{
    tb_text_add(ini, keys[key].name);

    /* After "=", the mark "<<" would open a value of several lines. */
    if (key == TB_CRONTAB_COMMAND || key == TB_CRONTAB_CRON)
        tb_text_format(ini, " = %s%s\n", strncmp(value, "<<", 2) == 0 ? ":; " : "", value);
    else
        add_value(ini, value);
}

/* Steps through pairs in order of name, and gives the one that has the name of `pair`, or NULL. */
static const char *find_namesake(const char *const **cursor, const char *pair)
{
    while (**cursor && tb_pair_compare(**cursor, pair) < 0)
        ++*cursor;
    return **cursor && tb_pair_compare(**cursor, pair) == 0 ? **cursor : NULL;
}

static void add_variables(struct tb_text *ini, const struct tb_pairs *variables,
                          const struct tb_pairs *defaults)
{
    const char *const *cursor = tb_pairs_all(defaults);

    for (const char *const *pair = tb_pairs_all(variables); *pair; pair++) {
        const char *const inherited = find_namesake(&cursor, *pair);
        const size_t length = strcspn(*pair, "=");

        if (inherited && strcmp(inherited, *pair) == 0)
            continue;
        tb_text_format(ini, "env.%.*s", (int)length, *pair);
        add_value(ini, *pair + length + 1);
    }
}

/* ---- Shared keys --------------------------------------------------------------------------- */

static const struct tb_crontab_job *next_entry(const struct tb_crontab_job *job)
{
    while (job && !job->values[TB_CRONTAB_COMMAND])
        job = job->next;
    return job;
}

/* The value of a key, if all entries from `first` on have the same; otherwise NULL. */
static const char *find_shared_value(const struct tb_crontab_job *first, enum tb_crontab_key key)
{
    const char *const value = first->values[key];

    for (const struct tb_crontab_job *job = first; value && job; job = next_entry(job->next)) {
        if (!job->values[key] || strcmp(job->values[key], value) != 0)
            return NULL;
    }
    return value;
}

/*
 * The "NAME=value" that most entries have for a variable, by Boyer and Moore's majority vote. NULL
 * if an entry lacks the variable, since a job can override a default but not unset it.
 */
static const char *find_usual_pair(const struct tb_crontab_job *first, const char *pair)
{
    const size_t value_start = strcspn(pair, "=") + 1;
    char *const name = strndup(pair, value_start - 1);
    const char *usual = NULL;
    size_t lead = 0;

    for (const struct tb_crontab_job *job = first; name && job; job = next_entry(job->next)) {
        const char *const value = tb_pairs_get(job->variables, name);

        if (!value) {
            usual = NULL;
            break;
        }
        if (lead == 0)
            usual = value - value_start;
        lead = strcmp(usual + value_start, value) == 0 ? lead + 1 : lead - 1;
    }
    free(name);
    return usual;
}

static int find_shared(const struct tb_crontab_job *first, struct shared *shared)
{
    const char *const *const candidates = tb_pairs_all(first->variables);
    size_t count = 0;

    for (enum tb_crontab_key key = 0; key < TB_CRONTAB_KEYS; key++)
        shared->values[key] = keys[key].may_be_shared ? find_shared_value(first, key) : NULL;

    while (candidates[count])
        count++;

    const char **const usual = calloc(count + 1, sizeof *usual);

    if (!usual)
        return -ENOMEM;

    count = 0;
    for (const char *const *pair = candidates; *pair; pair++) {
        usual[count] = find_usual_pair(first, *pair);
        count += usual[count] != NULL;
    }

    /* The values of several entries may be too much together. Then each keeps its own. */
    const int result = tb_pairs_new(NULL, usual, &shared->variables);

    free(usual);
    return result == -E2BIG ? 0 : result;
}

static void add_defaults(struct tb_text *ini, const struct shared *shared)
{
    tb_text_add(ini, "# These hold for every job, also for those of another file that includes "
                     "this one.\n[defaults]\n");
    for (enum tb_crontab_key key = 0; key < TB_CRONTAB_KEYS; key++) {
        if (shared->values[key])
            add_key(ini, key, shared->values[key]);
    }
    add_variables(ini, shared->variables, NULL);
    tb_text_add(ini, "\n");
}

/* ---- The file ------------------------------------------------------------------------------ */

static void add_job(struct tb_text *ini, const struct tb_crontab_job *job,
                    const struct shared *shared)
{
    tb_text_format(ini, "%s[job %s]\n", job->comments, job->name);
    for (enum tb_crontab_key key = 0; key < TB_CRONTAB_KEYS; key++) {
        if (job->values[key] && !shared->values[key])
            add_key(ini, key, job->values[key]);
    }
    add_variables(ini, job->variables, shared->variables);
    tb_text_add(ini, "\n");
}

void tb_crontab_write(const struct tb_crontab_jobs *jobs, struct tb_text *ini)
{
    struct shared shared = {0};

    tb_text_add(ini,
                "# Imported from cron. As there, a job may overlap itself (thread-pool), and\n"
                "# what is missed or cut short is not made up for (skip). Unlike there, output\n"
                "# is logged, and mailed only for a MAILTO; and commands inherit tickbox's\n"
                "# variables, and not those of /etc/environment.\n\n");

    if (jobs->from_folder && next_entry(jobs->first)) {
        ini->failed |= find_shared(next_entry(jobs->first), &shared) < 0;
        add_defaults(ini, &shared);
    }
    for (const struct tb_crontab_job *job = jobs->first; job; job = job->next)
        add_job(ini, job, &shared);

    tb_text_add(ini, tb_text_string(&jobs->comments));
    ini->failed |= jobs->comments.failed;
    tb_pairs_unref(shared.variables);
}
