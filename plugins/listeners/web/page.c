/* Writing HTML in which text stays text, and the parts that several pages have. */
#include "page.h"

#include "render/escape.h"
#include "render/record.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMAL = 10 };

const char *page_parameter(const struct page *page, const char *name)
{
    const char *const value =
        MHD_lookup_connection_value(page->connection, MHD_GET_ARGUMENT_KIND, name);

    return value ? value : "";
}

uint64_t page_number(const struct page *page, const char *name)
{
    const long long number = strtoll(page_parameter(page, name), NULL, DECIMAL);

    return number > 0 ? (uint64_t)number : 0;
}

void page_add(struct page *page, const char *html)
{
    tb_text_add(&page->body, html);
}

void page_format(struct page *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&page->body, format, arguments);
    va_end(arguments);
}

/* Adds text that has no control characters left, with references for what HTML would act on. */
static void add_and_free(struct page *page, struct tb_text *printable)
{
    for (const char *rest = tb_text_string(printable); *rest;) {
        const size_t plain = strcspn(rest, "<>&\"'");

        tb_text_add_bytes(&page->body, rest, plain);
        rest += plain;
        if (*rest)
            page_format(page, "&#%d;", *rest++);
    }
    page->body.failed |= printable->failed;
    tb_text_free(printable);
}

void page_text(struct page *page, const char *string)
{
    struct tb_text printable = {0};

    tb_escape_keeping_tabs(&printable, string ? string : "");
    add_and_free(page, &printable);
}

void page_lines(struct page *page, const char *string)
{
    struct tb_text line = {0};

    while (*string) {
        const size_t length = strcspn(string, "\n");
        const bool is_whole = string[length] == '\n';
        const bool has_return = is_whole && length > 0 && string[length - 1] == '\r';

        tb_text_reset(&line);
        tb_text_add_bytes(&line, string, length - has_return);
        page->body.failed |= line.failed;
        page_text(page, line.bytes);
        page_add(page, is_whole ? "\n" : "");
        string += length + is_whole;
    }
    tb_text_free(&line);
}

void page_sentence(struct page *page, const char *sentence)
{
    const char *open;
    const char *close;

    page_add(page, "<p>");
    while ((open = strchr(sentence, '`')) && (close = strchr(open + 1, '`'))) {
        tb_text_add_bytes(&page->words, sentence, (size_t)(open - sentence));
        page_words(page);
        page_add(page, "<code>");
        tb_text_add_bytes(&page->words, open + 1, (size_t)(close - open - 1));
        page_words(page);
        page_add(page, "</code>");
        sentence = close + 1;
    }
    page_lines(page, sentence);
    page_add(page, "</p>\n");
}

void page_words(struct page *page)
{
    page->body.failed |= page->words.failed;
    page_text(page, page->words.bytes);
    tb_text_reset(&page->words);
}

void page_badge(struct page *page, enum tb_colour colour)
{
    static const char *const classes[] = {
        [TB_PLAIN] = "plain", [TB_BOLD] = "plain",    [TB_DIM] = "plain",  [TB_RED] = "red",
        [TB_GREEN] = "green", [TB_YELLOW] = "yellow", [TB_CYAN] = "plain",
    };

    if (page->words.length == 0)
        return;
    page_format(page, "<span class=\"badge %s\">", classes[colour]);
    page_words(page);
    page_add(page, "</span>");
}

void page_element(struct page *page, const char *before, const char *string, const char *after)
{
    if (!string)
        return;
    page_add(page, before);
    page_text(page, string);
    page_add(page, after);
}

