/*
 * The data that a run sees and changes. It belongs to the run's thread, so most of this needs no
 * lock.
 */
#include "job/run_data.h"

#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Replaces `*pairs` with what the changes make of it. */
static int change(struct tb_pairs **pairs, const char *const *changes)
{
    struct tb_pairs *changed;
    const int result = tb_pairs_new(*pairs, changes, &changed);

    if (result == 0) {
        tb_pairs_unref(*pairs);
        *pairs = changed;
    }
    return result;
}

static int make_view(struct tb_job_run *run)
{
    /* A hook or an executor may ask before the run has begun, and must not fix its view then. */
    if (!run->firing)
        return -ENOTSUP;

    struct tb_pairs *const layers[] = {run->spec->data, run->snapshot, run->firing->data};

    for (size_t i = 0; i < TB_COUNT(layers) && !run->has_view; i++) {
        int result = 0;

        if (!run->view)
            run->view = tb_pairs_ref(layers[i]);
        else if (layers[i])
            result = change(&run->view, tb_pairs_all(layers[i]));

        /* A job that found a value missing could do harm, so the run must not end `ok`. */
        if (result < 0)
            return run->data_error = result;
    }
    run->has_view = true;
    return 0;
}

struct tb_pairs *tb_job_run_data(struct tb_job_run *run)
{
    return make_view(run) == 0 ? run->view : run->firing->data;
}

const char *tb_run_peek_data(const tickbox_run *run, const char *name)
{
    const struct tb_job_run *const self = tb_const_job_run_of(run);
    const struct tb_item *const item = self ? self->item : NULL;

    if (!item || !name)
        return NULL;

    const struct tb_open_firing *const firing =
        self->firing ? self->firing : tb_item_next_retry(item);
    const struct tb_pairs *const layers[] = {firing ? firing->data : item->data, item->job->data,
                                             self->spec->data};
    const char *value = NULL;

    for (size_t i = 0; i < TB_COUNT(layers) && !value; i++)
        value = tb_pairs_get(layers[i], name);
    return value;
}

const char *tickbox_run_data(tickbox_run *run, const char *name)
{
    struct tb_job_run *const self = tb_job_run_of(run);

    return self && name && make_view(self) == 0 ? tb_pairs_get(self->view, name) : NULL;
}

const char *const *tickbox_run_all_data(tickbox_run *run)
{
    struct tb_job_run *const self = tb_job_run_of(run);

    return tb_pairs_all(self && make_view(self) == 0 ? self->view : NULL);
}

/* Takes `pair` on success. */
static int note_change(struct tb_job_run *run, char *pair)
{
    char **const changes = reallocarray(run->changes, run->change_count + 2, sizeof *changes);
    size_t place = 0;

    if (!changes)
        return -ENOMEM;
    run->changes = changes;
    changes[run->change_count] = NULL;

    const int result = change(&run->view, (const char *const[]){pair, NULL});
    if (result < 0)
        return result;

    while (changes[place] && tb_pair_compare(changes[place], pair) != 0)
        place++;
    run->change_count += place == run->change_count;
    free(changes[place]);
    changes[place] = pair;
    changes[run->change_count] = NULL;
    return 0;
}

int tickbox_run_set_data(tickbox_run *run, const char *name, const char *value)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    char *pair;

    if (!self)
        return -ENOTSUP;
    if (!name || !*name || strchr(name, '='))
        return -EINVAL;

    int result = make_view(self);
    if (result < 0)
        return result;
    if (asprintf(&pair, "%s%s%s", name, value ? "=" : "", value ? value : "") < 0)
        return -ENOMEM;

    result = note_change(self, pair);
    if (result < 0)
        free(pair);
    return result;
}

int tb_job_run_commit_data(const struct tb_job_run *run, struct tb_request *request)
{
    struct tb_job *const job = run->item->job;
    const char *const *const changes = (const char *const *)run->changes;
    struct tb_pairs *changed;

    if (run->data_error < 0 || run->change_count == 0)
        return run->data_error;

    int result = tb_pairs_new(job->data, changes, &changed);
    if (result < 0)
        return result;

    result = job->jobs->backend->save_data(job, changes, request);
    tb_pairs_unref(result < 0 ? changed : job->data);
    if (result == 0)
        job->data = changed;
    return result;
}

static void forget_changes(struct tb_job_run *run)
{
    for (size_t i = 0; i < run->change_count; i++)
        free(run->changes[i]);
    run->change_count = 0;
}

int tickbox_run_checkpoint(tickbox_run *run, tickbox_error *error)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    struct tb_request request = {0};

    if (!self)
        return tb_fail(error, -ENOTSUP, "a timer has no data");

    tb_lock(self->base.scheduler);
    struct tb_jobs *const jobs = self->item->job->jobs;
    int result = jobs->backend->owns(self->item) ? tb_job_run_commit_data(self, &request) : -ESTALE;

    if (result == 0)
        result = jobs->backend->await(jobs, &request, error);
    else
        tb_error_set_system(error, result, "the data cannot be kept");
    tb_unlock(self->base.scheduler);

    if (result == 0)
        forget_changes(self);
    return result;
}

void tb_job_run_free_data(struct tb_job_run *run)
{
    tb_pairs_unref(run->view);
    tb_pairs_unref(run->snapshot);
    if (!run->changes && !run->cause && !run->output)
        return;
    forget_changes(run);
    free(run->changes);
    free(run->cause);
    free(run->output);
}
