//! The root of a project whose user names none.

use super::{Configured, Error, Unit, is_generated};
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// Files that mark the top of a project.
const MARKS: &[&str] = &[".git", "Makefile", "configure", "CMakeLists.txt", "meson.build"];

/// A home folder, or one that holds it. Far more than one project lies there.
pub fn is_wide(folder: &Path) -> bool {
    let home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
    folder.parent().is_none_or(|parent| parent == Path::new("/home") || folder == Path::new("/home"))
        || home.is_some_and(|home| home.starts_with(folder))
}

pub fn default_root(
    units: &[Unit],
    current: &Path,
    configured: Option<&Configured>,
) -> Result<PathBuf, Error> {
    let all = units.iter().map(|unit| unit.source.as_path());
    let written = all.clone().filter(|source| !is_generated(source, Path::new("/"))).collect_vec();
    let holds_all = |folder: &Path| written.iter().all(|source| source.starts_with(folder));
    let holds_some = |folder: &Path| written.iter().any(|source| source.starts_with(folder));
    let top = configured.map(|it| it.sources.as_path());
    // A unity build lists only files of its own, which include those at the top.
    let Some(first) = written.first() else {
        let own = top.map(|top| if top.starts_with(current) && !is_wide(current) { current } else { top });
        return Ok(own.or(all.clone().next().and_then(Path::parent)).unwrap_or(current).to_owned());
    };
    let common = first.ancestors().skip(1).find(|folder| holds_all(folder)).unwrap_or(current);
    let marked = common.ancestors().find(|folder| current.starts_with(folder));
    let marked = marked.filter(|folder| MARKS.iter().any(|mark| folder.join(mark).exists()));
    let whole = [Some(current), top, marked, Some(common)].into_iter().flatten().filter(|it| holds_all(it));
    let partial = [top, Some(current)].into_iter().flatten().filter(|it| holds_some(it));
    // A source that lies in a wide folder itself leaves no choice.
    let forced = written.iter().any(|source| source.parent() == Some(common)).then_some(common);
    let root = whole.chain(partial).find(|folder| !is_wide(folder)).or(forced);
    root.map(Path::to_owned).ok_or_else(|| Error::WideRoot(common.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(sources: [&str; 2], current: &str) -> Option<String> {
        let units =
            sources.map(|source| Unit::new(Path::new("/p"), Path::new(source), &["cc".into()]).unwrap());
        default_root(&units, Path::new(current), None).ok().map(|root| root.display().to_string())
    }

    #[test]
    fn the_root_is_the_current_folder_or_the_common_parent() {
        assert_eq!(root(["/p/src/a/x.c", "/p/src/b/y.c"], "/p").unwrap(), "/p");
        assert_eq!(root(["/p/src/a/x.c", "/p/src/b/y.c"], "/p/build").unwrap(), "/p/src");
    }

    #[test]
    fn the_root_does_not_widen_to_a_home_folder_or_the_top() {
        assert_eq!(root(["/home/ann/p/x.c", "/home/ann/p/y.c"], "/home/ann").unwrap(), "/home/ann/p");
        assert_eq!(root(["/home/ann/p/x.c", "/home/ann/lib/y.c"], "/home/ann/p").unwrap(), "/home/ann/p");
        assert_eq!(root(["/p/x.c", "/usr/src/y.c"], "/p").unwrap(), "/p");
        assert_eq!(root(["/home/ann/p/x.c", "/home/ann/lib/y.c"], "/home/ann"), None);
        assert_eq!(root(["/home/ann/x.c", "/home/ann/lib/y.c"], "/home/ann").unwrap(), "/home/ann");
    }
}
