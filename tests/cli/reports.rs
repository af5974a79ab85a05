//! `report.html` and SARIF.

use crate::{Project, SQUARES, TUNE};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

#[test]
fn the_page_tells_the_whole_run_and_keeps_text_as_text() {
    let project = Project::slow(&format!(
        "{SQUARES} /* </pre><script>alert(1)</script> */\nfor (int i = 0; i < 4; i++) printf(\"%d <img src=x> %d\\n\", cell(i), getpid());"
    ));
    project.shell("mv a.c '<b>.c'").succeeds();
    project.pragmatist(&format!("'<b>.c' {TUNE}")).succeeds();
    let page = project.read("pragmatist.out/report.html");
    let parts = [
        "× faster",
        "interval",
        "&lt; img",
        "What to change next",
        "&lt;b&gt;.c:10",
        "print them in a loop of their own",
        "Where the time goes",
        "<a class=changed",
        "With the patch",
        "The search",
        "Speed against threads",
        "The patch",
        "Source",
        "&lt;script&gt;",
    ];
    parts.iter().fold(&page[..], |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{rest}")).1
    });
    let browser = "chromium --headless $([ $(id -u) = 0 ] && echo --no-sandbox) --disable-gpu --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync --user-data-dir=browser";
    let shown = project.shell(&format!("{browser} --dump-dom pragmatist.out/report.html")).succeeds();
    let links = regex::Regex::new(r##"<a class="\w+" href="#(loop\d+)""##).unwrap();
    assert!(links.is_match(&shown) && !shown.contains("<script") && !shown.contains("<img"), "{shown}");
    assert!(links.captures_iter(&shown).all(|it| shown.contains(&format!("<summary id=\"{}\">", &it[1]))));
    assert!(["<script", "<img", "<b>.c", "http:"].iter().all(|markup| !page.contains(markup)));
    assert_eq!(
        project.tuning()["scaling"].as_array().unwrap().iter().map(|it| &it["threads"]).collect::<Vec<_>>(),
        [1, 2, 4]
    );
}

/// The source with one of SARIF's replacements made.
fn replaced(source: &[u8], replacement: &Value) -> Vec<u8> {
    let (region, content) = (&replacement["deletedRegion"], &replacement["insertedContent"]);
    let number = |name: &str| region[name].as_u64().unwrap() as usize;
    let offset = |end: &str| {
        let text = str::from_utf8(source).unwrap();
        let start: usize =
            text.split_inclusive('\n').take(number(&format!("{end}Line")) - 1).map(str::len).sum();
        start
            + text[start..]
                .chars()
                .take(number(&format!("{end}Column")) - 1)
                .map(char::len_utf8)
                .sum::<usize>()
    };
    let (start, end, text) = match content["text"].as_str() {
        Some(text) => (offset("start"), offset("end"), text.into()),
        None => (
            number("byteOffset"),
            number("byteOffset") + number("byteLength"),
            BASE64_STANDARD.decode(content["binary"].as_str().unwrap()).unwrap(),
        ),
    };
    [&source[..start], &text, &source[end..]].concat()
}

#[test]
fn the_fixes_in_sarif_are_the_patch() {
    for comment in ["/* é ∑ */".as_bytes(), b"/* \xe9 */"] {
        let source = [
            b"void f(int *a, int *b, int n) {\r\n",
            comment,
            b" for (int i = 0; i < n; i++) a[i] = b[i];\r\nwhile (n--) a[0] = a[0] / 2 + 1;\r\n}",
        ]
        .concat();
        let project = Project::new(&[]);
        project.write("my é.c", &source);
        let sarif: Value = serde_json::from_str(
            &project.pragmatist("annotate --all --apply --format sarif 'my é.c'").succeeds(),
        )
        .unwrap();
        let [safe, refused] = [0, 1].map(|at| &sarif["runs"][0]["results"][at]);
        let change = &safe["fixes"][0]["artifactChanges"][0];
        assert_eq!(
            (&sarif["version"], &safe["ruleId"], &change["artifactLocation"]["uri"]),
            (&"2.1.0".into(), &"guarded".into(), &"my%20%C3%A9.c".into())
        );
        assert_eq!(
            replaced(&source, &change["replacements"][0]),
            std::fs::read(project.path().join("my é.c")).unwrap()
        );
        assert!(
            refused["fixes"][0].is_null()
                && refused["locations"][0]["physicalLocation"]["region"]["startLine"] == 3
        );
    }
}

