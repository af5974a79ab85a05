//! The questions that `clang-plugin/companion.cpp` answers. Until it is loaded, which takes a C++ unit, nothing has
//! a trait or a relative.

use super::{Cursor, major_version, take_string};
use clang_sys::*;
use libloading::Library;
use nix::sys::memfd::{MFdFlags, memfd_create};
use std::error::Error;
use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

/// By Clang's major version.
const BUILDS: &[(u32, &[u8])] = include!(concat!(env!("OUT_DIR"), "/companions.rs"));

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Relation {
    Members,
    /// Each with its offset, or -1 for a virtual one.
    Bases,
    Specializations,
    /// Pairs of a field or a class, and its value with whether that is written.
    Initializers,
    /// The operands that libclang leaves out or does not tell apart, in a fixed order.
    Parts,
    /// Triples of the variable, which `this` lacks; its field, with whether that is a copy; and its value.
    Captures,
    /// The functions that it may run, implicitly too, and the static variables that it names.
    Uses,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Trait {
    /// A declaration that the compiler wrote, or an expression that only wraps its operand.
    Implicit,
    Trivial,
    HasBody,
    Stateless,
    CopiesTrivially,
    DestroysTrivially,
    Dynamic,
    Empty,
    RefersToAnObject,
    /// It has a value before the program runs, and no effect.
    Constant,
    Elidable,
    Zeroes,
    /// A default argument or member initialiser, where it is used.
    Borrowed,
    CopiesAnArray,
    InheritsAConstructor,
    MakesAList,
    /// Assembly that has no effect but on its outputs.
    OnlyComputes,
}

/// The number of a use that is a virtual call.
pub const VIRTUAL_CALL: i64 = 2;

type Receiver = extern "C" fn(*mut c_void, CXCursor, i64);

struct Companion {
    has: unsafe extern "C" fn(CXCursor, CXCursor, Trait) -> bool,
    related: unsafe extern "C" fn(CXCursor, CXCursor, Relation, Receiver, *mut c_void),
    _library: Library,
    /// The loader knows the library by this descriptor's number.
    _image: File,
}

static COMPANION: OnceLock<Result<Companion, String>> = OnceLock::new();

pub fn load_companion() -> Result<(), String> {
    let loaded = COMPANION.get_or_init(|| {
        let version = major_version(&take_string(query!(clang_getClangVersion()))).unwrap_or_default();
        open(version).map_err(|cause| {
            format!(
                "cannot read C++ with Clang {version}; install libclang-{version}-dev, libclang-cpp{version} \
                 and llvm-{version}-dev, and then install pragmatist again ({cause})"
            )
        })
    });
    loaded.as_ref().map(drop).map_err(String::clone)
}

fn open(version: u32) -> Result<Companion, Box<dyn Error>> {
    let (_, bytes) = BUILDS.iter().find(|(built, _)| *built == version).ok_or("it was built without them")?;
    let mut image = File::from(memfd_create(c"companion", MFdFlags::MFD_CLOEXEC)?);
    image.write_all(bytes)?;
    // SAFETY: the library is the one that build.rs made, its functions have these types, and it is never unloaded.
    unsafe {
        let library = Library::new(format!("/proc/self/fd/{}", image.as_raw_fd()))?;
        let (has, related) = (*library.get(b"pragmatist_has")?, *library.get(b"pragmatist_related")?);
        Ok(Companion { has, related, _library: library, _image: image })
    }
}

impl<'u> Cursor<'u> {
    fn with_root(self) -> Option<(&'static Companion, CXCursor)> {
        let companion = COMPANION.get()?.as_ref().ok()?;
        let unit = query!(clang_Cursor_getTranslationUnit(self.0));
        (!unit.is_null()).then(|| (companion, query!(clang_getTranslationUnitCursor(unit))))
    }

    pub fn has(self, asked: Trait) -> bool {
        // SAFETY: both cursors are of one live unit, which the Clang that the companion was built for has parsed.
        self.with_root().is_some_and(|(companion, root)| unsafe { (companion.has)(root, self.0, asked) })
    }

    /// Each with a number that the relation explains. `None` stands for an absent one.
    pub fn numbered(self, relation: Relation) -> Vec<(Option<Self>, i64)> {
        extern "C" fn collect(found: *mut c_void, cursor: CXCursor, number: i64) {
            // SAFETY: `found` is the vector below, which nothing else uses during the call.
            unsafe { &mut *found.cast::<Vec<(CXCursor, i64)>>() }.push((cursor, number));
        }
        let mut found: Vec<(CXCursor, i64)> = Vec::new();
        if let Some((companion, root)) = self.with_root() {
            // SAFETY: as for `has`, and `collect` takes the data for the vector that it is.
            unsafe { (companion.related)(root, self.0, relation, collect, (&raw mut found).cast()) };
        }
        let unwrapped = |cursor: Self| match cursor.kind() {
            CXCursor_CompoundStmt => cursor.children().pop(),
            _ => Some(cursor),
        };
        found.into_iter().map(|(raw, number)| (Self::checked(raw).and_then(unwrapped), number)).collect()
    }

    pub fn related(self, relation: Relation) -> Vec<Self> {
        self.numbered(relation).into_iter().filter_map(|(cursor, _)| cursor).collect()
    }

    pub fn parts(self) -> Vec<Option<Self>> {
        self.numbered(Relation::Parts).into_iter().map(|(cursor, _)| cursor).collect()
    }
}
