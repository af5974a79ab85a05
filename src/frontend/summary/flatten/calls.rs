//! The calls in a library's code: inlined, understood by their names, or left for the analysis.

use super::{Done, Flattener};
use crate::frontend::summary::bodies::FIRST_LIBRARY_ID;
use crate::frontend::summary::code::{Op, Reach, Reg, Target};
use crate::ir::{Callee, Expr, ExprKind, Extent, Failure, FuncId, Summary, Type, is_listed};

const ABORTING: &str =
    "abort __assert_fail __assert_rtn trap unreachable std::terminate std::__glibcxx_assert_fail";
const ALLOCATING: [&str; 4] = ["malloc", "calloc", "operator new", "operator new[]"];
const FREEING: [&str; 3] = ["free", "operator delete", "operator delete[]"];
/// What a function of mathematics counts for.
const WORK_OF_A_CALL: u64 = 20;

/// By its declaration, it computes a number from numbers.
fn only_computes(callee: &Callee, arguments: &[Expr], result: Type) -> bool {
    let Callee::External { name, stateless, standard, .. } = callee else { return false };
    let is_mathematics = standard.is_some()
        && arguments.iter().any(|it| it.ty.uses_reals())
        && !["gamma", "print", "cvt"].iter().any(|stateful| name.contains(stateful));
    (*stateless || is_mathematics)
        && result != Type::Void
        && !super::holds_pointers(result)
        && arguments.iter().all(|it| !super::holds_pointers(it.ty))
}

