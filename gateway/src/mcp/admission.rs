//! A stream outlives the request that opened it, so its token is checked again from time to time.

use std::time::Duration;

use sightline_proto::Code;

use crate::Gateway;
use crate::access::authenticate;

const CHECK_EVERY: Duration = Duration::from_secs(5);

/// What let a caller in.
#[derive(Clone)]
pub(crate) struct Admission {
    pub token: String,
    pub workspace: Option<String>,
}

impl Admission {
    /// Completes once the token is refused, or the process is stopping.
    pub async fn lapsed(self, gateway: Gateway) {
        let refused = async {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                let code = authenticate(&gateway, &self.token, self.workspace.as_deref())
                    .await
                    .err()
                    .map(|error| error.code());
                if matches!(code, Some(Code::Unauthenticated | Code::PermissionDenied | Code::NotFound)) {
                    return;
                }
            }
        };
        gateway.draining.run_until_cancelled(refused).await;
    }
}
