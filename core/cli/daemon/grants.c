/* A table with an entry for each right of each user and group, and looking a peer up in it. */
#include "cli/daemon/grants.h"

#include "cli/control/address.h"
#include "config/sections/access.h"
#include "util/owned_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each user and group that may submit to some job also has an entry for this name. */
#define SOME_JOB "[some]"

/* Gives NULL without memory. */
static const char *name_entry(struct tb_text *name, const struct tb_grant *grant)
{
    tb_text_reset(name);
    tb_text_format(name, "%d %c%ju %s", (int)grant->key, grant->is_group ? 'g' : 'u',
                   (uintmax_t)grant->id, grant->job ? grant->job : "");
    return name->failed ? NULL : name->bytes;
}

struct update {
    struct tb_table table;
    struct tb_text name;
    bool failed;
};

static void add_entry(struct update *update, const struct tb_grant *grant)
{
    const char *const name = name_entry(&update->name, grant);

    update->failed |= !name || (!tb_table_find(&update->table, name) &&
                                !tb_owned_table_add(&update->table, name, sizeof(struct tb_entry)));
}

static void add_grant(const struct tb_grant *grant, void *update)
{
    add_entry(update, grant);
    if (grant->job)
        add_entry(update, &(struct tb_grant){grant->key, SOME_JOB, grant->is_group, grant->id});
}

int tb_grants_update(struct tb_grants *grants, tickbox_scheduler *scheduler)
{
    struct update update = {0};
    const int result = tb_config_each_grant(scheduler, add_grant, &update);

    pthread_mutex_lock(&grants->lock);
    struct tb_table old = grants->table;
    grants->table = update.table;
    pthread_mutex_unlock(&grants->lock);

    tb_owned_table_clear(&old);
    tb_text_free(&update.name);
    return update.failed ? -ENOMEM : result;
}

void tb_grants_free(struct tb_grants *grants)
{
    tb_owned_table_clear(&grants->table);
}

bool tb_grants_are_empty(struct tb_grants *grants)
{
    pthread_mutex_lock(&grants->lock);
    const bool is_empty = grants->table.count == 0;
    pthread_mutex_unlock(&grants->lock);
    return is_empty;
}

static bool has_entry(struct tb_grants *grants, const struct tb_grant *grant)
{
    struct tb_text name = {0};

    pthread_mutex_lock(&grants->lock);
    const bool found = name_entry(&name, grant) && tb_table_find(&grants->table, name.bytes);
    pthread_mutex_unlock(&grants->lock);
    tb_text_free(&name);
    return found;
}

static bool has_right(struct tb_grants *grants, int socket, enum tb_key key, const char *job)
{
    struct ucred peer;
    socklen_t size = 0;

    if (tb_socket_peer(socket, &peer) < 0)
        return false;
    if (has_entry(grants, &(struct tb_grant){key, job, false, peer.uid}) ||
        has_entry(grants, &(struct tb_grant){key, job, true, peer.gid}))
        return true;

    /* Without room for the peer's other groups, the kernel says how much they need. */
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;

    gid_t *const groups = malloc(size);
    bool found = false;

    if (groups && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0) {
        for (size_t i = 0; i < size / sizeof *groups && !found; i++)
            found = has_entry(grants, &(struct tb_grant){key, job, true, groups[i]});
    }
    free(groups);
    return found;
}

bool tb_grants_allow_changes(struct tb_grants *grants, int socket)
{
    return has_right(grants, socket, TB_KEY_ALLOW_CONTROL, NULL) ||
           has_right(grants, socket, TB_KEY_ALLOW_SUBMIT, SOME_JOB);
}

bool tb_grants_admit(struct tb_grants *grants, int socket)
{
    return has_right(grants, socket, TB_KEY_ALLOW_READ, NULL) ||
           tb_grants_allow_changes(grants, socket);
}

bool tb_grants_allow(struct tb_grants *grants, int socket, enum tb_access access, const char *job)
{
    if (access == TB_ACCESS_OWNER)
        return false;
    if (has_right(grants, socket, TB_KEY_ALLOW_CONTROL, NULL))
        return true;
    if (access == TB_ACCESS_SUBMIT)
        return job && strcmp(job, SOME_JOB) != 0 &&
               has_right(grants, socket, TB_KEY_ALLOW_SUBMIT, job);
    return access == TB_ACCESS_READ && has_right(grants, socket, TB_KEY_ALLOW_READ, NULL);
}
