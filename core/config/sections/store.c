/* Opening the store, which then stays for the life of the scheduler. */
#include "config/sections/store.h"

#include "config/sections/options.h"
#include "job/jobs.h"
#include "store/store.h"

#include <tickbox/store.h>

void tb_config_set_store_prelude(tickbox_scheduler *scheduler, tb_store_prelude *prelude)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;

    pthread_mutex_lock(&config->lock);
    config->store_prelude = prelude;
    pthread_mutex_unlock(&config->lock);
}

void tb_change_check_store(struct tb_change *change)
{
    const struct tb_config *const config = change->config;
    const struct tb_definition *const store = tb_model_find(change->model, TB_SECTION_STORE, "");

    TB_EACH_NEW (each, change, TB_SECTION_STORE)
        tb_change_check_plugin(change, each, TICKBOX_PLUGIN_STORE);

    const bool settled = config->store.plugin || (config->path && change->loading);
    if (!settled || change->purpose != TB_PURPOSE_RUN)
        return;

    if (store && store->use.plugin && !tb_plugin_binding_equal(&store->use, &config->store))
        tb_report_error(&change->report, store->section->place,
                        "a change of [store] needs a restart");
    else if (!store && config->store.plugin && change->loading)
        tb_report_error(&change->report, (struct tb_place){change->model->file, 0},
                        "removing [store] needs a restart");
}

static int open_store(struct tb_change *change, const struct tb_definition *store,
                      tickbox_error *error)
{
    const tickbox_store_access access = change->purpose == TB_PURPOSE_INSPECT
                                            ? TICKBOX_STORE_TO_READ
                                        : change->purpose == TB_PURPOSE_EDIT ? TICKBOX_STORE_TO_EDIT
                                                                             : TICKBOX_STORE_TO_RUN;
    struct tb_instance instance;
    tb_store_prelude *const prelude = change->config->store_prelude;
    int result = prelude ? prelude(store->use.options, error) : 0;

    if (result == 0)
        result = tb_change_instantiate(change, store, &instance, error);
    if (result < 0)
        return result;

    result = tb_store_open(change->scheduler, &instance, access, error);
    if (result < 0) {
        instance.release(instance.owner);
        return result;
    }
    change->config->store =
        (struct tb_plugin_binding){store->use.plugin, tb_pairs_ref(store->use.options)};
    return 0;
}

void tb_change_open_store(struct tb_change *change)
{
    const struct tb_definition *const store = tb_model_find(change->model, TB_SECTION_STORE, "");
    const char *const node = tb_view_text(&change->model->scheduler, TB_KEY_NODE);
    const struct tb_config *const config = change->config;
    tickbox_error error;

    if (config->store.plugin || (config->path && change->loading))
        return;

    if (node && change->previous && tb_jobs_set_node(change->scheduler, node) < 0) {
        tb_report_no_memory(&change->report);
        return;
    }

    /* What only previews firings opens no store, and must still jitter them as the daemon will. */
    if (store && store->use.plugin &&
        ((const tickbox_store_functions *)store->use.plugin->descriptor->functions)->wake_fd)
        tb_jobs_share_jitter(change->scheduler);
    if (!store || (change->purpose != TB_PURPOSE_RUN && !tb_purpose_is_store_only(change->purpose)))
        return;

    /* A store that cannot be reached is no fault of the configuration, so its code is kept. */
    const int result = open_store(change, store, &error);
    if (result < 0) {
        tb_change_note_plugin_failure(change, result);
        tb_report_failure(&change->report, result, store->section->place, "%s", error.message);
    }
}
