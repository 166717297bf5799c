/* Walking the tree through /proc/PID/task/TID/children, at a cost that follows its size. */
#include "process/keeper/tree.h"

#include "util/basics.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DECIMAL = 10,
    FIRST_CAPACITY = 16,
    LONGEST_KILL_PAUSE_MS = 512,
    MOST_LOOKS_FOR_ORPHANS = 4,
    SHORT_TEXT = 128,
};

static bool contains(const struct tb_pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++) {
        if (pids->at[i] == pid)
            return true;
    }
    return false;
}

/* Without memory the process is left out, and a later round of signals finds it. */
static void add(struct tb_pids *pids, pid_t pid)
{
    if (pids->count == pids->capacity) {
        const size_t capacity = TB_MAX(2 * pids->capacity, FIRST_CAPACITY);
        pid_t *const grown = reallocarray(pids->at, capacity, sizeof *grown);

        if (!grown)
            return;
        pids->at = grown;
        pids->capacity = capacity;
    }
    pids->at[pids->count++] = pid;
}

static pid_t pid_in(const char *text)
{
    return (pid_t)strtol(text, NULL, DECIMAL);
}

/* A /proc of another namespace would give the numbers of strangers. */
static bool has_own_proc(void)
{
    char text[SHORT_TEXT] = "";

    return readlink("/proc/self", text, sizeof text - 1) > 0 && pid_in(text) == getpid();
}

static void add_children_of_thread(struct tb_pids *pids, pid_t parent, pid_t thread)
{
    char path[SHORT_TEXT];
    char *word = NULL;
    size_t size = 0;

    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)parent, (int)thread);
    FILE *const children = fopen(path, "re");
    if (!children)
        return;

    while (getdelim(&word, &size, ' ', children) > 0) {
        if (pid_in(word) > 0)
            add(pids, pid_in(word));
    }
    free(word);
    (void)fclose(children);
}

/* Reads a process's state, which is NUL if it is gone, and returns its parent. */
static pid_t read_stat(pid_t pid, char *state)
{
    char text[SHORT_TEXT];

    *state = '\0';
    (void)snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    FILE *const file = fopen(text, "re");
    if (!file)
        return 0;

    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);

    /* The file reads "PID (NAME) STATE PARENT ...", and the name may hold anything. */
    const char *const bracket = strrchr(text, ')');
    if (!bracket || strlen(bracket) < strlen(") R 1"))
        return 0;
    *state = bracket[2];
    return pid_in(bracket + strlen(") R "));
}

static bool is_running(pid_t pid)
{
    char state;

    (void)read_stat(pid, &state);
    return state != '\0' && state != 'Z';
}

static void search_for_children(struct tb_pids *pids, pid_t parent)
{
    DIR *const processes = opendir("/proc");
    char unused;

    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        const pid_t pid = pid_in(entry->d_name);

        if (pid > 0 && read_stat(pid, &unused) == parent)
            add(pids, pid);
    }
    (void)closedir(processes);
}

static void add_children(struct tb_pids *pids, pid_t parent)
{
    char path[SHORT_TEXT];

    /* gVisor, and a kernel without CONFIG_PROC_CHILDREN, do not list them. */
    if (access("/proc/thread-self/children", R_OK) != 0) {
        search_for_children(pids, parent);
        return;
    }

    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)parent);
    DIR *const threads = opendir(path);
    if (!threads)
        return;

    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (pid_in(entry->d_name) > 0)
            add_children_of_thread(pids, parent, pid_in(entry->d_name));
    }
    (void)closedir(threads);
}

void tb_tree_begin(struct tb_tree *tree, pid_t program)
{
    free(tree->helpers.at);
    free(tree->left_behind.at);
    *tree = (struct tb_tree){.program = program, .adopts_orphans = tree->adopts_orphans};
}

void tb_tree_reap(struct tb_tree *tree)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (pid == tree->program && !tree->state.ended) {
            tree->state.ended = true;
            tree->state.ending = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);

            /* If its orphans are not ours, this is the last chance to reach them. */
            if (tree->is_stopping && !tree->adopts_orphans && tree->left_behind.count == 0)
                (void)kill(-pid, SIGKILL);
        }
    }
    tree->state.empty = pid < 0;
}

static bool is_program(const struct tb_tree *tree, pid_t pid)
{
    return pid == tree->program && !tree->state.ended;
}

int tb_tree_pass(struct tb_tree *tree, enum tb_milestone milestone)
{
    struct tb_pids roots = {0};
    struct tb_pids helpers = {0};
    struct tb_pids left_behind = {0};
    int fresh = 0;

    /* In this order, a process that becomes an orphan meanwhile is seen twice and not missed. */
    if (has_own_proc()) {
        if (!tree->state.ended)
            add_children(&roots, tree->program);
        add_children(&roots, getpid());
    }

    for (size_t i = 0; i < roots.count; i++) {
        const pid_t pid = roots.at[i];

        if (is_program(tree, pid))
            continue;
        if (milestone == TB_MILESTONE_READY || contains(&tree->helpers, pid)) {
            add(&helpers, pid);
        } else {
            add(&left_behind, pid);
            fresh += !contains(&tree->left_behind, pid);
        }
    }

    free(roots.at);
    free(tree->helpers.at);
    free(tree->left_behind.at);
    tree->helpers = helpers;
    tree->left_behind = left_behind;
    tree->between_runs = milestone == TB_MILESTONE_RUN_ENDED;
    return fresh;
}

