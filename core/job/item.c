/*
 * Work as the state of a store's item. Stores keep this text, so every release must read it.
 *
 * Each field ends with a space. A number is decimal; a string is its length, a colon and its bytes,
 * and an empty one stands for none. Format 1 is:
 *
 *     1 due flags nominal previous anchor fired rhythm id cause origin
 *     number-of-pairs {pair}...
 *     number-of-attempts {id planned due number failures running}...
 */
#include "job/durable.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1, DECIMAL = 10 };

static void write_string(struct tb_text *state, const char *string)
{
    tb_text_format(state, "%zu:%s ", string ? strlen(string) : 0, string ? string : "");
}

static void write_firing(struct tb_text *state, const struct tb_firing *firing, size_t attempts)
{
    const char *const *const pairs = tb_pairs_all(firing->data);
    size_t count = 0;

    tb_text_format(state, "%d %" PRId64 " %u %" PRId64 " %" PRId64 " %" PRId64 " ", FORMAT,
                   firing->due, firing->flags, firing->nominal, firing->previous, firing->anchor);
    tb_text_format(state, "%" PRId64 " %" PRId64 " %" PRId64 " ", (int64_t)firing->fired,
                   (int64_t)firing->phase_hash, (int64_t)firing->id);
    write_string(state, firing->cause);
    write_string(state, firing->origin);

    while (pairs[count])
        count++;
    tb_text_format(state, "%zu ", count);
    for (size_t i = 0; i < count; i++)
        write_string(state, pairs[i]);
    tb_text_format(state, "%zu ", attempts);
}

tickbox_item tb_item_of_firing(const char *job, tickbox_item_kind kind, const char *name,
                               const struct tb_firing *firing, struct tb_text *state)
{
    write_firing(state, firing, 0);
    return (tickbox_item){job, name, tb_text_string(state), firing->due, kind, firing->flags, 0};
}

tickbox_item tb_item_of_work(const struct tb_work *work, struct tb_text *state)
{
    const struct tb_attempt *const retry = tb_work_next_retry(work);
    tickbox_item item = {
        .job = work->job->name,
        .name = work->name,
        .due = retry ? retry->due : work->next.due,
        .kind = work->kind,
        .flags = work->next.flags | (retry ? TICKBOX_ITEM_RETRYING | TICKBOX_ITEM_RELATIVE : 0U),
        .priority = work->trigger ? work->trigger->priority : 0,
    };
    size_t attempts = 0;

    /* The store may have its trigger in another form by now: whoever claims it next will see. */
    if (work->kind == TICKBOX_ITEM_TRIGGER && (!work->trigger || work->outdated)) {
        item.flags |= TICKBOX_ITEM_OUTDATED | TICKBOX_ITEM_URGENT |
                      (work->trigger ? 0U : TICKBOX_ITEM_REMOVED);
        item.due = tickbox_scheduler_now(work->job->jobs->scheduler);
    }

    TB_LIST_EACH (link, &work->attempts)
        attempts++;
    write_firing(state, &work->next, attempts);

    TB_LIST_EACH (link, &work->attempts) {
        const struct tb_attempt *const attempt = tb_attempt_at(link);

        tb_text_format(state, "%" PRId64 " %" PRId64 " %" PRId64 " %u %u %d ", (int64_t)attempt->id,
                       attempt->planned, attempt->due, attempt->number, attempt->failures,
                       attempt->running);

        /* Should this node die, the item is due at once, for another to recover. */
        if (attempt->running) {
            item.flags |= TICKBOX_ITEM_RUNNING;
            item.due = TB_MIN(item.due, attempt->planned);
        }
    }
    item.state = tb_text_string(state);
    return item;
}

/* Reads a copy of the state, in which it ends the strings. It remembers the first failure. */
struct reader {
    char *next;
    const char *end;
    int result;
};

static int64_t read_until(struct reader *reader, char separator)
{
    char *end;
    const int64_t number = strtoll(reader->next, &end, DECIMAL);

    if (reader->result == 0 && (end == reader->next || *end != separator))
        reader->result = -EINVAL;
    if (reader->result < 0)
        return 0;
    reader->next = end + 1;
    return number;
}

static int64_t read_number(struct reader *reader)
{
    return read_until(reader, ' ');
}

/* A count of things that follow, which cannot be more than the bytes that do. */
static size_t read_count(struct reader *reader, char separator)
{
    const int64_t count = read_until(reader, separator);

    if (count == 0 || (count > 0 && count < reader->end - reader->next))
        return (size_t)count;
    reader->result = -EINVAL;
    return 0;
}

static const char *read_string(struct reader *reader)
{
    const size_t length = read_count(reader, ':');
    char *const string = reader->next;

    if (reader->result == 0 && string[length] != ' ')
        reader->result = -EINVAL;
    if (reader->result < 0)
        return NULL;
    string[length] = '\0';
    reader->next += length + 1;
    return length > 0 ? string : NULL;
}

static struct tb_pairs *read_pairs(struct reader *reader)
{
    const size_t count = read_count(reader, ' ');
    struct tb_pairs *pairs = NULL;

    if (count == 0)
        return NULL;

    const char **const strings = calloc(count + 1, sizeof *strings);
    if (!strings)
        reader->result = -ENOMEM;
    for (size_t i = 0; i < count && reader->result == 0; i++)
        strings[i] = read_string(reader);
    if (reader->result == 0)
        reader->result = tb_pairs_new(NULL, strings, &pairs);
    free(strings);
    return pairs;
}

static void read_firing(struct reader *reader, struct tb_firing *firing)
{
    if (read_number(reader) != FORMAT)
        reader->result = -EINVAL;
    firing->due = read_number(reader);
    firing->flags = (unsigned)read_number(reader);
    firing->nominal = read_number(reader);
    firing->previous = read_number(reader);
    firing->anchor = read_number(reader);
    firing->fired = (uint64_t)read_number(reader);
    firing->phase_hash = (uint64_t)read_number(reader);
    firing->id = (uint64_t)read_number(reader);
    firing->cause = read_string(reader);
    firing->origin = read_string(reader);
    firing->data = read_pairs(reader);
}

static void read_attempts(struct reader *reader, struct tb_work *work)
{
    for (size_t left = read_count(reader, ' '); left > 0 && reader->result == 0; left--) {
        struct tb_attempt *const attempt = calloc(1, sizeof *attempt);

        if (!attempt) {
            reader->result = -ENOMEM;
            return;
        }
        attempt->id = (uint64_t)read_number(reader);
        attempt->planned = read_number(reader);
        attempt->due = read_number(reader);
        attempt->number = (unsigned)read_number(reader);
        attempt->failures = (unsigned)read_number(reader);
        attempt->running = read_number(reader) != 0;
        tb_list_append(&work->attempts, &attempt->link);
    }
}

int tb_item_to_work(const tickbox_item *item, struct tb_work **result)
{
    char *const copy = strdup(item->state);
    struct tb_firing firing = {0};
    struct tb_work *work = NULL;

    if (!copy)
        return -ENOMEM;

    struct reader reader = {copy, copy + strlen(copy), 0};
    read_firing(&reader, &firing);
    if (reader.result == 0) {
        work = tb_work_new(item->kind, item->name, &firing);
        if (work)
            read_attempts(&reader, work);
        else
            reader.result = -ENOMEM;
    }
    tb_pairs_unref(firing.data);
    free(copy);

    if (reader.result == 0)
        *result = work;
    else if (work)
        tb_work_free(work);
    return reader.result;
}
