//! Entries for the catalog's audit log.

use sightline_proto::Caller;
use sightline_proto::catalog::{self, AuditEntry};

use crate::Bus;

/// An action under way. If it is dropped unfinished it is logged as `cancelled`, since it may have taken effect.
pub struct Audit {
    bus: Bus,
    caller: Caller,
    entry: Option<AuditEntry>,
}

impl Bus {
    /// `target` is what is acted on: never a secret, nor the content of an argument.
    pub fn audit(&self, caller: &Caller, action: &str, target: &str) -> Audit {
        let entry = AuditEntry { action: action.to_owned(), target: target.to_owned(), ..AuditEntry::default() };
        Audit { bus: self.clone(), caller: caller.elevated(), entry: Some(entry) }
    }
}

impl Audit {
    /// `outcome` is `ok` or an error code.
    pub async fn finish(mut self, outcome: &str) {
        self.write(outcome).await;
    }

    fn write(&mut self, outcome: &str) -> impl Future<Output = ()> + use<> {
        let (mut catalog, Caller { subject, workspace, .. }) =
            (catalog::client(self.bus.channel(&self.caller)), self.caller.clone());
        let entry = AuditEntry { outcome: outcome.to_owned(), ..self.entry.take().unwrap_or_default() };
        async move {
            let AuditEntry { action, target, outcome, .. } = entry.clone();
            tracing::info!(workspace, subject, action, on = target, outcome, "audit");
            if let Err(error) = catalog.record_audit(entry).await {
                tracing::error!(workspace, subject, action, error = error.message(), "an audit entry was not stored");
            }
        }
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        if self.entry.is_some() {
            let write = self.write("cancelled");
            self.bus.spawn(write);
        }
    }
}
