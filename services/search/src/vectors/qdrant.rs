//! Vectors in Qdrant: a collection for each model, with the workspace as its tenant.

use std::collections::HashMap;
use std::time::Duration;

use ::qdrant_client::QdrantError;
use ::qdrant_client::qdrant::point_id::PointIdOptions;
use ::qdrant_client::qdrant::*;
use sightline_proto::{Code, Status, async_trait};
use sightline_settings::Setting;

use super::{Space, Vector, VectorStore};
use crate::Result;
use crate::chunking::Key;

pub const URL: Setting = Setting::new(
    "SIGHTLINE_QDRANT_URL",
    "Qdrant's gRPC address; `https://` for TLS. Unset: vectors are searched in memory.",
);
pub const KEY: Setting = Setting::new("SIGHTLINE_QDRANT_KEY", "Qdrant's API key.");

const PREFIX: &str = "sightline_";
const PAGE: usize = 4096;
const POINTS_PER_WRITE: usize = 256;

pub struct Qdrant(pub(super) ::qdrant_client::Qdrant);

pub(super) fn collection(space: &Space) -> String {
    format!("{PREFIX}{}", &blake3::hash(space.model.as_bytes()).to_hex()[..16])
}

/// The corpus's hash, then the key, so that the key can be read back without a payload.
fn point_ids(space: &Space, keys: impl IntoIterator<Item = Key>) -> Vec<PointId> {
    let hash = blake3::hash([&space.workspace, "/", &space.corpus].concat().as_bytes());
    let corpus = u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"));
    keys.into_iter().map(|key| uuid::Uuid::from_u64_pair(corpus, key).to_string().into()).collect()
}

fn key_of(id: Option<PointId>) -> Option<Key> {
    match id?.point_id_options? {
        PointIdOptions::Uuid(text) => Some(uuid::Uuid::parse_str(&text).ok()?.as_u64_pair().1),
        PointIdOptions::Num(_) => None,
    }
}

