//! The accesses of a library's code through a view, as loops over the elements of that view.

use super::Expansion;
use super::values::shifted;
use crate::frontend::lower::build::{self, binary, bytes, int, perhaps};
use crate::frontend::lower::eigen::{self, Method, View};
use crate::frontend::lower::{names, types};
use crate::frontend::summary::{Op, Reg};
use crate::ir::{ArgumentUse, BinaryOp, Expr, Extent, Stmt, Summary, Type};

impl<'u> Expansion<'_, 'u> {
    /// The argument that holds the view which an address is made from, and the load of that view's pointer.
    fn view_behind(&self, address: Reg) -> Option<(usize, View<'u>, Reg)> {
        let (code, function) = (self.code, self.function);
        let pointer = code.origin(address);
        let Op::Load(cell) = *code.op(pointer) else { return None };
        let cell = code.address(cell);
        let Op::Argument(index) = *code.op(cell.root) else { return None };
        let is_rebound =
            code.steps.iter().filter_map(|it| it.op.written()).any(|it| code.origin(it) == cell.root);
        let this = function.parent().filter(|_| names::has_this(function)).map(|class| class.ty());
        let ty = this.into_iter().chain(function.ty().parameters()).nth(index)?.without_reference();
        let offset =
            cell.offset.try_into().ok().filter(|_| cell.stride == 0 && !is_rebound && !code.is_exact)?;
        Some((index, eigen::view_at(eigen::most_derived(ty), offset)?, pointer))
    }

    /// True if the access is accounted for.
    pub fn touch_view(&mut self, address: Reg, write: bool) -> bool {
        let Some((argument, view, pointer)) = self.view_behind(address) else { return false };
        if self.viewed.contains(&(pointer, write)) {
            return true;
        }
        let Some(touch) = self.each_element(argument, &view, pointer, write) else { return false };
        self.viewed.push((pointer, write));
        self.stmts.push(perhaps(touch, self.span));
        true
    }

    /// The inner `None` stands for one.
    fn measure(&mut self, view: &Expr, (method, offset): Method<'u>) -> Option<Option<Expr>> {
        let code = self.lowering.code_of(method).filter(|it| it.is_exact)?;
        if code.int(code.result?) == Some(1) {
            return Some(None);
        }
        let this = shifted(view.clone(), offset.try_into().ok()?);
        let value = self.lowering.direct_call(method, vec![this], Type::INDEX, self.span);
        Some(Some(self.stored(value).loaded()))
    }

    fn each_element(&mut self, argument: usize, view: &View<'u>, pointer: Reg, write: bool) -> Option<Stmt> {
        let (span, size) = (self.span, view.element.size()?);
        let object = shifted(self.arguments[argument].clone(), view.start.try_into().ok()?);
        let times = |a: Expr, b: Expr| binary(BinaryOp::Mul, a, b, Type::INDEX);
        let (mut start, mut length, mut loops) =
            (self.value(pointer), int(size.into(), Type::INDEX, span), Vec::new());
        for (is_inner, [count, stride]) in [false, true].into_iter().zip(view.dimensions) {
            let Some(count) = self.measure(&object, count)? else { continue };
            match self.measure(&object, stride)? {
                None if is_inner => length = times(count, length),
                stride => {
                    let (declaration, index) = self.lowering.store_hidden("index", int(0, Type::INDEX, span));
                    start = start.offset(stride.into_iter().fold(index.clone().loaded(), times), bytes(size));
                    loops.push((declaration, index, count));
                }
            }
        }
        let ty =
            Some(types::object_type(view.element)).filter(|it| it.is_scalar() && *it != Type::Pointer)?;
        let uses = vec![ArgumentUse { index: 0, read: !write, write, extent: Extent::Argument(1), ty }];
        let touch =
            build::summarised(&self.name, Summary { uses, ..Summary::default() }, vec![start, length], span);
        Some(
            loops.into_iter().rfold(touch.statement(), |body, (init, index, count)| {
                build::counting(init, index, count, body)
            }),
        )
    }
}
