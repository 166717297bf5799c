/* Comparing the scopes of requests with each other, and with runs. */
#include "explorer/scope.h"

bool scope_covers(const struct operation *operation, int job, int trigger, int key)
{
    switch (operation->scope) {
    case SCOPE_ALL:
        return true;
    case SCOPE_GROUP:
        return job < GROUPED_JOBS;
    case SCOPE_TRIGGER:
        return job == operation->job && trigger == operation->trigger;
    case SCOPE_KEY:
        return job == operation->job && key == operation->key;
    default:
        return job == operation->job;
    }
}

bool scope_selects(const struct request *request, const struct run *run)
{
    const struct operation *const operation = &request->operation;

    if (operation->scope == SCOPE_TRIGGER)
        return run->job == operation->job && is_same_id(&request->target, &run->trigger_name);
    if (operation->scope == SCOPE_RUN)
        return is_same_id(&request->target, &run->id);
    return scope_covers(operation, run->job, run->trigger, run->key);
}

/* Pauses stack, so a resume ends only that of its own scope. */
static bool resumes(const struct request *request, const struct request *pause)
{
    const struct operation *const paused = &pause->operation;

    return request->operation.kind == OPERATION_RESUME &&
           request->operation.scope == paused->scope &&
           (paused->scope == SCOPE_GROUP ||
            scope_covers(&request->operation, paused->job, paused->trigger, paused->key)) &&
           is_same_id(&request->target, &pause->target);
}

/* A pause goes with its job, and that of a key with the key. */
static bool removes(const struct request *request, const struct request *pause)
{
    const struct operation *const operation = &request->operation;
    const struct operation *const paused = &pause->operation;

    if (paused->scope == SCOPE_ALL || paused->scope == SCOPE_GROUP || operation->job != paused->job)
        return false;
    return operation->kind == OPERATION_SET_PRESENCE ||
           (operation->kind == OPERATION_CANCEL && paused->scope == SCOPE_KEY &&
            operation->key == paused->key);
}

bool pause_may_stand(const struct evidence *evidence, const struct request *pause)
{
    if (pause->operation.kind != OPERATION_PAUSE || !may_count(pause))
        return false;

    EACH_REQUEST (later) {
        if (later > pause && later->answer == ANSWER_DONE && resumes(later, pause))
            return false;
    }
    return true;
}

bool pause_must_stand(const struct evidence *evidence, const struct request *pause, uint64_t order)
{
    if (pause->operation.kind != OPERATION_PAUSE || pause->answer != ANSWER_DONE)
        return false;

    EACH_REQUEST (later) {
        if (later > pause && later->asked.order < order && may_count(later) &&
            (resumes(later, pause) || removes(later, pause)))
            return false;
    }
    return true;
}
