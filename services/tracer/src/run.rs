//! `run_trace`: checks the base, runs the target, merges its calls and reports the path.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use sightline_proto::catalog::{self, SourceSelector};
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, MergeRequest};
use sightline_proto::tracer::{RunReport, RunRequest, Step};
use sightline_proto::{Caller, OrInternal, Status};
use tempfile::TempDir;

use crate::process::{self, Finished};
use crate::recorder::Recorder;
use crate::recording::Recording;
use crate::{Result, TracerService, checkout, target, write_json};

const MAX_TIMEOUT_SECONDS: u64 = 3000;
const TRACEBACK_BYTES: usize = 4000;
/// The steps kept of the start and of the end of a long path.
const KEPT_WITH_ENTRY: (usize, usize) = (225, 75);
const KEPT_WITHOUT_ENTRY: (usize, usize) = (150, 50);

/// Where the target runs.
struct Project {
    root: PathBuf,
    /// Zero when the base is a graph file.
    revision: u64,
    scratch: Option<TempDir>,
}

impl TracerService {
    pub(crate) async fn run(&self, caller: &Caller, request: RunRequest) -> Result<RunReport> {
        if !caller.local && !self.runs_for_remote_callers {
            return Err(Status::permission_denied(
                "this server does not run code; record with `sightline trace --remote URL -- COMMAND`, \
                 or have the operator set SIGHTLINE_TRACE_REMOTE",
            ));
        }
        let seconds =
            u64::try_from(request.timeout_seconds).ok().filter(|seconds| (1..=MAX_TIMEOUT_SECONDS).contains(seconds));
        let seconds = seconds.ok_or_else(|| {
            Status::invalid_argument(format!("`timeout_seconds` must be from 1 to {MAX_TIMEOUT_SECONDS}"))
        })?;
        let mut overlay = overlay::client(self.bus.channel(&caller.elevated()));
        let mut merge = merge_request(&request);
        overlay.check_merge(merge.clone()).await?;
        let _turn = self.turns.acquire().await.or_internal("wait for a turn")?;
        let project = self.project(caller, &request).await?;

        self.bus.report_progress(caller, 0, 0, "Running the target").await;
        let (finished, recording) = record(caller, &request, &project.root, Duration::from_secs(seconds)).await?;
        let (head, tail) = if request.entry.is_empty() { KEPT_WITHOUT_ENTRY } else { KEPT_WITH_ENTRY };
        let path = tokio::task::block_in_place(|| recording.path(head, tail)).or_internal("read the recording")?;
        let mut report = RunReport { total_steps: path.total_steps, ..outcome(finished, &recording, seconds) };
        (report.execution_path, merge.locate) = path.steps.into_iter().unzip();
        if caller.local && !request.static_graph.is_empty() {
            report.warnings.extend(
                write_side_files(&merge.output, &report, &recording).err().map(|error| error.message().to_owned()),
            );
        }

        (merge.calls, merge.coverage, merge.revision) = (recording.calls, Some(recording.coverage), project.revision);
        merge.log_root = project.root.to_string_lossy().into_owned();
        match overlay.merge(merge).await {
            Ok(merged) => {
                let mut merged = merged.into_inner();
                for (step, node) in report.execution_path.iter_mut().zip(std::mem::take(&mut merged.located)) {
                    *step = Step {
                        to_id: node.id,
                        code: node.code.filter(|_| request.include_code),
                        ..std::mem::take(step)
                    };
                }
                report.merged = Some(merged);
            }
            Err(refusal) => {
                report.merge_error = Some(refusal.message().to_owned());
                report.error.get_or_insert_with(|| format!("the trace was not merged: {}", refusal.message()));
                report.code.get_or_insert_with(|| "merge_failed".to_owned());
            }
        }
        if project.scratch.is_some() {
            let prefix = format!("{}/", project.root.display());
            for text in [&mut report.traceback, &mut report.target_stderr].into_iter().flatten() {
                *text = text.replace(&prefix, "");
            }
        }
        Ok(report)
    }

