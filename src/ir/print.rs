//! The IR as text, for tests. Loads are `[place]`, and a hidden variable is `name#id`.

use super::*;
use itertools::Itertools;
use std::fmt::Write;

impl Program {
    pub fn print(&self) -> String {
        let mut printer = Printer { program: self, text: String::new() };
        for (id, variable) in self.variable_ids().zip(&self.variables) {
            if !variable.initializer.is_empty() {
                let line = format!("static {} {}", printer.variable(id), printer.list(&variable.initializer));
                printer.line(0, &line);
            }
        }
        for function in &self.functions {
            let parameters = function.parameters.iter().map(|&id| printer.variable(id)).join(", ");
            printer.line(0, &format!("fn {}({parameters})", function.name));
            printer.contents(1, &function.body);
        }
        printer.text
    }

    pub fn print_expr(&self, expr: &Expr) -> String {
        Printer { program: self, text: String::new() }.expr(expr)
    }
}

struct Printer<'p> {
    program: &'p Program,
    text: String,
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::Void => "void".into(),
        Type::Bool => "bool".into(),
        Type::Int { bits, signed } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
        Type::Float { bits } => format!("f{bits}"),
        Type::Complex { bits } => format!("c{bits}"),
        Type::Pointer => "ptr".into(),
        Type::Aggregate { size, .. } => {
            format!("bytes{}", size.map(|size| size.to_string()).unwrap_or_default())
        }
    }
}

impl Printer<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        writeln!(self.text, "{}{line}", "  ".repeat(depth)).unwrap();
    }

    fn variable(&self, id: VarId) -> String {
        let variable = &self.program[id];
        if variable.hidden { format!("{}#{}", variable.name, id.0) } else { variable.name.clone() }
    }

    fn contents(&mut self, depth: usize, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().for_each(|stmt| self.stmt(depth, stmt)),
            _ => self.stmt(depth, stmt),
        }
    }

    fn stmt(&mut self, depth: usize, stmt: &Stmt) {
        let optional = |expr: &Option<Expr>| expr.as_ref().map(|expr| self.expr(expr)).unwrap_or_default();
        let (line, inner) = match &stmt.kind {
            StmtKind::Block(_) => ("block".into(), Some(stmt)),
            StmtKind::Expr(expr) => (self.expr(expr), None),
            StmtKind::Declare(id, initializers) => {
                let ty = type_name(self.program[*id].ty);
                (format!("let {}: {ty} {}", self.variable(*id), self.list(initializers)), None)
            }
            StmtKind::Deferred(expr) => (format!("defer {}", self.expr(expr)), None),
            StmtKind::If(condition, then, _) => (format!("if {}", self.expr(condition)), Some(&**then)),
            StmtKind::Loop(looped) => {
                let made = if looped.verbatim { "" } else { " from a macro" };
                let (init, condition) = (self.inline(looped.init.as_slice()), optional(&looped.condition));
                let line =
                    format!("{:?}{made} ({init} | {condition} | {})", looped.kind, optional(&looped.step));
                (line, Some(&looped.body))
            }
            StmtKind::Switch(selector, body) => (format!("switch {}", self.expr(selector)), Some(&**body)),
            StmtKind::Case(Some((first, last))) => (format!("case {first}..={last}"), None),
            StmtKind::Case(None) => ("default".into(), None),
            StmtKind::Label(name) => (format!("{name}:"), None),
            StmtKind::Goto(name) => (format!("goto {name}"), None),
            StmtKind::Break => ("break".into(), None),
            StmtKind::Continue => ("continue".into(), None),
            StmtKind::Return(value) => (format!("return {}", optional(value)), None),
            StmtKind::Pragma(pragma, body) => (format!("#pragma {}", pragma.text), Some(&**body)),
        };
        self.line(depth, line.trim_end());
        inner.into_iter().for_each(|inner| self.contents(depth + 1, inner));
        if let StmtKind::If(_, _, Some(otherwise)) = &stmt.kind {
            self.line(depth, "else");
            self.contents(depth + 1, otherwise);
        }
    }

    fn inline(&self, stmts: &[Stmt]) -> String {
        let mut printer = Printer { program: self.program, text: String::new() };
        stmts.iter().for_each(|stmt| printer.contents(0, stmt));
        printer.text.lines().map(str::trim).join("; ")
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).join(", ")
    }

    fn stride(&self, stride: &Stride) -> String {
        match stride {
            Stride::Known { bytes, extents } => std::iter::once(bytes.to_string())
                .chain(extents.iter().map(|&id| self.variable(id)))
                .join("*"),
            Stride::Unknown => "?".into(),
        }
    }

    fn callee(&self, callee: &Callee) -> String {
        match callee {
            Callee::Defined(id) => self.program[*id].name.clone(),
            Callee::External { name, system, .. } => {
                format!("{}:{name}", if *system { "system" } else { "extern" })
            }
            Callee::Pointer(pointer) => self.expr(pointer),
            Callee::Virtual { overriders, .. } => {
                format!("virtual<{}>", overriders.iter().map(|&id| &self.program[id].name).join(", "))
            }
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        use ExprKind::*;
        match &expr.kind {
            Variable(id) => self.variable(*id),
            Deref(pointer) => format!("*{}", self.expr(pointer)),
            Field(object, field) => {
                let run = field.bit_field_run.map(|run| format!(":{run}")).unwrap_or_default();
                format!("({}).{}@{}{run}", self.expr(object), field.name, field.offset)
            }
            Int(value) => value.to_string(),
            Float(value) => format!("{value:?}"),
            Literal(_) => "literal".into(),
            Function(callee) => format!("&{}", self.callee(callee)),
            Load(place) => format!("[{}]", self.expr(place)),
            AddressOf(place) => format!("&{}", self.expr(place)),
            Offset { pointer, index, stride } => {
                format!("({} + {} x{})", self.expr(pointer), self.expr(index), self.stride(stride))
            }
            Distance { left, right, stride } => {
                format!("({} - {} /{})", self.expr(left), self.expr(right), self.stride(stride))
            }
            Unary(op, operand) => format!("{op:?}({})", self.expr(operand)),
            Binary(op, a, b) => format!("({} {} {})", self.expr(a), op.symbol(), self.expr(b)),
            Logical(op, a, b) => format!("({} {op:?} {})", self.expr(a), self.expr(b)),
            Conditional(a, b, c) => format!("({} ? {} : {})", self.expr(a), self.expr(b), self.expr(c)),
            Cast(operand) => format!("{}({})", type_name(expr.ty), self.expr(operand)),
            Assign { target, value } => format!("{} = {}", self.expr(target), self.expr(value)),
            Update { op, target, value, computed, stride, .. } => {
                let unit = stride.as_ref().map_or(type_name(*computed), |by| format!("x{}", self.stride(by)));
                format!("{} {}=<{unit}> {}", self.expr(target), op.symbol(), self.expr(value))
            }
            Compound(parts) => {
                format!(
                    "{{{}}}",
                    parts.iter().map(|(at, part)| format!("{at}: {}", self.expr(part))).join(", ")
                )
            }
            Sequence(stmts, value) => format!("({}; {})", self.inline(stmts), self.expr(value)),
            Call { callee, arguments } => format!("{}({})", self.callee(callee), self.list(arguments)),
            Container(part, address) => format!("{part:?}({})", self.expr(address)),
            Unspecified(operands) => format!("some({})", self.list(operands)),
            Barrier(why, operands) => format!("{why:?}!({})", self.list(operands)),
        }
    }
}
