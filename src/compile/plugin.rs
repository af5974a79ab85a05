//! Builds the Clang plugin from the source in this binary, once for each Clang.

use crate::frontend::{OLDEST_CLANG, major_version};
use crate::transform::string_literal;
use nix::fcntl::{Flock, FlockArg};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The hidden first argument with which the plugin calls this binary.
pub const PLUGIN_ARGUMENT: &str = "--internal-plugin";
const SOURCE: &str = include_str!("../../clang-plugin/plugin.cpp");
const FLAGS: &[&str] = &["-x", "c++", "-std=c++17", "-fPIC", "-fno-rtti", "-fno-exceptions", "-shared", "-w"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no Clang is on PATH\nhelp: install clang-19, or name one with --clang")]
    NoClang,
    #[error("cannot run {0}: {1}")]
    Run(String, io::Error),
    #[error("{0} is not Clang\nhelp: for GCC, put `pragmatist cc` before the compiler")]
    NotClang(String),
    #[error(
        "{0} is Clang {1}, and Clang {OLDEST_CLANG} is the oldest that works\nhelp: name a newer one with --clang"
    )]
    TooOld(String, u32),
    #[error("the headers of Clang {1} are not in {0}\nhelp: apt-get install libclang-{1}-dev llvm-{1}-dev")]
    NoHeaders(PathBuf, u32),
    #[error("there is no folder for the plugin\nhelp: set XDG_CACHE_HOME")]
    NoCache,
    #[error("cannot write the plugin to {0}: {1}\nhelp: XDG_CACHE_HOME chooses where it goes")]
    Write(PathBuf, io::Error),
    #[error("the plugin does not build with {0}:\n{1}")]
    Build(String, String),
}

pub struct Clang {
    /// Never empty.
    words: Vec<String>,
    /// All that `--version` prints: a plugin fits one build of Clang.
    identity: String,
    pub major: u32,
    headers: PathBuf,
}

fn printed(words: &[String], argument: &str) -> Result<String, Error> {
    let (program, rest) = words.split_first().ok_or(Error::NoClang)?;
    let output = Command::new(program).args(rest).arg(argument).output();
    Ok(String::from_utf8_lossy(&output.map_err(|error| Error::Run(program.clone(), error))?.stdout)
        .into_owned())
}

impl Clang {
    /// The Clang that the words run; with none, `clang`, or else the first with a version in its name.
    pub fn find(words: Option<&[String]>) -> Result<Self, Error> {
        let names =
            std::iter::once("clang".to_owned()).chain((OLDEST_CLANG..60).map(|it| format!("clang-{it}")));
        let mut installed =
            names.map(|name| Self::of(&[name])).filter(|it| !matches!(it, Err(Error::Run(..))));
        words.map_or_else(|| installed.next().unwrap_or(Err(Error::NoClang)), Self::of)
    }

    fn of(words: &[String]) -> Result<Self, Error> {
        let identity = printed(words, "--version")?;
        let major = major_version(&identity).ok_or_else(|| Error::NotClang(words.join(" ")))?;
        if major < OLDEST_CLANG {
            return Err(Error::TooOld(words.join(" "), major));
        }
        let resources = printed(words, "-print-resource-dir")?;
        let headers =
            Path::new(resources.trim()).ancestors().nth(3).unwrap_or(Path::new("/usr")).join("include");
        if ["clang/Frontend/FrontendPluginRegistry.h", "llvm/Support/JSON.h"]
            .iter()
            .any(|it| !headers.join(it).exists())
        {
            return Err(Error::NoHeaders(headers, major));
        }
        // Its last line is the folder that it was started from, which a link changes.
        let identity = identity.lines().next().unwrap_or_default().to_owned();
        Ok(Self { words: words.to_vec(), identity, major, headers })
    }

    /// The path of the plugin that calls this binary. Of many that ask at once, one builds and the rest wait.
    pub fn plugin(&self) -> Result<PathBuf, Error> {
        let binary = env::current_exe().map_err(|error| Error::Run("pragmatist".into(), error))?;
        let source =
            format!("#define PRAGMATIST_BINARY {}\n{SOURCE}", string_literal(binary.as_os_str().as_bytes()));
        let digest = Sha256::digest(format!("{}\n{}\n{source}", self.identity, self.headers.display()));
        let key: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        let folder =
            dirs::cache_dir().ok_or(Error::NoCache)?.join(format!("pragmatist/clang-{}-{key}", self.major));
        let (plugin, unfinished) = (folder.join("pragmatist.so"), folder.join("unfinished.so"));
        if plugin.exists() {
            return Ok(plugin);
        }
        let failed = |error| Error::Write(folder.clone(), error);
        let lock =
            fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).map_err(failed)?;
        let _held = Flock::lock(lock, FlockArg::LockExclusive).map_err(|(_, errno)| failed(errno.into()))?;
        if !plugin.exists() {
            fs::write(folder.join("plugin.cpp"), source).map_err(failed)?;
            self.build(&folder.join("plugin.cpp"), &unfinished)?;
            fs::rename(unfinished, &plugin).map_err(failed)?;
        }
        Ok(plugin)
    }

    fn build(&self, source: &Path, library: &Path) -> Result<(), Error> {
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .args(FLAGS)
            .arg("-I")
            .arg(&self.headers)
            .arg(source)
            .arg("-o")
            .arg(library);
        let output = command.output().map_err(|error| Error::Run(self.words.join(" "), error))?;
        let complaint =
            || Error::Build(self.words.join(" "), String::from_utf8_lossy(&output.stderr).into_owned());
        output.status.success().then_some(()).ok_or_else(complaint)
    }
}
