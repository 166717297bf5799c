/*
 * Plays seeded random histories against the real stores, and checks each. See README.md.
 *
 *     explore [--story] [--detailed] [--whole] [--keep-going] KIND FIRST_SEED COUNT
 */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/known.h"
#include "explorer/verdict.h"
#include "explorer/world.h"
#include "util/basics.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The plans of the last kind are not drawn, and are numbered from 1. */
enum { KNOWN = PLAN_KINDS };
static const char *const kind_names[] = {"same", "alone", "cluster", "known"};

static const char *const backend_names[BACKENDS] = {"memory", "SQLite", "PostgreSQL"};

static struct {
    bool story;      /* print that of each history, and not only of one that fails */
    bool detailed;   /* with each exchange and the log */
    bool whole;      /* do not shrink a history that fails */
    bool keep_going; /* after a failure, and print one line for each */
} options;

static struct evidence *play_on(const struct plan *plan, enum backend backend)
{
    story_add("---- %s ----\n", backend_names[backend]);

    struct evidence *const evidence = world_play(plan, backend, options.detailed);
    check_safety(evidence);
    check_records(evidence);
    check_locks(evidence);
    check_firings(evidence);
    check_answers(evidence);
    check_progress(evidence);
    return evidence;
}

static void play(const struct plan *plan)
{
    if (plan->kind != PLAN_SAME) {
        evidence_free(play_on(plan, plan->kind == PLAN_ALONE ? BACKEND_SQLITE : BACKEND_POSTGRES));
        return;
    }

    struct evidence *const in_memory = play_on(plan, BACKEND_MEMORY);
    struct evidence *const in_sqlite = play_on(plan, BACKEND_SQLITE);

    verdict_count_comparison(BACKEND_SQLITE, in_memory->announced_count,
                             check_sameness(in_memory, in_sqlite));
    if (getenv("POSTGRES_URL")) {
        struct evidence *const in_postgres = play_on(plan, BACKEND_POSTGRES);

        verdict_count_comparison(BACKEND_POSTGRES, in_sqlite->announced_count,
                                 check_sameness(in_sqlite, in_postgres));
        evidence_free(in_postgres);
    }
    evidence_free(in_sqlite);
    evidence_free(in_memory);
}

/* ---- Shrinking ----------------------------------------------------------------------------- */

/* The smallest plan so far that breaks the rule, and its verdict. */
struct finding {
    struct plan plan;
    struct verdict verdict;
};

static bool try_smaller(struct finding *finding, const struct plan *smaller)
{
    const struct verdict *const verdict = verdict_of(play, smaller);

    if (strcmp(verdict->rule, finding->verdict.rule) != 0)
        return false;
    finding->plan = *smaller;
    finding->verdict = *verdict;
    return true;
}

/* Leaves out operations, and with `keep_time` lets their time pass all the same. */
static bool try_without(struct finding *finding, int first, int count, bool keep_time)
{
    struct plan smaller = finding->plan;
    struct operation *const gap = &smaller.operations[first];

    for (int i = 0; i < count && keep_time; i++)
        gap[-1].then_wait += gap[i].then_wait;
    smaller.operation_count -= count;
    memmove(gap, gap + count, (size_t)(smaller.operation_count - first) * sizeof *gap);
    return try_smaller(finding, &smaller);
}

static void shrink(struct finding *finding)
{
    for (int job = 0; job < JOBS; job++) {
        for (int trigger = 0; trigger < TRIGGERS; trigger++) {
            struct plan smaller = finding->plan;

            smaller.jobs[job].triggers[trigger].rule = RULE_NONE;
            if (finding->plan.jobs[job].triggers[trigger].rule != RULE_NONE)
                try_smaller(finding, &smaller);
        }
    }
    for (int count = 8; count > 0; count /= 2) {
        for (int first = finding->plan.operation_count - count; first > 0; first -= count)
            try_without(finding, first, count, true);
    }
}

/* ---- The command --------------------------------------------------------------------------- */

