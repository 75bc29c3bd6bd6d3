//! A stream outlives the request that opened it, so its token is checked again from time to time.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use http::request::Parts;

use crate::Gateway;
use crate::http::Authenticated;

const CHECK_EVERY: Duration = Duration::from_secs(30);

/// The head of the request that let a caller in.
#[derive(Clone)]
pub(crate) struct Admission(pub Arc<Parts>);

impl Admission {
    /// Completes once the token is refused, or the process is stopping.
    pub async fn lapsed(self, gateway: Gateway) {
        let refused = async {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                let outcome = Authenticated::from_request_parts(&mut Parts::clone(&self.0), &gateway).await;
                if outcome.is_err_and(|error| error.status.is_client_error()) {
                    return;
                }
            }
        };
        gateway.bus.stopping().run_until_cancelled(refused).await;
    }
}
