/* Held items; see holds.h. */
#include "holds.h"

#include <stdlib.h>

enum { PACK_ITEMS = 96, PACK_BYTES = 3800 };

struct hold {
    struct table_entry by_ticket; /* the hash is the ticket */
    struct table_entry by_key;
    struct pack *pack;
    size_t index;    /* in the pack */
    const char *key; /* or NULL */
    bool superseded;
    size_t size;
    char bytes[]; /* from encode_claim(), and then a copy of the key */
};

struct pack {
    struct pack *next;
    struct pack **link; /* what points to it */
    struct pack *next_changed;
    bool changed;
    int64_t id; /* 0 while it has no row */
    uint64_t node;
    size_t size;
    size_t count;
    struct hold *holds[PACK_ITEMS]; /* NULL for one that has gone */
    char job[];
};

static struct pack *add_pack(struct holds *holds, const char *job, uint64_t node)
{
    const size_t job_size = strlen(job) + 1;
    struct pack *const pack = calloc(1, sizeof *pack + job_size);

    if (!pack) {
        database_fail_memory(holds->database);
        return NULL;
    }
    memcpy(pack->job, job, job_size);
    pack->node = node;
    pack->link = &holds->packs;
    pack->next = holds->packs;
    if (pack->next)
        pack->next->link = &pack->next;
    holds->packs = pack;
    return pack;
}

static void free_pack(struct pack *pack)
{
    *pack->link = pack->next;
    if (pack->next)
        pack->next->link = pack->link;
    free(pack);
}

/* A pack that changes goes second in the list if the first is still taking new items. */
static void mark_changed(struct holds *holds, struct pack *pack)
{
    struct pack **const link =
        pack->id && holds->changed ? &holds->changed->next_changed : &holds->changed;

    if (pack->changed)
        return;
    pack->changed = true;
    pack->next_changed = *link;
    *link = pack;
}

static void add_to_pack(struct holds *holds, struct pack *pack, const tickbox_claim *claim,
                        const char *bytes, size_t size)
{
    const char *const key = claim->item.key;
    const size_t key_size = key ? strlen(key) + 1 : 0;
    struct hold *const hold = malloc(sizeof *hold + size + key_size);

    if (!hold) {
        database_fail_memory(holds->database);
        return;
    }
    *hold = (struct hold){
        .pack = pack, .index = pack->count, .superseded = claim->superseded, .size = size};
    memcpy(hold->bytes, bytes, size);
    pack->holds[pack->count++] = hold;
    pack->size += size;

    if (key)
        hold->key = memcpy(hold->bytes + size, key, key_size);
    if (!table_add(&holds->by_ticket, &hold->by_ticket, claim->item.ticket) ||
        (key && !table_add(&holds->by_key, &hold->by_key, hash_texts(pack->job, key))))
        database_fail_memory(holds->database);
}

static void load_pack(struct holds *holds, sqlite3_stmt *row)
{
    struct database *const database = holds->database;
    const char *const job = database_text(database, row, 1);
    struct decoder items = database_bytes(database, row, 3);
    struct pack *const pack =
        job ? add_pack(holds, job, (uint64_t)sqlite3_column_int64(row, 2)) : NULL;

    if (!pack)
        return;

    pack->id = sqlite3_column_int64(row, 0);
    while (decoder_has_more(&items) && !database->status) {
        const char *const start = items.next;
        tickbox_claim claim;

        decode_claim(&items, &claim, &holds->lists);
        items.failed |= pack->count == PACK_ITEMS;
        if (database_check_buffer(database, &holds->lists) &&
            database_check_decoder(database, &items))
            add_to_pack(holds, pack, &claim, start, (size_t)(items.next - start));
    }
}

void holds_load(struct holds *holds)
{
    if (holds->loaded)
        return;

    sqlite3_stmt *const row =
        database_query(holds->database, "SELECT id, job, node, items FROM holds", NULL);

    while (database_step(holds->database, row))
        load_pack(holds, row);
    holds->loaded = true;
}

