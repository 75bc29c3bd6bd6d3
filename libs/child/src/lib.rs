//! Child processes that get none of our secrets and never outlive us.
//!
//! Each child joins a process group led by a small shell, which waits on a pipe that only we hold and kills the group
//! when it closes. Unlike a parent-death signal, this reaches grandchildren and works on every Unix.

use std::ffi::OsStr;
use std::io;
use std::process::Stdio;

use tokio::process::{Child, ChildStdin, Command};

/// Variables that configure Sightline or the clients it links, and may hold credentials.
const PRIVATE_PREFIXES: [&str; 6] = ["SIGHTLINE_", "LINEAI_", "LINZA_", "OTEL_", "HF_TOKEN", "PGPASSWORD"];
const GUARD_SCRIPT: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

/// A command that inherits this process's environment without Sightline's own variables.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if PRIVATE_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

/// Starts `command` in a group of its own. Wait on the child as usual, and keep the group for as long as it may run.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", GUARD_SCRIPT]).env_clear().current_dir("/").process_group(0);
    let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut guard = guard.map_err(|error| io::Error::other(format!("cannot run /bin/sh: {error}")))?;
    let id = guard.id().ok_or_else(|| io::Error::other("the process group ended at once"))? as i32;
    let group = Group { id, _lifeline: guard.stdin.take(), _guard: guard };
    Ok((command.process_group(id).spawn()?, group))
}

/// A child and its descendants, all killed when this is dropped or this process dies.
pub struct Group {
    id: i32,
    _lifeline: Option<ChildStdin>,
    /// Not reaped until dropped, so the group's id cannot pass to another process.
    _guard: Child,
}

impl Group {
    /// Sends SIGTERM, which lets the processes clean up.
    pub fn terminate(&self) {
        self.signal(libc::SIGTERM);
    }

    pub fn kill(&self) {
        self.signal(libc::SIGKILL);
    }

    fn signal(&self, signal: i32) {
        // SAFETY: `killpg` touches no memory, and the group's leader is our own unreaped child.
        unsafe { libc::killpg(self.id, signal) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn grandchildren_die_when_the_lifeline_closes() {
        let mut shell = command("sh");
        let (mut child, mut group) =
            spawn(shell.args(["-c", "sleep 600 & echo; wait"]).stdout(Stdio::piped())).unwrap();
        let mut output = child.stdout.take().unwrap();
        output.read_u8().await.unwrap();
        // What the system does when this process is killed.
        group._lifeline = None;
        // The pipe ends only once `sleep`, which shares it, is gone too.
        let ended = tokio::time::timeout(Duration::from_secs(60), output.read_to_end(&mut Vec::new())).await;
        assert_eq!(ended.unwrap().unwrap(), 0);
    }
}
