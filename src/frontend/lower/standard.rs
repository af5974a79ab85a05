//! Which declarations belong to the C and C++ libraries. A name proves nothing: any header may have a `log`.

use crate::frontend::clang::{Cursor, Ty};
use crate::ir::is_listed;
use clang_sys::*;
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// The headers of libc and of the compiler that declare what the library table lists.
const C_HEADERS: &str = "alloca.h assert.h byteswap.h complex.h ctype.h errno.h fcntl.h fenv.h inttypes.h
    locale.h malloc.h math.h mm_malloc.h pthread.h setjmp.h stdio.h stdlib.h string.h strings.h time.h unistd.h";
const C_HEADERS_IN_FOLDERS: &[&str] =
    &["arpa/inet.h", "netinet/in.h", "sys/resource.h", "sys/stat.h", "sys/time.h", "sys/times.h"];
/// The other headers of libc and of OpenMP, by their folders and their names.
const PLATFORM_FOLDERS: &str = "sys bits arpa net netinet";
const PLATFORM_HEADERS: &str = "aio dirent dlfcn err error execinfo fnmatch ftw getopt glob grp iconv langinfo
    libgen libintl mqueue netdb omp poll pty pwd regex sched search semaphore signal spawn syslog termios threads
    uchar ucontext utime wchar wctype wordexp";

/// How the names of the C++ library's headers begin whose classes have state beyond their objects, or share it.
const STATEFUL_HEADERS: &str = "ios basic_ios istream ostream sstream fstream streambuf stream_iterator iomanip locale
    codecvt thread std_thread this_thread stop_token mutex std_mutex shared_mutex unique_lock future condition_variable
    semaphore latch barrier atomic regex fs_ filesystem exception nested_exception stdexcept system_error
    memory_resource any format print coroutine typeinfo syncstream spanstream";
/// Those whose free functions the library table has.
const MATHEMATICAL_HEADERS: [&str; 4] = ["cmath", "cstdlib", "std_abs.h", "complex"];
const PARSERS: &str = "stoi stol stoll stoul stoull stof stod stold";

/// libstdc++ lives in `c++/12`, and libc++ in `c++/v1`.
fn is_cpp_header(path: &Path) -> bool {
    let is_version =
        |name: &str| name.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    path.iter().tuple_windows().any(|(outer, inner)| outer == "c++" && inner.to_str().is_some_and(is_version))
}

/// A vendor may have a `math.h` too, so the folder must also hold what only libc or a compiler brings.
fn is_c_header(path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
    let holds = |names: &[&str]| names.iter().all(|name| folder.join(name).exists());
    if folder.ends_with("bits") {
        return holds(&["typesizes.h"]) || holds(&["alltypes.h"]);
    }
    C_HEADERS_IN_FOLDERS.iter().any(|header| path.ends_with(header))
        || C_HEADERS.split_whitespace().any(|header| name == header)
            && (holds(&["stdio.h", "stdlib.h", "errno.h"]) || holds(&["stdarg.h", "float.h"]))
}

/// A header of libc, of the C++ library or of the compiler.
pub fn is_toolchain_header(path: &Path) -> bool {
    let is_compiler_s = || ["stdarg.h", "float.h"].iter().all(|name| path.with_file_name(name).exists());
    is_cpp_header(path) || is_c_header(path) || is_compiler_s()
}

/// A function that a library other than libc and the compiler's own must supply.
pub fn is_of_a_vendor(function: Cursor<'_>) -> bool {
    let is_the_platform_s = |path: &Path| {
        is_toolchain_header(path)
            || PLATFORM_FOLDERS.split(' ').any(|name| path.parent().is_some_and(|it| it.ends_with(name)))
            || PLATFORM_HEADERS.split_whitespace().any(|name| path.file_stem().is_some_and(|it| it == name))
    };
    function.is_in_system_header()
        && function.definition().is_none()
        && function.location().in_file().is_some_and(|(file, _)| !is_the_platform_s(&file.name()))
}

pub fn is_in_standard_header(declaration: Cursor<'_>) -> bool {
    let path = || declaration.location().in_file().map(|(file, _)| file.name());
    declaration.is_in_system_header() && path().is_some_and(|path| is_cpp_header(&path) || is_c_header(&path))
}

fn header_of(declaration: Cursor<'_>) -> PathBuf {
    declaration.canonical().location().in_file().map(|(file, _)| file.name()).unwrap_or_default()
}

/// It is a part of streams, locales, threads or the like: the exceptions to the rule that the library touches only what
/// its arguments reach.
pub fn is_stateful(declaration: Cursor<'_>) -> bool {
    let header = header_of(declaration);
    let names = header.iter().rev().take(2).filter_map(|it| Some(it.to_str()?.trim_start_matches('_')));
    is_cpp_header(&header)
        && names
            .cartesian_product(STATEFUL_HEADERS.split_whitespace())
            .any(|(name, start)| name.starts_with(start))
}

/// A standard function that the analysis knows by its name or by a rule, if at all, and never by its body.
pub fn goes_by_name(function: Cursor<'_>, is_opaque: impl Fn(Ty<'_>) -> bool) -> bool {
    let header = header_of(function);
    let class = function.parent().map(Cursor::ty).filter(|it| it.is_record());
    let operands =
        function.ty().parameters().into_iter().chain(function.ty().result()).map(Ty::without_reference);
    let is_at_home = |ty: Ty<'_>| {
        is_opaque(ty)
            && ty.declaration().and_then(Cursor::definition).is_some_and(|class| {
                class.location().in_file().is_some_and(|(file, _)| file.name() == header)
            })
    };
    let is_mathematics = class.is_none()
        && MATHEMATICAL_HEADERS.iter().any(|name| header.ends_with(name))
        && !function.name().starts_with("operator");
    // Their bodies save and restore `errno`, which would look like a read of it.
    let parses = class.is_none() && is_listed(PARSERS, &function.name());
    !is_cpp_header(&header)
        || is_mathematics
        || parses
        || is_stateful(function)
        || class.is_some_and(&is_opaque)
        || class.is_none()
            && !function.name().starts_with("make_unique")
            && operands.into_iter().any(is_at_home)
}

/// Clang declares a built-in by itself, at its first mention, as a bare name with a prototype.
fn is_declared_by_clang(first: Cursor<'_>) -> bool {
    let (start, end) = first.extent();
    let length = start.spelled().zip(end.spelled()).map(|((_, start), (_, end))| end.wrapping_sub(start));
    start == first.location()
        && (length == Some(first.name().len() as u32) || start.spelled() != start.in_file())
        && first.kind() == CXCursor_FunctionDecl
        && first.ty().kind() == CXType_FunctionProto
        && !first.is_definition()
}

/// Whether no unit of the project is expected to define the function.
pub fn is_system(function: Cursor<'_>) -> bool {
    let first = function.canonical();
    first.is_in_system_header()
        || function.is_in_system_header()
        || function.name().starts_with("__builtin_")
        || is_declared_by_clang(first)
}

pub fn is_standard(function: Cursor<'_>) -> bool {
    let first = function.canonical();
    let declared = function.name().starts_with("__builtin_")
        || is_in_standard_header(function)
        || (is_in_standard_header(first) || is_declared_by_clang(first))
            && function.has_external_linkage()
            && have_one_signature(first.ty(), function.ty());
    declared && function.definition().is_none_or(is_in_standard_header)
}

fn have_one_signature<'u>(a: Ty<'u>, b: Ty<'u>) -> bool {
    let [a, b] = [a, b].map(|ty| ty.result().into_iter().chain(ty.parameters()).collect_vec());
    a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| a.is_like(b))
}