#[test]
fn sarif_has_rules_and_lasting_fingerprints_and_starts_at_the_repository() {
    let source = "void f(int *a) {\nfor (int i = 1; i < 9; i++) a[i] = a[i - 1] * a[i];\nfor (int i = 1; i < 9; i++) a[i] = a[i - 1] * a[i];\n}";
    let project = Project::new(&[(".git/HEAD", ""), ("part/a.c", source)]);
    let run = || {
        let text = project.shell("cd part && $PRAGMATIST analyze --root . --format sarif a.c").succeeds();
        serde_json::from_str::<Value>(&text).unwrap()["runs"][0].take()
    };
    let (before, prints) =
        (run(), |run: &Value| [0, 1].map(|at| run["results"][at]["partialFingerprints"].clone()));
    assert_eq!(
        before["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "part/a.c"
    );
    assert_eq!(
        before["tool"]["driver"]["rules"][0]["shortDescription"]["text"],
        "An iteration reads what an earlier one wrote, as each step of a simulation does."
    );
    project.write("part/a.c", format!("int more;\n{source}"));
    assert_eq!(prints(&before), prints(&run()));
    assert_ne!(prints(&before)[0], prints(&before)[1]);
}

/// The crate `serde-sarif` carries the standard's schema.
fn sarif_schema() -> std::path::PathBuf {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let listed = cargo.args(["metadata", "--locked", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&listed.stdout).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "serde-sarif").unwrap();
    std::path::Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json")
}

#[test]
fn sarif_is_valid_by_its_schema() {
    let project = Project::slow(&format!(
        "{SQUARES}\nfor (int i = 1; i < 9; i++) a[i] *= a[i - 1];\nfor (int i = 0; i < 9; i++) a[a[i] & 7] = i;"
    ));
    project.write("broken.c", "int f( {");
    project.write(
        "racy.c",
        "void f(int *a) {\n#pragma omp parallel for\nfor (int i = 1; i < 9; i++) a[i] *= a[i - 1];\n}",
    );
    project.write("schema.json", std::fs::read(sarif_schema()).unwrap());
    let validate = "/usr/bin/python3 -m jsonschema -i out.sarif schema.json";
    for command in ["analyze a.c broken.c racy.c", "annotate --all a.c", &format!("a.c {TUNE}")] {
        project.shell(&format!("$PRAGMATIST {command} --format sarif > out.sarif; {validate}")).succeeds();
    }
    project.write("out.sarif", project.read("out.sarif").replace("\"ruleId\"", "\"ruleName\""));
    project.shell(validate).complains(1, &["ruleName"]);
}

#[test]
fn the_summary_starts_with_the_result_and_names_each_obstacle_once() {
    let project = Project::slow(&format!(
        "{SQUARES}\nfor (int step = 0; step < 2; step++) {{ a[0] += a[1]; a[1] *= a[0];
        for (double x = 0; x < 2; x += 0.5)\nfor (double y = 0; y < 1; y += 0.5)\na[2] += cell(x + y); }}"
    ));
    let out = project.pragmatist(&format!("a.c {TUNE}").replace("1.5", "1.3")).succeeds();
    assert!(out.starts_with("Speedup") && out.lines().count() <= 24, "{out}");
    for (part, count) in [
        ("a.c:10", 0),
        ("a.c:11 in main", 1),
        ("a.c:12", 0),
        ("count with an integer", 1),
        ("As a projection", 1),
    ] {
        assert_eq!(out.matches(part).count(), count, "{part}: {out}");
    }
    let projection = &project.tuning()["projection"];
    assert!(
        projection["bounds"][1]["most_speedup"].as_f64()
            < projection["serial_share"].as_f64().map(f64::recip)
    );
}

#[test]
fn a_large_project_gets_an_overview_and_a_code_its_explanation() {
    let loops = "for (int i = 1; i < 9; i++) a[i] *= a[i - 1];\n".repeat(120);
    let project = Project::new(&[("a.c", &format!("void f(int *a) {{\n{loops}}}"))]);
    let overview = project.pragmatist("analyze a.c").succeeds();
    assert!(overview.contains("120  flow-dependence") && overview.lines().count() < 24, "{overview}");
    assert_eq!(project.pragmatist("analyze --all a.c").succeeds().matches("in f: serial").count(), 120);
    project.pragmatist("explain io").prints(&["must keep their order", "+    b[i] = sqrt(a[i]);"]);
    project.pragmatist("explain oi").complains(2, &["no reason has the code `oi`", "flow-dependence"]);
}

#[test]
fn two_labels_of_one_place_are_both_readable() {
    let source = "double f(double x) {\nfor (int i = 0; i < 9; i++)\nx += 1 / x;\nreturn x; }";
    let shown = Project::new(&[("a.c", source)]).pragmatist("analyze a.c").succeeds();
    assert!(shown.contains("written here") && shown.contains("read here"), "{shown}");
}

