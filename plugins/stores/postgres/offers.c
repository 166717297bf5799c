/* The jobs that this node has. The server knows them for as long as a connection lasts. */
#include "store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct definition {
    char text[sizeof "0123456789abcdef"];
};

/* It covers the name too, so that it alone says whether a stored trigger is one that is offered. */
static struct definition definition_of(const tickbox_offered_trigger *trigger)
{
    struct definition definition;

    (void)snprintf(definition.text, sizeof definition.text, "%016" PRIx64,
                   hash_text(0, trigger->item.name) ^ trigger->definition);
    return definition;
}

static char *list_definitions(const tickbox_offer *offer)
{
    struct buffer list = {0};

    for (const tickbox_offered_trigger *trigger = offer->triggers; trigger;
         trigger = trigger->next) {
        const struct definition definition = definition_of(trigger);

        buffer_add(&list, definition.text, strlen(definition.text));
        buffer_add(&list, " ", 1);
    }
    buffer_add(&list, "", 1);

    if (list.failed)
        buffer_free(&list);
    return list.bytes;
}

static void add_job(struct parameters *parameters, const struct job *job, bool is_new)
{
    parameters_add_row(parameters, WITH(TEXT(job->name), NUMBER(job->queue), NUMBER(job->exclusive),
                                        NUMBER(job->keys_exclusive), NUMBER(job->presume),
                                        TEXT(job->definitions), NUMBER(is_new)));
}

static void add_earlier_job(void *job, void *parameters)
{
    add_job(parameters, job, false);
}

static void forget(struct store *store, const char *name)
{
    struct job *const job = roster_find(&store->jobs, name);

    if (job) {
        free(job->definitions);
        roster_remove(&store->jobs, job);
    }
}

static const struct job *remember(struct store *store, const tickbox_offer *offer)
{
    char *const definitions = list_definitions(offer);
    struct job *const job = definitions ? roster_add(&store->jobs, offer->job, sizeof *job) : NULL;

    if (!job) {
        free(definitions);
        connection_fail(&store->connection, -ENOMEM, "out of memory");
        return NULL;
    }

    job->definitions = definitions;
    job->queue = offer->queue;
    job->exclusive = offer->exclusive;
    job->keys_exclusive = offer->keys_exclusive;
    job->presume = offer->presume;
    return job;
}

static void add_triggers(struct parameters *parameters, const tickbox_offer *offer)
{
    for (const tickbox_offered_trigger *trigger = offer->triggers; trigger;
         trigger = trigger->next) {
        const struct definition definition = definition_of(trigger);
        tickbox_item item = trigger->item;

        item.job = offer->job;
        item.kind = TICKBOX_ITEM_TRIGGER;
        parameters_add_row(parameters,
                           WITH(ITEM_FIELDS(&item), NUMBER(item.priority), TEXT(definition.text)));
    }
}

void offers_add(struct store *store, struct parameters *parameters, const tickbox_offer *offers)
{
    parameters_add_array(parameters, store->row_types[ROW_OFFER]);
    for (const tickbox_offer *offer = offers; offer; offer = offer->next)
        forget(store, offer->job);
    if (!store->offers_registered)
        roster_each(&store->jobs, add_earlier_job, parameters);

    for (const tickbox_offer *offer = offers; offer; offer = offer->next) {
        const struct job *const job = offer->withdrawn ? NULL : remember(store, offer);

        add_job(parameters, job ? job : &(struct job){.name = offer->job}, true);
    }

    parameters_add_array(parameters, store->row_types[ROW_TRIGGER]);
    for (const tickbox_offer *offer = offers; offer; offer = offer->next) {
        if (!offer->withdrawn)
            add_triggers(parameters, offer);
    }
}

static void free_definitions(void *job, void *argument)
{
    (void)argument;
    free(((struct job *)job)->definitions);
}

void offers_free(struct store *store)
{
    roster_each(&store->jobs, free_definitions, NULL);
    roster_free(&store->jobs);
}
