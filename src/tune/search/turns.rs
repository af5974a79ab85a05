//! A loop that is entered again and again can try several candidates in one run. Blocks of its entries go to each in
//! turn, so that all meet the same machine, and each is held against the original's time for its own blocks.

use crate::facts::Construct;
use crate::patch::Change;
use crate::trial::BLOCKS;
use crate::tune::techniques::Transformation;
use itertools::Itertools;

const MOST: usize = 5;
const LEAST_BLOCKS_EACH: usize = 4;
const LEAST_SECONDS_EACH: f64 = 0.005;
/// Of an even share of the time, what each candidate's blocks must hold.
const LEAST_SHARE: f64 = 0.5;

/// A bit for each block of this turn. The order is there and back, so that work which grows or alternates favours none.
pub fn pattern(turn: usize, count: usize) -> u64 {
    let is_own = |block: &usize| [turn, 2 * count - 1 - turn].contains(&(block % (2 * count)));
    (0..BLOCKS).filter(is_own).map(|block| 1 << block).sum()
}

fn own(blocks: &[f64], pattern: u64) -> impl Iterator<Item = f64> + Clone {
    blocks.iter().enumerate().filter(move |(block, _)| pattern >> block & 1 == 1).map(|(_, &seconds)| seconds)
}

/// Whether each of this many candidates would get a fair sample of the loop's work.
pub fn are_fair(blocks: &[f64], count: usize) -> bool {
    let least = (LEAST_SHARE * blocks.iter().sum::<f64>() / count as f64).max(LEAST_SECONDS_EACH);
    (0..count).map(|turn| own(blocks, pattern(turn, count))).all(|own| {
        own.clone().filter(|&it| it > 0.0).count() >= LEAST_BLOCKS_EACH && own.sum::<f64>() >= least
    })
}

/// How many candidates of this loop one run can try.
pub fn most(transformation: &Transformation) -> usize {
    let facts = transformation.facts;
    let can_be_copied =
        facts.construct == Construct::Loop && facts.plan.as_ref().is_none_or(|it| it.can_be_copied);
    (2..=MOST).rev().find(|&count| can_be_copied && are_fair(&transformation.blocks, count)).unwrap_or(1)
}

/// They replace the same loop, and what one changes elsewhere does not touch the other.
pub fn can_be_shared(a: &Change, b: &Change) -> bool {
    let in_other_code =
        |change: &Change| change.elsewhere.iter().filter(|it| !it.is_a_helper()).cloned().collect_vec();
    a.at == b.at && a.edit.bytes.end == b.edit.bytes.end && in_other_code(a) == in_other_code(b)
}

/// The share of the original's time that a candidate takes, from their blocks. Its worst block is left out, since
/// one pause of the machine would weigh much in so few.
pub fn share_taken(original: &[f64], measured: &[f64], pattern: u64) -> Option<f64> {
    let pairs =
        own(original, pattern).zip(own(measured, pattern)).filter(|&(a, b)| a > 0.0 && b > 0.0).collect_vec();
    let (before, after) = pairs.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    let excess = |pair: &(f64, f64)| pair.1 - pair.0 * after / before;
    let worst = pairs.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    let is_one_of_many = worst.0 * LEAST_BLOCKS_EACH as f64 <= before * 1.5;
    Some(if is_one_of_many { (after - worst.1) / (before - worst.0) } else { after / before })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_is_one_candidate_s() {
        for count in 1..=MOST {
            let patterns = (0..count).map(|turn| pattern(turn, count)).collect_vec();
            assert_eq!(patterns.iter().map(|it| it.count_ones()).sum::<u32>(), 64);
            assert_eq!(patterns.iter().fold(0, |all, it| all | it), u64::MAX);
        }
    }

    #[test]
    fn turns_need_many_blocks_and_work_in_all_of_them() {
        let shrinking = (0..64).map(|block| f64::from(64 - block) * 1e-3).collect_vec();
        let one_heavy = (0..64).map(|block| if block == 0 { 9.0 } else { 0.01 }).collect_vec();
        assert!(are_fair(&shrinking, 5) && are_fair(&[0.1; 8], 2));
        assert!(!are_fair(&one_heavy, 2) && !are_fair(&[0.1; 7], 2) && !are_fair(&[1e-5; 64], 2));
    }

    #[test]
    fn a_candidate_is_held_against_its_own_blocks_and_forgiven_one_pause() {
        let original = (0..64).map(|block| f64::from(64 - block)).collect_vec();
        let mut measured = original.iter().map(|it| it / 2.0).collect_vec();
        measured[1] += 500.0;
        assert_eq!(share_taken(&original, &measured, pattern(1, 3)), Some(0.5));
        assert_eq!(share_taken(&original, &[0.0; 64], pattern(1, 3)), None);
    }
}
