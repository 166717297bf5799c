/*
 * Beacons: how any user learns that a configuration has a daemon, whose it is, and where its
 * control socket lies.
 *
 * A beacon is an abstract socket, so every user can see it and it is never stale. Permissions do
 * not apply to such a socket, and containers on the host's network reach it too. So it takes no
 * command, and only tells the path of the control socket.
 */
#ifndef TB_CLI_CONTROL_BEACON_H
#define TB_CLI_CONTROL_BEACON_H

#include "cli/control/address.h"

#include <sys/socket.h>

/* A configuration has several names, so that one of them outlasts the swap of a symbolic link. */
enum tb_beacon_name {
    TB_BEACON_REAL_FILE,   /* with every link followed */
    TB_BEACON_REAL_FOLDER, /* with those of its folder followed */
    TB_BEACON_AS_GIVEN,
    TB_BEACON_NAMES,
};

/* Names that come to the same path have the same number. */
uint64_t tb_beacon_number(const char *config, enum tb_beacon_name name);

/* Returns a listening descriptor that does not block. Fails with -EADDRINUSE if it is taken. */
int tb_beacon_open(uint64_t number);

/* Answers one caller of a beacon that is readable. Never waits. */
void tb_beacon_answer(int beacon, const char *socket_path);

/*
 * Returns a connection that waits `seconds` at most, and says who holds the beacon. Fails with
 * -ECONNREFUSED if no living process does.
 */
int tb_beacon_call(uint64_t number, int seconds, struct ucred *holder);

/* Reads the answer on such a connection. */
int tb_beacon_read(int connection, struct tb_path *socket_path);

/* "process 12 of user ann". */
struct tb_holder_text {
    char text[128];
};

struct tb_holder_text tb_describe_holder(const struct ucred *holder);

#endif
