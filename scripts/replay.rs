//! Replays the surveys that `scripts/survey.py` has recorded.
//!
//!     cargo run --release --example replay -- train FILE... > policy.json
//!     cargo run --release --example replay -- compare POLICY FILE...

use itertools::Itertools;
use pragmatist::learn::{self, Candidate, Policy, Replay, Search, Survey};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::de::DeserializeOwned;
use std::error::Error;

const WITHIN: f64 = 0.95;
const SEEDS: u32 = 200;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Table,
    Policy,
    Random,
}

fn read<T: DeserializeOwned>(path: &str) -> Outcome<T> {
    Ok(serde_json::from_slice(&std::fs::read(path).map_err(|why| format!("{path}: {why}"))?)?)
}

/// Of the whole run, where each nest has this speedup.
fn speedup(surveys: &[Survey], nests: impl Iterator<Item = f64>) -> f64 {
    let saved: f64 = surveys.iter().zip(nests).map(|(it, own)| it.records.share * (1.0 - own.recip())).sum();
    let whole = surveys.iter().map(|it| it.records.share).sum::<f64>().max(1.0);
    whole / (whole - saved)
}

fn best(surveys: &[Survey]) -> f64 {
    speedup(surveys, surveys.iter().map(|it| it.records.lead()))
}

/// When the table has no move left, the policy's order goes on.
fn next(replay: &mut Replay, survey: &Survey, policy: &Policy, order: Order) -> Option<Candidate> {
    loop {
        let learner = &mut replay.learner;
        let chosen = match order {
            Order::Table => learner.best_move(policy).map(|it| it.0),
            Order::Random => learner.propose(policy).map(|it| it.candidate),
            Order::Policy => None,
        };
        let candidate = chosen.or_else(|| {
            let untried = survey.candidates().filter(|it| !learner.records.knows(it));
            untried.min_by(|a, b| learner.forecast(b).total_cmp(&learner.forecast(a)))
        })?;
        if !replay.settle(&candidate) {
            return Some(candidate);
        }
    }
}

/// The runs until the candidates tried hold a patch that is near the best. Each run tries one of every nest.
fn runs_to_come_near(surveys: &[Survey], policy: &Policy, order: Order, seed: u64) -> f64 {
    let search = if order == Order::Random { Search::Random } else { Search::Q };
    let mut replays =
        (0..).zip(surveys).map(|(at, it)| Replay::new(it, policy, search, seed << 16 | at)).collect_vec();
    let (mut random, mut found, mut runs) = (StdRng::seed_from_u64(seed), vec![1.0f64; surveys.len()], 0.0);
    while speedup(surveys, found.iter().copied()) < WITHIN * best(surveys) {
        for ((replay, survey), found) in replays.iter_mut().zip(surveys).zip(&mut found) {
            if let Some(candidate) = next(replay, survey, policy, order) {
                replay.run(&candidate, &mut random);
                *found = found.max(survey.records.speedup(&candidate).unwrap_or(1.0));
            }
        }
        runs += 1.0;
    }
    runs
}

/// The runs until the table ends the search, and its patch's speed as a share of the best.
fn whole_search(surveys: &[Survey], policy: &Policy, seed: u64) -> (f64, f64) {
    let mut replays = surveys.iter().map(|it| Replay::new(it, policy, Search::Q, seed)).collect_vec();
    let (mut random, mut runs) = (StdRng::seed_from_u64(seed), 0.0);
    loop {
        learn::set_stakes(replays.iter_mut().map(|it| &mut it.learner.records), 0.0);
        let proposal = |replay: &mut Replay| loop {
            let proposal = replay.learner.propose(policy)?;
            if !replay.settle(&proposal.candidate) {
                return Some(proposal);
            }
        };
        let proposals = replays.iter_mut().map(proposal).collect_vec();
        if proposals.iter().flatten().map(|it| it.worth).sum::<f64>() < learn::PRICE_OF_A_RUN {
            break;
        }
        for (replay, proposal) in replays.iter_mut().zip(proposals) {
            proposal.into_iter().for_each(|it| replay.run(&it.candidate, &mut random));
        }
        runs += 1.0;
    }
    let chosen = replays.iter().zip(surveys).map(|(replay, survey)| {
        replay.learner.records.greedy().and_then(|it| survey.records.speedup(&it)).unwrap_or(1.0)
    });
    (runs, speedup(surveys, chosen) / best(surveys))
}

fn mean(of_seed: impl Fn(u64) -> f64) -> f64 {
    (0..SEEDS).map(|seed| of_seed(seed.into())).sum::<f64>() / f64::from(SEEDS)
}

fn compare(policy: &Policy, files: &[String]) -> Outcome<()> {
    println!("   table  policy  random  to end quality");
    let mut sums = [0.0; 5];
    let print =
        |row: [f64; 5], name: &str| println!("{}  {name}", row.map(|it| format!("{it:8.2}")).concat());
    for file in files {
        // Later rounds depend on what the first one chose.
        let surveys = read::<Vec<Vec<Survey>>>(file)?.into_iter().next().unwrap_or_default();
        let near = |order| mean(|seed| runs_to_come_near(&surveys, policy, order, seed));
        let row = [
            near(Order::Table),
            near(Order::Policy),
            near(Order::Random),
            mean(|seed| whole_search(&surveys, policy, seed).0),
            mean(|seed| whole_search(&surveys, policy, seed).1),
        ];
        print(row, file);
        sums.iter_mut().zip(row).for_each(|(sum, it)| *sum += it);
    }
    print(sums.map(|sum| sum / files.len() as f64), "mean");
    Ok(())
}

fn train(files: &[String]) -> Outcome<()> {
    let programs: Vec<_> =
        files.iter().map(|it| read::<Vec<Vec<Survey>>>(it).map(|it| it.concat())).try_collect()?;
    let policy = serde_json::to_value(Policy::trained(&programs))?;
    // A line for each row keeps the file's changes readable.
    let rows = |key: &str| {
        policy[key]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, row)| format!("{name:?}: {row}"))
            .join(",\n")
    };
    let (schema, states, moves) = (Policy::SCHEMA, rows("states"), rows("moves"));
    println!("{{\"schema\": {schema}, \"states\": {{\n{states}\n}}, \"moves\": {{\n{moves}\n}}}}");
    Ok(())
}

fn main() -> Outcome<()> {
    match &std::env::args().skip(1).collect_vec()[..] {
        [command, files @ ..] if command == "train" => train(files),
        [command, policy, files @ ..] if command == "compare" => compare(&read(policy)?, files),
        _ => Err("usage: replay train FILE... | replay compare POLICY FILE...".into()),
    }
}
