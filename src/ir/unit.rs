//! One translation unit, and the rules that it is compiled by.

use super::{FileId, Span, VarId, raw_path};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    #[serde(with = "raw_path")]
    pub source: PathBuf,
    pub language: Language,
    /// False under `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// True under `-fwrapv` or `-fno-strict-overflow`.
    pub signed_wraps: bool,
    /// True under `-ftrapv`, or a sanitizer that checks arithmetic.
    pub signed_traps: bool,
    /// A sanitizer also checks unsigned arithmetic, or conversions.
    pub unsigned_traps: bool,
    /// Each file-scope variable that this unit can name unqualified from any scope, with the position of its first
    /// declaration among the unit's top-level declarations.
    pub visible_globals: HashMap<VarId, u32>,
    /// Likewise for each complete struct or class, keyed by [`Field::record`].
    pub visible_records: HashMap<String, u32>,
    /// Loops in templates that the unit never instantiates, with the template's name.
    pub uninstantiated_loops: Vec<(Span, String)>,
    /// The flags that give its text a meaning, in one spelling and order.
    pub settings: Vec<String>,
    /// Each of the user's files that it reads, with the bytes that conditional directives leave out.
    pub reads: Vec<(FileId, Vec<Range<u32>>)>,
    /// The `path:line` of a test of the compiler, where that did not tell which branch it takes.
    pub doubtful_condition: Option<String>,
    /// It goes into a library, so code outside the database may use what it exports.
    pub library: bool,
    pub unread_functions: Vec<UnreadFunction>,
    /// The user's macros, and those of the system that could be taken for a word of OpenMP.
    pub macros: Vec<Macro>,
    /// The compiler adds calls of its own to its functions, as under `-finstrument-functions`.
    pub instrumented: bool,
    /// Under `-frounding-math` or `FENV_ACCESS`, its callers may run it in any floating-point mode.
    pub follows_rounding_mode: bool,
    /// Real numbers have more bits in registers than in memory.
    pub has_excess_precision: bool,
    /// The compiler may round a product and a sum as one.
    pub fuses_products: bool,
    /// Clang takes it that there is no NaN, or no infinity, but not both. No macro tells which.
    pub is_half_finite: bool,
    /// The macros that `-fopenmp` defines or changes.
    pub openmp_macros: Vec<String>,
    /// The symbols whose uses the linker or an alias may send elsewhere.
    pub redirections: Vec<Redirection>,
    /// One of its files has an attribute that turns ThreadSanitizer off, perhaps for a sanitized build alone.
    pub may_evade_sanitizer: bool,
    /// It tells the compiler how some pointer is aligned, which a copy from `malloc` would not be.
    pub promises_alignment: bool,
    /// A system header that is not the toolchain's names `NDEBUG`.
    pub has_vendor_assertions: bool,
    /// The symbols of the functions that the loader calls for an `ifunc`.
    pub resolvers: Vec<String>,
    pub marks: Vec<(Mark, Span)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Redirection {
    pub from: String,
    pub to: String,
}

/// What a piece of text does that no statement of the IR shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    AssemblySetsMode,
    AssemblyReadsFlags,
    /// A directive that changes what other code means, such as `omp declare variant`.
    DeclarativeDirective,
    /// A directive that the unit may run, in a system header that is not the standard library's.
    VendorDirective,
    /// Likewise in Eigen's products of numbers, whose threads change only the rounding.
    EigenDirective,
    /// Likewise for a test of `_OPENMP`, or of another macro that comes with it.
    VendorBranch,
    /// The declaration of a function that the unit uses, in a system header that is not the platform's own.
    VendorCall,
    /// A weak declaration of a function of the OpenMP runtime, which is null without it.
    WeakRuntimeName,
    /// A definition with the name of a function of libc that a patch or the OpenMP runtime calls.
    TakenName,
    /// A directive in a coroutine, whose code is not lowered.
    UnseenDirective,
    /// A `std::shared_ptr` may get a target that is not its own allocation.
    BorrowingPointer,
    /// A `std::function` may get a target that the IR does not show.
    UnseenTarget,
    /// An `omp approx` in a template that the unit never instantiates.
    UninstantiatedApprox,
}

/// A function that the project's compiler takes and Clang does not. The IR has no definition for it.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnreadFunction {
    pub name: String,
    pub error: String,
    pub loops: Vec<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Macro {
    pub name: String,
    pub system: bool,
    pub takes_arguments: bool,
    /// Its expansion holds its own name, so expanded text means something else when it is written out.
    pub names_itself: bool,
    /// Its expansion may hold `__COUNTER__`.
    pub counts: bool,
}
