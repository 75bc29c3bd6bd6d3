use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use sightline_bus::{Bus, NATS_URL};
use sightline_proto::catalog::{self, SourceState, Workspace};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, knowledge};
use sightline_settings::Settings;
use sightline_store::Db;

use super::setup::{Trial, try_clients};
use crate::roles::with_services;
use crate::terminal::{describe, say, say_json};

#[derive(clap::Args)]
pub struct Args {
    /// Give the files that were set aside another try
    #[arg(long)]
    retry: bool,
    /// Also start commands in the project's client settings that `setup` did not write
    #[arg(long)]
    trust: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    subject: String,
    ok: bool,
    finding: String,
    advice: Option<String>,
}

impl Check {
    fn passed(subject: &str, finding: impl Into<String>) -> Check {
        Check { subject: subject.to_owned(), ok: true, finding: finding.into(), advice: None }
    }

    fn failed(subject: &str, finding: impl Into<String>, advice: impl Into<String>) -> Check {
        Check { ok: false, advice: Some(advice.into()), ..Check::passed(subject, finding) }
    }
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let mut checks = vec![store(&settings).await, bus(&settings).await];
        if checks.iter().all(|check| check.ok) {
            match with_services(&settings, async |gateway| workspaces(&gateway.bus, self.retry).await).await {
                Ok(found) => checks.extend(found),
                Err(error) => checks.push(Check::failed(
                    "services",
                    describe(&error),
                    "correct this, and run `sightline doctor` again",
                )),
            }
        }
        checks.extend(try_clients(&settings, self.trust).await?.into_iter().map(client));
        if self.json {
            say_json(&checks)?;
        } else {
            for Check { subject, ok, finding, advice } in &checks {
                say(format!("{} {subject}: {finding}", if *ok { "ok  " } else { "FAIL" }));
                advice.iter().for_each(|advice| say(format!("     {advice}")));
            }
        }
        Ok(if checks.iter().all(|check| check.ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn client(Trial { client, file, outcome }: Trial) -> Check {
    match outcome {
        Ok(finding) => Check::passed(&client, format!("{}: {finding}", file.display())),
        Err(error) => Check::failed(
            &client,
            format!("{}: {}", file.display(), describe(&error)),
            format!("correct that, or write the entry anew with `sightline setup {client}`"),
        ),
    }
}

async fn store(settings: &Settings) -> Check {
    let checked = async {
        let db = Db::connect(settings).await?;
        db.check_integrity().await?;
        anyhow::Ok((db, settings.data_folder()?))
    };
    match checked.await {
        Ok((db, _)) if db.is_postgres() => Check::passed("store", "Postgres answers"),
        Ok((_, folder)) => Check::passed("store", format!("SQLite, with its data in {}", folder.display())),
        Err(error) => Check::failed("store", describe(&error), "check SIGHTLINE_DATA and SIGHTLINE_DATABASE_URL"),
    }
}

async fn bus(settings: &Settings) -> Check {
    let advice = "start nats-server with JetStream (-js), or correct SIGHTLINE_NATS_URL";
    if settings.get(NATS_URL).is_none() {
        return Check::passed("bus", "in process");
    }
    match Bus::connect(settings).await {
        Ok(bus) => match tokio::time::timeout(Duration::from_secs(3), bus.check_queues()).await {
            Ok(Ok(())) => Check::passed("bus", "NATS answers, with JetStream"),
            Ok(Err(error)) => Check::failed("bus", error.message(), advice),
            Err(_) => Check::failed("bus", "NATS does not answer", advice),
        },
        Err(error) => Check::failed("bus", describe(&error), advice),
    }
}

async fn workspaces(bus: &Bus, retry: bool) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for workspace in
        catalog::client(bus.channel(&Caller::machine_user(""))).list_workspaces(Empty {}).await?.into_inner().workspaces
    {
        let mut catalog = catalog::client(bus.channel(&Caller::machine_user(&workspace.id)));
        if retry {
            catalog.retry_failed(Empty {}).await?;
        }
        let inspection = catalog.inspect(Empty {}).await?.into_inner();
        checks.extend(stranded(bus, &workspace, inspection.superseded_by).await?);
        checks.extend(inspection.sources.into_iter().flat_map(|state| source(&workspace, state)));
        if inspection.queued > 0 {
            let advice =
                Some("they are taken up by the next read; in a cluster, see that an indexer is running".to_owned());
            checks.push(Check {
                advice,
                ..Check::passed(&workspace.name, format!("{} files await an indexer", inspection.queued))
            });
        }
    }
    Ok(checks)
}

/// Knowledge that no folder leads to any more.
async fn stranded(bus: &Bus, workspace: &Workspace, superseded_by: Option<String>) -> Result<Option<Check>> {
    let name = &workspace.name;
    let folder = workspace.home.as_deref().map(|home| home.strip_suffix("/.git").unwrap_or(home));
    let (cause, advice) = match (superseded_by, folder) {
        (Some(other), _) => {
            (format!("its folder now belongs to `{other}`"), format!("run `sightline workspace merge {name} {other}`"))
        }
        (None, Some(folder)) if !Path::new(folder).exists() => (
            format!("its folder {folder} is gone"),
            format!("run `sightline workspace move {folder} NEW_FOLDER`, or `sightline workspace remove {name}`"),
        ),
        _ => return Ok(None),
    };
    let export = knowledge::client(bus.channel(&Caller::machine_user(&workspace.id))).export_all(Empty {}).await?;
    let export: serde_json::Value = serde_json::from_slice(&export.get_ref().json)?;
    let kinds = ["decisions", "artifacts", "traces", "profiles", "reports"];
    let counts = kinds.map(|kind| (kind, export[kind].as_array().map_or(0, Vec::len)));
    let held: Vec<String> =
        counts.iter().filter(|(_, count)| *count > 0).map(|(kind, count)| format!("{kind}: {count}")).collect();
    Ok((!held.is_empty())
        .then(|| Check::failed(name, format!("knowledge is stranded ({}): {cause}", held.join(", ")), advice)))
}

fn source(workspace: &Workspace, state: SourceState) -> Vec<Check> {
    let source = state.source.unwrap_or_default();
    let subject = format!("{}/{}", workspace.name, source.name);
    let which = format!("{} --workspace {}", source.name, workspace.name);
    let published = source
        .published_at
        .map_or("never indexed".to_owned(), |time| format!("revision {} of {time}", source.revision));
    let summary = format!("{} source, {published}, {} files, {} skipped", source.kind, state.files, state.skipped);
    let freshness = match (source.stale, state.pending) {
        (Some(cause), None) if source.kind == "folder" => {
            let advice = format!(
                "if it has moved, run `sightline workspace move FROM TO`; if it is gone, `sightline source remove {which}`"
            );
            Check::failed(&subject, format!("{summary}; stale: {cause}"), advice)
        }
        (Some(cause), _) => Check::failed(
            &subject,
            format!("{summary}; stale: {cause}"),
            format!("correct that, then run `sightline source sync {which}`"),
        ),
        (None, Some(pending @ 1..)) => {
            Check::passed(&subject, format!("{summary}; {pending} changed since, which the next read takes in"))
        }
        (None, _) => Check::passed(&subject, summary),
    };
    let advice = "correct the file or list it in .sightlineignore; `sightline doctor --retry` tries it again";
    let failures = state
        .failed
        .iter()
        .take(10)
        .map(|file| Check::failed(&subject, format!("{}: {}", file.path, file.reason), advice));
    let more = (state.failed.len() > 10).then(|| {
        Check::failed(
            &subject,
            format!("{} files failed in all", state.failed.len()),
            "`sightline index --json` lists them",
        )
    });
    std::iter::once(freshness).chain(failures).chain(more).collect()
}
