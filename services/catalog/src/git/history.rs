//! What git knows of a source's past.

use std::collections::BTreeSet;
use std::path::Path;

use sightline_files::SourcePath;
use sightline_proto::Caller;
use sightline_proto::catalog::{Authors, AuthorsRequest, RepositoryPath, Source, SourceSelector};

use super::checkout::Checkout;
use crate::sources::FOLDER;
use crate::{Catalog, Result};

const MAX_AUTHORS: usize = 3;

pub(super) fn checkout_of(source: &Source) -> Option<Checkout> {
    (source.kind == FOLDER).then(|| Checkout::around(Path::new(&source.location)))?
}

impl Catalog {
    pub async fn locate_in_repository(&self, caller: &Caller, selector: SourceSelector) -> Result<RepositoryPath> {
        let source = self.select(caller, &selector).await?.source;
        Ok(RepositoryPath { folder: checkout_of(&source).map(|checkout| checkout.prefix()).unwrap_or_default() })
    }

    pub async fn recent_authors(&self, caller: &Caller, request: AuthorsRequest) -> Result<Authors> {
        let source = self.record(&caller.workspace, &request.source).await?.source;
        let paths: Vec<&str> =
            request.paths.iter().map(String::as_str).filter(|path| SourcePath::new(path).is_ok()).collect();
        let Some(checkout) = checkout_of(&source) else {
            return Ok(Authors { lacks_history: true, ..Authors::default() });
        };
        if paths.is_empty() {
            return Ok(Authors::default());
        }
        let options =
            ["log", "--max-count=20", "--no-merges", "--no-show-signature", "--no-follow", "--format=%an", "--"];
        // A repository with no commit has no authors.
        let log = checkout.ask(&[&options[..], &paths].concat()).await.unwrap_or_default();
        let mut names: Vec<&str> = log.lines().collect::<BTreeSet<_>>().into_iter().collect();
        names.sort_by_key(|name| std::cmp::Reverse(log.lines().filter(|line| line == name).count()));
        Ok(Authors { names: names.into_iter().take(MAX_AUTHORS).map(str::to_owned).collect(), lacks_history: false })
    }
}
