//! Finds the source that a request means, asking the catalog once for a whole tool call.

use sightline_proto::catalog::{self, Source, SourceSelector};
use sightline_proto::{Caller, Status};

use crate::Bus;

impl Bus {
    /// The source, brought up to date; or as it was resolved before, if the caller is [`Caller::pinned_to`] it.
    pub async fn resolve(&self, caller: &Caller, selector: SourceSelector) -> Result<Source, Status> {
        let is_named = |source: &Source| [&source.id, &source.name].contains(&&selector.source_name);
        match caller.pinned().filter(is_named) {
            Some(source) => Ok(source),
            None => Ok(catalog::client(self.channel(caller)).resolve(selector).await?.into_inner()),
        }
    }
}
