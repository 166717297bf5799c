/* The sqlite store upgrades a database of schema version 1, and loses nothing of it. */
#include "node.h"

#include <stdio.h>
#include <stdlib.h>

/* The state of a one-shot with the id 77 and the given pairs and attempts. */
#define STATE(pairs, attempts) "1 5 0 5 0 0 0 0 77 0: 0: " pairs " " attempts " "
#define FRESH                  STATE("0", "0")
#define TRIED                  STATE("0", "1 78 5 9 2 1 0")

/* Makes the database of sqlite-v1.sql, and runs `changes` on it. */
static void write_version_1(const char *changes)
{
    FILE *const file = fopen(source_path("tests/unit/stores/sqlite-v1.sql"), "re");
    char *script = NULL;
    size_t size = 0;

    REQUIRE(file && getdelim(&script, &size, '\0', file) > 0 && fclose(file) == 0);
    REQUIRE(store_accepts(script) && store_accepts(changes));
    free(script);
}

static struct node *upgrade(const char *changes)
{
    write_version_1(changes);
    return node_open("one");
}

#define ONE_SHOTS(rows)                                                                            \
    "DELETE FROM items; INSERT INTO items (job, priority, kind, name, due, flags, state,"          \
    " next_due, next_flags, next_state) SELECT 'a', 0, * FROM (VALUES " rows ")"
#define ALONE "NULL, NULL, NULL"

static void triggers_pauses_data_and_last_runs_become_facts(void)
{
    struct node *const node = upgrade(
        "INSERT INTO paused VALUES ('[all]'), ('[group] night shift');"
        "UPDATE history SET output = 'né' || CAST(x'ff' AS TEXT), exit_status = -1 WHERE id = 2;"
        "INSERT INTO items (job, kind, name, due, priority, flags, state) VALUES"
        " ('b', 0, 'gone', 9223372036854775807, 0, 3, 'old')");

    CHECK_TEXT(facts(node),
               "/paused group night shift=migrated, /paused=migrated, a/data count=7, "
               "a/last=1:2 0: 0: 0: 0: 0: 13:exit status 1 4:né\xff 0 0 2 0 1 0 -1 4 , "
               "a/success=1 , a/trigger t=0 0 30 -1 new, b/paused=migrated, "
               "b/trigger gone=0 131 9223372036854775807 0 old");
    CHECK(!store_accepts("SELECT * FROM items"));
    node_close(node);
}

static void fresh_keys_become_plain_items_in_order_of_arrival(void)
{
    struct node *const node =
        upgrade(ONE_SHOTS("(1, 'z', 5, 0, '" FRESH "', " ALONE "),"
                          "(1, 'y', 5, 32, '" STATE("2 5:a=b c 4:d=é", "0") "', " ALONE ")"));

    take(node, "a", TICKBOX_LANE_KEYS, 2);
    CHECK_TEXT(exchange(node), "a/z@5, a/y@5");
    REQUIRE(node->claim_count == 2 && node->claims[1].item.data);

    const tickbox_item *const item = &node->claims[1].item;

    CHECK(!node->claims[0].item.relative && !node->claims[0].item.data);
    CHECK(item->relative && item->id == 77);
    CHECK_TEXT(item->data[0], "a=b c");
    CHECK_TEXT(item->data[1], "d=é");
    CHECK_TEXT(item->data[2], NULL);
    node_close(node);
}

