//! The code that a function of the C++ library may run where the IR does not show it. libclang shows no
//! implicit call, so this goes by the types that the function handles.

use super::parts::{self, Family};
use super::{Lowering, bytes, classes, is_function, is_pattern, members, names, standard};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Hook, Occasion, Standard};
use Occasion::*;
use clang_sys::*;
use itertools::Itertools;

/// The types in one function's declaration.
pub struct Signature<'u> {
    /// For a method.
    pub class: Option<Ty<'u>>,
    pub has_this: bool,
    pub parameters: Vec<Ty<'u>>,
    /// Its parameters take their types from the arguments, so the library does any conversion.
    pub generic: bool,
}

impl<'u> Signature<'u> {
    pub fn of(function: Cursor<'u>) -> Self {
        Self {
            class: function.parent().map(Cursor::ty).filter(|class| class.is_record()),
            has_this: names::has_this(function),
            parameters: function.ty().parameters(),
            generic: function.template().is_some_and(|it| it.kind() == CXCursor_FunctionTemplate),
        }
    }

    fn operands(&self) -> Vec<Ty<'u>> {
        self.parameters.iter().copied().map(parts::operand).collect()
    }

    fn references(&self) -> Vec<(usize, u64)> {
        let numbered = (usize::from(self.has_this)..).zip(&self.parameters);
        numbered
            .filter_map(|(index, ty)| Some((index, ty.pointee().filter(|_| ty.is_reference())?.size()?)))
            .collect()
    }

    /// `std::copy` over characters does what `memcpy` does.
    pub fn copies_bytes(&self) -> bool {
        self.generic && self.class.is_none() && self.operands().first().is_some_and(|&it| bytes::is_byte(it))
    }

    fn roots(&self) -> Vec<Ty<'u>> {
        self.class.into_iter().chain(self.operands()).collect()
    }

    /// A map compares only its keys.
    fn parts_of(&self, ty: Ty<'u>, occasion: Occasion) -> Vec<Ty<'u>> {
        let mut parts = parts::handled(ty, occasion);
        let is_own_map =
            self.class.is_some_and(|it| it.is_like(ty) && parts::family(it) == Some(Family::Map));
        if occasion == Comparing && is_own_map && parts.len() > 1 {
            parts.remove(1);
        }
        parts
    }

    /// A pointer among the arguments, from which it may build a string or a container.
    fn followed_pointer(&self, handled: &[Ty<'u>]) -> Option<Ty<'u>> {
        let is_string = |ty: &Ty<'_>| names::library_name(*ty).is_some_and(|it| it == "std::basic_string");
        let is_element = |ty: &Ty<'u>| self.class.is_some_and(|class| !class.is_like(*ty));
        let builds_string = handled.iter().any(is_string);
        let builds_container = handled.iter().any(|ty| is_element(ty) && parts::owns_storage(*ty));
        let passed = |ty: Ty<'u>| match parts::family(ty) {
            Some(_) => parts::held(ty),
            None => conversions(ty),
        };
        let is_followed = |ty: &Ty<'u>| match ty.pointee() {
            Some(target) if ty.kind() == CXType_Pointer => {
                builds_string && parts::is_number(target) || builds_container && self.takes_two_of(*ty)
            }
            _ => builds_container && is_iterator(*ty),
        };
        parts::closure(&self.operands(), passed)?.into_iter().find(is_followed)
    }

    /// It takes two pointers to make a range.
    fn takes_two_of(&self, pointer: Ty<'u>) -> bool {
        self.operands().iter().filter(|it| it.is_like(pointer) || it.is_array()).count() > 1
    }

    /// A class that it takes by value and may use as an iterator, or that a generator may ask for numbers.
    fn driven_class(&self) -> Option<Ty<'u>> {
        let is_numeric = self.class.and_then(parts::family) == Some(Family::Numeric { owns_storage: false });
        let driven = if is_numeric { self.operands() } else { self.parameters.clone() };
        driven.into_iter().find(|&ty| ty.is_record() && parts::family(ty).is_none())
    }

    /// An array decays to its address, and a reference or a view binds to its argument.
    fn keeps_addresses(&self, handled: &[Ty<'u>]) -> bool {
        let binds = |ty: &Ty<'u>| {
            ty.is_reference()
                || matches!(parts::family(*ty), Some(Family::View | Family::Unknown))
                || parts::family(*ty).is_none() && ty.fields().iter().any(|field| field.ty().is_reference())
        };
        self.generic
            && (handled.iter().any(binds)
                || self.operands().iter().any(|it| it.is_array())
                    && handled.iter().any(|it| it.kind() == CXType_Pointer))
    }
}

