use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use sightline_gateway::mcp::local_caller;
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, MergeRequest};
use sightline_settings::Settings;
use sightline_tracer::{file_hashes, parse_call_log, parse_coverage, record_command, write_json};

use crate::remote::Remote;
use crate::roles::with_services;

const DEFAULT_OUTPUT: &str = "call_log.json";

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder; only calls between its files are recorded
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Where to write the call log [default: call_log.json, unless it is merged]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Merge the log, and store it as the trace of this name
    #[arg(long)]
    name: Option<String>,
    /// Merge it on this team endpoint, with the token in SIGHTLINE_TOKEN
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The endpoint's source, if its workspace has several
    #[arg(long, value_name = "NAME", requires = "remote")]
    source: Option<String>,
    /// Merge this earlier log instead of running a command
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "output"])]
    log: Option<PathBuf>,
    /// Store which tests ran which functions, from `coverage json --show-contexts`, instead of running a command
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "output"])]
    coverage: Option<PathBuf>,
    /// The command to run. Every Python process that it starts is traced
    #[arg(last = true, required_unless_present_any = ["log", "coverage"])]
    command: Vec<OsString>,
}

impl Args {
    /// Exits as the command did. Messages go to stderr, as stdout is the command's.
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let root = self.dir.canonicalize().with_context(|| format!("there is no folder {}", self.dir.display()))?;
        let remote = self.remote.as_deref().map(|url| Remote::new(url, &settings)).transpose()?;
        if self.command.is_empty() {
            let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
            let calls = self.log.as_ref().map(read).transpose()?.map(|log| parse_call_log(&log)).transpose()?;
            let coverage =
                self.coverage.as_ref().map(read).transpose()?.map(|report| parse_coverage(&report)).transpose()?;
            let request = MergeRequest { calls: calls.unwrap_or_default(), coverage, ..MergeRequest::default() };
            return self.merge(&settings, remote.as_ref(), &root, request).await.map(|()| ExitCode::SUCCESS);
        }
        let recorded = record_command(&root, &self.command[0], &self.command[1..]).await;
        let (status, recording) = recorded.with_context(|| format!("cannot trace {}", self.command[0].display()))?;
        ensure!(
            recording.was_traced(),
            "the command started no Python 3.9 or later that reads PYTHONPATH (-E, -I and -S do not)"
        );
        recording.warnings.iter().for_each(|warning| eprintln!("sightline: {warning}"));
        let calls = recording.calls;
        ensure!(!calls.is_empty(), "the command made no call between files below {}; check --dir", root.display());

        let save = |path: &Path| {
            write_json(path, &calls).map(|()| eprintln!("Wrote {} distinct calls to {}", calls.len(), path.display()))
        };
        let merges = self.name.is_some() || self.remote.is_some();
        let output = self.output.as_deref().or((!merges).then_some(DEFAULT_OUTPUT.as_ref()));
        output.map(save).transpose()?;
        let request = MergeRequest {
            calls: calls.clone(),
            coverage: Some(recording.coverage).filter(|coverage| !coverage.runs.is_empty()),
            log_root: root.to_string_lossy().into_owned(),
            hashes: file_hashes(&calls),
            ..MergeRequest::default()
        };
        if merges && let Err(error) = self.merge(&settings, remote.as_ref(), &root, request).await {
            // The run may have been long, so its log is kept for `--log`.
            output.is_none().then(|| save(DEFAULT_OUTPUT.as_ref())).transpose()?;
            return Err(error);
        }
        Ok(ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8))
    }

    async fn merge(
        &self,
        settings: &Settings,
        remote: Option<&Remote>,
        root: &Path,
        request: MergeRequest,
    ) -> Result<()> {
        let name = self.name.clone().unwrap_or_default();
        let stored = if let Some(remote) = remote {
            let source = self.source.as_deref().unwrap_or_default();
            let MergeRequest { calls, coverage, log_root, hashes, .. } = request;
            let mut body = json!({ "name": name, "source_name": source, "project_root": log_root, "calls": calls, "hashes": hashes });
            coverage.into_iter().for_each(|coverage| body["coverage"] = json!(coverage));
            remote.send(Method::POST, "/traces", &body).await?
        } else {
            let base = Some(Selector { trace: name, ..Selector::default() });
            let request = MergeRequest { base, ..request };
            with_services(settings, async |gateway| {
                let channel = gateway.bus.channel(&local_caller(&gateway.bus, root, false).await?);
                let report = overlay::client(channel).merge(request).await?.into_inner();
                Ok(json!({ "trace": report.trace, "summary": report.summary, "warnings": report.basis.unwrap_or_default().warnings }))
            })
            .await?
        };
        let (summary, warnings) = (&stored["summary"], stored["warnings"].as_array().into_iter().flatten());
        warnings.filter_map(Value::as_str).for_each(|warning| eprintln!("sightline: {warning}"));
        let unmapped = summary["unresolved_runtime"].as_array().map_or(0, Vec::len);
        eprintln!(
            "Stored the trace {}: {} confirmed, {} filled a gap, {} runtime-only, {unmapped} unmapped",
            stored["trace"], summary["confirmed"], summary["gap_filled"], summary["runtime_only"]
        );
        if summary["tests"].as_u64().is_some_and(|tests| tests > 0) {
            eprintln!("It knows what {} tests run; give it to `impact` as `trace`", summary["tests"]);
        }
        Ok(())
    }
}
