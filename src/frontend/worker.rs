//! Both ends of a worker process. It answers one request after another, since loading libclang takes as long
//! as parsing a small file. Each message is its length and then its bytes.

use super::{Object, Request, clang, on_big_stack, translate};
use crate::project::Answers;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::{ClockId, clock_gettime};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Mutex;

/// The hidden first argument that makes the program a worker.
pub const WORKER_ARGUMENT: &str = "--internal-parse-worker";
/// Of processor time, for one unit.
const MOST_SECONDS: u64 = 300;

type Reply = Result<Object, String>;

fn send(pipe: &mut impl Write, message: &[u8]) -> io::Result<()> {
    pipe.write_all(&(message.len() as u64).to_le_bytes())?;
    pipe.write_all(message)?;
    pipe.flush()
}

fn receive(pipe: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut message) = ([0; 8], Vec::new());
    pipe.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let is_whole = pipe.take(length).read_to_end(&mut message)? as u64 == length;
    if is_whole { Ok(message) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub fn serve_worker() -> ExitCode {
    let served = on_big_stack(|| {
        while let Ok(message) = receive(&mut io::stdin()) {
            let (request, answers): (Request, Option<Answers>) =
                postcard::from_bytes(&message).map_err(|error| error.to_string())?;
            let reply = postcard::to_stdvec(&answer(&request, answers.as_ref()))
                .map_err(|error| error.to_string())?;
            send(&mut io::stdout().lock(), &reply).map_err(|error| error.to_string())?;
        }
        Ok(())
    });
    served.inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn answer(request: &Request, answers: Option<&Answers>) -> Reply {
    let directory = request.line.directory();
    std::env::set_current_dir(directory)
        .map_err(|error| format!("cannot enter its build folder {}: {error}", directory.display()))?;
    if let (Ok(used), Ok((_, hard))) =
        (clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID), getrlimit(Resource::RLIMIT_CPU))
    {
        setrlimit(Resource::RLIMIT_CPU, hard.min(used.tv_sec().unsigned_abs() + MOST_SECONDS), hard).ok();
    }
    translate(request, answers)
}

/// The workers that wait for a request.
#[derive(Default)]
pub struct Workers(Mutex<Vec<Worker>>);

impl Workers {
    /// A worker that has failed gets no further request: libclang may have been left in any state.
    pub fn parse(&self, request: &Request, answers: Option<&Answers>) -> Reply {
        let idle = self.0.lock().ok().and_then(|mut idle| idle.pop());
        let mut worker = idle
            .map_or_else(|| Worker::start(request), Ok)
            .map_err(|error| format!("cannot run the parser: {error}"))?;
        let object = worker.parse(request, answers)?;
        self.0.lock().map(|mut idle| idle.push(worker)).ok();
        Ok(object)
    }

    pub fn dismiss(&self) {
        self.0.lock().map(|mut idle| idle.clear()).ok();
    }
}

struct Worker {
    process: Child,
    complaints: File,
}

impl Worker {
    fn start(request: &Request) -> io::Result<Self> {
        let (mut command, complaints) = (Command::new(std::env::current_exe()?), tempfile::tempfile()?);
        // libclang's own parsing thread has a small stack, and the worker's has a big one.
        command.arg(WORKER_ARGUMENT).env("LIBCLANG_NOTHREADS", "1");
        let chosen = std::env::var_os("LIBCLANG_PATH").and_then(|path| std::path::absolute(path).ok());
        let resources =
            request.line.flags.iter().find_map(|flag| flag.strip_prefix("-resource-dir=")).map(Path::new);
        if let Some(folder) = chosen.or_else(|| clang::preferred_library_folder(resources)) {
            command.env("LIBCLANG_PATH", folder);
        }
        let process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn()?;
        Ok(Self { process, complaints })
    }

    fn parse(&mut self, request: &Request, answers: Option<&Answers>) -> Reply {
        let message = postcard::to_stdvec(&(request, answers))
            .map_err(|error| format!("cannot pass on its path: {error}"))?;
        let pipes = self.process.stdin.as_mut().zip(self.process.stdout.as_mut());
        let reply =
            pipes.and_then(|(input, output)| send(input, &message).and_then(|()| receive(output)).ok());
        let reply = reply.ok_or_else(|| self.cause_of_death())?;
        on_big_stack(|| {
            postcard::from_bytes::<Reply>(&reply).map_err(|e| format!("the parser's reply is broken: {e}"))?
        })
    }

    fn cause_of_death(&mut self) -> String {
        match self.process.wait().ok().and_then(|status| status.signal()) {
            Some(signal_hook::consts::SIGXCPU) => {
                format!("parsing it takes more than the limit of {MOST_SECONDS} s")
            }
            Some(signal) => format!(
                "the parser was ended by {}",
                signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
            ),
            None => {
                let mut printed = Vec::new();
                self.complaints.rewind().and_then(|()| self.complaints.read_to_end(&mut printed)).ok();
                format!("the parser failed: {}", String::from_utf8_lossy(&printed).trim())
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
