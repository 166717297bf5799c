// A job in C++17, with state of its own and an exception that stays inside.
#include <tickbox/plugin.h>

#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

namespace
{

struct Chant {
    std::mutex lock;
    std::string text;
};

// The host zeroes an instance and constructs nothing, so objects hang off it.
struct Instance {
    const char *word;
    Chant *chant;
};

const tickbox_option options[] = {
    {"word", TICKBOX_OPTION_TEXT, 0, offsetof(Instance, word), "la", "what each run adds"},
    TICKBOX_OPTIONS_END,
};

int init(const tickbox_host *, void *instance, const char *, tickbox_error *)
{
    auto &self = *static_cast<Instance *>(instance);

    self.chant = new (std::nothrow) Chant;
    return self.chant ? 0 : -1;
}

void destroy(const tickbox_host *, void *instance)
{
    delete static_cast<Instance *>(instance)->chant;
}

int sing(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const auto &self = *static_cast<Instance *>(instance);

    try {
        const std::scoped_lock guard(self.chant->lock);

        if (self.chant->text.size() >= 4)
            throw std::length_error("the chant is too long");
        self.chant->text += self.word;
        return host->print(run, "%s", self.chant->text.c_str());
    } catch (const std::exception &exception) {
        return host->fail(run, "%s", exception.what());
    }
}

} // namespace

TICKBOX_JOB_PLUGIN("cxx_job", "sings a longer chant each time", Instance, options, init, destroy,
                   sing)
