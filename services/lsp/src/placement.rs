//! Finds the replica that holds a session, or should. Nothing is stored: the replicas are asked.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use sightline_bus::Bus;
use sightline_proto::lsp::{Presence, RollCall};

use crate::Result;
use crate::pool::Pool;

const ROLL_TOPIC: &str = "lsp.roll";
/// How long replicas have to answer. It is waited out only when no replica holds the session.
const ROLL_PATIENCE: Duration = Duration::from_millis(400);
const MAX_REMEMBERED: usize = 4096;

pub struct Placement {
    bus: Bus,
    /// Only hints: a replica refuses a session that it no longer holds.
    holders: Mutex<HashMap<String, String>>,
}

impl Placement {
    pub async fn start(bus: &Bus, pool: &Arc<Pool>) -> Result<Placement> {
        let pool = pool.clone();
        bus.on(ROLL_TOPIC, move |call: RollCall| {
            let presence = Presence { instance: pool.bus.instance().to_owned(), holds: pool.holds(&call.session) };
            let bus = pool.bus.clone();
            async move {
                bus.publish(&call.reply_topic, &presence).await;
                Ok(())
            }
        })
        .await?;
        Ok(Placement { bus: bus.clone(), holders: Mutex::default() })
    }

    pub fn last_known(&self, session: &str) -> Option<String> {
        self.holders.lock().get(session).cloned()
    }

    /// The holder, or else the replica that every asker would pick, so that two first calls make one session.
    pub async fn call_roll(&self, session: &str) -> Result<String> {
        let reply_topic = format!("lsp.present.{}", uuid::Uuid::new_v4().simple());
        let replies = self.bus.subscribe::<Presence>(&reply_topic).await?;
        self.bus.publish(ROLL_TOPIC, &RollCall { session: session.to_owned(), reply_topic }).await;
        let mut replies = std::pin::pin!(replies.take_until(tokio::time::sleep(ROLL_PATIENCE)));
        let weight = |instance: &str| *blake3::hash(format!("{instance}/{session}").as_bytes()).as_bytes();
        let mut chosen = self.bus.instance().to_owned();
        while let Some(Presence { instance, holds }) = replies.next().await {
            if holds || weight(&instance) > weight(&chosen) {
                chosen = instance;
            }
            if holds {
                break;
            }
        }
        let mut holders = self.holders.lock();
        if holders.len() >= MAX_REMEMBERED {
            holders.clear();
        }
        holders.insert(session.to_owned(), chosen.clone());
        Ok(chosen)
    }
}