fn within(space: &Space, ids: Option<Vec<PointId>>) -> Filter {
    let fields = [("workspace", &space.workspace), ("corpus", &space.corpus)];
    let equal =
        |(field, value): (&str, &String)| Condition::matches(field, r#match::MatchValue::Keyword(value.clone()));
    Filter::must(fields.into_iter().map(equal).chain(ids.map(Condition::has_id)))
}

/// None if the collection does not exist.
fn answer<T>(outcome: Result<T, QdrantError>) -> Result<Option<T>> {
    let cause = match outcome {
        Ok(answer) => return Ok(Some(answer)),
        Err(QdrantError::ResponseError { status }) => match status.code() {
            Code::NotFound => return Ok(None),
            Code::Unauthenticated | Code::PermissionDenied => {
                "it refused the key; check SIGHTLINE_QDRANT_KEY".to_owned()
            }
            _ if status.message().contains("InvalidCertificate") => {
                "its certificate is not trusted, or names another host; SSL_CERT_FILE can name your own CA".to_owned()
            }
            _ if status.message().starts_with("Failed to connect") => {
                "no connection; check SIGHTLINE_QDRANT_URL".to_owned()
            }
            _ => status.message().to_owned(),
        },
        Err(other) => other.to_string(),
    };
    Err(Status::unavailable(format!("Qdrant failed: {cause}")))
}

impl Qdrant {
    pub fn new(url: &str, key: Option<&str>) -> anyhow::Result<Qdrant> {
        let is_http = url.starts_with("http://") || url.starts_with("https://");
        anyhow::ensure!(
            is_http,
            "SIGHTLINE_QDRANT_URL must start with http:// or https://, and name the gRPC port (6334)"
        );
        // The compatibility check would block start-up, and print to stdout.
        let config = ::qdrant_client::Qdrant::from_url(url).skip_compatibility_check().api_key(key.map(str::to_owned));
        Ok(Qdrant(config.timeout(Duration::from_secs(20)).connect_timeout(Duration::from_secs(2)).build()?))
    }

    async fn create(&self, name: &str, dimensions: usize) -> Result<()> {
        // Every search names a tenant, so graphs are built for each tenant and none for the whole.
        let graphs = HnswConfigDiffBuilder::default().m(0).payload_m(16);
        let vectors = VectorParamsBuilder::new(dimensions as u64, Distance::Cosine);
        let created = self
            .0
            .create_collection(CreateCollectionBuilder::new(name).vectors_config(vectors).hnsw_config(graphs))
            .await;
        // Another replica may have been first.
        if created.is_err() && answer(self.0.collection_exists(name).await)? != Some(true) {
            answer(created)?;
        }
        for (field, is_tenant) in [("workspace", true), ("corpus", false)] {
            let index = CreateFieldIndexCollectionBuilder::new(name, field, FieldType::Keyword)
                .field_index_params(KeywordIndexParamsBuilder::default().is_tenant(is_tenant));
            answer(self.0.create_field_index(index.wait(true)).await)?;
        }
        Ok(())
    }
}

#[async_trait]
impl VectorStore for Qdrant {
    async fn put(&self, space: &Space, vectors: Vec<(Key, Vector)>) -> Result<()> {
        let name = collection(space);
        let payload =
            HashMap::from([("workspace", Value::from(&*space.workspace)), ("corpus", Value::from(&*space.corpus))]);
        for vectors in vectors.chunks(POINTS_PER_WRITE) {
            let ids = point_ids(space, vectors.iter().map(|(key, _)| *key)).into_iter();
            let points = ids.zip(vectors).map(|(id, (_, vector))| PointStruct::new(id, vector.unit(), payload.clone()));
            let write = UpsertPointsBuilder::new(&name, points.collect::<Vec<_>>()).wait(true).build();
            if answer(self.0.upsert_points(write.clone()).await)?.is_none() {
                self.create(&name, vectors[0].1.0.len()).await?;
                answer(self.0.upsert_points(write).await)?
                    .ok_or_else(|| Status::unavailable("Qdrant lost a new collection"))?;
            }
        }
        Ok(())
    }

    async fn remove(&self, space: &Space, keys: &[Key]) -> Result<()> {
        for keys in keys.chunks(PAGE) {
            let points = within(space, Some(point_ids(space, keys.iter().copied())));
            answer(self.0.delete_points(DeletePointsBuilder::new(collection(space)).points(points).wait(true)).await)?;
        }
        Ok(())
    }

    async fn keys(&self, space: &Space) -> Result<Vec<Key>> {
        let scroll = ScrollPointsBuilder::new(collection(space)).filter(within(space, None)).with_payload(false);
        let (mut scroll, mut keys) = (scroll.limit(PAGE as u32).build(), Vec::new());
        while let Some(page) = answer(self.0.scroll(scroll.clone()).await)? {
            keys.extend(page.result.into_iter().filter_map(|point| key_of(point.id)));
            let Some(next) = page.next_page_offset else { break };
            scroll.offset = Some(next);
        }
        Ok(keys)
    }

    async fn nearest(
        &self,
        space: &Space,
        query: &Vector,
        limit: usize,
        among: Option<&[Key]>,
    ) -> Result<Vec<(Key, f32)>> {
        let filters: Vec<Filter> = match among {
            Some(keys) => {
                keys.chunks(4 * PAGE).map(|keys| within(space, Some(point_ids(space, keys.iter().copied())))).collect()
            }
            None => vec![within(space, None)],
        };
        let mut found = Vec::new();
        for filter in filters {
            let search =
                QueryPointsBuilder::new(collection(space)).query(query.unit()).filter(filter).limit(limit as u64);
            let points = answer(self.0.query(search).await)?.map(|answer| answer.result).unwrap_or_default();
            found.extend(points.into_iter().filter_map(|point| Some((key_of(point.id)?, point.score))));
        }
        found.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        found.dedup();
        found.truncate(limit);
        Ok(found)
    }

    async fn forget(&self, workspaces: &[String], corpora: &[String]) -> Result<()> {
        let all = answer(self.0.list_collections().await)?.map(|answer| answer.collections).unwrap_or_default();
        for collection in all.iter().filter(|collection| collection.name.starts_with(PREFIX)) {
            for (field, values) in [("workspace", workspaces), ("corpus", corpora)] {
                if !values.is_empty() {
                    let points = Filter::must([Condition::matches(field, values.to_vec())]);
                    answer(
                        self.0
                            .delete_points(DeletePointsBuilder::new(&collection.name).points(points).wait(true))
                            .await,
                    )?;
                }
            }
        }
        Ok(())
    }
}
