/* Reading characters, with the C library's tables. */
#include "render/character.h"

#include "util/basics.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

enum { FIRST_MULTIBYTE = 0x80, LAST_CODE = 0x10ffff, LONGEST_SEQUENCE = 4 };

static const struct {
    uint32_t first;
    uint32_t last;
} controls[] = {
    {0x00, 0x1f},     /* C0 */
    {0x7f, 0x9f},     /* DEL and C1 */
    {0x2028, 0x202e}, /* line and paragraph separators, and overrides of direction */
    {0x2066, 0x2069}, /* isolates of direction */
};

/* The process's own locale is left alone, since plugins share it. */
static locale_t utf8;
static pthread_once_t utf8_once = PTHREAD_ONCE_INIT;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static void read_multibyte(const char *string, struct tb_character *character)
{
    mbstate_t state = {0};
    wchar_t wide = 0;

    (void)pthread_once(&utf8_once, load_utf8);

    const locale_t previous = uselocale(utf8);
    const size_t length = mbrtowc(&wide, string, strnlen(string, LONGEST_SEQUENCE), &state);
    const int width = wcwidth(wide);

    (void)uselocale(previous);

    character->valid = length > 1 && length <= LONGEST_SEQUENCE && wide <= LAST_CODE;
    if (character->valid) {
        character->code = (uint32_t)wide;
        character->length = length;
        character->width = width < 0 ? 1 : (size_t)width;
    }
}

struct tb_character tb_character_read(const char *string)
{
    struct tb_character character = {
        .code = (unsigned char)*string, .length = 1, .width = 1, .valid = true};

    if (character.code >= FIRST_MULTIBYTE)
        read_multibyte(string, &character);

    for (size_t i = 0; i < TB_COUNT(controls); i++) {
        if (character.code >= controls[i].first && character.code <= controls[i].last)
            character.control = true;
    }
    return character;
}

size_t tb_plain_length(const char *string)
{
    const char *end = string;

    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    return (size_t)(end - string);
}
