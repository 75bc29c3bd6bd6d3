//! Lets a workspace's queries in a few at a time, in the order in which they came.
//!
//! Under load, calls would otherwise queue again at each service that they pass, so one that passes many would wait
//! many times as long as the rest.

use std::time::{Duration, Instant};

use sightline_bus::Queues;
use sightline_proto::{Status, try_again};

const AT_ONCE: usize = 8;
/// A call that takes longer goes on without its turn, so that slow calls hold up no others.
const TURN: Duration = Duration::from_millis(50);
const QUEUE_LENGTH: usize = 1024;
const RETRY_SECONDS: u64 = 2;

/// By workspace.
pub struct Turns(Queues<String>);

impl Default for Turns {
    fn default() -> Turns {
        Turns(Queues::new(AT_ONCE, QUEUE_LENGTH))
    }
}

impl Turns {
    /// Starts `work` in its turn, telling it how long it waited.
    pub async fn take<F: Future>(
        &self,
        workspace: &str,
        work: impl FnOnce(Duration) -> F,
    ) -> Result<F::Output, Status> {
        let full = || try_again(format_args!("this workspace has too many calls waiting"), RETRY_SECONDS);
        let (arrived, queue) = (Instant::now(), self.0.join(workspace.to_owned()).ok_or_else(full)?);
        let turn = queue.turn().await;
        let mut work = std::pin::pin!(work(arrived.elapsed()));
        if let Ok(outcome) = tokio::time::timeout(TURN, &mut work).await {
            return Ok(outcome);
        }
        drop((turn, queue));
        Ok(work.await)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn endless_calls_delay_their_own_workspace_by_one_turn_and_a_full_queue_refuses() {
        let turns = Turns::default();
        let endless = || Box::pin(turns.take("a", |_| std::future::pending::<()>()));
        let mut running: Vec<_> = (0..AT_ONCE).map(|_| endless()).collect();
        assert!(running.iter_mut().all(|call| call.now_or_never().is_none()));
        assert!(turns.take("b", async |_| ()).now_or_never().is_some());

        let mut next = Box::pin(turns.take("a", async |waited| waited));
        assert!((&mut next).now_or_never().is_none());
        let mut waiting: Vec<_> = (AT_ONCE + 1..QUEUE_LENGTH).map(|_| endless()).collect();
        assert!(waiting.iter_mut().all(|call| call.now_or_never().is_none()));
        assert!(endless().await.unwrap_err().message().ends_with("try again in 2 s"));

        tokio::select! {
            _ = futures::future::join_all(running) => unreachable!(),
            waited = next => assert!(!waited.unwrap().is_zero()),
        }
    }
}
