//! A safe wrapper over libclang, and the only unsafe code of the front end.
//!
//! Every handle borrows the [`Parsed`] unit that it came from and is neither `Send` nor `Sync`, so it
//! is used only while its unit is alive and on the thread that loaded the library.
#![allow(unsafe_code)]

/// Calls a libclang function whose arguments are plain values, null, or handles of a live unit.
macro_rules! query {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: handles borrow their unit, and libclang answers a query about the wrong kind of
        // cursor or type with a null or invalid result.
        unsafe { clang_sys::$function($($argument),*) }
    };
}

mod companion;
mod cursor;
mod types;

pub use companion::{Relation, Trait, VIRTUAL_CALL, load_companion};
pub use cursor::Constant;

use clang_sys::*;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{ptr, slice};

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Parsed>);

#[derive(Clone, Copy)]
pub struct Ty<'u>(CXType, PhantomData<&'u Parsed>);

const ADVICE: &str = "install libclang-19-dev, or set LIBCLANG_PATH to the folder that holds libclang";
/// Before it, libclang does not tell where a macro's tokens are spelled.
pub const OLDEST_CLANG: u32 = 19;

/// The library of the Clang with this resource folder, else Debian's for the oldest usable Clang.
pub fn preferred_library_folder(resources: Option<&Path>) -> Option<PathBuf> {
    let own = resources.and_then(|folder| folder.ancestors().nth(2)).map(Path::to_owned);
    let debian = (OLDEST_CLANG..60).map(|version| PathBuf::from(format!("/usr/lib/llvm-{version}/lib")));
    own.into_iter().chain(debian).find(|folder| folder.join("libclang.so").exists())
}

/// The major version in a line such as `Debian clang version 19.1.7 (3)`.
pub fn major_version(line: &str) -> Option<u32> {
    line.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

fn load_on_this_thread() -> Result<(), String> {
    static LIBRARY: OnceLock<Result<Arc<SharedLibrary>, String>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| {
        let library = load_manually().map_err(|cause| format!("cannot load libclang; {ADVICE} ({cause})"))?;
        let library = Arc::new(library);
        let path = library.path().display();
        if library.functions.clang_getClangVersion.is_none() {
            return Err(format!("{path} is no libclang; {ADVICE}"));
        }
        set_library(Some(library.clone()));
        let version = take_string(query!(clang_getClangVersion()));
        if major_version(&version).is_some_and(|major| major < OLDEST_CLANG) {
            return Err(format!(
                "{path} is {version}, and Clang {OLDEST_CLANG} is the oldest that works; {ADVICE}"
            ));
        }
        Ok(library)
    });
    set_library(Some(library.clone()?));
    Ok(())
}

fn take_bytes(string: CXString) -> Vec<u8> {
    // SAFETY: the text is null or NUL-terminated, and is copied before its one disposal.
    unsafe {
        let text = clang_getCString(string);
        let bytes = if text.is_null() { Vec::new() } else { CStr::from_ptr(text).to_bytes().to_vec() };
        clang_disposeString(string);
        bytes
    }
}

fn take_string(string: CXString) -> String {
    String::from_utf8_lossy(&take_bytes(string)).into_owned()
}

/// # Safety
/// `items` is null, or points at `count` values that outlive the slice.
unsafe fn view<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if items.is_null() { &[] } else { unsafe { slice::from_raw_parts(items, count) } }
}

pub struct Parsed {
    index: CXIndex,
    raw: CXTranslationUnit,
    /// Clang searches through every macro expansion of the unit for each question about a file.
    buffers: RefCell<FxHashMap<CXFile, (*const u8, usize)>>,
    system_files: RefCell<FxHashMap<CXFile, bool>>,
}

pub struct Error {
    pub text: String,
    /// The file and the offset. With none, the command line caused it.
    pub place: Option<(PathBuf, u32)>,
}

/// Text that a parse reads in place of a file's.
pub struct Overlay {
    /// As [`File::name`] gave it.
    pub name: PathBuf,
    pub bytes: Vec<u8>,
}

pub struct Token {
    pub bytes: Range<u32>,
    pub comment: bool,
}

