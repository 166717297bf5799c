/* What the keys of a file come to, and which of them do not go together. */
#include "fixture.h"

#include "config/syntax/values.h"
#include "util/basics.h"

#include <string.h>

#define JOB(name) "[job " name "]\nplugin = probe\n"

static void absent_keys_have_their_documented_defaults(void)
{
    set_up();
    REQUIRE(load(JOB("a") "every = 1m\n") == 0);

    const struct tb_job_spec *const spec = spec_of("a");

    CHECK(spec->enabled && spec->task && spec->executor);
    CHECK_TEXT(spec->executor_name, "non-overlapping-pool");
    CHECK_INT(spec->timeout, TICKBOX_FOREVER);
    CHECK_INT(spec->expect_success_every, TICKBOX_FOREVER);
    CHECK_INT(spec->kill_after, 5 * TICKBOX_SECOND);
    CHECK_INT(spec->retry_delay, TICKBOX_SECOND);
    CHECK_INT(spec->retry_max_delay, TICKBOX_HOUR);
    CHECK_INT(spec->triggers[0].grace, TICKBOX_MINUTE);
    CHECK_INT(spec->triggers[0].max_catch_up, 1000);
    CHECK_INT(spec->triggers[0].misfire, TB_MISFIRE_RUN_ONCE);
    CHECK_INT(tb_config_settings(fixture.scheduler).shutdown_timeout, 30 * TICKBOX_SECOND);
    tear_down();
}

static void every_key_reaches_the_spec(void)
{
    set_up();
    REQUIRE(
        load(JOB("b") "enabled = Off\nretries = 1\nretry_delay = 2h\n" JOB(
            "a") "group = g\ndata.K = v\noverlap = SKIP\noverlap_scope = key\ntimeout = 1s\n"
                 "kill_after = 2s\nretries = 3\nretry_delay = 4s\nretry_max_delay = 5s\n"
                 "recover = skip\non_success = b\non_failure = b\nexpect_success_every = 6s\n"
                 "every = 1m\nmode = fixed_delay\ncount = 7\njitter = 8s\npriority = -9\n"
                 "misfire = run-all\ngrace = 10s\nmax_catch_up = 11\ntimezone = Asia/Tokyo\n") ==
        0);

    const struct tb_job_spec *const spec = spec_of("a");
    const struct tb_trigger_spec *const trigger = &spec->triggers[0];
    const int64_t seconds[] = {spec->timeout,         spec->kill_after,           spec->retry_delay,
                               spec->retry_max_delay, spec->expect_success_every, trigger->jitter,
                               trigger->grace};
    const int expected[] = {1, 2, 4, 5, 6, 8, 10};

    for (size_t i = 0; i < TB_COUNT(seconds); i++)
        CHECK_INT(seconds[i], expected[i] * TICKBOX_SECOND);
    CHECK_TEXT(spec->group, "g");
    CHECK_TEXT(spec->followers[TB_ON_SUCCESS][0], "b");
    CHECK_TEXT(spec->followers[TB_ON_FAILURE][0], "b");
    CHECK_TEXT(tb_pairs_get(spec->data, "K"), "v");
    CHECK(spec->overlap == TB_OVERLAP_SKIP && spec->overlap_scope == TB_SCOPE_KEY);
    CHECK(spec->retries == 3 && spec->recover == TB_RECOVER_SKIP);
    CHECK(trigger->count == 7 && trigger->priority == -9 && trigger->max_catch_up == 11);
    CHECK_INT(trigger->misfire, TB_MISFIRE_RUN_ALL);
    CHECK_INT(tb_schedule_mode(trigger->schedule), TICKBOX_FIXED_DELAY);
    CHECK_TEXT(tb_zone_name(tb_schedule_zone(trigger->schedule)), "Asia/Tokyo");

    CHECK(!spec_of("b")->enabled && !spec_of("b")->task);
    CHECK_INT(spec_of("b")->retry_max_delay, 2 * TICKBOX_HOUR);
    CHECK_INT(fixture.inits, 1);
    tear_down();
}

