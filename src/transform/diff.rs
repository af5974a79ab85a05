//! Rewritten files as one unified diff that `patch -p1` and `git apply` both accept.

use crate::store::Rewrite;
use similar::{Algorithm, ChangeTag, udiff::UnifiedHunkHeader};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const CONTEXT_LINES: usize = 3;

pub fn diff(rewrites: &[Rewrite], root: &Path) -> Vec<u8> {
    let mut patch = Vec::new();
    for file in rewrites.iter().filter(|file| file.before != file.after) {
        let name = file.path.strip_prefix(root).unwrap_or(file.path).as_os_str().as_bytes();
        patch.extend(header("--- ", &[b"a/", name].concat()));
        patch.extend(header("+++ ", &[b"b/", name].concat()));
        write_hunks(&mut patch, &lines(file.before), &lines(&file.after));
    }
    patch
}

/// Only a line feed ends a line for `patch`, while `similar` would also split at a lone carriage return.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn write_hunks(patch: &mut Vec<u8>, before: &[&[u8]], after: &[&[u8]]) {
    let operations = similar::capture_diff_slices(Algorithm::Myers, before, after);
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        patch.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(before, after)) {
            patch.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            patch.extend_from_slice(change.value());
            if !change.value().ends_with(b"\n") {
                patch.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// Spells the name as git does: quoted when it needs escapes, ended by a tab when it holds a space.
fn header(prefix: &str, name: &[u8]) -> Vec<u8> {
    let special = |byte: &u8| byte.is_ascii_control() || b"\"\\".contains(byte);
    if name.iter().any(special) {
        let escape = |byte: &u8| if special(byte) { format!("\\{byte:03o}").into() } else { vec![*byte] };
        let escaped: Vec<u8> = name.iter().flat_map(escape).collect();
        return [prefix.as_bytes(), b"\"", &escaped, b"\"\n"].concat();
    }
    [prefix.as_bytes(), name, if name.contains(&b' ') { b"\t\n" } else { b"\n" }].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::process::Command;

    #[test]
    fn patch_and_git_reproduce_awkward_files_exactly() {
        let before = b"\xef\xbb\xbf/* caf\xe9 \r */\r\nfor (;;)\r\n\tx();";
        let after = b"\xef\xbb\xbf/* caf\xe9 \r */\r\n#pragma omp\r\nfor (;;)\r\n\t{ x(); }";
        for name in ["plain.c", "two wörds.c", "quo\"te.c"] {
            for tool in [&["patch", "-sp1", "--fuzz=0", "-i", "p"][..], &["git", "apply", "p"]] {
                let root = tempfile::tempdir().unwrap();
                let path = root.path().join(name);
                let patch = diff(&[Rewrite { path: &path, before, after: after.to_vec() }], root.path());
                fs::write(&path, before).unwrap();
                fs::write(root.path().join("p"), patch).unwrap();
                let output = Command::new(tool[0]).args(&tool[1..]).current_dir(&root).output().unwrap();
                assert_eq!(fs::read(&path).unwrap(), after, "{name}: {output:?}");
            }
        }
    }
}
