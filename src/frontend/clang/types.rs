//! Clang's types.

use super::{Cursor, Ty, take_string};
use clang_sys::*;
use std::marker::PhantomData;

impl<'u> Ty<'u> {
    pub(super) fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    fn checked(raw: CXType) -> Option<Self> {
        (raw.kind != CXType_Invalid).then(|| Self::new(raw))
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    /// Tells it from the other types of its unit.
    pub fn identity(self) -> usize {
        self.0.data[0].addr()
    }

    pub fn canonical(self) -> Self {
        Self::new(query!(clang_getCanonicalType(self.0)))
    }

    pub fn unqualified(self) -> Self {
        // libclang does not check for the invalid type here.
        if self.kind() == CXType_Invalid { self } else { Self::new(query!(clang_getUnqualifiedType(self.0))) }
    }

    pub fn spelling(self) -> String {
        take_string(query!(clang_getTypeSpelling(self.0)))
    }

    pub fn size(self) -> Option<u64> {
        match self.kind() {
            CXType_Invalid | CXType_Unexposed | CXType_Void | CXType_Dependent => None,
            _ => query!(clang_Type_getSizeOf(self.0)).try_into().ok(),
        }
    }

    pub fn alignment(self) -> Option<u64> {
        self.size().and_then(|_| query!(clang_Type_getAlignOf(self.0)).try_into().ok()).filter(|&it| it > 0)
    }

    pub fn is_const(self) -> bool {
        query!(clang_isConstQualifiedType(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        query!(clang_isVolatileQualifiedType(self.0)) != 0
    }

    pub fn is_restrict(self) -> bool {
        query!(clang_isRestrictQualifiedType(self.0)) != 0
    }

    pub fn is_plain_old_data(self) -> bool {
        query!(clang_isPODType(self.0)) != 0
    }

    pub fn is_reference(self) -> bool {
        matches!(self.kind(), CXType_LValueReference | CXType_RValueReference)
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind(), CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray)
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), CXType_FunctionProto | CXType_FunctionNoProto)
    }

    pub fn is_record(self) -> bool {
        self.kind() == CXType_Record
    }

    /// What a pointer or reference points at, or an array's element: libclang shows a parameter that
    /// is written as an array, and its uses, with the array's type.
    pub fn pointee(self) -> Option<Self> {
        match self.kind() {
            CXType_Pointer | CXType_LValueReference | CXType_RValueReference => {
                Self::checked(query!(clang_getPointeeType(self.0)))
            }
            _ if self.is_array() => self.element(),
            _ => None,
        }
    }

    /// Whether it is a variable-length array or leads to one, even behind `typeof`.
    pub fn is_variably_modified(self) -> bool {
        let mut levels = std::iter::successors(Some(self.canonical()), |level| level.pointee());
        levels.any(|level| level.kind() == CXType_VariableArray)
    }

    /// For a pointer to a method, the method's type.
    pub fn method(self) -> Option<Self> {
        let is_member = self.kind() == CXType_MemberPointer;
        is_member.then(|| Self::checked(query!(clang_getPointeeType(self.0))))?.filter(|it| it.is_function())
    }

    pub fn without_reference(self) -> Self {
        self.pointee().filter(|_| self.is_reference()).unwrap_or(self)
    }

    /// The element of an array, a vector or a complex number.
    pub fn element(self) -> Option<Self> {
        Self::checked(query!(clang_getElementType(self.0)))
    }

    /// The element of an array of any rank, or the type itself.
    pub fn innermost(self) -> Self {
        self.element().filter(|_| self.is_array()).map_or(self, Self::innermost)
    }

    pub fn length(self) -> Option<u64> {
        query!(clang_getArraySize(self.0)).try_into().ok()
    }

    pub fn atomic_value(self) -> Option<Self> {
        Self::checked(query!(clang_Type_getValueType(self.0)))
    }

    pub fn result(self) -> Option<Self> {
        Self::checked(query!(clang_getResultType(self.0))).map(Self::canonical)
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = query!(clang_getNumArgTypes(self.0)).max(0) as u32;
        (0..count).map(|index| Self::new(query!(clang_getArgType(self.0, index))).canonical()).collect()
    }

    /// The template arguments that are types.
    pub fn template_arguments(self) -> Vec<Self> {
        let count = query!(clang_Type_getNumTemplateArguments(self.0)).max(0) as u32;
        let argument = |index| Self::checked(query!(clang_Type_getTemplateArgumentAsType(self.0, index)));
        (0..count).filter_map(argument).map(Self::canonical).collect()
    }

    pub fn declaration(self) -> Option<Cursor<'u>> {
        Cursor::checked(query!(clang_getTypeDeclaration(self.0)))
    }

    /// A record's own fields, anonymous ones included. It works for an instantiation too.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn collect(field: CXCursor, found: CXClientData) -> CXVisitorResult {
            // SAFETY: `found` is the local below, which nothing else uses during the visit.
            unsafe { &mut *found.cast::<Vec<CXCursor>>() }.push(field);
            CXVisit_Continue
        }
        let mut found: Vec<CXCursor> = Vec::new();
        if self.is_record() {
            // SAFETY: `collect` takes the data for a vector of cursors, which it is.
            unsafe { clang_Type_visitFields(self.0, collect, (&raw mut found).cast()) };
        }
        found.into_iter().map(Cursor::new).collect()
    }

    /// Whether two canonical types are equal, `const` and `volatile` aside.
    pub fn is_like(self, other: Self) -> bool {
        query!(clang_equalTypes(self.unqualified().0, other.unqualified().0)) != 0
    }
}
