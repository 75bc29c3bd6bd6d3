use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::Value;
use sightline_bus::Bus;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, AddSourceRequest, Source, SourceSelector, SyncReport};
use sightline_proto::common::Empty;
use sightline_settings::{Setting, Settings};

use super::Team;
use crate::remote::Remote;
use crate::roles::with_services;
use crate::terminal::{say_json, say_table, with_progress};

pub const GIT_TOKEN: Setting =
    Setting::new("SIGHTLINE_GIT_TOKEN", "The password or access token that `source add` stores.");

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    team: Team,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a git repository or a folder, and index it. A private repository's token comes from SIGHTLINE_GIT_TOKEN
    Add(Addition),
    /// List sources
    List,
    /// Fetch or read a source now
    Sync { name: String },
    /// Remove a source and all that was derived from it
    Remove { name: String },
}

#[derive(clap::Args)]
struct Addition {
    /// A git URL, or a folder to watch
    url: String,
    /// The source's name [default: the last part of the URL]
    #[arg(long)]
    name: Option<String>,
    /// A branch, tag or commit [default: the remote's HEAD]
    #[arg(long = "ref", value_name = "REF")]
    git_ref: Option<String>,
    /// The user name that goes with the token
    #[arg(long)]
    username: Option<String>,
    /// A private key for an SSH URL
    #[arg(long, value_name = "FILE")]
    ssh_key: Option<PathBuf>,
    /// The SSH server's public keys, in known_hosts form
    #[arg(long, value_name = "FILE")]
    known_hosts: Option<PathBuf>,
}

impl Addition {
    fn request(self, settings: &Settings) -> Result<AddSourceRequest> {
        let read = |path: Option<PathBuf>| match path {
            Some(path) => std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display())),
            None => Ok(String::new()),
        };
        let folder = Path::new(&self.url).canonicalize().ok().map(|folder| folder.to_string_lossy().into_owned());
        let location = folder.clone().unwrap_or(self.url);
        let name =
            self.name.unwrap_or_else(|| sightline_catalog::short_name(location.trim_end_matches(".git").as_ref()));
        let is_folder = folder.is_some() && self.git_ref.is_none() && !location.ends_with(".git");
        let (path, url) = if is_folder { (location, String::new()) } else { (String::new(), location) };
        Ok(AddSourceRequest {
            name,
            url,
            path,
            r#ref: self.git_ref.unwrap_or_default(),
            username: self.username.unwrap_or_default(),
            token: settings.get(GIT_TOKEN).unwrap_or_default().to_owned(),
            ssh_key: read(self.ssh_key)?,
            known_hosts: read(self.known_hosts)?,
            webhook_secret: String::new(),
        })
    }
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let sources = match self.team.remote(&settings)? {
            Some(remote) => remotely(self.action, &remote, &settings).await?,
            None => {
                with_services(&settings, async |gateway| {
                    let caller = self.team.place.team_caller(&gateway.bus).await?;
                    with_progress(&gateway.bus, caller, async |caller| {
                        locally(self.action, &gateway.bus, &caller, &settings).await
                    })
                    .await?
                })
                .await?
            }
        };
        match sources {
            Some(sources) if self.json => say_json(&sources)?,
            Some(sources) => say_table(["name", "kind", "revision", "location", "stale"], sources.into_iter().map(row)),
            None => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(source: Source) -> [String; 5] {
    let location = source.r#ref.map_or(source.location.clone(), |git_ref| format!("{} {git_ref}", source.location));
    [source.name, source.kind, source.revision.to_string(), location, source.stale.unwrap_or_default()]
}

fn announce(name: &str, webhook_secret: Option<&str>) {
    if let Some(secret) = webhook_secret {
        eprintln!("The webhook secret of {name}, shown only this once: {secret}");
    }
}

const NOT_SYNCED: &str =
    "the source is stored but could not be read; `source sync` tries again, `source remove` drops it";

async fn locally(action: Action, bus: &Bus, caller: &Caller, settings: &Settings) -> Result<Option<Vec<Source>>> {
    let mut catalog = catalog::client(bus.channel(caller));
    let selector = |source_name| SourceSelector { source_name, ..SourceSelector::default() };
    let name = match action {
        Action::List => return Ok(Some(catalog.list_sources(Empty {}).await?.into_inner().sources)),
        Action::Remove { name } => return Ok(catalog.remove_source(selector(name)).await.map(|_| None)?),
        Action::Sync { name } => name,
        Action::Add(addition) => {
            let request = addition.request(settings)?;
            announce(&request.name, catalog.add_source(request.clone()).await?.get_ref().webhook_secret.as_deref());
            catalog.resolve(selector(request.name.clone())).await.context(NOT_SYNCED)?;
            request.name
        }
    };
    Ok(Some(catalog.sync(selector(name)).await?.into_inner().source.into_iter().collect()))
}

async fn remotely(action: Action, remote: &Remote, settings: &Settings) -> Result<Option<Vec<Source>>> {
    let sync = async |name: &str| remote.send::<SyncReport>(Method::POST, &format!("/sources/{name}/sync"), &()).await;
    let report = match action {
        Action::List => return remote.send(Method::GET, "/sources", &()).await,
        Action::Remove { name } => return remote.send(Method::DELETE, &format!("/sources/{name}"), &()).await,
        Action::Sync { name } => sync(&name).await?,
        Action::Add(addition) => {
            let request = addition.request(settings)?;
            announce(
                &request.name,
                remote.send::<Value>(Method::POST, "/sources", &request).await?["webhook_secret"].as_str(),
            );
            sync(&request.name).await.context(NOT_SYNCED)?
        }
    };
    Ok(Some(report.source.into_iter().collect()))
}
