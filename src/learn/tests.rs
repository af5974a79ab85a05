//! The learner against simulated nests whose optimum is known.

use super::*;

/// Three subspaces of 5 x 2 x 2 x 2 candidates each.
fn subspaces(feature: &str) -> Vec<Subspace> {
    let decision = |(at, count): (usize, usize)| (0..count).map(|option| format!("{at}/{option}")).collect();
    let decisions: Vec<_> = [5, 2, 2, 2].into_iter().enumerate().map(decision).collect();
    let features = vec![feature.to_owned(), "any".to_owned()];
    let subspace = |kind| Subspace {
        kind,
        features: features.clone(),
        decisions: decisions.clone(),
        likely_best: 2.0,
        ceiling: f64::INFINITY,
    };
    ["outer", "middle", "inner"].map(subspace).into()
}

/// Runs to convergence, and gives what was proposed.
fn converge(
    mut learner: Learner,
    mut nest: impl FnMut(&Candidate) -> Observation,
) -> (Learner, Vec<Candidate>) {
    let mut trials = Vec::new();
    while let Some(candidate) = learner.propose() {
        learner.observe(&candidate, nest(&candidate));
        trials.push(candidate);
        assert!(trials.len() <= 7 * 120, "no convergence");
    }
    (learner, trials)
}

fn search(seed: u64, nest: impl FnMut(&Candidate) -> Observation) -> (Learner, Vec<Candidate>) {
    converge(Learner::new(subspaces("plain"), &Policy::default(), Search::Q, seed), nest)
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
    Observation::Speedup(if candidate.subspace == 0 { factors.iter().product() } else { factors[0] })
}

#[test]
fn finds_the_optimum_in_a_fraction_of_the_space() {
    for seed in 0..20 {
        let (learner, trials) = search(seed, uneven);
        assert_eq!(
            learner.greedy(),
            Some(Candidate { subspace: 0, options: vec![3, 0, 1, 0] }),
            "seed {seed}"
        );
        assert!(trials.len() <= 24, "seed {seed} took {trials:?}");
    }
}

#[test]
fn a_seed_fixes_the_search() {
    assert_eq!(search(7, uneven).1, search(7, uneven).1);
}

#[test]
fn leaves_a_nest_alone_when_nothing_helps() {
    for outcome in [Observation::Speedup(0.3), Observation::Speedup(1.03), Observation::Failed] {
        assert_eq!(search(1, |_| outcome).0.greedy(), None);
    }
}

#[test]
fn the_smallest_edit_wins_within_the_margin() {
    let (learner, _) = search(3, |it| Observation::Speedup(if it.options[0] == 2 { 1.96 } else { 1.9 }));
    assert_eq!(learner.greedy(), Some(Candidate { subspace: 0, options: vec![0; 4] }));
    assert_eq!(learner.fastest_of(0).unwrap().options[0], 2);
}

#[test]
fn one_disturbed_run_does_not_lose_a_gain() {
    let mut runs = 0;
    let (learner, _) = search(5, |candidate| {
        runs += 1;
        Observation::Speedup(if runs > 1 && candidate.subspace == 0 { 1.7 } else { 0.5 })
    });
    assert_eq!(learner.greedy().map(|it| it.subspace), Some(0));
}

#[test]
fn a_candidate_that_failed_once_is_never_chosen() {
    let mut learner = Learner::new(
        vec![Subspace { decisions: vec![], ..subspaces("").remove(0) }],
        &Policy::default(),
        Search::Q,
        0,
    );
    let candidate = learner.propose().unwrap();
    for observation in [Observation::Speedup(2.0), Observation::Failed, Observation::Speedup(2.0)] {
        learner.observe(&candidate, observation);
    }
    assert_eq!((learner.greedy(), learner.fastest_of(0)), (None, None));
}

#[test]
fn the_other_searches_visit_every_candidate() {
    for search in [Search::Random, Search::Exhaustive] {
        let (learner, trials) =
            converge(Learner::new(subspaces("plain"), &Policy::default(), search, 1), uneven);
        assert_eq!(trials.iter().unique().count(), 120);
        assert_eq!(learner.greedy(), Some(Candidate { subspace: 0, options: vec![3, 0, 1, 0] }));
    }
}

#[test]
fn a_policy_starts_each_kind_of_loop_at_its_own_optimum() {
    let strided = |it: &Candidate| {
        Observation::Speedup(
            1.1 + f64::from(u8::from(it.subspace == 2)) + f64::from(u8::from(it.options[0] == 1)),
        )
    };
    let mut policy = Policy::default();
    for (feature, nest) in [("uneven", &uneven as &dyn Fn(&Candidate) -> Observation), ("strided", &strided)]
    {
        let (learner, _) = converge(Learner::new(subspaces(feature), &policy, Search::Exhaustive, 0), nest);
        policy.learn(&learner.lessons());
    }
    let first = |feature| Learner::new(subspaces(feature), &policy, Search::Q, 0).propose().unwrap();
    assert_eq!(first("uneven"), Candidate { subspace: 0, options: vec![3, 0, 1, 0] });
    assert_eq!((first("strided").subspace, first("strided").options[0]), (2, 1));
}

#[test]
fn a_subspace_that_cannot_win_gets_no_run() {
    let mut subspaces = subspaces("plain");
    subspaces[2].ceiling = 1.5;
    let (_, trials) =
        converge(Learner::new(subspaces, &Policy::default(), Search::Q, 0), |_| Observation::Speedup(1.9));
    assert_eq!(trials.iter().map(|it| it.subspace).unique().collect_vec(), [0, 1]);
}

#[test]
fn the_same_code_is_measured_once() {
    let mut learner = Learner::new(subspaces("plain"), &Policy::default(), Search::Q, 0);
    let [first, twin] = [0, 1].map(|subspace| Candidate { subspace, options: vec![0; 4] });
    learner.observe(&first, Observation::Speedup(1.2));
    learner.equate(&twin, Some(&first));
    learner.observe(&twin, Observation::Speedup(1.5));
    assert_eq!(
        (learner.measured(), learner.speedup(&first), learner.speedup(&twin)),
        (1, Some(1.5), Some(1.5))
    );
}

#[test]
fn a_policy_that_is_wrong_about_a_loop_does_not_cost_its_gain() {
    let learner = |policy: &Policy, search| Learner::new(subspaces("plain")[..1].to_vec(), policy, search, 0);
    let mut policy = Policy::default();
    policy.learn(&converge(learner(&policy, Search::Exhaustive), uneven).0.lessons());
    let against_simd = |it: &Candidate| Observation::Speedup(if it.options[2] == 1 { 0.3 } else { 1.8 });
    let (learner, trials) = converge(learner(&policy, Search::Q), against_simd);
    assert_eq!((trials[0].options[2], learner.greedy().map(|it| it.options[2])), (1, Some(0)));
}

#[test]
fn runs_at_once_get_different_candidates_and_find_the_same_optimum() {
    let (mut learner, mut rounds) = (Learner::new(subspaces("plain"), &Policy::default(), Search::Q, 0), 0);
    loop {
        let batch = (0..4).filter_map(|_| learner.propose().inspect(|it| learner.hold(it))).collect_vec();
        if batch.is_empty() {
            break;
        }
        assert!(batch.iter().all_unique());
        learner.release();
        batch.iter().for_each(|candidate| learner.observe(candidate, uneven(candidate)));
        rounds += 1;
    }
    assert_eq!(learner.greedy(), Some(Candidate { subspace: 0, options: vec![3, 0, 1, 0] }));
    assert!(2 * rounds <= search(0, uneven).1.len(), "{rounds} rounds");
}
