//! What a vendor's header may do that the standard library would not.

use super::{assert_twins_in, last_loop};

fn vendor(code: &str) -> String {
    format!("#pragma GCC system_header\n{code}\n")
}

#[test]
fn an_owner_that_adopts_its_block() {
    let header = vendor(
        "struct Span { int *p; };
        class Buffer { int *p; public: @ Buffer(const Buffer &) = delete; ~Buffer() { delete[] p; }
            int &operator[](int i) { return p[i]; } };",
    );
    let program = "#include \"v.h\"\nextern Buffer a, b; void f() { for (int i = 0; i < 99; i++) b[i + 1] = a[i + 999]; }";
    let spoilers = ["Buffer(Span s) : p(s.p) {}", "void borrow(Buffer &other) { p = other.p; }"];
    let files = [("v.h", &*header), ("a.cpp", program)];
    assert_twins_in(&files, &["Buffer(int n) : p(new int[n]) {}"], &spoilers.map(|it| (it, "")));
}

#[test]
fn a_function_object_that_leaves_its_element() {
    let header = vendor("struct AddPrevious { void operator()(int &x) const { x += (&x)[-1]; } };");
    let program = "#include \"v.h\"\n#include <algorithm>\nint a[999];
        void f() { for (int i = 0; i < 99; i++) std::for_each_n(a + 4 * i + 1, 4, @); }";
    assert_twins_in(
        &[("v.h", &header), ("a.cpp", program)],
        &["[](int &x) { x++; }"],
        &[("AddPrevious()", "")],
    );
}

#[test]
fn a_guard_reads_a_private_member_only_where_that_is_defined() {
    let class = "enum class Step : int {}; class Strided { long *p; STEP step;
        public: long &operator[](int i) const { return p[i * int(step)]; } MORE };";
    let is_proven = |step: &str, more: &str, is_a_vendor_s: bool| {
        let class = class.replace("STEP", step).replace("MORE", more);
        let program = "#include \"v.h\"\nvoid f(Strided &w) { for (int i = 0; i < 99; i++) w[i] = i; }";
        last_loop(&[("v.h", &if is_a_vendor_s { vendor(&class) } else { class }), ("a.cpp", program)])
            .is_proven()
    };
    assert!(is_proven("int", "", false));
    assert!(!is_proven("Step", "", false) && !is_proven("Step", "", true));
    assert!(!is_proven("int", "long *operator&() const { return p; }", false));
}
