/* The sqlite store and its file: what goes wrong is said clearly, loses nothing, and heals. */
#include "node.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void check_refused(const char *path, bool read_only, const char *cause)
{
    struct node *const node = node_new();

    *(const char **)node_option(node, "path") = path;
    CHECK(node_try_open(node, "two", read_only) < 0);
    CHECK_CONTAINS(node->error.message, path);
    CHECK_CONTAINS(node->error.message, cause);
    node_close(node);
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_mode & 07777 : 0;
}

static void the_file_and_its_folders_are_made_for_the_owner_alone(void)
{
    struct node *const node = node_new();
    const char *const path = scratch_path("var/lib/state.db");

    check_refused(path, true, "no database yet");
    CHECK_INT(mode_of(scratch_path("var")), 0);

    *(const char **)node_option(node, "path") = path;
    CHECK_INT(node_try_open(node, "one", false), 0);
    CHECK_INT(mode_of(scratch_path("var/lib")), 0700);
    CHECK_INT(mode_of(path), 0600);
    CHECK_INT(mode_of(scratch_path("var/lib/state.db-wal")), 0600);
    CHECK_INT(mode_of(scratch_path("var/lib/state.db-lock")), 0600);
    node_close(node);
}

static void a_second_scheduler_is_refused_by_any_name_of_the_file(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(symlink(store_location(), scratch_path("link.db")) == 0);
    check_refused(scratch_path("link.db"), false, "another scheduler is using this database");
    node_close(node);
}

/* A VFS whose only use is to hear of a pause: the first one closes the node that has the lock. */
static struct node *lock_holder;

static int close_lock_holder(sqlite3_vfs *vfs, int microseconds)
{
    (void)vfs;
    if (lock_holder)
        node_close(lock_holder);
    lock_holder = NULL;
    return microseconds;
}

static void a_scheduler_waits_for_a_lock_that_is_soon_let_go(void)
{
    static sqlite3_vfs vfs;

    lock_holder = node_open_empty();
    set_fact(lock_holder, "a", "paused", "by a command");
    exchange(lock_holder);

    vfs = *sqlite3_vfs_find(NULL);
    vfs.zName = "waiting";
    vfs.xSleep = close_lock_holder;
    REQUIRE(sqlite3_vfs_register(&vfs, true) == SQLITE_OK);

    struct node *const node = node_open("two");

    CHECK_TEXT(facts(node), "a/paused=by a command");
    node_close(node);
    REQUIRE(sqlite3_vfs_unregister(&vfs) == SQLITE_OK);
    REQUIRE(sqlite3_vfs_register(sqlite3_vfs_find("unix"), true) == SQLITE_OK);
}

static void files_that_are_not_ours_are_refused(void)
{
    check_refused(scratch_file("notes.txt", "These are notes, and no database at all.\n"), false,
                  "not an SQLite database");
    check_refused(scratch_path("notes.txt/state.db"), false, "Not a directory");
    check_refused(scratch_path(""), false, "Is a directory");

    REQUIRE(store_accepts("CREATE TABLE orders (id)"));
    check_refused(store_location(), false, "belongs to another program");
    CHECK(!store_accepts("SELECT * FROM facts"));
}

static void a_newer_database_is_refused(void)
{
    node_close(node_open_empty());
    REQUIRE(store_accepts("PRAGMA user_version = 99"));
    check_refused(store_location(), false, "schema version 99, from a newer tickbox");
    check_refused(store_location(), true, "schema version 99, from a newer tickbox");
}

/* A node with one key acknowledged, and a second in its next exchange, which takes both. */
static struct node *open_busy_node(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "before", 1);
    exchange(node);
    submit(node, "a", "during", 2);
    take(node, "a", TICKBOX_LANE_KEYS, PLENTY);
    return node;
}

static void check_healed(struct node *node)
{
    CHECK_TEXT(exchange(node), "a/before@1, a/during@2");
    CHECK_TEXT(lanes(node), "");
    node_close(node);
}

