//! Where graph.json lives: a file for this machine's user, and a name in the workspace for a remote caller.

use std::io::{BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use sightline_proto::{Caller, OrInternal, Status};
use sightline_store::params;

use super::{Loaded, describe_edge, describe_node};
use crate::code::Texts;
use crate::model::{Node, Side, View};
use crate::{GraphService, Result};

/// What a graph's name may take of the workspace's store.
const MAX_NAME_BYTES: usize = 512;
const MAX_NAMED_GRAPHS: u64 = 200;

impl GraphService {
    /// A graph is cached under its file's stamp or its content's hash, so a replaced one is read again.
    pub async fn load_file(&self, caller: &Caller, name: &str) -> Result<Arc<Loaded>> {
        let missing = |cause: String| {
            Status::not_found(format!(
                "there is no graph `{name}`: {cause}; build_graph makes one, or leave out `graph_path`"
            ))
        };
        let named = params![&caller.workspace, name];
        let version = if caller.local {
            let about = std::fs::metadata(name).map_err(|error| missing(error.kind().to_string()))?;
            if !about.is_file() {
                return Err(missing("it is not a file".to_owned()));
            }
            format!("{name} {} {} {}.{}", about.len(), about.ino(), about.ctime(), about.ctime_nsec())
        } else {
            let row = self
                .db
                .first("SELECT hash FROM named_graphs WHERE workspace = $1 AND name = $2", named.clone())
                .await?;
            row.ok_or_else(|| missing("the workspace stores none by that name".to_owned()))?.get(0)?
        };
        let key = (caller.workspace.clone(), version);
        if let Some(loaded) = self.files.get(&key) {
            return Ok(loaded);
        }
        let bytes = if caller.local {
            tokio::fs::read(name).await.map_err(|error| missing(error.kind().to_string()))?
        } else {
            let row = self.db.first("SELECT data FROM named_graphs WHERE workspace = $1 AND name = $2", named).await?;
            let packed: Vec<u8> = row.ok_or_else(|| missing("it was just removed".to_owned()))?.get(0)?;
            lz4_flex::decompress_size_prepended(&packed).or_internal("unpack the graph")?
        };
        let parsed = tokio::task::spawn_blocking(move || Loaded::parse(&bytes)).await.or_internal("read the graph")?;
        let loaded =
            parsed.map_err(|cause| Status::invalid_argument(format!("`{name}` is not a valid graph: {cause}")))?;
        Ok(self.files.get_or_insert_with(key, || Arc::new(loaded)))
    }

    /// Replaces the graph called `name`, all at once.
    pub async fn save_file(&self, caller: &Caller, name: &str, view: View<'_>) -> Result<()> {
        let texts = self.texts(&caller.workspace, view.graph.nodes()).await?;
        if caller.local {
            let written =
                tokio::task::block_in_place(|| replace_file(Path::new(name), |file| write(view, &texts, file)));
            return written
                .map_err(|error| Status::failed_precondition(format!("cannot write {name}: {}", error.kind())));
        }
        let others = "SELECT COUNT(*) FROM named_graphs WHERE workspace = $1 AND name <> $2";
        let others =
            self.db.first(others, params![&caller.workspace, name]).await?.map_or(Ok(0), |row| row.unsigned(0))?;
        if name.len() > MAX_NAME_BYTES || others >= MAX_NAMED_GRAPHS {
            let limits =
                format!("a workspace stores {MAX_NAMED_GRAPHS} graphs, under names of up to {MAX_NAME_BYTES} bytes");
            return Err(Status::resource_exhausted(format!("{limits}; reuse a name")));
        }
        let (hash, packed) = tokio::task::block_in_place(|| {
            let mut bytes = Vec::new();
            write(view, &texts, &mut bytes)
                .map(|()| (blake3::hash(&bytes).to_string(), lz4_flex::compress_prepend_size(&bytes)))
        })
        .or_internal("write the graph")?;
        let store = "INSERT INTO named_graphs VALUES ($1, $2, $3, $4) ON CONFLICT (workspace, name) DO UPDATE SET hash = $3, data = $4";
        self.db.execute(store, params![&caller.workspace, name, hash, packed]).await?;
        Ok(())
    }
}

fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    let file = builder
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    fill(&mut writer)?;
    writer.into_inner()?.persist(path)?;
    Ok(())
}

/// One node or edge to a line, in an order that depends on the graph alone.
fn write(view: View<'_>, texts: &Texts, out: &mut dyn Write) -> std::io::Result<()> {
    let mut nodes: Vec<&Node> = view.graph.nodes().collect();
    nodes.sort_unstable_by_key(|node| node.position());
    out.write_all(b"{\"nodes\": [")?;
    write_items(out, nodes.iter().map(|node| describe_node(node, texts.code(node).to_owned(), view.gaps(node.key))))?;
    out.write_all(b"\n], \"edges\": [")?;
    write_items(
        out,
        nodes.iter().flat_map(|node| view.edges(node.key, Side::Out, |_| true)).map(|edge| describe_edge(view, &edge)),
    )?;
    out.write_all(b"\n]}\n")
}

fn write_items(out: &mut dyn Write, items: impl Iterator<Item = impl serde::Serialize>) -> std::io::Result<()> {
    for (index, item) in items.enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        out.write_all(&serde_json::to_vec(&item)?)?;
    }
    Ok(())
}