void holds_unload(struct holds *holds)
{
    for (struct pack *pack = holds->packs, *next; pack; pack = next) {
        next = pack->next;
        for (size_t i = 0; i < pack->count; i++)
            free(pack->holds[i]);
        free(pack);
    }
    table_free(&holds->by_ticket);
    table_free(&holds->by_key);
    buffer_free(&holds->bytes);
    buffer_free(&holds->lists);
    *holds = (struct holds){.database = holds->database};
}

void holds_add(struct holds *holds, uint64_t node, const tickbox_claim *claim)
{
    struct buffer *const bytes = &holds->bytes;
    struct pack *pack = holds->changed;

    buffer_reset(bytes);
    encode_claim(bytes, claim);
    if (!database_check_buffer(holds->database, bytes))
        return;

    if (!pack || pack->id || pack->node != node || pack->count == PACK_ITEMS ||
        pack->size + bytes->size > PACK_BYTES || strcmp(pack->job, claim->item.job) != 0)
        pack = add_pack(holds, claim->item.job, node);
    if (!pack)
        return;
    mark_changed(holds, pack);
    add_to_pack(holds, pack, claim, bytes->bytes, bytes->size);
}

void holds_replace(struct holds *holds, struct hold *hold, uint64_t node,
                   const tickbox_claim *claim)
{
    holds_add(holds, node, claim);
    holds_delete(holds, hold);
}

void holds_delete(struct holds *holds, struct hold *hold)
{
    /* After a failure the tables may be incomplete. holds_unload() frees the hold then. */
    if (holds->database->status)
        return;

    table_remove(&holds->by_ticket, &hold->by_ticket);
    if (hold->key)
        table_remove(&holds->by_key, &hold->by_key);
    hold->pack->holds[hold->index] = NULL;
    mark_changed(holds, hold->pack);
    free(hold);
}

void holds_supersede(struct holds *holds, struct hold *hold)
{
    hold->superseded = true;
    encode_superseded(hold->bytes);
    mark_changed(holds, hold->pack);
}

struct hold *holds_find_ticket(const struct holds *holds, uint64_t ticket)
{
    struct table_entry *const entry = table_find(&holds->by_ticket, ticket, NULL);

    return entry ? CONTAINER(entry, struct hold, by_ticket) : NULL;
}

struct hold *holds_find(const struct holds *holds, const char *job, uint64_t ticket)
{
    struct hold *const hold = holds_find_ticket(holds, ticket);

    return hold && strcmp(hold->pack->job, job) == 0 ? hold : NULL;
}

struct hold *holds_find_key(const struct holds *holds, const char *job, const char *key)
{
    const uint64_t hash = hash_texts(job, key);

    for (struct table_entry *entry = NULL; (entry = table_find(&holds->by_key, hash, entry));) {
        struct hold *const hold = CONTAINER(entry, struct hold, by_key);

        if (strcmp(hold->key, key) == 0 && strcmp(hold->pack->job, job) == 0)
            return hold;
    }
    return NULL;
}

void holds_list_others(const struct holds *holds, uint64_t node, struct buffer *tickets)
{
    for (const struct pack *pack = holds->packs; pack; pack = pack->next) {
        for (size_t i = 0; pack->node != node && i < pack->count; i++) {
            if (pack->holds[i])
                buffer_add(tickets, &pack->holds[i]->by_ticket.hash, sizeof(uint64_t));
        }
    }
}

uint64_t hold_node(const struct hold *hold)
{
    return hold->pack->node;
}

bool hold_is_superseded(const struct hold *hold)
{
    return hold->superseded;
}

tickbox_claim holds_claim(struct holds *holds, const struct hold *hold)
{
    struct decoder bytes = decoder_of(hold->bytes, hold->size);
    tickbox_claim claim = {.item.job = hold->pack->job};

    decode_claim(&bytes, &claim, &holds->lists);
    database_check_buffer(holds->database, &holds->lists);
    return claim;
}

