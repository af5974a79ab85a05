//! Placeholders for parts that are still being written. Each goes when its real one arrives.

pub mod analysis {
    use crate::analysis::{Analysis, Options};
    pub fn analyze(_: &crate::ir::Program, _: &Options) -> Analysis {
        Analysis::default()
    }
}

pub mod transform {
    use crate::analysis::LoopFacts;
    use crate::transform::{Choice, Edit, Schedule, Sharing};

    pub struct Decision {
        pub name: String,
        pub options: Vec<Setting>,
    }
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub enum Setting {
        Schedule(Schedule),
        Collapse(u8),
        Simd(bool),
        Threshold(bool),
        Sharing(String, Sharing),
    }
    impl Choice {
        pub fn with(mut self, setting: &Setting) -> Choice {
            if let Setting::Schedule(schedule) = setting {
                self.schedule = *schedule;
            }
            self
        }
    }
    pub fn decisions(_: &LoopFacts) -> Vec<Decision> {
        Vec::new()
    }
    pub fn suggested(_: &LoopFacts) -> Option<Choice> {
        None
    }
    pub fn directive(_: &LoopFacts, _: &Choice) -> String {
        String::new()
    }
    pub fn parallelize(facts: &LoopFacts, _: &Choice, source: &[u8]) -> Edit {
        let bytes = facts.location.bytes.clone();
        Edit { file: facts.location.file.clone(), text: source[bytes.clone()].to_vec(), bytes }
    }
}
