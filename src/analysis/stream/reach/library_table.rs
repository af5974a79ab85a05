//! What the standard libraries do beyond their declarations, as far as it ties two parts of a region.

use super::place::Object;
use crate::analysis::whole::{Library, Whole};
use crate::facts::Block;
use crate::ir::{Callee, Expr, ExprKind, Makeup, Node, Program, is_listed};

pub const STANDARD_INPUT: Object = Object::Library("the standard input");
pub const STANDARD_OUTPUT: Object = Object::Library("the standard output");
pub const STANDARD_ERROR: Object = Object::Library("the standard error stream");
/// Whoever opens a file reads this, and whoever may change any file writes it.
pub const FILES: Object = Object::Library("the file system");
pub const ENVIRONMENT: Object = Object::Library("the environment");
/// Without `sync_with_stdio`, `cout` has a buffer that nothing locks.
pub const TIED_BUFFER: Object =
    Object::Library("the buffer of `cout`, which each use of `cin` or `cerr` flushes");
/// A descriptor whose origin is not known.
pub const DESCRIPTOR: Object = Object::Library("a file descriptor");

/// Each state, the functions that change it, and those that only read it. A pointer that one of them
/// returns leads into the state.
const STATES: [(Object, &str, &str); 20] = [
    (STANDARD_INPUT, "scanf vscanf wscanf getchar getchar_unlocked getwchar gets", ""),
    (
        STANDARD_OUTPUT,
        "printf vprintf wprintf puts putchar putchar_unlocked putwchar __printf_chk print println system popen",
        "",
    ),
    (STANDARD_ERROR, "perror psignal warn warnx err errx error", ""),
    (
        FILES,
        "system popen chdir fchdir umask filesystem::current_path",
        "getcwd get_current_dir_name realpath",
    ),
    (
        ENVIRONMENT,
        "setenv putenv unsetenv clearenv tzset",
        "getenv secure_getenv system popen mktime localtime_r localtime ctime ctime_r strftime",
    ),
    (
        Object::Library("the generator of `rand`"),
        "rand srand random srandom initstate setstate random_shuffle",
        "",
    ),
    (Object::Library("the generator of `drand48`"), "drand48 lrand48 mrand48 srand48 seed48 lcong48", ""),
    (Object::Library("the position of `strtok`"), "strtok", ""),
    (Object::Library("the buffer of `localtime`"), "localtime gmtime ctime", ""),
    (Object::Library("the buffer of `asctime`"), "asctime ctime", ""),
    (Object::Library("the buffer of `strerror`"), "strerror", ""),
    (Object::Library("the buffer of `inet_ntoa`"), "inet_ntoa", ""),
    (Object::Library("the buffer of `ether_ntoa`"), "ether_ntoa ether_aton", ""),
    (Object::Library("the buffer of a number's digits"), "l64a ecvt fcvt qecvt qfcvt", ""),
    (
        Object::Library("the buffer of a user's entry"),
        "getpwnam getpwuid getpwent getgrnam getgrgid getgrent",
        "",
    ),
    (
        Object::Library("the buffer of a network entry"),
        "gethostbyname gethostbyaddr getservbyname getservbyport getprotobyname getprotobynumber",
        "",
    ),
    (
        Object::Library("the buffer of a name"),
        "tmpnam ttyname ptsname getlogin ctermid crypt dlerror strsignal",
        "",
    ),
    (Object::Library("the table of `hsearch`"), "hcreate hsearch hdestroy", ""),
    (Object::Library("the position of `getopt`"), "getopt getopt_long", ""),
    (Object::Library("the state of multibyte conversion"), "mblen mbtowc wctomb", ""),
];

/// Functions that use a stream or descriptor, by the argument that it is.
const WRITERS: [(&str, usize); 3] = [
    (
        "fprintf vfprintf fwprintf __fprintf_chk dprintf write pwrite writev send fflush fsync ftruncate operator<<
        __ostream_insert put flush endl",
        0,
    ),
    ("fputs fputc putc fputws putc_unlocked fputc_unlocked fputs_unlocked", 1),
    ("fwrite fwrite_unlocked", 3),
];
const ON_DESCRIPTORS: &str =
    "read write pread pwrite readv writev recv send lseek close dprintf fsync ftruncate";

pub const OPENERS: &str =
    "fopen fopen64 freopen open open64 openat openat64 creat opendir popen tmpfile fdopen socket accept dup";
pub const FILE_CHANGERS: &str =
    "remove rename unlink mkdir rmdir truncate link symlink chmod filesystem::remove
    filesystem::remove_all filesystem::rename filesystem::copy filesystem::copy_file filesystem::resize_file
    filesystem::create_directory filesystem::create_directories";
