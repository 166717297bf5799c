/* Telling one boot of a machine, or one life of a container, from another. */
#ifndef TB_UTIL_BOOT_H
#define TB_UTIL_BOOT_H

struct tb_boot_identity {
    char text[64];
};

/* The kernel's boot id and the start time of process 1. Empty if /proc does not tell. */
struct tb_boot_identity tb_boot_identity(void);

#endif
