//! How a service learns that a workspace or source is gone, even if it was down at the time.

use std::time::Duration;

use futures::StreamExt;
use sightline_proto::catalog::{self, Removals};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Pending, Status, topics};

use crate::{Bus, Events};

type Forget = Box<dyn Fn(Removals) -> Pending<'static, Result<(), Status>> + Send>;

/// How often the catalog is asked for removals whose event may have been lost.
const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(5);

impl Bus {
    /// Calls `forget` with whatever was removed. The same ids come more than once.
    pub async fn on_removal<F, Done>(&self, forget: F) -> Result<(), Status>
    where
        F: Fn(Removals) -> Done + Send + 'static,
        Done: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let events = self.subscribe(topics::REMOVED).await?;
        self.follow_removals(events, Box::new(move |removals| Box::pin(forget(removals))));
        Ok(())
    }

    fn follow_removals(&self, mut events: Events<Removals>, forget: Forget) {
        let mut catalog = catalog::client(self.channel(&Caller::service("")).within(RETRY_AFTER));
        let stopping = self.stopping();
        self.0.tasks.spawn(async move {
            let mut pause = Duration::ZERO;
            loop {
                let sweep = async {
                    tokio::time::sleep(pause).await;
                    catalog.list_removals(Empty {}).await
                };
                // Events come first, so that a command that removes something and exits leaves nothing behind.
                let removals = tokio::select! {
                    biased;
                    Some(removals) = events.next() => Ok(removals),
                    () = stopping.cancelled() => return,
                    listed = sweep => listed.map(|response| response.into_inner()),
                };
                let outcome = match removals {
                    Ok(removals) if removals == Removals::default() => Ok(()),
                    Ok(removals) => forget(removals).await,
                    Err(error) => Err(error),
                };
                pause = if outcome.is_ok() { SWEEP_EVERY } else { RETRY_AFTER };
            }
        });
    }
}
