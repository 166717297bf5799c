/*
 * The syntax of one INI file. inih finds the keys, but would split a long line, shorten a header,
 * cut a value at " ;", join an indented line to the last and hide an empty section. So it is fed
 * only the head of each line, and headers and values are taken from the whole one.
 */
#include "config/syntax/ini.h"

#include "config/syntax/block.h"
#include "config/syntax/values.h"
#include "util/basics.h"
#include "util/error.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    struct tb_lines lines;
    struct tb_source *source;
    struct tb_report *report;
    tb_section_visitor *visit;
    void *argument;
    struct tb_section *section; /* NULL before the first header, and after a bad one */
    char *line;                 /* the one that inih has, until it finds a key there */
    bool seen_header;
    bool ended;
};

static struct tb_place here(const struct parser *parser)
{
    return (struct tb_place){parser->source, parser->lines.number};
}

static void end_section(struct parser *parser)
{
    if (parser->section)
        parser->visit(parser->section, parser->argument);
    tb_section_unref(parser->section);
    parser->section = NULL;
}

/* Begins the section whose header has `inside` between its brackets. */
static void begin_section(struct parser *parser, char *inside)
{
    char *name = inside;
    const char *const word = strsep(&name, TB_BLANKS);
    struct tb_nearest nearest = {.typed = word};

    name = name ? tb_trim(name) : NULL;
    if (name && strchr("\"'", *name))
        name = tb_value_typed(name);

    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        tb_nearest_offer(&nearest, tb_section_rules[kind].word);
        if (nearest.name && nearest.distance == 0) {
            parser->section = tb_section_new(kind, name, here(parser), parser->report);
            return;
        }
    }
    tb_report_error(parser->report, here(parser), "unknown kind of section \"%.80s\"%s", word,
                    nearest.name ? tb_hint_nearest(&nearest).text
                                 : "; a job begins with [job NAME]");
}

static void read_header(struct parser *parser, char *line)
{
    char *rest = line + 1;
    char *const inside = strsep(&rest, "]");

    end_section(parser);
    parser->seen_header = true;
    if (!rest) {
        tb_report_error(parser->report, here(parser), "the header lacks its \"]\"");
        return;
    }
    if (*tb_value_typed(tb_trim(rest)) != '\0')
        tb_report_error(parser->report, here(parser), "only a comment may follow \"]\"");
    begin_section(parser, tb_trim(inside));
}

/* Gives the next line that ought to be a setting, or NULL at the end. */
static char *next_setting(struct parser *parser)
{
    while (!tb_report_is_full(parser->report)) {
        tickbox_error error;
        char *line;
        const int result = tb_lines_next(&parser->lines, &line, &error);

        if (result < 0)
            tb_report_failure(parser->report, result, here(parser), "%s", error.message);
        if (result <= 0)
            break;

        if (*line == '[')
            read_header(parser, line);
        else if (*line != '\0' && *line != ';' && *line != '#')
            return line;
    }
    parser->ended = true;
    return NULL;
}

/* Whether the line begins as an entry of a crontab does, which no key can. */
static bool is_crontab_entry(const char *line)
{
    const size_t minutes = strspn(line, "0123456789*/,-");
    const size_t blanks = strspn(line + minutes, TB_BLANKS);

    return *line == '@' ||
           (minutes > 0 && blanks > 0 && strspn(line + minutes + blanks, "0123456789*") > 0);
}

/* The line is not quoted, since it may hold a secret. */
static void refuse_line(const struct parser *parser, const char *line)
{
    tb_report_error(parser->report, here(parser), "expected KEY = VALUE or [SECTION]; %s",
                    is_crontab_entry(line)
                        ? "this is a line of a crontab, which --crontab runs and import-crontab "
                          "turns into a job"
                        : "a value of several lines stands between KEY = <<END and a line END");
}

static char *feed_inih(char *buffer, int size, void *argument)
{
    struct parser *const parser = argument;

    if (parser->line)
        refuse_line(parser, parser->line);

    parser->line = parser->ended ? NULL : next_setting(parser);
    if (!parser->line)
        return NULL;

    /* Newer versions take a full buffer for a line that goes on. */
    snprintf(buffer, (size_t)size, "%.*s\n", size - 3, parser->line);
    return buffer;
}

/* inih stops at the first ':' or '='. A colon counts only as in "key: value". */
static char *find_separator(char *line, const char *name)
{
    char *const found = line + strlen(name) + strspn(line + strlen(name), TB_BLANKS);
    const bool colon_counts = *found == ':' && strchr(TB_BLANKS, found[1]) &&
                              found[1 + strspn(found + 1, TB_BLANKS)] != '=' &&
                              !strpbrk(name, TB_BLANKS);

    return colon_counts ? found : strchr(line, '=');
}

/* After a failure nothing tells where the value ends, so the rest of the file is not read. */
static void take_block(struct parser *parser, const char *name, const struct tb_block_mark *mark)
{
    const struct tb_place place = here(parser);
    char *const key = strdup(name); /* the next line takes the place of this one */
    struct tb_text value = {0};
    tickbox_error error;
    const int result =
        key ? tb_block_read(&parser->lines, mark, &value, &error) : tb_fail_memory(&error);

    if (result < 0) {
        tb_report_failure(parser->report, result, place, "%s", error.message);
        tb_report_close_line(parser->report, place);
    }
    if (key && parser->section)
        tb_section_add_block(parser->section, key, tb_text_string(&value), place.line,
                             parser->report);
    parser->ended = result < 0;
    tb_text_free(&value);
    free(key);
}

static int take_setting(void *argument, const char *section, const char *name, const char *value)
{
    struct parser *const parser = argument;
    char *const line = parser->line;
    char *const separator = find_separator(line, name);

    (void)section;
    (void)value;
    if (!separator || *line == '-' || is_crontab_entry(line))
        return true; /* "--flag=value" is no setting either, but the rest of a command */

    parser->line = NULL;
    *separator = '\0';
    if (!parser->seen_header)
        tb_report_error(parser->report, here(parser),
                        "a key must follow a header, such as [scheduler] or [job NAME]");

    const char *const typed = tb_trim(separator + 1);
    struct tb_block_mark mark;

    if (tb_block_opens(typed, &mark))
        take_block(parser, tb_trim(line), &mark);
    else if (parser->section)
        tb_section_add(parser->section, tb_trim(line), typed, parser->lines.number, parser->report);
    return true;
}

void tb_ini_read(FILE *file, struct tb_source *source, tb_section_visitor *visit, void *argument,
                 struct tb_report *report)
{
    struct parser parser = {.lines = {.file = file},
                            .source = source,
                            .report = report,
                            .visit = visit,
                            .argument = argument};

    /* A host program may have told inih to stop at an error. Below zero, it had no memory. */
    while (!parser.ended && !tb_report_is_full(report)) {
        if (ini_parse_stream(feed_inih, &parser, take_setting, &parser) < 0)
            tb_report_no_memory(report);
    }
    end_section(&parser);
    tb_lines_free(&parser.lines);
}
