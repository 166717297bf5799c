/* Loading the code of one plugin. */
#include "plugin/loader.h"

#include "plugin/file.h"
#include "util/error.h"

#include <dlfcn.h>
#include <string.h>

/* What dlopen has to say, without the path that it tends to begin with. */
static const char *linker_complaint(const char *path)
{
    const char *const complaint = dlerror();
    const size_t length = strlen(path);

    if (!complaint)
        return "the dynamic linker gives no reason";
    if (strncmp(complaint, path, length) == 0 && strncmp(complaint + length, ": ", 2) == 0)
        return complaint + length + 2;
    return complaint;
}

int tb_plugin_map(const char *path, const tickbox_plugin **descriptor, tickbox_error *error)
{
    const tickbox_plugin *(*describe)(void);

    /* Never unmapped: a plugin may have left threads, thread keys or exit handlers behind. */
    void *const library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return tb_fail(error, -ENOEXEC, "cannot load the plugin: %s", linker_complaint(path));

    void *const symbol = dlsym(library, "tickbox_plugin_describe");
    (void)dlclose(library);
    if (!symbol)
        return tb_fail(error, -ENOEXEC, "not a plugin: it does not export tickbox_plugin_describe");

    memcpy((void *)&describe, (const void *)&symbol, sizeof describe);
    *descriptor = describe();
    return tb_descriptor_check(*descriptor, error);
}

int tb_plugin_load(const char *path, uint64_t version, const tickbox_plugin **descriptor,
                   tickbox_error *error)
{
    struct tb_plugin_file file;
    int result = tb_plugin_file_read(path, &file, error);

    if (result == 0 && file.version != version)
        result = tb_fail(error, -ESTALE, "the file has changed since the scheduler loaded it");
    tb_plugin_file_free(&file);
    return result < 0 ? result : tb_plugin_map(path, descriptor, error);
}
