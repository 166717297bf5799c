/* The migration of a PostgreSQL database from schema version 1. */
#include "with_postgres.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* States as version 1 wrote them, with the id 42. */
#define PLAIN     "1 5 0 0 0 0 0 0 42 0: 0: 0 0 "
#define WITH_DATA "1 5 32 0 0 0 0 0 42 0: 0: 2 6:a=é b 4:c=1: 0 "
#define ATTEMPTED "1 5 0 0 0 0 0 0 42 3:a b 0: 1 3:x=y 1 42 5 5 1 0 1 "

#define ITEMS_ARE                                                                                  \
    "INSERT INTO items (priority, job, arrival, kind, name, due, flags, state) VALUES "

/* Loads the database that version 1 wrote, and changes it with `sql`. */
static void load_version_1(const char *sql)
{
    FILE *const file = fopen(source_path("tests/unit/stores/postgres-v1.sql"), "r");
    char *dump = NULL;

    REQUIRE(file && getdelim(&dump, &(size_t){0}, '\0', file) > 0);
    store_wipe();
    REQUIRE(store_accepts(dump));
    CHECK_TEXT(store_says(sql), "");
    free(dump);
    REQUIRE(fclose(file) == 0);
}

static void data_pauses_triggers_and_history_become_facts(void)
{
    load_version_1("INSERT INTO jobs VALUES ('[all]', true), ('[group] g', true);"
                   "INSERT INTO successes VALUES ('a', 0), ('b', 9);"
                   "INSERT INTO items (priority, job, kind, name, due, flags, state, definition)"
                   " VALUES (0, 'b', 0, 'removed', 7, 73, 'old', '')");

    struct node *const node = node_open("one");

    CHECK_TEXT(facts(node), "/paused group g=migrated, /paused=migrated, a/data count=7, "
                            "a/last=1:2 0: 0: 0: 0: 0: 13:exit status 1 0: 0 0 2 0 1 0 0 0 , "
                            "a/success=1 , a/trigger t=0 0 30 -1 new, b/paused=migrated, "
                            "b/success=9 , b/trigger removed=0 201 7 0 old");
    node_close(node);
}

static void history_is_kept_and_goes_on(void)
{
    load_version_1("INSERT INTO history (planned, started, ended, firings, attempt, exit_status,"
                   " outcome, run, job, key)"
                   " SELECT 0, 0, n, 1, 1, 0, 0, n::text::bytea, 'b', (n % 9000)::text::bytea"
                   " FROM generate_series(1, 10000) n");

    struct node *const node = node_open("one");

    record(node, "a", "3", TICKBOX_OUTCOME_OK, 3);
    exchange(node);
    CHECK_TEXT(RECORDS(node, .job = "a"), "3, 2, 1");
    CHECK_TEXT(RECORDS(node, .failures = true), "2");
    CHECK_TEXT(RECORDS(node, .job = "b", .key = "7"), "9007, 7");
    CHECK_TEXT(RECORDS(node, .limit = 3), "3, 10000, 9999");
    CHECK_TEXT(store_says("SELECT count(*) FROM runs"), "10003");
    node_close(node);
}

