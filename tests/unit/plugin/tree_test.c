/* A keeper's SIGTERM, in a family of three that changes just before one of its system calls. */
#include "process/keeper/tree.h"
#include "unit/harness.h"

#include <dirent.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum member { PROGRAM, CHILD, GRANDCHILD, MEMBERS };
enum order { REPORT, LEAVE_GROUP, END };

struct report {
    pid_t pid;
    bool got_term;
};

/* A socket for each member. The test has the first end. */
static int sockets[MEMBERS][2];

static void (*change)(void);
static int calls_until_change;

/* SIGTERM is blocked, so that a member lives to tell of it. */
static _Noreturn void serve(enum member self)
{
    enum order order;
    sigset_t pending;

    while (read(sockets[self][1], &order, sizeof order) == sizeof order && order != END) {
        if ((order == LEAVE_GROUP && setsid() < 0) || sigpending(&pending) != 0)
            break;

        const struct report report = {getpid(), sigismember(&pending, SIGTERM) == 1};
        if (write(sockets[self][1], &report, sizeof report) != sizeof report)
            break;
    }
    _exit(EXIT_SUCCESS);
}

static _Noreturn void become_family(void)
{
    enum member self = PROGRAM;
    sigset_t term;

    REQUIRE(sigemptyset(&term) == 0 && sigaddset(&term, SIGTERM) == 0);
    REQUIRE(sigprocmask(SIG_BLOCK, &term, NULL) == 0 && setsid() > 0);
    for (size_t i = 0; i < MEMBERS; i++)
        REQUIRE(close(sockets[i][0]) == 0);

    for (; self < GRANDCHILD; self++) {
        const pid_t pid = fork();

        REQUIRE(pid >= 0);
        if (pid > 0)
            break;
    }
    serve(self);
}

static void tell(enum member member, enum order order)
{
    REQUIRE(write(sockets[member][0], &order, sizeof order) == sizeof order);
}

static struct report ask(enum member member, enum order order)
{
    struct report report;

    tell(member, order);
    REQUIRE(read(sockets[member][0], &report, sizeof report) == sizeof report);
    return report;
}

static void start_family(struct tb_tree *tree)
{
    for (size_t i = 0; i < MEMBERS; i++)
        REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets[i]) == 0);
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    const pid_t program = fork();
    REQUIRE(program >= 0);
    if (program == 0)
        become_family();

    for (size_t i = 0; i < MEMBERS; i++)
        REQUIRE(close(sockets[i][1]) == 0);
    (void)ask(GRANDCHILD, REPORT);
    tb_tree_begin(tree, program);
}

static void end_family(void)
{
    for (size_t i = 0; i < MEMBERS; i++)
        REQUIRE(close(sockets[i][0]) == 0);
    while (wait(NULL) > 0)
        continue;
}

static void count_call(void)
{
    if (calls_until_change-- == 0)
        change();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
DIR *__real_opendir(const char *path);
DIR *__wrap_opendir(const char *path);
DIR *__wrap_opendir(const char *path)
{
    count_call();
    return __real_opendir(path);
}

int __real_kill(pid_t target, int signal_number);
int __wrap_kill(pid_t target, int signal_number);
int __wrap_kill(pid_t target, int signal_number)
{
    count_call();
    return __real_kill(target, signal_number);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Stops one family after another, each with the change one call later, until that is too late. */
static void check_at_every_call(enum order grandchild_first, void (*what_changes)(void))
{
    struct tb_tree tree = {.adopts_orphans = true};
    int call = 0;

    change = what_changes;
    do {
        start_family(&tree);
        (void)ask(GRANDCHILD, grandchild_first);

        calls_until_change = call++;
        CHECK(tb_tree_signal(&tree, TB_REACH_TREE, SIGTERM) > 0);
        if (!ask(PROGRAM, REPORT).got_term || !ask(GRANDCHILD, REPORT).got_term)
            FAIL("a change before call %d kept SIGTERM away", call);
        end_family();
    } while (calls_until_change < 0);
    CHECK(call > 2 * MEMBERS);
}

static void orphan_the_grandchild(void)
{
    const pid_t orphan = ask(GRANDCHILD, REPORT).pid;
    siginfo_t unused;

    tell(CHILD, END);
    while (waitid(P_PID, (id_t)orphan, &unused, WEXITED | WNOHANG | WNOWAIT) != 0)
        (void)poll(NULL, 0, 1);
}

static void a_process_gets_term_whenever_its_parent_ends(void)
{
    check_at_every_call(LEAVE_GROUP, orphan_the_grandchild);
}

static void move_the_grandchild(void)
{
    (void)ask(GRANDCHILD, LEAVE_GROUP);
}

static void a_process_gets_term_whenever_it_leaves_the_group(void)
{
    check_at_every_call(REPORT, move_the_grandchild);
}

static void check_that_the_program_was_first(void)
{
    CHECK(ask(PROGRAM, REPORT).got_term || !ask(GRANDCHILD, REPORT).got_term);
}

static void a_shell_gets_term_before_a_command_in_another_group(void)
{
    check_at_every_call(LEAVE_GROUP, check_that_the_program_was_first);
}

TESTS(TEST(a_process_gets_term_whenever_its_parent_ends),
      TEST(a_process_gets_term_whenever_it_leaves_the_group),
      TEST(a_shell_gets_term_before_a_command_in_another_group));
