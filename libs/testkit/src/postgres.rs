use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Certificates, Process, free_port, wait_until};

/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

/// A new, empty Postgres cluster.
pub struct Postgres {
    process: Process,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Postgres {
        Postgres::prepared(|_| {})
    }

    /// Takes the user `postgres` only over TLS and with this password.
    pub fn secured(certificates: &Certificates, password: &str) -> Postgres {
        Postgres::prepared(|folder| {
            let data = folder.join("data");
            for (from, to) in [("cert.pem", "server.crt"), ("key.pem", "server.key")] {
                std::fs::copy(certificates.path(from), data.join(to)).expect("a certificate");
                std::os::unix::fs::chown(data.join(to), is_root().then_some(NOBODY), None).expect("our own file");
            }
            let settings =
                [("postgresql.auto.conf", "ssl = on"), ("pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256")];
            crate::write_files(&data, &settings);
            let mut single = program("postgres", folder);
            let mut session = Process::spawn(single.args(["--single", "-D", "data", "postgres"]).stdin(Stdio::piped()));
            writeln!(session.0.stdin.take().expect("a pipe"), "ALTER USER postgres PASSWORD '{password}'")
                .expect("a session");
            assert!(session.0.wait().is_ok_and(|status| status.success()), "the password was not set");
        })
    }

    fn prepared(prepare: impl FnOnce(&Path)) -> Postgres {
        let folder = TempDir::new_in("/tmp").expect("a temporary folder");
        if is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).expect("root may give a folder away");
        }
        let mut initdb = program("initdb", folder.path());
        initdb.args(["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        assert!(Process::spawn(&mut initdb).0.wait().is_ok_and(|status| status.success()), "initdb failed");
        prepare(folder.path());
        let port = free_port();
        Postgres { process: serve(folder.path(), port), port, folder }
    }

    /// Drops every connection and starts again on the same data.
    pub fn restart(&mut self) {
        self.process.end_with(libc::SIGINT);
        self.process = serve(self.folder.path(), self.port);
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike a kill, this takes the server's own children and shared memory with it.
        self.process.end_with(libc::SIGQUIT);
    }
}

fn serve(folder: &Path, port: u16) -> Process {
    let port = port.to_string();
    let mut server = program("postgres", folder);
    server.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", "", "-F", "-N", "300"]);
    let process = Process::spawn(&mut server);
    let mut probe = program("pg_isready", folder);
    probe.args(["-h", "127.0.0.1", "-p", &port, "-U", "postgres"]);
    wait_until("Postgres accepts connections", || probe.status().is_ok_and(|status| status.success()));
    process
}

fn program(name: &str, folder: &Path) -> Command {
    // Debian keeps the server's programs off the path.
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let installed = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
    let mut command = Command::new(installed.unwrap_or_else(|| PathBuf::from(name)));
    command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn is_root() -> bool {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}
