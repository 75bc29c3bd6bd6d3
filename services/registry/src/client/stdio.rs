//! A server that is a child process, with one message to a line.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde_json::Value;
use sightline_child::Group;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::mpsc;

use super::{Failure, Inbox, Kind, MAX_MESSAGE_BYTES, Outcome, Transport};

/// All that a child inherits.
const INHERITED: [&str; 9] = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TMPDIR"];
/// For each of the two polite ways to stop it.
const GRACE: Duration = Duration::from_millis(700);
const LAST_WORDS_BYTES: usize = 8 << 10;

pub struct Piped {
    /// Whole lines go through a task of their own, so a cancelled request never leaves half of one.
    lines: mpsc::Sender<String>,
    process: Mutex<Option<(Child, Group)>>,
}

pub fn start(
    program: &str,
    args: &[String],
    cwd: Option<&str>,
    env: &BTreeMap<String, String>,
    inbox: &Arc<Inbox>,
) -> Outcome<Arc<Piped>> {
    let mut command = Command::new(program);
    command
        .args(args)
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .envs(env);
    command.current_dir(cwd.unwrap_or(".")).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let cannot_start = |why: String| Failure::new(Kind::Connect, format!("`{program}` cannot be started: {why}"));
    let (mut child, group) = sightline_child::spawn(&mut command).map_err(|error| cannot_start(error.to_string()))?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(cannot_start("it has no pipes".to_owned()));
    };
    let (lines, mut unsent) = mpsc::channel::<String>(64);
    inbox.spawn(async move {
        while let Some(line) = unsent.recv().await
            && stdin.write_all(line.as_bytes()).await.is_ok()
        {}
    });
    let (reader, answers, log) = (inbox.clone(), lines.clone(), tokio::spawn(last_words(stderr)));
    inbox.spawn(async move {
        let failure = match receive(stdout, &reader, answers).await {
            Err(failure) => failure,
            Ok(()) => {
                let said = tokio::time::timeout(GRACE, log).await.ok().and_then(Result::ok).unwrap_or_default();
                Failure::new(Kind::Connect, format!("the process ended. {said}"))
            }
        };
        reader.end(failure);
    });
    Ok(Arc::new(Piped { lines, process: Mutex::new(Some((child, group))) }))
}

async fn receive(stdout: ChildStdout, inbox: &Inbox, answers: mpsc::Sender<String>) -> Outcome<()> {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        match (&mut stdout).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return Ok(()),
            Ok(length) if length > MAX_MESSAGE_BYTES => return Err(Failure::too_large()),
            Ok(_) => {}
        }
        // Many servers print a banner or logs here as well.
        if let Some(answer) = serde_json::from_slice(&line).ok().and_then(|message| inbox.deliver(message)) {
            let _ = answers.try_send(format!("{answer}\n"));
        }
    }
}

/// Keeps stderr drained, and gives its last lines when it closes.
async fn last_words(mut stderr: ChildStderr) -> String {
    let mut log = Vec::with_capacity(2 * LAST_WORDS_BYTES);
    while let Ok(1..) = stderr.read_buf(&mut log).await {
        log.drain(..log.len().saturating_sub(LAST_WORDS_BYTES));
    }
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> =
        log.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with("at ")).collect();
    lines[lines.len().saturating_sub(6)..].join(" ")
}

#[async_trait::async_trait]
impl Transport for Piped {
    async fn send(&self, message: &Value, _: HeaderMap) -> Outcome<()> {
        // If the child has gone, the reader says why.
        let _ = self.lines.send(format!("{message}\n")).await;
        Ok(())
    }

    /// Its stdin is closed by now. Dropping the group kills whatever is left.
    async fn close(&self, _: HeaderMap) {
        let Some((mut child, group)) = self.process.lock().take() else { return };
        if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
            group.terminate();
            let _ = tokio::time::timeout(GRACE, child.wait()).await;
        }
    }
}
