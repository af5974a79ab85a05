//! The Q-table: a row for each state met, a column for each action.

use ndarray::{Array1, Array2};
use std::collections::HashMap;
use std::hash::Hash;

const LEARNING_RATE: f64 = 0.5;
pub const DISCOUNT: f64 = 0.95;

pub struct Table<State> {
    rows: HashMap<State, usize>,
    /// `None` for an action never taken, which must not pass for a good or a bad one.
    values: Array2<Option<f64>>,
}

impl<State: Clone + Eq + Hash> Table<State> {
    pub fn new(actions: usize) -> Self {
        Self { rows: HashMap::new(), values: Array2::default((0, actions)) }
    }

    /// The actions taken from a state, in order, with their values.
    pub fn tried(&self, state: &State) -> impl Iterator<Item = (usize, f64)> + use<'_, State> {
        let row = self.rows.get(state).into_iter().flat_map(|&row| self.values.row(row));
        row.enumerate().filter_map(|(action, value)| Some((action, (*value)?)))
    }

    pub fn best(&self, state: &State) -> Option<f64> {
        self.tried(state).map(|(_, value)| value).reduce(f64::max)
    }

    /// Q(s,a) <- (1-α) Q(s,a) + α (r + γ max Q(s',a'))
    pub fn update(&mut self, state: &State, action: usize, reward: f64, next: &State) {
        let target = reward + DISCOUNT * self.best(next).unwrap_or_default();
        let row = *self.rows.entry(state.clone()).or_insert_with(|| {
            let blank = Array1::default(self.values.ncols());
            self.values.push_row(blank.view()).expect("the row has the table's width");
            self.values.nrows() - 1
        });
        let value = &mut self.values[(row, action)];
        *value = Some((1.0 - LEARNING_RATE) * value.unwrap_or_default() + LEARNING_RATE * target);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_follow_the_rule() {
        let mut table = Table::new(2);
        table.update(&"middle", 1, 2.0, &"end");
        table.update(&"start", 0, 0.0, &"middle");
        assert_eq!(table.tried(&"middle").collect::<Vec<_>>(), [(1, 1.0)]);
        assert_eq!(table.best(&"start"), Some(0.5 * 0.95));
    }
}
