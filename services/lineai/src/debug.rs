//! The files of `LINEAI_DEBUG_MODE`. They are private to the user, and failing to write one never fails a call.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use sightline_proto::Caller;

use crate::model::{Impact, Node};

/// Properties that repeat the node's own fields or only matter to the scanner.
const NOISE: [&str; 13] = [
    "id",
    "name",
    "identity",
    "shortName",
    "agentIds",
    "sourceScanContextIds",
    "scanContextId",
    "isScanRoot",
    "transitiveSourceNodeId",
    "dataSourceId",
    "materializedViewId",
    "statistics.impactScore",
    "lineai.quality.impactScore",
];

/// The folders to write in, outermost first. There are none when debugging is off.
pub struct DebugFiles(Vec<PathBuf>);

impl DebugFiles {
    pub fn new(enabled: bool, caller: &Caller) -> DebugFiles {
        let shared = std::env::temp_dir().join("lineai-mcp-server");
        DebugFiles(match (enabled, caller.local) {
            (false, _) => Vec::new(),
            (true, true) => vec![shared],
            (true, false) => vec![shared.clone(), shared.join(safe_name(&caller.workspace))],
        })
    }

    pub async fn timed<T>(&self, operation: String, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let outcome = work.await;
        self.write(|folder| {
            let (now, seconds) = (jiff::ZonedDateTime::now().strftime("%F %T"), started.elapsed().as_secs_f64());
            let line = format!("{now} - {} took {seconds:.4} seconds\n", operation.replace(char::is_control, " "));
            let mut options = File::options();
            options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
            options.open(folder.join("timing_log.txt"))?.write_all(line.as_bytes())
        });
        outcome
    }

    pub fn dump(&self, name: &str, impact: &Impact) {
        self.write(|folder| {
            let mut body = impact.body.clone().unwrap_or_default();
            let nodes = body.pointer_mut("/data/nodes").and_then(|nodes| nodes.as_array_mut()).into_iter().flatten();
            for node in nodes.filter(|node| Node::read(node).is_some_and(|node| node.unresolved.is_none())) {
                if let Some(properties) = node["properties"].as_object_mut() {
                    properties.retain(|key, _| !NOISE.contains(&key.as_str()));
                }
            }
            body.sort_all_objects();
            let mut text = Vec::new();
            body.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&text)?;
            file.persist(folder.join(format!("impact_data_{}.json", safe_name(name))))?;
            Ok(())
        });
    }

    fn write(&self, write: impl FnOnce(&Path) -> io::Result<()>) {
        let Some(folder) = self.0.last() else { return };
        if let Err(error) = self.0.iter().try_for_each(|folder| make_private(folder)).and_then(|()| write(folder)) {
            tracing::warn!(%error, folder = %folder.display(), "a Lineai debug file was not written");
        }
    }
}

/// The temporary folder is shared, so someone else may have put a folder or a link there first.
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    if !found.is_dir() || found.uid() != unsafe { libc::geteuid() } {
        return Err(io::Error::other("it is a link, or belongs to another user"));
    }
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

fn safe_name(name: &str) -> String {
    let safe = name.replace(|character: char| !character.is_alphanumeric() && character != '-', "_");
    safe[..safe.floor_char_boundary(200)].to_owned()
}
