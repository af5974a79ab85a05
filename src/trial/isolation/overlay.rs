//! Overlays in a mount namespace that only the runner and its children see.

use super::{changes_in, layer_in, mirrored};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const NONE: Option<&str> = None;

/// True if it took a user namespace, which knows no user or group but our own.
pub fn enter_namespace() -> io::Result<bool> {
    let (user, group) = (geteuid(), getegid());
    let unprivileged = unshare(CloneFlags::CLONE_NEWNS).is_err();
    if unprivileged {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // Our mounts must not spread, while those of an automounter must still arrive.
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    Ok(unprivileged)
}

/// A name for the folder that holds no comma or colon, and that a later mount does not hide.
fn name_of(folder: &File) -> String {
    format!("/proc/self/fd/{}", folder.as_raw_fd())
}

/// The folders in `kept` stay as they are, even inside a covered one.
pub fn cover(folders: &[PathBuf], scratch: &Path, kept: &[PathBuf]) -> io::Result<()> {
    let mounts = mount_points()?;
    let hidden = kept.iter().filter(|it| folders.iter().any(|folder| it.starts_with(folder)));
    let hidden: Vec<_> = hidden.map(|it| File::open(it).map(|file| (file, it))).collect::<Result<_, _>>()?;
    let made = |folder: PathBuf| fs::create_dir_all(&folder).and_then(|()| File::open(folder));
    let mut layers = Vec::new();
    for (number, folder) in folders.iter().enumerate() {
        if mounts.iter().any(|mount| mount != folder && mount.starts_with(folder)) {
            return Err(io::Error::other("an overlay would hide a mount"));
        }
        let work = layer_in(scratch).join(number.to_string());
        layers.push([File::open(folder)?, made(mirrored(&changes_in(scratch), folder))?, made(work)?]);
    }
    // Without these attributes an overlay mounts, and later fails to make a folder anew.
    xattr::set(layer_in(scratch), "user.pragmatist", b"")?;
    for (folder, layers) in folders.iter().zip(&layers) {
        let [lower, upper, work] = layers.each_ref().map(name_of);
        // Unless it is `volatile`, its end flushes the whole disk.
        let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile");
        mount(Some("overlay"), folder, Some("overlay"), MsFlags::empty(), Some(options.as_str()))?;
    }
    for (file, folder) in hidden {
        mount(Some(name_of(&file).as_str()), folder, NONE, MsFlags::MS_BIND, NONE)?;
    }
    Ok(())
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let unescaped = |field: &[u8]| {
        let mut pieces = field.split(|&byte| byte == b'\\');
        let mut name = pieces.next()?.to_vec();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            name.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            name.extend(rest);
        }
        Some(PathBuf::from(OsStr::from_bytes(&name)))
    };
    let table = fs::read("/proc/self/mounts")?;
    let lines = table.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| unescaped(line.split(|&byte| byte == b' ').nth(1)?)).collect())
}
