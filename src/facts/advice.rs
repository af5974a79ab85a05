//! What a user can do to free a loop. A test follows each piece on its example in `docs/reasons.md`.

macro_rules! advice {
    ($($name:ident: $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Advice {
            $($name,)*
        }

        impl Advice {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

advice! {
    ReadACopy: "read from a copy of the array",
    AssignByIndex: "if the count is known, size the vector before the loop and assign by index",
    BytesForBits: "use `vector<char>`, since `vector<bool>` packs neighbours into one word",
    LeaveAfterwards: "if the later iterations are harmless, keep the least index that would leave, and act on it after the loop",
    PrintApart: "store the values in an array, and read or print them in a loop of their own",
    PrintOutside: "take the input or output out of the called function: drop it if it is a diagnostic, or give it a loop of its own",
    DrawFirst: "draw the numbers into an array before the loop",
    TimeOutside: "read the clock before and after the loop, and not inside it",
    Restrict: "if they never overlap, declare the pointer `__restrict`",
    Vouch: "if no two iterations touch the same element, add the line `#pragma neuromp independent` above the loop to have it race-checked",
    PassWorkSpace: "declare the work space inside the loop, and pass it to the functions that use it",
    DeclareInside: "if no value passes from one iteration to the next, declare the variable inside the loop",
    CheckBothSides: "check the subscript on both sides before its use",
    AddSource: "add the function's source to the compilation database",
    DeclareConst: "add the function's source; or, if it only computes a result from its arguments, pass its name to `--pure` or declare it `__attribute__((const))`",
    PassPure: "add the function's source; or, if it changes no memory, pass its name to `--pure`",
    ThrowAfterwards: "store the results in the loop, and test them in a loop after it",
    Noexcept: "if no handler needs that exception, declare the function that holds the loop `noexcept`",
    CountWithAnInteger: "count with an integer, as in `for (int i = 0; i < n; i++)`, and compute the rest from that",
    SumLocally: "add up in a local variable of the loop's function",
    ResetErrno: "set `errno = 0` after the loop, or test the results instead",
    TestResults: "test the results with `isfinite` instead",
}