static void what_cannot_work_is_refused(void)
{
    static const struct refusal refusals[] = {
        {"[job a]\nplugin = nonesuch\n", ":2: plugin: "},
        {"[job a]\nplugin = port\n", ":2: plugin: "},
        {"[listener l]\nplugin = port\n", ":1: plugin \"port\" needs the key \"port\""},
        {"[job a]\ncommand =\n", ":2: command: the value is missing"},
        {"[store]\n", ":1: the store needs the key \"plugin\""},
        {JOB("a") "fail = yes\n", ":1: job \"a\": "},
        {JOB("a") "timeout = 5\n", ":3: timeout: "},
        {JOB("a") "timeout = 0\n", ":3: timeout: it must be above zero"},
        {JOB("a") "retries = -1\n", ":3: retries: it must be at least 0"},
        {JOB("a") "every = 1s\ncount = 99999999999999999999\n", ":4: count: it must be at most"},
        {JOB("a") "enabled = maybe\n", ":3: enabled: \"maybe\" is neither yes nor no"},
        {JOB("a") "overlap = skp\n", "is not wait or skip; did you mean \"skip\"?"},
        {JOB("a") "every = 0s\n", ":3: every: "},
        {JOB("a") "every = 1s\ncron = @daily\n", ":4: cron: "},
        {JOB("a") "cron = @daily\nmode = fixed-rate\n", ":4: mode: it needs \"every\""},
        {JOB("a") "misfire = skip\n", ":3: misfire: it belongs to a trigger"},
        {JOB("a") "every = 1s\ntimezone = Mars/Base\n", ":4: timezone: "},
        {JOB("a") "executor = thread-pool\noverlap = skip\n", ":4: overlap: the job's executor"},
        {"[scheduler]\nexecutor = single-thread\n" JOB("a") "overlap_scope = key\n",
         ":5: overlap_scope: the job's executor"},
        {"[executor slow]\nplugin = thread-pool\n" JOB("a") "executor = slwo\n",
         "did you mean \"slow\"?"},
        {JOB("a") "isolate = yes\n", ":3: isolate: it needs a plugin that was loaded from a file"},
        {"[job a]\nplugin = print\nmemory_limit = 1G\n", ":3: memory_limit: it needs isolate"},
        {"[job a]\nplugin = print\nisolate = on\nmemory_limit = 512\n", ":4: memory_limit: "},
        {JOB("page") "on_failure = pgae\n", "there is no job \"pgae\"; did you mean \"page\"?"},
        {JOB("a") "on_failure = a\n", ":3: on_failure: the jobs form a cycle: a -> a"},
        {JOB("a") "on_success = b\n" JOB("b") "on_failure = c\n" JOB("c") "on_success = b\n",
         ":9: on_success: the jobs form a cycle: c -> b -> c"},
        {JOB("a") "on_start = b, c\n" JOB("b") JOB("c") "on_output = b\non_recovery = b a\n",
         ":9: on_recovery: the jobs form a cycle: c -> a -> c"},
        {JOB("a") JOB("b") "on_overdue = a, a\n", ":5: on_overdue: \"a\" is named twice"},
        {JOB("a") JOB("b") "on_success = a, c\n", ":5: on_success: there is no job \"c\""},
        {JOB("a") "every = 1s\nexcept = none\n", ":4: except: there is no calendar \"none\""},
        {"[calendar c]\nweekdays = someday\n", ":2: weekdays: "},
        {"[trigger t]\nevery = 1s\n", ":1: the trigger needs the key \"job\""},
        {JOB("a") "[trigger t]\njob = a\n", ":3: nothing says when to fire"},
        {JOB("a") "[trigger t]\njob = a, a\nafter = 1s\n", ":4: job: \"a\" is named twice"},
        {JOB("a") "after = 1s\n[trigger a]\njob = a\nafter = 2s\n", ":4: the trigger in [job a]"},
        {"[defaults]\nwindow = noon\n", ":2: window: "},
        {"[defaults]\ntimout = 1s\n" JOB("a"), ":2: unknown key \"timout\"; did you mean"},
        {"[defaults]\nend = 2028-01-01\n" JOB("a") "every = 1s\nstart = 2029-01-01\n", ":2: end: "},
    };

    check_refusals(refusals, TB_COUNT(refusals));
}

