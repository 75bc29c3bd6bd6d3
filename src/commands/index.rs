use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use sightline_bus::Bus;
use sightline_catalog::{Admission, read_tree};
use sightline_gateway::mcp::local_caller;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, SourceSelector};
use sightline_proto::graph::{self, BuildRequest, Problem};
use sightline_settings::Settings;

use crate::roles::with_services;
use crate::terminal::{say, say_json, with_progress};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print counts, skipped files and timings as JSON
    #[arg(long)]
    json: bool,
    /// List the files that would be read or skipped, and store nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Report {
    source: String,
    revision: u64,
    files: u64,
    changed: u64,
    removed: u64,
    parsed: u64,
    nodes: u64,
    edges: u64,
    unresolved_sites: u64,
    skipped: Vec<Problem>,
    timings_ms: Timings,
}

#[derive(Serialize)]
struct Timings {
    read_and_parse: u128,
    link: u128,
    total: u128,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        if self.dry_run {
            self.list(&settings)?;
            return Ok(ExitCode::SUCCESS);
        }
        let report = with_services(&settings, async |gateway| {
            let caller = local_caller(&gateway.bus, &self.dir, false).await?;
            with_progress(&gateway.bus, caller, async |caller| index(&gateway.bus, &caller).await).await?
        })
        .await?;
        if self.json {
            say_json(&report)?
        } else {
            summarise(&report)
        }
        Ok(ExitCode::SUCCESS)
    }

    fn list(&self, settings: &Settings) -> Result<()> {
        let entries =
            read_tree(&self.dir.to_string_lossy(), Admission::from_settings(settings)?, &settings.data_folder()?)?;
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for file in entries.map(|entry| entry.file) {
            match file.skipped {
                Some(reason) => skipped.push(Problem { path: file.path, reason }),
                None => files.push(file.path),
            }
        }
        if self.json {
            return say_json(&serde_json::json!({ "files": files, "skipped": skipped }));
        }
        files.iter().for_each(say);
        skipped.iter().for_each(|file| say(format!("{} (skipped: {})", file.path, file.reason)));
        Ok(())
    }
}

async fn index(bus: &Bus, caller: &Caller) -> Result<Report> {
    let started = Instant::now();
    let synced = catalog::client(bus.channel(caller)).sync(SourceSelector::default()).await?.into_inner();
    let read_and_parse = started.elapsed().as_millis();
    let built = graph::client(bus.channel(caller)).build(BuildRequest::default()).await?.into_inner();
    let total = started.elapsed().as_millis();
    let source = synced.source.unwrap_or_default();
    Ok(Report {
        source: source.name,
        revision: source.revision,
        files: synced.files,
        changed: synced.changed,
        removed: synced.removed,
        parsed: synced.parsed,
        nodes: built.nodes,
        edges: built.edges,
        unresolved_sites: built.unresolved_sites,
        skipped: built.problems,
        timings_ms: Timings { read_and_parse, link: total - read_and_parse, total },
    })
}

fn summarise(report: &Report) {
    let Report { source, revision, files, parsed, nodes, edges, unresolved_sites, .. } = report;
    say(format!("{source}, revision {revision}: {files} files ({parsed} parsed) in {} ms", report.timings_ms.total));
    say(format!("{nodes} nodes, {edges} edges, {unresolved_sites} unresolved call sites"));
    let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
    for file in &report.skipped {
        by_reason.entry(file.reason.split(" at line").next().unwrap_or_default()).or_default().push(&file.path);
    }
    for (reason, paths) in by_reason {
        let more =
            if paths.len() > 1 { format!(" and {} more (--json lists them)", paths.len() - 1) } else { String::new() };
        say(format!("{reason}: {}{more}", paths[0]));
    }
}
