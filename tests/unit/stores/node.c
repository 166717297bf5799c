/* A small host for store plugins; see node.h. */
#include "node.h"

#include "util/basics.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct kept {
    struct kept *next;
    max_align_t bytes[];
};

/* The stores ask nothing of their host. */
const tickbox_host test_host = {.abi_version = TICKBOX_ABI_VERSION, .size = sizeof test_host};

static void *keep(struct node *node, size_t size)
{
    struct kept *const kept = calloc(1, sizeof *kept + size);

    REQUIRE(kept);
    kept->next = node->kept;
    node->kept = kept;
    return kept->bytes;
}

const char *node_format(struct node *node, const char *format, ...)
{
    struct tb_text text = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&text, format, arguments);
    va_end(arguments);

    const char *const copy =
        memcpy(keep(node, text.length + 1), tb_text_string(&text), text.length);

    tb_text_free(&text);
    return copy;
}

static struct tb_text *next_entry(struct tb_text *list)
{
    if (list->length)
        tb_text_add(list, " ");
    return list;
}

static struct node *node_of(tickbox_exchange *current)
{
    return TB_CONTAINER(current, struct node, exchange);
}

static size_t give_room(tickbox_exchange *current, const char *job)
{
    (void)job;
    return node_of(current)->one_shot_room;
}

static int note_claim(tickbox_exchange *current, const tickbox_item *item)
{
    struct node *const node = node_of(current);

    tb_text_format(next_entry(&node->claims), "%s/%s=%s@%" PRId64, item->job, item->name,
                   item->state, item->due);
    if (item->flags)
        tb_text_format(&node->claims, "+%u", item->flags);
    node->claim_count++;
    return node->refuse_claims ? -1 : 0;
}

static int note_datum(tickbox_exchange *current, const char *job, const char *name,
                      const char *value)
{
    tb_text_format(next_entry(&node_of(current)->data), "%s.%s=%s", job, name, value);
    return 0;
}

static int note_paused(tickbox_exchange *current, const char *name)
{
    tb_text_add(next_entry(&node_of(current)->paused), name ? name : ".");
    return 0;
}

static int note_outdated(tickbox_exchange *current, const char *job, const char *name)
{
    tb_text_format(next_entry(&node_of(current)->claims), "%s/%s:outdated", job, name);
    return 0;
}

static void begin_exchange(struct node *node)
{
    tickbox_exchange *const next = &node->exchange;

    next->sequence++;
    next->clock_step = 0;
    next->updates = next->requests = NULL;
    next->offers = NULL;
    next->data = NULL;
    next->records = NULL;
    node->last_update = NULL;
    node->last_request = &next->requests;
    node->last_datum = &next->data;
    node->last_record = &next->records;
}

static const tickbox_plugin *load_plugin(struct node *node)
{
    const char *const build = getenv("TEST_BUILD_DIR");
    const tickbox_plugin *(*describe)(void);
    void *const library =
        dlopen(node_format(node, "%s/plugins/stores/.libs/%s.so", build ? build : ".", store_name),
               RTLD_NOW);

    REQUIRE(library);
    *(void **)&describe = dlsym(library, "tickbox_plugin_describe");
    REQUIRE(describe);
    return describe();
}

void *node_option(struct node *node, const char *name)
{
    for (const tickbox_option *option = node->plugin->options; option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return (char *)node->instance + option->offset;
    }
    return NULL;
}

struct node *node_new(void)
{
    struct node *const node = calloc(1, sizeof *node);

    REQUIRE(node);
    node->plugin = load_plugin(node);
    node->store = node->plugin->functions;
    node->instance = keep(node, node->plugin->instance_size);
    node->rooms[0] = node->rooms[1] = node->one_shot_room = PLENTY;
    node->exchange = (tickbox_exchange){
        .rooms = node->rooms,
        .room_count = QUEUES,
        .one_shot_room = give_room,
        .claimed = note_claim,
        .datum = note_datum,
        .paused = note_paused,
        .outdated = note_outdated,
    };
    begin_exchange(node);

    *(const char **)node_option(node, store_option) = store_location();
    *(tickbox_duration *)node_option(node, "keep_history") = TICKBOX_HOUR;
    if (node_option(node, "lease"))
        *(tickbox_duration *)node_option(node, "lease") = TICKBOX_HOUR;
    return node;
}

int node_try_open(struct node *node, const char *name, bool read_only)
{
    REQUIRE(node->plugin->init(&test_host, node->instance, "store", &node->error) == 0);
    return node->store->open(&test_host, node->instance, name, read_only, &node->error);
}

struct node *node_open(const char *name)
{
    struct node *const node = node_new();

    if (node_try_open(node, name, false) != 0)
        check_abandon(node->error.message, __FILE__, __LINE__);
    return node;
}

struct node *node_open_empty(void)
{
    store_wipe();
    return node_open("one");
}

void node_close(struct node *node)
{
    node->plugin->destroy(&test_host, node->instance);
    while (node->kept) {
        struct kept *const kept = node->kept;

        node->kept = kept->next;
        free(kept);
    }
    tb_text_free(&node->claims);
    tb_text_free(&node->data);
    tb_text_free(&node->paused);
    tb_text_free(&node->shown);
    free(node);
}

struct node *node_restart(struct node *node)
{
    node_close(node);
    return node_open("one");
}

