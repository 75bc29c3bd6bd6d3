//! Runs handlers that compute on threads of their own, so that a slow call stalls no other.
//!
//! A handler stays an ordinary future. Each stretch between two of its awaits runs on a blocking thread, and only those
//! stretches count against its deadline: waiting for a first index is not computing.
//!
//! Each workspace has a queue for each RPC, from which a core's worth of calls run at once. Slow calls thus delay only
//! their like in their own workspace, and the system shares the cores among the queues.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use sightline_proto::{Pending, Status, try_again};
use sightline_settings::{Setting, Settings};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::Queues;

pub const DEADLINE: Setting =
    Setting::new("SIGHTLINE_QUERY_SECONDS", "How long one query may compute. Waiting for an index does not count.")
        .or("60");

/// How many calls a queue holds, those under way included.
const QUEUE_LENGTH: usize = 512;
/// A call that cannot begin within this long is refused.
const QUEUE_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_SECONDS: u64 = 2;

/// A call that has computed for so long lets other threads go first, and then does so again and again. The system
/// would make a short call wait out a whole time slice at each service that it passes.
const FIRST_YIELD: Duration = Duration::from_millis(5);
const NEXT_YIELD: Duration = Duration::from_micros(250);
const CHECKPOINTS_PER_CLOCK_READ: u32 = 8;

struct Stretch {
    is_abandoned: Arc<AtomicBool>,
    yields_at: Cell<Instant>,
    checkpoints: Cell<u32>,
}

tokio::task_local! {
    static STRETCH: Stretch;
}

/// Ends the current call, by unwinding, if its caller has left or its deadline has passed. Call it in long loops that
/// change no shared state. It costs a few nanoseconds, and does nothing outside [`Bus::serve_computing`]'s calls.
///
/// [`Bus::serve_computing`]: crate::Bus::serve_computing
#[inline]
pub fn checkpoint() {
    let is_abandoned = STRETCH.try_with(|stretch| {
        stretch.checkpoints.update(|count| count.wrapping_add(1));
        if stretch.checkpoints.get().is_multiple_of(CHECKPOINTS_PER_CLOCK_READ)
            && Instant::now() > stretch.yields_at.get()
        {
            std::thread::yield_now();
            stretch.yields_at.set(Instant::now() + NEXT_YIELD);
        }
        stretch.is_abandoned.load(Relaxed)
    });
    if is_abandoned.unwrap_or(false) {
        std::panic::resume_unwind(Box::new("the call was abandoned"));
    }
}

pub struct Computing {
    deadline: Duration,
    /// By workspace and RPC.
    queues: Queues<(String, String)>,
}

impl Computing {
    pub fn new(settings: &Settings) -> anyhow::Result<Computing> {
        Ok(Computing {
            deadline: Duration::from_secs(settings.require::<NonZeroU64>(DEADLINE)?.get()),
            queues: Queues::new(
                std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2)),
                QUEUE_LENGTH,
            ),
        })
    }

    /// Dropping the returned future stops `work` at its next await or [`checkpoint`].
    pub async fn run<T: Send + 'static>(
        &self,
        workspace: &str,
        rpc: &str,
        mut work: Pending<'static, T>,
    ) -> Result<T, Status> {
        let queue = self.queues.join((workspace.to_owned(), rpc.to_owned())).ok_or_else(|| overloaded(rpc))?;
        let abandoned = SetOnDrop(Arc::default());
        let woken = Arc::new(Woken(Notify::new()));
        let mut left = self.deadline;
        // Only a call that has not begun is refused, as one that has may be halfway through a change.
        let mut thread = timeout(QUEUE_PATIENCE, queue.turn()).await.map_err(|_| overloaded(rpc))?;
        loop {
            let (is_abandoned, waker) = (abandoned.0.clone(), Waker::from(woken.clone()));
            let started = Instant::now();
            let stretch = tokio::task::spawn_blocking(move || {
                let _thread = thread;
                let yields_at = Cell::new(Instant::now() + FIRST_YIELD);
                let stretch = Stretch { is_abandoned, yields_at, checkpoints: Cell::new(0) };
                match STRETCH.sync_scope(stretch, || work.as_mut().poll(&mut Context::from_waker(&waker))) {
                    Poll::Ready(outcome) => Ok(outcome),
                    Poll::Pending => Err(work),
                }
            });
            let stretch = timeout(left, stretch).await.map_err(|_| self.too_slow(rpc))?;
            match stretch.map_err(|_| crate::dispatch::crashed(rpc))? {
                Ok(outcome) => return Ok(outcome),
                Err(unfinished) => work = unfinished,
            }
            left = left.saturating_sub(started.elapsed());
            woken.0.notified().await;
            thread = queue.turn().await;
        }
    }

    fn too_slow(&self, rpc: &str) -> Status {
        Status::deadline_exceeded(format!(
            "{rpc} was stopped after computing for {:?}; ask for less, or raise {}",
            self.deadline, DEADLINE.name
        ))
    }
}

fn overloaded(rpc: &str) -> Status {
    try_again(format_args!("this workspace has too many calls of {rpc} waiting"), RETRY_SECONDS)
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Woken>) {
        self.0.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use sightline_proto::Code;
    use tokio::sync::mpsc;

    use super::*;

    fn queues(deadline: Duration) -> Arc<Computing> {
        Arc::new(Computing { deadline, queues: Queues::new(1, QUEUE_LENGTH) })
    }

    /// Says when it begins, and closes the channel when it is stopped.
    fn endless(began: mpsc::UnboundedSender<()>) -> Pending<'static, ()> {
        Box::pin(async move {
            let _ = began.send(());
            loop {
                checkpoint();
                std::thread::sleep(Duration::from_millis(1));
            }
        })
    }

    #[tokio::test]
    async fn a_slow_call_delays_only_its_like_and_stops_when_dropped() {
        let queues = queues(Duration::from_secs(600));
        let (began, mut life) = mpsc::unbounded_channel();
        let mut slow = Box::pin(queues.run("a", "Reach", endless(began)));
        assert!((&mut slow).now_or_never().is_none());
        life.recv().await.unwrap();

        assert_eq!(queues.run("b", "Reach", Box::pin(async { 1 })).await.unwrap(), 1);
        assert_eq!(queues.run("a", "FindNode", Box::pin(async { 2 })).await.unwrap(), 2);

        let mut waiting: Vec<_> =
            (1..QUEUE_LENGTH).map(|_| Box::pin(queues.run("a", "Reach", Box::pin(async {})))).collect();
        assert!(waiting.iter_mut().all(|call| call.now_or_never().is_none()));
        let refusal = queues.run("a", "Reach", Box::pin(async {})).await.unwrap_err();
        assert_eq!(refusal.code(), Code::ResourceExhausted);
        assert!(refusal.message().ends_with("try again in 2 s"), "{refusal}");

        drop(slow);
        assert_eq!(life.recv().await, None);
        futures::future::try_join_all(waiting).await.unwrap();
    }

    #[tokio::test]
    async fn the_deadline_counts_computing_and_not_waiting() {
        let queues = queues(Duration::from_secs(1));
        let (began, mut life) = mpsc::unbounded_channel();
        let (computing, waiting) = tokio::join!(
            queues.run("a", "Reach", endless(began)),
            queues.run("a", "Load", Box::pin(tokio::time::sleep(Duration::from_millis(1500)))),
        );
        assert_eq!(computing.unwrap_err().code(), Code::DeadlineExceeded);
        waiting.unwrap();
        while life.recv().await.is_some() {}
    }
}
