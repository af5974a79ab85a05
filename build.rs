//! Binds the system's isl, and builds the companion for each Clang that is installed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const HEADERS: &str = "ctx options val id space local_space constraint mat aff set union_set union_map flow \
                       schedule schedule_node ast ast_build";
const COMPANION: &str = "clang-plugin/companion.cpp";
const CLANG_HEADERS: &str = "/usr/include/clang";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={COMPANION}");
    // Debian adds a folder here for each Clang.
    if Path::new(CLANG_HEADERS).exists() {
        println!("cargo::rerun-if-changed={CLANG_HEADERS}");
    }
    println!("cargo::rustc-link-lib=isl");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let includes: String =
        HEADERS.split_whitespace().map(|name| format!("#include <isl/{name}.h>\n")).collect();
    bindgen::builder()
        .header_contents("isl.h", &includes)
        .allowlist_function("isl_.*")
        .allowlist_var("ISL_.*")
        .layout_tests(false)
        .generate()
        .map_err(|error| format!("cannot bind isl (is libisl-dev installed?): {error}"))?
        .write_to_file(out.join("isl.rs"))?;
    let mut built = String::new();
    for (version, prefix, library) in clangs() {
        let file = out.join(format!("companion-{version}.so"));
        match build_companion(&prefix, &library, &file) {
            Ok(()) => built += &format!("({version}, include_bytes!({file:?})),"),
            Err(error) => println!("cargo::warning=no C++ support with Clang {version}: {error}"),
        }
    }
    Ok(fs::write(out.join("companions.rs"), format!("&[{built}]"))?)
}

/// The major version, the prefix and the C++ library of each Clang from 19 on that has its headers.
fn clangs() -> Vec<(u32, PathBuf, PathBuf)> {
    let chosen = env::var_os("LIBCLANG_PATH").and_then(|path| Some(Path::new(&path).parent()?.to_owned()));
    let debian = (19..60).map(|version| PathBuf::from(format!("/usr/lib/llvm-{version}")));
    let prefixes = chosen.into_iter().chain(debian).chain(["/usr", "/usr/local"].map(PathBuf::from));
    let described = |prefix: PathBuf| {
        let header = fs::read_to_string(prefix.join("include/clang/Basic/Version.inc")).ok()?;
        let version = header.split_once("CLANG_VERSION_MAJOR ")?.1.lines().next()?.parse().ok()?;
        let files = ["lib", "lib64"].into_iter().flat_map(|name| fs::read_dir(prefix.join(name))).flatten();
        let is_the_library = |path: &PathBuf| path.to_string_lossy().contains("/libclang-cpp.so.");
        let library = files.flatten().map(|entry| entry.path()).find(is_the_library)?;
        (version >= 19).then_some((version, prefix, library))
    };
    let mut found: Vec<_> = prefixes.filter_map(described).collect();
    found.sort_by_key(|(version, ..)| *version);
    found.dedup_by_key(|(version, ..)| *version);
    found
}

fn build_companion(prefix: &Path, library: &Path, file: &Path) -> Result<(), Box<dyn Error>> {
    let done = Command::new(env::var_os("CXX").unwrap_or("c++".into()))
        .args("-std=c++17 -O1 -DNDEBUG -w -fPIC -fno-rtti -fno-exceptions -shared -s -I".split(' '))
        .arg(prefix.join("include"))
        .args([Path::new(COMPANION), library, Path::new("-o"), file])
        .args(["-Xlinker", "-rpath", "-Xlinker"])
        .args(library.parent())
        .output()?;
    let complaint = String::from_utf8_lossy(&done.stderr);
    match done.status.success() {
        true => Ok(()),
        false => Err(complaint.lines().find(|line| line.contains("error")).unwrap_or_default().into()),
    }
}
