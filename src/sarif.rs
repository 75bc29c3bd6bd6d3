//! Findings in SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sightline_proto::graph::Finding;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn result(finding: &Finding) -> Value {
    let mut artifact = json!({ "uri": utf8_percent_encode(&finding.file, ESCAPED).to_string() });
    // A path in another source does not start at this checkout.
    if let Some(source) = &finding.source_name {
        artifact["uriBaseId"] = json!(source);
    }
    let place = json!({ "artifactLocation": artifact, "region": { "startLine": finding.line.max(1) } });
    json!({ "ruleId": finding.rule, "level": "error", "message": { "text": finding.message }, "locations": [{ "physicalLocation": place }] })
}

pub fn log(findings: &[Finding]) -> Value {
    let rules: BTreeSet<&str> = findings.iter().map(|finding| finding.rule.as_str()).collect();
    let rules: Vec<Value> = rules.into_iter().map(|id| json!({ "id": id })).collect();
    let driver = json!({ "name": "Sightline", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "results": findings.iter().map(result).collect::<Vec<_>>() }] })
}
