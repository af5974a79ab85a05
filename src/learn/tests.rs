//! The learner against simulated nests whose optimum is known.

use super::*;
use itertools::Itertools;

/// Three subspaces of 5 x 2 x 2 x 2 candidates each.
fn subspaces(feature: &str) -> Vec<Subspace> {
    let decision = |(at, count): (usize, usize)| (0..count).map(|option| format!("{at}/{option}")).collect();
    let decisions: Vec<_> = [5, 2, 2, 2].into_iter().enumerate().map(decision).collect();
    let features = vec![feature.to_owned(), "any".to_owned()];
    let subspace = |kind: &str| Subspace {
        kind: kind.into(),
        features: features.clone(),
        decisions: decisions.clone(),
        likely_best: 2.0,
        ceiling: f64::INFINITY,
    };
    ["outer", "middle", "inner"].map(subspace).into()
}

fn learner(subspaces: Vec<Subspace>, policy: &Policy) -> Learner {
    Learner::new(subspaces, 1.0, policy, Search::Q, 0)
}

/// Runs to the end, and gives what was proposed.
fn converge(
    subspaces: Vec<Subspace>,
    policy: &Policy,
    search: Search,
    mut nest: impl FnMut(&Candidate) -> Observation,
) -> (Learner, Vec<Candidate>) {
    let (mut learner, mut trials) = (Learner::new(subspaces, 1.0, policy, search, 0), Vec::new());
    while let Some(candidate) = learner.propose_alone(policy) {
        learner.records.observe(&candidate, nest(&candidate));
        trials.push(candidate);
        assert!(trials.len() <= 3 * 120, "no convergence");
    }
    (learner, trials)
}

fn search(nest: impl FnMut(&Candidate) -> Observation) -> (Learner, Vec<Candidate>) {
    converge(subspaces("plain"), &Policy::default(), Search::Q, nest)
}

fn survey(subspaces: Vec<Subspace>, nest: impl FnMut(&Candidate) -> Observation) -> Survey {
    converge(subspaces, &Policy::default(), Search::Exhaustive, nest).0.survey()
}

fn uneven(candidate: &Candidate) -> Observation {
    let [schedule, collapse, simd, threshold] = candidate.options[..] else { unreachable!() };
    if threshold == 1 {
        return Observation::Failed;
    }
    let factors = [
        [1.2, 1.4, 0.4][candidate.subspace],
        [1.0, 1.2, 1.1, 1.6, 0.7][schedule],
        [1.0, 0.8][collapse],
        [1.0, 1.3][simd],
    ];
    Observation::speedup(if candidate.subspace == 0 { factors.iter().product() } else { factors[0] })
}

fn optimum() -> Option<Candidate> {
    Some(Candidate { subspace: 0, options: vec![3, 0, 1, 0] })
}

#[test]
fn an_empty_table_finds_the_optimum_in_a_fraction_of_the_space() {
    let (learner, trials) = search(uneven);
    assert_eq!(learner.records.greedy(), optimum());
    assert!(trials.len() <= 50, "{trials:?}");
}

#[test]
fn the_table_learns_whether_changes_are_worth_their_runs() {
    // The favourite is of no help here: each program has its best at another action.
    let program = |gain: f64, best: usize| {
        move |it: &Candidate| Observation::speedup(if it.options[0] == best { 1.5 * gain } else { 1.5 })
    };
    let one = || subspaces("plain")[..1].to_vec();
    let runs_and_speedup = |gain: f64| {
        let programs = (0..10).map(|at| vec![survey(one(), program(gain, at % 5))]).collect_vec();
        let policy = Policy::trained(&programs);
        let searches = (0..5).map(|best| converge(one(), &policy, Search::Q, program(gain, best)));
        searches.fold((0, f64::MAX), |(runs, least), (learner, trials)| {
            (trials.len().max(runs), learner.records.lead().min(least))
        })
    };
    let untrained = converge(one(), &Policy::default(), Search::Q, program(1.0, 0)).1.len();
    assert_eq!(runs_and_speedup(2.0).1, 3.0);
    assert!(2 * runs_and_speedup(1.0).0 <= untrained, "{untrained}");
}

