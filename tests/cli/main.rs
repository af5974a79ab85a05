//! The command line, as a user meets it.
//!
//! No test depends on how fast the machine is. Where a gain is needed, the loop sleeps: threads then
//! help even on one busy core.

mod approx;
mod bad_input;
mod builds;
mod calls;
mod clusters;
mod compiling;
mod configurations;
mod delivery;
mod faults;
mod gains;
mod installation;
mod isolation;
mod linking;
mod outputs;
mod patches;
mod pipelines;
mod promises;
mod races;
mod reports;
mod sources;
mod stored;
mod tuning;
mod tutorial;
mod vectors;

use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// `cell` takes a while without using a core. `--pure nap` lets the analysis accept it.
const SLOW_CELL: &str = "#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
int nap(int); static int cell(int i) { return nap(i) * i; }
";
const NAP: &str = "#include <unistd.h>\nint nap(int i) { usleep(10000); return i; }\n";

/// A budget that no test comes near.
const TUNE: &str = "--pure nap --link-flags nap.c --threads 4 --budget 1h --target-speedup 1.5";

/// Goes before a command. Where it cannot make a namespace to forbid others in, they are forbidden already.
const WITHOUT_OVERLAYS: &str = r#"$(unshare -Ur true 2>/dev/null && echo unshare -Ur) sh -c 'for kind in user mnt; do
    grep -q 4294967295 /proc/self/uid_map || echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"' -"#;

/// A body for [`Project::slow`].
const SQUARES: &str = "int a[16];
for (int i = 0; i < 16; i++) a[i] = cell(i);
printf(\"%d\\n\", a[3] + a[15]);";

struct Project(TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    errors: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("nap.c", NAP);
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// A program with [`SLOW_CELL`] and this body for `main`, which starts on line 7.
    fn slow(body: &str) -> Self {
        Self::new(&[(
            "a.c",
            &format!("{SLOW_CELL}int main(int argc, char **argv) {{\n{body}\nreturn 0;\n}}\n"),
        )])
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn patch(&self) -> String {
        self.read("pragmatist.out/changes.patch")
    }

    fn tuning(&self) -> Value {
        serde_json::from_str::<Value>(&self.read("pragmatist.out/report.json")).unwrap()["tuning"].take()
    }

    /// Every file and link with its time, outside the output folders.
    fn files(&self) -> String {
        self.shell("find . -name pragmatist.out -prune -o ! -type d -printf '%p %T@\\n' | sort").succeeds()
    }

    /// With overlays and without, there is a patch and no file has changed.
    #[track_caller]
    fn tunes_both_ways(&self, folder: &str, arguments: &str) {
        let before = self.files();
        for way in ["", WITHOUT_OVERLAYS] {
            self.shell(&format!("cd {folder} && {way} $PRAGMATIST {arguments}")).prints(&["Speedup"]);
            assert_eq!(self.files(), before);
        }
    }

    fn pragmatist(&self, arguments: &str) -> Ran {
        self.run(Command::new(env!("CARGO_BIN_EXE_pragmatist")).args(shlex::split(arguments).unwrap()))
    }

    fn shell(&self, script: &str) -> Ran {
        self.run(Command::new("sh").args(["-c", script]))
    }

    fn run(&self, command: &mut Command) -> Ran {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        command.env("PRAGMATIST", env!("CARGO_BIN_EXE_pragmatist")).env("XDG_CACHE_HOME", cache);
        // For a launcher to keep notes in, and for a workload to see how far the search is.
        command.env("NOTES", self.path().join("pragmatist.out"));
        let output = command.current_dir(self.path()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code(), out: text(&output.stdout), errors: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.out
    }

    #[track_caller]
    fn prints(self, parts: &[&str]) {
        let out = self.succeeds();
        parts.iter().for_each(|part| assert!(out.contains(part), "no `{part}` in:\n{out}"));
    }

    #[track_caller]
    fn complains(self, status: i32, parts: &[&str]) -> String {
        assert_eq!(self.status, Some(status), "{self:#?}");
        parts.iter().for_each(|part| assert!(self.errors.contains(part), "no `{part}` in:\n{}", self.errors));
        self.out
    }
}
