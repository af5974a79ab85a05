//! The files as one job sees them: under overlays or as a copy. Whatever it changes is undone after it.

use super::copy::Copy;
use super::isolation::{Confinement, Escape, changes_in, layer_in, mirrored};
use super::{Error, Executable, process};
use crate::project::{Project, is_build_folder};
use crate::store::{PrivateFolder, remove_tree};
use crate::transform::Sources;
use nix::sys::stat::{Mode, SFlag, mknod};
use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};
use walkdir::WalkDir;

/// With less room than this, output may have been cut short.
const LEAST_FREE_BYTES: u64 = 1 << 16;
/// A program that finds a new place to write in each run is not followed for ever.
const MOST_ADOPTIONS: usize = 32;
const DEEPEST_BUILD_FOLDER: usize = 4;
/// LLVM's OpenMP leaves this behind when a program ends by `_exit`.
const OPENMP_REGISTRATION: &str = "__KMP_REGISTERED_LIB_";

pub struct Scratch {
    root: PathBuf,
    /// Where pragmatist was started.
    current: PathBuf,
    view: View,
    /// What we put there ourselves since the last reset.
    placed: HashSet<PathBuf>,
    adoptions: usize,
    folder: PrivateFolder,
}

enum View {
    /// Over these folders.
    Overlays(Vec<PathBuf>),
    Copy(Copy),
}

fn private_folder(parent: &Path) -> Result<PrivateFolder, Error> {
    PrivateFolder::new(parent)
        .map_err(|error| Error::Io("make a scratch folder (TMPDIR chooses where)".into(), error))
}

impl Scratch {
    pub fn with_overlays(project: &Project, parent: &Path) -> Result<Self, Error> {
        PrivateFolder::sweep(parent);
        let (root, current) = (project.root.clone(), project.current.clone());
        let (view, folder) = (View::Overlays(vec![root.clone()]), private_folder(parent)?);
        Ok(Self { root, current, view, placed: HashSet::new(), adoptions: 0, folder })
    }

    pub fn has_overlays(&self) -> bool {
        matches!(self.view, View::Overlays(_))
    }

    pub fn change_to_a_copy(&mut self, project: &Project, sources: &Sources) -> Result<(), Error> {
        self.view = View::Copy(Copy::plan(self.beside("copy"), project, sources, &[&self.current]));
        self.reset()
    }

    /// A second one of the same kind, beside this one.
    pub fn another(&self) -> Result<Self, Error> {
        let folder = private_folder(self.parent())?;
        let view = match &self.view {
            View::Overlays(covered) => View::Overlays(covered.clone()),
            View::Copy(copy) => View::Copy(copy.again_in(folder.path().join("copy"))),
        };
        let (root, current) = (self.root.clone(), self.current.clone());
        let mut scratch = Self { root, current, view, placed: HashSet::new(), adoptions: 0, folder };
        scratch.reset().map(|()| scratch)
    }

    pub fn confinement(&self) -> Confinement {
        let covered = match &self.view {
            View::Overlays(covered) => covered.iter().map(Into::into).collect(),
            View::Copy(_) => Vec::new(),
        };
        Confinement { scratch: self.folder.path().to_owned(), covered }
    }

    /// Widens the view, so that the job can be tried again and make this change.
    pub fn adopt(&mut self, Escape { path, beyond_overlays }: Escape) -> Result<(), Error> {
        self.adoptions += 1;
        let widened = match &mut self.view {
            View::Overlays(_) if beyond_overlays => return Err(Error::NeedsCopy(path)),
            _ if self.adoptions > MOST_ADOPTIONS => false,
            View::Overlays(covered) => path.parent().is_some_and(|folder| cover(covered, folder)),
            View::Copy(copy) => copy.adopt(&path),
        };
        if widened { self.reset() } else { Err(Error::WouldChange(path)) }
    }

