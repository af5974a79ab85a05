//! The system calls that change files, and which files a stopped one means.

use libc::{
    AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// As the kernel's own limit.
const MOST_LINKS: usize = 40;
const WRITING_FLAGS: [i32; 4] = [O_WRONLY, O_RDWR, O_CREAT, O_TRUNC];
/// These would pass the guard unseen. Programs must do without them on older kernels too. The numbers, the
/// same on every processor, are those of `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`.
const DENIED: [i64; 6] = [libc::SYS_io_uring_setup, libc::SYS_openat2, 452, 463, 466, 469];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It fails if the name is taken.
    Create,
    Write {
        creates: bool,
    },
    /// Removes it, or sets its mode, owner, times or other names.
    Alter,
    MoveAway,
    Replace,
}

/// Where among a call's arguments a file is named.
#[derive(Clone, Copy)]
enum Name {
    Path(usize),
    /// A folder's descriptor, and the path after it. With no path, the descriptor itself is meant.
    At(usize),
    Descriptor,
}

/// What it does there, and whether it follows a link at the end.
#[derive(Clone, Copy)]
enum Use {
    /// The flags in this argument decide.
    Open(usize),
    Following(Effect),
    Itself(Effect),
    /// This argument has, or with `false` lacks, the flag that makes it follow.
    Flagged(usize, i32, bool),
}

use Effect::{Alter, Create, MoveAway, Replace};
use Name::{At, Descriptor, Path as Named};
use Use::{Flagged, Following, Itself, Open};

