/* A small host for store plugins; see node.h. */
#include "node.h"

#include "util/basics.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

struct kept {
    struct kept *next;
    max_align_t bytes[];
};

/* A fact or a lane. */
struct entry {
    const char *name;
    const char *text; /* NULL if it has gone */
};

struct entries {
    struct entry list[PLENTY];
    size_t count;
};

struct copy {
    struct entries facts;
    struct entries lanes;
};

struct node_memory {
    struct kept *kept;
    tickbox_update updates[PLENTY];
    tickbox_request requests[PLENTY];
    tickbox_fact facts[PLENTY];
    tickbox_take takes[PLENTY];
    tickbox_record records[PLENTY];
    const tickbox_record *record_list[PLENTY];
    tickbox_claim claims[2 * PLENTY];
    struct copy copy;
    struct copy draft; /* the copy, with what the call in progress has reported */
    struct tb_text shown;
};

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

/* ---- Memory and lists ---------------------------------------------------------------------- */

static void *keep(struct node *node, size_t size)
{
    struct kept *const kept = calloc(1, sizeof *kept + size);

    REQUIRE(kept);
    kept->next = node->memory->kept;
    node->memory->kept = kept;
    return kept->bytes;
}

static const char *keep_text(struct node *node, const char *text)
{
    return text ? memcpy(keep(node, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

static const char *const *keep_pairs(struct node *node, const char *const *pairs)
{
    size_t count = 0;

    if (!pairs)
        return NULL;
    while (pairs[count])
        count++;

    const char **const copy = keep(node, (count + 1) * sizeof *copy);

    for (size_t i = 0; i < count; i++)
        copy[i] = keep_text(node, pairs[i]);
    return copy;
}

static tickbox_claim keep_claim(struct node *node, tickbox_claim claim)
{
    claim.item.job = keep_text(node, claim.item.job);
    claim.item.lane = keep_text(node, claim.item.lane);
    claim.item.key = keep_text(node, claim.item.key);
    claim.item.state = keep_text(node, claim.item.state);
    claim.item.data = keep_pairs(node, claim.item.data);
    claim.item.schedule = keep_pairs(node, claim.item.schedule);
    return claim;
}

const char *node_format(struct node *node, const char *format, ...)
{
    struct tb_text text = {0};
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&text, format, arguments);
    va_end(arguments);

    const char *const copy = keep_text(node, tb_text_string(&text));

    tb_text_free(&text);
    return copy;
}

static struct tb_text *next_entry(struct tb_text *list)
{
    if (list->length)
        tb_text_add(list, ", ");
    return list;
}

void describe(struct tb_text *list, const tickbox_claim *claim)
{
    static const char *const holds[] = {" in ", "", " waiting", " running"};
    const tickbox_item *const item = &claim->item;

    tb_text_format(next_entry(list), "%s/%s@%" PRId64 "%s%s%s%s%s%s", item->job,
                   item->key ? item->key : "-", item->due, *item->state ? "=" : "", item->state,
                   holds[claim->hold], claim->hold == TICKBOX_HOLD_NONE ? item->lane : "",
                   claim->adopted ? " adopted" : "", claim->superseded ? " superseded" : "");
}

/* ---- News ---------------------------------------------------------------------------------- */

static struct node *node_of(tickbox_news *news)
{
    return TB_CONTAINER(news, struct node, news);
}

static int result_of(tickbox_news *news, const char *callback)
{
    const char *const failing = node_of(news)->failing;

    return failing && strcmp(failing, callback) == 0 ? -ENOMEM : 0;
}

static void set_entry(struct entries *entries, struct entry entry)
{
    size_t i = 0;

    while (i < entries->count && strcmp(entries->list[i].name, entry.name) != 0)
        i++;
    REQUIRE(i < PLENTY);
    entries->list[i] = entry;
    entries->count += i == entries->count;
}

static int note_reset(tickbox_news *news)
{
    struct node *const node = node_of(news);

    CHECK_INT(node->news_count, 0);
    node->memory->draft.facts.count = node->memory->draft.lanes.count = 0;
    node->was_reset = true;
    return result_of(news, "reset");
}

static int note_fact(tickbox_news *news, const tickbox_fact *fact)
{
    struct node *const node = node_of(news);
    const char *const name = node_format(node, "%s/%s=", fact->job, fact->name);

    set_entry(&node->memory->draft.facts, (struct entry){name, keep_text(node, fact->value)});
    node->news_count++;
    return result_of(news, "fact");
}

static int note_lane(tickbox_news *news, const tickbox_lane *lane)
{
    struct node *const node = node_of(news);
    const char *const name = node_format(node, "%s/%s:", lane->job, lane->name);
    const char *const text =
        node_format(node, "%" PRIu64 "@%" PRId64, lane->count, lane->first_due);

    CHECK(lane->count > 0 || lane->first_due == TICKBOX_NEVER);
    set_entry(&node->memory->draft.lanes, (struct entry){name, lane->count ? text : NULL});
    node->news_count++;
    return result_of(news, "lane");
}

static int note_node(tickbox_news *news, uint64_t id, const tickbox_node_status *status)
{
    struct node *const node = node_of(news);

    tb_text_format(next_entry(&node->live), "%s:%" PRIu64 "%s", status->node, status->claimed,
                   id == node->exchange.node ? "*" : "");
    return result_of(news, "node");
}

static int note_refused(tickbox_news *news, size_t group)
{
    tb_text_format(next_entry(&node_of(news)->refused), "%zu", group);
    return result_of(news, "refused");
}

static int note_claimed(tickbox_news *news, const tickbox_claim *claim)
{
    struct node *const node = node_of(news);

    REQUIRE(node->claim_count < TB_COUNT(node->memory->claims));
    node->claims[node->claim_count++] = keep_claim(node, *claim);
    describe(&node->claimed, claim);
    return result_of(news, "claimed");
}

static int note_superseded(tickbox_news *news, const char *job, const char *key, uint64_t ticket)
{
    CHECK(ticket > 0);
    tb_text_format(next_entry(&node_of(news)->superseded), "%s/%s", job, key);
    return result_of(news, "superseded");
}

static void assign_entries(struct entries *to, const struct entries *from)
{
    memcpy(to->list, from->list, from->count * sizeof *from->list);
    to->count = from->count;
}

static void assign_copy(struct copy *to, const struct copy *from)
{
    assign_entries(&to->facts, &from->facts);
    assign_entries(&to->lanes, &from->lanes);
}

static void begin_call(struct node *node)
{
    struct tb_text *const lists[] = {&node->claimed, &node->answers, &node->refused,
                                     &node->superseded, &node->live};

    for (size_t i = 0; i < TB_COUNT(lists); i++) {
        tb_text_reset(lists[i]);
        tb_text_add(lists[i], "");
    }
    node->claim_count = node->news_count = 0;
    node->was_reset = false;
    assign_copy(&node->memory->draft, &node->memory->copy);
}

static int end_call(struct node *node, int status)
{
    if (status == 0)
        assign_copy(&node->memory->copy, &node->memory->draft);
    return status;
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const struct entry *)left)->name, ((const struct entry *)right)->name);
}