static void a_locked_database_fails_until_it_is_unlocked(void)
{
    struct node *const node = open_busy_node();
    sqlite3 *other;

    REQUIRE(sqlite3_open(store_location(), &other) == SQLITE_OK);
    REQUIRE(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK);
    CHECK_INT(attempt(node), -EBUSY);
    CHECK_CONTAINS(node->error.message, "locked by another program");
    CHECK_TEXT(ITEMS(node, .job = "a", .key = "before"), "a/before@1 in keys");
    REQUIRE(sqlite3_close(other) == SQLITE_OK);
    check_healed(node);
}

static void a_file_that_cannot_grow_fails_until_it_can(void)
{
    struct node *const node = open_busy_node();
    struct rlimit before;

    REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &before) == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max}) == 0);

    const int first = attempt(node);
    const int second = attempt(node);

    REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(first < 0 && second < 0);
    CHECK_CONTAINS(node->error.message, "disk I/O error");
    check_healed(node);
}

static void a_database_that_is_taken_away_fails_until_it_is_back(void)
{
    struct node *const node = open_busy_node();

    REQUIRE(rename(store_location(), scratch_path("away")) == 0);
    CHECK_INT(attempt(node), -ENOENT);
    CHECK_CONTAINS(node->error.message, "the database is gone");
    REQUIRE(rename(scratch_path("away"), store_location()) == 0);
    check_healed(node);
}

static void back_up(const char *name)
{
    char *const sql = sqlite3_mprintf("VACUUM INTO %Q", scratch_path(name));

    REQUIRE(sql && store_accepts(sql));
    sqlite3_free(sql);
}

/* Its log has a key that the backup "copy" lacks. */
static struct node *open_node_with_backup(void)
{
    struct node *const node = node_open_empty();

    submit(node, "a", "before", 1);
    exchange(node);
    back_up("copy");
    submit(node, "b", "after", 2);
    exchange(node);
    return node;
}

static void check_is_the_backup(void)
{
    struct node *const node = node_open("two");

    CHECK_TEXT(lanes(node), "a/keys:1@1");
    node_close(node);
}

static void a_copy_that_is_moved_over_the_database_is_refused_and_untouched(void)
{
    /* The second node stops without having noticed. */
    for (int attempts = 2; attempts >= 0; attempts -= 2) {
        struct node *const node = open_node_with_backup();
        struct stat before;
        struct stat after;

        REQUIRE(rename(scratch_path("copy"), store_location()) == 0);
        REQUIRE(stat(store_location(), &before) == 0);
        submit(node, "c", "lost", 3);
        for (int i = 0; i < attempts; i++) {
            CHECK_INT(attempt(node), -EIO);
            CHECK_CONTAINS(node->error.message, "the database was replaced while in use");
            CHECK_TEXT(RECORDS(node, .job = "a"), "failed");
        }
        node_close(node);

        REQUIRE(stat(store_location(), &after) == 0);
        CHECK(memcmp(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim) == 0);
        check_is_the_backup();
        REQUIRE(unlink(store_location()) == 0);
    }
}

static void the_log_of_a_killed_scheduler_is_not_laid_over_a_copy(void)
{
    scratch_path("");

    const pid_t child = fork();
    int status;

    REQUIRE(child >= 0);
    if (child == 0) {
        open_node_with_backup();
        (void)raise(SIGKILL);
    }
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status));

    REQUIRE(rename(scratch_path("copy"), store_location()) == 0);
    check_refused(store_location(), false, "the -wal file beside it is the old one's");
    check_refused(store_location(), true, "the -wal file beside it is the old one's");
    REQUIRE(unlink(scratch_path("state.db-wal")) == 0 && unlink(scratch_path("state.db-shm")) == 0);
    check_is_the_backup();
}

