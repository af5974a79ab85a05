//! Both ends of a worker process: a request goes to its input, and an object comes from its output.

use super::{Object, Request, clang, on_big_stack, translate};
use nix::sys::resource::{Resource, setrlimit};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, Output, Stdio};

/// The hidden first argument that makes the program a worker.
pub const WORKER_ARGUMENT: &str = "--internal-parse-worker";

/// Of processor time, for one unit.
const MOST_SECONDS: u64 = 300;

type Reply = Result<Object, String>;

pub fn serve_worker() -> ExitCode {
    // Where a limit is lower already, it stays.
    setrlimit(Resource::RLIMIT_CPU, MOST_SECONDS, MOST_SECONDS + 1).ok();
    let served = on_big_stack(|| {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input).map_err(|error| error.to_string())?;
        let request: Request = postcard::from_bytes(&input).map_err(|error| error.to_string())?;
        let reply = postcard::to_stdvec::<Reply>(&translate(&request)).map_err(|error| error.to_string())?;
        let mut output = std::io::stdout().lock();
        output.write_all(&reply).and_then(|()| output.flush()).map_err(|error| error.to_string())
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

pub(super) fn run(request: &Request) -> Reply {
    if !request.directory.is_dir() {
        return Err(format!("its build folder {} does not exist", request.directory.display()));
    }
    let input = postcard::to_stdvec(request).map_err(|error| format!("cannot pass on its path: {error}"))?;
    let output = exchange(request, &input).map_err(|error| format!("cannot run the parser: {error}"))?;
    if output.status.signal() == Some(signal_hook::consts::SIGXCPU) {
        return Err(format!("parsing it takes more than the limit of {MOST_SECONDS} s"));
    }
    if let Some(signal) = output.status.signal() {
        let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
        return Err(format!("the parser was ended by {name}"));
    }
    if !output.status.success() {
        return Err(format!("the parser failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    on_big_stack(|| {
        postcard::from_bytes::<Reply>(&output.stdout)
            .map_err(|e| format!("the parser's reply is broken: {e}"))?
    })
}

fn exchange(request: &Request, input: &[u8]) -> std::io::Result<Output> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(WORKER_ARGUMENT).current_dir(&request.directory);
    // libclang's own parsing thread has a small stack, and the worker's has a big one.
    command.env("LIBCLANG_NOTHREADS", "1");
    let chosen = std::env::var_os("LIBCLANG_PATH").and_then(|path| std::path::absolute(path).ok());
    let resources = request.flags.iter().find_map(|flag| flag.strip_prefix("-resource-dir=")).map(Path::new);
    if let Some(folder) = chosen.or_else(|| clang::preferred_library_folder(resources)) {
        command.env("LIBCLANG_PATH", folder);
    }
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut pipe) = child.stdin.take() {
        // If the worker has died, its status says more than the broken pipe does.
        let _ = pipe.write_all(input);
    }
    child.wait_with_output()
}
