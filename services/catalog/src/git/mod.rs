//! Sources that are a ref of a git repository, read through a shallow mirror with the `git` program.

mod checkout;
mod companions;
mod compare;
mod history;
mod mirror;
mod remote;
mod tree;
mod webhook;

use std::path::PathBuf;
use std::time::Duration;

pub use checkout::locked_worktrees;
pub use companions::Histories;
use mirror::{Access, Mirror};
use remote::{Remote, Secrets, check_ref};
use sightline_proto::catalog::{AddSourceRequest, Source};
use sightline_proto::{Caller, OrInternal, Status};
use sightline_settings::Setting;
use sightline_store::{now_ms, params};

use crate::ingest::Ingest;
use crate::{Catalog, Result};

pub const POLL_SECONDS: Setting =
    Setting::new("SIGHTLINE_GIT_POLL_SECONDS", "How often git sources are fetched; 0 leaves it to webhooks.").or("60");

/// A git source, checked and ready to store.
pub struct NewGit {
    pub url: String,
    pub git_ref: String,
    pub sealed: Vec<u8>,
    pub new_webhook_secret: Option<String>,
}

/// Secrets open only for the source and URL that they were given for.
fn sealing_context(source: &str, url: &str) -> String {
    format!("source {source} {url}")
}

impl Catalog {
    pub fn mirror_folder(&self, source: &str) -> PathBuf {
        self.data_folder.join("git").join(source)
    }

    pub async fn prepare_git(&self, caller: &Caller, id: &str, request: &AddSourceRequest) -> Result<NewGit> {
        let git_ref = check_ref(&request.r#ref)?.to_owned();
        let (mut remote, mut secrets) = Remote::parse(&request.url, Secrets::given(request))?;
        match &mut remote {
            Remote::Folder(path) => *path = self.host_folder(caller, path)?,
            Remote::Network { url, .. } if !caller.local => {
                _ = remote::allowed_address(&self.guard, url, &secrets).await?
            }
            Remote::Network { .. } => {}
        }
        let new_webhook_secret = secrets.webhook.is_empty().then(|| hex::encode(rand::random::<[u8; 24]>()));
        secrets.webhook = new_webhook_secret.clone().unwrap_or(secrets.webhook);
        let (url, secrets) = (remote.to_string(), serde_json::to_vec(&secrets).or_internal("encode secrets")?);
        Ok(NewGit {
            sealed: self.sealer.get()?.seal(&sealing_context(id, &url), &secrets),
            url,
            git_ref,
            new_webhook_secret,
        })
    }

    /// The source's secrets, and whether this machine's user added it. They move to the newest key as they are read.
    async fn secrets_of(&self, source: &Source) -> Result<(Secrets, bool)> {
        let row =
            self.db.first("SELECT sealed_secrets, trusted FROM sources WHERE id = $1", params![&source.id]).await?;
        let row = row.ok_or_else(|| Status::not_found("the source has been removed"))?;
        let (sealer, context, sealed) =
            (self.sealer.get()?, sealing_context(&source.id, &source.location), row.get::<Vec<u8>>(0)?);
        if let Some(resealed) = sealer.reseal(&context, &sealed)? {
            self.db
                .execute("UPDATE sources SET sealed_secrets = $2 WHERE id = $1", params![&source.id, resealed])
                .await?;
        }
        Ok((serde_json::from_slice(&sealer.open(&context, &sealed)?).or_internal("decode secrets")?, row.flag(1)?))
    }

    /// Fetches a ref into the source's mirror and gives its commit. Call with the source's lock held.
    async fn fetch(&self, source: &Source, git_ref: &str, depth: u32) -> Result<(Mirror, String)> {
        let (secrets, trusted) = self.secrets_of(source).await?;
        let (remote, secrets) = Remote::parse(&source.location, secrets)?;
        let address = match &remote {
            Remote::Network { url, .. } if !trusted => Some(remote::allowed_address(&self.guard, url, &secrets).await?),
            Remote::Folder(path) if !trusted => self.host_folder(&Caller::default(), path).map(|_| None)?,
            _ => None,
        };
        let mirror = Mirror::open(self.mirror_folder(&source.id)).await?;
        let commit = mirror.fetch(Access { remote, secrets, address, trusted }, git_ref, depth).await?;
        Ok((mirror, commit))
    }

    pub async fn read_git(&self, source: &Source, ingest: &mut Ingest<'_>) -> Result<()> {
        let (mirror, commit) = self.fetch(source, source.r#ref.as_deref().unwrap_or("HEAD"), 1).await?;
        let listing = mirror.list(&commit).await?;
        let mut blobs = mirror.blobs()?;
        let mut entries = tokio::task::block_in_place(|| tree::entries(&listing, &mut blobs))?;
        entries.retain(|entry| !ingest.keep(&entry.file.path, &entry.stamp));
        let admission = self.admission;
        ingest.set_commit(commit);
        ingest.add_all(entries.into_iter().map(move |entry| tree::read(entry, admission, &mut blobs))).await
    }

    pub async fn poll_git(self, seconds: u32) {
        if seconds == 0 {
            return;
        }
        loop {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
            // Even a read touches SQLite's shared-memory file, so a local store without mirrors is left alone.
            if !self.db.is_postgres() && !self.data_folder.join("git").exists() {
                continue;
            }
            if let Err(error) = self.refresh_due(now_ms() - i64::from(seconds) * 900).await {
                tracing::warn!(error = error.message(), "git sources were not polled");
            }
        }
    }

    async fn refresh_due(&self, checked_before: i64) -> Result<()> {
        const DUE: &str = "kind = 'git' AND COALESCE(checked_at, 0) < $1";
        for record in self.records(DUE, params![checked_before]).await? {
            // Of several replicas, the one that moves the time on does the fetch.
            let claim = format!("UPDATE sources SET checked_at = $2 WHERE {DUE} AND id = $3");
            if self.db.execute(&claim, params![checked_before, now_ms(), &record.source.id]).await? == 1 {
                self.refresh_in_background(record.source);
            }
        }
        Ok(())
    }
}
