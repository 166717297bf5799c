/* A plugin from a later tickbox. Nothing past its version can be relied on. */
#include <tickbox/plugin.h>

const tickbox_plugin *tickbox_plugin_describe(void)
{
    static const tickbox_plugin descriptor = {.abi_version = 42};

    return &descriptor;
}
