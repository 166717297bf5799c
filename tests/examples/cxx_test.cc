/* What tickbox.hpp adds to the C functions: ownership, time and exceptions. */
#include <tickbox/tickbox.hpp>

extern "C" {
#define _Noreturn [[noreturn]]
#include "unit/harness.h"
}

using namespace std::chrono_literals;

namespace
{

tickbox::scheduler started_on(tickbox::virtual_clock &clock)
{
    tickbox::scheduler scheduler(clock);

    scheduler.start();
    return scheduler;
}

struct fixture {
    tickbox::virtual_clock clock{tickbox::instant(1000h)};
    tickbox::scheduler scheduler = started_on(clock);
};

/* The outcomes and causes of a job's records. */
std::string history(tickbox::scheduler &scheduler, const char *job)
{
    std::string text;
    const auto add = [](const tickbox_record *record, void *argument) {
        *static_cast<std::string *>(argument) +=
            std::string(tickbox_outcome_name(record->outcome)) + ":" +
            (record->cause ? record->cause : "") + ";";
    };

    CHECK(tickbox_job_get_history(scheduler.get(), job, 10, add, &text, nullptr) >= 0);
    return text;
}

template <class Action>
std::optional<tickbox::error> thrown_by(Action action)
{
    try {
        action();
    } catch (const tickbox::error &error) {
        return error;
    }
    return std::nullopt;
}

void a_duration_is_rounded_up_and_does_not_overflow()
{
    CHECK_INT(tickbox::duration(90min).get(), 90 * TICKBOX_MINUTE);
    CHECK_INT(tickbox::duration(0.25s).get(), 250 * TICKBOX_MILLISECOND);
    CHECK_INT(tickbox::duration(std::chrono::duration<int, std::pico>(1)).get(), 1);
    CHECK_INT(tickbox::duration(std::chrono::hours::max()).get(), TICKBOX_FOREVER);
    CHECK(tickbox::duration(std::chrono::hours::min()).get() < 0);
}

void timers_run_when_they_are_due()
{
    fixture rig;
    const tickbox::instant start = rig.scheduler.now();
    std::string seen;
    const auto note = [&](tickbox::run &run) {
        seen += std::to_string((run.planned() - start) / 1s) + " ";
    };
    const tickbox::timer once = rig.scheduler.after(3s, note);
    const tickbox::timer dated = rig.scheduler.at(start + 5s, note);
    const tickbox::timer repeating = rig.scheduler.every(4s, note);
    tickbox::timer moved = rig.scheduler.after(1s, note);
    tickbox::timer cancelled = rig.scheduler.after(2s, note);

    moved.reschedule(7s);
    CHECK(cancelled.cancel());
    rig.clock.advance(9s);
    CHECK_TEXT(seen.c_str(), "3 4 5 7 8 ");
    CHECK(!moved.cancel());
}

void a_timer_ends_with_its_last_owner_unless_it_is_released()
{
    fixture rig;
    const auto runs = std::make_shared<int>(0);
    tickbox::timer outer;

    {
        tickbox::timer inner = rig.scheduler.every(1s, [runs] { ++*runs; });

        outer = std::move(inner);
    }
    rig.clock.advance(2s);
    outer = {};
    CHECK_INT(runs.use_count(), 1);

    rig.scheduler.after(1s, [runs, move_only = std::unique_ptr<int>()] { *runs += 10; }).release();
    rig.clock.advance(5s);
    CHECK_INT(*runs, 12);
    CHECK_INT(runs.use_count(), 1);
}

void the_end_of_a_timer_waits_for_its_run()
{
    fixture rig;
    bool was_woken = false;

    {
        const tickbox::timer sleeper =
            rig.scheduler.after(0s, [&](tickbox::run &run) { was_woken = !run.sleep(1h); });

        rig.clock.advance(1s);
    }
    CHECK(was_woken);
}

void a_run_can_use_its_scheduler_while_that_is_being_freed()
{
    fixture rig;
    bool was_the_same = false;

    rig.scheduler
        .after(0s,
               [&](tickbox::run &run) {
                   was_the_same =
                       !run.sleep(1h) && rig.scheduler.get() == tickbox_run_scheduler(run.get());
               })
        .release();
    rig.clock.advance(1s);
    rig.scheduler = tickbox::scheduler();
    CHECK(was_the_same);
}

void an_exception_fails_the_run_and_nothing_else()
{
    fixture rig;
    int tries = 0;
    const tickbox::timer stubborn = rig.scheduler.every(1s, [&] { throw ++tries; });

    rig.scheduler.add_job("text", {"after=1s"}, [] { throw std::runtime_error("100%s full"); });
    rig.scheduler.add_job("number", {"after=1s"}, [] { throw 7; });
    rig.scheduler.add_job("status", {"after=1s"}, [] { return 1; });
    rig.clock.advance(3s);
    CHECK_INT(tries, 3);
    CHECK_TEXT(history(rig.scheduler, "text").c_str(), "failed:100%s full;");
    CHECK_CONTAINS(history(rig.scheduler, "number").c_str(), "failed:an exception");
    CHECK_CONTAINS(history(rig.scheduler, "status").c_str(), "failed:");
}

void a_job_gets_its_key_and_data_and_keeps_changes()
{
    fixture rig;
    std::string seen;

    rig.scheduler.add_job("order", {}, [&](tickbox::run &run) {
        seen += run.key().value_or("-") + run.data("who").value_or("-") +
                run.data("last").value_or("-");
        run.set_data("last", run.key().value_or("-"));
        run.print("done");
    });
    rig.scheduler.submit("order", "a", 1s, {"who=ann"});
    rig.scheduler.submit("order", "b", 2s);
    rig.scheduler.submit("order", "c", 3s);
    CHECK(rig.scheduler.cancel("order", "c"));
    CHECK(!rig.scheduler.cancel("order", "c"));
    rig.clock.advance(5s);
    CHECK_TEXT(seen.c_str(), "aann-b-a");
}

void a_refusal_is_thrown_and_frees_the_work()
{
    fixture rig;
    const auto held = std::make_shared<int>();
    const auto bad_key = thrown_by([&] { rig.scheduler.add_job("a", {"evry=1s"}, [held] {}); });

    CHECK(bad_key && bad_key->code() == std::errc::invalid_argument);
    CHECK_CONTAINS(bad_key ? bad_key->what() : "", "evry");

    CHECK(!rig.scheduler.await(0s));
    rig.scheduler.shutdown();
    CHECK(rig.scheduler.await());

    const auto too_late = thrown_by([&] { rig.scheduler.after(1s, [held] {}).release(); });

    CHECK(too_late && too_late->code().value() == ESHUTDOWN);
    CHECK_INT(held.use_count(), 1);
}

} // namespace

TESTS(TEST(a_duration_is_rounded_up_and_does_not_overflow), TEST(timers_run_when_they_are_due),
      TEST(a_timer_ends_with_its_last_owner_unless_it_is_released),
      TEST(the_end_of_a_timer_waits_for_its_run),
      TEST(a_run_can_use_its_scheduler_while_that_is_being_freed),
      TEST(an_exception_fails_the_run_and_nothing_else),
      TEST(a_job_gets_its_key_and_data_and_keeps_changes),
      TEST(a_refusal_is_thrown_and_frees_the_work));