impl Flattener<'_> {
    /// A class that it returns is built `into` that address.
    pub fn call(&mut self, call: &Expr, into: Option<Reg>) -> Done<Reg> {
        let ExprKind::Call { callee, arguments } = &call.kind else { return self.value(call) };
        let outside = match *callee {
            Callee::Defined(function) if function.0 >= FIRST_LIBRARY_ID => {
                return self.inline(function, arguments, into, call.ty);
            }
            Callee::Defined(symbol) => self.bodies.outside(symbol).cloned(),
            _ => Some(callee.clone()),
        };
        if let Some(outside) = outside
            && let Some(result) = self.known_call(&outside, arguments, into, call.ty)?
        {
            return Ok(result);
        }
        let target = match callee {
            Callee::Pointer(pointer) => {
                let pointer = self.value(pointer)?;
                self.out.resolved(Target::Pointer(pointer))
            }
            _ => {
                let address = Expr { kind: ExprKind::Function(callee.clone()), ty: Type::Pointer, ..*call };
                Target::Named(self.bodies.constants().number_of(&address))
            }
        };
        let arguments = self.passed(arguments)?.into_iter().zip(arguments.iter().map(|it| it.ty)).collect();
        Ok(self.out.push(Op::Call { target, arguments, into }, call.ty))
    }

    fn passed(&mut self, arguments: &[Expr]) -> Done<Vec<Reg>> {
        arguments
            .iter()
            .map(|it| if it.ty.is_scalar() { self.value(it) } else { self.temporary(it) })
            .collect()
    }

    fn inline(&mut self, function: FuncId, arguments: &[Expr], into: Option<Reg>, ty: Type) -> Done<Reg> {
        let mut passed = self.passed(arguments)?;
        let code = self.bodies.summary(function)?;
        passed.extend(into);
        self.add_work(code.conduct.work);
        self.out.code.conduct.include(code.conduct);
        let result = self.out.inline(&code, &passed)?;
        self.is_live &= !code.never_returns;
        // A recursion that is still open has no result yet.
        Ok(result.unwrap_or_else(|| match ty {
            Type::Pointer => self.out.int(0, ty),
            _ => self.out.unknown(if ty.is_scalar() { ty } else { Type::INT }),
        }))
    }

    fn add_work(&mut self, work: u64) {
        let total = &mut self.out.code.conduct.work;
        *total = total.saturating_add(work.saturating_mul(self.trips));
    }

    fn known_call(
        &mut self,
        callee: &Callee,
        arguments: &[Expr],
        into: Option<Reg>,
        ty: Type,
    ) -> Done<Option<Reg>> {
        if let Some(summary) = callee.summary() {
            // What a smart pointer lets go of is for the analysis to say.
            let is_plain =
                summary.uses.iter().all(|it| matches!(it.extent, Extent::Bytes(_) | Extent::Argument(_)));
            return is_plain.then(|| self.summarised(summary, arguments)).transpose();
        }
        if only_computes(callee, arguments, ty) {
            self.add_work(WORK_OF_A_CALL);
            self.out.code.conduct.uses_reals |= arguments.iter().any(|it| it.ty.uses_reals());
            let value = self.unspecified(arguments, ty)?;
            if let Some(address) = into {
                self.out.push(Op::Test(value), Type::Void);
                self.out.touch(address, ty, true);
            }
            return Ok(Some(value));
        }
        let Callee::External { name, system: true, standard, .. } = callee else { return Ok(None) };
        // Through the library's own objects, it might run any of the program's code.
        if standard.is_none() {
            return Err(format!("the call of `{name}`"));
        }
        let conduct = &mut self.out.code.conduct;
        let plain = name.strip_prefix("std::").filter(|it| !it.contains("::")).unwrap_or(name);
        match (plain, arguments) {
            _ if is_listed(ABORTING, name) || is_listed(ABORTING, plain) => conduct.aborts = true,
            ("__throw_bad_alloc", _) => conduct.throws = conduct.throws.max(Some(Failure::Exhaustion)),
            _ if plain.starts_with("__throw") => conduct.throws = Some(Failure::BadArgument),
            (_, [size, ..]) if ALLOCATING.contains(&plain) => {
                return self.allocate(size, &arguments[1..]).map(Some);
            }
            (_, [block, rest @ ..])
                if FREEING.contains(&plain) && rest.iter().all(|it| it.ty.is_integer()) =>
            {
                conduct.uses_heap = true;
                let address = self.passed(std::slice::from_ref(block))?[0];
                return Ok(Some(
                    self.out.push(Op::Touch { address, reach: Reach::Freed, write: true }, Type::Void),
                ));
            }
            ("alloca", [size]) => {
                self.discard(size)?;
                let limit = self.size_limit.ok_or("`alloca` with no limit")?;
                let block =
                    Type::Aggregate { size: Some(limit), holds_pointers: true, has_real_lanes: false };
                return Ok(Some(self.slot(block)));
            }
            ("prefetch", _) => return self.unspecified(arguments, Type::Void).map(Some),
            _ => return Ok(None),
        }
        self.is_live = false;
        Ok(Some(self.out.unknown(Type::INT)))
    }

    /// Further arguments are an alignment, `nothrow` or another factor of the size.
    fn allocate(&mut self, size: &Expr, others: &[Expr]) -> Done<Reg> {
        let mut size = self.value(size)?;
        if !self.passed(others)?.is_empty() {
            size = self.out.push(Op::Unknown(vec![size]), Type::SIZE);
        }
        let failure =
            if self.out.code.int(size).is_some() { Failure::Exhaustion } else { Failure::BadArgument };
        let conduct = &mut self.out.code.conduct;
        (conduct.uses_heap, conduct.throws) = (true, conduct.throws.max(Some(failure)));
        Ok(self.out.pointer(Op::Allocate(size)))
    }

    fn summarised(&mut self, summary: &Summary, arguments: &[Expr]) -> Done<Reg> {
        let passed = self.passed(arguments)?;
        passed.iter().for_each(|&it| _ = self.out.push(Op::Test(it), Type::Void));
        self.out.code.conduct.include(summary.conduct);
        for used in &summary.uses {
            let length = match used.extent {
                Extent::Bytes(bytes) => Some(bytes),
                Extent::Argument(index) => self.out.code.int(passed[index]).and_then(|it| it.try_into().ok()),
                _ => None,
            };
            let address = match length {
                Some(_) => passed[used.index],
                None => self.out.pointer(Op::Scatter(passed[used.index], 1)),
            };
            self.out.push(
                Op::Touch { address, reach: Reach::Bytes(length.unwrap_or(1)), write: used.write },
                used.ty,
            );
        }
        Ok(self.out.unknown(Type::INT))
    }
}