static void sizes_are_read_with_any_usual_unit(void)
{
    static const char *const same[] = {"1536M", "1.5g", "1536 MiB", "1572864kB", "1610612736"};

    for (size_t i = 0; i < TB_COUNT(same); i++) {
        int64_t bytes = 0;

        CHECK_INT(tb_value_parse(TB_KEY_MEMORY_LIMIT, same[i], &bytes, NULL), 0);
        CHECK_INT(bytes, INT64_C(1610612736));
    }
}

static void defaults_are_dropped_where_they_do_not_apply(void)
{
    set_up();
    REQUIRE(load("[calendar c]\nweekdays = sun\n"
                 "[defaults]\nplugin = probe\nevery = 1h\nmode = fixed-delay\nstart = 2027-02-01\n"
                 "except = c\noverlap = skip\nisolate = yes\nmemory_limit = 1G\non_failure = page\n"
                 "timeout = 1s\ndata.a = 1\ndata.b = 1\ntext = hi\nenv.A = 1\nshell = /bin/bash\n"
                 "[job boot]\ncron = @reboot\n"
                 "[job once]\nat = 2027-01-05 00:00\nexecutor = thread-pool\n"
                 "[job monthly]\nevery = 1 month\n"
                 "[job page]\nevery =\ntimeout =\n"
                 "[job plain]\nafter = 5s\ndata.b = 2\nenv.B = 2\n") == 0);

    CHECK_TEXT(logged(), "");
    CHECK_INT(spec_of("once")->overlap, TB_OVERLAP_WAIT);
    CHECK_INT(spec_of("page")->trigger_count, 0);
    CHECK_INT(spec_of("page")->timeout, TICKBOX_FOREVER);
    CHECK(!spec_of("page")->followers[TB_ON_FAILURE]);
    CHECK_CONTAINS(words_of("monthly", 0), "2027-02-01");

    const struct tb_job_spec *const plain = spec_of("plain");

    CHECK_INT(tb_schedule_mode(plain->triggers[0].schedule), TICKBOX_FIXED_DELAY);
    CHECK(plain->overlap == TB_OVERLAP_SKIP && plain->timeout == TICKBOX_SECOND);
    CHECK_TEXT(plain->followers[TB_ON_FAILURE][0], "page");
    CHECK_TEXT(tb_pairs_get(plain->data, "a"), "1");
    CHECK_TEXT(tb_pairs_get(plain->data, "b"), "2");
    CHECK_TEXT(fixture.options, "hi|||0|A=1|B=2");
    tear_down();
}

static void a_default_delay_gives_no_job_a_schedule(void)
{
    set_up();
    REQUIRE(load("[defaults]\nafter = 7s\n" JOB("called") JOB("timed") "every = 1h\n") == 0);
    CHECK_INT(spec_of("called")->trigger_count, 0);
    CHECK_CONTAINS(words_of("timed", 0), "7");
    tear_down();
}

static void a_trigger_may_have_several_jobs_and_a_job_several_triggers(void)
{
    set_up();
    REQUIRE(load("[trigger t]\njob = a, b c\nafter = 1s\ndata.k = v\n"
                 "[trigger u]\njob = a d\nafter = 2s\n" JOB("a") "after = 3s\n" JOB("b c")
                     JOB("d")) == 0);
    REQUIRE(spec_of("a")->trigger_count == 3 && spec_of("b c")->trigger_count == 1);
    CHECK_TEXT(spec_of("a")->triggers[0].name, "a");
    CHECK_TEXT(tb_pairs_get(spec_of("b c")->triggers[0].data, "k"), "v");
    pass(TICKBOX_MINUTE);
    CHECK_INT(fixture.runs, 5);
    tear_down();
}

static void jobs_that_name_one_executor_share_it(void)
{
    set_up();
    REQUIRE(load("[executor non-overlapping-pool]\nthreads = 2\n"
                 "[executor io]\nplugin = thread-pool\n" JOB("a") "executor = io\n" JOB(
                     "b") "executor = thread-pool\n" JOB("c") "executor = thread-pool\n") == 0);
    CHECK(spec_of("b")->executor == spec_of("c")->executor);
    CHECK(spec_of("a")->executor != spec_of("b")->executor);
    tear_down();
}

