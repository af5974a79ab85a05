// Runs SPar regions on a oneTBB flow graph; link with -ltbb. It stands after the text that uses it.
#ifndef SPAR_LOWERED_RUNTIME
#define SPAR_LOWERED_RUNTIME
SPAR_LOWERED_QUIET
#pragma pack(push)
#pragma pack()
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <locale.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace spar_lowered {
inline namespace SPAR_LOWERED_FLAVOUR {

inline int last_error() { return errno; }
inline void flush() { std::fflush(stdout); }

inline long count_from(const char *variable, long otherwise)
{
    const char *text = std::getenv(variable);
    return text && std::atol(text) > 0 ? std::atol(text) : otherwise;
}

// A stage may use as much stack as it could on the calling thread.
inline std::size_t stack_bytes()
{
    constexpr std::size_t least = std::size_t(8) << 20, most = std::size_t(1) << 30;
    rlimit limit{};
    std::size_t bytes = getrlimit(RLIMIT_STACK, &limit) ? least : std::size_t(std::min<rlim_t>(limit.rlim_cur, most));
#if defined(__GLIBC__) && defined(_GNU_SOURCE)
    // A thread that the program made may have more. Asking is slow, so it is done once.
    static thread_local const std::size_t own = [] {
        std::size_t size = 0;
        pthread_attr_t attributes;
        if (!pthread_getattr_np(pthread_self(), &attributes)) {
            pthread_attr_getstacksize(&attributes, &size);
            pthread_attr_destroy(&attributes);
        }
        return size;
    }();
    bytes = std::max(bytes, std::min(own, most));
#endif
    return std::max(bytes, least) + (std::size_t(1) << 20);
}

// The source runs on the calling thread, and waits while too many items are in flight.
//
// The graph runs on threads of its own. oneTBB's workers may all be busy, have small stacks, and know
// nothing of the caller's signal mask and locale. A new thread inherits the mask and the floating-point modes.
class engine {
    // What the calling thread is in the middle of. `exit` destroys this before any static object.
    struct duties {
        engine *feeding = nullptr, *serving = nullptr;
        std::size_t item = 0;
        ~duties()
        {
            engine *open = serving ? serving->outer : feeding;
            if (serving)
                serving->stop_at(item);
            for (; open; open = open->outer)
                open->drain();
        }
    };
    static duties &mine()
    {
        static thread_local duties own;
        return own;
    }

    using ticket = std::shared_ptr<job>;
    static constexpr std::size_t items_per_worker = 16;

    const int workers;
    const int exceptions_at_start = std::uncaught_exceptions();
    const locale_t locale = uselocale(locale_t(0));
    engine *const outer = mine().feeding;
    // Every slot is kept for our threads: the workers, the source, and one to stand in for a stage that exits.
    tbb::task_arena arena{workers + 2, unsigned(workers + 2)};
    // Cancelling the caller's tasks must not drop items.
    tbb::task_group_context context{tbb::task_group_context::isolated}, shift_context{
        tbb::task_group_context::isolated, tbb::task_group_context::concurrent_wait};
    // The workers run the graph while they wait for this group, which ends with its one deferred task.
    tbb::task_group shift{shift_context};
    tbb::task_handle end_of_shift;
    std::vector<pthread_t> threads;
    std::unique_ptr<tbb::flow::graph> graph;
    std::vector<std::unique_ptr<tbb::flow::graph_node>> nodes;
    tbb::flow::receiver<ticket> *entrance = nullptr;
    std::mutex mutex;
    std::condition_variable changed;
    std::size_t sent = 0, done = 0;
    bool source_waits = false, is_exiting = false;
    std::atomic<int> stages_running{0}, raised{0};
    // The earliest item that threw or exited. Earlier ones finish, and later ones go no further.
    std::atomic<std::size_t> failed{std::size_t(-1)};
    std::exception_ptr failure;

    std::size_t window() const { return items_per_worker * std::size_t(workers); }

    void run(job &item, std::size_t stage)
    {
        duties &own = mine();
        own.serving = this, own.item = item.number;
        ++stages_running;
        SPAR_LOWERED_TRY {
            // A stage that waits for tasks of its own must not be handed another item meanwhile.
            if (item.number < failed)
                tbb::this_task_arena::isolate([&] { item.run(stage); });
        }
#ifdef __cpp_exceptions
        catch (...) {
            std::lock_guard<std::mutex> lock(mutex);
            if (item.number < failed)
                failed = item.number, failure = std::current_exception();
        }
#endif
        if (int flags = std::fetestexcept(FE_ALL_EXCEPT) & ~raised)
            raised |= flags;
        --stages_running;
        own.serving = nullptr;
        if (failed != std::size_t(-1)) {
            std::lock_guard<std::mutex> lock(mutex);
            changed.notify_all();
        }
    }

    void release()
    {
        std::lock_guard<std::mutex> lock(mutex);
        if (sent - ++done == window() / 2 || is_exiting)
            changed.notify_all();
    }

    // The mutex is held.
    void hire()
    {
        auto work = [](void *given) -> void * {
            engine &self = *static_cast<engine *>(given);
            uselocale(self.locale);
            self.arena.execute([&] { self.shift.wait(); });
            return nullptr;
        };
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        if (!pthread_attr_setstacksize(&attributes, stack_bytes()) && !pthread_create(&thread, &attributes, work, this))
            threads.push_back(thread);
        pthread_attr_destroy(&attributes);
    }

    // This item's stage has called `exit`, which goes on once the earlier items are done and all else rests.
    void stop_at(std::size_t item)
    {
        std::unique_lock<std::mutex> lock(mutex);
        failed = std::min<std::size_t>(failed, item), is_exiting = true;
        --stages_running;
        hire();
        changed.notify_all();
        changed.wait(lock, [&] { return failed == item && done == item && source_waits && !stages_running; });
    }

    void drain()
    {
        if (is_inline)
            return;
        const int kept = errno;
        auto tell = [&](bool waits) {
            std::lock_guard<std::mutex> lock(mutex);
            source_waits = waits;
            changed.notify_all();
        };
        tell(true), graph->wait_for_all(), tell(false);
        if (int flags = raised & ~std::fetestexcept(FE_ALL_EXCEPT))
            std::feraiseexcept(flags);
        errno = kept;
    }

    template <class Node> void append(Node *node, tbb::flow::sender<ticket> *&last)
    {
        nodes.emplace_back(node);
        if (last)
            tbb::flow::make_edge(*last, *node);
        else
            entrance = node;
        last = node;
    }

    void connect(const std::vector<long> &replicas)
    {
        graph = std::make_unique<tbb::flow::graph>(context);
        end_of_shift = shift.defer([] {});
        tbb::flow::sender<ticket> *last = nullptr;
        for (std::size_t stage = 0; stage < replicas.size(); ++stage) {
            if (replicas[stage] <= 1 && stage > 0)
                append(new tbb::flow::sequencer_node<ticket>(*graph, [](const ticket &item) { return item->number; }), last);
            auto body = [this, stage, is_last = stage + 1 == replicas.size()](ticket item) {
                run(*item, stage);
                if (is_last)
                    release();
                return item;
            };
            const auto limit = std::size_t(std::max(replicas[stage], 1L));
            append(new tbb::flow::function_node<ticket, ticket>(*graph, limit, body), last);
        }
    }

public:
    // A region that a stage calls runs on that stage's thread.
    const bool is_inline = mine().serving != nullptr;

    // A serial stage is added at the end.
    engine(std::vector<long> replicas, int count) : workers(count > 0 ? count : tbb::info::default_concurrency())
    {
        replicas.push_back(1);
        if (!is_inline)
            arena.execute([&] { connect(replicas); });
        mine().feeding = this;
    }

    void send(ticket next, int kept)
    {
        std::unique_lock<std::mutex> lock(mutex);
        if (sent - done >= window())
            changed.wait(lock, [&] { return sent - done <= window() / 2 || is_exiting; });
        if (threads.size() < std::size_t(workers) && threads.size() <= sent - done)
            hire();
        const bool must_wait = failed < sent || threads.empty();
        next->number = sent++;
        lock.unlock();
        entrance->try_put(next);
        errno = kept;
        if (must_wait)
            finish();
    }

    void finish()
    {
        drain();
        if (failure && std::uncaught_exceptions() == exceptions_at_start)
            std::rethrow_exception(std::exchange(failure, nullptr));
    }

    ~engine() noexcept(false)
    {
        drain();
        const int kept = errno;
        mine().feeding = outer;
        if (!is_inline)
            arena.execute([&] { shift.run_and_wait(std::move(end_of_shift)); });
        for (pthread_t thread : threads)
            pthread_join(thread, nullptr);
        errno = kept;
        if (failure && std::uncaught_exceptions() == exceptions_at_start)
            std::rethrow_exception(failure);
    }
};

inline engine *start(const long *replicas, size stages, int threads)
{
    const int kept = errno;
    engine *own = new engine(std::vector<long>(replicas, replicas + stages), threads);
    errno = kept;
    return own;
}

inline bool runs_inline(const engine &own) { return own.is_inline; }
inline void put(engine &own, job *item, int error) { own.send(std::shared_ptr<job>(item), error); }
inline void wait_for(engine &own) { own.finish(); }
inline void stop(engine *own) { delete own; }

}
}
#pragma pack(pop)
SPAR_LOWERED_LOUD
#endif
