/* `tickbox reload`: as SIGHUP, but the caller hears how it went. */
#include "cli/control/client.h"
#include "cli/daemon/service.h"

static enum tb_exit answer(struct tb_query *query)
{
    const enum tb_exit status = tb_service_reload(query->service, query);

    if (status == TB_EXIT_OK)
        tb_query_confirm(query, "reloaded", (int64_t)query->service->job_count, "job");
    return status;
}

const struct tb_command tb_command_reload = {
    .name = "reload",
    .operands = "",
    .summary = "apply the changes in the configuration, all or nothing",
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
