/*
 * Debian has CUnit only as built for glibc, whose headers turn some calls into checked ones. These
 * stand in for them, so that port.sh can link CUnit against musl. tickbox itself uses none of them.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Each has the name of glibc's function for the linker. `level` and `room` are for the checks. */
int checked_printf(int level, const char *format, ...) __asm__("__printf_chk")
    __attribute__((format(printf, 2, 3)));
int checked_fprintf(FILE *stream, int level, const char *format, ...) __asm__("__fprintf_chk")
    __attribute__((format(printf, 3, 4)));
int checked_snprintf(char *text, size_t size, int level, size_t room, const char *format,
                     ...) __asm__("__snprintf_chk") __attribute__((format(printf, 5, 6)));
char *checked_strcat(char *text, const char *more, size_t room) __asm__("__strcat_chk");
void checked_longjmp(jmp_buf place, int value) __asm__("__longjmp_chk");

int checked_printf(int level, const char *format, ...)
{
    va_list arguments;

    (void)level;
    va_start(arguments, format);
    const int length = vprintf(format, arguments);
    va_end(arguments);
    return length;
}

int checked_fprintf(FILE *stream, int level, const char *format, ...)
{
    va_list arguments;

    (void)level;
    va_start(arguments, format);
    const int length = vfprintf(stream, format, arguments);
    va_end(arguments);
    return length;
}

int checked_snprintf(char *text, size_t size, int level, size_t room, const char *format, ...)
{
    va_list arguments;

    (void)level;
    (void)room;
    va_start(arguments, format);
    const int length = vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return length;
}

char *checked_strcat(char *text, const char *more, size_t room)
{
    return strncat(text, more, room - strlen(text) - 1);
}

void checked_longjmp(jmp_buf place, int value)
{
    longjmp(place, value);
}
