//! Roles as processes of their own.

use serde_json::json;
use sightline_proto::graph::{self, FindRequest};
use sightline_testkit::free_port;
use tonic::metadata::MetadataValue;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use super::cluster::Cluster;
use super::laptop;
use crate::support::{Sandbox, modules};

#[tokio::test]
async fn a_cluster_gives_the_same_graph_as_local_mode() {
    let cluster = Cluster::start(&["catalog", "indexer", "graph"], &[]).await;
    let (_second_indexer, gateway, laptop) = (cluster.process("indexer").await, cluster.gateway(), laptop(&[]));
    modules(&laptop.project(), 200);
    let (client, db) = (gateway.mcp().await, sightline_store::Db::postgres(&cluster.postgres.url()).await.unwrap());

    for edit in ["def f0(): ...", "class C0:\n    def m1(self): ..."] {
        laptop.write(&[("pkg/m0.py", edit)]);
        laptop.run(&["push", "--remote", &gateway.url]);
        client.call("build_graph", json!({ "output": "whole" })).await;
        let packed: Vec<u8> =
            db.first("SELECT data FROM named_graphs", Vec::new()).await.unwrap().unwrap().get(0).unwrap();
        assert!(lz4_flex::decompress_size_prepended(&packed).unwrap() == laptop.export().as_bytes());
    }
}

#[tokio::test]
async fn a_role_serves_its_api_health_and_reflection_on_a_grpc_port() {
    let (sandbox, address) = (Sandbox::new(&[("a.py", "def f(): ...")]), format!("127.0.0.1:{}", free_port()));
    assert!(sandbox.fail(&["serve", "--grpc-listen", &address]).contains("SIGHTLINE_CLUSTER_TOKEN"));
    let sandbox = sandbox.with("SIGHTLINE_CLUSTER_TOKEN", "secret");
    let _server = sandbox.serve(&[".", "--grpc-listen", &address]).await;
    let workspace = sandbox.run_json(&["workspace", "list", "--json"])[0]["id"].as_str().unwrap().to_owned();
    let channel = tonic::transport::Endpoint::new(format!("http://{address}")).unwrap().connect().await.unwrap();
    let authorise = move |mut request: tonic::Request<()>| {
        request.metadata_mut().insert("authorization", MetadataValue::from_static("Bearer secret"));
        request.metadata_mut().insert("sightline-workspace", workspace.parse().unwrap());
        Ok(request)
    };

    let health = HealthClient::new(channel.clone())
        .check(HealthCheckRequest { service: "sightline.graph.Graph".to_owned() })
        .await;
    assert_eq!(health.unwrap().get_ref().status, 1);
    let request = FindRequest { query: "a.py::f".to_owned(), ..FindRequest::default() };
    let refused = graph::graph_client::GraphClient::new(channel.clone()).find_node(request.clone()).await;
    assert_eq!(refused.unwrap_err().code(), tonic::Code::Unauthenticated);
    let found =
        graph::graph_client::GraphClient::with_interceptor(channel.clone(), authorise.clone()).find_node(request).await;
    assert_eq!(found.unwrap().get_ref().total, 1);
    let question = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    };
    let answers = ServerReflectionClient::with_interceptor(channel, authorise)
        .server_reflection_info(futures::stream::iter([question]))
        .await;
    assert!(format!("{:?}", answers.unwrap().into_inner().message().await).contains("sightline.graph.Graph"));
}
