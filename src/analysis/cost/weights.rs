//! What each simple node costs, in units of about one simple operation.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weights {
    pub arithmetic: u64,
    pub divide: u64,
    /// A load or store of anything but a plain variable.
    pub memory: u64,
    pub branch: u64,
    pub call: u64,
    /// A function of libm, or another without effects.
    pub math: u64,
    /// A string, memory or container function.
    pub library: u64,
    pub allocate: u64,
    pub io: u64,
    pub unknown_call: u64,
    /// Assumed for a loop whose trip count is not known.
    pub trips: u64,
    /// Calls assumed for each entry to a recursion.
    pub recursion: u64,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            arithmetic: 1,
            divide: 8,
            memory: 1,
            branch: 1,
            call: 2,
            math: 20,
            library: 20,
            allocate: 60,
            io: 300,
            unknown_call: 100,
            trips: 100,
            recursion: 20,
        }
    }
}

impl Weights {
    /// Under the names that the user gives them.
    pub fn by_name(&mut self) -> [(&'static str, &mut u64); 12] {
        [
            ("arithmetic", &mut self.arithmetic),
            ("divide", &mut self.divide),
            ("memory", &mut self.memory),
            ("branch", &mut self.branch),
            ("call", &mut self.call),
            ("math", &mut self.math),
            ("library", &mut self.library),
            ("allocate", &mut self.allocate),
            ("io", &mut self.io),
            ("unknown-call", &mut self.unknown_call),
            ("trips", &mut self.trips),
            ("recursion", &mut self.recursion),
        ]
    }
}
