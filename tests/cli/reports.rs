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
        "Where the time goes",
        "The search",
        "Speed against threads",
        "The patch",
        "Source",
        "&lt;script&gt;",
        "What to change next",
        "&lt;b&gt;.c:10",
        "print them in a loop of their own",
    ];
    parts.iter().fold(&page[..], |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{rest}")).1
    });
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