static void a_database_that_goes_back_in_time_ends_the_node(void)
{
    struct node *const node = open_busy_node();

    REQUIRE(store_accepts("UPDATE counters SET stamp = stamp - 1"));
    CHECK_INT(attempt(node), -ESTALE);
    node_renew(node);
    exchange(node);
    CHECK(node->was_reset);
    CHECK_TEXT(lanes(node), "a/keys:1@1");
    node_close(node);
}

static void a_corrupt_database_is_named_as_such(void)
{
    static const char junk[32768] = {1, 2, 3};
    struct node *const node = open_busy_node();

    /* The checkpoint puts all pages in the file, and the store must then read them again. */
    REQUIRE(store_accepts("DELETE FROM facts; PRAGMA wal_checkpoint(TRUNCATE)"));

    const int fd = open(store_location(), O_WRONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && pwrite(fd, junk, sizeof junk, sizeof junk) > 0 && close(fd) == 0);
    CHECK_INT(attempt(node), -EIO);
    CHECK_CONTAINS(node->error.message, "the database is corrupt");
    node_close(node);
}

static void damaged_rows_hold_up_nothing_else(void)
{
    struct node *const node = open_busy_node();

    exchange(node);
    submit(node, "b", "bad", 1);
    submit(node, "b", "good", 2);
    record(node, "a", "bad", TICKBOX_OUTCOME_OK, 1);
    record(node, "b", "good", TICKBOX_OUTCOME_OK, 1);
    exchange(node);
    REQUIRE(store_accepts("UPDATE pending SET body = x'00ff' WHERE key = 'bad';"
                          "UPDATE chunks SET records = x'ff' WHERE job = 'a'"));

    take(node, "b", TICKBOX_LANE_KEYS, 2);
    CHECK_TEXT(exchange(node), "b/bad@1=damaged, b/good@2");
    CHECK_TEXT(RECORDS(node, .job = "a"), "failed");
    CHECK_CONTAINS(node->error.message, "corrupt");
    CHECK_TEXT(RECORDS(node, .job = "b"), "good");
    node_close(node);
}

static off_t log_size(void)
{
    struct stat status;

    REQUIRE(stat(scratch_path("state.db-wal"), &status) == 0);
    return status.st_size;
}

static void an_exchange_writes_only_what_it_changes(void)
{
    static char large[1 << 20] = "large=";
    struct node *const node = node_open_empty();

    memset(large + strlen("large="), 'x', sizeof large - sizeof "large=");
    submit(node, "a", "large", 1)->item.data = PAIRS(large);
    submit(node, "a", "small", 2);
    take(node, "a", TICKBOX_LANE_KEYS, 2);
    exchange(node);

    const tickbox_item small = node->claims[1].item;
    const off_t before = log_size();

    take(node, "a", TICKBOX_LANE_KEYS, 1);
    cancel(node, "a", "absent");
    node->exchange.adopt = true;
    exchange(node);
    CHECK_INT(log_size(), before);
    CHECK_INT(node->exchange.revisit, TICKBOX_FOREVER);

    update(node, TICKBOX_UPDATE_FINISH, small);
    exchange(node);
    CHECK(log_size() > before && log_size() < before + (64 << 10));
    node_close(node);
}