static const char *show_entries(struct node *node, struct entries *entries)
{
    struct tb_text *const shown = &node->memory->shown;

    tb_text_reset(shown);
    qsort(entries->list, entries->count, sizeof *entries->list, compare_entries);
    for (size_t i = 0; i < entries->count; i++) {
        if (entries->list[i].text)
            tb_text_format(next_entry(shown), "%s%s", entries->list[i].name, entries->list[i].text);
    }
    return keep_text(node, tb_text_string(shown));
}

const char *facts(struct node *node)
{
    return show_entries(node, &node->memory->copy.facts);
}

const char *lanes(struct node *node)
{
    return show_entries(node, &node->memory->copy.lanes);
}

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
    node->instance = keep(node, node->plugin->instance_size);
    node->traits.lease = TICKBOX_FOREVER;
    node->news = (tickbox_news){note_reset,   note_fact,    note_lane,      note_node,
                                note_refused, note_claimed, note_superseded};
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
    REQUIRE(node->plugin->init(&test_host, node->instance, "store", &node->error) == 0);
    return node->store->open(&test_host, node->instance, name, read_only, &node->traits,
                             &node->error);
}

struct node *node_open(const char *name)
{
    struct node *const node = node_new();

    if (node_try_open(node, name, false) != 0 || look(node) != 0) {
        FAIL("%s", node->error.message);
        REQUIRE(!"the store opens");
    }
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

    *added = (tickbox_take){job, lane, TICKBOX_NEVER - 1, count, TICKBOX_HOLD_PERMITTED, 0};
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

    begin_call(node);
    for (size_t i = 0; i < next->request_count; i++)
        next->requests[i].answer = TICKBOX_ANSWER_DONE;

    const int status =
        node->store->exchange(&test_host, node->instance, next, &node->news, &node->error);

    for (size_t i = 0; i < next->request_count; i++)
        tb_text_add(next_entry(&node->answers), answers[next->requests[i].answer]);
    return end_call(node, status);
}

const char *exchange(struct node *node)
{
    if (attempt(node) != 0) {
        FAIL("%s", node->error.message);
        REQUIRE(!"the exchange succeeds");
    }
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
    begin_call(node);
    return end_call(node, node->store->look(&test_host, node->instance, &node->news, &node->error));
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

/* ---- Reads --------------------------------------------------------------------------------- */

static int note_record(const tickbox_record *shown, uint64_t position, void *argument)
{
    struct node *const node = argument;
    tickbox_record *const last = &node->last_record;
    const char **const texts[] = {&last->id,      &last->job,      &last->key,
                                  &last->trigger, &last->executor, &last->thread,
                                  &last->node,    &last->cause,    &last->output};

    CHECK(node->read_count++ == 0 || position < node->last_position);
    node->last_position = position;
    *last = *shown;
    for (size_t i = 0; i < TB_COUNT(texts); i++)
        *texts[i] = keep_text(node, *texts[i]);
    tb_text_add(next_entry(&node->memory->shown), shown->id ? shown->id : "-");
    return result_of(&node->news, "read");
}

static int note_item(const tickbox_claim *claim, void *argument)
{
    struct node *const node = argument;

    node->read_count++;
    node->last_item = keep_claim(node, *claim);
    describe(&node->memory->shown, claim);
    return result_of(&node->news, "read");
}

static void begin_read(struct node *node)
{
    tb_text_reset(&node->memory->shown);
    node->read_count = 0;
}

static const char *end_read(struct node *node, int status)
{
    return status == 0 ? keep_text(node, tb_text_string(&node->memory->shown)) : "failed";
}

const char *records(struct node *node, tickbox_record_query query)
{
    query.before = query.before ? query.before : UINT64_MAX;
    query.limit = query.limit ? query.limit : SIZE_MAX;
    begin_read(node);
    return end_read(node, node->store->read_records(&test_host, node->instance, &query, note_record,
                                                    node, &node->error));
}

const char *items(struct node *node, tickbox_item_query query)
{
    query.limit = query.limit ? query.limit : SIZE_MAX;
    begin_read(node);
    return end_read(node, node->store->read_items(&test_host, node->instance, &query, note_item,
                                                  node, &node->error));
}
