//! isl, with a limit on the work that one region may ask of it. Steps are counted, not timed, and each question
//! gets a context of its own, so a verdict depends neither on the machine nor on what was asked before.

use crate::isl::{self, Constraint, Context, GaveUp, Set};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const STEPS_PER_QUESTION: u64 = 60_000;
/// Of the text of all different questions; a long one is a hard one.
const BYTES_PER_REGION: usize = 250_000;
/// What a question that isl gives up on counts as.
const GIVING_UP: usize = BYTES_PER_REGION / 4;
const COMPARISONS_PER_REGION: usize = 200_000;
/// Writing a question takes about as long as this many comparisons, even if its answer is known.
const COMPARISONS_PER_QUESTION: usize = 10;
const MOST_REMEMBERED: usize = 20_000;

/// Sets are in isl's notation.
#[derive(PartialEq, Eq, Hash)]
enum Question {
    IsEmpty(String),
    IsSubset(String, String),
    Implies(String, String),
    When(String, String),
}

#[derive(Clone)]
enum Answer {
    No,
    Yes,
    /// Where all the constraints of one alternative hold.
    When(Vec<Vec<Constraint>>),
}

thread_local! {
    /// Unknowns are numbered as they are met, so like accesses in any loop ask in the same words.
    static ANSWERS: RefCell<FxHashMap<Rc<Question>, isl::Result<Answer>>> = RefCell::default();
}

#[derive(Default)]
pub struct Solver {
    asked: RefCell<FxHashSet<Rc<Question>>>,
    spent: Cell<usize>,
    comparisons: Cell<usize>,
}

impl Solver {
    pub fn is_empty(&self, set: String) -> isl::Result<bool> {
        self.holds(Question::IsEmpty(set))
    }

    pub fn is_subset(&self, set: String, of: String) -> isl::Result<bool> {
        self.holds(Question::IsSubset(set, of))
    }

    /// Whether the second set has a point for all parameters for which the first has one.
    pub fn implies(&self, first: String, second: String) -> isl::Result<bool> {
        self.holds(Question::Implies(first, second))
    }

    /// Alternatives that take in all parameters for which `part` has a point, given that `all` has one. `None` if
    /// that leaves out no parameters.
    pub fn when(&self, part: String, all: String) -> isl::Result<Option<Vec<Vec<Constraint>>>> {
        Ok(match self.ask(Question::When(part, all))? {
            Answer::When(alternatives) => Some(alternatives),
            Answer::Yes | Answer::No => None,
        })
    }

    pub fn is_spent(&self) -> bool {
        self.spent.get() > BYTES_PER_REGION
    }

    /// Counts one comparison of two accesses, which needs no isl; false past the limit.
    pub fn may_compare(&self) -> bool {
        self.comparisons.replace(self.comparisons.get() + 1) < COMPARISONS_PER_REGION
    }

    fn holds(&self, question: Question) -> isl::Result<bool> {
        self.ask(question).map(|answer| matches!(answer, Answer::Yes))
    }

    fn ask(&self, question: Question) -> isl::Result<Answer> {
        let question = Rc::new(question);
        self.comparisons.set(self.comparisons.get() + COMPARISONS_PER_QUESTION);
        let is_new = !self.asked.borrow().contains(&question);
        if is_new {
            self.spent.set(self.spent.get().saturating_add(question.length()));
            if self.is_spent() {
                return Err(GaveUp);
            }
            self.asked.borrow_mut().insert(Rc::clone(&question));
        }
        let answer = ANSWERS.with_borrow_mut(|answers| {
            if answers.len() > MOST_REMEMBERED {
                answers.clear();
            }
            answers.entry(question).or_insert_with_key(|question| question.answer()).clone()
        });
        self.spent.set(self.spent.get() + if is_new && answer.is_err() { GIVING_UP } else { 0 });
        answer
    }
}

impl Question {
    fn length(&self) -> usize {
        match self {
            Self::IsEmpty(set) => set.len(),
            Self::IsSubset(a, b) | Self::Implies(a, b) | Self::When(a, b) => a.len() + b.len(),
        }
    }

    fn answer(&self) -> isl::Result<Answer> {
        let context = Context::new()?;
        let read = |text: &str| {
            context.allow(STEPS_PER_QUESTION);
            Set::parse(&context, text)
        };
        let holds = match self {
            Self::IsEmpty(set) => {
                context.allow(STEPS_PER_QUESTION);
                Set::describes_nothing(&context, set)?
            }
            Self::IsSubset(set, of) => read(set)?.is_subset(&read(of)?)?,
            Self::Implies(first, second) => {
                read(first)?.parameters()?.is_subset(&read(second)?.parameters()?)?
            }
            Self::When(part, all) => {
                let (part, all) = (read(part)?.parameters()?, read(all)?.parameters()?);
                let simplified = part.given(&all)?;
                if !all.is_subset(&part)? && part.is_subset(&simplified)? {
                    return simplified.alternatives().map(Answer::When);
                }
                false
            }
        };
        Ok(if holds { Answer::Yes } else { Answer::No })
    }
}
