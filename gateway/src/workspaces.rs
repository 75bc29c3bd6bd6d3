//! Merges one workspace into another. Each service moves what it owns, and every step can be repeated, so a merge that
//! is interrupted is finished by the next.

use std::collections::BTreeMap;

use serde_json::Value;
use sightline_bus::Bus;
use sightline_proto::catalog::{self, BeginMergeRequest, FinishMergeRequest, Workspace};
use sightline_proto::common::Empty;
use sightline_proto::graph::Selector;
use sightline_proto::knowledge::{self, Bundle};
use sightline_proto::registry::{self, Successor};
use sightline_proto::{Caller, Code, OrInternal, Status, lineai, overlay};

/// Gives what could not be moved. If there is any, `from` stays to hold it, but no folder leads there any more.
pub async fn merge(bus: &Bus, from: &Workspace, into: &str) -> Result<Vec<&'static str>, Status> {
    let (old, new) = (bus.channel(&Caller::machine_user(&from.id)), bus.channel(&Caller::machine_user(into)));
    let mut catalog = catalog::client(old.clone());
    let request = BeginMergeRequest { from: from.id.clone(), into: into.to_owned() };
    let names = catalog.begin_merge(request).await?.into_inner().names;
    let bundle = knowledge::client(old.clone()).export_all(Empty {}).await?.into_inner();
    knowledge::client(new).import_all(with_source_names(&bundle, &names)?).await?;
    registry::client(old.clone()).hand_over(Successor { workspace: into.to_owned() }).await?;

    let mut left = Vec::new();
    // A token must not come to open more than it was made for.
    if catalog.list_tokens(Empty {}).await?.get_ref().tokens.iter().any(|token| token.revoked_at.is_none()) {
        left.push("tokens");
    }
    match lineai::client(old.clone()).get_host(Empty {}).await {
        Ok(_) => left.push("a Lineai host"),
        Err(error) if error.code() == Code::NotFound => {}
        Err(error) => return Err(error),
    }
    // The sources that are still here are those that `into` has too.
    for source in
        catalog.list_sources(Empty {}).await?.into_inner().sources.into_iter().filter(|source| source.revision > 0)
    {
        let selector = Selector { source_name: source.id, ..Selector::default() };
        if !overlay::client(old.clone()).list_traces(selector).await?.get_ref().traces.is_empty() {
            left.push("runtime traces");
            break;
        }
    }
    catalog.finish_merge(FinishMergeRequest { from: from.id.clone(), keep: !left.is_empty() }).await?;
    Ok(left)
}

fn with_source_names(bundle: &Bundle, names: &BTreeMap<String, String>) -> Result<Bundle, Status> {
    let mut contents: Value = serde_json::from_slice(&bundle.json).or_internal("read the export")?;
    for decision in contents["decisions"].as_array_mut().into_iter().flatten() {
        if let Some(name) = decision["source"].as_str().and_then(|name| names.get(name)) {
            decision["source"] = name.as_str().into();
        }
    }
    Ok(Bundle { json: contents.to_string().into_bytes() })
}

/// Merges in the workspaces that `into` has taken the place of.
pub async fn absorb_predecessors(bus: &Bus, into: &str) -> Result<(), Status> {
    let all = catalog::client(bus.channel(&Caller::machine_user(""))).list_workspaces(Empty {}).await?.into_inner();
    for former in all.workspaces.iter().filter(|workspace| workspace.successor.as_deref() == Some(into)) {
        let left = merge(bus, former, into).await?;
        if !left.is_empty() {
            tracing::warn!(
                "the workspace `{}` was merged into this one, and stays for its {}",
                former.name,
                left.join(", ")
            );
        }
    }
    Ok(())
}
