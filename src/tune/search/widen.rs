//! The search's last step: the picks run again with wider vectors, and keep them where that pays. Each run tries one
//! form for every group, under timers.

use crate::patch::{self, Change, edits};
use crate::trial::{Error, Mode, Recipe, Setting};
use crate::tune::bench::Bench;
use crate::tune::bench::profile::Profile;
use crate::tune::findings::Findings;
use crate::tune::pick::{Found, Pick};
use crate::tune::techniques::widening::{self, Form, Group, Lanes};
use crate::tune::{Rejection, Trial};
use itertools::Itertools;

/// A form must gain this much on the best so far, in its group and in the patched run.
const LEAST_GAIN: f64 = 1.07;
const LEAST_SAVED_SHARE: f64 = 0.02;
/// A smaller lead may come of one slow run of the best.
const CLEAR_GAIN: f64 = 1.5;
/// The builds and runs that this step usually takes, and the most of the search that is kept back for them.
const USUAL_TRIALS: f64 = 4.0;
const MOST_SHARE: f64 = 0.3;

/// A group in one form.
struct Contender {
    form: Option<Form>,
    changes: Vec<Change>,
    /// Of each region, the least in any run. Empty before the first.
    seconds: Vec<f64>,
}

impl Contender {
    fn total(&self) -> f64 {
        self.seconds.iter().sum()
    }

    fn observe(&mut self, seconds: &[f64]) {
        let least = |(at, &new): (usize, &f64)| self.seconds.get(at).map_or(new, |old| old.min(new));
        self.seconds = seconds.iter().enumerate().map(least).collect();
    }
}

struct Contest<'a> {
    group: Group<'a>,
    /// The seconds of its regions as the search left them.
    plain: Vec<f64>,
    best: Contender,
    rival: Option<Contender>,
    tried: Vec<Vec<Change>>,
}

pub fn reserved_seconds(bench: &Bench, profile: &Profile) -> f64 {
    let usual = USUAL_TRIALS * (bench.baseline.build_seconds + bench.baseline.seconds);
    let computes = profile.hot.iter().any(|(facts, _)| facts.vectors.computes);
    if computes { usual.min(MOST_SHARE * bench.lab.seconds_left()) } else { 0.0 }
}

pub fn widen(
    bench: &mut Bench,
    findings: &mut Findings,
    profile: &Profile,
    found: &mut Found,
) -> Result<(), Error> {
    let groups = widening::offer(bench, profile, &found.greedy);
    let mut contests = groups.into_iter().map(|group| Contest::new(bench, group)).collect_vec();
    // What the best so far leads to. Lanes may pay only with the wider vectors, and those only with lanes.
    let steps: [fn(Option<Form>) -> Form; 4] = [
        |_| Form { lanes: Lanes::AsPicked, fused: false },
        |_| Form { lanes: Lanes::Innermost, fused: false },
        |_| Form { lanes: Lanes::Outer, fused: false },
        |best| Form { lanes: best.map_or(Lanes::AsPicked, |it| it.lanes), fused: true },
    ];
    for step in steps {
        contests.iter_mut().for_each(|it| it.enter(bench, step(it.best.form)));
        match decide(bench, findings, &mut contests) {
            Err(Error::OutOfTime | Error::Interrupted) => {
                findings.effort.converged = false;
                break;
            }
            other => other?,
        }
    }
    contests.iter().for_each(|it| it.deliver(bench, found));
    let advice = contests.iter().filter_map(|it| it.group.advice(bench.codebase, it.best.form));
    findings.notes.extend(advice.unique().map(str::to_owned));
    Ok(())
}

impl<'a> Contest<'a> {
    fn new(bench: &Bench, group: Group<'a>) -> Self {
        let changes = group.changes(bench.codebase, None);
        let best = Contender { form: None, changes: changes.clone(), seconds: Vec::new() };
        Self { group, plain: Vec::new(), best, rival: None, tried: vec![changes] }
    }

    /// Unless the form writes what another did.
    fn enter(&mut self, bench: &Bench, form: Form) {
        let changes = self.group.changes(bench.codebase, Some(form));
        let is_new = self.tried.iter().all(|it| edits(it) != edits(&changes))
            && changes.iter().all(|it| patch::clash(bench.codebase, it).is_none());
        self.tried.push(changes.clone());
        self.rival = is_new.then_some(Contender { form: Some(form), changes, seconds: Vec::new() });
    }

    fn rival_leads(&self, whole_seconds: f64) -> bool {
        self.rival.as_ref().map(Contender::total).is_some_and(|own| {
            own * LEAST_GAIN < self.best.total()
                && self.best.total() - own > LEAST_SAVED_SHARE * whole_seconds
        })
    }

