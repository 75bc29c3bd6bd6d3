//! Whatever fails in a cluster, its index ends as an undisturbed one's, and nothing acknowledged is lost.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::{Json, Router};
use sightline_store::Db;
use sightline_testkit::{PATIENCE, Process};

use super::cluster::Cluster;
use super::*;
use crate::support::{eventually, modules};

const SERVICES: [&str; 6] = ["catalog", "indexer", "embedder", "graph", "search", "knowledge"];
const DECISION: &str = "invoices are kept for ten years because the auditors ask for them";

/// A fake embedding provider, whose vectors count words. It also counts the texts that it is sent.
async fn fake_provider() -> (String, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    let embed = async move |Json(request): Json<Value>| {
        let vector = |(index, text): (usize, &Value)| {
            let mut vector = [0.01; 32];
            for word in text.as_str().unwrap().split(|letter: char| !letter.is_alphanumeric()) {
                vector[blake3::hash(word.as_bytes()).as_bytes()[0] as usize % 32] += 1.0;
            }
            json!({ "index": index, "embedding": vector })
        };
        let texts = request["input"].as_array().unwrap();
        counted.fetch_add(texts.len(), Ordering::Relaxed);
        Json(json!({ "data": texts.iter().enumerate().map(vector).collect::<Value>() }))
    };
    (listen(Router::new().fallback(embed)).await + "/v1", count)
}

/// A cluster that has acknowledged an artifact and an approval, and a tree to push to it.
struct Trial {
    cluster: Cluster,
    tree: Sandbox,
    client: Client,
    artifact: Value,
}

impl Trial {
    async fn start(variables: &[(&str, &str)], size: usize) -> Trial {
        let cluster = Cluster::start(&SERVICES, variables).await;
        let client = cluster.gateway().mcp().await;
        let (artifact, intent) = propose(&client, DECISION).await;
        approve(&client, &intent).await;
        let tree = laptop(&[("Notes.md", "# Ovens\n\nThe rear thermostat was replaced.\n")]);
        modules(&tree.project(), size);
        Trial { cluster, tree, client, artifact }
    }

    /// Starts a push, and freezes the indexer while it holds a job.
    async fn push_until_mid_job(&self) -> Process {
        let db = Db::postgres(&self.cluster.postgres.url()).await.unwrap();
        let indexer = &self.cluster.roles["indexer"].process;
        indexer.signal(libc::SIGSTOP);
        let push =
            Process::spawn(self.tree.command(&["push", "--remote", &self.cluster.gateway().url]).stdout(Stdio::null()));
        let started = Instant::now();
        loop {
            assert!(started.elapsed() < PATIENCE, "the indexer was never caught at work");
            indexer.signal(libc::SIGCONT);
            tokio::time::sleep(Duration::from_millis(5)).await;
            indexer.signal(libc::SIGSTOP);
            if db.first("SELECT hash FROM jobs WHERE attempts > 0", Vec::new()).await.unwrap().is_some() {
                return push;
            }
        }
    }

    async fn assert_undisturbed(&self, mut push: Process) {
        let status = eventually("the push ends", async || push.0.try_wait().unwrap()).await;
        assert!(status.success(), "the push was not carried through");
        // Processes find a restarted server one by one.
        let succeeding = async |tool, arguments: Value| {
            let attempt = async || {
                Some(self.client.result(tool, arguments.clone()).await).filter(|result| result.is_error != Some(true))
            };
            eventually(tool, attempt).await.structured_content.unwrap()
        };
        succeeding("build_graph", json!({ "output": "whole" })).await;
        let db = Db::postgres(&self.cluster.postgres.url()).await.unwrap();
        let packed: Vec<u8> =
            db.first("SELECT data FROM named_graphs", Vec::new()).await.unwrap().unwrap().get(0).unwrap();
        assert!(lz4_flex::decompress_size_prepended(&packed).unwrap() == self.tree.export().as_bytes());

        let query = json!({ "query": "f7 thermostat", "top_k": 20 });
        let undisturbed = self.tree.mcp().await.call("search", query.clone()).await;
        assert_eq!(succeeding("search", query).await["results"], undisturbed["results"]);
        self.assert_remembered(
            succeeding("agent_workspace", json!({ "action": "search_memory", "query": "invoices" })).await,
        )
        .await;
    }

    async fn assert_remembered(&self, recalled: Value) {
        assert_eq!(recalled["results"][0]["review_status"], "approved", "{recalled}");
        assert!(
            act(&self.client, "read_artifact", json!({ "artifact_id": self.artifact }))
                .await
                .to_string()
                .contains(DECISION)
        );
    }
}

