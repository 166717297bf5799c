/* The sqlite store on a small disk: the folder DISK, which store_sqlite_space.sh mounts. */
#include "node.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OUTPUT = 2000, BATCH = 100 };

static const char *const files[] = {"state.db", "state.db-wal", "state.db-shm", "state.db-lock",
                                    "filler"};

static const char *on_disk(const char *name)
{
    const char *const disk = getenv("DISK");
    struct tb_text path = {0};

    REQUIRE(disk && (symlink(disk, scratch_path("disk")) == 0 || errno == EEXIST));
    tb_text_format(&path, "disk/%s", name);

    const char *const result = scratch_path(tb_text_string(&path));

    tb_text_free(&path);
    return result;
}

static void delete_file(const char *name)
{
    REQUIRE(unlink(on_disk(name)) == 0 || errno == ENOENT);
}

static struct node *open_on_disk(bool read_only)
{
    struct node *const node = node_new();

    *(const char **)node_option(node, "path") = on_disk("state.db");
    if (node_try_open(node, "one", read_only) != 0 || look(node) != 0)
        FAIL("%s", node->error.message);
    return node;
}

/* It has a key and a record of the job "quiet". */
static struct node *open_on_empty_disk(void)
{
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        delete_file(files[i]);
    logged();

    struct node *const node = open_on_disk(false);

    submit(node, "quiet", "k", 1);
    record(node, "quiet", "oldest", TICKBOX_OUTCOME_OK, DAY);
    exchange(node);
    return node;
}

/* Another program takes all the space that there is. */
static void fill_disk(void)
{
    static const char zeros[4096];
    const int fd = open(on_disk("filler"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    REQUIRE(fd >= 0);
    while (write(fd, zeros, sizeof zeros) > 0)
        continue;
    REQUIRE(errno == ENOSPC && close(fd) == 0);
}

static void chat(struct node *node, int megabytes, tickbox_instant ended)
{
    const char *const outputs[] = {node_format(node, "%*s", OUTPUT, "a"),
                                   node_format(node, "%*s", OUTPUT, "b")};

    for (int i = 0; i < (megabytes << 20) / OUTPUT; i++) {
        record(node, "chatty", "r", TICKBOX_OUTCOME_OK, ended)->output = outputs[i % 2];
        if (i % BATCH == 0)
            exchange(node);
    }
    exchange(node);
}

static void history_that_fills_the_disk_makes_room_for_more(void)
{
    struct node *const node = open_on_empty_disk();

    chat(node, 60, DAY);
    CHECK_CONTAINS(logged(), "the disk is full, so the oldest");
    CHECK_TEXT(RECORDS(node, .job = "quiet"), "oldest");
    RECORDS(node, .job = "chatty");
    CHECK(node->read_count > (6 << 20) / OUTPUT);
    node_close(node);
}

static void the_log_leaves_its_space_to_the_database(void)
{
    struct node *const node = open_on_empty_disk();
    const char *const data[] = {node_format(node, "large=%*s", 1 << 18, ""), NULL};

    /* These make the log as long as it gets, and leave the database small. */
    for (int i = 0; i < 80; i++) {
        set_fact(node, "a", "f", i % 2 ? data[0] : NULL);
        submit(node, "quiet", "k", 1)->item.data = data;
        exchange(node);
    }
    for (int i = 0; i < 60; i++) {
        submit_to(node, "a", "runs", 1)->item.data = data;
        exchange(node);
    }
    CHECK_TEXT(lanes(node), "a/runs:60@1, quiet/keys:1@1");
    node_close(node);
}

static void the_file_shrinks_once_its_history_has_gone(void)
{
    struct node *const node = open_on_empty_disk();
    struct stat file;

    chat(node, 30, 1);
    REQUIRE(stat(on_disk("state.db"), &file) == 0);
    CHECK(file.st_size > 8 << 20);

    node->exchange.now = KEEP_HISTORY + TICKBOX_HOUR;
    settle(node);
    REQUIRE(stat(on_disk("state.db"), &file) == 0);
    CHECK(file.st_size < 6 << 20);
    CHECK_TEXT(RECORDS(node, .job = NULL), "oldest");
    node_close(node);
}

static void a_start_on_a_full_disk_prunes_and_goes_on(void)
{
    struct node *node = open_on_empty_disk();

    chat(node, 8, 1);
    node_close(node);
    fill_disk();

    node = open_on_disk(false);
    CHECK_TEXT(lanes(node), "quiet/keys:1@1");
    node->exchange.now = KEEP_HISTORY + TICKBOX_HOUR;
    settle(node);
    CHECK_TEXT(RECORDS(node, .job = NULL), "oldest");
    chat(node, 4, DAY);
    CHECK_TEXT(logged(), "");
    node_close(node);
}

static void a_disk_with_no_space_at_all_can_be_looked_at(void)
{
    node_close(open_on_empty_disk());
    delete_file("state.db-lock");
    fill_disk();

    for (int read_only = 1; read_only >= 0; read_only--) {
        struct node *const node = open_on_disk(read_only);

        CHECK_TEXT(lanes(node), "quiet/keys:1@1");
        CHECK_TEXT(RECORDS(node, .job = "quiet"), "oldest");
        if (!read_only) {
            submit(node, "quiet", "later", 2);
            CHECK_INT(attempt(node), -ENOSPC);
            delete_file("filler");
            exchange(node);
            CHECK_TEXT(lanes(node), "quiet/keys:2@1");
        }
        node_close(node);
    }
}

static void work_that_does_not_fit_fails_until_it_does(void)
{
    struct node *const node = open_on_empty_disk();
    const char *const large = node_format(node, "large=%*s", 1 << 19, "");
    const char *const data[] = {large, NULL};

    chat(node, 2, DAY);
    RECORDS(node, .job = NULL);

    const size_t count = node->read_count;

    fill_disk();
    for (int i = 0; i < 10; i++)
        submit_to(node, "a", "runs", 1)->item.data = data;
    take(node, "quiet", TICKBOX_LANE_KEYS, 1);
    CHECK_INT(attempt(node), -ENOSPC);
    CHECK_CONTAINS(node->error.message, "the disk is full");
    CHECK_INT(look(node), 0);

    delete_file("filler");
    CHECK_TEXT(exchange(node), "quiet/k@1");
    CHECK_TEXT(lanes(node), "a/runs:10@1");
    RECORDS(node, .job = NULL);
    CHECK_INT(node->read_count, count);
    node_close(node);
}

TESTS(TEST(the_log_leaves_its_space_to_the_database),
      TEST(the_file_shrinks_once_its_history_has_gone),
      TEST(history_that_fills_the_disk_makes_room_for_more),
      TEST(a_start_on_a_full_disk_prunes_and_goes_on),
      TEST(a_disk_with_no_space_at_all_can_be_looked_at),
      TEST(work_that_does_not_fit_fails_until_it_does));
