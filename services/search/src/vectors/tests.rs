//! One suite for every vector store. Qdrant is the server at `SIGHTLINE_QDRANT_URL`, or else the stand-in.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rand::prelude::*;
use sightline_bus::Bus;
use sightline_proto::common::Empty;
use sightline_proto::embedder::{self, EmbedRequest, Embedder, Embeddings, Model};
use sightline_proto::search::{self, Item, ItemQuery, PutItemsRequest};
use sightline_proto::{Caller, rpcs};
use sightline_store::{Db, new_id};

use super::*;

async fn qdrant_settings() -> Settings {
    #[expect(deprecated, reason = "the provider that the binary uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (url, key) = match std::env::var(qdrant::URL.name) {
        Ok(url) => (url, std::env::var(qdrant::KEY.name).unwrap_or_default()),
        Err(_) => (stand_in::start().await, stand_in::API_KEY.to_owned()),
    };
    Settings::default().with(qdrant::URL, url).with(qdrant::KEY, key)
}

async fn drop_collection(settings: &Settings, space: &Space) {
    let store = qdrant::Qdrant::new(settings.get(qdrant::URL).unwrap(), settings.get(qdrant::KEY)).unwrap();
    store.0.delete_collection(qdrant::collection(space)).await.unwrap();
}

async fn conforms(store: &dyn VectorStore) -> Space {
    let mut random = StdRng::seed_from_u64(4);
    let mut vector = || Vector::new(&[(); 48].map(|()| random.random_range(-1.0..1.0)));
    let vectors: Vec<(Key, Vector)> = (0..300).map(|number| (u64::MAX - number, vector())).collect();
    let (key, query) = vectors[7].clone();
    let space = Space { workspace: new_id(), corpus: new_id(), model: new_id() };
    let sibling = Space { corpus: new_id(), ..space.clone() };
    let stranger = Space { workspace: new_id(), ..space.clone() };
    let count = async |space: &Space| store.keys(space).await.unwrap().len();

    assert_eq!(store.nearest(&space, &query, 5, None).await.unwrap(), []);
    store.remove(&space, &[key]).await.unwrap();
    for (space, vectors) in
        [(&space, &vectors[..]), (&space, &vectors[..20]), (&sibling, &vectors[..10]), (&stranger, &vectors[8..10])]
    {
        store.put(space, vectors.to_vec()).await.unwrap();
    }
    assert_eq!([count(&space).await, count(&sibling).await, count(&stranger).await], [300, 10, 2]);
    assert_eq!(count(&Space { model: new_id(), ..space.clone() }).await, 0, "models never mix");

    let cosine = |other: &Vector| other.unit().iter().zip(query.unit()).map(|(a, b)| a * b).sum::<f32>();
    let mut exact: Vec<(Key, f32)> = vectors.iter().map(|(key, vector)| (*key, cosine(vector))).collect();
    exact.sort_by(|a, b| b.1.total_cmp(&a.1));
    let found = store.nearest(&space, &query, 10, None).await.unwrap();
    assert_eq!(found.len(), 10);
    assert!(found.iter().zip(&exact).all(|(found, exact)| found.0 == exact.0 && (found.1 - exact.1).abs() < 1e-3));
    let keys = async |space: &Space, among: Option<&[Key]>| -> Vec<Key> {
        store.nearest(space, &query, 3, among).await.unwrap().into_iter().map(|(key, _)| key).collect()
    };
    assert_eq!(keys(&space, Some(&[exact[200].0, 5, exact[9].0, exact[9].0])).await, [exact[9].0, exact[200].0]);
    assert!(keys(&space, Some(&[])).await.is_empty());
    assert!(!keys(&stranger, None).await.contains(&key), "a workspace is a wall");

    store.remove(&space, &[key]).await.unwrap();
    assert_eq!(keys(&space, None).await, [exact[1].0, exact[2].0, exact[3].0]);
    assert_eq!(keys(&sibling, None).await[0], key);
    store.forget(&[], std::slice::from_ref(&sibling.corpus)).await.unwrap();
    assert_eq!([count(&space).await, count(&sibling).await], [299, 0]);
    store.forget(std::slice::from_ref(&space.workspace), &[]).await.unwrap();
    assert_eq!([count(&space).await, count(&stranger).await], [0, 2]);
    space
}

