/* Builds the sentences of `why` and `health`, and hands each to a visitor. */
#include "inspect/sentence.h"

#include "job/jobs.h"
#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char shell_safe[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:/@+=";

void tb_mention(struct tb_narrator *narrator, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&narrator->sentence, format, arguments);
    va_end(arguments);
}

void tb_mention_command(struct tb_narrator *narrator, const char *verb, const char *job)
{
    struct tb_text *const sentence = &narrator->sentence;
    const char *const quote = job[strspn(job, shell_safe)] ? "'" : "";

    tb_text_format(sentence, "`tickbox %s %s%s", verb, job[0] == '-' ? "-- " : "", quote);
    for (; *job; job++) {
        if (*job == '\'')
            tb_text_add(sentence, "'\\''");
        else
            tb_text_add_bytes(sentence, job, 1);
    }
    tb_text_format(sentence, "%s`", quote);
}

void tb_say(struct tb_narrator *narrator, const char *format, ...)
{
    struct tb_text *const sentence = &narrator->sentence;
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(sentence, format, arguments);
    va_end(arguments);

    /* A sentence may end in somebody else's, such as a cause, that has its own full stop. */
    if (sentence->length == 0 || !strchr(".?!", sentence->bytes[sentence->length - 1]))
        tb_text_add(sentence, ".");

    narrator->failed |= sentence->failed;
    if (!narrator->failed && narrator->visit)
        narrator->visit(sentence->bytes, narrator->argument);
    tb_text_reset(sentence);
}

bool tb_say_store_problem(struct tb_narrator *narrator, tickbox_scheduler *scheduler,
                          const tickbox_error *failure)
{
    tickbox_error problem;

    if (tb_jobs_store_problem(scheduler, &problem))
        tb_say(narrator, "The store is failing: %s", problem.message);
    else if (failure) /* which says as much itself */
        tb_say(narrator, "%c%s", toupper((unsigned char)failure->message[0]), failure->message + 1);
    else
        return false;
    return true;
}

int tb_narrator_finish(struct tb_narrator *narrator)
{
    tb_text_free(&narrator->sentence);
    return narrator->failed ? -ENOMEM : 0;
}

struct tb_moment tb_moment(const struct tb_narrator *narrator, tickbox_instant instant)
{
    const struct tb_instant_text when =
        tb_instant_format(instant, narrator->zone, TB_INSTANT_PLAIN);
    const bool ahead = instant > narrator->now;
    const tickbox_duration distance =
        ahead ? tb_add(instant, -narrator->now) : tb_add(narrator->now, -instant);
    struct tb_moment moment;

    if (distance == 0)
        snprintf(moment.text, sizeof moment.text, "%s (just now)", when.text);
    else
        snprintf(moment.text, sizeof moment.text, ahead ? "%s (in %s)" : "%s (%s ago)", when.text,
                 tb_duration_format_roughly(distance).text);
    return moment;
}
