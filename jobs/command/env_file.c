/* The syntax is what a shell, systemd and .env files have in common. Nothing is expanded. */
#include "env_file.h"

#include "explain.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS          " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EXPORT          "export"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum { LARGEST_FILE = 1 << 20 };

/* Each "NAME=value" is written over the text that it was read from, which is never shorter. */
struct parser {
    char *in;
    char *out;
    unsigned line;
};

static void skip(struct parser *parser, const char *characters)
{
    for (; *parser->in && strchr(characters, *parser->in); parser->in++)
        parser->line += *parser->in == '\n';
}

static void skip_comment(struct parser *parser)
{
    parser->in += strcspn(parser->in, "\n");
}

static bool copy_quoted(struct parser *parser)
{
    const char quote = *parser->in++;

    for (; *parser->in != quote; parser->in++) {
        if (!*parser->in)
            return false;
        if (quote == '"' && parser->in[0] == '\\' && parser->in[1] &&
            strchr("\"\\$`", parser->in[1]))
            parser->in++;
        parser->line += *parser->in == '\n';
        if (parser->in[0] != '\r' || parser->in[1] != '\n')
            *parser->out++ = *parser->in;
    }
    parser->in++;
    return true;
}

/* A # begins a comment only after a blank, since passwords have them too. */
static void copy_unquoted(struct parser *parser, bool after_blank)
{
    char *end = parser->out;

    while (*parser->in && *parser->in != '\n' && !(after_blank && *parser->in == '#')) {
        after_blank = strchr(BLANKS "\r", *parser->in) != NULL;
        *parser->out++ = *parser->in++;
        if (!after_blank)
            end = parser->out;
    }
    parser->out = end;
}

/* Returns what is wrong, or NULL. */
static const char *copy_variable(struct parser *parser)
{
    if (strncmp(parser->in, EXPORT, strlen(EXPORT)) == 0 &&
        strspn(parser->in + strlen(EXPORT), BLANKS))
        parser->in += strlen(EXPORT);
    skip(parser, BLANKS);

    const size_t name_length = strspn(parser->in, NAME_CHARACTERS);
    memmove(parser->out, parser->in, name_length);
    parser->out += name_length;
    parser->in += name_length;
    skip(parser, BLANKS);
    if (name_length == 0 || *parser->in != '=')
        return "expected NAME=value";

    *parser->out++ = *parser->in++;
    const bool after_blank = strspn(parser->in, BLANKS) > 0;
    skip(parser, BLANKS);
    if (*parser->in != '"' && *parser->in != '\'')
        copy_unquoted(parser, after_blank);
    else if (!copy_quoted(parser))
        return "a quote is never closed";

    skip(parser, BLANKS "\r");
    if (*parser->in == '#')
        skip_comment(parser);
    return *parser->in && *parser->in != '\n' ? "there is text after the closing quote" : NULL;
}

static int parse(const char *path, char *text, struct environment *environment,
                 tickbox_error *error)
{
    struct parser parser = {.in = text, .line = 1};

    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        parser.in += strlen(BYTE_ORDER_MARK);

    for (skip(&parser, BLANKS "\r\n"); *parser.in; skip(&parser, BLANKS "\r\n")) {
        if (*parser.in == '#' || *parser.in == ';') {
            skip_comment(&parser);
            continue;
        }

        const unsigned line = parser.line;
        char *const variable = parser.out = parser.in;
        const char *const fault = copy_variable(&parser);

        if (fault)
            return explain(error, -EINVAL, "env_file %s, line %u: %s", path, line, fault);
        skip(&parser, "\n");
        *parser.out = '\0';
        environment_set(environment, variable, NULL);
    }
    return 0;
}

static int refuse(const char *path, int code, const char *reason, tickbox_error *error)
{
    return explain(error, -code, "cannot read the env_file %s: %s", path,
                   reason ? reason : strerror(code));
}

static int read_open(const char *path, int fd, struct environment *environment,
                     tickbox_error *error)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return refuse(path, errno, NULL, error);
    if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return refuse(path, EINVAL, "it must be a regular file of at most 1 MiB", error);

    char *const text = calloc(1, (size_t)status.st_size + 1);
    if (!text)
        return refuse(path, ENOMEM, NULL, error);

    ssize_t length = 0;
    ssize_t count;
    while ((count =
                TEMP_FAILURE_RETRY(read(fd, text + length, (size_t)(status.st_size - length)))) > 0)
        length += count;

    int result;
    if (count < 0)
        result = refuse(path, errno, NULL, error);
    else if (memchr(text, '\0', (size_t)length))
        result = refuse(path, EINVAL, "it has a NUL byte; save it as UTF-8", error);
    else
        result = parse(path, text, environment, error);
    free(text);
    return result;
}

int env_file_read(const char *path, struct environment *environment, tickbox_error *error)
{
    /* Without O_NONBLOCK, a FIFO would hang the run. */
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return refuse(path, errno, NULL, error);

    const int result = read_open(path, fd, environment, error);
    (void)close(fd);
    return result;
}