pub const FILE_READERS: &str = "stat lstat access filesystem::exists filesystem::file_size";

/// They own their elements, and do not look at what those point to.
pub const SEQUENCES: &str =
    "vector vector<bool> deque list forward_list array queue stack valarray optional pair
    tuple variant any range";
pub const TABLES: &str = "map multimap set multiset unordered_map unordered_multimap unordered_set
    unordered_multiset priority_queue";
pub const SMART_POINTERS: &str = "shared_ptr __shared_ptr __shared_ptr_access unique_ptr weak_ptr";
pub const VIEWS: &str = "basic_string_view span reference_wrapper initializer_list";
pub const OUTPUT_ITERATORS: &str =
    "back_insert_iterator front_insert_iterator insert_iterator ostream_iterator
    ostreambuf_iterator istream_iterator istreambuf_iterator";
const STREAMS: &str = "ios_base basic_ios basic_streambuf basic_istream basic_ostream basic_iostream
    basic_ifstream basic_ofstream basic_fstream basic_istringstream basic_ostringstream basic_stringstream
    basic_ispanstream basic_ospanstream basic_spanstream basic_osyncstream istrstream ostrstream strstream";
const STREAM_ITERATORS: &str = "istream_iterator ostream_iterator istreambuf_iterator ostreambuf_iterator";
/// They may destroy elements, as a destructor does.
pub const DROPPING_METHODS: &str = "clear erase pop pop_back pop_front reset resize assign operator=";
/// A method that takes an element by reference keeps a copy of it.
pub const COPYING_METHODS: &str =
    "push_back push_front push insert insert_or_assign assign resize swap find count
    contains erase operator[] lower_bound upper_bound fill";

const READING_METHODS: &str =
    "begin end rbegin rend cbegin cend find front back top data lower_bound upper_bound
    equal_range value operator* operator-> get";
/// They change nothing but through the functions that they are given.
const READING_FUNCTIONS: &str = "for_each for_each_n accumulate reduce transform_reduce inner_product count count_if
    find find_if find_if_not all_of any_of none_of min_element max_element minmax_element equal mismatch search
    lower_bound upper_bound binary_search equal_range is_sorted distance next prev begin end get get_if ref cref
    min max minmax make_pair make_tuple make_shared make_unique make_optional tie forward_as_tuple invoke apply visit bind
    back_inserter inserter bsearch";
/// They change only the range at this argument.
const FILLERS: [(&str, usize); 1] =
    [("copy copy_n copy_if copy_backward partial_sum adjacent_difference", 2)];

/// An outside function, by the parts of its name.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    /// Without `std::`; empty for a function that is not of a system header.
    pub whole: &'a str,
    pub class: &'a str,
    pub last: &'a str,
    pub is_cpp: bool,
}

impl<'a> Name<'a> {
    pub fn of(callee: &'a Callee) -> Self {
        let (name, system) = match callee {
            Callee::External { name, system, .. } => (name.as_str(), *system),
            _ => ("", false),
        };
        let standard = name.strip_prefix("std::").or(name.strip_prefix("__gnu_cxx::"));
        let whole = standard.unwrap_or(if system { name } else { "" });
        let (class, last) = whole.rsplit_once("::").unwrap_or(("", whole));
        Self { whole, class, last, is_cpp: standard.is_some() }
    }

    /// Of the function that it calls, or takes the address of.
    pub fn used_by(expr: &'a Expr) -> Option<Self> {
        let (ExprKind::Call { callee, .. } | ExprKind::Function(callee)) = &expr.kind else { return None };
        Some(Self::of(callee))
    }

    pub fn is(self, list: &str) -> bool {
        is_listed(list, self.whole)
    }

    pub fn is_of(self, classes: &str) -> bool {
        self.is_cpp && is_listed(classes, self.class)
    }

    pub fn is_constructor(self) -> bool {
        self.class.trim_end_matches("<bool>").rsplit("::").next()
            == Some(self.last.trim_end_matches("<bool>"))
    }

    pub fn is_destructor(self) -> bool {
        self.last.starts_with('~')
    }

    pub fn is_of_a_stream(self) -> bool {
        self.is_of(STREAMS)
    }

    /// The states that it uses, each with whether it changes it.
    pub fn states(self) -> impl Iterator<Item = (Object, bool)> {
        let used =
            STATES.into_iter().filter(move |(_, changers, readers)| self.is(changers) || self.is(readers));
        used.map(move |(state, changers, _)| (state, self.is(changers)))
    }

