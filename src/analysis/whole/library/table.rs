//! The standard functions that have no body to summarise: those of libc by their names, and the containers of C++ by
//! the standard's rule. A name that is absent blocks.

use super::{Entry, Library, MemoryUse, PointerFlow, Throws};
use crate::facts::Block;
use crate::ir::Occasion::*;
use crate::ir::Occasion::{self};
use crate::ir::{ArgumentUse, BY_REFERENCE, Extent, ON_NUMBERS, Type, is_listed};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Uses of a variadic function or an overload set are listed for this many arguments.
pub const ARGUMENT_LIMIT: usize = 12;

/// Each also with the suffixes `f` and `l`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10
    expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint
    lround nearbyint nextafter nexttoward pow powi remainder rint round roundeven scalbln scalbn sin sinh sqrt
    tan tanh tgamma trunc j0 j1 jn y0 y1 yn inf huge_val finite isnan isinf signbit __isnan __isinf __finite
    __signbit __fpclassify cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow
    cproj creal csin csinh csqrt ctan ctanh";

const PURE: &str = "abs labs llabs imaxabs div ldiv lldiv isfinite isnormal isinf_sign fpclassify isgreater
    isgreaterequal isless islessequal islessgreater isunordered isalnum isalpha isblank iscntrl isdigit isgraph
    islower isprint ispunct isspace isupper isxdigit tolower toupper htonl htons ntohl ntohs popcount popcountl
    popcountll clz clzl clzll ctz ctzl ctzll ffs ffsl ffsll parity parityl parityll bswap16 bswap32 bswap64
    expect expect_with_probability assume assume_aligned constant_p object_size prefetch std::norm std::real
    std::imag std::arg std::polar std::proj std::lerp";

const IO: &str =
    "printf fprintf dprintf vprintf vfprintf puts fputs putc fputc putchar scanf fscanf getc fgetc
    getchar gets fgets ungetc fopen fdopen freopen fclose fflush fseek ftell rewind feof ferror
    clearerr fileno perror open close lseek unlink stat fstat system __printf_chk __fprintf_chk
    std::operator<< std::operator>> std::endl std::flush";

const IO_CLASSES: &str =
    "basic_ostream basic_istream basic_iostream basic_ofstream basic_ifstream basic_fstream";

const HIDDEN_STATE: &str = "rand srand random srandom drand48 erand48 lrand48 nrand48 mrand48 jrand48 srand48
    time clock clock_gettime gettimeofday getrusage times localtime gmtime ctime asctime setlocale strerror
    sleep usleep nanosleep lgamma lgammaf lgammal gamma fesetround fegetround feclearexcept fetestexcept
    __errno_location pthread_self std::random_device::operator()";

/// They are declared to have no state, and give that of their thread.
pub const RESOLVER_STATE: [&str; 2] = ["__h_errno_location", "__res_state"];

const EXIT: &str =
    "exit _exit _Exit quick_exit longjmp _longjmp siglongjmp setjmp _setjmp sigsetjmp __sigsetjmp";

const SEQUENCES: &str =
    "vector vector<bool> basic_string deque list forward_list valarray queue stack function";
const ORDERED: &str = "map multimap set multiset unordered_map unordered_multimap unordered_set
    unordered_multiset priority_queue";
/// The standard counts these as `const` even where they are not ([container.requirements.dataraces]).
const OBSERVERS: &str =
    "begin end rbegin rend before_begin front back top data find lower_bound upper_bound equal_range at";
/// The free functions that come with the containers.
const ON_CONTAINERS: &str =
    "operator== operator!= operator< operator> operator<= operator>= operator<=> operator+ swap
    to_string stoi stol stoll stoul stoull stof stod stold";
/// The writing methods that never allocate.
const SHRINKING_METHODS: &str =
    "pop_back pop_front pop clear swap erase remove remove_if reverse sort unique splice";
/// They throw for a position, a key or a text.
const CHECKING: &str = "at substr compare replace copy stoi stol stoll stoul stoull stof stod stold";

const fn read(index: usize, extent: Extent) -> ArgumentUse {
    ArgumentUse { index, read: true, write: false, extent, ty: Type::Void }
}

const fn write(index: usize, extent: Extent) -> ArgumentUse {
    ArgumentUse { index, read: false, write: true, extent, ty: Type::Void }
}

const fn update(index: usize, extent: Extent) -> ArgumentUse {
    ArgumentUse { index, read: true, write: true, extent, ty: Type::Void }
}

fn memory(uses: impl IntoIterator<Item = ArgumentUse>) -> Library {
    Library::Memory(MemoryUse { arguments: uses.into_iter().collect() })
}

/// A use of objects of any type, which may be containers.
fn deep(used: fn(usize, Extent) -> ArgumentUse, index: usize) -> [ArgumentUse; 2] {
    [used(index, Extent::Object), used(index, Extent::Containers(None))]
}

pub fn reads(indices: impl Iterator<Item = usize>) -> Library {
    memory(indices.flat_map(|index| deep(read, index)))
}