impl<'u> Lowering<'u> {
    pub(super) fn survey(&mut self, signature: &Signature<'u>) -> Standard {
        let mut surveyed = Standard {
            references: signature.references(),
            reinterprets: signature.copies_bytes(),
            ..Standard::default()
        };
        let roots = signature.roots();
        if !self.cpp || roots.iter().all(|&ty| parts::is_number(ty)) {
            return surveyed;
        }
        let occasions = [Copying, Defaulting, Converting, Comparing, Swapping];
        for occasion in occasions.into_iter().filter(|&it| it != Converting || signature.generic) {
            let Some(handled) = parts::closure(&roots, |ty| signature.parts_of(ty, occasion)) else {
                surveyed.hooks.push((occasion, Hook::Unmodelled("a type with so many parts".into())));
                continue;
            };
            let mut hooks = handled.iter().flat_map(|&ty| self.hooks_of(ty, occasion)).collect_vec();
            if signature.generic && matches!(occasion, Converting | Comparing) {
                let followed = signature.followed_pointer(&handled);
                hooks.extend(
                    followed.map(|it| Hook::Unmodelled(format!("the memory behind a {}", quoted(it)))),
                );
                hooks.extend(signature.driven_class().map(unmodelled));
            }
            surveyed.hooks.extend(hooks.into_iter().unique().map(|hook| (occasion, hook)));
            if occasion == Copying {
                let is_element = |ty: &&Ty<'u>| signature.class.is_none_or(|class| !class.is_like(**ty));
                surveyed.holds_containers =
                    handled.iter().filter(is_element).any(|&it| parts::owns_storage(it));
                surveyed.holds_references = handled.iter().any(|it| it.is_reference());
                surveyed.uses_a_resource = handled
                    .iter()
                    .any(|&it| names::library_name(it).as_deref() == Some("std::pmr::polymorphic_allocator"));
                surveyed.keeps_addresses = signature.keeps_addresses(&handled);
            }
        }
        surveyed
    }

    /// The hooks of the type itself, without those of its parts.
    fn hooks_of(&mut self, ty: Ty<'u>, occasion: Occasion) -> Vec<Hook> {
        let is_modelled = match parts::family(ty) {
            Some(family) => is_modelled(ty, family, occasion),
            None if ty.is_record() => return self.class_hooks(ty, occasion),
            None if ty.kind() == CXType_Enum => return self.overload_hooks(ty, occasion),
            None if ty.is_reference() => occasion == Defaulting,
            None if ty.is_function() || ty.pointee().is_some_and(Ty::is_function) => occasion != Comparing,
            None => !ty.is_volatile(),
        };
        Vec::from_iter((!is_modelled).then(|| unmodelled(ty)))
    }

    fn class_hooks(&mut self, ty: Ty<'u>, occasion: Occasion) -> Vec<Hook> {
        if members::bases(ty).is_none() {
            return vec![Hook::Unmodelled(format!("a base of {}", quoted(ty)))];
        }
        let run = members::members(ty).into_iter().filter(|&member| runs_on(member, occasion)).collect_vec();
        let constructs = matches!(occasion, Defaulting | Converting)
            || run.iter().any(|member| member.kind() == CXCursor_Constructor);
        let unwritten = if constructs { self.unwritten_code(ty) } else { None };
        let members = run.into_iter().filter_map(|member| hook(member, ty, is_pattern(member)));
        members.chain(unwritten).chain(self.overload_hooks(ty, occasion)).collect()
    }

    /// The comparisons or `swap`s outside the type that may be chosen for it.
    fn overload_hooks(&mut self, ty: Ty<'u>, occasion: Occasion) -> Vec<Hook> {
        let Some(class) = ty.declaration().filter(|_| matches!(occasion, Comparing | Swapping)) else {
            return Vec::new();
        };
        let is_wanted = |function: &Cursor<'u>| is_overload_for(&function.name(), occasion);
        let overloads = self
            .overloads
            .get_or_insert_with(|| super::scopes(class).last().map_or(Vec::new(), overloads_in));
        let free = overloads.iter().copied().filter(is_wanted).filter(|&it| may_take(it, class));
        let friends = members::members(ty).into_iter().filter(|it| it.kind() == CXCursor_FriendDecl);
        let friends = friends.flat_map(Cursor::children).filter(|&it| is_callable(it)).filter(is_wanted);
        let is_instance = super::scopes(class).any(|scope| scope.template().is_some());
        (free.map(|it| (it, is_pattern(it))).chain(friends.map(|it| (it, is_instance || is_pattern(it)))))
            .filter_map(|(function, generic)| hook(function, ty, generic))
            .collect()
    }
}

