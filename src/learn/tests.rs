//! The learner against simulated nests whose optimum is known.

use super::*;

/// Three forms of 5 x 2 x 2 x 2 candidates each.
fn forms() -> Vec<Form> {
    vec![Form { options: vec![5, 2, 2, 2], start: vec![0; 4] }; 3]
}

/// Runs to convergence, and gives what was proposed.
fn search(seed: u64, mut nest: impl FnMut(&Candidate) -> Observation) -> (Learner, Vec<Candidate>) {
    let (mut learner, mut trials) = (Learner::new(forms(), seed), Vec::new());
    while let Some(candidate) = learner.propose() {
        learner.observe(&candidate, nest(&candidate));
        trials.push(candidate);
        assert!(trials.len() < 120, "no convergence");
    }
    (learner, trials)
}

fn uneven(candidate: &Candidate) -> Observation {
    let [schedule, collapse, simd, threshold] = candidate.options[..] else { unreachable!() };
    if threshold == 1 {
        return Observation::Failed;
    }
    let factors = [
        [1.2, 1.4, 0.4][candidate.form],
        [1.0, 1.2, 1.1, 1.6, 0.7][schedule],
        [1.0, 0.8][collapse],
        [1.0, 1.3][simd],
    ];
    Observation::Speedup(if candidate.form == 0 { factors.iter().product() } else { factors[0] })
}

#[test]
fn finds_the_optimum_in_a_fraction_of_the_space() {
    for seed in 0..20 {
        let (learner, trials) = search(seed, uneven);
        assert_eq!(learner.greedy(), Some(Candidate { form: 0, options: vec![3, 0, 1, 0] }), "seed {seed}");
        assert!(trials.len() <= 24, "seed {seed} took {} trials", trials.len());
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
    assert_eq!(learner.greedy(), Some(Candidate { form: 0, options: vec![0; 4] }));
    assert_eq!(learner.fastest_of(0).unwrap().options[0], 2);
}

#[test]
fn one_disturbed_run_does_not_lose_a_gain() {
    let mut runs = 0;
    let (learner, _) = search(5, |candidate| {
        runs += 1;
        Observation::Speedup(if runs > 1 && candidate.form == 0 { 1.7 } else { 0.5 })
    });
    assert_eq!(learner.greedy().map(|it| it.form), Some(0));
}

#[test]
fn a_candidate_that_failed_once_is_never_chosen() {
    let mut learner = Learner::new(vec![Form { options: vec![], start: vec![] }], 0);
    let candidate = learner.propose().unwrap();
    for observation in [Observation::Speedup(2.0), Observation::Failed, Observation::Speedup(2.0)] {
        learner.observe(&candidate, observation);
    }
    assert_eq!((learner.greedy(), learner.fastest_of(0)), (None, None));
}
