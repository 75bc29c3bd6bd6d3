//! Push webhooks. A delivery only says "fetch now", so its body is never read beyond checking the signature.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use sightline_proto::catalog::{WebhookDelivery, WorkspaceName};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Code, Status};
use subtle::ConstantTimeEq;

use crate::sources::GIT;
use crate::{Catalog, Result};

impl Catalog {
    pub async fn webhook(&self, caller: &Caller, delivery: WebhookDelivery) -> Result<Empty> {
        // One answer for every refusal, so that it does not tell which sources exist.
        let refusal = || Status::unauthenticated("the delivery is not signed with this source's webhook secret");
        let hide = |error: Status| if error.code() == Code::NotFound { refusal() } else { error };
        let workspace =
            self.find_workspace(caller, WorkspaceName { name: delivery.workspace.clone() }).await.map_err(hide)?;
        let source = self.record(&workspace.id, &delivery.source).await.map_err(hide)?.source;
        if source.kind != GIT || !is_authentic(&delivery, &self.secrets_of(&source).await?.0.webhook) {
            return Err(refusal());
        }
        self.refresh_in_background(source);
        Ok(Empty {})
    }
}

fn is_authentic(delivery: &WebhookDelivery, secret: &str) -> bool {
    let signature = delivery.signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    match signature.zip(Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()) {
        Some((signature, mac)) => mac.chain_update(&delivery.body).verify_slice(&signature).is_ok(),
        None => delivery.token.as_bytes().ct_eq(secret.as_bytes()).into(),
    }
}
