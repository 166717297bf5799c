/* Advice on a zone name that is unknown. */
#include "time/zone_data.h"

#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_ABBREVIATION = 4 };

static const char *city_of(const char *name)
{
    const char *const slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}

/* Goes by the city alone, so that "new york" and "Europe/New_York" find their zone too. */
static const char *nearest_zone(const glob_t *files, size_t folder_length, const char *name)
{
    struct tb_nearest nearest = {.typed = city_of(name)};
    const char *best = NULL;

    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *const zone = files->gl_pathv[i] + folder_length + 1;
        const char *const city = city_of(zone);

        if (*city == '\0')
            continue;
        if (tb_word_is((struct tb_word){name, strlen(name)}, zone))
            return zone;
        tb_nearest_offer(&nearest, city);
        if (nearest.name == city)
            best = zone;
    }

    /* PST is no slip for EST, and the sign in Etc/GMT+2 is the opposite of what people mean. */
    if (strpbrk(name, "0123456789") || (strlen(name) <= LONGEST_ABBREVIATION && nearest.distance))
        return NULL;
    return best;
}

/* What to write for a text that other programs take as a zone; or NULL. */
static const char *advice_on_form(const char *name)
{
    static const char *const local[] = {"local", "local time", "system", "host", "default", "auto"};
    const char *rest = name;

    for (size_t i = 0; i < TB_COUNT(local); i++) {
        if (tb_word_is((struct tb_word){name, strlen(name)}, local[i]))
            return "for the system's local time, leave out timezone, here and in [scheduler]";
    }
    if (!tb_scan_keyword(&rest, "UTC"))
        tb_scan_keyword(&rest, "GMT");
    if ((*rest == '+' || *rest == '-') && tb_is_digit(rest[1]))
        return "an offset does not say when the clocks change, so use a name such as Europe/Berlin";
    if (strcasestr(name, " Time"))
        return "that is how Windows names zones; use a name such as Europe/Berlin";
    return NULL;
}

/* Returns what glob() does. A folder gets a slash at its end, and so has no city. */
static int list_zones(const char *folder, glob_t *files)
{
    static const char *const depths[] = {"/*", "/*/*", ""};
    char pattern[PATH_MAX];

    for (size_t i = 0; i < TB_COUNT(depths); i++) {
        /* Capitals leave out the tables, "posix" and "right". */
        (void)snprintf(pattern, sizeof pattern, "%s/[[:upper:]]*%s", folder, depths[i]);

        const int result =
            glob(pattern, GLOB_MARK | (files->gl_pathc ? GLOB_APPEND : 0), NULL, files);

        if (result != 0 && result != GLOB_NOMATCH)
            return result;
    }
    return files->gl_pathc > 0 ? 0 : GLOB_NOMATCH;
}

void tb_zone_suggest(const char *folder, const char *name, tickbox_error *error)
{
    glob_t files = {0};

    if (!error)
        return;

    const tickbox_error cause = *error;
    const char *const advice = advice_on_form(name);

    if (advice) {
        tb_error_set(error, "%s; %s", cause.message, advice);
        return;
    }

    const int listed = list_zones(folder, &files);
    const char *const best = listed == 0 ? nearest_zone(&files, strlen(folder), name) : NULL;

    if (listed == GLOB_NOMATCH)
        tb_error_set(error, "%s; %s has no zones, so install tzdata", cause.message, folder);
    else if (best)
        tb_error_set(error, "%s; did you mean \"%s\"?", cause.message, best);
    else
        tb_error_set(error, "%s; use a name such as Europe/Berlin or UTC", cause.message);
    globfree(&files);
}
