//! Puts the tracer where Python finds it at start-up, so that every interpreter a command starts is traced.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitStatus;

use tempfile::TempDir;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use crate::recording::Recording;

const TRACER: &str = include_str!("_sightline_tracer.py");

/// A private folder with the tracer and its logs, removed when dropped.
pub struct Recorder(TempDir);

impl Recorder {
    /// Only calls of files below `root` are recorded.
    pub fn new(root: &Path) -> io::Result<Recorder> {
        let folder = TempDir::with_prefix("sightline-trace-")?;
        let path = |name| folder.path().join(name);
        std::fs::write(path("_sightline_tracer.py"), TRACER)?;
        std::fs::write(path("sitecustomize.py"), "import _sightline_tracer\n_sightline_tracer.install()\n")?;
        std::fs::write(path("root"), root.as_os_str().as_bytes())?;
        std::fs::create_dir(path("logs"))?;
        Ok(Recorder(folder))
    }

    /// `python_path` is what the command would have had without the tracer.
    pub fn attach(&self, command: &mut Command, python_path: Option<&OsStr>) {
        let mut path = self.0.path().as_os_str().to_owned();
        if let Some(rest) = python_path.filter(|rest| !rest.is_empty()) {
            path.extend([OsStr::new(":"), rest]);
        }
        command.env("PYTHONPATH", path);
    }

    pub fn read(self) -> io::Result<Recording> {
        Recording::read(self.0)
    }
}

/// Runs a command on this terminal until it ends. Signals go to the command, so stopping a server ends its trace.
pub async fn record_command(
    root: &Path,
    program: &OsStr,
    arguments: &[OsString],
) -> io::Result<(ExitStatus, Recording)> {
    let recorder = Recorder::new(root)?;
    let mut command = sightline_child::command(program);
    recorder.attach(command.args(arguments), std::env::var_os("PYTHONPATH").as_deref());
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let mut child = command.spawn()?;
    loop {
        let signal = tokio::select! {
            status = child.wait() => return Ok((status?, recorder.read()?)),
            _ = interrupt.recv() => libc::SIGINT,
            _ = terminate.recv() => libc::SIGTERM,
            _ = hangup.recv() => libc::SIGHUP,
        };
        // A terminal sends Ctrl-C to the command as well, and a second one would cut its clean-up short.
        if let Some(id) = child.id().filter(|_| signal != libc::SIGINT || !io::stdin().is_terminal()) {
            // SAFETY: `kill` touches no memory, and the id is that of our own child, which has not been reaped.
            unsafe { libc::kill(id as i32, signal) };
        }
    }
}
