/* The table, the growing text and the map of pairs. */
#include "unit/harness.h"
#include "util/pairs.h"
#include "util/table.h"
#include "util/text.h"

#include <errno.h>
#include <stdio.h>

static void a_table_finds_what_was_added_and_not_what_was_removed(void)
{
    enum { COUNT = 1000 };
    static struct tb_entry entries[COUNT];
    static char names[COUNT][16];
    struct tb_table table = {0};
    size_t visited = 0;

    for (int i = 0; i < COUNT; i++) {
        (void)snprintf(names[i], sizeof names[i], "name-%d", i);
        tb_table_add(&table, &entries[i], names[i]);
    }
    for (int i = 0; i < COUNT; i += 2)
        tb_table_remove(&table, &entries[i]);

    for (int i = 0; i < COUNT; i++)
        CHECK(tb_table_find(&table, names[i]) == (i % 2 ? &entries[i] : NULL));
    for (const struct tb_entry *at = tb_table_next(&table, NULL); at;
         at = tb_table_next(&table, at))
        visited++;
    CHECK_INT(visited, COUNT / 2);
    tb_table_clear(&table);
}

static void text_grows_to_fit_a_long_format(void)
{
    struct tb_text text = {0};

    CHECK_TEXT(tb_text_string(&text), "");
    tb_text_add(&text, "a");
    tb_text_format(&text, "%500s", "z");
    CHECK_INT(text.length, 501);
    CHECK_TEXT(text.bytes + 499, " z");
    tb_text_free(&text);
}

static void the_last_change_of_a_pair_wins_and_a_bare_name_removes(void)
{
    struct tb_pairs *base;
    struct tb_pairs *changed;

    REQUIRE(tb_pairs_new(NULL, PAIRS("b=2", "a=1", "a.b=x=y"), &base) == 0);
    REQUIRE(tb_pairs_new(base, PAIRS("a", "b=3", "b=4"), &changed) == 0);

    CHECK_TEXT(tb_pairs_get(base, "a"), "1");
    CHECK_TEXT(tb_pairs_get(changed, "a"), NULL);
    CHECK_TEXT(tb_pairs_get(changed, "a.b"), "x=y");
    CHECK_TEXT(tb_pairs_get(changed, "b"), "4");
    tb_pairs_unref(changed);
    CHECK_INT(tb_pairs_new(base, PAIRS("=nameless"), &changed), -EINVAL);
    tb_pairs_unref(base);
}

TESTS(TEST(a_table_finds_what_was_added_and_not_what_was_removed),
      TEST(text_grows_to_fit_a_long_format),
      TEST(the_last_change_of_a_pair_wins_and_a_bare_name_removes));
