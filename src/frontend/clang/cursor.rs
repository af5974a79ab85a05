//! Nodes of Clang's tree.

use super::{Cursor, SourceLocation, Ty, take_string, view};
use clang_sys::*;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ptr;

#[derive(Clone, Copy)]
pub enum Constant {
    Int(i128),
    Float(f64),
}

macro_rules! predicates {
    ($($name:ident => $function:ident),* $(,)?) => {$(
        pub fn $name(self) -> bool {
            query!($function(self.0)) != 0
        }
    )*};
}

macro_rules! relatives {
    ($($name:ident => $function:ident),* $(,)?) => {$(
        pub fn $name(self) -> Option<Self> {
            Self::checked(query!($function(self.0)))
        }
    )*};
}

impl<'u> Cursor<'u> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn checked(raw: CXCursor) -> Option<Self> {
        (query!(clang_isInvalid(raw.kind)) == 0).then(|| Self::new(raw))
    }

    predicates! {
        is_definition => clang_isCursorDefinition,
        is_variadic => clang_Cursor_isVariadic,
        is_bit_field => clang_Cursor_isBitField,
        is_anonymous_record => clang_Cursor_isAnonymousRecordDecl,
        is_inline_function => clang_Cursor_isFunctionInlined,
        is_inline_namespace => clang_Cursor_isInlineNamespace,
        is_function_like_macro => clang_Cursor_isMacroFunctionLike,
        is_dynamic_call => clang_Cursor_isDynamicCall,
        is_virtual => clang_CXXMethod_isVirtual,
        is_pure_virtual => clang_CXXMethod_isPureVirtual,
        is_static_method => clang_CXXMethod_isStatic,
        is_const_method => clang_CXXMethod_isConst,
        is_defaulted => clang_CXXMethod_isDefaulted,
        is_deleted => clang_CXXMethod_isDeleted,
        is_explicit => clang_CXXMethod_isExplicit,
        is_copy_assignment => clang_CXXMethod_isCopyAssignmentOperator,
        is_move_assignment => clang_CXXMethod_isMoveAssignmentOperator,
        is_default_constructor => clang_CXXConstructor_isDefaultConstructor,
        is_copy_constructor => clang_CXXConstructor_isCopyConstructor,
        is_move_constructor => clang_CXXConstructor_isMoveConstructor,
        is_mutable_field => clang_CXXField_isMutable,
        is_thread_local => clang_getCursorTLSKind,
        has_attributes => clang_Cursor_hasAttrs,
    }

    relatives! {
        referenced => clang_getCursorReferenced,
        definition => clang_getCursorDefinition,
        parent => clang_getCursorSemanticParent,
        template => clang_getSpecializedCursorTemplate,
    }

    /// Given any other kind of cursor, libclang reads it as a declaration all the same.
    pub fn initializer(self) -> Option<Self> {
        let is_declaration = query!(clang_isDeclaration(self.kind())) != 0;
        is_declaration.then(|| Self::checked(query!(clang_Cursor_getVarDeclInitializer(self.0))))?
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn kind_name(self) -> String {
        take_string(query!(clang_getCursorKindSpelling(self.kind())))
    }

    pub fn is_expression(self) -> bool {
        query!(clang_isExpression(self.kind())) != 0
    }

    pub fn is_statement(self) -> bool {
        query!(clang_isStatement(self.kind())) != 0
    }

    /// The first declaration of the same entity.
    pub fn canonical(self) -> Self {
        Self::new(query!(clang_getCanonicalCursor(self.0)))
    }

    pub fn name(self) -> String {
        take_string(query!(clang_getCursorSpelling(self.0)))
    }

    pub fn usr(self) -> String {
        take_string(query!(clang_getCursorUSR(self.0)))
    }

    /// The linker's name for a function or variable that is no template's pattern.
    pub fn symbol(self) -> String {
        take_string(query!(clang_Cursor_getMangling(self.0)))
    }

    /// The declaration as Clang prints it, with its attributes but no body or initialiser.
    pub fn signature(self) -> String {
        // SAFETY: the policy is made, used and disposed of here; a null one is ignored.
        unsafe {
            let policy = clang_getCursorPrintingPolicy(self.0);
            clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
            clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, 1);
            let text = take_string(clang_getCursorPrettyPrinted(self.0, policy));
            clang_PrintingPolicy_dispose(policy);
            text
        }
    }

    /// libclang gives most attributes no kind of their own, so this reads the printed declaration.
    pub fn has_attribute(self, name: &str) -> bool {
        self.has_attributes() && {
            let signature = self.signature();
            signature.contains(&format!("(({name}")) || signature.contains(&format!("[[gnu::{name}"))
        }
    }

    /// The canonical type.
    pub fn ty(self) -> Ty<'u> {
        self.written_type().canonical()
    }

    pub fn written_type(self) -> Ty<'u> {
        Ty::new(query!(clang_getCursorType(self.0)))
    }

    pub fn aliased_type(self) -> Ty<'u> {
        Ty::new(query!(clang_getTypedefDeclUnderlyingType(self.0)))
    }

    pub fn enum_integer_type(self) -> Ty<'u> {
        Ty::new(query!(clang_getEnumDeclIntegerType(self.0))).canonical()
    }

    pub fn location(self) -> SourceLocation<'u> {
        SourceLocation::new(query!(clang_getCursorLocation(self.0)))
    }

    pub fn extent(self) -> (SourceLocation<'u>, SourceLocation<'u>) {
        let range = query!(clang_getCursorExtent(self.0));
        (
            SourceLocation::new(query!(clang_getRangeStart(range))),
            SourceLocation::new(query!(clang_getRangeEnd(range))),
        )
    }

    pub fn is_in_system_header(self) -> bool {
        self.location().is_in_system_header()
    }

    pub fn has_external_linkage(self) -> bool {
        query!(clang_getCursorLinkage(self.0)) == CXLinkage_External
    }

    pub fn has_static_storage(self) -> bool {
        query!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn is_declared_extern(self) -> bool {
        query!(clang_Cursor_hasVarDeclExternalStorage(self.0)) == 1
    }

    pub fn is_public(self) -> bool {
        !matches!(query!(clang_getCXXAccessSpecifier(self.0)), CX_CXXPrivate | CX_CXXProtected)
    }

    pub fn is_private(self) -> bool {
        query!(clang_getCXXAccessSpecifier(self.0)) == CX_CXXPrivate
    }

    /// A condition in the specification is not evaluated, and counts as false.
    pub fn is_noexcept(self) -> bool {
        matches!(
            query!(clang_getCursorExceptionSpecificationType(self.0)),
            CXCursor_ExceptionSpecificationKind_BasicNoexcept
                | CXCursor_ExceptionSpecificationKind_DynamicNone
        )
    }

    /// What a template's instantiations are: a constructor, a method and so on.
    pub fn instantiated_kind(self) -> CXCursorKind {
        query!(clang_getTemplateCursorKind(self.0))
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        query!(clang_getCursorBinaryOperatorKind(self.0))
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        query!(clang_getCursorUnaryOperatorKind(self.0))
    }

    /// A built-in assignment, increment or decrement.
    pub fn is_a_write(self) -> bool {
        match self.kind() {
            CXCursor_BinaryOperator => self.binary_operator() == CXBinaryOperator_Assign,
            CXCursor_UnaryOperator => {
                (CXUnaryOperator_PostInc..=CXUnaryOperator_PreDec).contains(&self.unary_operator())
            }
            kind => kind == CXCursor_CompoundAssignOperator,
        }
    }

    pub fn field_offset_bits(self) -> Option<u64> {
        query!(clang_Cursor_getOffsetOfField(self.0)).try_into().ok()
    }

    pub fn bit_width(self) -> Option<u64> {
        query!(clang_getFieldDeclBitWidth(self.0)).try_into().ok()
    }

    pub fn template_value(self, index: u32) -> u64 {
        query!(clang_Cursor_getTemplateArgumentUnsignedValue(self.0, index))
    }

    /// A call's arguments, or a function's parameters.
    pub fn arguments(self) -> Vec<Self> {
        let count = query!(clang_Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count).map(|index| Self::new(query!(clang_Cursor_getArgument(self.0, index)))).collect()
    }

    /// The methods that this one overrides directly.
    pub fn overridden(self) -> Vec<Self> {
        let (mut cursors, mut count) = (ptr::null_mut(), 0);
        // SAFETY: libclang fills in null or an array of `count` cursors, which is copied and disposed of.
        unsafe {
            clang_getOverriddenCursors(self.0, &mut cursors, &mut count);
            let found = view(cursors, count as usize).iter().copied().map(Self::new).collect();
            clang_disposeOverriddenCursors(cursors);
            found
        }
    }

    pub fn children(self) -> Vec<Self> {
        self.visit(CXChildVisit_Continue)
    }

    pub fn descendants(self) -> Vec<Self> {
        self.visit(CXChildVisit_Recurse)
    }

    fn visit(self, next: CXChildVisitResult) -> Vec<Self> {
        type State = (Vec<CXCursor>, CXChildVisitResult);
        extern "C" fn collect(cursor: CXCursor, _: CXCursor, state: CXClientData) -> CXChildVisitResult {
            // SAFETY: `state` is the local below, which nothing else uses during the visit.
            let (found, next) = unsafe { &mut *state.cast::<State>() };
            found.push(cursor);
            *next
        }
        let mut state: State = (Vec::new(), next);
        // SAFETY: `collect` takes the data for a `State`, which it is.
        unsafe { clang_visitChildren(self.0, collect, (&raw mut state).cast()) };
        state.0.into_iter().map(Self::new).collect()
    }

    /// The value of a constant expression or of a variable's initialiser. It ignores side effects.
    pub fn evaluate(self) -> Option<Constant> {
        // SAFETY: a result that is not null is read as its own kind, and then disposed of.
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let constant = match clang_EvalResult_getKind(result) {
                // libclang would cut a wider integer short.
                CXEval_Int if self.ty().size() > Some(8) => None,
                CXEval_Int if clang_EvalResult_isUnsignedInt(result) != 0 => {
                    Some(Constant::Int(clang_EvalResult_getAsUnsigned(result).into()))
                }
                CXEval_Int => Some(Constant::Int(clang_EvalResult_getAsLongLong(result).into())),
                CXEval_Float => Some(Constant::Float(clang_EvalResult_getAsDouble(result))),
                _ => None,
            };
            clang_EvalResult_dispose(result);
            constant
        }
    }

    /// Whether two cursors show one expression. `==` also compares how each was reached.
    pub fn is_same_expression(self, other: Self) -> bool {
        query!(clang_hashCursor(self.0)) == query!(clang_hashCursor(other.0))
            && self.extent() == other.extent()
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        query!(clang_equalCursors(self.0, other.0)) != 0
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        query!(clang_hashCursor(self.0)).hash(state);
    }
}