static bool is_spared(const struct tb_tree *tree, enum tb_reach reach, pid_t pid)
{
    return contains(&tree->left_behind, pid) ||
           (reach == TB_REACH_CURRENT_RUN && contains(&tree->helpers, pid));
}

/* Lists those in reach, and returns how many of the first are our own children. */
static size_t list_reach(const struct tb_tree *tree, enum tb_reach reach, struct tb_pids *pids)
{
    size_t kept = 0;
    size_t children = 0;

    add_children(pids, getpid());

    const size_t direct = pids->count;
    for (size_t i = 0; i < pids->count; i++) {
        const pid_t pid = pids->at[i];

        if (is_spared(tree, reach, pid))
            continue;
        add_children(pids, pid);
        if (reach == TB_REACH_TREE || !is_program(tree, pid)) {
            pids->at[kept++] = pid;
            children += i < direct;
        }
    }
    pids->count = kept;
    return children;
}

/*
 * A walk misses a process whose parent ends during it. Unless the run has a subreaper of its own,
 * that is then our child. This adds those with their descendants, and returns whether it found any.
 */
static bool add_orphans(const struct tb_tree *tree, enum tb_reach reach, struct tb_pids *pids)
{
    const size_t known = pids->count;
    struct tb_pids children = {0};

    add_children(&children, getpid());
    for (size_t i = 0; i < children.count; i++) {
        const pid_t pid = children.at[i];

        if (!is_program(tree, pid) && !is_spared(tree, reach, pid) && !contains(pids, pid))
            add(pids, pid);
    }
    free(children.at);

    /* Zombies pile up here while we do not reap, and each search may read all of /proc. */
    for (size_t i = known; i < pids->count; i++) {
        if (is_running(pids->at[i]))
            add_children(pids, pids->at[i]);
    }
    return pids->count > known;
}

static bool deliver(pid_t target, int signal_number)
{
    if (kill(target, signal_number) != 0)
        return false;
    if (signal_number == SIGTERM)
        (void)kill(target, SIGCONT);
    return true;
}

/*
 * The program's group is signalled as one where it may be, which includes its newest members. Its
 * id is known to be ours while the program or another of its members is there.
 */
static int signal_once(struct tb_tree *tree, enum tb_reach reach, int signal_number)
{
    const bool by_group = reach == TB_REACH_TREE && tree->left_behind.count == 0;
    bool has_group = !tree->state.ended;
    struct tb_pids pids = {0};
    int alive = 0;

    tree->immune = 0;
    if (!has_own_proc())
        return by_group && deliver(-tree->program, signal_number);

    const size_t children = list_reach(tree, reach, &pids);

    /* No later round makes up for a miss, since a second SIGTERM would hit what cleans up. */
    for (int looks = 0; signal_number == SIGTERM && looks < MOST_LOOKS_FOR_ORPHANS; looks++) {
        if (!add_orphans(tree, reach, &pids))
            break;
    }

    /* A zombie among the first `children` counts, since it may just have left orphans. */
    for (size_t i = 0; i < pids.count; i++) {
        const bool in_group = by_group && getpgid(pids.at[i]) == tree->program;
        const bool counts = i < children || is_running(pids.at[i]);

        has_group |= in_group;
        if (deliver(pids.at[i], in_group ? 0 : signal_number))
            alive += counts;
        else
            tree->immune += errno == EPERM && counts;
    }
    if (by_group && has_group)
        (void)deliver(-tree->program, signal_number);

    free(pids.at);
    return alive;
}

/* A walk can miss a process whose parent ends during it, so "none" needs a second one. */
static int signal_round(struct tb_tree *tree, enum tb_reach reach, int signal_number)
{
    int alive = 0;

    for (int walks = 0; walks < 2 && alive == 0; walks++) {
        tb_tree_reap(tree);
        if (!tree->state.empty)
            alive = signal_once(tree, reach, signal_number);
    }
    return alive;
}

int tb_tree_signal(struct tb_tree *tree, enum tb_reach reach, int signal_number)
{
    tree->is_stopping |= reach == TB_REACH_TREE && signal_number != 0;
    if (tree->between_runs)
        (void)tb_tree_pass(tree, TB_MILESTONE_RUN_BEGINS);

    int alive = signal_round(tree, reach, signal_number);
    for (int pause = 1; signal_number == SIGKILL && alive > 0 && pause <= LONGEST_KILL_PAUSE_MS;
         pause *= 2) {
        (void)poll(NULL, 0, pause);
        alive = signal_round(tree, reach, signal_number);
    }
    return alive;
}
