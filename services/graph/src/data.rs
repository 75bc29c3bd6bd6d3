//! Edges to tables and columns. Each is one node for the whole source, so these need no other file.

use sightline_syntax::facts::APPLICATION;

use crate::link::{Link, Links, SourceFile};
use crate::model::{NodeKey, Resolution};

pub fn with_tables(file: &SourceFile, mut links: Links) -> Links {
    for (site, kind, mut datum) in file.facts.touches() {
        if datum.table.contains(APPLICATION) {
            let mut folders = file.path.rsplit('/').skip(1).filter(|folder| *folder != "models");
            let Some(application) = folders.next().filter(|folder| *folder != "migrations") else { continue };
            datum.table = datum.table.replace(APPLICATION, &application.to_lowercase());
        }
        let id = datum.to_string();
        links.edges.push(Link {
            from: file.node(site.owner),
            to: NodeKey::of(&id),
            kind,
            resolution: Resolution::Declaration,
            line: site.line,
        });
        links.externals.push(id);
    }
    links.externals.sort_unstable();
    links.externals.dedup();
    links
}