/* Frees the pack if it is empty. */
static void write_or_free_pack(struct holds *holds, struct pack *pack)
{
    struct database *const database = holds->database;
    struct buffer *const bytes = &holds->bytes;

    buffer_reset(bytes);
    for (size_t i = 0; i < pack->count; i++) {
        if (pack->holds[i])
            buffer_add(bytes, pack->holds[i]->bytes, pack->holds[i]->size);
    }
    if (!database_check_buffer(database, bytes))
        return;

    pack->changed = false;
    if (bytes->size == 0) {
        database_run(database, "DELETE FROM holds WHERE id = ?1", WITH(NUMBER(pack->id)));
        free_pack(pack);
    } else if (pack->id) {
        database_run(database, "UPDATE OR FAIL holds SET items = ?2 WHERE id = ?1",
                     WITH(NUMBER(pack->id), BYTES(bytes->bytes, bytes->size)));
    } else if (database_run(
                   database, "INSERT OR FAIL INTO holds VALUES (NULL, ?1, ?2, ?3)",
                   WITH(TEXT(pack->job), NUMBER(pack->node), BYTES(bytes->bytes, bytes->size)))) {
        pack->id = sqlite3_last_insert_rowid(database->handle);
    }
}

void holds_write(struct holds *holds)
{
    while (holds->changed) {
        struct pack *const pack = holds->changed;

        holds->changed = pack->next_changed;
        write_or_free_pack(holds, pack);
    }
}

/* An item that a read has selected, with the place of its bytes among those that it has copied. */
struct selected {
    tickbox_instant due;
    uint64_t ticket;
    size_t offset;
};

static int compare_selected(const void *left, const void *right)
{
    const struct selected *const a = left;
    const struct selected *const b = right;

    return a->due != b->due ? COMPARE(a->due, b->due) : COMPARE(a->ticket, b->ticket);
}

static bool selects(const tickbox_item_query *query, const tickbox_item *item)
{
    if (query->key)
        return item->key && strcmp(item->key, query->key) == 0;
    return item->due > query->after_due ||
           (item->due == query->after_due && item->ticket > query->after_ticket);
}

void holds_read(struct database *database, const tickbox_item_query *query, size_t limit,
                tickbox_item_reader *read, void *argument)
{
    sqlite3_stmt *const row =
        database_query(database, "SELECT items FROM holds WHERE job = ?1", WITH(TEXT(query->job)));
    tickbox_claim claim = {.item.job = query->job};
    struct buffer selection = {0};
    struct buffer copies = {0};
    struct buffer lists = {0};

    while (database_step(database, row)) {
        for (struct decoder items = database_bytes(database, row, 0); decoder_has_more(&items);) {
            const char *const start = items.next;

            decode_claim(&items, &claim, &lists);
            if (!database_check_buffer(database, &lists) ||
                !database_check_decoder(database, &items) || !selects(query, &claim.item))
                continue;

            const struct selected item = {claim.item.due, claim.item.ticket,
                                          buffer_add(&copies, start, (size_t)(items.next - start))};

            buffer_add(&selection, &item, sizeof item);
        }
    }
    database_check_buffer(database, &selection);
    database_check_buffer(database, &copies);

    struct selected *const items = selection.bytes;
    const size_t count = selection.size / sizeof *items;

    if (count > 1)
        qsort(items, count, sizeof *items, compare_selected);
    for (size_t i = 0; i < count && i < limit && !database->status; i++) {
        struct decoder bytes =
            decoder_of((char *)copies.bytes + items[i].offset, copies.size - items[i].offset);

        decode_claim(&bytes, &claim, &lists);
        database_check_host(database, read(&claim, argument));
    }
    buffer_free(&selection);
    buffer_free(&copies);
    buffer_free(&lists);
}
