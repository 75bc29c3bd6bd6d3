//! call_log.json: a list of distinct calls, as ContextAI writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use sightline_proto::catalog::{self, ReadFileRequest, SourceSelector};
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, Call, MergeReport, MergeRequest};
use sightline_proto::tracer::MergeLogRequest;
use sightline_proto::{Caller, Status};

use crate::{Result, TracerService};

const MAX_LOG_BYTES: u64 = 256 << 20;

pub fn parse_call_log(bytes: &[u8]) -> Result<Vec<Call>> {
    let invalid = |cause: String| Status::invalid_argument(format!("the call log is invalid: {cause}"));
    let text = sightline_syntax::text::decode_unicode(bytes).map_err(|error| invalid(error.to_string()))?;
    let calls: Vec<Call> =
        serde_json::from_str(&text).map_err(|error| invalid(format!("{error}; it must be a JSON list of calls")))?;
    let lacks_an_end = |call: &Call| {
        [&call.from_file, &call.from_qualname, &call.to_file, &call.to_qualname].contains(&&String::new())
    };
    match calls.iter().position(lacks_an_end) {
        Some(at) => {
            Err(invalid(format!("entry {} lacks `from_file`, `from_qualname`, `to_file` or `to_qualname`", at + 1)))
        }
        None if calls.is_empty() => {
            Err(invalid("it has no calls; check the root that it was recorded with".to_owned()))
        }
        None => Ok(calls),
    }
}

/// The content hash of each file of the calls, as it is on this machine now.
pub fn file_hashes(calls: &[Call]) -> BTreeMap<String, String> {
    let paths: BTreeSet<&String> = calls.iter().flat_map(|call| [&call.from_file, &call.to_file]).collect();
    paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), blake3::hash(&std::fs::read(path).ok()?).to_string())))
        .collect()
}

/// Writes a call log or a run's status, in place of nothing but an earlier one.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let is_earlier = |bytes: &[u8]| {
        let is_status = |json: serde_json::Value| json.get("execution_start_index").is_some();
        bytes.trim_ascii() == b"[]"
            || parse_call_log(bytes).is_ok()
            || serde_json::from_slice(bytes).is_ok_and(is_status)
    };
    sightline_files::export(path, is_earlier, |file| Ok(serde_json::to_writer_pretty(file, value)?))
        .map_err(|error| Status::failed_precondition(format!("cannot write {}: {error}", path.display())))
}

impl TracerService {
    pub(crate) async fn merge_log(&self, caller: &Caller, request: MergeLogRequest) -> Result<MergeReport> {
        let calls = parse_call_log(&self.read_log(caller, &request).await?)?;
        let MergeLogRequest { project_root, source_name, base_graph, output, trace, .. } = request;
        // A root that is not on this machine only says how the log's paths start.
        let is_here = caller.local && source_name.is_empty() && Path::new(&project_root).is_dir();
        let folder = if is_here { project_root.clone() } else { String::new() };
        let base = Some(Selector { graph_path: base_graph, source_name, project_root: folder, trace });
        let request = MergeRequest { base, calls, log_root: project_root, output, ..MergeRequest::default() };
        Ok(overlay::client(self.bus.channel(caller)).merge(request).await?.into_inner())
    }

    async fn read_log(&self, caller: &Caller, request: &MergeLogRequest) -> Result<Vec<u8>> {
        let log = &request.call_log;
        if log.trim_start().starts_with('[') {
            return Ok(log.clone().into_bytes());
        }
        if !caller.local {
            let mut catalog = catalog::client(self.bus.channel(caller));
            let selector = SourceSelector { source_name: request.source_name.clone(), project_root: String::new() };
            let source = catalog.resolve(selector).await?.into_inner().id;
            return Ok(catalog
                .read_file(ReadFileRequest { source, path: log.clone(), revision: 0 })
                .await?
                .into_inner()
                .data);
        }
        let missing =
            |error: std::io::Error| Status::not_found(format!("cannot read the call log {log}: {}", error.kind()));
        let about = tokio::fs::metadata(log).await.map_err(missing)?;
        if !about.is_file() || about.len() > MAX_LOG_BYTES {
            return Err(Status::invalid_argument(format!(
                "{log} must be a file of at most {} MiB",
                MAX_LOG_BYTES >> 20
            )));
        }
        tokio::fs::read(log).await.map_err(missing)
    }
}
