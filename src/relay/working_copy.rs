//! Keeps a folder pushed as the caller's personal source. Files that the team's sources have are not sent again, and
//! share their facts and vectors.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use reqwest::Method;
use serde_json::Value;
use sightline_catalog::{Admission, POLL_FOLDERS, WatchedTree, short_name};
use sightline_proto::catalog::{Manifest, Source};
use sightline_settings::Settings;

use super::Options;
use super::diff::git;
use crate::remote::Remote;
use crate::terminal::describe;

/// Lets a burst of saves become one push.
const SETTLE: Duration = Duration::from_millis(300);
/// The endpoint removes a personal source that is not pushed to.
const RENEW_EVERY: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Which source answers now.
#[derive(Clone, Default)]
pub struct View {
    pub source: Option<String>,
    pub is_own: bool,
    pub warning: Option<String>,
}

pub struct WorkingCopy {
    remote: Arc<Remote>,
    settings: Settings,
    /// None if pushing is switched off.
    tree: Option<Result<WatchedTree>>,
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The team's source that the folder is a copy of.
    twin: Option<String>,
    name: Option<String>,
    view: View,
    /// None if the endpoint may lack something.
    pushed_at: Option<Instant>,
    failed_at: Option<Instant>,
}

impl WorkingCopy {
    pub fn follow(remote: Arc<Remote>, folder: &Path, options: &Options, settings: &Settings) -> Arc<WorkingCopy> {
        let watch = || {
            let (admission, poll) = (Admission::from_settings(settings)?, settings.is_on(POLL_FOLDERS)?);
            Ok(WatchedTree::new(&folder.to_string_lossy(), admission, &settings.data_folder()?, poll)?)
        };
        let state = State { twin: options.source.clone(), ..State::default() }.into();
        let copy = Arc::new(WorkingCopy { remote, settings: settings.clone(), tree: options.push.then(watch), state });
        tokio::spawn(copy.clone().push_changes());
        copy
    }

    async fn push_changes(self: Arc<Self>) {
        let Some(Ok(tree)) = &self.tree else { return };
        loop {
            self.catch_up().await;
            let _ = tokio::time::timeout(RENEW_EVERY, tree.changed()).await;
            tokio::time::sleep(SETTLE).await;
        }
    }

    /// Returns once the endpoint has every edit made so far, or says why it has not.
    pub async fn catch_up(&self) -> View {
        let mut state = self.state.lock().await;
        let outcome = match &self.tree {
            None => return View { source: state.twin.clone(), ..View::default() },
            _ if state.failed_at.is_some_and(|at| at.elapsed() < RETRY_AFTER) => return state.view.clone(),
            Some(Ok(tree)) => self.push(tree, &mut state).await,
            Some(Err(error)) => Err(anyhow!(describe(error))),
        };
        state.failed_at = outcome.is_err().then(Instant::now);
        state.view = match outcome {
            Ok(()) => View { source: state.name.clone(), is_own: true, warning: None },
            Err(error) => {
                let lacking = if state.view.is_own { "your latest edits" } else { "your own edits" };
                let warning =
                    Some(format!("This answer may lack {lacking}, which were not sent: {}.", describe(&error)));
                let source = if state.view.is_own { state.name.clone() } else { state.twin.clone() };
                View { source, is_own: state.view.is_own, warning }
            }
        };
        state.view.clone()
    }

    async fn push(&self, tree: &WatchedTree, state: &mut State) -> Result<()> {
        let name = match state.name.clone() {
            Some(name) => name,
            None => self.introduce(tree.root(), state).await?,
        };
        // Unset first, so that a push that is cancelled or fails is made again.
        let pushed_at = state.pushed_at.take();
        if !tree.refresh().await? && pushed_at.is_some_and(|at| at.elapsed() < RENEW_EVERY) {
            state.pushed_at = pushed_at;
            return Ok(());
        }
        let manifest =
            Manifest { name, files: tree.files(), personal: true, copy_of: state.twin.clone().unwrap_or_default() };
        let admission = Admission::from_settings(&self.settings)?;
        self.remote.push(tree.root(), &manifest, admission, &ProgressBar::hidden()).await?;
        state.pushed_at = Some(Instant::now());
        Ok(())
    }

    /// Finds the folder's twin among the team's sources, and names the personal one.
    async fn introduce(&self, root: &Path, state: &mut State) -> Result<String> {
        let me: Value = self.remote.send(Method::GET, "/me", &()).await?;
        let mut sources: Vec<Source> = self.remote.send(Method::GET, "/sources", &()).await?;
        sources.retain(|source| source.owner.is_none());
        let origin = git(root, &["config", "remote.origin.url"]).await.ok().and_then(|url| repository(&url));
        let twin = match &state.twin {
            Some(given) => {
                let named = sources.iter().find(|source| [&source.name, &source.id].contains(&given));
                Some(named.with_context(|| format!("the workspace has no source `{given}`"))?)
            }
            None => (sources.iter().find(|source| origin.is_some() && repository(&source.location) == origin))
                .or_else(|| sources.iter().find(|source| source.name == short_name(root))),
        };
        state.twin = twin.map(|source| source.name.clone());
        let may_write = me["scopes"].as_array().is_some_and(|scopes| scopes.contains(&"write".into()));
        ensure!(may_write, "that needs a token with the `write` scope, and --no-push does without");

        let place = [self.machine_id()?, me["subject"].to_string(), root.to_string_lossy().into_owned()].join("\n");
        let name = format!("{}@{}", short_name(root), &blake3::hash(place.as_bytes()).to_hex()[..8]);
        Ok(state.name.insert(name).clone())
    }

    /// Tells apart two machines that have the same folder and token.
    fn machine_id(&self) -> Result<String> {
        let file = self.settings.data_folder()?.join("machine-id");
        if !file.exists() {
            std::fs::write(&file, format!("{:032x}", rand::random::<u128>()))?;
        }
        Ok(std::fs::read_to_string(file)?)
    }
}

/// The host and path of a git URL, which are the same over HTTPS and SSH.
fn repository(url: &str) -> Option<String> {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let place = url.split_once("://").map_or(&*url, |(_, place)| place);
    let (host, path) = place.split_once(if url.contains("://") { '/' } else { ':' })?;
    Some(format!("{}/{path}", host.rsplit('@').next()?.split(':').next()?))
}