    /// The argument that it sends output to.
    pub fn output(self) -> Option<usize> {
        let name = if self.is_of_a_stream() { self.last } else { self.whole };
        WRITERS.into_iter().find(|(names, _)| is_listed(names, name)).map(|(_, at)| at)
    }

    pub fn takes_a_descriptor(self) -> bool {
        self.is(ON_DESCRIPTORS)
    }
}

/// A stream, or an iterator that reads or writes one.
pub fn is_for_streaming(makeup: &Makeup) -> bool {
    [STREAMS, STREAM_ITERATORS].iter().any(|classes| is_listed(classes, makeup.standard_class()))
}

pub fn standard_stream(name: &str) -> Option<Object> {
    match name.trim_start_matches("std::") {
        "stdin" | "cin" | "wcin" => Some(STANDARD_INPUT),
        "stdout" | "cout" | "wcout" => Some(STANDARD_OUTPUT),
        "stderr" | "cerr" | "clog" | "wcerr" | "wclog" => Some(STANDARD_ERROR),
        _ => None,
    }
}

/// The streams that flush `cout` whenever they are used, and whether nothing locks it then.
pub fn tied_streams(program: &Program) -> (Vec<Object>, bool) {
    let (mut is_unlocked, mut tied) = (false, vec![STANDARD_INPUT, STANDARD_ERROR]);
    for function in &program.functions {
        Node::Stmt(&function.body).each_expr(&mut |expr| {
            let ExprKind::Call { callee, arguments } = &expr.kind else { return };
            let is = |at: usize, value| {
                matches!(arguments.get(at).map(|it| &it.without_casts().kind), Some(&ExprKind::Int(it)) if it == value)
            };
            match Name::of(callee).whole {
                "ios_base::sync_with_stdio" => is_unlocked |= !is(0, 1),
                "basic_ios::tie" if is(1, 0) => Node::Expr(expr).each_expr(&mut |part| {
                    let untied = part.as_variable().and_then(|id| standard_stream(&program[id].name));
                    tied.retain(|&stream| Some(stream) != untied);
                }),
                _ => {}
            }
        });
    }
    (tied, is_unlocked)
}

/// Nothing is known of the call but its declaration.
pub fn is_unseen(whole: &Whole, call: &Expr) -> bool {
    let ExprKind::Call { callee, arguments } = &call.kind else { return false };
    whole.calls.targets(call).is_none() && is_unknown(whole, callee, arguments)
}

pub fn is_unknown(whole: &Whole, callee: &Callee, arguments: &[Expr]) -> bool {
    let name = Name::of(callee);
    let is_known = name.is_cpp
        || name.states().next().is_some()
        || name.output().is_some()
        || [OPENERS, FILE_CHANGERS, FILE_READERS, ON_DESCRIPTORS, "qsort bsearch getline"]
            .iter()
            .any(|it| name.is(it));
    !is_known && whole.library_call(callee, arguments) == Library::Blocked(Block::Unknown)
}

/// Whether an outside function may write through this argument.
pub fn changes_argument(whole: &Whole, callee: &Callee, arguments: &[Expr], at: usize) -> bool {
    let (Callee::External { read_only, .. }, name) = (callee, Name::of(callee)) else { return true };
    let filled = FILLERS.into_iter().find(|(names, _)| name.is(names)).map(|(_, filled)| filled);
    match whole.library_call(callee, arguments) {
        Library::Memory(memory) => memory.arguments.iter().any(|used| used.index == at && used.write),
        Library::Pure | Library::Allocate | Library::Aborts => false,
        _ if name.output().is_some() => name.output() == Some(at),
        _ if read_only.contains(&(at as u32)) => false,
        _ if name.last.ends_with("printf") || name.last.ends_with("printf_chk") => at == 0,
        _ if name.is("transform") => at + 2 == arguments.len(),
        _ if filled.is_some() => filled == Some(at),
        _ if name.is(READING_FUNCTIONS) => false,
        _ if name.is_cpp && (name.is_constructor() || name.last.starts_with("emplace")) => at == 0,
        _ => !(name.is_cpp && at == 0 && !name.is_of_a_stream() && is_listed(READING_METHODS, name.last)),
    }
}

/// For a call that moves a block of bytes: the argument that points at it, and those whose product is its size.
pub fn transferred_bytes(callee: &Callee) -> Option<(usize, &'static [usize])> {
    let name = Name::of(callee);
    match name.last {
        "fread" | "fwrite" => Some((0, &[1, 2])),
        "read" | "write" | "pread" | "pwrite" if name.class.is_empty() || name.is_of_a_stream() => {
            Some((1, &[2]))
        }
        "fgets" => Some((0, &[1])),
        _ => None,
    }
}
