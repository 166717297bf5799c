/*
 * libtickbox for C++17: lambdas as work, std::chrono for time, and objects that clean up.
 *
 * Each member is the function of that name in tickbox.h, which states its contract. A failure
 * throws tickbox::error. get() gives the C handle, for all that is not wrapped here.
 *
 * Work is anything that can be called with a tickbox::run & or with nothing. It returns void, or an
 * int that is 0 for success. An exception that leaves it fails the run, with what() as the cause.
 */
#ifndef TICKBOX_TICKBOX_HPP
#define TICKBOX_TICKBOX_HPP

#include <cerrno>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tickbox/tickbox.h>
#include <type_traits>
#include <utility>
#include <vector>

namespace tickbox
{

using instant = std::chrono::time_point<std::chrono::system_clock, std::chrono::nanoseconds>;

/* Settings or data, each "key=value". */
using pairs = std::vector<std::string>;

/* Any std::chrono::duration. It is rounded up, and one of over 292 years is for ever. */
class duration
{
public:
    template <class Count, class Unit>
    constexpr duration(std::chrono::duration<Count, Unit> given)
    {
        const long double rough = std::chrono::duration<long double, std::nano>(given).count();

        if (rough <= -limit)
            count_ = -TICKBOX_FOREVER;
        else if (rough < limit)
            count_ = std::chrono::ceil<std::chrono::nanoseconds>(given).count();
    }

    constexpr tickbox_duration get() const noexcept
    {
        return count_;
    }

private:
    static constexpr long double limit = 9.22e18L;
    tickbox_duration count_ = TICKBOX_FOREVER;
};

class error : public std::runtime_error
{
public:
    error(std::error_code code, const char *message)
        : std::runtime_error(*message ? message : code.message()), code_(code)
    {
    }

    /* The errno value, to compare with a std::errc. */
    std::error_code code() const noexcept
    {
        return code_;
    }

private:
    std::error_code code_;
};

namespace detail
{

inline int check(int result, const char *message = "")
{
    if (result < 0)
        throw error({-result, std::generic_category()}, message);
    return result;
}

/* Calls a function whose last parameter is a tickbox_error. */
template <class Function, class... Arguments>
int call(Function *function, Arguments... arguments)
{
    tickbox_error failure{};

    return check(function(arguments..., &failure), failure.message);
}

inline std::vector<const char *> pointers(const pairs &strings)
{
    std::vector<const char *> result;

    result.reserve(strings.size() + 1);
    for (const std::string &string : strings)
        result.push_back(string.c_str());
    result.push_back(nullptr);
    return result;
}

inline std::optional<std::string> copy(const char *string)
{
    return string ? std::optional<std::string>(string) : std::nullopt;
}

inline instant to_instant(tickbox_instant nanoseconds)
{
    return instant(std::chrono::nanoseconds(nanoseconds));
}

} // namespace detail

/* A run in progress. It is valid until the work that was given it returns. */
class run
{
public:
    explicit run(tickbox_run *handle) noexcept : handle_(handle)
    {
    }
    run(const run &) = delete;
    run &operator=(const run &) = delete;

    tickbox_run *get() const noexcept
    {
        return handle_;
    }
    instant planned() const
    {
        return detail::to_instant(tickbox_run_planned(handle_));
    }
    bool cancelled() const noexcept
    {
        return tickbox_run_cancelled(handle_);
    }

    /* Returns false as soon as the run should stop. */
    [[nodiscard]] bool sleep(duration time)
    {
        const int result = tickbox_run_sleep(handle_, time.get());

        return result != -ECANCELED && detail::check(result) == 0;
    }

    /* The rest is for named jobs. */
    unsigned attempt() const noexcept
    {
        return tickbox_run_attempt(handle_);
    }
    std::optional<std::string> key() const
    {
        return detail::copy(tickbox_run_key(handle_));
    }

    std::optional<std::string> data(const std::string &name) const
    {
        return detail::copy(tickbox_run_data(handle_, name.c_str()));
    }

    void set_data(const std::string &name, const std::string &value)
    {
        detail::check(tickbox_run_set_data(handle_, name.c_str(), value.c_str()));
    }

