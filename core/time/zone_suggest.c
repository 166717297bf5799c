/* Advice on a zone name that is unknown. */
#include "time/zone_data.h"

#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_CITY = 63, MOST_SLIPS = 2 };

/* The last part of a name, spelled so that "new york" and "America/New_York" are alike. */
struct city {
    char text[LONGEST_CITY + 1];
    size_t length;
};

static struct city city_of(const char *name)
{
    const char *const slash = strrchr(name, '/');
    struct city city = {"", 0};

    for (const char *c = slash ? slash + 1 : name; *c && city.length < LONGEST_CITY; c++)
        city.text[city.length++] = (char)(*c == ' ' ? '_' : tb_lower(*c));
    return city;
}

/* The letters in which two cities differ, between what they have in common at either end. */
static size_t slips(const struct city *a, const struct city *b)
{
    const size_t shorter = TB_MIN(a->length, b->length);
    size_t head = 0;
    size_t tail = 0;

    while (head < shorter && a->text[head] == b->text[head])
        head++;
    while (head + tail < shorter && a->text[a->length - tail - 1] == b->text[b->length - tail - 1])
        tail++;
    return TB_MAX(a->length, b->length) - head - tail;
}

static const char *nearest(const glob_t *files, size_t folder_length, const char *name)
{
    const struct city wanted = city_of(name);
    size_t fewest = TB_MIN(wanted.length / 3, (size_t)MOST_SLIPS) + 1;
    const char *best = NULL;

    /* In "GMT+2" the sign means the opposite of what people expect, so that is no good advice. */
    if (strchr(name, '+') || wanted.length == 0 || tb_is_digit(wanted.text[wanted.length - 1]))
        fewest = 0;

    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *const candidate = files->gl_pathv[i] + folder_length + 1;
        const struct city city = city_of(candidate);

        if (city.length == 0)
            continue;
        if (tb_word_is((struct tb_word){name, strlen(name)}, candidate))
            return candidate;
        if (wanted.length > 3 && slips(&wanted, &city) < fewest) {
            fewest = slips(&wanted, &city);
            best = candidate;
        }
    }
    return best;
}

void tb_zone_suggest(const char *folder, const char *name, tickbox_error *error)
{
    char pattern[PATH_MAX];
    glob_t files = {0};

    if (!error)
        return;

    /* Capitals leave out the tables, "posix" and "right". A folder gets a slash, so no city. */
    (void)snprintf(pattern, sizeof pattern, "%s/[[:upper:]]*{/*,/*/*,}", folder);

    const int listed = glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &files);
    const char *const best = listed == 0 ? nearest(&files, strlen(folder), name) : NULL;
    const tickbox_error cause = *error;

    if (listed == GLOB_NOMATCH)
        tb_error_set(error, "%s; %s has no zones, so install tzdata", cause.message, folder);
    else if (best)
        tb_error_set(error, "%s; did you mean \"%s\"?", cause.message, best);
    else
        tb_error_set(error, "%s; use a name such as Europe/Berlin or UTC", cause.message);
    globfree(&files);
}
