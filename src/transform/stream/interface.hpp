// What a lowered SPar region names. It includes nothing, so the text after it means what it meant.
#ifndef SPAR_LOWERED_INTERFACE
#define SPAR_LOWERED_INTERFACE
#if __cplusplus < 201703L
#error "a pipeline needs C++17 or later"
#endif

// The project's warnings are for its own code.
#ifdef __clang__
#define SPAR_LOWERED_QUIET _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Weverything\"")
#define SPAR_LOWERED_LOUD _Pragma("clang diagnostic pop")
#else
#define SPAR_LOWERED_PRAGMA(words) _Pragma(#words)
#define SPAR_LOWERED_IGNORE(warning) SPAR_LOWERED_PRAGMA(GCC diagnostic ignored warning)
#define SPAR_LOWERED_QUIET _Pragma("GCC diagnostic push") SPAR_LOWERED_IGNORE("-Wshadow") \
    SPAR_LOWERED_IGNORE("-Wshadow=local") SPAR_LOWERED_IGNORE("-Wshadow=compatible-local") \
    SPAR_LOWERED_IGNORE("-Weffc++") SPAR_LOWERED_IGNORE("-Wuseless-cast") SPAR_LOWERED_IGNORE("-Wpadded") \
    SPAR_LOWERED_IGNORE("-Wzero-as-null-pointer-constant") SPAR_LOWERED_IGNORE("-Wold-style-cast") \
    SPAR_LOWERED_IGNORE("-Wuninitialized") SPAR_LOWERED_IGNORE("-Wmaybe-uninitialized")
#define SPAR_LOWERED_LOUD _Pragma("GCC diagnostic pop")
#endif

// An earlier item's exception comes before the source's.
#ifdef __cpp_exceptions
#define SPAR_LOWERED_FLAVOUR with_exceptions
#define SPAR_LOWERED_TRY try
#define SPAR_LOWERED_CATCH catch (...) { spar_pipeline.finish(); throw; }
#else
#define SPAR_LOWERED_FLAVOUR without_exceptions
#define SPAR_LOWERED_TRY
#define SPAR_LOWERED_CATCH
#endif

SPAR_LOWERED_QUIET
namespace spar_lowered {
inline namespace SPAR_LOWERED_FLAVOUR {

using size = decltype(sizeof 0);

template <class Type> struct plain { using type = Type; };
template <class Type> struct plain<const Type> : plain<Type> {};
template <class Type> struct plain<volatile Type> : plain<Type> {};
template <class Type> struct plain<const volatile Type> : plain<Type> {};

// One variable of an item. It may be an array.
template <class Type> struct held { Type value; };

template <class To, class From> void assign(To &to, From &&from) { to = static_cast<From &&>(from); }
template <class To, size Length, class From> void assign(To (&to)[Length], From &&from)
{
    for (size at = 0; at < Length; ++at)
        spar_lowered::assign(to[at], from[at]);
}

template <class Type> held<typename plain<Type>::type> fresh(Type &) { return {}; }
template <class Type> held<Type &> refer(Type &variable) { return {variable}; }

template <class Type> held<typename plain<Type>::type> copy(Type &variable)
{
    return {static_cast<typename plain<Type>::type>(variable)};
}
template <class Type, size Length> auto copy(Type (&variable)[Length])
{
    auto made = spar_lowered::fresh(variable);
    spar_lowered::assign(made.value, variable);
    return made;
}

template <class Type> held<typename plain<Type>::type> take(Type &variable)
{
    return {static_cast<typename plain<Type>::type>(static_cast<Type &&>(variable))};
}
template <class Type, size Length> auto take(Type (&variable)[Length]) { return spar_lowered::copy(variable); }

template <class... Parts> struct list {};
template <class First, class... Rest> struct list<First, Rest...> {
    First first;
    list<Rest...> rest;
};

inline list<> pack() { return {}; }
template <class First, class... Rest> list<First, Rest...> pack(First &&first, Rest &&...rest)
{
    return {static_cast<First &&>(first), spar_lowered::pack(static_cast<Rest &&>(rest)...)};
}

template <size At, class Item> auto &slot(Item &item)
{
    if constexpr (At == 0)
        return item.first.value;
    else
        return spar_lowered::slot<At - 1>(item.rest);
}

struct job {
    size number = 0;
    virtual void run(size stage) = 0;
    virtual ~job() = default;
};

template <class Item, class Stages> struct job_of final : job {
    Item item;
    Stages stages;
    job_of(Item &&given, Stages code) : item(static_cast<Item &&>(given)), stages(code) {}
    void run(size stage) override { stages(item, stage); }
};

// These are defined after the end of the file.
class engine;
inline engine *start(const long *replicas, size stages, int threads);
inline bool runs_inline(const engine &own);
inline void put(engine &own, job *item, int error);
inline void wait_for(engine &own);
inline void stop(engine *own);
inline int last_error();
inline void flush();
inline long count_from(const char *variable, long otherwise);

class pipeline {
    engine *const own;

    // Inlined, the stages' frames would be part of the source's, under which a stage may run once more.
    template <class Item, class... Stages> [[gnu::noinline]] static void run_here(Item &item, Stages... stages)
    {
        (stages(item), ...);
    }

public:
    // With no thread count, all cores are used.
    template <size Stages>
    pipeline(const long (&replicas)[Stages], int threads) : own(spar_lowered::start(replicas, Stages, threads)) {}
    pipeline(const pipeline &) = delete;
    ~pipeline() noexcept(false) { spar_lowered::stop(own); }

    template <class Item, class... Stages> void send(Item &item, Stages... stages)
    {
        if (spar_lowered::runs_inline(*own))
            return pipeline::run_here(item, stages...);
        const int error = spar_lowered::last_error();
        auto one = [stages...](Item &given, size stage) {
            size at = 0;
            ((at++ == stage ? stages(given) : void()), ...);
        };
        spar_lowered::put(*own, new job_of<Item, decltype(one)>(static_cast<Item &&>(item), one), error);
    }

    // Waits for every item, and throws what a stage threw.
    void finish() { spar_lowered::wait_for(*own); }
};

}
}
SPAR_LOWERED_LOUD
#endif
