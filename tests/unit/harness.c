/* The main of every unit test program. It fails on a failed check, no test, or an early exit. */
#include "unit/harness.h"

#include "util/hash.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HANG_SECONDS = 300, OPEN_FOLDERS = 16 };

struct path {
    struct path *next;
    char text[];
};

static pthread_mutex_t cunit_lock = PTHREAD_MUTEX_INITIALIZER;
static struct path *paths;
static const char *scratch;
static pid_t unfinished_process;

bool check_true(bool passed, const char *source, const char *file, int line)
{
    pthread_mutex_lock(&cunit_lock);
    CU_assertImplementation(passed, (unsigned)line, source, file, "", CU_FALSE);
    pthread_mutex_unlock(&cunit_lock);
    return passed;
}

bool check_fail(const char *file, int line, const char *format, ...)
{
    char message[8192];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return check_true(false, message, file, line);
}

bool check_int(int64_t actual, int64_t expected, const char *source, const char *file, int line)
{
    if (actual == expected)
        return check_true(true, source, file, line);
    return check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, source, actual, expected);
}

static const char *shown(const char *text)
{
    return text ? text : "(null)";
}

bool check_text(const char *actual, const char *expected, const char *source, const char *file,
                int line)
{
    if (actual && expected ? strcmp(actual, expected) == 0 : actual == expected)
        return check_true(true, source, file, line);
    return check_fail(file, line, "%s is \"%s\", not \"%s\"", source, shown(actual),
                      shown(expected));
}

bool check_contains(const char *actual, const char *part, const char *source, const char *file,
                    int line)
{
    if (actual && strstr(actual, part))
        return check_true(true, source, file, line);
    return check_fail(file, line, "%s is \"%s\", without \"%s\"", source, shown(actual), part);
}

void check_abandon(const char *source, const char *file, int line)
{
    (void)fprintf(stderr, "\n%s:%d: required: %s\n", file, line, source);
    _exit(EXIT_FAILURE);
}

static char *join(const char *folder, const char *relative)
{
    struct path *const path = malloc(sizeof *path + strlen(folder) + strlen(relative) + 2);

    REQUIRE(path);
    stpcpy(stpcpy(stpcpy(path->text, folder), "/"), relative);
    path->next = paths;
    paths = path;
    return path->text;
}

const char *source_path(const char *relative)
{
    const char *const root = getenv("TEST_SOURCE_DIR");

    return join(root ? root : ".", relative);
}

const char *scratch_path(const char *relative)
{
    if (!scratch)
        scratch = mkdtemp(join(P_tmpdir, "tickbox-test-XXXXXX"));
    REQUIRE(scratch);
    return join(scratch, relative);
}

const char *scratch_file(const char *relative, const char *content)
{
    const char *const path = scratch_path(relative);
    FILE *const file = fopen(path, "we");

    REQUIRE(file && fputs(content, file) >= 0 && fclose(file) == 0);
    return path;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return tb_hash_number(0, (*state)++) % bound;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void before_test(void)
{
    alarm(HANG_SECONDS);
}

static void after_test(void)
{
    if (scratch)
        REQUIRE(nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
    scratch = NULL;

    while (paths) {
        struct path *const path = paths;

        paths = path->next;
        free(path);
    }
}

static void refuse_early_exit(void)
{
    REQUIRE(unfinished_process != getpid());
}

static bool is_selected(const char *name, int count, char *const *patterns)
{
    for (int i = 0; i < count; i++) {
        if (strstr(name, patterns[i]))
            return true;
    }
    return count == 0;
}

int main(int argc, char **argv)
{
    unfinished_process = getpid();
    REQUIRE(atexit(refuse_early_exit) == 0);
    REQUIRE(setvbuf(stdout, NULL, _IONBF, 0) == 0);
    REQUIRE(CU_initialize_registry() == CUE_SUCCESS);

    CU_Suite *const suite =
        CU_add_suite_with_setup_and_teardown(argv[0], NULL, NULL, before_test, after_test);
    REQUIRE(suite);
    for (const struct test *test = tests; test->name; test++) {
        if (is_selected(test->name, argc - 1, argv + 1))
            REQUIRE(CU_add_test(suite, test->name, test->function));
    }

    CU_basic_set_mode(CU_BRM_VERBOSE);
    const bool passed = CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_tests_run() > 0 &&
                        CU_get_number_of_failure_records() == 0;

    CU_cleanup_registry();
    unfinished_process = 0;
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