static void what_will_have_no_effect_draws_one_warning(void)
{
    static const struct refusal cases[] = {
        {JOB("a") "at = 2020-01-01 00:00\n", ":3: at: that time is in the past"},
        {JOB("a") "cron = 0 0 30 2 *\n", "never fires"},
        {JOB("a") "every = 1h\nend = 2020-01-01\n", "never fires"},
        {JOB("a") "cron = @daily\nexcept = c\n[calendar c]\nweekdays = mon-sun\n", "never fires"},
        {JOB("a") "after = 1s\ncount = 3\n", ":4: count: it has no effect"},
        {"", "main.ini: the file has no section"},
        {JOB("a") "retry_delay = 1s\n", ":3: retry_delay: it has no effect without"},
    };

    set_up();
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        CHECK_INT(load(cases[i].text), 0);
        CHECK_CONTAINS(logged(), cases[i].message);
        CHECK(strchr(logged(), '\n') == strrchr(logged(), '\n'));
    }
    tear_down();
}

static void only_running_starts_jobs_and_listeners(void)
{
    for (enum tb_purpose purpose = TB_PURPOSE_CHECK; purpose <= TB_PURPOSE_INSPECT; purpose++) {
        set_up();
        REQUIRE(load_for(purpose, JOB("a") "[listener port]\nport = 1\n") == 0);
        CHECK_INT(fixture.inits, 0);
        CHECK(!spec_of("a")->task);
        CHECK_TEXT(spec_of("a")->executor_name, "non-overlapping-pool");
        CHECK_INT(spec_of("a")->executor != NULL, purpose == TB_PURPOSE_SIMULATE);
        CHECK_INT(tickbox_job_interrupt(fixture.scheduler, "a", NULL),
                  purpose == TB_PURPOSE_CHECK ? -ENOENT : 0);
        tear_down();
    }
}

static void followers_in_the_defaults_do_not_follow_each_other(void)
{
    set_up();
    REQUIRE(load("[defaults]\nplugin = probe\non_failure = page me, mail\non_start = ping\n"
                 "on_recovery = mail\n[job a]\n[job page me]\n[job mail]\n[job ping]\n") == 0);

    CHECK_TEXT(spec_of("a")->followers[TB_ON_FAILURE][0], "page me");
    CHECK_TEXT(spec_of("a")->followers[TB_ON_FAILURE][1], "mail");
    CHECK_TEXT(spec_of("a")->followers[TB_ON_START][0], "ping");
    CHECK_TEXT(spec_of("ping")->followers[TB_ON_FAILURE][0], "page me");
    for (enum tb_occasion occasion = 0; occasion < TB_OCCASIONS; occasion++)
        CHECK(!spec_of("page me")->followers[occasion] && !spec_of("mail")->followers[occasion]);
    tear_down();
}

static void a_chain_of_a_hundred_thousand_jobs_loads(void)
{
    enum { JOBS = 100000 };
    struct tb_text text = {0};

    set_up();
    tb_text_add(&text, "[defaults]\nplugin = probe\n[job 0]\n");
    for (int i = 1; i < JOBS; i++)
        tb_text_format(&text, "on_success = %d\n[job %d]\n", i, i);
    CHECK_INT(load_for(TB_PURPOSE_CHECK, text.bytes), 0);
    tb_text_add(&text, "on_failure = 0\n");
    CHECK_INT(load_for(TB_PURPOSE_CHECK, text.bytes), -EINVAL);
    CHECK_CONTAINS(fixture.error.message, "cycle: 99999 -> 0 -> 1 -> 2");
    tb_text_free(&text);
    tear_down();
}

TESTS(TEST(absent_keys_have_their_documented_defaults), TEST(every_key_reaches_the_spec),
      TEST(what_cannot_work_is_refused), TEST(sizes_are_read_with_any_usual_unit),
      TEST(defaults_are_dropped_where_they_do_not_apply),
      TEST(a_default_delay_gives_no_job_a_schedule),
      TEST(a_trigger_may_have_several_jobs_and_a_job_several_triggers),
      TEST(jobs_that_name_one_executor_share_it), TEST(what_will_have_no_effect_draws_one_warning),
      TEST(only_running_starts_jobs_and_listeners),
      TEST(followers_in_the_defaults_do_not_follow_each_other),
      TEST(a_chain_of_a_hundred_thousand_jobs_loads));
