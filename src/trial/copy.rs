//! The stand-in for overlays where the kernel forbids them: a tree that mirrors the file system. Small files of
//! the project are copies, and all else is a link until a program wants to change it.

use super::isolation::mirrored;
use crate::project::{Project, Unit, is_generated, is_wide};
use crate::store::{self, remove_tree};
use crate::transform::Sources;
use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

const MOST_BYTES_OF_A_FILE: u64 = 1 << 20;
const MOST_BYTES: u64 = 32 << 20;
/// The tree is searched for changes after every job.
const MOST_ENTRIES: usize = 20_000;
/// Of a folder that is only on the way to another.
const MOST_NEIGHBOURS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Entry {
    /// `whole` unless it lacks what lies beside the way through it.
    Folder {
        whole: bool,
    },
    File,
    /// A source that the build system wrote. Its absolute paths are made to lead into the tree.
    Generated,
    Original,
    /// One of the project's own links, with its true target.
    Link(PathBuf),
}

/// Tells a changed entry from the one that was made.
type Stamp = (u64, Option<(u64, i64, i64)>);

fn stamp(found: &Metadata) -> Stamp {
    (found.ino(), (!found.is_dir()).then(|| (found.len(), found.mtime(), found.mtime_nsec())))
}

#[derive(Clone)]
pub struct Copy {
    tree: PathBuf,
    root: PathBuf,
    /// By the original's path, so that a folder comes before what it holds.
    entries: BTreeMap<PathBuf, Entry>,
    made: BTreeMap<PathBuf, Stamp>,
}

