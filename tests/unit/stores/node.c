/* A small host for store plugins; see node.h. */
#include "node.h"

#include "node_news.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static char log_text[4096];

static void write_log(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

static void write_log(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
{
    const size_t length = strlen(log_text);
    va_list arguments;

    (void)host;
    (void)level;
    va_start(arguments, format);
    (void)vsnprintf(log_text + length, sizeof log_text - length, format, arguments);
    va_end(arguments);
}

const char *logged(void)
{
    static char taken[sizeof log_text];

    memcpy(taken, log_text, sizeof taken);
    log_text[0] = '\0';
    return taken;
}

const tickbox_host test_host = {
    .abi_version = TICKBOX_ABI_VERSION, .size = sizeof test_host, .log = write_log};

/* ---- A node's life ------------------------------------------------------------------------- */

static const tickbox_plugin *load_plugin(struct node *node)
{
    const char *const build = getenv("TEST_BUILD_DIR");
    const tickbox_plugin *(*describe_plugin)(void);
    void *const library =
        dlopen(node_format(node, "%s/plugins/stores/.libs/%s.so", build ? build : ".", store_name),
               RTLD_NOW);

    REQUIRE(library);
    *(void **)&describe_plugin = dlsym(library, "tickbox_plugin_describe");
    REQUIRE(describe_plugin);
    return describe_plugin();
}

void *node_option(struct node *node, const char *name)
{
    for (const tickbox_option *option = node->plugin->options; option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return (char *)node->instance + option->offset;
    }
    return NULL;
}

static void begin_exchange(struct node *node)
{
    const struct node_memory *const memory = node->memory;

    node->exchange = (tickbox_exchange){
        .node = node->exchange.node,
        .sequence = node->exchange.sequence + 1,
        .timeout = TICKBOX_MINUTE,
        .now = node->exchange.now,
        .updates = memory->updates,
        .requests = node->memory->requests,
        .facts = memory->facts,
        .records = memory->record_list,
        .takes = memory->takes,
        .revisit = node->exchange.revisit,
        .store_time = node->exchange.store_time,
    };
}

void node_renew(struct node *node)
{
    REQUIRE(getrandom(&node->exchange.node, sizeof(uint64_t), 0) == sizeof(uint64_t));
    node->exchange.sequence = 0;
    begin_exchange(node);
}

struct node *node_new(void)
{
    struct node *const node = calloc(1, sizeof *node);

    REQUIRE(node);
    node->memory = calloc(1, sizeof *node->memory);
    REQUIRE(node->memory);
    node->claims = node->memory->claims;
    node->plugin = load_plugin(node);
    node->store = node->plugin->functions;
    node->instance = node_keep(node, node->plugin->instance_size);
    node->traits.lease = TICKBOX_FOREVER;
    node->news = node_news;
    node_renew(node);

    tickbox_duration *const lease = node_option(node, "lease");

    *(const char **)node_option(node, store_option) = store_location();
    *(tickbox_duration *)node_option(node, "keep_history") = KEEP_HISTORY;
    *(int64_t *)node_option(node, "max_history_size") = INT64_C(1) << 30;
    if (lease)
        *lease = TICKBOX_HOUR;
    return node;
}

int node_try_open(struct node *node, const char *name, bool read_only)
{
    REQUIRE(node->store->version == TICKBOX_STORE_VERSION);
    REQUIRE(!node->plugin->init ||
            node->plugin->init(&test_host, node->instance, "store", &node->error) == 0);
    return node->store->open(&test_host, node->instance, name,
                             read_only ? TICKBOX_STORE_TO_READ : TICKBOX_STORE_TO_RUN,
                             &node->traits, &node->error);
}

struct node *node_open(const char *name)
{
    struct node *const node = node_new();

    if (node_try_open(node, name, false) != 0 || look(node) != 0)
        check_abandon(node->error.message, __FILE__, __LINE__);
    return node;
}

struct node *node_open_empty(void)
{
    store_wipe();
    return node_open("one");
}

struct node *node_restart(struct node *node)
{
    const tickbox_instant now = node->exchange.now;

    node_close(node);
    node = node_open("one");
    node->exchange.now = now;
    return node;
}

void node_close(struct node *node)
{
    node->plugin->destroy(&test_host, node->instance);
    for (struct kept *kept = node->memory->kept, *next; kept; kept = next) {
        next = kept->next;
        free(kept);
    }
    tb_text_free(&node->claimed);
    tb_text_free(&node->answers);
    tb_text_free(&node->refused);
    tb_text_free(&node->superseded);
    tb_text_free(&node->live);
    tb_text_free(&node->memory->shown);
    free(node->memory);
    free(node);
}

/* ---- Exchanges ----------------------------------------------------------------------------- */

static size_t next_place(size_t *count)
{
    REQUIRE(*count < PLENTY);
    return (*count)++;
}

tickbox_request *request(struct node *node, tickbox_request_kind kind, const char *job,
                         const char *key)
{
    const size_t place = next_place(&node->exchange.request_count);
    tickbox_request *const added = &node->memory->requests[place];

    *added = (tickbox_request){
        .item = {.job = job, .lane = TICKBOX_LANE_KEYS, .key = key, .state = ""},
        .kind = kind,
        .tag = place + 1,
    };
    return added;
}

tickbox_request *submit(struct node *node, const char *job, const char *key, tickbox_instant due)
{
    tickbox_request *const added = request(node, TICKBOX_REQUEST_SUBMIT, job, key);

    added->item.due = due;
    return added;
}

tickbox_request *submit_to(struct node *node, const char *job, const char *lane,
                           tickbox_instant due)
{
    tickbox_request *const added = submit(node, job, NULL, due);

    added->item.lane = lane;
    return added;
}

tickbox_request *cancel(struct node *node, const char *job, const char *key)
{
    return request(node, TICKBOX_REQUEST_CANCEL, job, key);
}

tickbox_fact *set_fact(struct node *node, const char *job, const char *name, const char *value)
{
    tickbox_fact *const added = &node->memory->facts[next_place(&node->exchange.fact_count)];

    *added = (tickbox_fact){.job = job, .name = name, .value = value, .next = TICKBOX_NEVER};
    return added;
}

tickbox_take *take(struct node *node, const char *job, const char *lane, size_t count)
{
    tickbox_take *const added = &node->memory->takes[next_place(&node->exchange.take_count)];

    *added = (tickbox_take){job, lane, TICKBOX_NEVER - 1, count, TICKBOX_HOLD_PERMITTED, 0, 0};
    return added;
}

tickbox_item *update(struct node *node, tickbox_update_kind kind, tickbox_item item)
{
    tickbox_update *const added = &node->memory->updates[next_place(&node->exchange.update_count)];

    *added = (tickbox_update){item, kind};
    if (kind == TICKBOX_UPDATE_FINISH)
        added->item = (tickbox_item){.job = item.job, .key = item.key, .ticket = item.ticket};
    return &added->item;
}

tickbox_record *record(struct node *node, const char *job, const char *id, tickbox_outcome outcome,
                       tickbox_instant ended)
{
    const size_t place = next_place(&node->exchange.record_count);
    tickbox_record *const added = &node->memory->records[place];

    *added = (tickbox_record){.id = id,
                              .job = job,
                              .planned = ended,
                              .started = ended,
                              .ended = ended,
                              .count = 1,
                              .outcome = outcome,
                              .attempt = 1,
                              .exit_status = -1};
    node->memory->record_list[place] = added;
    return added;
}

int attempt(struct node *node)
{
    static const char *const answers[] = {"done", "nothing", "again"};
    tickbox_exchange *const next = &node->exchange;

    news_begin(node);
    for (size_t i = 0; i < next->request_count; i++)
        next->requests[i].answer = TICKBOX_ANSWER_DONE;

    const int status =
        node->store->exchange(&test_host, node->instance, next, &node->news, &node->error);

    for (size_t i = 0; i < next->request_count; i++)
        tb_text_add(next_entry(&node->answers), answers[next->requests[i].answer]);
    return news_end(node, status);
}

const char *exchange(struct node *node)
{
    if (attempt(node) != 0)
        check_abandon(node->error.message, __FILE__, __LINE__);
    begin_exchange(node);
    return tb_text_string(&node->claimed);
}

size_t settle(struct node *node)
{
    size_t count = 0;

    do {
        exchange(node);
        REQUIRE(++count < PLENTY);
    } while (node->exchange.revisit <= TICKBOX_SECOND);
    return count;
}

int look(struct node *node)
{
    news_begin(node);
    return news_end(node, node->store->look(&test_host, node->instance, &node->news, &node->error));
}

tickbox_item hold_key(struct node *node, const char *job, const char *key, tickbox_hold hold)
{
    submit(node, job, key, 1);
    take(node, job, TICKBOX_LANE_KEYS, 1)->hold =
        hold == TICKBOX_HOLD_RUNNING ? TICKBOX_HOLD_WAITING : hold;
    exchange(node);
    REQUIRE(node->claim_count == 1 && strcmp(node->claims[0].item.key, key) == 0);

    const tickbox_item item = node->claims[0].item;

    if (hold == TICKBOX_HOLD_RUNNING) {
        update(node, TICKBOX_UPDATE_RUNNING, item);
        exchange(node);
    }
    return item;
}

static void check_pairs(const char *const *actual, const char *const *expected)
{
    if (!CHECK_INT(actual != NULL, expected != NULL) || !actual || !expected)
        return;
    for (; *actual && *expected; actual++, expected++)
        CHECK_TEXT(*actual, *expected);
    CHECK(!*actual && !*expected);
}

void check_item(const tickbox_item *actual, const tickbox_item *expected)
{
    CHECK_TEXT(actual->job, expected->job);
    CHECK_TEXT(actual->lane, expected->lane);
    CHECK_TEXT(actual->key, expected->key);
    CHECK_TEXT(actual->state, expected->state);
    check_pairs(actual->data, expected->data);
    check_pairs(actual->schedule, expected->schedule);
    CHECK_INT(actual->id, expected->id);
    CHECK_INT(actual->due, expected->due);
    CHECK_INT(actual->relative, expected->relative);
}
