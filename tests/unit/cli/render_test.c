/* Escaping, JSON, tables and records. */
#include "render/columns.h"
#include "render/diagnostic.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/record.h"
#include "unit/harness.h"
#include "util/basics.h"

#define NOON (INT64_C(1798804800) * TICKBOX_SECOND) /* 2027-01-01T12:00:00Z */

static void expect(struct tb_text *text, const char *expected)
{
    CHECK_TEXT(tb_text_string(text), expected);
    tb_text_free(text);
}

static void any_bytes_become_safe_text_and_valid_json(void)
{
    static const struct {
        const char *bytes;
        const char *shown;
        size_t width;
        const char *json;
    } cases[] = {
        {"a \"b\" \\", "a \"b\" \\", 7, "\"a \\\"b\\\" \\\\\""},
        {"\r\n\t", "\\r\\n\\t", 6, "\"\\r\\n\\t\""},
        {"\033\177", "\\x1b\\x7f", 8, "\"\\u001b\\u007f\""},
        {"\xc2\x9b", "\\u009b", 6, "\"\\u009b\""},
        {"\xe2\x80\xa8", "\\u2028", 6, "\"\\u2028\""},
        {"é日本😀", "é日本😀", 7, "\"é日本😀\""},
        {"e\xcc\x81", "e\xcc\x81", 1, "\"e\xcc\x81\""},
        {"\xe6\x97", "\\xe6\\x97", 8, "\"\\ufffd\\ufffd\""},                  /* cut short */
        {"\xc0\x8a", "\\xc0\\x8a", 8, "\"\\ufffd\\ufffd\""},                  /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", 12, "\"\\ufffd\\ufffd\\ufffd\""}, /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", 16, "\"\\ufffd\\ufffd\\ufffd\\ufffd\""},
    };
    struct tb_text text = {0};

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        CHECK_INT(tb_escape(&text, cases[i].bytes), cases[i].width);
        expect(&text, cases[i].shown);
        tb_json_string(&text, NULL, cases[i].bytes);
        expect(&text, cases[i].json);
    }
}

static void json_nests_and_separates(void)
{
    struct tb_text text = {0};

    tb_json_begin(&text);
    tb_json_end(&text);
    tb_json_begin(&text);
    tb_json_open(&text, "list", '[');
    tb_json_string(&text, NULL, "[");
    tb_json_integer(&text, NULL, -1);
    tb_json_close(&text, ']');
    tb_json_pairs(&text, "data", PAIRS("a=b=c", "é="));
    tb_json_instant(&text, "next", TICKBOX_NEVER, NULL);
    tb_json_end(&text);
    expect(&text, "{}\n{\"list\":[\"[\",-1],\"data\":{\"a\":\"b=c\",\"é\":\"\"},\"next\":null}\n");
}

static void columns_line_up_by_display_width(void)
{
    struct tb_columns table = {.right_aligned = 1U << 1};
    struct tb_text text = {0};

    tb_columns_header(&table, PAIRS("JOB", "RUNS", "NOTE"));
    tb_columns_add(&table, "日本語");
    tb_columns_format(&table, "%d", 7);
    tb_columns_add(&table, "");
    tb_columns_end_row(&table);
    tb_columns_add(&table, "a\n");
    tb_columns_add(&table, NULL);
    tb_columns_add(&table, "x");
    tb_columns_end_row(&table);
    tb_columns_finish(&table, &text, false);
    expect(&text, "JOB     RUNS  NOTE\n"
                  "日本語     7\n"
                  "a\\n        -  x\n");
}

static void a_diagnostic_cannot_start_another(void)
{
    struct tb_text text = {0};

    tb_render_diagnostic(&text, TICKBOX_LOG_WARNING, "a\ntickbox: b\r");
    expect(&text, "tickbox: warning: a\n         tickbox: b\\r\n");
}

static void a_record_says_when_how_long_and_why(void)
{
    struct tb_record_view view = {0};
    struct tb_text text = {0};
    tickbox_record record = {
        .job = "mail",
        .key = "17",
        .thread = "worker-2",
        .cause = "no route",
        .planned = NOON,
        .started = NOON + 2 * TICKBOX_SECOND,
        .ended = NOON + 5 * TICKBOX_SECOND,
        .count = 1,
        .attempt = 1,
        .outcome = TICKBOX_OUTCOME_FAILED,
    };

    tb_record_view_fit(&view, "backup");
    tb_render_record(&text, &view, &record);
    expect(&text, "2027-01-01 12:00:02.000  worker-2   mail    failed     "
                  "took 3s, 2s late, key 17: no route\n");

    record.started = TICKBOX_NEVER;
    record.key = record.thread = record.cause = NULL;
    record.count = 4;
    record.outcome = TICKBOX_OUTCOME_MISSED;
    tb_render_record(&text, &view, &record);
    expect(&text, "2027-01-01 12:00:05.000  -          mail    missed     "
                  "4 firings, the first planned for 2027-01-01 12:00:00\n");
}

TESTS(TEST(any_bytes_become_safe_text_and_valid_json), TEST(json_nests_and_separates),
      TEST(columns_line_up_by_display_width), TEST(a_diagnostic_cannot_start_another),
      TEST(a_record_says_when_how_long_and_why));
