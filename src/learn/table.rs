//! The Q-table. It is tile-coded: a move in a state falls into a few coarse tiles, and its value is their mean. So a
//! state never met before still draws on each trait that it shares with others.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Keeps a well-trained table able to follow a new machine.
const LEAST_LEARNING_RATE: f64 = 0.002;
/// No run gains more, whatever a file says.
const MOST_VALUE: f64 = 10.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table(BTreeMap<String, Tile>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tile {
    /// The logarithm of the factor by which the nest gains.
    value: f64,
    visits: u32,
}

impl Tile {
    fn value(self) -> f64 {
        self.value.clamp(-MOST_VALUE, MOST_VALUE)
    }
}

impl Table {
    /// `None` when none of the tiles was ever met.
    pub fn value(&self, tiles: &[String]) -> Option<f64> {
        let known = tiles.iter().filter_map(|name| self.0.get(name));
        let (sum, count) = known.fold((0.0, 0.0), |(sum, count), tile| (sum + tile.value(), count + 1.0));
        (count > 0.0).then(|| sum / count)
    }

    /// Q ← Q + α (target − Q)
    pub fn update(&mut self, tiles: &[String], target: f64) {
        for name in tiles {
            let tile = self.0.entry(name.clone()).or_default();
            tile.visits = tile.visits.saturating_add(1);
            let rate = f64::from(tile.visits).recip().max(LEAST_LEARNING_RATE);
            // Rounding keeps the file readable.
            tile.value = ((tile.value() + rate * (target - tile.value())) * 1e6).round() / 1e6;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_is_worth_the_mean_of_its_known_tiles() {
        let (mut table, [a, b, c]) = (Table::default(), ["a", "b", "c"].map(String::from));
        table.update(&[a.clone(), b.clone()], 1.0);
        table.update(std::slice::from_ref(&a), 0.0);
        assert_eq!((table.value(&[a, b, c.clone()]), table.value(&[c])), (Some(0.75), None));
    }

    #[test]
    fn wild_values_in_a_file_stay_numbers() {
        let wild = r#"{"a": {"value": -1e308, "visits": 4294967295}}"#;
        let mut table: Table = serde_json::from_str(wild).unwrap();
        table.update(&["a".into()], 1.0);
        assert_eq!(table.value(&["a".into()]), Some(-9.978));
    }
}
