/*
 * An executor in which tenants take turns for a free thread, so that the backlog of one delays no
 * other. A run's tenant is the value `tenant` of its data, or else its key up to a colon.
 */
#define _XOPEN_SOURCE 700

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickbox/plugin.h>

enum { NAME_SIZE = 128 };

/* A place in the line of tenants, which is a ring for insque() and remque(). */
struct turn {
    struct turn *next;
    struct turn *previous;
    struct tenant *tenant;
};

/* A tenant exists while it has runs that wait. */
struct tenant {
    char name[NAME_SIZE]; /* first, so that strcmp() compares tenants */
    tickbox_run *first;   /* a list through host->link() */
    tickbox_run **end;
    struct turn turn;
};

/* What a job's run remembers, so that it can leave without a search. */
struct place {
    struct tenant *tenant;
    tickbox_run **from; /* the link that points to the run */
};

struct fair {
    int64_t threads;
    int64_t look_ahead;
    void *by_name;        /* a tree of tsearch() */
    struct tenant others; /* for runs without a tenant, and when memory is short */
    struct turn line;     /* the head of the ring, which has no tenant */
};

static const tickbox_option options[] = {
    {"threads", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct fair, threads),
     "16", "the most runs at one time"},
    {"look_ahead", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE,
     offsetof(struct fair, look_ahead), "100000",
     "with a store, the most due runs of a job to see"},
    TICKBOX_OPTIONS_END,
};

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct fair *const fair = instance;

    (void)host;
    (void)name;
    (void)error;
    fair->line = (struct turn){&fair->line, &fair->line, NULL};
    return 0;
}

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    const struct fair *const fair = instance;

    traits->threads = fair->threads;
    traits->look_ahead = fair->look_ahead;
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct tenant *tenant_of(const tickbox_host *host, struct fair *fair, tickbox_run *run)
{
    const char *const value = host->data(run, "tenant");
    const char *const key = host->key(run);
    struct tenant *const fresh = value || key ? calloc(1, sizeof *fresh) : NULL;

    if (!fresh)
        return &fair->others;
    (void)snprintf(fresh->name, sizeof fresh->name, "%s", value ? value : key);
    if (!value)
        fresh->name[strcspn(fresh->name, ":")] = '\0';

    struct tenant *const *const found = tsearch(fresh, &fair->by_name, compare);

    if (!found || *found != fresh)
        free(fresh);
    return found ? *found : &fair->others;
}

static void point(const tickbox_host *host, struct tenant *tenant, tickbox_run **link,
                  tickbox_run *run)
{
    struct place *const place = run ? host->run_memory(run) : NULL;

    *link = run;
    if (place)
        *place = (struct place){tenant, link};
    if (!run)
        tenant->end = link;
}

static void join_line(struct fair *fair, struct tenant *tenant)
{
    tenant->turn.tenant = tenant;
    insque(&tenant->turn, fair->line.previous);
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct fair *const fair = instance;
    struct tenant *const tenant = tenant_of(host, fair, run);

    if (!tenant->first)
        join_line(fair, tenant);
    point(host, tenant, tenant->first ? tenant->end : &tenant->first, run);
    point(host, tenant, host->link(run), NULL);
    return true;
}

static void forget_if_idle(struct fair *fair, struct tenant *tenant)
{
    if (tenant->first)
        return;
    remque(&tenant->turn);
    if (tenant != &fair->others) {
        (void)tdelete(tenant, &fair->by_name, compare);
        free(tenant);
    }
}

static tickbox_run *next_run(const tickbox_host *host, void *instance)
{
    struct fair *const fair = instance;
    struct tenant *const tenant = fair->line.next->tenant;

    if (!tenant)
        return NULL;

    tickbox_run *const run = tenant->first;

    point(host, tenant, &tenant->first, *host->link(run));
    remque(&tenant->turn);
    join_line(fair, tenant);
    forget_if_idle(fair, tenant);
    return run;
}

static void withdraw(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct place *const place = host->run_memory(run);

    point(host, place->tenant, place->from, *host->link(run));
    forget_if_idle(instance, place->tenant);
}

static const tickbox_executor_functions functions = {
    .describe = describe,
    .execute_in_a_box = execute_in_a_box,
    .next_run = next_run,
    .withdraw = withdraw,
};

TICKBOX_EXECUTOR_PLUGIN("fair_tenants", "lets tenants take turns", struct fair, options, init, NULL,
                        functions)
