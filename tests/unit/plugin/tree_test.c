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
enum order { REPORT, LEAVE_GROUP, AWAIT_STOP, END };

struct report {
    pid_t pid;
    int terms;
    int hang_ups;
};

/* A socket for each member. The test has the first end. */
static int sockets[MEMBERS][2];
static pid_t grandchild;
static bool grandchild_was_woken;

static void (*change)(void);
static int calls_until_change;
static int searches;

/* These are blocked, so that a member lives to tell of them. */
static sigset_t counted_signals;

static void count_signals(struct report *report)
{
    static const struct timespec at_once = {0};

    for (int got; (got = sigtimedwait(&counted_signals, NULL, &at_once)) > 0;) {
        report->terms += got == SIGTERM;
        report->hang_ups += got == SIGHUP;
    }
}

static _Noreturn void serve(enum member self)
{
    struct report report = {.pid = getpid()};
    enum order order;

    while (read(sockets[self][1], &order, sizeof order) == sizeof order && order != END) {
        REQUIRE(order != LEAVE_GROUP || setpgid(0, 0) == 0);
        REQUIRE(order != AWAIT_STOP || waitpid(-1, NULL, WUNTRACED) > 0);
        count_signals(&report);
        REQUIRE(write(sockets[self][1], &report, sizeof report) == sizeof report);
    }
    _exit(EXIT_SUCCESS);
}

static _Noreturn void become_family(void)
{
    enum member self = PROGRAM;

    REQUIRE(sigemptyset(&counted_signals) == 0 && sigaddset(&counted_signals, SIGTERM) == 0 &&
            sigaddset(&counted_signals, SIGHUP) == 0);
    REQUIRE(sigprocmask(SIG_BLOCK, &counted_signals, NULL) == 0 && setsid() > 0);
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
    grandchild = ask(GRANDCHILD, REPORT).pid;
    grandchild_was_woken = false;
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
    searches++;
    return __real_opendir(path);
}

int __real_kill(pid_t target, int signal_number);
int __wrap_kill(pid_t target, int signal_number);
int __wrap_kill(pid_t target, int signal_number)
{
    count_call();

    const int result = __real_kill(target, signal_number);

    /* A stopped shell that woke without SIGTERM would go on to its next command. */
    if (target == grandchild && signal_number == SIGCONT) {
        CHECK_INT(ask(GRANDCHILD, REPORT).terms, 1);
        grandchild_was_woken = true;
    }
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Stops one family after another, each with the change one call later, until that is too late. */
static void check_at_every_call(void (*prepare)(void), void (*what_changes)(void), int least_alive)
{
    struct tb_tree tree = {.adopts_orphans = true};
    int call = 0;

    change = what_changes;
    do {
        start_family(&tree);
        if (prepare)
            prepare();

        calls_until_change = call++;
        CHECK(tb_tree_signal(&tree, TB_REACH_TREE, SIGTERM) >= least_alive);

        const struct report report = ask(GRANDCHILD, REPORT);
        if (report.terms != 1 || report.hang_ups != 0)
            FAIL("%d SIGTERM and %d SIGHUP, after a change before call %d", report.terms,
                 report.hang_ups, call);
        CHECK_INT(ask(PROGRAM, REPORT).terms, 1);
        end_family();
    } while (calls_until_change < 0);
    CHECK(call > 2 * MEMBERS);
}

static void move_the_grandchild(void)
{
    (void)ask(GRANDCHILD, LEAVE_GROUP);
}

static void end_the_child(void)
{
    siginfo_t unused;

    tell(CHILD, END);
    while (waitid(P_PID, (id_t)grandchild, &unused, WEXITED | WNOHANG | WNOWAIT) != 0)
        (void)poll(NULL, 0, 1);
}

static void a_process_gets_term_whenever_its_parent_ends(void)
{
    check_at_every_call(move_the_grandchild, end_the_child, 1);
}

static void move_the_grandchild_on_term(void)
{
    if (ask(GRANDCHILD, REPORT).terms > 0)
        move_the_grandchild();
}

static void a_process_that_cleans_up_in_a_new_group_gets_no_second_term(void)
{
    check_at_every_call(NULL, move_the_grandchild_on_term, MEMBERS);
}

static void end_the_child_on_term(void)
{
    if (ask(CHILD, REPORT).terms > 0)
        end_the_child();
}

static void a_process_that_ends_on_term_is_still_counted(void)
{
    check_at_every_call(NULL, end_the_child_on_term, MEMBERS);
}

static void move_and_stop_the_grandchild(void)
{
    move_the_grandchild();
    REQUIRE(__real_kill(grandchild, SIGSTOP) == 0);
    (void)ask(CHILD, AWAIT_STOP);
}

static void a_stopped_process_is_not_hung_up_by_the_end_of_its_parent(void)
{
    check_at_every_call(move_and_stop_the_grandchild, end_the_child_on_term, 1);
}

static void move_both_and_stop_the_grandchild(void)
{
    (void)ask(CHILD, LEAVE_GROUP);
    move_and_stop_the_grandchild();
}

static void check_that_the_child_was_first(void)
{
    CHECK(!grandchild_was_woken || ask(CHILD, REPORT).terms == 1);
}

static void a_shell_outside_the_group_gets_term_before_its_stopped_command(void)
{
    check_at_every_call(move_both_and_stop_the_grandchild, check_that_the_child_was_first, MEMBERS);
}

enum { ZOMBIES = 20 };

static void make_zombies(void)
{
    siginfo_t unused;

    for (int i = 0; i < ZOMBIES; i++) {
        const pid_t pid = fork();

        if (pid == 0)
            _exit(EXIT_SUCCESS);
        REQUIRE(pid > 0 && waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOWAIT) == 0);
    }
}

static void orphans_that_end_during_the_walk_cost_no_search_each(void)
{
    struct tb_tree tree = {.adopts_orphans = true};

    start_family(&tree);
    change = make_zombies;
    calls_until_change = 1;
    searches = 0;
    CHECK_INT(tb_tree_signal(&tree, TB_REACH_TREE, SIGTERM), MEMBERS);
    CHECK(calls_until_change < 0 && searches < ZOMBIES);
    end_family();
}

TESTS(TEST(a_process_gets_term_whenever_its_parent_ends),
      TEST(a_process_that_cleans_up_in_a_new_group_gets_no_second_term),
      TEST(a_process_that_ends_on_term_is_still_counted),
      TEST(a_stopped_process_is_not_hung_up_by_the_end_of_its_parent),
      TEST(a_shell_outside_the_group_gets_term_before_its_stopped_command),
      TEST(orphans_that_end_during_the_walk_cost_no_search_each));