#[tokio::test]
async fn the_embedded_store_conforms() {
    conforms(&embedded::Embedded::default()).await;
}

#[tokio::test]
async fn qdrant_conforms() {
    let settings = qdrant_settings().await;
    let space = conforms(&*open(&settings).unwrap()).await;
    if settings.get(qdrant::KEY) != Some("") {
        let refusal = open(&settings.clone().with(qdrant::KEY, "wrong")).unwrap().keys(&space).await.unwrap_err();
        assert!(refusal.message().contains("SIGHTLINE_QDRANT_KEY"), "{refusal}");
    }
    drop_collection(&settings, &space).await;
}

/// A fake model that knows cats from ships, and counts the passages it is given.
struct Fake {
    model: String,
    passages: Arc<AtomicUsize>,
}

rpcs! {
    impl Embedder for Fake {
        describe(Empty) -> Model;
        embed(EmbedRequest) -> Embeddings;
    }
}

impl Fake {
    async fn describe(&self, _: &Caller, _: Empty) -> Result<Model> {
        Ok(Model { id: self.model.clone(), ..Model::default() })
    }

    async fn embed(&self, _: &Caller, request: EmbedRequest) -> Result<Embeddings> {
        self.passages.fetch_add(if request.query { 0 } else { request.texts.len() }, Relaxed);
        let is_feline = |text: &String| text.contains("cat") || text.contains("kitten");
        let vectors = request
            .texts
            .iter()
            .map(|text| embedder::Vector { values: [[0.0, 1.0], [1.0, 0.0]][usize::from(is_feline(text))].into() });
        Ok(Embeddings { model: self.model.clone(), vectors: vectors.collect(), tokens: 0 })
    }
}

#[tokio::test]
async fn lost_vectors_come_back_from_sql_and_a_new_model_starts_afresh() {
    for settings in [Settings::default(), qdrant_settings().await] {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings.with(sightline_settings::DATA, folder.path().to_str().unwrap());
        let (db, passages) = (Db::connect(&settings).await.unwrap(), Arc::new(AtomicUsize::new(0)));
        let (workspace, first_model) = (new_id(), new_id());
        for (model, embedded_so_far) in [(&first_model, 2), (&first_model, 2), (&new_id(), 4)] {
            let bus = Bus::in_process();
            bus.serve(embedder::server(Fake { model: model.clone(), passages: passages.clone() })).await.unwrap();
            crate::start(&bus, &db, &settings).await.unwrap();
            let mut search = search::client(bus.channel(&Caller::service(&workspace)));
            let items = [("a", "a cat"), ("b", "a ship"), ("c", "a ship")];
            let items = items.map(|(id, text)| Item { id: id.into(), text: text.into(), ..Item::default() }).into();
            let collection = "pets".to_owned();
            let put = PutItemsRequest {
                collection: collection.clone(),
                items,
                wait_for_embeddings: true,
                ..Default::default()
            };
            search.put_items(put).await.unwrap();
            for _ in 0..2 {
                let query =
                    ItemQuery { collection: collection.clone(), query: "kitten".into(), ..ItemQuery::default() };
                let hits = search.find_items(query).await.unwrap().into_inner().hits;
                assert_eq!(hits.iter().map(|hit| &*hit.path).collect::<Vec<_>>(), ["a"]);
                if settings.get(qdrant::URL).is_some() {
                    drop_collection(&settings, &Space { workspace: new_id(), corpus: new_id(), model: model.clone() })
                        .await;
                }
            }
            assert_eq!(passages.load(Relaxed), embedded_so_far);
            bus.stop(std::time::Duration::from_secs(5)).await;
        }
    }
}