fn quoted(ty: Ty<'_>) -> String {
    format!("`{}`", ty.unqualified().spelling())
}

fn unmodelled(ty: Ty<'_>) -> Hook {
    Hook::Unmodelled(format!("the use of {}", quoted(ty)))
}

fn is_modelled(ty: Ty<'_>, family: Family, occasion: Occasion) -> bool {
    let arguments = ty.template_arguments();
    match family {
        // Any other allocator may share its memory between containers.
        Family::Container | Family::Map => {
            occasion == Comparing
                || arguments.last().is_some_and(|&it| parts::family(it) == Some(Family::Empty))
        }
        Family::Adaptor => arguments.get(1).is_some_and(|&container| parts::owns_storage(container)),
        Family::Numeric { .. } => {
            arguments.iter().all(|&it| parts::is_number(it) || parts::family(it).is_some())
        }
        Family::Wrapper | Family::Empty => true,
        Family::Iterator => ty.template_arguments().first().is_none_or(|&inner| !is_own_iterator(inner)),
        Family::View => !matches!(occasion, Converting | Comparing),
        Family::SmartPointer => occasion == Comparing,
        Family::Unknown => false,
    }
}

fn is_own_iterator(ty: Ty<'_>) -> bool {
    let marks = |member: &Cursor<'_>| {
        member.name() == "iterator_category"
            || member.name() == "operator*" && member.ty().parameters().is_empty()
    };
    parts::family(ty).is_none()
        && (members::members(ty).iter().any(marks)
            || members::bases(ty).into_iter().flatten().any(is_own_iterator))
}

fn is_iterator(ty: Ty<'_>) -> bool {
    parts::family(ty) == Some(Family::Iterator) || is_own_iterator(ty)
}

/// The types that a class converts itself to.
fn conversions(ty: Ty<'_>) -> Vec<Ty<'_>> {
    let functions = members::members(ty).into_iter().filter(|it| it.kind() == CXCursor_ConversionFunction);
    functions.filter_map(|it| it.ty().result()).chain(members::bases(ty).unwrap_or_default()).collect()
}

fn is_callable(declaration: Cursor<'_>) -> bool {
    is_function(declaration) || declaration.kind() == CXCursor_FunctionTemplate
}

fn is_overload_for(name: &str, occasion: Occasion) -> bool {
    match occasion {
        Comparing => {
            matches!(name.strip_prefix("operator"), Some("<" | ">" | "<=" | ">=" | "==" | "!=" | "<=>"))
        }
        Swapping => name == "swap",
        _ => false,
    }
}

/// Whether the library may choose this member of a class.
fn runs_on(member: Cursor<'_>, occasion: Occasion) -> bool {
    if !is_callable(member) || member.is_deleted() {
        return false;
    }
    let name = member.name();
    let manages_copies = classes::is_copier(member) || member.kind() == CXCursor_Destructor;
    let is_template = member.kind() == CXCursor_FunctionTemplate;
    let constructs = member.kind() == CXCursor_Constructor || classes::is_constructor_template(member);
    let converts = classes::is_conversion(member);
    let compares = is_overload_for(&name, Comparing) || name == "operator()";
    let chosen = match occasion {
        Copying => manages_copies || is_template && (constructs || name == "operator="),
        Defaulting => member.is_default_constructor() || is_template && constructs,
        Converting => constructs || converts || name == "operator=",
        // A comparison may take its operands by value.
        Comparing => {
            compares || converts || member.is_copy_constructor() || member.kind() == CXCursor_Destructor
        }
        Swapping => false,
    };
    // What a defaulted member does is done to the parts.
    chosen && !member.is_defaulted()
}

/// The comparisons and `swap`s that are declared in a namespace and are not the standard library's.
fn overloads_in(namespace: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut found = Vec::new();
    for declaration in namespace.children() {
        let is_scope = matches!(declaration.kind(), CXCursor_Namespace | CXCursor_LinkageSpec);
        let is_overload = matches!(declaration.kind(), CXCursor_FunctionDecl | CXCursor_FunctionTemplate)
            && [Comparing, Swapping].into_iter().any(|it| is_overload_for(&declaration.name(), it));
        if (is_scope || is_overload) && !standard::is_in_standard_header(declaration) {
            found.extend(if is_scope { overloads_in(declaration) } else { vec![declaration] });
        }
    }
    found
}

/// Whether a parameter names the class or its template, or takes any type and lookup finds it for this one.
fn may_take<'u>(function: Cursor<'u>, class: Cursor<'u>) -> bool {
    let name = names::qualified_name(class);
    let is_beside = function.parent().is_some_and(|scope| name.starts_with(&names::qualified_name(scope)));
    function.ty().parameters().into_iter().map(Ty::without_reference).any(|parameter| {
        match parameter.declaration() {
            Some(named) if named.kind() != CXCursor_TemplateTypeParameter => {
                names::qualified_name(named) == name
            }
            _ => is_beside && parameter.kind() == CXType_Unexposed,
        }
    })
}

