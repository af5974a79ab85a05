//! The choices that go into restructuring a nest.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// Where no loop of the user's can be shared, skew the loops and run tiles in a wavefront.
    pub wavefront: bool,
    pub threads: bool,
    /// The threads start once, around the whole nest.
    pub one_region: bool,
    /// Loops that follow each other become one loop for the threads, where they can.
    pub fused: bool,
    pub inner: Inner,
    /// Iterations to a side of a tile.
    pub tile: i64,
    /// Copies to jam of the two loops around the innermost, from the inside out.
    pub jam: [usize; 2],
    /// The rows that a statement like a matrix product keeps in registers, if it is to, and the bytes of a vector.
    pub block: Option<[i64; 2]>,
    /// With fewer iterations than about this, the original nest runs.
    pub least_work: u64,
}

/// What matters most in choosing an innermost loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inner {
    /// It walks along rows, even if each iteration waits for the last.
    Contiguous,
    /// Its iterations do not wait for each other, even if it walks across rows.
    Independent,
}

/// The options of each decision, under the names that policy files store.
pub const DECISIONS: [&[&str]; 4] = [
    &["contiguous inner loop", "independent inner loop"],
    &["jam 4x2", "jam 4", "jam 8", "no jam"],
    &["tile 32", "tile 16", "tile 64"],
    &["region for each loop", "one region", "no threads", "fused"],
];

/// What is left to decide for nests that follow each other.
pub const JOININGS: &[&str] = &["one region", "fused"];

const JAMS: [[usize; 2]; 4] = [[4, 2], [4, 1], [8, 1], [1, 1]];
const TILES: [i64; 3] = [32, 16, 64];
/// With two vectors to a row, these take twelve of the sixteen registers of AVX2.
const BLOCK: [i64; 2] = [6, 32];
/// A multiple of a block's sides, with enough rows to pay for copying a panel.
const TILE_OF_BLOCKS: i64 = 96;
const LEAST_WORK: u64 = 10_000;

impl Recipe {
    /// Takes an option for each of [`DECISIONS`].
    pub fn new(wavefront: bool, options: &[usize]) -> Self {
        let [inner, jam, tile, threads] =
            std::array::from_fn(|at| options.get(at).map_or(0, |option| option % DECISIONS[at].len()));
        Self {
            wavefront,
            threads: threads != 2,
            one_region: threads % 2 == 1,
            fused: threads == 3,
            inner: [Inner::Contiguous, Inner::Independent][inner],
            tile: TILES[tile],
            jam: JAMS[jam],
            block: None,
            least_work: LEAST_WORK,
        }
    }

    /// The same loops inside, with the threads started once: takes an option of [`JOININGS`].
    pub fn joined(self, option: usize) -> Self {
        Self { wavefront: false, threads: true, one_region: true, fused: option == 1, ..self }
    }

    pub fn in_blocks(self) -> Self {
        Self { block: Some(BLOCK), tile: TILE_OF_BLOCKS, inner: Inner::Contiguous, ..self }
    }

    /// The side along the innermost loop, which has a start-up cost to spread.
    pub fn long_tile(&self) -> i64 {
        // With blocks, a longer one would leave too many copies of a temporary on the stack.
        if self.block.is_some() { self.tile * 3 / 2 } else { self.panel_depth() }
    }

    pub fn panel_depth(&self) -> i64 {
        (8 * self.tile).min(256)
    }
}
