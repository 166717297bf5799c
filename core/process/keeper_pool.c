/* Starting the spawner, which is the only child of ours, and asking it for keepers. */
#include "process/keeper_pool.h"

#include "process/channel.h"
#include "process/protocol.h"
#include "util/error.h"

#include <config.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_IDLE_KEEPERS = 16 };

/* A program that forks or drops its privileges must not go on using the keepers from before. */
struct identity {
    pid_t process;
    uid_t users[3];
    gid_t groups[3];
};

static struct {
    pthread_mutex_t lock; /* guards the rest */
    size_t references;
    size_t lent;
    int idle[MOST_IDLE_KEEPERS];
    size_t idle_count;

    int socket; /* to the spawner; -1 while there is none */
    pid_t spawner;
    struct identity identity;
    unsigned generation;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1};

const char *tb_worker_program(void)
{
    const char *const chosen = secure_getenv("TICKBOX_WORKER");

    return chosen && *chosen ? chosen : TB_LIBEXEC_DIR "/tickbox-worker";
}

static struct identity own_identity(void)
{
    struct identity own = {.process = getpid()};

    (void)getresuid(&own.users[0], &own.users[1], &own.users[2]);
    (void)getresgid(&own.groups[0], &own.groups[1], &own.groups[2]);
    return own;
}

/* The shutdown reaches the other side even if a fork of this program has a copy of the socket. */
static void disconnect(int *socket)
{
    if (*socket >= 0 && pool.identity.process == getpid())
        (void)shutdown(*socket, SHUT_RDWR);
    tb_close(socket);
}

static void stop_spawner(void)
{
    if (pool.socket < 0)
        return;

    while (pool.idle_count > 0)
        disconnect(&pool.idle[--pool.idle_count]);
    disconnect(&pool.socket);
    (void)TEMP_FAILURE_RETRY(waitpid(pool.spawner, NULL, 0)); /* The host may have reaped it. */
    pool.generation++;
}

/* Returns an errno value, as the functions of posix_spawn do. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, int socket)
{
    int code = posix_spawn_file_actions_adddup2(actions, socket, TB_KEEPER_SOCKET);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && code == 0; fd++)
        code = posix_spawn_file_actions_addopen(actions, fd, "/dev/null",
                                                fd == STDIN_FILENO ? O_RDONLY : O_WRONLY, 0);
    return code;
}

/* It begins with every signal blocked and none ignored, in a session that no Ctrl-C reaches. */
static int spawn(int socket)
{
    char name[] = TB_KEEPER_NAME;
    char version[] = TB_KEEPER_VERSION;
    char *const arguments[] = {name, version, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    (void)sigfillset(&all);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setsigmask(&attributes, &all);
    (void)posix_spawnattr_setsigdefault(&attributes, &all);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                    POSIX_SPAWN_SETSIGDEF);

    int code = plan_descriptors(&actions, socket);
    if (code == 0)
        code = posix_spawn(&pool.spawner, tb_worker_program(), &actions, &attributes, arguments,
                           environ);

    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    return -code;
}

static int start_spawner(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return tb_errno();

    const int result = spawn(ends[1]);
    tb_close(&ends[1]);
    if (result < 0)
        tb_close(&ends[0]);
    pool.socket = ends[0];
    pool.identity = own_identity();
    return result;
}

/* Returns the socket of a new keeper. If the fork fails, the socket says so in its first answer. */
static int order_keeper(void)
{
    const int started = pool.socket < 0 ? start_spawner() : 0;
    int ends[2];

    if (started < 0)
        return started;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return tb_errno();

    const int result = tb_channel_send(pool.socket, "", 1, &(struct tb_fds){{ends[1]}, 1});
    tb_close(&ends[1]);
    if (result == 0)
        return ends[0];

    tb_close(&ends[0]);
    if (result == -EPIPE)
        stop_spawner();
    return result;
}

int tb_keeper_pool_take(struct tb_keeper_link *keeper)
{
    const struct identity own = own_identity();

    pthread_mutex_lock(&pool.lock);
    if (memcmp(&own, &pool.identity, sizeof own) != 0)
        stop_spawner();

    const int socket = pool.idle_count > 0 ? pool.idle[--pool.idle_count] : order_keeper();
    if (socket >= 0) {
        *keeper = (struct tb_keeper_link){socket, pool.generation};
        pool.lent++;
    }
    pthread_mutex_unlock(&pool.lock);
    return socket < 0 ? socket : 0;
}

void tb_keeper_pool_give_back(struct tb_keeper_link *keeper, bool reusable)
{
    pthread_mutex_lock(&pool.lock);
    if (reusable && keeper->socket >= 0 && keeper->generation == pool.generation &&
        pool.idle_count < MOST_IDLE_KEEPERS)
        pool.idle[pool.idle_count++] = keeper->socket;
    else
        disconnect(&keeper->socket);
    pool.lent--;
    pthread_mutex_unlock(&pool.lock);
    keeper->socket = -1;
}

bool tb_keeper_pool_is_in_use(void)
{
    pthread_mutex_lock(&pool.lock);
    const bool in_use = pool.lent > 0;
    pthread_mutex_unlock(&pool.lock);
    return in_use;
}

void tb_keeper_pool_ref(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.references++;
    pthread_mutex_unlock(&pool.lock);
}

void tb_keeper_pool_unref(void)
{
    pthread_mutex_lock(&pool.lock);
    if (--pool.references == 0)
        stop_spawner();
    pthread_mutex_unlock(&pool.lock);
}
