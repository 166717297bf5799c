/* The folders and names of default sockets. */
#include "cli/control/address.h"
#include "unit/harness.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void only_a_private_real_folder_is_used(void)
{
    const char *const folder = scratch_path("sockets");
    const char *const link = scratch_path("link");
    tickbox_error error;

    CHECK_INT(tb_folder_check(folder, false, &error), -ENOENT);
    CHECK_INT(tb_folder_check(folder, true, &error), 0);

    REQUIRE(symlink(folder, link) == 0);
    CHECK_INT(tb_folder_check(link, true, &error), -ENOTDIR);

    REQUIRE(chmod(folder, S_IRWXU | S_IWOTH) == 0);
    CHECK_INT(tb_folder_check(folder, true, &error), -EPERM);
    CHECK_CONTAINS(error.message, "open to other users");

    /* Root can give the folder away; for anyone else, the root folder is another's. */
    const bool given = chown(folder, geteuid() + 1, (gid_t)-1) == 0;

    CHECK_INT(tb_folder_check(given ? folder : "/", true, &error), -EPERM);
}

static void each_file_has_its_own_socket(void)
{
    const char *const file = scratch_file("a.ini", "");
    const struct tb_path socket = tb_default_socket(TB_FOLDER_USER, file);

    CHECK_TEXT(tb_default_socket(TB_FOLDER_USER, scratch_path("./a.ini")).text, socket.text);
    CHECK(strcmp(tb_default_socket(TB_FOLDER_USER, scratch_file("b.ini", "")).text, socket.text));

    REQUIRE(unlink(file) == 0);
    CHECK_TEXT(tb_default_socket(TB_FOLDER_USER, file).text, socket.text);
}

TESTS(TEST(only_a_private_real_folder_is_used), TEST(each_file_has_its_own_socket));
