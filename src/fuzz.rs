//! Inputs for fuzzing the parsers: a grammar's own words in any order, with noise between them.

use proptest::prelude::*;

pub fn soup(words: &'static str) -> impl Strategy<Value = String> {
    let known = prop::sample::select(words.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    let number = "-?(0|1|50|100|1e999|1e-999|nan|inf|0\\.5|99999999999999999999999)";
    let piece =
        prop_oneof![8 => known, 3 => "[ ,()]", 2 => number, 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..14).prop_map(|pieces| pieces.concat())
}

pub fn line(words: &'static str) -> impl Strategy<Value = Vec<String>> {
    let known = prop::sample::select(words.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    prop::collection::vec(prop_oneof![4 => known, 1 => soup(words)], 0..10)
}