#[tokio::test]
async fn an_indexer_killed_mid_job() {
    let mut trial = Trial::start(&[], 150).await;
    let push = trial.push_until_mid_job().await;
    let replacement = trial.cluster.process("indexer").await;
    trial.cluster.roles.insert("indexer", replacement);
    trial.assert_undisturbed(push).await;
}

#[tokio::test]
async fn nats_restarted_with_its_store_wiped() {
    let mut trial = Trial::start(&[], 150).await;
    let push = trial.push_until_mid_job().await;
    trial.cluster.nats.restart_wiped();
    trial.cluster.roles["indexer"].process.signal(libc::SIGCONT);
    trial.assert_undisturbed(push).await;
}

#[tokio::test]
async fn postgres_restarted() {
    let mut trial = Trial::start(&[], 150).await;
    let push = trial.push_until_mid_job().await;
    trial.cluster.postgres.restart();
    trial.cluster.roles["indexer"].process.signal(libc::SIGCONT);
    trial.assert_undisturbed(push).await;
}

/// With `SIGHTLINE_QDRANT_URL` the collection is dropped under a running service. Without it, vectors are embedded,
/// and the search service loses its disk and memory.
#[tokio::test]
async fn the_vector_store_lost() {
    let (provider, texts_sent) = fake_provider().await;
    let [qdrant, key] =
        ["SIGHTLINE_QDRANT_URL", "SIGHTLINE_QDRANT_KEY"].map(|name| std::env::var(name).unwrap_or_default());
    let variables = [
        ("SIGHTLINE_EMBED_PROVIDER", "openai"),
        ("SIGHTLINE_EMBED_URL", &provider),
        ("SIGHTLINE_EMBED_MODEL", &format!("fake-{}", std::process::id())),
        ("SIGHTLINE_QDRANT_URL", &qdrant),
        ("SIGHTLINE_QDRANT_KEY", &key),
    ];
    let mut trial = Trial::start(&variables, 5).await;
    trial.tree.run_apart(&["push", "--remote", &trial.cluster.gateway().url]).await;
    let (wait, query) = (json!({ "wait_for_embeddings": true }), json!({ "query": "thermostat other", "top_k": 20 }));
    let embedding = trial.client.call("index_all", wait.clone()).await["embedding"].take();
    let before = trial.client.call("search", query.clone()).await;
    assert_eq!(before["retrieval"], "hybrid");
    let sent = texts_sent.load(Ordering::Relaxed);

    if qdrant.is_empty() {
        trial.cluster.roles.remove("search");
        std::fs::remove_dir_all(trial.cluster.sandbox.path("search")).unwrap();
        let replacement = trial.cluster.process("search").await;
        trial.cluster.roles.insert("search", replacement);
    } else {
        let model = blake3::hash(embedding["model"].as_str().unwrap().as_bytes()).to_hex();
        let server = qdrant_client::Qdrant::from_url(&qdrant).api_key(key).skip_compatibility_check().build().unwrap();
        assert!(server.delete_collection(format!("sightline_{}", &model[..16])).await.unwrap().result);
    }
    let mut queries = 0;
    let is_as_before = async || {
        queries += 1;
        (trial.client.call("search", query.clone()).await["results"] == before["results"]).then_some(())
    };
    eventually("the hits are as before", is_as_before).await;
    assert_eq!(trial.client.call("index_all", wait).await["embedding"], embedding);
    assert!(texts_sent.load(Ordering::Relaxed) <= sent + queries, "vectors come back from SQL, not from the provider");
    trial.assert_remembered(act(&trial.client, "search_memory", json!({ "query": "invoices" })).await).await;
}

#[tokio::test]
async fn sigterm_lets_a_call_in_flight_finish() {
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_TRACE_REMOTE", "true");
    let (started, released) = (sandbox.path("started"), sandbox.path("released"));
    let script = format!(
        "import os, time\ndef wait():\n    open({started:?}, 'w')\n    while not os.path.exists({released:?}):\n        time.sleep(0.02)\nwait()\n"
    );
    sandbox.write(&[("slow.py", &script)]);
    let mut server = sandbox.serve(&["."]).await;
    // Its event stream stays open, and must not hold the server up.
    let client = server.mcp().await;
    let stop = async {
        eventually("the call is under way", async || started.exists().then_some(())).await;
        server.process.signal(libc::SIGTERM);
        eventually("the port closes", async || reqwest::get(&server.url).await.err()).await;
        std::fs::write(&released, "").unwrap();
    };
    let (trace, ()) = tokio::join!(client.text("run_trace", json!({ "target": "slow.py" })), stop);
    assert!(trace.contains("wait"), "{trace}");
    assert!(eventually("the server exits", async || server.process.0.try_wait().unwrap()).await.success());
}