static void pending_one_shots_go_to_their_lanes_in_order_of_arrival(void)
{
    load_version_1("DELETE FROM items;" ITEMS_ARE "(0, 'a', 2, 1, 'plain', 5, 0, '" PLAIN "'),"
                   "(0, 'a', 1, 1, 'with data', 5, 32, '" WITH_DATA "'),"
                   "(0, 'a', 3, 1, 'retry', 6, 36, '" ATTEMPTED "'),"
                   "(0, 'a', 4, 2, 'now', 7, 8, '" PLAIN "'),"
                   "(0, 'a', 5, 2, 'follower', 8, 0, '" PLAIN "'),"
                   "(0, 'a', 6, 1, 'aside', 9223372036854775807, 0, '" PLAIN "'),"
                   "(0, 'a', 7, 1, 'cut', 9, 0, '1 5 0 0 0 0 0 0 42 0: 0: 1 9:x=y 0 ')");

    struct node *const node = node_open("one");

    CHECK_TEXT(lanes(node),
               "a/keys retrying:1@6, a/keys:2@5, a/runs:1@8, a/unreadable:2@9, a/urgent:1@7");
    take(node, "a", "keys", 9);
    take(node, "a", "keys retrying", 9);
    take(node, "a", "urgent", 9);
    CHECK_TEXT(exchange(node),
               "a/with data@5, a/plain@5, a/retry@6=0 36 6 0 " ATTEMPTED ", a/-@7=0 8 7 0 " PLAIN);
    CHECK(node->claims[0].item.relative && !node->claims[1].item.relative);
    CHECK_INT(node->claims[0].item.id, 42);
    CHECK_TEXT(node->claims[0].item.data[0], "a=é b");
    CHECK_TEXT(node->claims[0].item.data[1], "c=1:");
    CHECK_TEXT(node->claims[2].item.data[0], "x=y");
    node_close(node);
}

static void what_a_killed_node_was_running_is_adopted(void)
{
    load_version_1("DELETE FROM items;" ITEMS_ARE "(0, 'a', 1, 1, 'begun', 1, 2, '" ATTEMPTED "'),"
                   "(0, 'a', 2, 1, 'presumed', 2, 1, '" PLAIN "'),"
                   "(0, 'a', 3, 1, 'claimed', 3, 0, '" PLAIN "'),"
                   "(0, 'a', 4, 1, 'broken', 4, 2, 'x');"
                   "UPDATE items SET holder = 7;"
                   "UPDATE items SET next_due = 10 + due, next_flags = 0, next_state = '" PLAIN "'"
                   " WHERE name <> 'presumed'");

    struct node *const node = node_open("one");

    CHECK_TEXT(lanes(node), "a/keys:2@13, a/successors:1@11, a/unreadable:1@4");
    node->exchange.adopt = true;
    CHECK_TEXT(exchange(node), "a/begun@1=0 2 1 0 " ATTEMPTED " running adopted superseded, "
                               "a/presumed@2=0 1 2 0 " PLAIN " adopted");
    update(node, TICKBOX_UPDATE_FINISH, node->claims[0].item);
    exchange(node);
    CHECK_TEXT(lanes(node), "a/keys:3@11, a/unreadable:1@4");
    node_close(node);
}

static void the_migration_outlasts_the_lease_of_an_old_node_at_work(void)
{
    load_version_1("UPDATE nodes SET state = 'alive', expires = now() + interval '1s';"
                   "UPDATE items SET holder = (SELECT id FROM nodes);"
                   "CREATE TABLE lease AS SELECT expires FROM nodes");
    node_close(node_open("one"));
    CHECK_TEXT(store_says("SELECT expires <= now() FROM lease"), "t");
}

static void a_reader_does_not_migrate(void)
{
    struct node *const node = node_new();

    load_version_1("");
    CHECK(node_try_open(node, "one", true) < 0);
    CHECK_CONTAINS(node->error.message, "start the scheduler to migrate it");
    CHECK_TEXT(store_says("SELECT version FROM progress"), "1");
    node_close(node);
}

static void a_migration_that_fails_changes_nothing(void)
{
    struct node *const node = node_new();

    load_version_1("CREATE VIEW public.report AS SELECT count(*) FROM history");
    CHECK(node_try_open(node, "one", false) < 0);
    CHECK_CONTAINS(node->error.message, "report");
    CHECK_TEXT(store_says("SELECT version, count FROM progress, public.report"), "1|2");
    node_close(node);
}

TESTS(TEST(data_pauses_triggers_and_history_become_facts), TEST(history_is_kept_and_goes_on),
      TEST(pending_one_shots_go_to_their_lanes_in_order_of_arrival),
      TEST(what_a_killed_node_was_running_is_adopted),
      TEST(the_migration_outlasts_the_lease_of_an_old_node_at_work),
      TEST(a_reader_does_not_migrate), TEST(a_migration_that_fails_changes_nothing));
