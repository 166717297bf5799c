/* What the small host keeps and shows of a store's news and reads; see node.h. */
#include "node_news.h"

#include "util/basics.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Memory and lists ---------------------------------------------------------------------- */

void *node_keep(struct node *node, size_t size)
{
    struct kept *const kept = calloc(1, sizeof *kept + size);

    REQUIRE(kept);
    kept->next = node->memory->kept;
    node->memory->kept = kept;
    return kept->bytes;
}

static const char *keep_text(struct node *node, const char *text)
{
    return text ? memcpy(node_keep(node, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

static const char *const *keep_pairs(struct node *node, const char *const *pairs)
{
    size_t count = 0;

    if (!pairs)
        return NULL;
    while (pairs[count])
        count++;

    const char **const copy = node_keep(node, (count + 1) * sizeof *copy);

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

struct tb_text *next_entry(struct tb_text *list)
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

const tickbox_news node_news = {note_reset,   note_fact,    note_lane,      note_node,
                                note_refused, note_claimed, note_superseded};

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

void news_begin(struct node *node)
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

int news_end(struct node *node, int status)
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