    fn deliver(&self, bench: &Bench, found: &mut Found) {
        let regions = self.group.regions.iter().zip(self.plain.iter().zip(&self.best.seconds));
        for (region, (plain, wide)) in regions.filter(|_| self.best.form.is_some()) {
            for picks in [&mut found.greedy, &mut found.fastest] {
                let own = picks.extract_if(.., |it| it.change.at == region.pick.change.at).next();
                let pick = self.group.widened(
                    bench.codebase,
                    region,
                    &own.unwrap_or(region.pick.clone()),
                    self.best.form,
                );
                let saved =
                    |saved: f64| pick.sequential_seconds - (pick.sequential_seconds - saved) * wide / plain;
                let is_an_edit = !pick.change.directive.is_empty();
                picks.extend(
                    is_an_edit.then(|| Pick { saved_seconds: pick.saved_seconds.map(saved), ..pick.clone() }),
                );
            }
        }
    }
}

fn decide(bench: &mut Bench, findings: &mut Findings, contests: &mut [Contest]) -> Result<(), Error> {
    if contests.iter().all(|it| it.rival.is_none()) {
        return Ok(());
    }
    let whole_seconds = try_rivals(bench, findings, contests)?;
    let is_unknown = |it: &Contest| it.rival.is_some() && it.best.seconds.is_empty();
    let is_narrow = |it: &Contest| {
        it.rival_leads(whole_seconds)
            && it.rival.as_ref().is_some_and(|own| own.total() * CLEAR_GAIN > it.best.total())
    };
    for needs_a_run in [&is_unknown as &dyn Fn(&Contest) -> bool, &is_narrow] {
        if contests.iter().any(needs_a_run)
            && run(bench, contests.iter_mut().map(|it| &mut it.best).collect())?.is_err()
        {
            return Ok(());
        }
    }
    for contest in contests {
        if contest.best.form.is_none() {
            contest.plain = contest.best.seconds.clone();
        }
        let (leads, plain) = (contest.rival_leads(whole_seconds), contest.plain.iter().sum::<f64>());
        let Some(rival) = contest.rival.take() else { continue };
        for (region, change) in contest.group.regions.iter().zip(&rival.changes) {
            let speedup =
                region.pick.speedup().map(|own| own * plain / rival.total()).filter(|it| it.is_normal());
            let directive = change.directive.clone();
            findings.trials.extend(speedup.map(|it| Trial {
                at: change.at,
                nest: change.at,
                directive,
                speedup: Some(it),
            }));
        }
        findings.effort.candidates += 1;
        if leads {
            contest.best = rival;
        }
    }
    Ok(())
}

/// Takes out the rivals that fail, and gives the seconds of a whole run.
fn try_rivals(bench: &mut Bench, findings: &mut Findings, contests: &mut [Contest]) -> Result<f64, Error> {
    let open = contests.iter().positions(|it| it.rival.is_some()).collect_vec();
    let mut queue = vec![open];
    let mut whole_seconds = bench.baseline.seconds;
    while let Some(tried) = queue.pop() {
        let entered = contests.iter_mut().enumerate().map(|(at, it)| match &mut it.rival {
            Some(rival) if tried.contains(&at) => rival,
            _ => &mut it.best,
        });
        match (run(bench, entered.collect())?, &tried[..]) {
            (Ok(seconds), _) => whole_seconds = seconds,
            (Err(rejection), &[only]) => {
                for Change { at, directive, .. } in
                    contests[only].rival.take().into_iter().flat_map(|it| it.changes)
                {
                    bench.lab.journal.note(&format!("rejected: {rejection}"));
                    findings.trials.push(Trial { at, nest: at, directive, speedup: None });
                }
            }
            (Err(_), _) => queue.extend(tried.chunks(tried.len().div_ceil(2)).map(<[usize]>::to_vec)),
        }
    }
    Ok(whole_seconds)
}

fn run(bench: &mut Bench, mut contenders: Vec<&mut Contender>) -> Result<Result<f64, Rejection>, Error> {
    bench.begin("widen");
    let (codebase, changes) = (bench.codebase, contenders.iter().flat_map(|it| &it.changes));
    let timed = changes.enumerate().map(|(slot, change)| change.timed(codebase, slot)).collect_vec();
    let executable =
        match bench.lab.build(&Recipe { edits: edits(&timed), mode: Mode::Instrumented { openmp: true } }) {
            Err(Error::Build(message)) => return Ok(Err(Rejection::Build(message))),
            // A callee's call that is to be renamed may lie in the text of another pick.
            Err(Error::Conflict(conflict)) => return Ok(Err(Rejection::Build(conflict.to_string()))),
            other => other?,
        };
    let run = bench.lab.run(&executable, &bench.with_slots(vec![Setting::default(); timed.len()]))?;
    if let Some(rejection) = bench.judge(&run)? {
        return Ok(Err(rejection));
    }
    for (change, slot) in timed.iter().zip(&run.slots) {
        let place = codebase.place(&codebase.facts(change.at).location);
        bench.lab.journal.note(&format!("{place}: {}: {:.6} s", change.directive, slot.seconds));
    }
    let mut seconds = run.slots.iter().map(|it| it.seconds);
    contenders.iter_mut().for_each(|it| it.observe(&seconds.by_ref().take(it.changes.len()).collect_vec()));
    Ok(Ok(run.seconds))
}
