// Runs SPar regions on a oneTBB flow graph. Build as C++17 or later, and link with -ltbb.
#ifndef SPAR_LOWERED_RUNTIME
#define SPAR_LOWERED_RUNTIME
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace spar_lowered {

// One variable of an item. Unlike a tuple's element, it may be an array.
template <class T> struct held { T value; };

template <class T, class U> void assign(T &to, U &&from)
{
    if constexpr (std::is_array_v<T>)
        for (std::size_t at = 0; at < std::extent_v<T>; ++at)
            assign(to[at], from[at]);
    else
        to = std::forward<U>(from);
}

template <class T> held<std::remove_cv_t<T>> fresh(T &) { return {}; }
template <class T> held<T &> refer(T &variable) { return {variable}; }

template <class T> auto carry(T &&variable)
{
    using Value = std::remove_cv_t<std::remove_reference_t<T>>;
    if constexpr (std::is_array_v<Value>) {
        held<Value> copy{};
        assign(copy.value, variable);
        return copy;
    } else {
        return held<Value>{Value(std::forward<T>(variable))};
    }
}

template <class T> auto view(T &variable)
{
    if constexpr (std::is_polymorphic_v<T>)
        return refer(variable);
    else
        return carry(variable);
}

inline long count_from(const char *variable, long otherwise)
{
    const char *text = std::getenv(variable);
    return text && std::atol(text) > 0 ? std::atol(text) : otherwise;
}

// The source runs on the calling thread, and waits while too many items are in flight.
class pipeline {
    struct job {
        std::size_t number = 0;
        virtual void run(std::size_t stage) = 0;
        virtual ~job() = default;
    };

    template <class Item, class... Stages> struct job_of final : job {
        Item item;
        std::tuple<Stages...> stages;
        job_of(Item &&item, Stages... stages) : item(std::move(item)), stages(stages...) {}
        void run(std::size_t stage) override
        {
            std::size_t at = 0;
            std::apply([&](auto &...each) { ((at++ == stage ? each(item) : void()), ...); }, stages);
        }
    };

    using ticket = std::shared_ptr<job>;
    static constexpr std::size_t items_per_worker = 16;

    // On this thread. A region that a stage calls must not wait for workers, of which none may be free.
    static inline thread_local int stages_running = 0;

    const int workers;
    const int exceptions_at_start = std::uncaught_exceptions();
    // The calling thread is one more, since it sleeps while the workers are busy.
    tbb::global_control limit{tbb::global_control::max_allowed_parallelism, std::size_t(workers) + 1};
    tbb::task_arena arena{workers + 1};
    std::unique_ptr<tbb::flow::graph> graph;
    std::vector<std::unique_ptr<tbb::flow::graph_node>> nodes;
    tbb::flow::receiver<ticket> *entrance = nullptr;
    std::mutex mutex;
    std::condition_variable has_room;
    std::size_t sent = 0, in_flight = 0;
    // The earliest item that threw. Earlier ones finish, and later ones go no further.
    std::atomic<std::size_t> failed{std::size_t(-1)};
    std::exception_ptr failure;

    std::size_t window() const { return items_per_worker * workers; }

    void run(job &item, std::size_t stage)
    {
        ++stages_running;
        try {
            if (item.number < failed)
                item.run(stage);
        } catch (...) {
            std::lock_guard<std::mutex> lock(mutex);
            if (item.number < failed)
                failed = item.number, failure = std::current_exception();
        }
        --stages_running;
    }

    void release()
    {
        std::lock_guard<std::mutex> lock(mutex);
        if (--in_flight == window() / 2)
            has_room.notify_one();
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

public:
    // A serial stage is added at the end. With no thread count, all cores are used.
    pipeline(std::vector<long> replicas, int threads) : workers(threads > 0 ? threads : tbb::info::default_concurrency())
    {
        arena.execute([&] { graph = std::make_unique<tbb::flow::graph>(); });
        replicas.push_back(1);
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
            append(new tbb::flow::function_node<ticket, ticket>(*graph, std::max(replicas[stage], 1L), body), last);
        }
    }

    template <class Item, class... Stages> void send(Item &&item, Stages... stages)
    {
        if (stages_running)
            return (stages(item), ...);
        if (failed < sent || tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism) < 2)
            finish();
        ticket next = std::make_shared<job_of<Item, Stages...>>(std::move(item), stages...);
        next->number = sent++;
        {
            std::unique_lock<std::mutex> lock(mutex);
            if (in_flight >= window())
                has_room.wait(lock, [&] { return in_flight <= window() / 2; });
            ++in_flight;
        }
        entrance->try_put(next);
    }

    // Waits for every item, and throws what a stage threw.
    void finish()
    {
        graph->wait_for_all();
        if (failure && std::uncaught_exceptions() == exceptions_at_start)
            std::rethrow_exception(std::exchange(failure, nullptr));
    }

    ~pipeline() noexcept(false) { finish(); }
};

}
#endif
