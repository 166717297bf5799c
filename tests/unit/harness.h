/*
 * What every unit test program shares: one main, and checks that show their values, allow NULL and
 * work on any thread. A program defines its tests with TESTS(). Arguments select tests by name.
 */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct test {
    const char *name;
    void (*function)(void);
};

extern const struct test tests[];

/* clang-format off */
#define TEST(function) {#function, function}
#define TESTS(...)     const struct test tests[] = {__VA_ARGS__, {NULL, NULL}}
/* clang-format on */

/* Each returns whether it passed, and the test goes on. */
#define CHECK(condition) check_true(condition, #condition, __FILE__, __LINE__)
#define CHECK_INT(actual, expected)                                                                \
    check_int((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_CONTAINS(actual, part) check_contains(actual, part, #actual, __FILE__, __LINE__)
#define FAIL(...)                    check_fail(__FILE__, __LINE__, __VA_ARGS__)

/* Ends the program as failed, where going on would make no sense. */
#define REQUIRE(condition) ((condition) ? (void)0 : check_abandon(#condition, __FILE__, __LINE__))

/* An array of pairs, such as settings. */
#define PAIRS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool check_true(bool passed, const char *source, const char *file, int line);
bool check_int(int64_t actual, int64_t expected, const char *source, const char *file, int line);
bool check_text(const char *actual, const char *expected, const char *source, const char *file,
                int line);
bool check_contains(const char *actual, const char *part, const char *source, const char *file,
                    int line);
bool check_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void check_abandon(const char *source, const char *file, int line);

/* Paths that last until the test ends: in the source tree, and in the test's own empty folder. */
const char *source_path(const char *relative);
const char *scratch_path(const char *relative);

/* Writes a file in the test's folder and returns its path. */
const char *scratch_file(const char *relative, const char *content);

/* The next number below `bound` of the seeded sequence in `state`. */
uint64_t random_below(uint64_t *state, uint64_t bound);

#endif
