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

void tb_mention(struct tb_sentences *sentences, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(&sentences->sentence, format, arguments);
    va_end(arguments);
}

void tb_mention_command(struct tb_sentences *sentences, const char *verb, const char *job)
{
    struct tb_text *const sentence = &sentences->sentence;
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

void tb_say(struct tb_sentences *sentences, const char *format, ...)
{
    struct tb_text *const sentence = &sentences->sentence;
    va_list arguments;

    va_start(arguments, format);
    tb_text_vformat(sentence, format, arguments);
    va_end(arguments);

    /* A sentence may end in somebody else's, such as a cause, that has its own full stop. */
    if (sentence->length == 0 || !strchr(".?!", sentence->bytes[sentence->length - 1]))
        tb_text_add(sentence, ".");

    sentences->failed |= sentence->failed;
    if (!sentences->failed && sentences->visit)
        sentences->visit(sentence->bytes, sentences->argument);
    tb_text_reset(sentence);
}

bool tb_say_store_problem(struct tb_sentences *sentences, tickbox_scheduler *scheduler,
                          const tickbox_error *failure)
{
    tickbox_error problem;

    if (tb_jobs_store_problem(scheduler, &problem))
        tb_say(sentences, "The store is failing: %s", problem.message);
    else if (failure) /* which says as much itself */
        tb_say(sentences, "%c%s", toupper((unsigned char)failure->message[0]),
               failure->message + 1);
    else
        return false;
    return true;
}

int tb_sentences_finish(struct tb_sentences *sentences)
{
    tb_text_free(&sentences->sentence);
    return sentences->failed ? -ENOMEM : 0;
}

struct tb_moment tb_moment(const struct tb_sentences *sentences, tickbox_instant instant)
{
    const struct tb_instant_text when =
        tb_instant_format(instant, sentences->zone, TB_INSTANT_PLAIN);
    const bool ahead = instant > sentences->now;
    const tickbox_duration distance =
        ahead ? tb_add(instant, -sentences->now) : tb_add(sentences->now, -instant);
    struct tb_moment moment;

    if (distance == 0)
        snprintf(moment.text, sizeof moment.text, "%s (just now)", when.text);
    else
        snprintf(moment.text, sizeof moment.text, ahead ? "%s (in %s)" : "%s (%s ago)", when.text,
                 tb_duration_format_roughly(distance).text);
    return moment;
}

void tb_say_wait(struct tb_sentences *sentences, const char *reason, tickbox_instant until)
{
    if (until == TICKBOX_NEVER)
        tb_say(sentences, "for %s", reason);
    else
        tb_say(sentences, "for %s until %s", reason, tb_moment(sentences, until).text);
}
