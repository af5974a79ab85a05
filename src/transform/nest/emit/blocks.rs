//! Writes a loop over the blocks of a product. A whole block runs on copies, and one at an edge as isl has it.

use super::{Emitter, For, calls};
use crate::facts::scop::Access;
use crate::ir::words;
use crate::isl::{Ast, Term};
use crate::transform::nest::blocks::{Product, VECTORS_IN_A_ROW};
use crate::transform::nest::registers::Register;
use crate::transform::nest::schedule::Mark;
use crate::transform::nest::tree::Role;
use crate::transform::nest::{quoted, term};
use itertools::Itertools;

const ROWS: usize = 0;
const TERMS: usize = 1;
const COLUMNS: usize = 2;

/// The loops of one block, as isl has made them.
pub struct Block<'e> {
    product: Product<'e>,
    statement: usize,
    values: &'e [Term],
    /// Over rows, terms and columns.
    loops: [For<'e>; 3],
    /// The most iterations of each.
    sizes: [i64; 3],
}

/// The names of a lane's type and a vector's. Both compilers let the first alias the second.
struct Types {
    number: String,
    vector: String,
}

/// An array of vectors that stands in for some accesses.
struct Copy<'e> {
    name: String,
    register: Register<'e>,
}

fn register<'e>(accesses: &[&'e Access]) -> Register<'e> {
    let spellings = accesses.iter().filter_map(|it| it.spelling.as_ref()).collect();
    Register { spellings, written: accesses.iter().any(|it| it.write) }
}

fn moves_with(looped: For, other: For) -> bool {
    [looped.first, looped.last].iter().any(|bound| term::mentions(bound, other.iterator))
}

impl<'e> Emitter<'e> {
    /// `None` unless every block of this loop has the same terms, and the same columns for each of them.
    pub fn block_of(&self, blocks: For<'e>) -> Option<Block<'e>> {
        let (Role::Blocks { columns, depth }, Some(Mark::Loop(own, _))) = (blocks.role(), blocks.mark) else {
            return None;
        };
        let rows = self.as_loop(blocks.body, None)?;
        let terms = self.as_loop(rows.body, None)?;
        let lanes = self.as_loop(terms.body, None)?;
        let (statement, values) = calls(lanes.body).pop().filter(|_| matches!(lanes.body, Ast::Call(..)))?;
        let index = |looped: For| match looped.mark? {
            Mark::Loop(own, _) => own.row.single(statement)?.0.sole_index(),
            Mark::Storage(_) => None,
        };
        let loops = [rows, terms, lanes];
        let free: Vec<usize> = loops.into_iter().map(index).collect::<Option<_>>()?;
        let product = Product::of(self.scop, &self.scop.statements[statement], &free)?;
        let is_temporary = self.scop.temporaries.iter().any(|it| it.array == product.result[0].array);
        let is_even = is_temporary == self.stored_copy(statement, values).is_some()
            && loops.iter().all(|it| it.step == 1)
            && !moves_with(terms, blocks)
            && !moves_with(terms, rows)
            && !moves_with(lanes, terms);
        let sizes = [own.row.single(statement)?.1, depth, columns];
        is_even.then_some(Block { product, statement, values, loops, sizes })
    }

    pub fn blocks(&mut self, blocks: For<'e>, block: &Block<'e>, alone: bool) {
        self.scoped(alone, |this| {
            let types = this.declare_vector(block);
            let panel = |accesses: &Vec<&'e Access>| {
                this.declare_copy(block, &types.vector, register(accesses), "panel")
            };
            let panels = block.product.panels.iter().map(panel).collect_vec();
            let copied = this.fresh("copied");
            this.line(&format!("int {copied} = 0;"));
            this.header(blocks, |this| {
                let (firsts, test) = this.open_block(block);
                this.braced(&format!("if ({test})"), |this| {
                    this.whole_block(block, &types, &firsts, &panels, &copied)
                });
                this.lines.pop();
                this.braced("} else", |this| this.code(blocks.body, None, true));
            });
        });
    }