static FUNCTIONS: LazyLock<FxHashMap<String, Entry>> = LazyLock::new(|| {
    use Extent::{Argument, Bytes, Object, Range};
    use PointerFlow::*;
    let copies = Copies { from: 1, to: 0 };
    let formats = |room| (1..ARGUMENT_LIMIT).map(|index| read(index, Object)).chain([update(0, room)]);
    let c = [
        (PURE, Library::Pure, Borrows),
        ("std::_Hash_bytes", memory([read(0, Object)]), Borrows),
        // Whatever changes the environment is an effect of its own.
        ("getenv secure_getenv", memory([read(0, Object)]), Inspects),
        ("nan nanf nanl", memory([read(0, Object)]), Borrows),
        ("malloc calloc aligned_alloc memalign valloc _mm_malloc", Library::Allocate, Allocates),
        // Its memory would end with the thread's share of the loop.
        ("alloca", Library::Blocked(Block::Unknown), Allocates),
        ("realloc reallocarray", memory([update(0, Object)]), Reallocates),
        ("posix_memalign", memory([update(0, Object)]), StoresAllocation),
        ("strdup strndup", memory([read(0, Object)]), Allocates),
        ("free _mm_free rand_r", memory([update(0, Object)]), Borrows),
        ("abort __assert_fail __assert_rtn trap unreachable std::terminate", Library::Aborts, Borrows),
        ("memcpy memmove", memory([read(1, Argument(2)), write(0, Argument(2))]), copies),
        ("memset", memory([write(0, Argument(2))]), Borrows),
        ("bzero", memory([write(0, Argument(1))]), Borrows),
        ("strlen strnlen strchr strrchr memchr atoi atol atoll atof", memory([read(0, Object)]), Borrows),
        (
            "memcmp strcmp strncmp strcasecmp strncasecmp strstr strspn strcspn strpbrk",
            memory([read(0, Object), read(1, Object)]),
            Borrows,
        ),
        ("strcpy strncpy stpcpy strcat strncat", memory([read(1, Object), update(0, Object)]), Borrows),
        ("sprintf", memory(formats(Object)), Borrows),
        ("snprintf", memory(formats(Argument(1))), Borrows),
        (
            "strtol strtoll strtoul strtoull strtod strtof strtold",
            memory([read(0, Object), update(1, Object)]),
            StoresEnd,
        ),
        ("frexp frexpf frexpl modff", memory([write(1, Bytes(4))]), Borrows),
        ("modf", memory([write(1, Bytes(8))]), Borrows),
        ("remquo remquof remquol", memory([write(2, Bytes(4))]), Borrows),
        ("sincos", memory([write(1, Bytes(8)), write(2, Bytes(8))]), Borrows),
        ("sincosf", memory([write(1, Bytes(4)), write(2, Bytes(4))]), Borrows),
        // `std::modf` is overloaded on the size of what it writes.
        ("modfl std::modf", memory([update(1, Object)]), Borrows),
        ("sincosl", memory([update(1, Object), update(2, Object)]), Borrows),
        ("fwrite", Library::Blocked(Block::Io), Sends { buffer: 0 }),
        ("write", Library::Blocked(Block::Io), Sends { buffer: 1 }),
        ("fread", Library::Blocked(Block::Io), Receives { buffer: 0 }),
        ("read", Library::Blocked(Block::Io), Receives { buffer: 1 }),
        (IO, Library::Blocked(Block::Io), Inspects),
        (
            "sscanf",
            memory(
                (0..ARGUMENT_LIMIT)
                    .map(|index| if index < 2 { read(index, Object) } else { update(index, Object) }),
            ),
            Inspects,
        ),
        (HIDDEN_STATE, Library::Blocked(Block::HiddenState), Inspects),
        ("strtok", Library::Blocked(Block::HiddenState), Escapes),
        (EXIT, Library::Blocked(Block::Exit), Inspects),
    ];

    let mut table = FxHashMap::default();
    for name in MATH.split_whitespace() {
        for suffix in ["", "f", "l"] {
            table.insert(format!("{name}{suffix}"), Entry::new(Library::Pure, Borrows));
        }
    }
    let c = c.into_iter().map(|(names, library, flow)| (names, Entry::new(library, flow)));
    for (names, entry) in c {
        table.extend(names.split_whitespace().map(|name| (name.to_owned(), entry.clone())));
    }
    let on_numbers = [
        (
            "accumulate count find max_element min_element lower_bound upper_bound binary_search",
            vec![read(0, Range)],
        ),
        ("inner_product equal", vec![read(0, Range), read(2, Range)]),
        ("fill iota", vec![write(0, Range)]),
        ("copy", vec![read(0, Range), write(2, Range)]),
        ("sort stable_sort reverse", vec![update(0, Range)]),
    ];
    for (names, uses) in on_numbers {
        for name in names.split_whitespace() {
            // It does without its buffer if it gets none.
            let entry =
                Entry { uses_heap: name == "stable_sort", ..Entry::new(memory(uses.clone()), Borrows) };
            table.insert(format!("std::{name}{ON_NUMBERS}"), entry);
        }
    }
    for name in ["min", "max", "clamp"] {
        let entry = Entry::new(memory((0..3).map(|index| read(index, Object))), Borrows);
        table.insert(format!("std::{name}{BY_REFERENCE}"), entry);
    }
    for suffix in ["", "[]"] {
        table.insert(format!("operator new{suffix}"), Entry::new(Library::Allocate, Allocates).allocating());
        let release = Entry { uses_heap: true, ..Entry::new(memory([update(0, Object)]), Borrows) };
        table.insert(format!("operator delete{suffix}"), release);
    }
    table
});

