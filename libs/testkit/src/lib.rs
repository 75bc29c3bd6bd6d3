//! Real servers for tests, each on a free loopback port and stopped when dropped. `scripts/test` installs them;
//! a missing one fails the test.

mod certificates;
mod nats;
mod postgres;

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use certificates::Certificates;
pub use nats::Nats;
pub use postgres::Postgres;

/// Generous, because it only bounds how long a failing test takes.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port").port()
}

/// Polls until `condition` holds.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Writes `(path, text)` pairs below `root`.
pub fn write_files(root: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().expect("a parent folder")).expect("a writable folder");
        std::fs::write(path, text).expect("a writable file");
    }
}

/// A child process that is killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Process {
        let failed = |error, program| panic!("cannot run {program:?}: {error}; scripts/test installs what tests need");
        Process(command.spawn().unwrap_or_else(|error| failed(error, command.get_program().to_owned())))
    }

    /// The process must not have been waited for.
    pub fn signal(&self, signal: i32) {
        // SAFETY: `kill` touches no memory, and the id is that of our own child, which has not been reaped.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }

    /// Sends `signal` and waits for the process to end.
    pub fn end_with(&mut self, signal: i32) {
        if let Ok(None) = self.0.try_wait() {
            self.signal(signal);
            let _ = self.0.wait();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end_with(libc::SIGKILL);
    }
}
