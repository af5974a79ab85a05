//! No trial changes a file of the user's, with overlays and without.

use crate::{Project, SQUARES, TUNE, WITHOUT_OVERLAYS};

/// Writes a result to this C expression, or fails. With an argument, the result is wrong under OpenMP.
fn saving(path: &str) -> Project {
    let project = Project::slow(&format!(
        "{SQUARES}\nchar path[999]; FILE *file = fopen({path}, \"w\");\nif (!file) abort();
        #ifdef _OPENMP\na[3] += argc > 1;\n#endif\nfprintf(file, \"%d\", a[3]);"
    ));
    project
        .shell("mkdir app disk && mv a.c nap.c app && echo old > disk/result && echo old > app/result")
        .succeeds();
    project
}

fn has_overlays() -> bool {
    let mount = "mkdir l u w && unshare -Urm mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr o l; e=$?; chmod -R u+rwx w; exit $e";
    Project::new(&[]).shell(mount).status == Some(0)
}

#[test]
fn writes_through_links_parents_and_pwd_are_kept_apart_and_compared() {
    for path in
        ["\"results/result\"", "\"../disk/result\"", "(sprintf(path, \"%s/result\", getenv(\"PWD\")), path)"]
    {
        let project = saving(path);
        project.shell("ln -s \"$PWD/disk\" app/results").succeeds();
        project.tunes_both_ways("app", &format!("a.c {TUNE}"));
        for way in ["", WITHOUT_OVERLAYS] {
            let wrong = format!("cd app && {way} $PRAGMATIST a.c {TUNE} --run '{{exe}} wrong'");
            project.shell(&wrong).prints(&["result differs on line 1: `10` in place of `9`"]);
        }
    }
}

#[test]
fn an_absolute_path_is_overlaid_or_else_stops_the_run_by_name() {
    let project = saving("RESULT");
    let (before, file) = (project.files(), project.path().canonicalize().unwrap().join("disk/result"));
    let tune = |way: &str| {
        project.shell(&format!("cd app && {way} $PRAGMATIST a.c {TUNE} -- -DRESULT='\"{}\"'", file.display()))
    };
    tune(WITHOUT_OVERLAYS).complains(1, &[&format!("would change {}", file.display())]);
    if has_overlays() {
        tune("").prints(&["Speedup"]);
    }
    assert_eq!(project.files(), before);
}

#[test]
fn no_way_to_change_a_file_gets_through() {
    let project = Project::slow("");
    project
        .shell("mkdir -p app disk/folder && mv a.c app && echo old > disk/file && ln -s file disk/link")
        .succeeds();
    let listing = || project.shell("find disk -printf '%p %m %n %s %T@ %l\\n' | sort").succeeds();
    let before = listing();
    for change in [
        "echo new >> $D/file",
        "truncate -s 0 $D/link",
        "rm $D/link",
        "rmdir $D/folder",
        "mv $D/file stolen",
        "mv $D/folder $D/renamed",
        "echo new > own; mv own $D/file",
        "chmod 600 $D/file",
        "touch $D/file",
        "ln $D/file hard; echo new > hard",
        "ln -s x $D/new",
        "mkfifo $D/new",
        "cd $D; mkdir new",
        "exec 3< $D/file; echo new > /dev/fd/3",
        "setsid sh -c \"sleep 0.1; echo new > $D/file\" &",
    ] {
        project.write("app/change", format!("D={}/disk\n{change}\ntrue", project.path().display()));
        for way in ["", WITHOUT_OVERLAYS] {
            let ran = project.shell(&format!(
                "cd app && {way} $PRAGMATIST a.c --link-flags ../nap.c --threads 2 --run 'sh change; {{exe}}'"
            ));
            assert_eq!(listing(), before, "{way} {change}");
            assert!(
                ran.errors.contains("would change") || way.is_empty() && ran.status == Some(0),
                "{change}: {ran:?}"
            );
        }
    }
}

#[test]
fn a_new_temporary_file_is_compared_and_removed() {
    let project = saving("(sprintf(path, \"%s/new\", getenv(\"TMPDIR\")), path)");
    let script = format!("mkdir 'a, b' && export TMPDIR=\"$PWD/a, b\" && cd app && $PRAGMATIST a.c {TUNE}");
    project
        .shell(&format!("{script} && $PRAGMATIST a.c {TUNE} --run '{{exe}} wrong'"))
        .prints(&["Speedup", "new differs"]);
    assert_eq!(project.shell("ls -A 'a, b'").succeeds(), "");
}

#[test]
fn a_program_may_rename_a_folder_which_overlays_cannot() {
    let project = Project::slow(&format!("if (rename(\"results\", \"results.old\")) abort();\n{SQUARES}"));
    project.write("results/first", "old");
    project.tunes_both_ways(".", &format!("a.c {TUNE}"));
}

#[test]
fn data_is_found_beside_the_program_and_above_it_and_none_is_copied() {
    let project = Project::slow(&format!(
        "char path[999], *dirname(char *); sprintf(path, \"%s/beside\", dirname(argv[0]));
        if (!fopen(path, \"r\") || !fopen(\"../above\", \"r\")) abort();\n{SQUARES}"
    ));
    project.shell("mkdir app tmp && mv a.c nap.c app && touch above app/beside && head -c 50000000 /dev/zero > app/unused").succeeds();
    let small = "[ $(du -sk $TMPDIR | cut -f1) -lt 20000 ] && ! find $TMPDIR -mindepth 1 -maxdepth 1 -perm /077 | grep .";
    for way in ["", WITHOUT_OVERLAYS] {
        project
            .shell(&format!(
                "export TMPDIR=$PWD/tmp; cd app; {way} $PRAGMATIST a.c {TUNE} --run '{small} && {{exe}}'"
            ))
            .prints(&["Speedup"]);
    }
}

#[test]
fn the_next_run_removes_the_scratch_of_a_killed_one() {
    let project = Project::slow(SQUARES);
    let tune = |run: &str| {
        project.shell(&format!("mkdir -p tmp; TMPDIR=$PWD/tmp exec $PRAGMATIST a.c {TUNE} --run '{run}'"))
    };
    assert_eq!(tune("kill -KILL $(ps -o ppid= $PPID) $PPID; {exe}").status, None);
    assert_ne!(project.shell("ls tmp").succeeds(), "");
    tune("{exe}").succeeds();
    assert_eq!(project.shell("ls -A tmp").succeeds(), "");
}

#[test]
fn redirected_input_reaches_every_run_and_input_for_others_stays() {
    let project = Project::slow(&format!(
        "int n; if (argc == 1 && (scanf(\"%d\", &n) != 1 || n != 7)) abort();\n{SQUARES}"
    ));
    project.write("input", "header\n7\n");
    let tune = format!("$PRAGMATIST a.c {TUNE}");
    project.shell(&format!("(read line; {tune}) < input")).prints(&["Speedup"]);
    project.shell(&format!("echo 7 | {tune}")).prints(&["Speedup"]);
    project
        .shell(&format!("echo for the next | ({tune} --run '{{exe}} 1'; cat)"))
        .prints(&["Speedup", "for the next"]);
}
