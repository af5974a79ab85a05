//! What the library throws matters where something catches it.

use super::assert_twins;

const HANDLER: &str = "may throw to a handler";

#[test]
fn a_handler_around_the_loop_or_a_caller() {
    let program = "int width[9]; std::vector<int> rows[9]; static void grow(); struct Own {};
        int main() { @ } static void grow() { for (int i = 0; i < 9; i++) rows[i].resize(width[i]); }";
    let safe = [
        "grow();",
        "try { std::stoi(\"1\"); } catch (...) {} grow();",
        "try { grow(); } catch (int) {} catch (Own &) {}",
        "try { [&]() noexcept { grow(); }(); } catch (...) {}",
    ];
    let spoilers = [
        "try { grow(); } catch (...) {}",
        "try { grow(); } catch (const std::length_error &) {}",
        "void (*run)() = grow; try { run(); } catch (std::exception &) {}",
        "std::function<void()> run = [] { grow(); }; try { run(); } catch (...) {}",
        "struct S { int k; S() try : k((grow(), 1)) {} catch (...) {} } s;",
        "std::set_terminate([] {}); grow();",
    ];
    assert_twins("vector string functional stdexcept", program, &safe, &spoilers.map(|it| (it, HANDLER)));
}

#[test]
fn only_calls_that_allocate_throw() {
    let program = "int n[9], *p[9]; std::vector<int> rows[9]; std::string s[9];
        void add(int i) { rows[i].push_back(i); } void add_or_end(int i) noexcept { add(i); }
        int main() try { for (int i = 0; i < 9; i++) @; } catch (std::bad_alloc &) {}";
    let safe = [
        "n[i] = std::max(rows[i][0], n[i])",
        "rows[i].clear()",
        "add_or_end(i)",
        "p[i] = (int *)std::malloc(n[i])",
    ];
    let spoilers = ["add(i)", "p[i] = new int[n[i]]", "s[i] += 'a'", "n[i] = std::to_string(i).size()"];
    assert_twins("vector string algorithm cstdlib", program, &safe, &spoilers.map(|it| (it, HANDLER)));
}

#[test]
fn a_library_s_caller_may_catch_a_bad_length() {
    let program = "void f(std::vector<std::vector<int>> &rows, int n, unsigned m) { for (int i = 0; i < 9; i++) rows[i].@; }";
    let safe = ["resize(8)", "resize(m)", "resize(rows[i].size() + 1)", "push_back(i)"];
    assert_twins("vector", program, &safe, &[("resize(n)", "a caller that was not parsed")]);
}

#[test]
fn handlers_that_no_function_shows() {
    let program = "int width[9]; std::vector<int> rows[9]; struct Table { static void grow(); } table;
        struct Job { struct promise_type {
            Job get_return_object() { return {}; }
            std::suspend_never initial_suspend() { return {}; }
            std::suspend_never final_suspend() noexcept { return {}; }
            void return_void() {} void unhandled_exception() {} }; };
        @ int main() { table.grow(); }
        void Table::grow() { for (int i = 0; i < 9; i++) rows[i].resize(width[i]); }";
    let safe = [
        "template <class T> struct S { ~S() { table.grow(); } }; S<int> s;",
        "Job job() { co_return; }",
        "struct S { virtual int sync() { table.grow(); return 0; } };",
    ];
    let spoilers = [
        ("template <class T> struct S { ~S() { try { table.grow(); } catch (...) {} } }; S<int> s;", HANDLER),
        ("Job job() { table.grow(); co_return; }", HANDLER),
        ("struct S : std::streambuf { int sync() { table.grow(); return 0; } };", "in the standard library"),
        (
            "template <class C> struct S : std::basic_streambuf<C> { int sync() { table.grow(); return 0; } }; S<char> s;",
            "in the standard library",
        ),
    ];
    assert_twins("vector coroutine streambuf", program, &safe, &spoilers);
}