type Call = (i64, &'static [(Name, Use)]);

const CALLS: &[Call] = &[
    (libc::SYS_openat, &[(At(0), Open(2))]),
    (libc::SYS_truncate, &[(Named(0), Following(Effect::Write { creates: false }))]),
    (libc::SYS_mkdirat, &[(At(0), Itself(Create))]),
    (libc::SYS_mknodat, &[(At(0), Itself(Create))]),
    (libc::SYS_symlinkat, &[(At(1), Itself(Create))]),
    (libc::SYS_linkat, &[(At(0), Flagged(4, AT_SYMLINK_FOLLOW, true)), (At(2), Itself(Create))]),
    (libc::SYS_unlinkat, &[(At(0), Itself(Alter))]),
    (RENAMEAT, &[(At(0), Itself(MoveAway)), (At(2), Itself(Replace))]),
    (libc::SYS_renameat2, &[(At(0), Itself(MoveAway)), (At(2), Itself(Replace))]),
    (libc::SYS_fchmod, &[(Descriptor, Following(Alter))]),
    (libc::SYS_fchmodat, &[(At(0), Following(Alter))]),
    (libc::SYS_fchown, &[(Descriptor, Following(Alter))]),
    (libc::SYS_fchownat, &[(At(0), Flagged(4, AT_SYMLINK_NOFOLLOW, false))]),
    (libc::SYS_utimensat, &[(At(0), Flagged(3, AT_SYMLINK_NOFOLLOW, false))]),
    (libc::SYS_setxattr, &[(Named(0), Following(Alter))]),
    (libc::SYS_lsetxattr, &[(Named(0), Itself(Alter))]),
    (libc::SYS_fsetxattr, &[(Descriptor, Following(Alter))]),
    (libc::SYS_removexattr, &[(Named(0), Following(Alter))]),
    (libc::SYS_lremovexattr, &[(Named(0), Itself(Alter))]),
    (libc::SYS_fremovexattr, &[(Descriptor, Following(Alter))]),
];

/// The `libc` crate lacks it for Arm.
const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[Call] = &[
    (libc::SYS_open, &[(Named(0), Open(1))]),
    (libc::SYS_creat, &[(Named(0), Following(Effect::Write { creates: true }))]),
    (libc::SYS_mkdir, &[(Named(0), Itself(Create))]),
    (libc::SYS_mknod, &[(Named(0), Itself(Create))]),
    (libc::SYS_symlink, &[(Named(1), Itself(Create))]),
    (libc::SYS_link, &[(Named(0), Itself(Alter)), (Named(1), Itself(Create))]),
    (libc::SYS_unlink, &[(Named(0), Itself(Alter))]),
    (libc::SYS_rmdir, &[(Named(0), Itself(Alter))]),
    (libc::SYS_rename, &[(Named(0), Itself(MoveAway)), (Named(1), Itself(Replace))]),
    (libc::SYS_chmod, &[(Named(0), Following(Alter))]),
    (libc::SYS_chown, &[(Named(0), Following(Alter))]),
    (libc::SYS_lchown, &[(Named(0), Itself(Alter))]),
    (libc::SYS_utime, &[(Named(0), Following(Alter))]),
    (libc::SYS_utimes, &[(Named(0), Following(Alter))]),
    (libc::SYS_futimesat, &[(At(0), Following(Alter))]),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[Call] = &[];

/// One filter stops a program at each of the calls, and the other fails the denied ones.
pub fn filters() -> Result<[BpfProgram; 2], seccompiler::BackendError> {
    let has = |argument: usize, flag: i32| {
        let masked = SeccompCmpOp::MaskedEq(flag as u64);
        SeccompRule::new(vec![SeccompCondition::new(
            argument as u8,
            SeccompCmpArgLen::Dword,
            masked,
            flag as u64,
        )?])
    };
    let rules = |(number, uses): &Call| match uses {
        [(_, Open(flags))] => {
            Ok((*number, WRITING_FLAGS.iter().map(|&it| has(*flags, it)).collect::<Result<_, _>>()?))
        }
        _ => Ok((*number, Vec::new())),
    };
    let filter = |rules, action| {
        SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    let watched = CALLS.iter().chain(OLDER_CALLS).map(rules).collect::<Result<_, _>>()?;
    let denied = DENIED.map(|number| (number, Vec::new())).into();
    Ok([
        filter(watched, SeccompAction::Trace(0))?,
        filter(denied, SeccompAction::Errno(libc::ENOSYS as u32))?,
    ])
}

/// What the call at which this thread is stopped would do, and to which true paths. `None` if that cannot be read.
pub fn intended(thread: i32) -> Option<Vec<(PathBuf, Effect)>> {
    let own = PathBuf::from(format!("/proc/{thread}"));
    let line = fs::read_to_string(own.join("syscall")).ok()?;
    let mut words = line.split_whitespace();
    let number: i64 = words.next()?.parse().ok()?;
    let arguments: Vec<u64> =
        words.map(|it| u64::from_str_radix(it.strip_prefix("0x")?, 16).ok()).collect::<Option<_>>()?;
    // A filter of the program's own may stop it at other calls.
    let uses = CALLS.iter().chain(OLDER_CALLS).find(|(known, _)| *known == number).map_or(&[][..], |it| it.1);
    let integer = |at: usize| arguments.get(at).map(|&word| word as i32);
    let memory = File::open(own.join("mem")).ok()?;
    let one = |&(name, how): &(Name, Use)| {
        let (folder, path) = match name {
            Named(at) => (AT_FDCWD, text_at(&memory, *arguments.get(at)?)),
            At(at) => (integer(at)?, text_at(&memory, *arguments.get(at + 1)?)),
            Descriptor => (integer(0)?, PathBuf::new()),
        };
        let (effect, follows) = match how {
            Open(at) if integer(at)? & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL => (Create, false),
            Open(at) => {
                (Effect::Write { creates: integer(at)? & O_CREAT != 0 }, integer(at)? & O_NOFOLLOW == 0)
            }
            Following(effect) => (effect, true),
            Itself(effect) => (effect, false),
            Flagged(at, flag, set) => (Alter, (integer(at)? & flag != 0) == set),
        };
        let is_bare = path.as_os_str().is_empty();
        // An empty name is an error unless a descriptor stands for the file.
        if is_bare && (folder == AT_FDCWD || effect != Alter) {
            return Some(None);
        }
        let start = if folder == AT_FDCWD { own.join("cwd") } else { own.join(format!("fd/{folder}")) };
        let follows = follows || is_bare || effect == Alter && path.as_os_str().as_bytes().ends_with(b"/");
        Some(Some((resolved(&start.join(path), follows, &own), effect)))
    };
    uses.iter().map(one).collect::<Option<Vec<_>>>().map(|all| all.into_iter().flatten().collect())
}

/// Empty at a bad address, where the call fails too.
fn text_at(memory: &File, address: u64) -> PathBuf {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory.read_at(&mut bytes, address).unwrap_or_default();
    OsStr::from_bytes(bytes[..length].split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// As the kernel would resolve it for the process whose folder in `/proc` is `own`. The end need not exist.
fn resolved(path: &Path, follows_last: bool, own: &Path) -> PathBuf {
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let (mut result, mut rest, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = rest.pop() {
        match part.as_bytes() {
            b"." => {}
            b".." => drop(result.pop()),
            b"self" | b"thread-self" if result == Path::new("/proc") => result = own.to_owned(),
            _ => {
                result.push(part);
                let follows = (follows_last || !rest.is_empty()) && links <= MOST_LINKS + 1;
                if follows && let Ok(target) = fs::read_link(&result) {
                    links += 1;
                    result.pop();
                    rest.extend(parts(&target));
                }
            }
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn paths_resolve_as_the_kernel_resolves_them() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("disk/deep")).unwrap();
        symlink("disk/deep", top.join("results")).unwrap();
        symlink(top.join("disk/new"), top.join("dangling")).unwrap();
        symlink("circle", top.join("circle")).unwrap();
        let at = |path: &str, follows| resolved(&top.join(path), follows, &top.join("disk"));
        assert_eq!(at("results/../x", false), top.join("disk/x"));
        assert_eq!(
            [at("dangling", true), at("dangling", false)],
            [top.join("disk/new"), top.join("dangling")]
        );
        assert_eq!(at("/proc/self/deep", true), top.join("disk/deep"));
        assert_eq!(at("circle", true), top.join("circle"));
    }
}