#[test]
fn the_printed_commands_build_the_patched_program() {
    let project = Project::slow(SQUARES);
    let printed = project.pragmatist(&format!("a.c {TUNE} -- -O3 '-DTITLE=a b' -DN=1")).succeeds();
    let commands: Vec<_> =
        printed.lines().filter(|it| it.starts_with("  patch") || it.starts_with("  cc")).collect();
    assert_eq!(commands[1], "  cc -O3 '-DTITLE=a b' -DN=1 -fopenmp a.c nap.c -lm");
    assert_eq!(
        project.shell(&format!("set -e\n{}\n./a.out", commands.join("\n"))).succeeds().lines().last(),
        Some("234")
    );
}

#[test]
fn a_summary_with_much_to_say_fits_one_screen() {
    let name = "an_array_with_a_name_that_is_long_enough_to_wrap_the_lines_that_quote_it";
    let part = format!(
        "for (int i = 0; i < 4; i++) {name}[i] = cell(i);
        for (int i = 0; i < 4; i++) {{ {name}[i + 1] = cell(i) + {name}[i] % 2 * clock() * 0; }}
        printf(\"%d at %ld\\n\", {name}[4], (long)clock());\n"
    );
    let project = Project::slow(&format!("int {name}[9];\n{}", part.repeat(7)));
    let printed = project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    let height: usize = printed.lines().map(|it| it.len().div_ceil(120).max(1)).sum();
    assert!(
        height <= 40 && printed.contains("In the way") && printed.contains(" more\n"),
        "{height}:\n{printed}"
    );
}

#[test]
fn a_database_at_hand_needs_no_flag() {
    let project = Project::slow(SQUARES);
    project.pragmatist("analyze").complains(2, &["no compile_commands.json", "--compile-commands"]);
    project.write(
        "build/compile_commands.json",
        r#"[{"directory": "..", "file": "a.c", "command": "cc -c a.c"}]"#,
    );
    project.pragmatist("analyze --pure nap").prints(&["a.c:8 in main: parallel"]);
}

#[test]
fn a_patch_that_rounds_otherwise_says_so() {
    let says_so = |ty: &str| {
        let body = format!(
            "{ty} sum = 0;\nfor (int i = 0; i < 16; i++) sum += cell(i);\nprintf(\"%d\\n\", (int)sum);"
        );
        let printed = Project::slow(&body).pragmatist(&format!("a.c {TUNE}")).succeeds();
        assert!(printed.contains("Speedup"), "{printed}");
        printed.contains("--exact forbids that")
    };
    assert!(says_so("double") && !says_so("long"));
}

#[test]
fn a_loop_over_one_file_is_no_obstacle_and_one_over_several_is() {
    let project = Project::slow(
        "for (int file = 1; file < argc; file++) {
            for (int i = 0; i < 4 * argc; i++) if (cell(i) + rand() == -1) break;
            if (puts(argv[file]) < 0 || rand() < 0) break;
        }",
    );
    let first_obstacle = |files: &str| {
        let printed = project.pragmatist(&format!("a.c {TUNE} --run '{{exe}} {files}'")).succeeds();
        printed.lines().skip_while(|it| *it != "In the way:").nth(1).unwrap()[6..].to_owned()
    };
    assert_eq!(["x", "x y z"].map(first_obstacle), ["a.c:8 in main", "a.c:7 in main"]);
}

#[test]
fn a_loop_that_is_reached_through_a_pointer_does_not_repeat_its_caller_s_row() {
    let source = "static int state;
        static void chain(int n) { for (int i = 0; i < n; i++) state = cell(i + state % 2); }
        int main(int count, char **words) {
            void (*volatile step)(int) = chain;
            for (int k = 0; k < 4 * count; k++) { step(3 * count); nap(k); }
            printf(\"%d\\n\", state);
        }\n";
    let project = Project::new(&[("a.c", &format!("{}{source}", crate::SLOW_CELL))]);
    let printed = project.pragmatist(&format!("a.c {TUNE}")).succeeds();
    assert_eq!(printed.matches("%  a.c:").count(), 1, "{printed}");
}

#[test]
fn nothing_is_projected_from_the_program_s_own_clock() {
    let body = format!(
        "struct timespec start, end; clock_gettime(CLOCK_MONOTONIC, &start);\n{SQUARES}
        clock_gettime(CLOCK_MONOTONIC, &end);
        printf(\"took %f\\n\", end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec));"
    );
    let projects = |option: &str| {
        let printed = Project::slow(&body).pragmatist(&format!("a.c {TUNE} {option}")).succeeds();
        assert!(printed.contains("Speedup"), "{printed}");
        printed.contains("As a projection")
    };
    assert!(projects("") && !projects("--metric 'took (.*)'"));
}
