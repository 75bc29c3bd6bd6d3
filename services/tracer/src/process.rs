//! Runs the target in a process group of its own, with a time limit and bounded output.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

/// Kept of each end of each stream.
const KEPT_BYTES: usize = 2000;
/// For the target to end once told to, and for its pipes to close once it has.
const GRACE: Duration = Duration::from_secs(1);

pub struct Finished {
    /// `None` after a time-out.
    pub status: Option<ExitStatus>,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
}

pub async fn run(mut command: Command, limit: Duration) -> io::Result<Finished> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, group) = sightline_child::spawn(&mut command)?;
    let (mut stdout, mut stderr) = (Ends::default(), Ends::default());
    let status = {
        let pipes = (child.stdout.take(), child.stderr.take());
        let mut reading = std::pin::pin!(async { _ = tokio::join!(stdout.fill(pipes.0), stderr.fill(pipes.1)) });
        let mut waiting = std::pin::pin!(async {
            let status = tokio::time::timeout(limit, child.wait()).await.ok().transpose();
            if !matches!(status, Ok(Some(_))) {
                group.terminate();
                let _ = tokio::time::timeout(GRACE, child.wait()).await;
            }
            // Whatever the target left running would hold the pipes open.
            group.kill();
            child.wait().await.and(status)
        });
        tokio::select! {
            () = &mut reading => waiting.await?,
            status = &mut waiting => {
                let _ = tokio::time::timeout(GRACE, reading).await;
                status?
            }
        }
    };
    Ok(Finished { status, stdout: stdout.text(), stderr: stderr.text() })
}

/// The start and the end of a stream.
#[derive(Default)]
struct Ends {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Ends {
    async fn fill(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let (Some(mut pipe), mut buffer) = (pipe, vec![0; 1 << 16]) else { return };
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            let (head, rest) = buffer[..length].split_at(length.min(KEPT_BYTES - self.head.len()));
            self.head.extend(head);
            self.tail.extend(rest);
            let excess = self.tail.len().saturating_sub(KEPT_BYTES);
            self.tail.drain(..excess);
            self.left_out += excess;
        }
    }

    fn text(mut self) -> Option<String> {
        if self.left_out > 0 {
            self.head.extend(format!("\n… {} bytes left out …\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        (!self.head.is_empty()).then(|| String::from_utf8_lossy(&self.head).into_owned())
    }
}