void page_url_value(struct page *page, const char *string)
{
    static const char unreserved[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";

    while (*string) {
        const size_t plain = strspn(string, unreserved);

        tb_text_add_bytes(&page->body, string, plain);
        string += plain;
        if (*string)
            page_format(page, "%%%02X", (unsigned char)*string++);
    }
}

void page_url(struct page *page, const char *path, const char *job, const char *run)
{
    page_format(page, "%s?job=", path);
    page_url_value(page, job);
    if (run) {
        page_add(page, "&amp;run=");
        page_url_value(page, run);
    }
}

void page_link(struct page *page, const char *job, const char *run)
{
    page_add(page, "<a href=\"");
    page_url(page, run ? "run" : "job", job, run);
    page_add(page, "\">");
}

void page_instant(struct page *page, tickbox_instant instant)
{
    if (instant == TICKBOX_NEVER)
        page_add(page, "&ndash;");
    else
        page_format(page, "<time>%s</time>",
                    tb_instant_format(instant, page->zone, TB_INSTANT_PLAIN).text);
}

/* Begins a row with the time, which links to the log if there has been a run. */
static void begin_row(struct page *page, const tickbox_record *record)
{
    page_add(page, "<tr><td>");
    if (record->started != TICKBOX_NEVER) {
        page_link(page, record->job, record->id);
        page_instant(page, record->started);
        page_add(page, "</a>");
    } else {
        page_instant(page, record->ended);
    }
    page_add(page, "<td>");
}

static void end_row(struct page *page, const tickbox_record *record)
{
    page_add(page, "<td class=\"rest\">");
    page_words(page);
    page_element(page, " <span class=\"dim\">on ", record->node, "</span>");
    page_add(page, "\n");
}

void page_record_row(struct page *page, const tickbox_record *record)
{
    begin_row(page, record);
    tb_text_add(&page->words, tickbox_outcome_name(record->outcome));
    page_badge(page, tb_outcome_colour(record->outcome));
    tb_render_record_details(&page->words, record, page->zone);
    end_row(page, record);
}

void page_running_row(struct page *page, const tickbox_record *run)
{
    begin_row(page, run);
    page_add(page, "<span class=\"badge green\">running</span>");
    tb_text_format(&page->words, "for %s",
                   tb_duration_format_roughly(TB_MAX(page->now - run->started, 0)).text);
    if (run->key)
        tb_text_format(&page->words, ", key %s", run->key);
    if (run->attempt > 1)
        tb_text_format(&page->words, ", attempt %u", run->attempt);
    if (run->output)
        tb_text_format(&page->words, ": %s", run->output);
    end_row(page, run);
}

void page_report(struct page *page, int result, const tickbox_error *error)
{
    if (result < 0)
        page_element(page, "<p class=\"notice red\">", error->message, "</p>\n");
}

void page_begin(struct page *page, const char *title)
{
    page_element(
        page,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
        title,
        " - tickbox</title>\n<link rel=\"stylesheet\" href=\"style.css\">\n"
        "<link rel=\"icon\" href=\"icon.svg\">\n<script src=\"live.js\" defer></script>\n");
    page_element(page,
                 "<header><a href=\"./\"><img src=\"icon.svg\" alt=\"\">tickbox</a>\n"
                 "<form action=\"./\" role=\"search\"><input type=\"search\" name=\"q\" "
                 "placeholder=\"Search jobs\" aria-label=\"Search jobs\" value=\"",
                 page_parameter(page, "q"), "\"></form></header>\n");
    page_add(page, "<p id=\"offline\" class=\"notice red\" hidden>The scheduler does not answer. "
                   "What you see may be out of date.</p>\n<main>\n");
}

void page_end(struct page *page)
{
    page_add(page, "</main>\n<footer id=\"clock\" data-live>As of ");
    page_instant(page, page->now);
    page_element(page, ", ", tb_zone_name(page->zone), "</footer>\n</html>\n");
}

void page_refuse(struct page *page, unsigned status, const char *message)
{
    page->status = status;
    tb_text_reset(&page->body);
    page_begin(page, MHD_get_reason_phrase_for(status));
    page_element(page, "<p class=\"notice red\">", message, "</p>\n");
    page_end(page);
}

void page_fail(struct page *page, int result, const tickbox_error *error)
{
    const bool is_unknown = result == -ENOENT || result == -EINVAL;

    page_refuse(page, is_unknown ? MHD_HTTP_NOT_FOUND : MHD_HTTP_SERVICE_UNAVAILABLE,
                error->message);
}
