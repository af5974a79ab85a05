//! Answers about the types of the unit that is being lowered. A header library asks the same ones very often.

use crate::frontend::clang::Ty;
use crate::ir::Type;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::thread::LocalKey;

pub type Memo<T> = RefCell<FxHashMap<usize, T>>;

thread_local! {
    pub static OBJECT_TYPES: Memo<Type> = Memo::default();
    pub static LIBRARY_NAMES: Memo<Option<String>> = Memo::default();
    pub static DESTRUCTIONS: Memo<bool> = Memo::default();
    pub static ADDRESS_OPERATORS: Memo<bool> = Memo::default();
}

pub fn remembered<T: Clone>(memo: &'static LocalKey<Memo<T>>, ty: Ty<'_>, find: impl FnOnce() -> T) -> T {
    memo.with_borrow(|known| known.get(&ty.identity()).cloned()).unwrap_or_else(|| {
        let found = find();
        memo.with_borrow_mut(|known| known.insert(ty.identity(), found.clone()));
        found
    })
}

/// The types of another unit may lie at the same addresses.
pub fn clear() {
    OBJECT_TYPES.take();
    LIBRARY_NAMES.take();
    DESTRUCTIONS.take();
    ADDRESS_OPERATORS.take();
}