    /// Some element that these accesses spell, for its name and its type.
    fn sample(&self, block: &Block<'e>, register: &Register<'e>) -> (String, String) {
        match self.stored_copy(block.statement, block.values).filter(|_| register.written) {
            Some((temporary, _)) => (temporary.name.clone(), quoted::type_of(temporary)),
            None => {
                let element =
                    self.element(block.statement, register, &vec![Term::Number(0); block.values.len()]);
                (words(&element).next().unwrap_or("value").to_owned(), format!("__typeof__({element})"))
            }
        }
    }

    /// Left to itself, GCC makes vectors of such a block only by luck.
    fn declare_vector(&mut self, block: &Block<'e>) -> Types {
        let (_, ty) = self.sample(block, &register(&block.product.result));
        let (number, vector, lanes) =
            (self.fresh("number"), self.fresh("vector"), block.sizes[COLUMNS] / VECTORS_IN_A_ROW);
        self.line(&format!("typedef {ty} {number};"));
        self.line(&format!(
            "typedef {number} {vector} __attribute__((vector_size({lanes} * sizeof({number}))));"
        ));
        Types { number, vector }
    }

    fn declare_copy(
        &mut self,
        block: &Block<'e>,
        vector: &str,
        register: Register<'e>,
        suffix: &str,
    ) -> Copy<'e> {
        let name = self.fresh(&format!("{}_{suffix}", self.sample(block, &register).0));
        let rows = block.sizes[if register.written { ROWS } else { TERMS }];
        self.line(&format!("{vector} {name}[{rows}][{VECTORS_IN_A_ROW}];"));
        Copy { name, register }
    }

    /// Names where each loop starts, and gives the test that the block is whole. The bounds of its columns are convex, so
    /// its first and last row speak for all.
    fn open_block(&mut self, block: &Block<'e>) -> ([String; 3], String) {
        let ([rows, terms, lanes], [height, _, width]) = (block.loops, block.sizes);
        let firsts = block.loops.map(|looped| {
            let name = self.fresh(&format!("{}_first", self.stem(looped)));
            self.line(&format!("const {} {name} = {};", self.index_type, self.text(looped.first)));
            self.names.insert(looped.iterator.to_owned(), name.clone());
            name
        });
        let reaches = |name: &str, first: &Term, size: i64, last: &Term| {
            let open =
                term::upper_bounds(last).iter().filter(|it| **it != term::plus(first.clone(), size - 1));
            let end = if size > 1 { format!("{name} + {}", size - 1) } else { name.to_owned() };
            let is_tile = |it: &&Term| size == 1 && **it == term::plus(first.clone(), block.sizes[1] - 1);
            open.filter(|it| !is_tile(it)).map(|it| self.test(&end, it)).collect_vec()
        };
        let each = [(rows, height), (terms, 1), (lanes, width)].into_iter().zip(&firsts);
        let mut tests = each
            .flat_map(|((looped, size), name)| reaches(name, looped.first, size, looped.last))
            .collect_vec();
        if moves_with(lanes, rows) {
            let [first, last] =
                [lanes.first, lanes.last].map(|it| term::shifted(it, rows.iterator, height - 1));
            let name =
                if first == *lanes.first { firsts[2].clone() } else { term::comparand(&first, &self.names) };
            tests.extend(reaches(&name, &first, width, &last));
        }
        block.loops.iter().for_each(|it| _ = self.names.remove(it.iterator));
        (
            firsts,
            Some(tests.into_iter().unique().join(" && ")).filter(|it| !it.is_empty()).unwrap_or("1".into()),
        )
    }

    fn whole_block(
        &mut self,
        block: &Block<'e>,
        Types { number, vector }: &Types,
        firsts: &[String; 3],
        panels: &[Copy<'e>],
        copied: &str,
    ) {
        let at = block.statement;
        let sums = self.declare_copy(block, vector, register(&block.product.result), "block");
        // Rows and columns count from zero. GCC keeps no block in registers whose subscripts are differences.
        let from_zero = |value: &Term, axis: usize| {
            let own = block.loops[axis].iterator;
            term::replaced(
                value,
                own,
                &term::infix(Term::Name(firsts[axis].clone()), "+", Term::Name(own.to_owned())),
            )
        };
        let values = &block.values.iter().map(|it| from_zero(&from_zero(it, ROWS), COLUMNS)).collect_vec();
        // In the kernel, the last loop counts vectors.
        let place = |this: &Self, copy: &Copy, in_kernel: bool| {
            let [row, term, column] =
                block.loops.map(|it| this.names.get(it.iterator).cloned().unwrap_or_default());
            let row = if copy.register.written { row } else { format!("{term} - {}", firsts[TERMS]) };
            let row = format!("{}[{row}]", copy.name);
            if in_kernel { format!("{row}[{column}]") } else { format!("(({number} *){row})[{column}]") }
        };
        let cell = |this: &Self, copy: &Copy| place(this, copy, false);
        let original =
            |this: &Self, copy: &Copy| match this.stored_copy(at, values).filter(|_| copy.register.written) {
                Some((_, stored)) => stored,
                None => this.element(at, &copy.register, values),
            };
        let load = |this: &mut Self, copy: &Copy| {
            this.line(&format!("{} = {};", cell(this, copy), original(this, copy)))
        };
        self.braced(&format!("if (!{copied})"), |this| {
            panels
                .iter()
                .for_each(|it| this.nested(block, firsts, &[TERMS, COLUMNS], false, &|this| load(this, it)));
            this.line(&format!("{copied} = 1;"));
        });
        self.nested(block, firsts, &[ROWS, COLUMNS], false, &|this| load(this, &sums));
        self.nested(block, firsts, &[TERMS, ROWS, COLUMNS], true, &|this| {
            let is_stored = this.stored_copy(at, values).is_some();
            let replaced = |copy: &Copy| {
                copy.register
                    .spellings
                    .iter()
                    .map(|it| (it.bytes.clone(), place(this, copy, true)))
                    .collect_vec()
            };
            let replacements =
                panels.iter().chain((!is_stored).then_some(&sums)).flat_map(replaced).collect_vec();
            this.stand_in = is_stored.then(|| (vector.to_owned(), place(this, &sums, true)));
            this.instance(at, values, &replacements, true);
            this.stand_in = None;
        });
        self.nested(block, firsts, &[ROWS, COLUMNS], false, &|this| {
            this.line(&format!("{} = {};", original(this, &sums), cell(this, &sums)))
        });
    }

    /// Loops along these axes of a whole block. Only the unrolled `kernel` keeps it in registers, and may need braces.
    fn nested(
        &mut self,
        block: &Block<'e>,
        firsts: &[String; 3],
        axes: &[usize],
        kernel: bool,
        body: &dyn Fn(&mut Self),
    ) {
        let Some((&axis, inner)) = axes.split_first() else { return body(self) };
        let (looped, taken) = (block.loops[axis], self.taken.clone());
        let size = if kernel && axis == COLUMNS { VECTORS_IN_A_ROW } else { block.sizes[axis] };
        let name = if axis == TERMS { self.index_name(looped) } else { self.fresh(&self.stem(looped)) };
        let (first, test) = if axis == TERMS {
            (&*firsts[axis], self.test(&name, looped.last))
        } else {
            ("0", format!("{name} < {size}"))
        };
        if kernel && axis != TERMS {
            self.line(&format!("#pragma GCC unroll {size}"));
        }
        let head = format!("for ({} {name} = {first}; {test}; {name}++)", self.index_type);
        self.names.insert(looped.iterator.to_owned(), name);
        if kernel && inner.is_empty() {
            self.braced(&head, body);
        } else {
            self.line(&head);
            self.depth += 1;
            self.nested(block, firsts, inner, kernel, body);
            self.depth -= 1;
        }
        self.names.remove(looped.iterator);
        self.taken = taken;
    }
}
