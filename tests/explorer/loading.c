/* Writing and loading a node's file, and adding its job from code. */
#include "explorer/loading.h"

#include "explorer/verdict.h"
#include "explorer/world.h"

#include <stdio.h>
#include <string.h>

static struct node *being_loaded;

struct node *node_being_loaded(void)
{
    return being_loaded;
}

static void write_file(struct tb_text *text, const struct node *node)
{
    const struct plan *const plan = node->world->plan;

    tb_text_format(text, "[scheduler]\nnode=n%d\ntimezone=UTC\n%s", node->index,
                   node->world->database ? "[store]\nplugin=faulty\n" : "");
    tb_text_format(text, "[executor serial]\nplugin=non-overlapping-pool\nthreads=%d\n",
                   plan->threads);
    tb_text_format(text, "[executor free]\nplugin=thread-pool\nthreads=%d\n", plan->threads);
    write_common_sections(text, &node->world->common, "\n");
    tb_text_add(text, "[job follower]\nplugin=observed\nexecutor=thread-pool\n");

    for (int job = 0; job < CODE_JOB; job++) {
        const struct job_definition *const definition = &node->jobs[job];

        if (definition->presence == PRESENCE_ABSENT)
            continue;
        tb_text_format(text, "[job %s]\nplugin=observed\nenabled=%s\n", job_name(job),
                       definition->presence == PRESENCE_ENABLED ? "yes" : "no");
        write_job(text, job, &plan->traits[job], "\n");

        for (int i = 0; i < TRIGGERS; i++) {
            if (definition->triggers[i].rule == RULE_NONE)
                continue;
            tb_text_format(text, "[trigger %s]\njob=%s\n",
                           trigger_name(job, i, &definition->triggers[i]).text, job_name(job));
            write_trigger(text, job, i, &definition->triggers[i], "\n");
        }
    }
}

void node_load_file(struct node *node)
{
    FILE *const file = fopen("node.ini", "we");
    struct tb_text text = {0};

    write_file(&text, node);
    REQUIRE(file && fputs(tb_text_string(&text), file) >= 0 && fclose(file) == 0);
    tb_text_free(&text);

    being_loaded = node;
    EXPECT_OK(tickbox_config_load(node->scheduler, "node.ini", &error));
}

const char *const *as_pairs(struct tb_text *text, const char *pairs[MAX_SETTINGS])
{
    char *rest = NULL;
    int count = 0;

    REQUIRE(!text->failed);
    for (char *line = text->bytes; (pairs[count] = strtok_r(line, "\n", &rest)); line = NULL)
        REQUIRE(++count < MAX_SETTINGS);
    return pairs;
}

static void load_code_trigger(struct node *node, int trigger,
                              const struct trigger_definition *before)
{
    const struct trigger_definition *const now = &node->jobs[CODE_JOB].triggers[trigger];
    const char *pairs[MAX_SETTINGS];
    struct tb_text text = {0};

    if (memcmp(before, now, sizeof *now) == 0)
        return;
    if (before->rule != RULE_NONE)
        EXPECT_OK(tickbox_trigger_remove(node->scheduler,
                                         trigger_name(CODE_JOB, trigger, before).text, &error));
    if (now->rule == RULE_NONE)
        return;

    node_advance(node, 0);
    tb_text_format(&text, "job=%s\n", job_name(CODE_JOB));
    write_trigger(&text, CODE_JOB, trigger, now, "\n");
    EXPECT_OK(tickbox_trigger_add(node->scheduler, trigger_name(CODE_JOB, trigger, now).text,
                                  as_pairs(&text, pairs), &error));
    tb_text_free(&text);
}

/* The scheduler comes to rest between the calls, so the store sees the job without its triggers. */
void node_load_code(struct node *node, const struct job_definition *before)
{
    const struct trigger_definition none = {0};
    const bool is_new = before->presence == PRESENCE_ABSENT;
    const char *pairs[MAX_SETTINGS];
    struct tb_text text = {0};

    if (node->jobs[CODE_JOB].presence == PRESENCE_ABSENT)
        return;

    if (is_new) {
        being_loaded = node;
        tb_text_add(&text, "plugin=observed\n");
        write_job(&text, CODE_JOB, &node->world->plan->traits[CODE_JOB], "\n");
        EXPECT_OK(
            tickbox_job_add(node->scheduler, job_name(CODE_JOB), as_pairs(&text, pairs), &error));
        tb_text_free(&text);
    }
    for (int i = 0; i < TRIGGERS; i++) {
        node_advance(node, 0);
        load_code_trigger(node, i, is_new ? &none : &before->triggers[i]);
    }
}