/// The entry for a function of the standard library. `read_only` lists its pointer-to-const arguments.
pub fn find(name: &str, read_only: &[u32], returns_this: bool) -> Option<Entry> {
    let unqualified = name.strip_prefix("std::");
    if let Some(entry) = FUNCTIONS.get(name).or_else(|| FUNCTIONS.get(unqualified?)) {
        let mut entry = entry.clone();
        // The overloads for `std::complex` and `std::valarray` take references.
        if entry.library == Library::Pure && unqualified.is_some() && !read_only.is_empty() {
            entry.library = reads(read_only.iter().map(|&index| index as usize));
            entry.occasions = &[Comparing];
        }
        return Some(entry);
    }
    if name.starts_with("std::chrono::") && name.ends_with("::now") {
        return Some(Entry::new(Library::Blocked(Block::HiddenState), PointerFlow::Inspects));
    }
    let unqualified = unqualified?;
    if is_listed(ON_CONTAINERS, unqualified) {
        let operands = (0..2)
            .flat_map(|index| deep(if read_only.contains(&(index as u32)) { read } else { update }, index));
        let entry =
            Entry { occasions: &[Copying, Comparing], ..Entry::new(memory(operands), PointerFlow::Borrows) };
        return Some(match unqualified {
            "swap" => Entry { flow: PointerFlow::Escapes, ..entry },
            "to_string" | "operator+" => entry.allocating(),
            _ if is_listed(CHECKING, unqualified) => Entry { throws: Throws::ByAnyArgument, ..entry },
            _ => entry,
        });
    }
    let by_value = matches!(unqualified, "min" | "max" | "clamp") && read_only.is_empty();
    if by_value || unqualified.starts_with("numeric_limits::") {
        return Some(Entry { occasions: &[Comparing], ..Entry::new(Library::Pure, PointerFlow::Borrows) });
    }
    let (class, name) = unqualified.split_once("::")?;
    if is_listed(IO_CLASSES, class) {
        let flow = if matches!(name, "operator<<" | "operator>>") {
            PointerFlow::Inspects
        } else {
            PointerFlow::Escapes
        };
        return Some(Entry::new(Library::Blocked(Block::Io), flow));
    }
    method(class, name, read_only, returns_this)
}

/// A container touches only itself and what its arguments reach, and writes only through those that are not `const`
/// ([res.on.data.races]).
fn method(class: &str, name: &str, read_only: &[u32], returns_this: bool) -> Option<Entry> {
    let is_ordered = is_listed(ORDERED, class);
    // The others hand out parts that no container owns, or call what they are given.
    let keeps_the_rule = !is_listed("extract apply target target_type", name);
    if !(is_ordered || is_listed(SEQUENCES, class)) || !keeps_the_rule {
        return None;
    }
    let reading = read_only.contains(&0) || is_listed(OBSERVERS, name) || name == "operator[]" && !is_ordered;
    let this = if reading { read(0, Extent::Container) } else { update(0, Extent::Container) };
    let others = (1..ARGUMENT_LIMIT)
        .flat_map(|index| deep(if read_only.contains(&(index as u32)) { read } else { update }, index));
    let compares = is_ordered || is_listed("remove remove_if sort unique merge", name);
    let occasions: &[Occasion] = match (reading, compares) {
        (true, false) => &[Converting],
        (true, true) => &[Comparing],
        (false, false) => &[Copying, Converting],
        (false, true) => &[Copying, Converting, Comparing],
    };
    let flow = PointerFlow::Method { returns_this, keeps_addresses: false };
    let entry = Entry { occasions, ..Entry::new(memory([this].into_iter().chain(others)), flow) };
    let is_checked =
        is_listed(CHECKING, name) || class == "basic_string" && matches!(name, "insert" | "erase");
    Some(match reading {
        _ if is_checked => {
            Entry { uses_heap: !reading || name == "substr", throws: Throws::ByAnyArgument, ..entry }
        }
        true => entry,
        false if name.starts_with('~') || is_listed(SHRINKING_METHODS, name) => {
            Entry { uses_heap: true, ..entry }
        }
        false => entry.allocating(),
    })
}

/// How a function of the C library or `operator new` hands out memory, whatever the user declares.
pub fn allocation(name: &str) -> Option<PointerFlow> {
    use PointerFlow::{Allocates, Reallocates, StoresAllocation};
    let flow = FUNCTIONS.get(name.strip_prefix("std::").unwrap_or(name))?.flow;
    matches!(flow, Allocates | Reallocates | StoresAllocation).then_some(flow)
}
