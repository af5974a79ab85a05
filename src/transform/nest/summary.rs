//! Says in a few words what a tree does to a nest.

use super::model::Model;
use super::tree::{Loop, Role, Tree};
use itertools::Itertools;

/// Where a new order's gain would come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Benefits {
    pub threads: bool,
    /// It has tiles or jammed copies, which use data again.
    pub reuse: bool,
    /// It keeps blocks of a product in registers.
    pub blocks: bool,
}

impl Benefits {
    pub fn of(tree: &Tree) -> Self {
        let loops = tree.loops();
        let reuses = |looped: &&Loop| match looped.role {
            Role::Jam(_) | Role::Blocks { .. } => true,
            Role::Plain => looped.row.0.iter().any(|&(_, size)| size > 1),
            _ => false,
        };
        Self {
            threads: loops.iter().any(|it| matches!(it.role, Role::Threads { .. })),
            reuse: loops.iter().any(reuses),
            blocks: loops.iter().any(|it| matches!(it.role, Role::Blocks { .. })),
        }
    }
}

pub fn summary(model: &Model, tree: &Tree) -> String {
    let lead = tree.statements().into_iter().rev().max_by_key(|&at| model.depth(at)).unwrap_or(0);
    let (mut path, mut here) = (Vec::<&Loop>::new(), Some(tree));
    while let Some(node) = here {
        path.extend(if let Tree::Loop(looped) = node { Some(&**looped) } else { None });
        here = node.children().into_iter().find(|child| child.statements().contains(&lead));
    }
    let name = |index: usize| &model.scop.loops[model.scop.statements[lead].loops[index]].name;
    let singles = || path.iter().filter_map(|looped| looped.row.single(lead));
    let sizes = path
        .iter()
        .flat_map(|looped| &looped.row.0)
        .filter(|(_, size)| *size > 1)
        .unique()
        .map(|(_, size)| size)
        .join("x");
    let order = singles()
        .filter(|&(_, size)| size == 1)
        .filter_map(|(place, _)| place.sole_index())
        .unique()
        .collect_vec();
    let loops = tree.loops();
    let any = |wanted: fn(Role) -> bool| loops.iter().any(|looped| wanted(looped.role));
    let jams = path
        .iter()
        .filter_map(|looped| if let Role::Jam(copies) = looped.role { Some(copies) } else { None })
        .join("x");
    let wavefront = path.iter().any(|looped| looped.row.0.len() > 1);
    let fuses = |looped: &&Loop| {
        let original =
            |at: usize| model.scop.statements[at].loops.get(looped.row.single(at)?.0.sole_index()?);
        matches!(looped.role, Role::Threads { .. })
            && !looped.body.statements().into_iter().filter_map(original).all_equal()
    };
    let parts = [
        loops.iter().any(fuses).then(|| "fused".to_owned()),
        singles().any(|(place, _)| place.indices().count() > 1).then(|| "skewed".to_owned()),
        has_cases(tree).then(|| "split".to_owned()),
        (!sizes.is_empty()).then(|| format!("tiled {sizes}")),
        (!order.is_sorted())
            .then(|| format!("interchanged to {}", order.iter().map(|&index| name(index)).join(" "))),
        (!jams.is_empty()).then(|| format!("unrolled and jammed {jams}")),
        Benefits::of(tree).blocks.then(|| "with blocks in registers".to_owned()),
        any(|role| role == Role::Simd).then(|| "simd".to_owned()),
        any(|role| matches!(role, Role::Threads { .. }))
            .then(|| if wavefront { "parallel wavefront" } else { "parallel" }.to_owned()),
    ];
    Some(parts.into_iter().flatten().join(", "))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| "loops distributed".to_owned())
}

fn has_cases(tree: &Tree) -> bool {
    matches!(tree, Tree::Cases(_)) || tree.children().into_iter().any(has_cases)
}
