/* Reading the `reply` of sql/exchange.sql, and reporting it to the host. */
#include "reply.h"

#include "rows.h"

#include <errno.h>
#include <stdlib.h>

static const char *const standings[] = {
    [STANDING_GONE] = "gone",
    [STANDING_CURRENT] = "current",
    [STANDING_BEHIND] = "behind",
};

static const char *const answer_kinds[] = {
    [TICKBOX_ANSWER_DONE] = "done",
    [TICKBOX_ANSWER_NOTHING] = "nothing",
    [TICKBOX_ANSWER_AGAIN] = "again",
};

/* Each of these reports the elements of one array, and returns the host's first failure. */

static int report_facts(const struct reply *reply, struct reader facts)
{
    int status = 0;

    while (status == 0 && has_more(&facts)) {
        struct reader fields = get_row(&facts);
        tickbox_fact fact = {0};

        fact.job = get_string(&fields);
        fact.name = get_string(&fields);
        fact.value = get_string(&fields);
        fact.status = get_string(&fields);
        fact.next = get_number(&fields);
        status = reply->news->fact(reply->news, &fact);
    }
    return status;
}

static int report_lanes(const struct reply *reply, struct reader lanes)
{
    int status = 0;

    while (status == 0 && has_more(&lanes)) {
        struct reader fields = get_row(&lanes);
        tickbox_lane lane;

        lane.job = get_string(&fields);
        lane.name = get_string(&fields);
        lane.count = (uint64_t)get_number(&fields);
        lane.first_due = get_number(&fields);
        status = reply->news->lane(reply->news, &lane);
    }
    return status;
}

static int report_nodes(const struct reply *reply, struct reader nodes)
{
    int status = 0;

    while (status == 0 && !reply->without_nodes && has_more(&nodes)) {
        struct reader fields = get_row(&nodes);
        const uint64_t id = (uint64_t)get_number(&fields);
        tickbox_node_status node = {.self = id == reply->self};

        node.node = get_string(&fields);
        node.started = get_number(&fields);
        node.seen = get_number(&fields);
        node.claimed = (uint64_t)get_number(&fields);
        status = reply->news->node(reply->news, id, &node);
    }
    return status;
}

static int report_refusals(const struct reply *reply, struct reader groups)
{
    int status = 0;

    while (status == 0 && has_more(&groups))
        status = reply->news->refused(reply->news, (size_t)get_number(&groups));
    return status;
}

struct answer {
    size_t tag;
    tickbox_answer kind;
};

static int compare_tags(const void *left, const void *right)
{
    return COMPARE(((const struct answer *)left)->tag, ((const struct answer *)right)->tag);
}

static int report_answers(const struct reply *reply, struct reader answers)
{
    struct buffer list = {0};

    while (has_more(&answers)) {
        struct reader fields = get_row(&answers);
        struct answer answer = {.tag = (size_t)get_number(&fields)};

        answer.kind = (tickbox_answer)get_label(&fields, answer_kinds, COUNT(answer_kinds));
        buffer_add(&list, &answer, sizeof answer);
    }

    const size_t count = list.size / sizeof(struct answer);
    const int status = list.failed ? -ENOMEM : 0;

    if (count > 0)
        qsort(list.bytes, count, sizeof(struct answer), compare_tags);
    for (size_t i = 0; count > 0 && i < reply->exchange->request_count; i++) {
        tickbox_request *const request = &reply->exchange->requests[i];
        const struct answer *const answer = bsearch(
            &(struct answer){.tag = request->tag}, list.bytes, count, sizeof *answer, compare_tags);

        if (answer)
            request->answer = answer->kind;
    }
    buffer_free(&list);
    return status;
}

static int report_batches(const struct reply *reply, struct reader batches)
{
    struct item_room room = {0};
    int status = 0;

    while (status == 0 && has_more(&batches)) {
        struct batch batch = get_batch(get_row(&batches));

        for (tickbox_claim claim; status == 0 && has_more(&batch.tickets);)
            status = get_batched_claim(&batch, &room, &claim)
                         ? reply->news->claimed(reply->news, &claim)
                         : -ENOMEM;
    }
    item_room_free(&room);
    return status;
}

static int report_claims(const struct reply *reply, struct reader claims)
{
    struct item_room room = {0};
    int status = 0;

    for (tickbox_claim claim; status == 0 && has_more(&claims);)
        status = get_claim(get_row(&claims), &room, &claim)
                     ? reply->news->claimed(reply->news, &claim)
                     : -ENOMEM;
    item_room_free(&room);
    return status;
}

static int report_superseded(const struct reply *reply, struct reader holds)
{
    int status = 0;

    while (status == 0 && has_more(&holds)) {
        struct reader fields = get_row(&holds);
        const char *const job = get_string(&fields);
        const char *const key = get_string(&fields);

        status = reply->news->superseded(reply->news, job, key, (uint64_t)get_number(&fields));
    }
    return status;
}

/* In the order of the reply's arrays. */
static int (*const reports[])(const struct reply *reply, struct reader elements) = {
    report_facts,   report_lanes,   report_nodes,  report_refusals,
    report_answers, report_batches, report_claims, report_superseded,
};

void reply_read(struct reader fields, void *argument)
{
    struct reply *const reply = argument;

    reply->standing = (enum standing)get_label(&fields, standings, COUNT(standings));
    reply->version.era = get_number(&fields);
    reply->version.number = get_number(&fields);
    reply->written = get_number(&fields);
    if (reply->standing != STANDING_CURRENT)
        return;

    const tickbox_instant store_time = get_number(&fields);
    const tickbox_duration revisit = get_number(&fields);

    if (reply->exchange) {
        reply->exchange->store_time = store_time;
        reply->exchange->revisit = revisit;
    } else {
        connection_extend(reply->connection);
    }
    for (size_t i = 0; i < COUNT(reports) && !reply->connection->status; i++)
        connection_check_host(reply->connection, reports[i](reply, get_array(&fields)));
}
