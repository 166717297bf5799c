/* A timer and a named job in C++, played on a virtual clock. */
#include <iostream>
#include <tickbox/tickbox.hpp>

using namespace std::chrono_literals;

int main()
try {
    tickbox::virtual_clock clock;
    tickbox::scheduler scheduler(clock);
    int beats = 0;

    scheduler.add_job("report", {"after=5s", "retries=1", "data.to=sales"}, [](tickbox::run &run) {
        if (run.attempt() == 1)
            throw std::runtime_error("no answer"); // fails this attempt
        std::cout << "sent to " << run.data("to").value_or("nobody") << '\n';
    });
    scheduler.start();
    {
        const tickbox::timer heartbeat = scheduler.every(250ms, [&] { beats++; });

        clock.advance(1s);
    } // cancels the timer, and waits for its run
    clock.advance(1h);
    std::cout << beats << " beats\n";
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
