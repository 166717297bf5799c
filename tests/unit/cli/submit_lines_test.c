/* Reading one-shots from standard input. */
#include "cli/commands/submit_lines.h"
#include "unit/harness.h"
#include "util/basics.h"

#include <inttypes.h>
#include <string.h>

static int note(const tickbox_one_shot *batch, size_t count, void *seen, tickbox_error *error)
{
    (void)error;
    for (size_t i = 0; i < count; i++) {
        tb_text_format(seen, "%s@%" PRId64 "+%" PRId64, batch[i].key, batch[i].at / TICKBOX_SECOND,
                       batch[i].delay / TICKBOX_SECOND);
        for (const char *const *pair = batch[i].data; *pair; pair++)
            tb_text_format(seen, ",%s", *pair);
        tb_text_add(seen, ";");
    }
    return 0;
}

static void note_complaint(const char *message, void *seen)
{
    tb_text_format(seen, "[%s]", message);
}

/* Feeds the input in pieces, and leaves the one-shots and the complaints in `seen`. */
static void feed(const char *input, size_t length, size_t piece, struct tb_text *seen)
{
    struct tb_submit_lines reader = {.submit = note, .complain = note_complaint, .argument = seen};
    tickbox_error error;
    int result = 0;

    tb_text_reset(seen);
    for (size_t done = 0; done < length && result == 0; done += piece) {
        tb_text_add_bytes(&reader.input, input + done, TB_MIN(piece, length - done));
        result = tb_submit_lines_flush(&reader, false, TICKBOX_HOUR, &error);
    }
    if (result == 0)
        result = tb_submit_lines_flush(&reader, true, TICKBOX_HOUR, &error);
    CHECK_INT(result, 0);
    tb_text_free(&reader.input);
}

static void a_file_as_people_save_it_reads_the_same_in_any_pieces(void)
{
    static const char input[] = "\xef\xbb\xbfone\t90s\r\n\r\n"
                                "t w o\t1970-01-02 00:00\ta=b c\td==\t\n"
                                "three\t1500 seconds";
    struct tb_text seen = {0};

    for (size_t piece = 1; piece < sizeof input; piece++) {
        feed(input, sizeof input - 1, piece, &seen);
        CHECK_TEXT(tb_text_string(&seen), "one@0+90;t w o@86400+0,a=b c,d==;three@0+1500;");
    }
    tb_text_free(&seen);
}

static void a_bad_line_is_named_and_the_others_are_in(void)
{
    static const char *const lines[] = {
        "b 1s",     "\t1s",           "b\t",           "b\t5",      "b\t-1s", "b\t2027-02-30 10:00",
        "b\t1s\tc", "b\t1s\td=e\t=c", "b\t1969-12-31", "b\t106751d"};
    struct tb_text input = {0};
    struct tb_text seen = {0};

    for (size_t i = 0; i < TB_COUNT(lines); i++) {
        tb_text_reset(&input);
        tb_text_format(&input, "a\t1s\n\n%s\nz\t1s\n", lines[i]);
        feed(input.bytes, input.length, input.length, &seen);
        CHECK_CONTAINS(tb_text_string(&seen), "[line 3: ");
        CHECK_CONTAINS(tb_text_string(&seen), "]a@0+1;z@0+1;");
    }
    feed("a\0b\t1s\n", 7, 7, &seen);
    CHECK_TEXT(tb_text_string(&seen), "[line 1: it holds a NUL byte]");

    tb_text_reset(&input);
    tb_text_format(&input, "%*s\t1s\nz\t1s", 2 * TB_SUBMIT_MAX_LINE, "a");
    feed(input.bytes, input.length, 1 << 16, &seen);
    CHECK_TEXT(tb_text_string(&seen), "[line 1: it is longer than 1 MiB]z@0+1;");
    tb_text_free(&input);
    tb_text_free(&seen);
}

static void lines_with_the_most_data_span_batches(void)
{
    struct tb_text input = {0};
    struct tb_text expected = {0};
    struct tb_text seen = {0};

    for (int line = 0; line < 40; line++) {
        tb_text_format(&input, "\n%d\t0", line);
        tb_text_format(&expected, "%d@0+0", line);
        for (int i = 0; i < TB_SUBMIT_MAX_DATA; i++) {
            tb_text_add(&input, "\ta=b");
            tb_text_add(&expected, ",a=b");
        }
        tb_text_add(&expected, ";");
    }
    feed(input.bytes, input.length, input.length, &seen);
    CHECK(strcmp(tb_text_string(&seen), tb_text_string(&expected)) == 0);

    tb_text_add(&input, "\tone=more");
    feed(input.bytes, input.length, input.length, &seen);
    CHECK_CONTAINS(tb_text_string(&seen), "line 41: more than 1024 data");
    tb_text_free(&input);
    tb_text_free(&expected);
    tb_text_free(&seen);
}

TESTS(TEST(a_file_as_people_save_it_reads_the_same_in_any_pieces),
      TEST(a_bad_line_is_named_and_the_others_are_in), TEST(lines_with_the_most_data_span_batches));
