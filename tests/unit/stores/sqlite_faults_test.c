/* The sqlite store and its file: what goes wrong is said clearly, loses nothing, and heals. */
#include "node.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

    return stat(path, &status) == 0 ? status.st_mode & ALLPERMS : 0;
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
    node_close(node);
}

static void a_second_scheduler_is_refused_by_any_name_of_the_file(void)
{
    struct node *const node = node_open_empty();

    REQUIRE(symlink(store_location(), scratch_path("link.db")) == 0);
    check_refused(store_location(), false, "another scheduler is using this database");
    check_refused(scratch_path("link.db"), false, "another scheduler is using this database");
    node_close(node);
}

static void files_that_are_not_ours_are_refused(void)
{
    check_refused(scratch_file("notes.txt", "These are notes, and no database at all.\n"), false,
                  "not an SQLite database");
    check_refused(scratch_path("notes.txt/state.db"), false, "Not a directory");
    check_refused(scratch_path(""), false, "Is a directory");

    REQUIRE(store_accepts("CREATE TABLE orders (id)"));
    check_refused(store_location(), false, "belongs to another program");
    CHECK(!store_accepts("SELECT * FROM items"));
}

static void a_newer_database_is_refused(void)
{
    node_close(node_open_empty());
    REQUIRE(store_accepts("PRAGMA user_version = 99"));
    check_refused(store_location(), false, "schema version 99, from a newer tickbox");
    check_refused(store_location(), true, "schema version 99, from a newer tickbox");
}

/* A node with one key acknowledged, and a second in its next exchange. */
static struct node *open_busy_node(void)
{
    struct node *const node = node_open_empty();

    offer(node, "a");
    submit(node, "a", "before", "s", 1);
    exchange(node, 0);
    submit(node, "a", "during", "s", 2);
    return node;
}

static void check_healed(struct node *node)
{
    CHECK_TEXT(exchange(node, 2), "a/before=s@1 a/during=s@2");
    node_close(node);
}

static void a_locked_database_fails_until_it_is_unlocked(void)
{
    struct node *const node = open_busy_node();
    sqlite3 *other;

    REQUIRE(sqlite3_open(store_location(), &other) == SQLITE_OK);
    REQUIRE(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK);
    CHECK_INT(attempt(node, 2), -EBUSY);
    CHECK_CONTAINS(node->error.message, "locked by another program");
    REQUIRE(sqlite3_close(other) == SQLITE_OK);
    check_healed(node);
}

static void a_file_that_cannot_grow_fails_until_it_can(void)
{
    struct node *const node = open_busy_node();
    struct rlimit before;

    REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &before) == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max}) == 0);

    const int first = attempt(node, 2);
    const int second = attempt(node, 2);

    REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(first < 0 && second < 0);
    CHECK_CONTAINS(node->error.message, "disk I/O error");
    check_healed(node);
}

static void a_database_that_is_taken_away_fails_until_it_is_back(void)
{
    struct node *const node = open_busy_node();

    REQUIRE(rename(store_location(), scratch_path("away")) == 0);
    CHECK_INT(attempt(node, 2), -ENOENT);
    CHECK_CONTAINS(node->error.message, "the database is gone");
    REQUIRE(rename(scratch_path("away"), store_location()) == 0);
    check_healed(node);
}

static void a_corrupt_database_fails_until_a_backup_is_restored(void)
{
    static const char junk[8192] = {1, 2, 3};
    struct node *node = open_busy_node();

    REQUIRE(store_accepts(node_format(node, "VACUUM INTO '%s'", scratch_path("backup"))));
    node = node_restart(node);
    offer(node, "a");
    submit(node, "a", "after-the-backup", "s", 9);
    exchange(node, 0);

    /* The checkpoint puts all pages in the file, and the store must then read them again. */
    REQUIRE(store_accepts("DELETE FROM data; PRAGMA wal_checkpoint(TRUNCATE)"));

    const int fd = open(store_location(), O_WRONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && pwrite(fd, junk, sizeof junk, sizeof junk) > 0 && close(fd) == 0);
    submit(node, "a", "during", "s", 2);
    CHECK_INT(attempt(node, 2), -EIO);
    CHECK_CONTAINS(node->error.message, "the database is corrupt");

    REQUIRE(rename(scratch_path("backup"), store_location()) == 0);
    CHECK_INT(attempt(node, 2), -ESTALE);
    check_healed(node);
}

TESTS(TEST(the_file_and_its_folders_are_made_for_the_owner_alone),
      TEST(a_second_scheduler_is_refused_by_any_name_of_the_file),
      TEST(files_that_are_not_ours_are_refused), TEST(a_newer_database_is_refused),
      TEST(a_locked_database_fails_until_it_is_unlocked),
      TEST(a_file_that_cannot_grow_fails_until_it_can),
      TEST(a_database_that_is_taken_away_fails_until_it_is_back),
      TEST(a_corrupt_database_fails_until_a_backup_is_restored));
