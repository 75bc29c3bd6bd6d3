//! The link that a local `serve` prints. Only that process knows it, so a cluster has none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;

const LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Default)]
pub struct OneTimeLink(Arc<Mutex<Option<(String, Instant)>>>);

impl OneTimeLink {
    /// The path that logs its first visitor in as the operator.
    pub fn issue(&self) -> String {
        let code = hex::encode(rand::random::<[u8; 16]>());
        *self.0.lock() = Some((code.clone(), Instant::now()));
        format!("/ui/link?code={code}")
    }

    /// A wrong code does not use the link up.
    pub(super) fn redeem(&self, given: &str) -> bool {
        let taken = self.0.lock().take_if(|(code, _)| code.as_bytes().ct_eq(given.as_bytes()).into());
        taken.is_some_and(|(_, issued)| issued.elapsed() < LIFETIME)
    }
}
