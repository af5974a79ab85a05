//! Writes what gives a loop wider vectors: a second version of its function, and declarations for the math library.

mod lanes;
#[cfg(test)]
mod tests;

pub use lanes::Refinements;

use super::Edit;
use super::c::name_of;
use super::layout::Layout;
use super::retouch::helper_for;
use crate::facts::{Host, Main, MathCall, MathFunction};
use crate::ir::{Outline, Type};
use itertools::Itertools;
use std::path::Path;

pub const WIDE_MAIN: &str = "wide_main";

/// The loader chooses among the versions, before ThreadSanitizer is ready, and in a static program before the stack
/// protector is. A build for AVX needs no second one.
const FOR_GCC: &str = "__GNUC__ >= 12 && defined(__x86_64__) && defined(__gnu_linux__) && !defined(__AVX__) \\\n    \
    && !defined(__SANITIZE_THREAD__) && !defined(__SSP_ALL__)";
const FOR_CLANG: [&str; 2] = [
    "defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__) && !defined(__AVX__)",
    "__clang_major__ >= 19 && !__has_feature(thread_sanitizer)",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub for_clang: bool,
    /// With fused multiply-add.
    pub fused: bool,
}

/// The function gets a second version. Other compilers and processors see the plain one.
pub fn second_version(host: &Host, version: Version, source: &[u8]) -> Vec<Edit> {
    let layout = Layout::around(source, &(host.start..host.start));
    let target = if version.fused { "arch=x86-64-v3" } else { "avx2" };
    let tests = if version.for_clang { &FOR_CLANG[..] } else { &[FOR_GCC] };
    let attribute = format!("{}__attribute__((target_clones(\"{target}\", \"default\")))", layout.indent);
    let lines = tests
        .iter()
        .map(|it| format!("#if {}", it.replace('\n', layout.newline)))
        .chain([attribute])
        .chain(tests.iter().map(|_| "#endif".into()));
    let lines =
        layout.line_start.is_none().then(String::new).into_iter().chain(lines).chain([layout.indent.clone()]);
    let opening = { lines }.join(layout.newline) + if host.main.is_some() { "static " } else { "" };
    // With the heading's first byte, it sorts after any helper that goes before the function.
    let text = [opening.as_bytes(), source.get(host.start..=host.start).unwrap_or_default()].concat();
    let marked = Edit {
        file: host.file.clone(),
        bytes: layout.line_start.unwrap_or(host.start)..host.start + 1,
        text,
    };
    std::iter::once(marked).chain(host.main.iter().flat_map(|main| moved(host, main, source))).collect()
}

fn moved(host: &Host, main: &Main, source: &[u8]) -> Vec<Edit> {
    let (Layout { newline, level, .. }, end) = (Layout::around(source, &main.body), main.body.end);
    let edit = |bytes, text| Edit { file: host.file.clone(), bytes, text };
    let heading = source.get(host.start..=main.body.start).unwrap_or_default();
    let last = match (main.ends_with_return, Layout::around(source, &(end - 1..end)).line_start) {
        (true, _) => String::new(),
        (false, Some(_)) => format!("{level}return 0;{newline}"),
        (false, None) => "return 0; ".to_owned(),
    };
    let arguments = main.parameters.iter().map(|it| if it.is_empty() { "{}" } else { it }).join(", ");
    let call = format!("{newline}{level}return {WIDE_MAIN}({});{newline}}}", arguments);
    let closing = [format!("{last}}}{newline}{newline}").as_bytes(), heading, call.as_bytes()].concat();
    vec![edit(main.name.clone(), WIDE_MAIN.into()), edit(end - 1..end, closing)]
}

