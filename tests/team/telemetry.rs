//! Traces, logs and metrics, across processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value;
use rmcp::model::CallToolRequestParams;
use tonic::{Request, Response, Status};

use super::cluster::Cluster;
use super::*;
use crate::support::eventually;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

/// For each trace, the process and name of each span.
#[derive(Clone, Default)]
struct Receiver(Arc<Mutex<BTreeMap<String, BTreeSet<String>>>>);

#[tonic::async_trait]
impl TraceService for Receiver {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let name = batch.resource.unwrap().attributes.into_iter().find(|attribute| attribute.key == "service.name");
            let Some(any_value::Value::StringValue(process)) = name.unwrap().value.unwrap().value else { panic!() };
            for span in batch.scope_spans.into_iter().flat_map(|scope| scope.spans) {
                self.0
                    .lock()
                    .unwrap()
                    .entry(hex::encode(span.trace_id))
                    .or_default()
                    .insert(format!("{process} {}", span.name));
            }
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Receiver {
    async fn trace_with(&self, spans: &[&str]) -> String {
        let has_all = |own: &BTreeSet<String>| spans.iter().all(|span| own.contains(*span));
        let find = async || self.0.lock().unwrap().iter().find(|(_, own)| has_all(own)).map(|(id, _)| id.clone());
        eventually(&format!("one trace has {spans:?}"), find).await
    }
}

#[tokio::test]
async fn one_trace_follows_a_call_and_a_sync_and_logs_and_metrics_tell_of_them() {
    let receiver = Receiver::default();
    let collector =
        listen(tonic::service::Routes::new(TraceServiceServer::new(receiver.clone())).into_axum_router()).await;
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector),
        ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ("SIGHTLINE_LOG_FORMAT", "json"),
    ];
    let mut cluster = Cluster::start(&["catalog", "indexer", "graph"], &variables).await;
    let (url, tree) = (cluster.gateway().url.clone(), laptop(&[("a.py", "def f(): ...")]));
    tree.run_apart(&["push", "--remote", &url]).await;
    let sync = ["gateway commitPush", "catalog sightline.catalog.Catalog/CommitPush", "indexer index"];
    let push_trace = receiver.trace_with(&sync).await;

    let client = cluster.gateway().mcp().await;
    let call = json!({
        "name": "get_context", "arguments": { "node_id": "a.py::hunter2" },
        "_meta": { "traceparent": format!("00-{TRACE}-b7ad6b7169203331-01") },
    });
    let failed = client.0.call_tool(serde_json::from_value::<CallToolRequestParams>(call).unwrap()).await.unwrap();
    assert_eq!(failed.is_error, Some(true));
    let spans =
        ["gateway get_context", "graph sightline.graph.Graph/GetContext", "catalog sightline.catalog.Catalog/Resolve"];
    assert_eq!(receiver.trace_with(&spans).await, TRACE);

    let log = cluster.log("gateway");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line_of = |trace: &str| lines.iter().find(|line| line["trace_id"] == trace).unwrap_or_else(|| panic!("{log}"));
    assert_eq!([&line_of(TRACE)["tool"], &line_of(&push_trace)["action"]], ["get_context", "commitPush"]);
    assert!(!log.contains(ADMIN_TOKEN) && !log.contains("hunter2"), "{log}");

    let scrape =
        async |server: &Server| reqwest::get(format!("{}/metrics", server.url)).await.unwrap().text().await.unwrap();
    let counted = "sightline_tool_seconds_count{code=\"not_found\",tool=\"get_context\"} 1";
    assert!(scrape(cluster.gateway()).await.contains(counted), "{}", scrape(cluster.gateway()).await);
    let through_ingress = reqwest::Client::new().get(format!("{url}/metrics")).header("x-forwarded-for", "192.0.2.1");
    assert_eq!(through_ingress.send().await.unwrap().status(), 403);

    cluster.roles.remove("indexer");
    tree.write(&[("b.py", "def g(): ..."), ("c.py", "def h(): ...")]);
    let _waiting = sightline_testkit::Process::spawn(&mut tree.command(&["push", "--remote", &url]));
    let is_behind = async || {
        let metrics = scrape(&cluster.roles["catalog"]).await;
        (metrics.contains("sightline_index_queue_files 2\n") && !metrics.contains("sightline_index_lag_seconds 0\n"))
            .then_some(())
    };
    eventually("the backlog shows", is_behind).await;
}

#[tokio::test]
async fn traces_go_over_http_when_that_protocol_is_set() {
    let receiver = Receiver::default();
    let collecting = receiver.clone();
    let take = async move |body: axum::body::Bytes| {
        collecting.export(Request::new(prost::Message::decode(body).unwrap())).await.unwrap();
    };
    let collector = listen(axum::Router::new().route("/v1/traces", axum::routing::post(take))).await;
    let sandbox = crate::support::Sandbox::new(&[("a.py", "def main(): ...")])
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", &collector)
        .with("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf");
    let _running = sightline_testkit::Process::spawn(&mut sandbox.command(&["impact", "main"]));
    receiver.trace_with(&["sightline impact"]).await;
}
