//! The providers are fakes on loopback; the built-in model is the real one.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use sightline_proto::embedder::{Client, client};

use super::*;

async fn embedder(settings: Settings) -> Client {
    #[expect(deprecated, reason = "the provider that the binary uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let bus = Bus::in_process();
    start(&bus, &settings).await.unwrap();
    client(bus.channel(&Caller::service("")))
}

async fn listen(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, routes).await });
    url
}

async fn embed(embedder: &mut Client, texts: &[&str]) -> Result<Embeddings, Status> {
    let request = EmbedRequest { texts: texts.iter().map(|text| text.to_string()).collect(), query: false };
    Ok(embedder.embed(request).await?.into_inner())
}

/// The length of the text that a fake was sent, which it gives back as the ratio of two coordinates.
fn lengths(found: &Embeddings) -> Vec<Option<usize>> {
    found.vectors.iter().map(|vector| Some((vector.values.first()? / vector.values[1]).round() as usize)).collect()
}

#[tokio::test]
async fn the_built_in_model_puts_like_meanings_together() {
    let mut embedder =
        embedder(Settings::load(None, SETTINGS).unwrap().with(PROVIDER, "builtin").with(MODEL, DEFAULT_MODEL)).await;
    let long = "The quarterly tax report is due. ".repeat(5000);
    let found = embed(&mut embedder, &["A dog barks.", &long, "The puppy is making noise."]).await.unwrap();
    let cosine = |other: usize| {
        found.vectors[0].values.iter().zip(&found.vectors[other].values).map(|(a, b)| a * b).sum::<f32>()
    };
    assert!((cosine(0) - 1.0).abs() < 1e-3 && cosine(2) > 0.4 && cosine(1) < 0.2, "{} {}", cosine(1), cosine(2));
    assert!((256..280).contains(&found.tokens));
}

#[tokio::test]
async fn a_provider_is_retried_and_one_bad_text_costs_only_itself() {
    let calls = Arc::new(AtomicUsize::new(0));
    let answer = move |headers: HeaderMap, Json(body): Json<Value>| async move {
        assert_eq!(headers["authorization"], "Bearer key");
        let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
        if calls.fetch_add(1, Ordering::Relaxed) == 0 {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        } else if texts.iter().any(|text| text == "poison" || text.len() > 600) {
            return Err(StatusCode::BAD_REQUEST);
        }
        let data =
            texts.iter().enumerate().rev().map(|(index, text)| json!({ "index": index, "embedding": [text.len(), 1] }));
        Ok(Json(json!({ "data": data.collect::<Vec<_>>() })))
    };
    let url = listen(Router::new().route("/v1/embeddings", post(answer))).await;
    let mut embedder = embedder(Settings::default().with(LINZA_URL, format!("{url}/v1/")).with(LINZA_KEY, "key")).await;
    let found = embed(&mut embedder, &["a", "bb", "poison", &"x".repeat(9000)]).await.unwrap();
    assert_eq!(lengths(&found), [Some(1), Some(2), None, Some(500)]);
    assert_eq!(found.model, "lmstudio/text-embedding-ada-002/2");
}

#[tokio::test]
async fn both_of_ollamas_apis_work() {
    let length = |text: &Value| json!([text.as_str().unwrap().len(), 1]);
    let single =
        post(move |Json(body): Json<Value>| async move { Json(json!({ "embedding": length(&body["prompt"]) })) });
    let batch = post(move |Json(body): Json<Value>| async move {
        Json(json!({ "embeddings": body["input"].as_array().unwrap().iter().map(length).collect::<Vec<_>>() }))
    });
    for routes in [Router::new().route("/api/embeddings", single), Router::new().route("/api/embed", batch)] {
        let mut embedder = embedder(Settings::default().with(PROVIDER, "ollama").with(URL, listen(routes).await)).await;
        // The default model is Nomic's, which wants to be told the task.
        let prefix = "search_document: ".len();
        assert_eq!(lengths(&embed(&mut embedder, &["a", "bbb"]).await.unwrap()), [Some(prefix + 1), Some(prefix + 3)]);
    }
}

#[tokio::test]
async fn a_missing_model_is_explained() {
    let cache = tempfile::tempdir().unwrap();
    let settings = Settings::default().with(hub::CACHE, cache.path().to_str().unwrap());
    let empty_hub = listen(Router::new()).await;
    let cases = [
        (settings.clone().with(hub::OFFLINE, "1"), "HF_HUB_OFFLINE"),
        (settings.clone().with(hub::ENDPOINT, &empty_hub), "no such model"),
        (settings.clone().with(MODEL, cache.path().to_str().unwrap()), "needs tokenizer.json"),
        (settings.with(PROVIDER, "openai").with(URL, &empty_hub), "404"),
    ];
    for (settings, cause) in cases {
        let mut embedder = embedder(settings).await;
        assert!(embed(&mut embedder, &["text"]).await.unwrap_err().message().contains(cause), "{cause}");
        assert!(embedder.describe(Empty {}).await.unwrap().get_ref().problem().contains(cause));
    }
}