    /// A full disk must not pass for a fault of the program or of a candidate.
    pub fn check_room(&self) -> Result<(), Error> {
        let disk = nix::sys::statvfs::statvfs(self.folder.path()).ok().filter(|disk| disk.blocks() > 0);
        let is_full = disk.is_some_and(|disk| {
            disk.blocks_available().saturating_mul(disk.fragment_size()) < LEAST_FREE_BYTES
        });
        if is_full { Err(self.disk_full()) } else { Ok(()) }
    }

    pub fn disk_full(&self) -> Error {
        Error::DiskFull(self.parent().to_owned())
    }

    fn parent(&self) -> &Path {
        self.folder.path().parent().unwrap_or(self.folder.path())
    }

    fn failed(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::StorageFull => self.disk_full(),
            _ => Error::Io(format!("prepare a trial in {}", self.folder.path().display()), error),
        }
    }

    /// The folder that pragmatist was started in.
    pub fn working_directory(&self) -> PathBuf {
        self.counterpart(&self.current)
    }

    pub fn script(&self, template: &str, executable: &Path) -> String {
        let (named, plain) = (process::quoted(&executable.to_string_lossy()), self.beside("program"));
        // Inside the user's own quotes, ours would become part of the name.
        let is_quoted =
            |at: usize| ['"', '\''].iter().any(|&quote| template[..at].matches(quote).count() % 2 == 1);
        let needs_link =
            *named != *executable.as_os_str() && template.match_indices("{exe}").any(|(at, _)| is_quoted(at));
        let is_linked = needs_link && remove_tree(&plain).and_then(|()| symlink(executable, &plain)).is_ok();
        self.redirect(template)
            .replace("{exe}", &if is_linked { process::quoted(&plain.to_string_lossy()) } else { named })
    }

    /// A place outside the view, which no reset clears.
    pub fn beside(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The name by which a job reaches an absolute path.
    pub fn counterpart(&self, path: &Path) -> PathBuf {
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match &self.view {
            View::Overlays(_) => resolved,
            View::Copy(copy) => copy.counterpart(&resolved),
        }
    }

    /// Points the project's absolute paths in a flag or a command at what a job should see.
    pub fn redirect(&self, text: &str) -> String {
        match &self.view {
            View::Overlays(_) => text.to_owned(),
            View::Copy(copy) => String::from_utf8_lossy(&copy.redirect(text.as_bytes())).into_owned(),
        }
    }

    /// A tool's message, with paths from the root.
    pub fn shortened(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.counterpart(&self.root).display()), "")
    }

    /// Puts something of ours at a path until the next reset. `make` is given a free name to make it under.
    fn place(&mut self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let folder = path.parent().unwrap_or(path);
        let tree = match &mut self.view {
            View::Overlays(covered) => {
                cover(covered, folder.ancestors().find(|it| it.is_dir()).unwrap_or(folder));
                changes_in(self.folder.path())
            }
            View::Copy(copy) => {
                // Through a link, the user's own folder would be written to.
                copy.open_for_us(folder).map_err(|error| Error::Io("prepare a trial".into(), error))?;
                copy.tree().to_owned()
            }
        };
        self.placed.insert(path.to_owned());
        let own = mirrored(&tree, path);
        let made = own_folders(&tree, folder).and_then(|()| remove_tree(&own)).and_then(|()| make(&own));
        made.map_err(|error| self.failed(error))
    }

    /// `path` has its links resolved.
    pub fn place_source(&mut self, path: &Path, text: &[u8]) -> Result<(), Error> {
        self.place(path, |own| fs::write(own, text))
    }

    /// Keeps the shared libraries that a build has left: each one's path in the project, and where it is now.
    pub fn keep_libraries(&self, prefix: &Path) -> Vec<(PathBuf, PathBuf)> {
        let is_library = |name: &Path| {
            name.file_name().is_some_and(|it| it.to_string_lossy().split('.').skip(1).any(|it| it == "so"))
        };
        let libraries = self.written().into_iter().filter(|(name, _)| is_library(name)).enumerate();
        let keep = |(number, (name, own)): (usize, (PathBuf, PathBuf))| {
            let kept = prefix.with_extension(format!("{number}.so"));
            remove_tree(&kept)
                .and_then(|()| fs::hard_link(own, &kept))
                .ok()
                .map(|()| (self.root.join(name), kept))
        };
        libraries.filter_map(keep).collect()
    }

    /// A program may look for its data beside itself. Gives the path to run it by.
    pub fn place_program(&mut self, executable: &Executable, home: &Path) -> Result<PathBuf, Error> {
        for (path, library) in &executable.libraries {
            self.place(path, |own| fs::hard_link(library, own))?;
        }
        self.place(home, |own| fs::hard_link(&executable.path, own))?;
        Ok(match &self.view {
            View::Overlays(_) => home.to_owned(),
            View::Copy(copy) => mirrored(copy.tree(), home),
        })
    }

    /// The project's own build starts without the configured folders, whose flags are settled. Gives the
    /// folder to run it in.
    pub fn hide_build_folders(&mut self) -> Result<PathBuf, Error> {
        let walk = WalkDir::new(&self.root).min_depth(1).max_depth(DEEPEST_BUILD_FOLDER).into_iter();
        let mut folders = walk.filter_entry(|entry| entry.file_type().is_dir());
        let (mut start, by_whiteout) = (self.current.clone(), self.has_overlays());
        while let Some(entry) = folders.next() {
            let Some(entry) = entry.ok().filter(|entry| is_build_folder(entry.path())) else { continue };
            folders.skip_current_dir();
            let whiteout = |own: &Path| Ok(mknod(own, SFlag::S_IFCHR, Mode::empty(), 0)?);
            self.place(entry.path(), |own| if by_whiteout { whiteout(own) } else { Ok(()) })?;
            if start.starts_with(entry.path()) {
                start.clone_from(&self.root);
            }
        }
        Ok(self.counterpart(&start))
    }

    /// The files and links that a job made or changed: each one's name, from the root if it lies there, and where it is now.
    pub fn written(&self) -> Vec<(PathBuf, PathBuf)> {
        let changes = changes_in(self.folder.path());
        let outside = WalkDir::new(&changes).into_iter().flatten().filter_map(|entry| {
            Some((Path::new("/").join(entry.path().strip_prefix(&changes).ok()?), entry.into_path()))
        });
        let copy = if let View::Copy(copy) = &self.view { Some(copy) } else { None };
        let is_output = |(path, own): &(PathBuf, PathBuf)| {
            own.symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink())
                && !self.placed.contains(path)
                && !path.to_string_lossy().contains(OPENMP_REGISTRATION)
        };
        let all = outside.chain(copy.into_iter().flat_map(Copy::changed)).filter(is_output);
        all.map(|(path, own)| (path.strip_prefix(&self.root).unwrap_or(&path).to_owned(), own)).collect()
    }

    pub fn reset(&mut self) -> Result<(), Error> {
        self.placed.clear();
        let reset = remove_tree(&layer_in(self.folder.path()))
            .and_then(|()| if let View::Copy(copy) = &mut self.view { copy.reset() } else { Ok(()) });
        reset.map_err(|error| self.failed(error))
    }
}

/// Makes the folder's place in the tree. A link on the way could lead to the user's own files, so it is an error.
fn own_folders(tree: &Path, folder: &Path) -> io::Result<()> {
    match folder.ancestors().find(|step| mirrored(tree, step).is_symlink()) {
        Some(link) => Err(io::Error::other(format!("{} is a link", link.display()))),
        None => fs::create_dir_all(mirrored(tree, folder)),
    }
}

/// False if it was covered already.
fn cover(covered: &mut Vec<PathBuf>, folder: &Path) -> bool {
    let is_new = !covered.iter().any(|other| folder.starts_with(other));
    if is_new {
        covered.retain(|other| !other.starts_with(folder));
        covered.push(folder.to_owned());
    }
    is_new
}
