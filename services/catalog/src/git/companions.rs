//! Files that nearly always change together, by a checkout's recent commits.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sightline_proto::Caller;
use sightline_proto::catalog::{Companion, Companions, CompanionsRequest};
use tokio::sync::SetOnce;

use super::checkout::Checkout;
use super::history::checkout_of;
use crate::{Catalog, Result};

/// A commit of more files is a merge, a move or a reformatting.
const MAX_FILES_IN_COMMIT: usize = 30;
const MIN_TOGETHER: u32 = 5;
const MIN_PERCENT: u32 = 80;
const MAX_COMPANIONS: usize = 10;
/// An answer goes without history that takes longer than this to read. A later one has it.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct History {
    commits: Vec<Vec<String>>,
    /// By path: positions in `commits`.
    touching: HashMap<String, Vec<usize>>,
}

/// Set once it has been read.
type Pending = Arc<SetOnce<History>>;

/// By source: a commit, and the history up to it.
#[derive(Default)]
pub struct Histories(Mutex<HashMap<String, (String, Pending)>>);

impl Histories {
    /// Starts to read it in the background, once for each commit.
    fn at(&self, source: &str, checkout: Checkout, commit: String) -> Pending {
        let mut known = self.0.lock();
        if let Some((_, history)) = known.get(source).filter(|(at, _)| *at == commit) {
            return history.clone();
        }
        let history = Arc::new(SetOnce::new());
        known.insert(source.to_owned(), (commit.clone(), history.clone()));
        let slot = history.clone();
        tokio::spawn(async move { _ = slot.set(History::read(&checkout, &commit).await) });
        history
    }
}

impl History {
    async fn read(checkout: &Checkout, commit: &str) -> History {
        let options =
            "log --max-count=1000 --no-merges --no-renames --no-show-signature --relative --name-only -z --format=%x01";
        let arguments: Vec<&str> = options.split(' ').chain([commit, "--"]).collect();
        History::parse(&checkout.ask(&arguments).await.unwrap_or_default())
    }

    fn parse(log: &str) -> History {
        let mut history = History::default();
        for commit in log.split('\u{1}') {
            let paths = commit.split('\0').map(|path| path.trim_start_matches('\n')).filter(|path| !path.is_empty());
            let paths: Vec<String> = paths.map(str::to_owned).collect();
            if paths.len() <= MAX_FILES_IN_COMMIT {
                paths
                    .iter()
                    .for_each(|path| history.touching.entry(path.clone()).or_default().push(history.commits.len()));
                history.commits.push(paths);
            }
        }
        history
    }

    /// The surest first, each once.
    fn companions(&self, changed: &[String]) -> Vec<Companion> {
        let mut found = Vec::new();
        for (path, commits) in changed.iter().filter_map(|path| self.touching.get_key_value(path)) {
            let mut counts = BTreeMap::<&String, u32>::new();
            commits
                .iter()
                .flat_map(|commit| &self.commits[*commit])
                .for_each(|file| *counts.entry(file).or_default() += 1);
            let commits = commits.len() as u32;
            counts.retain(|file, together| {
                *together >= MIN_TOGETHER && *together * 100 >= commits * MIN_PERCENT && !changed.contains(file)
            });
            found.extend(counts.into_iter().map(|(file, together)| Companion {
                file: file.clone(),
                changes_with: path.clone(),
                together,
                commits,
            }));
        }
        found.sort_by_key(|it| std::cmp::Reverse((it.together * 100 / it.commits, it.together)));
        let mut seen = std::collections::HashSet::new();
        found.retain(|it| seen.insert(it.file.clone()));
        found
    }
}

impl Catalog {
    pub async fn find_companions(&self, caller: &Caller, request: CompanionsRequest) -> Result<Companions> {
        let source = self.record(&caller.workspace, &request.source).await?.source;
        let Some(checkout) = checkout_of(&source) else { return Ok(Companions::default()) };
        let Some(commit) = checkout.commit("HEAD").await else { return Ok(Companions::default()) };
        let root = checkout.root.clone();
        let history = self.histories.at(&source.id, checkout, commit);
        let Ok(history) = tokio::time::timeout(PATIENCE, history.wait()).await else {
            return Ok(Companions::default());
        };
        let present = history.companions(&request.paths).into_iter().filter(|it| root.join(&it.file).exists());
        Ok(Companions { companions: present.take(MAX_COMPANIONS).collect() })
    }
}