    void print(const std::string &line)
    {
        detail::check(tickbox_run_print(handle_, "%s", line.c_str()));
    }

private:
    tickbox_run *handle_;
};

namespace detail
{

template <class Work, class... Arguments>
int result_of(Work &work, Arguments &...arguments)
{
    using result = std::invoke_result_t<Work &, Arguments &...>;
    static_assert(std::is_void_v<result> || std::is_same_v<result, int>,
                  "work returns void, or an int that is 0 for success");

    if constexpr (std::is_void_v<result>) {
        work(arguments...);
        return 0;
    } else {
        return work(arguments...);
    }
}

/* No exception may pass through the library, which is C. */
template <class Work>
int execute(tickbox_run *handle, void *argument) noexcept
{
    Work &work = *static_cast<Work *>(argument);

    try {
        if constexpr (std::is_invocable_v<Work &, run &>) {
            run current(handle);

            return result_of(work, current);
        } else {
            return result_of(work);
        }
    } catch (const std::exception &exception) {
        return tickbox_run_fail(handle, "%s", exception.what());
    } catch (...) {
        return tickbox_run_fail(handle, "an exception that is no std::exception");
    }
}

template <class Work>
void destroy(void *argument) noexcept
{
    delete static_cast<Work *>(argument);
}

} // namespace detail

/*
 * Owns a timer, and must not outlive its scheduler. The destructor cancels the timer and waits for
 * its run in progress, so the work may refer to whatever was declared before this object.
 */
class [[nodiscard]] timer
{
public:
    timer() noexcept = default;
    timer(tickbox_scheduler *scheduler, tickbox_timer handle) noexcept
        : scheduler_(scheduler), handle_(handle)
    {
    }

    timer(timer &&other) noexcept : scheduler_(other.scheduler_), handle_(other.release())
    {
    }

    timer &operator=(timer other) noexcept
    {
        std::swap(scheduler_, other.scheduler_);
        std::swap(handle_, other.handle_);
        return *this;
    }

    ~timer()
    {
        /* It fails only for a timer that has ended, or in the timer's own run, which it cancels. */
        if (handle_)
            (void)tickbox_timer_cancel_and_wait(scheduler_, handle_, TICKBOX_FOREVER);
    }

    tickbox_timer get() const noexcept
    {
        return handle_;
    }

    /* Leaves the timer to the scheduler, where it goes on. */
    tickbox_timer release() noexcept
    {
        return std::exchange(handle_, 0);
    }

    /* Returns whether that prevented its next run. It does not wait. */
    bool cancel() noexcept
    {
        return handle_ && tickbox_timer_cancel(scheduler_, handle_) == 0;
    }

    void reschedule(duration delay)
    {
        detail::check(handle_ ? tickbox_timer_reschedule(scheduler_, handle_, delay.get())
                              : -ENOENT);
    }

private:
    tickbox_scheduler *scheduler_ = nullptr;
    tickbox_timer handle_ = 0;
};

/* A clock for tests, which stands still until it is moved. It must outlive its scheduler. */
class virtual_clock
{
public:
    explicit virtual_clock(instant start = {})
    {
        tickbox_clock *made = nullptr;

        detail::check(tickbox_clock_new(start.time_since_epoch().count(), &made));
        handle_.reset(made);
    }

    tickbox_clock *get() const noexcept
    {
        return handle_.get();
    }
    void advance(duration time)
    {
        detail::check(tickbox_clock_advance(get(), time.get()));
    }

private:
    std::unique_ptr<tickbox_clock, void (*)(tickbox_clock *)> handle_{nullptr, tickbox_clock_free};
};

/* The destructor cancels the runs in progress, and waits for them; they may still use it. */
class scheduler
{
public:
    scheduler()
    {
        detail::check(tickbox_scheduler_new(nullptr, &handle_));
    }
    explicit scheduler(virtual_clock &clock)
    {
        detail::check(tickbox_scheduler_new(clock.get(), &handle_));
    }

    scheduler(scheduler &&other) noexcept : handle_(std::exchange(other.handle_, nullptr))
    {
    }

