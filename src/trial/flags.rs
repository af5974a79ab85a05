//! The user's flags, adapted to a trial's view of the files, to the linker and to the race checker.

use super::scratch::Scratch;
use std::path::Path;

/// Flags that take a path, attached or as the next word.
const PATH_FLAGS: &[&str] = &[
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-isysroot",
    "--sysroot=",
    "-L",
    "-B",
];
const FOR_LINKER: &[&str] =
    &["-O", "-f", "-m", "-g", "-pthread", "-stdlib", "--sysroot=", "--target=", "--coverage"];
/// What gives the code its meaning, and is spelled alike by GCC and Clang.
const FOR_ANY_COMPILER: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-i",
    "--define-macro",
    "--undefine-macro",
    "--include",
    "--imacros",
    "--std",
    "-std",
    "-ansi",
    "-pthread",
    "-march=",
    "-mavx",
    "-msse",
    "-mfma",
    "-fwrapv",
    "-fcommon",
    "-fno-strict-aliasing",
    "-fsigned-char",
    "-funsigned-char",
    "-fgnu89-inline",
];
const WITH_VALUE: &[&str] = &[
    "-D",
    "-U",
    "-x",
    "--define-macro",
    "--undefine-macro",
    "--include",
    "--imacros",
    "--std",
    "-Xclang",
    "-Xpreprocessor",
    "-mllvm",
];

/// Makes paths absolute and points them at a trial's files, so that the flags work from any folder. Each word
/// stays one word.
pub fn relocated(flags: &[String], directory: &Path, scratch: &Scratch) -> Vec<String> {
    let moved = |path: &str| {
        let whole = directory.join(path);
        // One that is not there, as after `-include`, is looked up on the include path.
        let moved = whole.exists().then(|| scratch.counterpart(&whole).into_os_string().into_string().ok());
        moved.flatten().unwrap_or_else(|| path.to_owned())
    };
    let relocate = |flag: &String| {
        let attached = PATH_FLAGS.iter().find_map(|name| Some((name, flag.strip_prefix(name)?)));
        match attached {
            Some((name, path)) if !path.is_empty() => format!("{name}{}", moved(path)),
            _ if !flag.starts_with('-') && flag.contains(['/', '.']) && !flag.contains('=') => moved(flag),
            _ if flag.contains('/') => scratch.redirect(flag),
            _ => flag.clone(),
        }
    };
    let relocate_option = |option: &[String]| match option {
        [name, path] if PATH_FLAGS.contains(&name.as_str()) => vec![name.clone(), moved(path)],
        _ => option.iter().map(relocate).collect(),
    };
    options(flags).flat_map(relocate_option).collect()
}

pub fn for_linker(flags: &[String]) -> Vec<String> {
    only(flags, FOR_LINKER)
}

pub fn for_any_compiler(flags: &[String]) -> Vec<String> {
    let is_wanted =
        |option: &&[String]| option[0] == "-x" || FOR_ANY_COMPILER.iter().any(|it| option[0].starts_with(it));
    options(flags).filter(is_wanted).flatten().cloned().collect()
}

fn only(flags: &[String], prefixes: &[&str]) -> Vec<String> {
    let wanted = |option: &&[String]| prefixes.iter().any(|prefix| option[0].starts_with(prefix));
    options(flags).filter(wanted).flatten().cloned().collect()
}

/// Each flag together with its value.
fn options(flags: &[String]) -> impl Iterator<Item = &[String]> {
    flags.chunk_by(|flag, _| PATH_FLAGS.contains(&flag.as_str()) || WITH_VALUE.contains(&flag.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_travel_with_their_flags() {
        let flags = shlex::split("-O2 -I inc -Werror -D N=3 -fipa-pta -Xclang -fno-pch-timestamp").unwrap();
        assert_eq!(for_any_compiler(&flags), ["-I", "inc", "-D", "N=3"]);
        assert_eq!(for_linker(&flags), ["-O2", "-fipa-pta"]);
    }
}