/// A template's instantiation cannot be found from the class, so it is judged by its text.
fn hook<'u>(function: Cursor<'u>, class: Ty<'u>, generic: bool) -> Option<Hook> {
    let name = names::display_name(function);
    let is_reference =
        function.kind() == CXCursor_ConversionFunction && function.ty().result()?.is_reference();
    match (generic, is_reference) {
        (_, true) => Some(Hook::Unmodelled(format!("what `{name}` refers to"))),
        (true, _) => (!is_inert(function, class)).then(|| Hook::Unmodelled(format!("the template `{name}`"))),
        _ => Some(Hook::Function { key: function.usr(), name }),
    }
}

/// Whether a template only computes with the numbers in its own object and its operands.
fn is_inert<'u>(pattern: Cursor<'u>, class: Ty<'u>) -> bool {
    let Some(definition) = pattern.definition() else { return false };
    let is_plain_parameter = |ty: Ty<'u>| match ty.kind() {
        CXType_LValueReference => ty.without_reference().is_const(),
        _ => ty.without_reference().pointee().is_none(),
    };
    let is_harmless = |part: Cursor<'u>| match part.kind() {
        CXCursor_ParmDecl => is_plain_parameter(part.ty()),
        CXCursor_VarDecl => {
            !part.has_static_storage()
                && (parts::is_number(part.ty()) || part.ty().kind() == CXType_Unexposed)
        }
        CXCursor_DeclRefExpr => part.referenced().is_some_and(|used| match used.kind() {
            CXCursor_VarDecl => {
                !used.has_static_storage() || used.ty().is_const() && parts::is_number(used.ty())
            }
            kind => matches!(
                kind,
                CXCursor_ParmDecl | CXCursor_EnumConstantDecl | CXCursor_NonTypeTemplateParameter
            ),
        }),
        CXCursor_MemberRefExpr => part.referenced().is_none_or(|used| used.kind() == CXCursor_FieldDecl),
        // Only `T(...)`.
        CXCursor_CallExpr => part.children().first().is_some_and(|first| {
            first.referenced().is_some_and(|named| named.kind() == CXCursor_TemplateTypeParameter)
        }),
        CXCursor_CXXNewExpr
        | CXCursor_CXXDeleteExpr
        | CXCursor_CXXThrowExpr
        | CXCursor_LambdaExpr
        | CXCursor_AsmStmt
        | CXCursor_CXXReinterpretCastExpr
        | CXCursor_CXXConstCastExpr => false,
        CXCursor_CStyleCastExpr => part.ty().pointee().is_none(),
        _ => true,
    };
    let is_number =
        |field: &Cursor<'u>| parts::is_number(field.ty().innermost()) && !field.is_mutable_field();
    // A member template may be given any class.
    let is_member_template =
        pattern.kind() == CXCursor_FunctionTemplate && pattern.instantiated_kind() != CXCursor_FunctionDecl;
    !is_member_template
        && class.template_arguments().into_iter().all(parts::is_number)
        && class.fields().iter().all(is_number)
        && !classes::has_bases(class)
        && definition.descendants().into_iter().all(is_harmless)
}