    scheduler &operator=(scheduler &&other) noexcept
    {
        if (this != &other) {
            tickbox_scheduler_free(handle_);
            handle_ = std::exchange(other.handle_, nullptr);
        }
        return *this;
    }

    ~scheduler()
    {
        tickbox_scheduler_free(handle_);
    }

    tickbox_scheduler *get() const noexcept
    {
        return handle_;
    }
    instant now() const
    {
        return detail::to_instant(tickbox_scheduler_now(get()));
    }
    void start()
    {
        detail::check(tickbox_scheduler_start(get()));
    }

    void shutdown(tickbox_shutdown how = TICKBOX_SHUTDOWN_GRACEFUL)
    {
        detail::check(tickbox_scheduler_shutdown(get(), how));
    }

    /* Returns whether the shutdown has completed in time. */
    bool await(duration timeout = std::chrono::nanoseconds::max())
    {
        const int result = tickbox_scheduler_await(get(), timeout.get());

        return result != -ETIMEDOUT && detail::check(result) == 0;
    }

    /* `options.destroy` is not used. */
    template <class Work>
    timer schedule(tickbox_timer_options options, Work work)
    {
        auto owned = std::make_unique<Work>(std::move(work));
        tickbox_timer handle = 0;

        options.destroy = detail::destroy<Work>;
        detail::check(
            tickbox_timer_schedule(get(), &options, detail::execute<Work>, owned.get(), &handle));
        (void)owned.release(); /* NOLINT(bugprone-unused-return-value): the library owns it now. */
        return {get(), handle};
    }

    template <class Work>
    timer after(duration delay, Work work)
    {
        tickbox_timer_options options{};

        options.delay = delay.get();
        return schedule(options, std::move(work));
    }

    template <class Duration, class Work>
    timer at(std::chrono::time_point<std::chrono::system_clock, Duration> when, Work work)
    {
        tickbox_timer_options options{};

        options.flags = TICKBOX_TIMER_AT;
        options.at = duration(when.time_since_epoch()).get();
        return schedule(options, std::move(work));
    }

    /* At a fixed rate, first after one period. */
    template <class Work>
    timer every(duration period, Work work)
    {
        tickbox_timer_options options{};

        options.flags = TICKBOX_TIMER_REPEAT;
        options.delay = options.period = period.get();
        return schedule(options, std::move(work));
    }

    void load(const std::string &path)
    {
        detail::call(tickbox_config_load, get(), path.c_str());
    }

    void configure(const pairs &settings)
    {
        detail::call(tickbox_scheduler_configure, get(), detail::pointers(settings).data());
    }

    /* The work is called on several threads at once if the job's executor lets runs overlap. */
    template <class Work>
    void add_job(const std::string &name, const pairs &settings, Work work)
    {
        auto owned = std::make_unique<Work>(std::move(work));

        detail::call(tickbox_job_add_function, get(), name.c_str(),
                     detail::pointers(settings).data(), detail::execute<Work>, owned.get(),
                     detail::destroy<Work>);
        (void)owned.release(); /* NOLINT(bugprone-unused-return-value): the library owns it now. */
    }

    void remove_job(const std::string &name)
    {
        detail::call(tickbox_job_remove, get(), name.c_str());
    }

    void submit(const std::string &job, const std::string &key, duration delay,
                const pairs &data = {})
    {
        const std::vector<const char *> strings = detail::pointers(data);
        tickbox_one_shot one_shot{};

        one_shot.key = key.c_str();
        one_shot.delay = delay.get();
        one_shot.data = strings.data();
        detail::call(tickbox_job_submit, get(), job.c_str(), &one_shot, size_t{1});
    }

    /* Returns whether the key had something pending. */
    bool cancel(const std::string &job, const std::string &key)
    {
        return detail::call(tickbox_job_cancel, get(), job.c_str(), key.c_str()) > 0;
    }

private:
    /* A std::unique_ptr may change before it frees, and runs in progress still read this. */
    tickbox_scheduler *handle_ = nullptr;
};

} // namespace tickbox

#endif