fn contents(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Copy {
    /// It exists after the first [`Self::reset`]. Programs may write in the `needed` folders.
    pub fn plan(tree: PathBuf, project: &Project, sources: &Sources, needed: &[&Path]) -> Self {
        let mut copy =
            Self { tree, root: project.root.clone(), entries: BTreeMap::new(), made: BTreeMap::new() };
        needed.iter().chain([&&*project.root]).for_each(|folder| copy.open(folder));
        let forced: Vec<_> = project.units.iter().flat_map(Unit::forced_includes).collect();
        for source in sources
            .files()
            .chain(forced.iter().map(PathBuf::as_path))
            .chain(project.units.iter().map(|unit| &*unit.source))
        {
            let generated = is_generated(source, Path::new("/"));
            if let Some(folder) = source.parent().filter(|_| generated || project.holds(source)) {
                copy.open(folder);
                copy.entries
                    .insert(source.to_owned(), if generated { Entry::Generated } else { Entry::File });
            }
        }
        copy.plan_the_root();
        copy
    }

    /// The nearest files first, until a limit is reached.
    fn plan_the_root(&mut self) {
        let (mut folders, mut bytes, wide) = (VecDeque::from([self.root.clone()]), 0, is_wide(&self.root));
        while let Some(folder) = folders.pop_front() {
            let is_clutter =
                [".git", ".hg", ".svn", store::SCRATCH].iter().any(|name| folder.ends_with(name));
            let is_open = matches!(self.entries.get(&folder), Some(Entry::Folder { .. }));
            if !is_open && (wide || is_clutter || self.entries.len() > MOST_ENTRIES) {
                continue;
            }
            self.open(&folder);
            for path in contents(&folder) {
                let Ok(found) = path.symlink_metadata() else { continue };
                let is_small = found.len() <= MOST_BYTES_OF_A_FILE && bytes < MOST_BYTES;
                if found.is_dir() {
                    folders.push_back(path);
                } else if found.is_symlink() {
                    self.keep_link(path);
                } else if found.is_file() && is_small && self.entries.get(&path) == Some(&Entry::Original) {
                    bytes += found.len();
                    self.entries.insert(path, Entry::File);
                }
            }
        }
    }

    fn keep_link(&mut self, link: PathBuf) {
        let Ok(target) = link.canonicalize() else { return };
        let is_passed = |it: &&Path| matches!(self.entries.get(*it), Some(Entry::Folder { .. }));
        if let Some(last) = target.ancestors().take_while(|it| !is_passed(it)).last() {
            self.entries.entry(last.to_owned()).or_insert(Entry::Original);
        }
        self.entries.insert(link, Entry::Link(target));
    }

    /// Makes it a true folder, and with it those on the way.
    fn open(&mut self, folder: &Path) {
        for step in folder.ancestors() {
            let before = self.entries.get(step);
            if before == Some(&Entry::Folder { whole: true })
                || step != folder && before == Some(&Entry::Folder { whole: false })
            {
                break;
            }
            let most = if step == folder { usize::MAX } else { MOST_NEIGHBOURS };
            let inside: Vec<_> = contents(step).take(most).collect();
            let whole = inside.len() < most && fs::read_dir(step).is_ok();
            self.entries.insert(step.to_owned(), Entry::Folder { whole });
            for path in inside {
                self.entries.entry(path).or_insert(Entry::Original);
            }
        }
    }

    /// Takes in a path that a program wanted to change. False if it was there already: the program then names
    /// the original itself.
    pub fn adopt(&mut self, path: &Path) -> bool {
        let before = self.entries.clone();
        if path.is_dir() && !path.is_symlink() {
            self.open(path);
        } else if let Some(folder) = path.parent() {
            let is_open = matches!(before.get(folder), Some(Entry::Folder { .. }));
            if !is_open {
                self.open(folder);
            }
            if let Some(entry @ Entry::Original) = self.entries.get_mut(path).filter(|_| path.is_file()) {
                *entry = Entry::File;
            }
        }
        self.made.retain(|path, _| before.get(path) == self.entries.get(path));
        self.entries != before
    }

    /// Makes sure that no link lies on the way to the folder, or to its nearest parent that exists.
    pub fn open_for_us(&mut self, folder: &Path) -> io::Result<()> {
        let nearest = folder.ancestors().find(|it| it.is_dir()).unwrap_or(folder);
        let is_open = matches!(self.entries.get(nearest), Some(Entry::Folder { .. }));
        if is_open {
            return Ok(());
        }
        self.open(nearest);
        for step in nearest.ancestors().collect::<Vec<_>>().into_iter().rev() {
            let own = mirrored(&self.tree, step);
            if own.is_symlink() || !own.exists() {
                remove_tree(&own).and_then(|()| fs::create_dir(&own))?;
                self.made.insert(step.to_owned(), stamp(&own.metadata()?));
                self.make_missing(|path| path.parent() == Some(step))?;
            }
        }
        Ok(())
    }

    pub fn again_in(&self, tree: PathBuf) -> Self {
        Self { tree, made: BTreeMap::new(), ..self.clone() }
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// Of a path with its links resolved; that path itself where the tree has nothing of its own.
    pub fn counterpart(&self, path: &Path) -> PathBuf {
        let is_own = matches!(
            self.entries.get(path),
            Some(Entry::Folder { whole: true } | Entry::File | Entry::Generated)
        );
        if is_own || path.starts_with(&self.root) { mirrored(&self.tree, path) } else { path.to_owned() }
    }

    /// Points the project's absolute paths in a flag, a command or a source at the tree.
    pub fn redirect(&self, text: &[u8]) -> Vec<u8> {
        let root = regex::escape(&self.root.to_string_lossy());
        let Ok(pattern) = regex::bytes::Regex::new(&format!(r#"(^|[\s"'=<>:,])({root}($|[/\s"';]))"#)) else {
            return text.to_owned();
        };
        let tree = self.tree.as_os_str().as_bytes();
        pattern
            .replace_all(text, |found: &regex::bytes::Captures| [&found[1], tree, &found[2]].concat())
            .into_owned()
    }

    /// What was made or changed since the last reset: its original's path, and its own.
    pub fn changed(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        WalkDir::new(&self.tree).into_iter().flatten().filter_map(|entry| {
            let path = Path::new("/").join(entry.path().strip_prefix(&self.tree).ok()?);
            let is_as_made = entry.metadata().is_ok_and(|now| self.made.get(&path) == Some(&stamp(&now)));
            (!is_as_made).then(|| (path, entry.into_path()))
        })
    }

    pub fn reset(&mut self) -> io::Result<()> {
        self.changed().collect::<Vec<_>>().iter().try_for_each(|(_, own)| remove_tree(own))?;
        self.make_missing(|_| true)
    }

    fn make_missing(&mut self, is_wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        for (path, entry) in self.entries.iter().filter(|(path, _)| is_wanted(path)) {
            let own = mirrored(&self.tree, path);
            if own.symlink_metadata().is_err() {
                self.make(path, entry, &own)?;
                self.made.insert(path.clone(), stamp(&own.symlink_metadata()?));
            }
        }
        Ok(())
    }

    fn make(&self, path: &Path, entry: &Entry, own: &Path) -> io::Result<()> {
        match entry {
            Entry::Folder { .. } => fs::create_dir(own),
            Entry::Link(target) => symlink(mirrored(&self.tree, target), own),
            Entry::File | Entry::Generated if File::open(path).is_ok() => {
                match entry {
                    Entry::File => fs::copy(path, own).map(drop)?,
                    _ => fs::write(own, self.redirect(&fs::read(path)?))?,
                }
                // With the old time, any later write shows, even within one tick of the clock.
                File::open(own)?.set_modified(path.metadata()?.modified()?)
            }
            _ => symlink(path, own),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::Input;

    fn copied(top: &Path) -> Copy {
        let root = top.join("project");
        fs::create_dir(&root).unwrap();
        fs::write(root.join("a.c"), "first").unwrap();
        File::create(root.join("large")).unwrap().set_len(MOST_BYTES_OF_A_FILE + 1).unwrap();
        symlink(root.join("a.c"), root.join("link")).unwrap();
        let input = Input::Files { sources: vec![root.join("a.c")], flags: Vec::new() };
        let project = Project::load(&input, Some(&root)).unwrap();
        let mut copy = Copy::plan(top.join("tree"), &project, &Sources::default(), &[]);
        copy.reset().unwrap();
        copy
    }

    #[test]
    fn writes_stay_in_the_copy_and_are_undone() {
        let top = tempfile::tempdir().unwrap();
        let mut copy = copied(top.path());
        let own = copy.counterpart(&copy.root);
        fs::write(own.join("link"), "other").unwrap();
        assert_eq!(copy.changed().map(|(path, _)| path).collect::<Vec<_>>(), [copy.root.join("a.c")]);
        assert_eq!(fs::read(copy.root.join("a.c")).unwrap(), b"first");
        fs::create_dir_all(own.join("new/folder")).unwrap();
        copy.reset().unwrap();
        assert_eq!(fs::read(own.join("link")).unwrap(), b"first");
        assert!(!own.join("new").exists());
    }

    #[test]
    fn a_large_file_is_copied_only_once_it_is_to_change() {
        let top = tempfile::tempdir().unwrap();
        let mut copy = copied(top.path());
        let large = copy.root.join("large");
        assert!(copy.counterpart(&large).is_symlink());
        assert!(copy.adopt(&large) && !copy.adopt(&large));
        copy.reset().unwrap();
        assert!(copy.counterpart(&large).symlink_metadata().unwrap().is_file());
    }

    #[test]
    fn only_whole_paths_into_the_project_are_redirected() {
        let top = tempfile::tempdir().unwrap();
        let copy = copied(top.path());
        let (old, new) = (copy.root.display(), copy.counterpart(&copy.root));
        let redirected = copy.redirect(format!("-DA=\"{old}/x\" {old}2 /up{old}").as_bytes());
        assert_eq!(redirected, format!("-DA=\"{}/x\" {old}2 /up{old}", new.display()).as_bytes());
    }
}