impl Parsed {
    pub fn new(source: &Path, flags: &[String], overlays: &[Overlay]) -> Result<Self, String> {
        load_on_this_thread()?;
        let c_string = |bytes: &[u8]| CString::new(bytes).map_err(|_| "a path or flag holds a NUL byte");
        let source = c_string(source.as_os_str().as_bytes())?;
        let flags = flags.iter().map(|flag| c_string(flag.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let names = overlays.iter().map(|it| c_string(it.name.as_os_str().as_bytes()));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let unsaved = |(name, overlay): (&CString, &Overlay)| CXUnsavedFile {
            Filename: name.as_ptr(),
            Contents: overlay.bytes.as_ptr().cast(),
            Length: overlay.bytes.len() as _,
        };
        let mut unsaved: Vec<_> = names.iter().zip(overlays).map(unsaved).collect();
        let (buffers, system_files) = Default::default();
        let mut parsed =
            Self { index: query!(clang_createIndex(0, 0)), raw: ptr::null_mut(), buffers, system_files };
        // SAFETY: the strings outlive the call, which copies the overlays, and each count is that of its list.
        let status = unsafe {
            clang_parseTranslationUnit2(
                parsed.index,
                source.as_ptr(),
                pointers.as_ptr(),
                pointers.len() as i32,
                unsaved.as_mut_ptr(),
                unsaved.len() as u32,
                CXTranslationUnit_DetailedPreprocessingRecord,
                &mut parsed.raw,
            )
        };
        match status {
            CXError_Success if !parsed.raw.is_null() => Ok(parsed),
            CXError_Crashed => Err("libclang crashed while parsing it".into()),
            _ => Err("libclang could not start to parse it; check its flags".into()),
        }
    }

    pub fn errors(&self) -> Vec<Error> {
        let describe = |index| {
            let diagnostic = query!(clang_getDiagnostic(self.raw, index));
            let error = (query!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error).then(|| {
                let options = CXDiagnostic_DisplaySourceLocation | CXDiagnostic_DisplayColumn;
                let location = SourceLocation::new(query!(clang_getDiagnosticLocation(diagnostic)));
                Error {
                    text: take_string(query!(clang_formatDiagnostic(diagnostic, options))),
                    place: location.in_file().map(|(file, offset)| (file.path(), offset)),
                }
            });
            // SAFETY: this is the diagnostic's last use.
            unsafe { clang_disposeDiagnostic(diagnostic) };
            error
        };
        (0..query!(clang_getNumDiagnostics(self.raw))).filter_map(describe).collect()
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor::new(query!(clang_getTranslationUnitCursor(self.raw)))
    }

    /// The wanted macros that are defined in no file, each with the text after its name.
    pub fn predefined_macros(&self, is_wanted: impl Fn(&str) -> bool) -> HashMap<String, String> {
        let macros = self.root().children().into_iter().filter(|it| it.kind() == CXCursor_MacroDefinition);
        let predefined = macros.take_while(|it| it.location().in_file().is_none());
        let wanted = predefined.filter(|definition| is_wanted(&definition.name()));
        wanted.map(|it| (it.name(), self.spellings(it).into_iter().skip(1).collect())).collect()
    }

    /// The tokens of a cursor, which need not lie in a file.
    pub fn spellings(&self, cursor: Cursor<'_>) -> Vec<String> {
        let (start, end) = cursor.extent();
        self.map_tokens(query!(clang_getRange(start.0, end.0)), |token| {
            Some(take_string(query!(clang_getTokenSpelling(self.raw, token))))
        })
    }

    pub fn contents(&self, file: File<'_>) -> &[u8] {
        let (bytes, size) = *self.buffers.borrow_mut().entry(file.0).or_insert_with(|| {
            let mut size = 0;
            (query!(clang_getFileContents(self.raw, file.0, &mut size)).cast(), size)
        });
        // SAFETY: the buffer has `size` bytes and belongs to the unit.
        unsafe { view(bytes, size) }
    }

    /// The main file and all that it includes, some more than once.
    pub fn files(&self) -> Vec<File<'_>> {
        extern "C" fn collect(file: CXFile, _: *mut CXSourceLocation, _: u32, found: CXClientData) {
            // SAFETY: `found` is the vector below, which nothing else uses during the visit.
            unsafe { (*found.cast::<Vec<CXFile>>()).push(file) };
        }
        let mut found: Vec<CXFile> = Vec::new();
        // SAFETY: the unit is alive, and the visitor gets the type that it expects.
        unsafe { clang_getInclusions(self.raw, collect, (&raw mut found).cast()) };
        found.into_iter().map(|file| File(file, PhantomData)).collect()
    }

    pub fn is_system(&self, file: File<'_>) -> bool {
        // The end, because `#pragma GCC system_header` holds only from its own line on.
        let ask = || self.location(file, self.contents(file).len() as u32).is_in_system_header();
        *self.system_files.borrow_mut().entry(file.0).or_insert_with(ask)
    }

    fn location(&self, file: File<'_>, offset: u32) -> SourceLocation<'_> {
        SourceLocation::new(query!(clang_getLocationForOffset(self.raw, file.0, offset)))
    }

    /// The raw tokens that start in `bytes`, those of directives and skipped lines included.
    pub fn tokens(&self, file: File<'_>, bytes: Range<u32>) -> Vec<Token> {
        self.tokens_between((self.location(file, bytes.start), self.location(file, bytes.end)), bytes.end)
    }

    /// Those that start before the byte `limit`.
    pub fn tokens_between(
        &self,
        (start, end): (SourceLocation<'_>, SourceLocation<'_>),
        limit: u32,
    ) -> Vec<Token> {
        self.map_tokens(query!(clang_getRange(start.0, end.0)), |token| {
            let own = offsets(query!(clang_getTokenExtent(self.raw, token))).filter(|it| it.start < limit)?;
            Some(Token { bytes: own, comment: query!(clang_getTokenKind(token)) == CXToken_Comment })
        })
    }

    fn map_tokens<T>(&self, range: CXSourceRange, describe: impl Fn(CXToken) -> Option<T>) -> Vec<T> {
        let (mut tokens, mut count) = (ptr::null_mut(), 0);
        // SAFETY: libclang fills in an array of `count` tokens, which is read and then disposed of.
        unsafe {
            clang_tokenize(self.raw, range, &mut tokens, &mut count);
            let found = view(tokens, count as usize).iter().copied().filter_map(describe).collect();
            clang_disposeTokens(self.raw, tokens, count);
            found
        }
    }

    /// The bytes that conditional directives leave out.
    pub fn skipped(&self, file: File<'_>) -> Vec<Range<u32>> {
        // SAFETY: libclang always returns a list, which is read and then disposed of.
        unsafe {
            let list = clang_getSkippedRanges(self.raw, file.0);
            let ranges = view((*list).ranges, (*list).count as usize);
            let found = ranges.iter().copied().filter_map(offsets).collect();
            clang_disposeSourceRangeList(list);
            found
        }
    }
}

impl Drop for Parsed {
    fn drop(&mut self) {
        // SAFETY: no handle outlives `self`, the unit goes before its index, and a null unit is ignored.
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

fn offsets(range: CXSourceRange) -> Option<Range<u32>> {
    let (_, start) = SourceLocation::new(query!(clang_getRangeStart(range))).in_file()?;
    let (_, end) = SourceLocation::new(query!(clang_getRangeEnd(range))).in_file()?;
    Some(start..end)
}

/// One file may have several handles, if it is included under several names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct File<'u>(CXFile, PhantomData<&'u Parsed>);

impl File<'_> {
    /// As it was found, links included.
    pub fn name(self) -> PathBuf {
        PathBuf::from(OsStr::from_bytes(&take_bytes(query!(clang_getFileName(self.0)))))
    }

    pub fn path(self) -> PathBuf {
        let name = self.name();
        name.canonicalize().unwrap_or(name)
    }
}

#[derive(Clone, Copy)]
pub struct SourceLocation<'u>(CXSourceLocation, PhantomData<&'u Parsed>);

type Decompose = unsafe fn(CXSourceLocation, *mut CXFile, *mut u32, *mut u32, *mut u32);

impl<'u> SourceLocation<'u> {
    fn new(raw: CXSourceLocation) -> Self {
        Self(raw, PhantomData)
    }

    /// Where a macro's argument is written, or where the macro is invoked for a token of its body.
    pub fn in_file(self) -> Option<(File<'u>, u32)> {
        self.decompose(clang_getFileLocation)
    }

    /// Where the token's characters are, which may be in a macro's definition.
    pub fn spelled(self) -> Option<(File<'u>, u32)> {
        self.decompose(clang_getSpellingLocation)
    }

    pub fn is_in_system_header(self) -> bool {
        query!(clang_Location_isInSystemHeader(self.0)) != 0
    }

    fn decompose(self, function: Decompose) -> Option<(File<'u>, u32)> {
        let (mut file, mut offset) = (ptr::null_mut(), 0);
        // SAFETY: each output is null, which libclang skips, or points at a local.
        unsafe { function(self.0, &mut file, ptr::null_mut(), ptr::null_mut(), &mut offset) };
        (!file.is_null()).then_some((File(file, PhantomData), offset))
    }
}

impl PartialEq for SourceLocation<'_> {
    fn eq(&self, other: &Self) -> bool {
        query!(clang_equalLocations(self.0, other.0)) != 0
    }
}
