//! Binds the system's isl.

use std::{env, error::Error, path::PathBuf};

const HEADERS: &str = "ctx options val id space local_space constraint mat aff set union_set union_map flow \
                       schedule schedule_node ast ast_build";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-lib=isl");
    let includes: String =
        HEADERS.split_whitespace().map(|name| format!("#include <isl/{name}.h>\n")).collect();
    bindgen::builder()
        .header_contents("isl.h", &includes)
        .allowlist_function("isl_.*")
        .allowlist_var("ISL_.*")
        .layout_tests(false)
        .generate()
        .map_err(|error| format!("cannot bind isl (is libisl-dev installed?): {error}"))?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("isl.rs"))?;
    Ok(())
}