#[test]
fn a_run_is_worth_less_to_a_nest_that_holds_less_of_the_patched_run() {
    let policy = Policy::default();
    let mut nests = [0.8, 0.1].map(|share| Learner::new(subspaces("plain"), share, &policy, Search::Q, 0));
    for (nest, speedup) in nests.iter_mut().zip([4.0, 1.0]) {
        let first = nest.propose(&policy).unwrap();
        assert_eq!(first.worth, f64::INFINITY);
        nest.records.observe(&first.candidate, Observation::speedup(speedup));
    }
    set_stakes(nests.iter_mut().map(|it| &mut it.records), 0.0);
    let worths = nests.map(|mut it| it.propose(&policy).unwrap().worth / it.best_move(&policy).unwrap().1);
    assert!((worths[0] - 0.5).abs() < 1e-9 && (worths[1] - 0.25).abs() < 1e-9, "{worths:?}");
}

#[test]
fn leaves_a_nest_alone_when_nothing_helps() {
    for outcome in [Observation::speedup(0.3), Observation::speedup(1.03), Observation::Failed] {
        assert_eq!(search(|_| outcome).0.records.greedy(), None);
    }
}

#[test]
fn the_smallest_edit_wins_within_the_margin() {
    let (learner, _) = search(|it| Observation::speedup(if it.options[0] == 2 { 1.96 } else { 1.9 }));
    assert_eq!(learner.records.greedy(), Some(Candidate { subspace: 0, options: vec![0; 4] }));
    assert_eq!(learner.records.fastest_of(0).unwrap().options[0], 2);
}

#[test]
fn a_long_edit_of_a_minor_nest_must_pay_for_its_lines() {
    let [short, long] = [0, 1].map(|subspace| Candidate { subspace, options: Vec::new() });
    for (share, winner) in [(0.9, &long), (0.05, &short)] {
        let mut records = Records::new(share);
        records.observe(&short, Observation::Measured { speedup: 1.8, price: 0.001 });
        records.observe(&long, Observation::Measured { speedup: 3.0, price: 0.03 });
        assert_eq!(records.greedy().as_ref(), Some(winner));
    }
}

#[test]
fn a_candidate_that_failed_once_is_never_chosen() {
    let (mut records, candidate) = (Records::new(1.0), optimum().unwrap());
    for observation in [Observation::speedup(2.0), Observation::Failed, Observation::speedup(2.0)] {
        records.observe(&candidate, observation);
    }
    assert_eq!((records.greedy(), records.fastest_of(0)), (None, None));
}

#[test]
fn the_other_searches_visit_every_candidate() {
    for search in [Search::Random, Search::Exhaustive] {
        let (learner, trials) = converge(subspaces("plain"), &Policy::default(), search, uneven);
        assert_eq!((trials.iter().unique().count(), learner.records.greedy()), (120, optimum()));
    }
}

#[test]
fn a_survey_survives_json() {
    let written = serde_json::to_string(&survey(subspaces("plain"), uneven)).unwrap();
    let read: Survey = serde_json::from_str(&written).unwrap();
    assert_eq!((read.records.greedy(), read.subspaces[0].ceiling), (optimum(), f64::INFINITY));
}

#[test]
fn a_policy_starts_each_kind_of_loop_at_its_own_optimum() {
    let strided = |it: &Candidate| {
        Observation::speedup(
            1.1 + f64::from(u8::from(it.subspace == 2)) + f64::from(u8::from(it.options[0] == 1)),
        )
    };
    let mut policy = Policy::default();
    policy.learn(&[survey(subspaces("uneven"), uneven), survey(subspaces("strided"), strided)]);
    let first = |feature| learner(subspaces(feature), &policy).starts().next();
    assert_eq!(first("uneven"), optimum());
    assert_eq!(first("strided").map(|it| (it.subspace, it.options[0])), Some((2, 1)));
}

