//! Runs the commands of `docs/tutorial.md`, and looks for the output that it shows.

use crate::Project;
use regex::Regex;

#[test]
fn the_tutorial_is_true() {
    let project = Project::new(&[
        ("CMakeLists.txt", include_str!("../../examples/pendulum/CMakeLists.txt")),
        ("pendulum.c", include_str!("../../examples/pendulum/pendulum.c")),
    ]);
    let (mut printed, mut command, mut shown) = (String::new(), "tune --threads 2", 0);
    let blocks = Regex::new(r"(?s)```(\w+)\n(.*?)```").unwrap();
    let share = Regex::new(r"(?m)^ *\d+%").unwrap();
    for (_, [kind, text]) in
        blocks.captures_iter(include_str!("../../docs/tutorial.md")).map(|it| it.extract())
    {
        match kind {
            "sh" => {
                let script = text.replace("pragmatist --", &format!("$PRAGMATIST {command} --"));
                printed = project.shell(&format!("set -e\n{script}")).succeeds();
            }
            "diff" => {
                let side =
                    |sign| text.lines().filter_map(|it| it.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
                project.write("pendulum.c", project.read("pendulum.c").replace(&side('-'), &side('+')));
                // Whether threads gain depends on the machine, so the patch is written unmeasured.
                command = "annotate";
            }
            _ => {
                // The share is sampled.
                assert!(share.replace(&printed, "100%").contains(text), "no\n{text}in\n{printed}");
                shown += 1;
            }
        }
    }
    assert_eq!(shown, 4);
    assert!(project.read("pendulum.c").contains("#pragma omp parallel for reduction(+:sum)"));
}