static void nothing_is_left_of_what_has_gone(void)
{
    struct node *const node = node_open_empty();
    const char *const large = node_format(node, "large=%2000s", "");

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < PLENTY; i++)
            record(node, i % 3 ? "a" : "b", "r", TICKBOX_OUTCOME_OK, i % 3 ? 1 : DAY)->key = "k";
        submit(node, "a", "replaced", 1)->item.data = PAIRS(large);
        submit_to(node, "a", TICKBOX_LANE_FAILED, 1)->item.data = PAIRS(large);
        exchange(node);
    }
    take(node, "a", TICKBOX_LANE_KEYS, 1);
    node->exchange.now = KEEP_HISTORY + TICKBOX_HOUR;
    exchange(node);
    update(node, TICKBOX_UPDATE_FINISH, node->claims[0].item);
    settle(node);
    RECORDS(node, .job = "b", .key = "k");
    CHECK_INT(node->read_count, 2 * (PLENTY / 3 + 1));

    node->exchange.now += DAY;
    settle(node);
    CHECK(store_accepts("CREATE TEMP TABLE empty (row CHECK (0)); INSERT INTO empty"
                        " SELECT 1 FROM chunks UNION SELECT 1 FROM blocks"
                        " UNION SELECT 1 FROM block_keys UNION SELECT 1 FROM history_sizes"
                        " UNION SELECT 1 FROM pending UNION SELECT 1 FROM large_bodies"
                        " UNION SELECT 1 FROM holds UNION SELECT 1 FROM lanes"
                        " UNION SELECT 1 FROM counters WHERE history_size <> 0"));
    node_close(node);
}

static atomic_bool backed_up;

static void *back_up_often(void *argument)
{
    sqlite3 *database;
    char **const statements = argument;

    REQUIRE(sqlite3_open(statements[0], &database) == SQLITE_OK);
    for (size_t i = 1; statements[i]; i++)
        CHECK_INT(sqlite3_exec(database, statements[i], NULL, NULL, NULL), SQLITE_OK);
    REQUIRE(sqlite3_close(database) == SQLITE_OK);
    backed_up = true;
    return NULL;
}

enum { BATCH = 500 };

static void add_batch(struct node *node)
{
    for (int i = 0; i < BATCH; i++) {
        submit_to(node, "a", "runs", 1);
        record(node, "a", "r", TICKBOX_OUTCOME_OK, 1);
    }
    exchange(node);
}

static void a_backup_under_load_ends_and_has_whole_exchanges(void)
{
    struct node *node = node_open_empty();
    char *statements[] = {sqlite3_mprintf("%s", store_location()),
                          sqlite3_mprintf("VACUUM INTO %Q", scratch_path("first")),
                          sqlite3_mprintf("VACUUM INTO %Q", scratch_path("copy")), NULL};
    pthread_t thread;

    for (int i = 0; i < 10; i++)
        add_batch(node);
    REQUIRE(pthread_create(&thread, NULL, back_up_often, statements) == 0);
    while (!backed_up)
        add_batch(node);
    REQUIRE(pthread_join(thread, NULL) == 0);
    for (size_t i = 0; statements[i]; i++)
        sqlite3_free(statements[i]);
    node_close(node);

    REQUIRE(rename(scratch_path("copy"), store_location()) == 0);
    node = node_open("two");
    RECORDS(node, .job = "a");
    CHECK(node->read_count >= 10 * (size_t)BATCH);
    CHECK_TEXT(lanes(node), node_format(node, "a/runs:%zu@1", node->read_count));
    node_close(node);
}

TESTS(TEST(the_file_and_its_folders_are_made_for_the_owner_alone),
      TEST(a_second_scheduler_is_refused_by_any_name_of_the_file),
      TEST(a_scheduler_waits_for_a_lock_that_is_soon_let_go),
      TEST(files_that_are_not_ours_are_refused), TEST(a_newer_database_is_refused),
      TEST(a_locked_database_fails_until_it_is_unlocked),
      TEST(a_file_that_cannot_grow_fails_until_it_can),
      TEST(a_database_that_is_taken_away_fails_until_it_is_back),
      TEST(a_copy_that_is_moved_over_the_database_is_refused_and_untouched),
      TEST(the_log_of_a_killed_scheduler_is_not_laid_over_a_copy),
      TEST(a_database_that_goes_back_in_time_ends_the_node),
      TEST(a_corrupt_database_is_named_as_such), TEST(damaged_rows_hold_up_nothing_else),
      TEST(an_exchange_writes_only_what_it_changes), TEST(nothing_is_left_of_what_has_gone),
      TEST(a_backup_under_load_ends_and_has_whole_exchanges));
