//! A lock between processes that goes with its holder, and that nobody awaits while its holder is stopped.
//!
//! The holder writes its process id into the file and keeps touching it. Ctrl-Z, a debugger and a frozen container all
//! stop that, and so look alike to a waiter.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

const HEARTBEAT: Duration = Duration::from_millis(500);
const STOPPED_AFTER: Duration = Duration::from_secs(5);
/// Lets a holder beat again after the whole machine has slept.
const LEAST_WAIT: Duration = Duration::from_secs(1);

static HELD: Mutex<Vec<Weak<File>>> = Mutex::new(Vec::new());

/// Released when dropped.
pub struct FileLock(Arc<File>);

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error(
        "the Sightline process {0} holds a lock and seems to be stopped, as by Ctrl-Z. \
         Resume it with `fg` or `kill -CONT {0}`, or end it"
    )]
    HolderStopped(String),
    #[error("a lock in the data folder cannot be taken: {0}")]
    Io(#[from] io::Error),
}

impl FileLock {
    pub fn try_acquire(path: &Path) -> io::Result<Option<FileLock>> {
        let file = File::options().create(true).truncate(false).write(true).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            outcome => outcome?,
        }
        // The lock works without the name, as on a full disk.
        let _ = file.write_all_at(format!("{:<10}", std::process::id()).as_bytes(), 0);
        let _ = file.set_modified(SystemTime::now());
        let file = Arc::new(file);
        keep_touching(&file);
        Ok(Some(FileLock(file)))
    }

    /// Polls rather than blocks, so that a waiting request can be cancelled.
    pub async fn acquire(path: &Path) -> Result<FileLock, LockError> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(lock) = FileLock::try_acquire(path)? {
                return Ok(lock);
            }
            let silence = path.metadata()?.modified()?.elapsed().unwrap_or_default();
            if started.elapsed() > LEAST_WAIT && silence > STOPPED_AFTER {
                let holder = std::fs::read_to_string(path)?;
                // Releases before 0.2 neither name themselves nor touch the file.
                if !holder.trim().is_empty() {
                    return Err(LockError::HolderStopped(holder.trim().to_owned()));
                }
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.write_all_at(&[b' '; 10], 0);
        // The heartbeat, or a child between fork and exec, may still have the file open.
        let _ = self.0.unlock();
    }
}

/// On a thread of its own, as a busy runtime is not a stopped one.
fn keep_touching(file: &Arc<File>) {
    static STARTED: Once = Once::new();
    let held = || HELD.lock().unwrap_or_else(PoisonError::into_inner);
    held().push(Arc::downgrade(file));
    STARTED.call_once(|| {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT);
                held().retain(|file| file.upgrade().map(|file| file.set_modified(SystemTime::now())).is_some());
            }
        });
    });
}