static void other_one_shots_keep_their_state_and_find_their_lane(void)
{
    struct node *const node = upgrade(ONE_SHOTS(
        "(1, 'retry', 9, 36, '" TRIED "', " ALONE "),"
        "(2, '01', 1, 0, '" FRESH "', " ALONE "), (2, '02', 2, 4, '" TRIED "', " ALONE "),"
        "(2, '03', 3, 8, '" FRESH "', " ALONE "), (2, '04', 4, 12, '" TRIED "', " ALONE "),"
        "(1, 'cut', 6, 2, '1 5 0 5 0 0 0 0 77 9:', " ALONE "),"
        "(1, 'aside', 9223372036854775807, 0, '" FRESH "', " ALONE ")"));

    CHECK_TEXT(lanes(node), "a/keys retrying:1@9, a/runs retrying:1@2, a/runs:1@1, "
                            "a/unreadable:2@6, a/urgent retrying:1@4, a/urgent:1@3");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "retry"),
               "a/retry@9=0 36 9 0 " TRIED " in keys retrying");
    CHECK(node->last_item.item.relative && node->last_item.item.id == 77);
    CHECK_TEXT(ITEMS(node, .job = "a", .lane = "runs"), "a/-@1=0 0 1 0 " FRESH " in runs");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "cut"),
               "a/cut@6=0 2 6 0 1 5 0 5 0 0 0 0 77 9: in unreadable");
    node_close(node);
}

static void runs_that_may_have_begun_are_there_to_adopt(void)
{
    struct node *const node =
        upgrade(ONE_SHOTS("(1, 'running', 1, 3, '" TRIED "', 40, 32, '" FRESH "'),"
                          "(1, 'presumed', 2, 1, '" FRESH "', " ALONE "),"
                          "(1, 'moved', 3, 4, '" TRIED "', 50, 0, '" FRESH "')"));

    CHECK_TEXT(lanes(node), "a/keys:1@50, a/successors:1@40");
    node->exchange.adopt = true;
    CHECK_TEXT(exchange(node), "a/running@1=0 3 1 0 " TRIED " running adopted superseded, "
                               "a/presumed@2=0 1 2 0 " FRESH " adopted");
    update(node, TICKBOX_UPDATE_FINISH, node->claims[0].item);
    take(node, "a", TICKBOX_LANE_KEYS, PLENTY);
    CHECK_TEXT(exchange(node), "a/running@40, a/moved@50");
    node_close(node);
}

static void all_history_is_kept(void)
{
    struct node *const node = upgrade(
        "WITH RECURSIVE numbers(n) AS (VALUES (3) UNION ALL SELECT n + 1 FROM numbers"
        " WHERE n < 5120) INSERT INTO history SELECT n, 0, n, 'job' || (n % 3), 'key' || n, 't',"
        " 'e', 'th', 'no', 'c', 'out', 1, 2, n, 4, 2, 5, 6 FROM numbers");
    const tickbox_record *const read = &node->last_record;

    RECORDS(node, .job = NULL);
    CHECK_INT(node->read_count, 5120);
    CHECK_TEXT(RECORDS(node, .job = "a", .failures = true), "2");
    CHECK_TEXT(RECORDS(node, .job = "job1", .key = "key100"), "100");
    CHECK_TEXT(node_format(node, "%s %s %s %s %s %s %d %d %d %d %d %u %d", read->trigger,
                           read->executor, read->thread, read->node, read->cause, read->output,
                           (int)read->planned, (int)read->started, (int)read->ended,
                           (int)read->count, (int)read->outcome, read->attempt, read->exit_status),
               "t e th no c out 1 2 100 4 2 5 6");
    node_close(node);
}

static void a_reader_or_a_failed_upgrade_leaves_version_1_as_it_is(void)
{
    write_version_1("ALTER TABLE progress RENAME TO aside");
    for (int read_only = 0; read_only < 2; read_only++) {
        struct node *const node = node_new();

        CHECK(node_try_open(node, "one", read_only) < 0);
        CHECK_CONTAINS(node->error.message, read_only ? "`tickbox run` upgrades it" : "progress");
        node_close(node);
    }
    REQUIRE(store_accepts("ALTER TABLE aside RENAME TO progress"));

    struct node *const node = node_open("one");

    CHECK_TEXT(RECORDS(node, .job = "a"), "2, 1");
    node_close(node);
}

TESTS(TEST(triggers_pauses_data_and_last_runs_become_facts),
      TEST(fresh_keys_become_plain_items_in_order_of_arrival),
      TEST(other_one_shots_keep_their_state_and_find_their_lane),
      TEST(runs_that_may_have_begun_are_there_to_adopt), TEST(all_history_is_kept),
      TEST(a_reader_or_a_failed_upgrade_leaves_version_1_as_it_is));
