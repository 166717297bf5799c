/* Writes a timeline to a file. */
#include "render/timeline.h"
#include "util/error.h"

#include <stdio.h>

int tb_timeline_save(const struct tb_text *svg, const char *path, tickbox_error *error)
{
    if (svg->failed)
        return tb_fail(error, -ENOMEM, "cannot draw %s: out of memory", path);

    FILE *const file = fopen(path, "we");
    int result = file && fwrite(svg->bytes, 1, svg->length, file) == svg->length ? 0 : tb_errno();

    if (file && fclose(file) != 0 && result == 0)
        result = tb_errno();
    if (result < 0)
        tb_error_set_system(error, result, "cannot write %s", path);
    return result;
}

int tb_timeline_write(struct tb_timeline *timeline, const struct tb_zone *zone, const char *path,
                      tickbox_error *error)
{
    struct tb_text svg;

    tb_timeline_draw(timeline, zone, &svg);

    const int result = tb_timeline_save(&svg, path, error);

    tb_text_free(&svg);
    return result;
}