tickbox_offer *offer(struct node *node, const char *job)
{
    tickbox_offer *const added = keep(node, sizeof *added);

    *added = (tickbox_offer){.next = node->exchange.offers, .job = job};
    node->exchange.offers = added;
    return added;
}

tickbox_offered_trigger *trigger(struct node *node, tickbox_offer *job, const char *name,
                                 tickbox_instant due)
{
    tickbox_offered_trigger *const added = keep(node, sizeof *added);

    *added = (tickbox_offered_trigger){job->triggers, UINT64_MAX,
                                       ITEM(TRIGGER, job->job, name, .state = "new", .due = due)};
    job->triggers = added;
    return added;
}

tickbox_change *change(struct node *node, tickbox_change_kind kind, tickbox_item item)
{
    tickbox_change *const added = keep(node, sizeof *added);
    const bool is_request = kind >= TICKBOX_CHANGE_SUBMIT;
    tickbox_change ***const last = is_request ? &node->last_request : &node->last_update;

    *added = (tickbox_change){.kind = kind, .item = item};
    if (*last)
        **last = added;
    else
        node->exchange.updates = added;
    *last = &added->next;
    return added;
}

tickbox_change *submit(struct node *node, const char *job, const char *key, const char *state,
                       tickbox_instant due)
{
    return change(node, TICKBOX_CHANGE_SUBMIT, ITEM(KEY, job, key, .state = state, .due = due));
}

tickbox_change *cancel(struct node *node, const char *job, const char *key)
{
    return change(node, TICKBOX_CHANGE_CANCEL, ITEM(KEY, job, key, .state = NULL));
}

void finish(struct node *node, const char *job, const char *key)
{
    change(node, TICKBOX_CHANGE_FINISH, ITEM(KEY, job, key, .state = NULL));
}

void set_paused(struct node *node, const char *name, bool paused)
{
    change(node, paused ? TICKBOX_CHANGE_PAUSE : TICKBOX_CHANGE_RESUME,
           (tickbox_item){.job = name});
}

void set_datum(struct node *node, const char *job, const char *name, const char *value)
{
    tickbox_datum *const added = keep(node, sizeof *added);

    *added = (tickbox_datum){NULL, job, name, value};
    *node->last_datum = added;
    node->last_datum = &added->next;
}

tickbox_record *record(struct node *node, const char *job, const char *id, tickbox_outcome outcome,
                       tickbox_instant ended)
{
    tickbox_record *const added = keep(node, sizeof *added);
    tickbox_stored_record *const link = keep(node, sizeof *link);

    *added = (tickbox_record){.job = job, .id = id, .outcome = outcome, .ended = ended};
    link->record = added;
    *node->last_record = link;
    node->last_record = &link->next;
    return added;
}

int attempt(struct node *node, tickbox_instant now)
{
    tb_text_reset(&node->claims);
    tb_text_reset(&node->data);
    tb_text_reset(&node->paused);
    node->claim_count = 0;
    node->exchange.now = now;
    return node->store->exchange(&test_host, node->instance, &node->exchange, &node->error);
}

const char *exchange(struct node *node, tickbox_instant now)
{
    if (attempt(node, now) != 0)
        FAIL("the exchange failed: %s", node->error.message);
    begin_exchange(node);
    return tb_text_string(&node->claims);
}

static struct tb_text *start_showing(struct node *node)
{
    tb_text_reset(&node->shown);
    return &node->shown;
}

static const char *shown(const struct node *node, int status)
{
    return status == 0 ? tb_text_string(&node->shown) : "failed";
}

static void show_record(const tickbox_record *shown_record, void *list)
{
    tb_text_add(next_entry(list), shown_record->id);
}

const char *history(struct node *node, const char *job, size_t limit)
{
    return shown(node, node->store->history(&test_host, node->instance, job, limit, show_record,
                                            start_showing(node), &node->error));
}

static void show_number(struct tb_text *list, const char *label, int64_t number, int64_t absent)
{
    if (number != absent)
        tb_text_format(list, ",%s=%" PRId64, label, number);
}

static void show_summary(const tickbox_summary *job, void *list)
{
    tb_text_add(next_entry(list), job->job);
    if (job->node)
        tb_text_format(list, ",node=%s", job->node);
    if (job->last)
        tb_text_format(list, ",last=%s", job->last->id);
    show_number(list, "success", job->last_success, TICKBOX_NEVER);
    show_number(list, "next", job->next_due, TICKBOX_NEVER);
    show_number(list, "running", (int64_t)job->running, 0);
    show_number(list, "retrying", (int64_t)job->retrying, 0);
    show_number(list, "one_shots", (int64_t)job->one_shots, 0);
}

const char *summary(struct node *node, const char *job)
{
    return shown(node, node->store->summarize(&test_host, node->instance, job, show_summary,
                                              start_showing(node), &node->error));
}

static void show_name(const char *name, void *list)
{
    tb_text_add(next_entry(list), name);
}

const char *paused_names(struct node *node)
{
    return shown(node, node->store->paused(&test_host, node->instance, show_name,
                                           start_showing(node), &node->error));
}

static void show_node(const tickbox_node_status *status, void *list)
{
    CHECK(status->started > 0 && status->seen >= status->started);
    tb_text_format(next_entry(list), "%s%s:%" PRIu64, status->node, status->self ? "*" : "",
                   status->claimed);
}

const char *live_nodes(struct node *node)
{
    return shown(node, node->store->nodes(&test_host, node->instance, show_node,
                                          start_showing(node), &node->error));
}
