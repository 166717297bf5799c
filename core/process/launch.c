/* A packed launch is a header, the groups, and then all strings with their NULs. */
#include "process/launch.h"

#include <stdlib.h>
#include <string.h>

struct header {
    struct tb_launch_settings settings;
    size_t argument_count;
    size_t variable_count;
};

/* Returns the number of strings, and adds the bytes that they take to `*size`. */
static size_t measure(const char *const *strings, size_t *size)
{
    size_t count = 0;

    for (; strings && strings[count]; count++)
        *size += strlen(strings[count]) + 1;
    return count;
}

static char *put_strings(char *place, const char *const *strings)
{
    for (; strings && *strings; strings++)
        place = stpcpy(place, *strings) + 1;
    return place;
}

char *tb_launch_pack(const struct tb_launch *launch, size_t offset, size_t *size)
{
    const char *const paths[] = {launch->program, launch->directory ? launch->directory : "", NULL};
    const size_t groups_size = launch->settings.group_count * sizeof(gid_t);
    struct header header = {.settings = launch->settings};

    *size = sizeof header + groups_size;
    (void)measure(paths, size);
    header.argument_count = measure(launch->arguments, size);
    header.variable_count = measure(launch->environment, size);

    char *const packed = malloc(offset + *size);
    if (!packed)
        return NULL;

    char *place = mempcpy(packed + offset, &header, sizeof header);
    if (groups_size > 0)
        place = mempcpy(place, launch->groups, groups_size);
    (void)put_strings(put_strings(put_strings(place, paths), launch->arguments),
                      launch->environment);
    return packed;
}

static const char *take_string(const char **place)
{
    const char *const string = *place;

    *place += strlen(string) + 1;
    return string;
}

static const char **take_strings(const char **place, const char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        strings[i] = take_string(place);
    strings[count] = NULL;
    return strings;
}

struct tb_launch *tb_launch_unpack(const char *packed)
{
    struct header header;

    memcpy(&header, packed, sizeof header);

    const size_t pointers = header.argument_count + 1 + header.variable_count + 1;
    struct tb_launch *const launch = malloc(sizeof *launch + pointers * sizeof(char *));
    if (!launch)
        return NULL;

    const char **const strings = (const char **)(void *)(launch + 1);
    const char *place = packed + sizeof header + header.settings.group_count * sizeof(gid_t);

    launch->settings = header.settings;
    launch->groups = (const gid_t *)(const void *)(packed + sizeof header);
    launch->program = take_string(&place);
    launch->directory = take_string(&place);
    launch->arguments = take_strings(&place, strings, header.argument_count);
    launch->environment =
        take_strings(&place, strings + header.argument_count + 1, header.variable_count);
    if (!*launch->directory)
        launch->directory = NULL;
    return launch;
}
