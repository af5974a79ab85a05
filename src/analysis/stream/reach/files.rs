//! The files that a call names, and whether it may change them.

use super::library::Call;
use super::library_table::{
    DESCRIPTOR, FILE_CHANGERS, FILE_READERS, FILES, Name, STANDARD_ERROR, STANDARD_INPUT, STANDARD_OUTPUT,
    standard_stream,
};
use super::place::{Object, Place, Places, Use, digest};
use super::walk::Walker;
use crate::analysis::whole::Whole;
use crate::ir::{Callee, Expr, ExprKind, Node, Program, Type, is_listed};
use itertools::Itertools;
use nix::fcntl::OFlag;

impl<'p> Walker<'_, 'p> {
    /// Gives the files that it names.
    pub fn use_files(&mut self, call: &Call<'_, 'p>) -> Places {
        let name = call.name;
        let opens_a_stream = name.is_of("basic_ifstream basic_ofstream basic_fstream")
            && (name.is_constructor() || name.last == "open");
        let (paths, write) = match name.whole {
            _ if opens_a_stream => (1..2, !name.is_of("basic_ifstream")),
            "fopen" | "fopen64" | "freopen" => (0..1, !call.arguments.get(1).is_some_and(is_reading_mode)),
            "open" | "open64" => (0..1, !call.arguments.get(1).is_some_and(only_reads)),
            "openat" | "openat64" => (1..2, !call.arguments.get(2).is_some_and(only_reads)),
            _ if name.is(FILE_READERS) || name.is("opendir") => (0..1, false),
            _ if name.is(FILE_CHANGERS) && call.arguments.len() < 3 || name.is("creat") => (0..2, true),
            _ => return Places::new(),
        };
        let mut files = Places::new();
        for at in paths.filter(|&at| call.arguments.get(at).is_some_and(|it| it.ty == Type::Pointer)) {
            let texts =
                self.held(&call.values[at]).into_iter().filter(|it| matches!(it.object, Object::Text(_)));
            let names = call.values[at].iter().copied().chain(texts).map(|it| digest(it.object));
            // The same words in two parts may well give the same name.
            let names = names.chain([likeness(self.program, &call.arguments[at])]);
            files.extend(names.map(|name| Place::lasting(Object::File(name))));
            files.extend(standard_device(&call.arguments[at]).map(Place::lasting));
        }
        self.record(&files, Use { is_output: write, ..self.usage(write, call.expr) });
        self.record(&[Place::lasting(FILES)].into(), self.usage(false, call.expr));
        files
    }
}

/// Whether the source may read a file that a stage writes, under any names. The standard streams lie apart from the
/// files that the program opens, unless it redirects them itself.
pub fn may_read_what_it_writes<'p>(whole: &Whole, uses: impl Iterator<Item = &'p Use<'p>>) -> bool {
    let (mut input, mut output) = (false, false);
    whole.program.each_expr(&mut |_, expr| {
        let ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } = &expr.kind else {
            return;
        };
        if Name::of(callee).is("freopen freopen64 dup2 dup3") {
            (input, output) = (true, output || !arguments.get(1).is_some_and(is_reading_mode));
        }
    });
    let is_a_file = |used: &&Use| match used.place.object {
        Object::File(_) | Object::Handle(..) | DESCRIPTOR => true,
        STANDARD_INPUT => input,
        STANDARD_OUTPUT | STANDARD_ERROR => output && used.part.is_stage(),
        _ => false,
    };
    !uses.filter(is_a_file).map(|it| it.part.is_stage()).all_equal()
}

/// The stream that a path such as `/dev/stdout` names.
fn standard_device(path: &Expr) -> Option<Object> {
    let ExprKind::Literal(Some(value)) = &path.without_casts().kind else { return None };
    standard_stream(value.trim_matches('"').strip_prefix("/dev/")?)
}

/// The flags of `open`.
fn only_reads(flags: &Expr) -> bool {
    let changing = OFlag::O_ACCMODE | OFlag::O_CREAT | OFlag::O_TRUNC;
    matches!(flags.without_casts().kind, ExprKind::Int(bits) if bits & i128::from(changing.bits()) == 0)
}

/// The mode of `fopen`.
fn is_reading_mode(mode: &Expr) -> bool {
    matches!(&mode.without_casts().kind, ExprKind::Literal(Some(value)) if is_listed(r#""r" "rb" "rt""#, value))
}

/// Equal for expressions of the same names and constants, even where the names are of different variables.
fn likeness(program: &Program, expr: &Expr) -> u64 {
    let mut parts = Vec::new();
    Node::Expr(expr).each_expr(&mut |part| match &part.kind {
        &ExprKind::Variable(id) if !program[id].hidden => parts.push(digest(&program[id].name)),
        ExprKind::Field(_, field) if !field.name.is_empty() => parts.push(digest(&field.name)),
        ExprKind::Int(value) => parts.push(digest(value)),
        ExprKind::Literal(value) => parts.push(digest(value)),
        &ExprKind::Call { callee: Callee::Defined(id), .. } => parts.push(digest(&program[id].name)),
        _ => {}
    });
    digest(parts)
}
