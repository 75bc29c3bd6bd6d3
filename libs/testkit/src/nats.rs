use std::net::TcpStream;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Process, free_port, wait_until};

/// A nats-server with JetStream.
pub struct Nats {
    process: Process,
    port: u16,
    _store: TempDir,
}

impl Nats {
    pub fn start() -> Nats {
        Nats::on(free_port())
    }

    fn on(port: u16) -> Nats {
        let store = TempDir::new().expect("a temporary folder");
        let mut command = Command::new("nats-server");
        command
            .args(["-a", "127.0.0.1", "-p", &port.to_string(), "-js", "-sd"])
            .arg(store.path())
            .stderr(Stdio::null());
        let process = Process::spawn(&mut command);
        wait_until("NATS listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Nats { process, port, _store: store }
    }

    /// Kills the server and starts an empty one on the same port.
    pub fn restart_wiped(&mut self) {
        self.process.end_with(libc::SIGKILL);
        *self = Nats::on(self.port);
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}
