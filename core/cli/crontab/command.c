/* The command of a crontab entry. */
#include "cli/crontab/command.h"

#include "config/syntax/lines.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

static const char LOCK[] = ".lock";

/* The length up to the first "%" that no backslash escapes, or to the end. */
static size_t part_length(const char *typed)
{
    size_t length = 0;

    while (typed[length] && typed[length] != '%')
        length += typed[length] == '\\' && typed[length + 1] ? 2 : 1;
    return length;
}

/* Adds a part without the backslash before each of `escapable`; `quoted` as one word for sh. */
static void add_part(const char *typed, const char *escapable, bool quoted, struct tb_text *text)
{
    const char *const end = typed + part_length(typed);

    tb_text_add(text, quoted ? "'" : "");
    for (; typed < end; typed++) {
        if (*typed == '\\' && typed + 1 < end) {
            typed++;
            tb_text_add(text, strchr(escapable, *typed) ? "" : "\\");
        }
        if (quoted && *typed == '\'')
            tb_text_add(text, "'\\''");
        else
            tb_text_add_bytes(text, typed, 1);
    }
    tb_text_add(text, quoted ? "'" : "");
}

/* Whether a shell that got only the first `length` bytes would find a quote or bracket open. */
static bool leaves_open(const char *typed, size_t length)
{
    char quote = '\0';
    size_t brackets = 0;

    for (size_t i = 0; i < length; i++) {
        const char letter = typed[i];

        if (letter == '\\' && quote != '\'')
            i++;
        else if (quote && letter == quote)
            quote = '\0';
        else if (quote)
            continue;
        else if (letter == '#' && (i == 0 || strchr(TB_BLANKS, typed[i - 1])))
            break;
        else if (strchr("\"'`", letter))
            quote = letter;
        else if (letter == '(' || letter == '{')
            brackets++;
        else if ((letter == ')' || letter == '}') && brackets > 0)
            brackets--;
    }
    return quote || brackets > 0;
}

/* Whether the "%" at `length` is in a format such as date's +%F, or in a URL. */
static bool is_in_format_or_url(const char *typed, size_t length)
{
    size_t start = length;

    while (start > 0 && !strchr(TB_BLANKS, typed[start - 1]))
        start--;
    return typed[start] == '+' || memmem(typed + start, length - start, "://", strlen("://"));
}

static void add_with_plain_percents(const char *typed, struct tb_text *text)
{
    for (; *typed; typed++) {
        if (typed[0] != '\\' || typed[1] != '%')
            tb_text_add_bytes(text, typed, 1);
    }
}

enum tb_crontab_percent tb_crontab_command(const char *typed, struct tb_text *text)
{
    /* Debian's cron also halves "\\" in the command, though not in the input. */
    static const char escapable[] = "%\\";
    const size_t length = part_length(typed);
    const char *input = typed + length;
    const bool has_input = input[0] && input[1];

    if (*input && (leaves_open(typed, length) || is_in_format_or_url(typed, length))) {
        add_with_plain_percents(typed, text);
        return TB_CRONTAB_PERCENT_PLAIN;
    }

    if (has_input) {
        tb_text_add(text, "printf '%s\\n'");
        for (; input[0] && input[1]; input += 1 + part_length(input + 1)) {
            tb_text_add(text, " ");
            add_part(input + 1, "%", true, text);
        }
        tb_text_add(text, " | \"$SHELL\" -c ");
    }
    add_part(typed, escapable, has_input, text);
    if (has_input)
        return TB_CRONTAB_PERCENT_INPUT;
    return *input ? TB_CRONTAB_PERCENT_DROPPED : TB_CRONTAB_PERCENT_NONE;
}

static bool is_among(const char *word, size_t length, const char *const *words)
{
    for (; *words; words++) {
        if (strlen(*words) == length && strncmp(*words, word, length) == 0)
            return true;
    }
    return false;
}

/* The last part of the path in a word, as far as it is fit for a name. */
static const char *base_name(const char *word, size_t *length)
{
    const char *const slash = memrchr(word, '/', *length);
    const char *const base = slash ? slash + 1 : word + strspn(word, "\"'(");
    const char *end = base;

    while (isalnum((unsigned char)*end) || (*end && strchr("._-", *end)))
        end++;
    *length = (size_t)(end - base);
    return base;
}

void tb_crontab_job_name(const char *typed, struct tb_text *text)
{
    static const char *const preludes[] = {"cd",     "test", "command", "sleep",
                                           "source", ".",    "if",      NULL};
    static const char *const wrappers[] = {
        "sh",        "bash", "env",    "exec",  "nice",    "php",   "perl", "python", "python3",
        "run-parts", "sudo", "ionice", "nohup", "timeout", "flock", "then", NULL};

    for (const char *word = typed; *(word += strspn(word, TB_BLANKS ";&|"));) {
        const size_t whole = strcspn(word, TB_BLANKS ";&|");
        size_t length = whole;
        const char *const base = base_name(word, &length);

        if (*word == '[' || is_among(base, length, preludes)) {
            word += strcspn(word, ";&|");
        } else if (length == 0 || *word == '-' || isdigit((unsigned char)*word) ||
                   memchr(word, '=', whole) || memmem(word, whole, LOCK, strlen(LOCK)) ||
                   is_among(base, length, wrappers)) {
            word += whole;
        } else {
            tb_text_add_bytes(text, base, length < LONGEST_NAME ? length : LONGEST_NAME);
            return;
        }
    }
    tb_text_add(text, "job");
}
