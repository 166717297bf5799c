/* What to start and how, and the form in which that is sent to a keeper. */
#ifndef TB_PROCESS_LAUNCH_H
#define TB_PROCESS_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* All zero leaves everything as it is in the scheduler. */
struct tb_launch_settings {
    bool is_service;   /* it serves many runs, and its end is also that of the current one */
    bool may_use_root; /* start in / if the directory cannot be entered */
    bool changes_user;
    bool changes_umask;
    uid_t user;
    gid_t group;
    size_t group_count;
    mode_t umask;
    int nice;
    rlim_t descriptor_limit; /* tb_process_start() sets this and the next */
    size_t fd_count;
};

struct tb_launch {
    struct tb_launch_settings settings;
    const char *program;   /* looked for in PATH unless it has a slash */
    const char *directory; /* may be NULL */
    const char *const *arguments;
    const char *const *environment;
    const gid_t *groups;
};

/* Returns one block to free, or NULL. Its first `offset` bytes are left for the caller to fill. */
char *tb_launch_pack(const struct tb_launch *launch, size_t offset, size_t *size);

/* Returns a launch to free, which points into `packed`; or NULL without memory. */
struct tb_launch *tb_launch_unpack(const char *packed);

#endif
