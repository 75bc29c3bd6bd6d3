//! The caller over stdio: this machine's user, in the workspace of the folder they work in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::{Peer, RoleServer};
use sightline_bus::Bus;
use sightline_proto::catalog::{self, OpenFolderRequest};
use sightline_proto::{Caller, OrInternal, Status};
use tokio::sync::OnceCell;

use crate::tool::Results;
use crate::toolsets::Selection;

const ROOTS_PATIENCE: Duration = Duration::from_secs(3);

/// This machine's user, with `folder` as the default source.
pub async fn local_caller(bus: &Bus, folder: &Path, watch: bool) -> Result<Caller, Status> {
    let path = std::path::absolute(folder).or_internal("find the folder")?.to_string_lossy().into_owned();
    let mut catalog = catalog::client(bus.channel(&Caller::machine_user("")));
    let source = catalog.open_folder(OpenFolderRequest { path, watch }).await?.into_inner();
    // A command that runs only the catalog leaves this to one that runs everything.
    if (bus.is_clustered() || bus.serves("knowledge"))
        && let Err(error) = Box::pin(crate::workspaces::absorb_predecessors(bus, &source.workspace)).await
    {
        tracing::warn!(error = error.message(), "this folder's earlier workspace was not merged in");
    }
    Ok(Caller { source: source.id, ..Caller::machine_user(&source.workspace) })
}

pub struct LocalUser {
    pub(super) toolsets: Selection,
    pub(super) results: Option<Results>,
    caller: OnceCell<Caller>,
    /// Set once logs and updates are being passed on.
    pub(super) relaying: OnceCell<()>,
}

impl LocalUser {
    /// Without a `caller`, the folder is the client's first root, or else the working folder.
    pub fn new(caller: Option<Caller>, toolsets: Selection) -> LocalUser {
        LocalUser { toolsets, results: None, caller: OnceCell::new_with(caller), relaying: OnceCell::new() }
    }

    /// With none, the client's name decides.
    pub fn with_results(self, results: Option<Results>) -> LocalUser {
        LocalUser { results, ..self }
    }

    pub(super) async fn caller(&self, bus: &Bus, peer: &Peer<RoleServer>) -> Result<Caller, Status> {
        let open = async || {
            let folder = first_root(peer).await.unwrap_or_else(|| ".".into());
            match local_caller(bus, &folder, true).await {
                // Desktop clients start in the home or root folder. Tools that name their own folder still work.
                Err(refusal) if refusal.code() == sightline_proto::Code::FailedPrecondition => {
                    homeless(bus, &folder).await
                }
                opened => opened,
            }
        };
        self.caller.get_or_try_init(open).await.cloned()
    }
}

/// A caller whose default source is a folder that cannot be indexed, so that using it gives the reason.
async fn homeless(bus: &Bus, folder: &Path) -> Result<Caller, Status> {
    let mut catalog = catalog::client(bus.channel(&Caller::service("")));
    let workspace = catalog.find_workspace(catalog::WorkspaceName { name: "default".to_owned() }).await?.into_inner();
    let source = std::path::absolute(folder).or_internal("find the folder")?.to_string_lossy().into_owned();
    Ok(Caller { source, ..Caller::machine_user(&workspace.id) })
}

#[expect(deprecated, reason = "clients that use the handshake still offer roots")]
async fn first_root(peer: &Peer<RoleServer>) -> Option<PathBuf> {
    peer.peer_info()?.capabilities.roots.as_ref()?;
    let roots = tokio::time::timeout(ROOTS_PATIENCE, peer.list_roots()).await.ok()?.ok()?.roots;
    roots.iter().find_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok())
}
