use std::net::TcpStream;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Certificates, Process, free_port, wait_until};

/// A nats-server with JetStream.
pub struct Nats {
    process: Process,
    port: u16,
    _store: TempDir,
}

impl Nats {
    pub fn start() -> Nats {
        Nats::on(free_port(), &[])
    }

    /// For the user `sightline`, over TLS and with a client certificate.
    pub fn secured(certificates: &Certificates, password: &str) -> Nats {
        let [cert, key, ca] = ["cert.pem", "key.pem", "ca.pem"].map(|name| certificates.path(name));
        let tls = ["--tlsverify", "--tlscert", &cert, "--tlskey", &key, "--tlscacert", &ca];
        Nats::on(free_port(), &[&tls[..], &["--user", "sightline", "--pass", password]].concat())
    }

    fn on(port: u16, options: &[&str]) -> Nats {
        let store = TempDir::new().expect("a temporary folder");
        let mut command = Command::new("nats-server");
        command
            .args(["-a", "127.0.0.1", "-p", &port.to_string(), "-js", "-sd"])
            .arg(store.path())
            .args(options)
            .stderr(Stdio::null());
        let process = Process::spawn(&mut command);
        wait_until("NATS listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Nats { process, port, _store: store }
    }

    /// Kills the server and starts an empty one on the same port.
    pub fn restart_wiped(&mut self) {
        self.process.end_with(libc::SIGKILL);
        *self = Nats::on(self.port, &[]);
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}