    async fn project(&self, caller: &Caller, request: &RunRequest) -> Result<Project> {
        let real = |folder: &Path| {
            let folder_there = folder.canonicalize().ok().filter(|real| real.is_dir());
            folder_there.ok_or_else(|| Status::not_found(format!("there is no folder {}", folder.display())))
        };
        if caller.local && !request.static_graph.is_empty() && !request.project_root.is_empty() {
            return Ok(Project { root: real(request.project_root.as_ref())?, revision: 0, scratch: None });
        }
        let selector =
            SourceSelector { source_name: request.source_name.clone(), project_root: request.project_root.clone() };
        let source = catalog::client(self.bus.channel(&caller.elevated())).resolve(selector).await?.into_inner();
        if caller.local && source.kind == "folder" {
            return Ok(Project { root: real(source.location.as_ref())?, revision: source.revision, scratch: None });
        }
        let scratch = checkout::check_out(&self.bus, caller, &source).await?;
        Ok(Project { root: real(scratch.path())?, revision: source.revision, scratch: Some(scratch) })
    }
}

fn merge_request(request: &RunRequest) -> MergeRequest {
    let RunRequest { static_graph, source_name, project_root, trace, mut output, .. } = request.clone();
    if output.is_empty() && !static_graph.is_empty() {
        output = Path::new(&static_graph).with_file_name("graph_runtime.json").to_string_lossy().into_owned();
    }
    let base = Some(Selector { graph_path: static_graph, source_name, project_root, trace });
    MergeRequest { base, output, ..MergeRequest::default() }
}

/// Fails only if the target never started.
async fn record(caller: &Caller, request: &RunRequest, root: &Path, limit: Duration) -> Result<(Finished, Recording)> {
    let recorder = Recorder::new(root).or_internal("set up the tracer")?;
    let cannot_run = |cause: String| {
        let python = target::interpreter(request, root);
        Status::failed_precondition(format!(
            "cannot trace with {}: {cause}; set `python` to Python 3.9 or later",
            python.display()
        ))
    };
    let running = process::run(target::command(caller, request, root, &recorder)?, limit);
    let finished = running.await.map_err(|error| cannot_run(error.to_string()))?;
    let recording = tokio::task::block_in_place(|| recorder.read()).or_internal("read the recording")?;
    if let Some(why) = &recording.bad_target {
        return Err(Status::invalid_argument(why));
    }
    if !recording.was_traced() && finished.status.is_some() {
        let last_words = finished.stderr.as_deref().and_then(|text| text.lines().last());
        return Err(cannot_run(last_words.unwrap_or("it did not load the tracer").to_owned()));
    }
    Ok((finished, recording))
}

fn outcome(finished: Finished, recording: &Recording, seconds: u64) -> RunReport {
    let crash = recording.crash.as_ref();
    let failure = match (finished.status.map(|status| (status.code(), status.signal())), crash) {
        (None, _) => {
            Some(("timeout", format!("the target was stopped after {seconds} s; `target_stderr` shows where it was")))
        }
        (Some((Some(0), _)), _) => None,
        (Some((None, signal)), _) => {
            Some(("target_killed", format!("the target was killed by signal {}", signal.unwrap_or(0))))
        }
        (_, Some(crash)) => Some(("target_crashed", crash.error[..crash.error.floor_char_boundary(1000)].to_owned())),
        (Some((Some(status), _)), None) => Some(("target_failed", format!("the target exited with status {status}"))),
    };
    let (code, error) = failure.map(|(code, error)| (code.to_owned(), error)).unzip();
    let end_of = |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(TRACEBACK_BYTES))..].to_owned();
    RunReport {
        traceback: crash.filter(|_| error.is_some()).map(|crash| end_of(&crash.traceback)),
        error,
        code,
        exit_code: finished.status.and_then(|status| status.code()),
        import_calls: recording.import_calls,
        target_stdout: finished.stdout,
        target_stderr: finished.stderr,
        warnings: recording.warnings.clone(),
        ..RunReport::default()
    }
}

/// The two files that ContextAI writes beside a merged graph.
fn write_side_files(output: &str, report: &RunReport, recording: &Recording) -> Result<()> {
    write_json(&Path::new(output).with_file_name("call_log.json"), &recording.calls)?;
    let status = json!({
        "exit_code": report.exit_code, "error": report.error, "traceback": report.traceback,
        "error_type": recording.crash.as_ref().map(|crash| &crash.error_type),
        "execution_start_index": recording.import_entries,
    });
    write_json(format!("{output}.status.json").as_ref(), &status)
}