/// The compiler may then take square roots of this type in vectors, throughout the file.
pub fn pure_root(file: &Path, cpp: bool, ty: Type, source: &[u8]) -> Edit {
    let (name, real) = (if ty == Type::DOUBLE { "sqrt" } else { "sqrtf" }, name_of(ty));
    let (linkage, promise) = if cpp { ("extern \"C\" ", " noexcept") } else { ("", "") };
    // `std::sqrt` for `float` calls the compiler's own function.
    let names = [Some(name.to_owned()), (cpp && ty != Type::DOUBLE).then(|| format!("__builtin_{name}"))];
    let declare = |name| format!("{linkage}{real} {name}({real}){promise} __attribute__((const));\n");
    let [own, built_in] = names.map(|it| it.map(declare).unwrap_or_default());
    let built_in =
        if built_in.is_empty() { built_in } else { format!("#ifndef __clang__\n{built_in}#endif\n") };
    let comment =
        format!("/* Nothing reads the errno that {name} sets, and without it {name} can work on vectors. */");
    helper_for(file, &format!("#ifdef __gnu_linux__\n{comment}\n{own}{built_in}#endif\n"), source)
}

pub fn renamed(call: &MathCall) -> Edit {
    Edit { file: call.file.clone(), bytes: call.name.clone(), text: call.function.vector_name().into() }
}

/// For the renamed calls of one file. Under its own name, a function would be replaced in other loops too, and GCC would make one scalar call of `sin` and `cos`.
pub fn declarations(file: &Path, calls: &[&MathCall], source: &[u8]) -> Option<Edit> {
    let functions =
        calls.iter().map(|it| it.function).unique().sorted_by_key(|it| it.vector_name()).collect_vec();
    let since = functions.iter().map(|it| it.since).max()?;
    let overloads = |&it: &MathFunction| {
        [it].into_iter().chain(it.is_overloaded.then_some(MathFunction { ty: Type::DOUBLE, ..it }))
    };
    let declared = functions.iter().flat_map(overloads).map(|it| {
        let (real, name) = (name_of(it.ty), it.name());
        let parameters = vec![real; it.arguments].join(", ");
        format!("{real} {}({parameters}) __asm__(\"{name}\") __attribute__((const, nothrow, simd(\"notinbranch\")));", it.vector_name())
    });
    let plain = functions.iter().map(|&it| match it.is_overloaded {
        true => format!("#define {} std::{}", it.vector_name(), it.stem),
        false => format!("#define {} __builtin_{}", it.vector_name(), it.name()),
    });
    let opening = [
        "/* The vector versions of glibc are within 4 ulp, and may leave errno alone. */".to_owned(),
        format!(
            "#if __GNUC__ >= 6 && defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ >= {since}"
        ),
    ];
    let mut lines =
        opening.into_iter().chain(declared).chain(["#else".into()]).chain(plain).chain(["#endif".into()]);
    let at = after_the_includes(source, calls.iter().map(|it| it.name.start).collect())?;
    let newline = Layout::around(source, &(at..at)).newline;
    let text = format!("{newline}{}{newline}", lines.join(newline));
    Some(Edit { file: file.to_owned(), bytes: at..at, text: text.into() })
}

/// The start of a line before the file's code, which every build reads that reads one of the `uses`.
fn after_the_includes(source: &[u8], uses: Vec<usize>) -> Option<usize> {
    let outline = Outline::of(source);
    let start_of = |line: usize| outline.lines[line].bytes.start;
    let is_always_read = |next: usize| {
        let mut branches = outline.conditionals.iter().flat_map(|it| it.branches()).map(|(_, inside)| inside);
        branches.all(|inside| {
            let bytes = start_of(inside.start)..start_of(inside.end);
            !(inside.start..=inside.end).contains(&next) || uses.iter().all(|it| bytes.contains(it))
        })
    };
    let leading = outline.lines.iter().take_while(|it| it.directive().is_some()).count();
    let last_include = outline.lines[..leading].iter().rposition(|it| it.includes())?;
    let line = (last_include..leading).find(|line| is_always_read(line + 1))?;
    let end = outline.lines[line].bytes.end;
    let next = end + source[end..].iter().position(|&it| it == b'\n')? + 1;
    // A comment that starts on that line may go on.
    let rest = String::from_utf8_lossy(&source[end..next]);
    (rest.matches("/*").count() == rest.matches("*/").count() && !rest.contains('\\')).then_some(next)
}