static void print_story(const struct plan *plan, const struct verdict *verdict)
{
    struct tb_text setting = {0};

    describe_setting(&setting, plan);
    printf("%s%s", tb_text_string(&setting), verdict->story);
    tb_text_free(&setting);
}

static void report(const char *name, const struct plan *plan, const struct verdict *verdict)
{
    static struct finding finding;

    finding.plan = *plan;
    finding.verdict = *verdict;
    if (!options.keep_going) {
        if (!options.whole)
            shrink(&finding);
        print_story(&finding.plan, &finding.verdict);
    }
    printf("%s, number %" PRIu64 ", breaks the rule that %s: %s\n", name, plan->seed,
           finding.verdict.rule, finding.verdict.details);
}

static void print_comparisons(const struct comparison totals[BACKENDS])
{
    for (int backend = BACKEND_SQLITE; backend < BACKENDS; backend++) {
        if (totals[backend].records > 0)
            printf("  %s and %s: %" PRIu64 " records, of which %" PRIu64
                   " follow a choice among waiting runs\n",
                   backend_names[backend - 1], backend_names[backend], totals[backend].records,
                   totals[backend].left_out);
    }
}

static _Noreturn void usage(void)
{
    errx(2, "usage: explore [--story] [--detailed] [--whole] [--keep-going] "
            "same|alone|cluster|known FIRST_SEED COUNT");
}

static uint64_t parse_number(const char *word)
{
    char *end;
    const uint64_t number = strtoull(word, &end, 10);

    if (end == word || *end)
        usage();
    return number;
}

static size_t parse_kind(const char *word)
{
    for (size_t kind = 0; kind < TB_COUNT(kind_names); kind++) {
        if (strcmp(word, kind_names[kind]) == 0)
            return kind;
    }
    usage();
}

static void parse_option(const char *word)
{
    static const struct {
        const char *name;
        bool *flag;
    } flags[] = {
        {"--story", &options.story},
        {"--detailed", &options.detailed},
        {"--whole", &options.whole},
        {"--keep-going", &options.keep_going},
    };

    for (size_t i = 0; i < TB_COUNT(flags); i++) {
        if (strcmp(word, flags[i].name) == 0) {
            *flags[i].flag = true;
            return;
        }
    }
    usage();
}

static void create_schema(const struct plan *unused)
{
    (void)unused;
    database_create_schema();
}

static void prepare(size_t kind)
{
    database_load_plugins();
    if (kind == PLAN_ALONE || !getenv("POSTGRES_URL"))
        return;

    const struct verdict *const verdict = verdict_of(create_schema, NULL);

    if (*verdict->rule)
        errx(2, "cannot create the schema: %s", verdict->details);
}

int main(int argc, char **argv)
{
    uint64_t played = 0;
    uint64_t failed = 0;
    uint64_t runs = 0;
    struct comparison totals[BACKENDS] = {{0}};

    if (argc < 4)
        usage();
    for (int i = 1; i < argc - 3; i++)
        parse_option(argv[i]);

    const size_t kind = parse_kind(argv[argc - 3]);
    const uint64_t first = parse_number(argv[argc - 2]);
    const uint64_t count = parse_number(argv[argc - 1]);

    prepare(kind);
    while (played < count && (failed == 0 || options.keep_going)) {
        const char *name = kind_names[kind];
        struct plan plan;

        if (kind != KNOWN)
            plan_make(&plan, (enum plan_kind)kind, first + played);
        else if (!(name = known_plan(&plan, first + played)))
            break;
        played++;

        const struct verdict *const verdict = verdict_of(play, &plan);
        runs += verdict->runs;
        for (int backend = 0; backend < BACKENDS; backend++) {
            totals[backend].records += verdict->comparisons[backend].records;
            totals[backend].left_out += verdict->comparisons[backend].left_out;
        }
        if (*verdict->rule) {
            report(name, &plan, verdict);
            failed++;
        } else if (options.story) {
            print_story(&plan, verdict);
        }
    }
    printf("%s: %" PRIu64 " histories with %" PRIu64 " runs, %" PRIu64 " failed\n",
           kind_names[kind], played, runs, failed);
    print_comparisons(totals);
    return failed > 0 || played == 0;
}
