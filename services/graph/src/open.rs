//! Finds the graph that a request means.

use std::sync::Arc;

use sightline_proto::catalog::{Source, SourceSelector};
use sightline_proto::graph::{Basis, Selector};
use sightline_proto::{Caller, Status};

use crate::json::Loaded;
use crate::live::{Live, LiveGuard};
use crate::model::{Evidence, View};
use crate::query::Cursor;
use crate::{GraphService, Result};

pub struct Opened {
    pub content: Content,
    pub basis: Basis,
}

pub enum Content {
    Live { live: LiveGuard, evidence: Arc<Evidence> },
    File(Arc<Loaded>),
}

impl Opened {
    pub fn view(&self) -> View<'_> {
        match &self.content {
            Content::Live { live, evidence } => View { graph: &live.index.graph, evidence },
            Content::File(loaded) => loaded.view(),
        }
    }

    /// The content hash of a file of the live index.
    pub fn hash_of(&self, path: &str) -> Option<&String> {
        let Content::Live { live, .. } = &self.content else { return None };
        Some(&live.index.project.get(live.index.project.find(path)?).hash)
    }

    pub fn live(&self) -> Result<&Live> {
        match &self.content {
            Content::Live { live, .. } => Ok(live),
            Content::File(_) => Err(Status::invalid_argument("this needs the live index; leave out `graph_path`")),
        }
    }

    /// The cursor of the page that starts at `offset`, if there is one.
    pub fn cursor_at(&self, offset: usize, total: usize) -> Option<String> {
        Some(Cursor::default().at(self.basis.revision.unwrap_or(0)).after(offset, total)?.to_string())
    }
}

pub fn source_selector(selector: &Selector) -> SourceSelector {
    SourceSelector { source_name: selector.source_name.clone(), project_root: selector.project_root.clone() }
}

impl GraphService {
    pub async fn open(&self, caller: &Caller, selector: Option<Selector>, cursor: Cursor) -> Result<Opened> {
        let selector = selector.unwrap_or_default();
        if !selector.graph_path.is_empty() {
            if !selector.trace.is_empty() {
                return Err(Status::invalid_argument(
                    "`trace` names an overlay on the live index, not on a graph file; give only one",
                ));
            }
            let loaded = self.load_file(caller, &selector.graph_path).await?;
            return Ok(Opened {
                basis: Basis { warnings: loaded.warnings.clone(), ..Basis::default() },
                content: Content::File(loaded),
            });
        }
        let source = self.resolve_source(caller, &selector).await?;
        let id = source.id.clone();
        let mut opened = self.open_source(source, cursor).await?;
        if !selector.trace.is_empty() {
            let (overlay, dropped) = self.evidence_of(&id, &selector.trace, &opened).await?;
            opened.basis.warnings.extend(dropped);
            if let Content::Live { evidence, .. } = &mut opened.content {
                *evidence = Arc::new(overlay);
            }
        }
        Ok(opened)
    }

    pub async fn resolve_source(&self, caller: &Caller, selector: &Selector) -> Result<Source> {
        self.bus.resolve(caller, source_selector(selector)).await
    }

    pub async fn open_source(&self, source: Source, cursor: Cursor) -> Result<Opened> {
        let live = if cursor.revision == 0 {
            self.current(&source).await?
        } else {
            self.pinned(&source, cursor.revision).await?
        };
        let warnings = source.stale.iter().map(|cause| format!("the index is stale: {cause}")).collect();
        let basis = Basis { source: Some(source.name), revision: Some(live.revision), warnings };
        Ok(Opened { content: Content::Live { live, evidence: Arc::default() }, basis })
    }
}