#[test]
fn a_subspace_that_cannot_win_gets_no_run() {
    let mut subspaces = subspaces("plain");
    subspaces[2].ceiling = 1.5;
    let (_, trials) = converge(subspaces, &Policy::default(), Search::Q, |_| Observation::speedup(1.9));
    assert_eq!(trials.iter().map(|it| it.subspace).unique().collect_vec(), [0, 1]);
}

#[test]
fn the_same_code_is_measured_once() {
    let mut records = Records::new(1.0);
    let [first, twin] = [0, 1].map(|subspace| Candidate { subspace, options: vec![0; 4] });
    records.observe(&first, Observation::speedup(1.2));
    records.equate(&twin, Some(&first));
    records.observe(&twin, Observation::speedup(1.5));
    assert_eq!(
        (records.measured().len(), records.speedup(&first), records.speedup(&twin)),
        (1, Some(1.5), Some(1.5))
    );
}

fn shipped() -> Policy {
    serde_json::from_slice(Policy::SHIPPED).unwrap()
}

fn directive() -> Vec<Subspace> {
    let decisions = vec![vec!["no simd".into(), "simd".into()]];
    let features = vec!["outermost, depth: 1".into()];
    vec![Subspace { kind: "threads".into(), features, decisions, likely_best: 1.8, ceiling: 2.2 }]
}

#[test]
fn under_the_built_in_policy_one_disturbed_run_does_not_lose_a_gain() {
    let mut speedups = std::iter::once(0.8).chain(std::iter::repeat(1.7)).map(Observation::speedup);
    let (learner, _) = converge(directive(), &shipped(), Search::Q, |_| speedups.next().unwrap());
    assert_eq!(learner.records.lead(), 1.7);
}

#[test]
fn the_built_in_policy_being_wrong_about_a_loop_does_not_cost_its_gain() {
    for bad in [Observation::speedup(0.3), Observation::Failed] {
        let favourite = learner(directive(), &shipped()).starts().next().unwrap();
        let nest = |it: &Candidate| if *it == favourite { bad } else { Observation::speedup(1.8) };
        assert_eq!(converge(directive(), &shipped(), Search::Q, nest).0.records.lead(), 1.8);
    }
}

#[test]
fn a_minor_nest_that_loses_still_tries_its_smallest_edit() {
    let policy = shipped();
    let mut learner = Learner::new(subspaces("plain"), 0.02, &policy, Search::Q, 0);
    learner.records.observe(&Candidate { subspace: 0, options: vec![2, 1, 1, 0] }, Observation::speedup(1.0));
    assert_eq!(learner.propose_alone(&policy), Some(Candidate { subspace: 0, options: vec![0; 4] }));
}

#[test]
fn a_file_without_a_table_gets_the_built_in_one() {
    let policy: Policy = serde_json::from_str(r#"{"states": {}}"#).unwrap();
    assert!(policy.moves == shipped().moves && policy.moves != Policy::default().moves);
}

#[test]
fn runs_at_once_get_different_candidates_and_find_the_same_optimum() {
    let policy = Policy::default();
    let (mut learner, mut rounds) = (learner(subspaces("plain"), &policy), 0);
    loop {
        let batch = (0..4).filter_map(|_| learner.propose_alone(&policy).inspect(|it| learner.hold(it)));
        let batch = batch.collect_vec();
        if batch.is_empty() {
            break;
        }
        assert!(batch.iter().all_unique());
        learner.release();
        batch.iter().for_each(|candidate| learner.records.observe(candidate, uneven(candidate)));
        rounds += 1;
    }
    assert_eq!(learner.records.greedy(), optimum());
    assert!(2 * rounds <= search(uneven).1.len(), "{rounds} rounds");
}
