/* The nearest name by edit distance, where swapping two neighbours is one edit. */
#include "util/nearest.h"

#include "util/basics.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 64, LETTERS_FOR_AN_EDIT = 3, KEPT_ROWS = 3 };

static int fold(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '-' ? '_' : letter;
}

static bool alike(char a, char b)
{
    return fold(a) == fold(b);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[KEPT_ROWS][LONGEST_NAME + 1] = {{0}};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;

    for (size_t i = 1; i <= a_length; i++) {
        size_t *const row = rows[i % KEPT_ROWS];
        const size_t *const above = rows[(i - 1) % KEPT_ROWS];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = TB_MIN(above[j], row[j - 1]) + 1;
            row[j] = TB_MIN(row[j], above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = TB_MIN(row[j], rows[(i - 2) % KEPT_ROWS][j - 2] + 1);
        }
    }
    return rows[a_length % KEPT_ROWS][b_length];
}

void tb_nearest_offer(struct tb_nearest *nearest, const char *known)
{
    const size_t typed_length = strlen(nearest->typed);
    const size_t known_length = strlen(known);
    const size_t length = TB_MAX(typed_length, known_length);

    if (length > LONGEST_NAME)
        return;

    const size_t distance = edit_distance(nearest->typed, typed_length, known, known_length);
    const bool close = distance <= (length + 1) / LETTERS_FOR_AN_EDIT;

    if (close && (!nearest->name || distance < nearest->distance)) {
        nearest->name = known;
        nearest->distance = distance;
    }
}
