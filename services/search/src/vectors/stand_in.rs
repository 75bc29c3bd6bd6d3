//! A stand-in for Qdrant: real gRPC and Qdrant's own messages, but only the calls and filters that Sightline uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use ::qdrant_client::qdrant::condition::ConditionOneOf;
use ::qdrant_client::qdrant::r#match::MatchValue;
use ::qdrant_client::qdrant::*;
use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use parking_lot::Mutex;
use prost::Message;
use sightline_proto::Status;

pub const API_KEY: &str = "the-key-of-the-stand-in";

#[derive(Default)]
struct Collection {
    points: Vec<PointStruct>,
    indexed: Vec<String>,
}

impl Collection {
    /// Like Qdrant in strict mode, it refuses to filter on a field that has no index.
    fn matching(&self, filter: &Filter) -> Vec<&PointStruct> {
        let holds = |point: &PointStruct, condition: &Condition| match condition.condition_one_of.as_ref().unwrap() {
            ConditionOneOf::HasId(ids) => ids.has_id.contains(point.id.as_ref().unwrap()),
            ConditionOneOf::Field(field) => {
                assert!(self.indexed.contains(&field.key), "`{}` has no payload index", field.key);
                let value = point.payload[&field.key].as_str().unwrap();
                match field.r#match.clone().unwrap().match_value.unwrap() {
                    MatchValue::Keyword(wanted) => wanted == *value,
                    MatchValue::Keywords(wanted) => wanted.strings.contains(value),
                    other => panic!("the stand-in cannot match {other:?}"),
                }
            }
            other => panic!("the stand-in cannot filter by {other:?}"),
        };
        self.points.iter().filter(|point| filter.must.iter().all(|condition| holds(point, condition))).collect()
    }
}

#[derive(Default)]
struct Collections(BTreeMap<String, Collection>);

impl Collections {
    fn get(&mut self, name: &str) -> Result<&mut Collection, Status> {
        self.0.get_mut(name).ok_or_else(|| Status::not_found(format!("Collection `{name}` doesn't exist!")))
    }

    fn call(&mut self, method: &str, body: &[u8]) -> Result<Vec<u8>, Status> {
        match method {
            "Create" => {
                drop(self.0.insert(CreateCollection::decode(body).unwrap().collection_name, Collection::default()))
            }
            "List" => {
                let collections = self.0.keys().map(|name| CollectionDescription { name: name.clone() }).collect();
                return Ok(ListCollectionsResponse { collections, time: 0.0 }.encode_to_vec());
            }
            "DeleteCollection" => drop(self.0.remove(&DeleteCollection::decode(body).unwrap().collection_name)),
            "CreateFieldIndex" => {
                let request = CreateFieldIndexCollection::decode(body).unwrap();
                self.get(&request.collection_name)?.indexed.push(request.field_name);
            }
            "Upsert" => {
                let request = UpsertPoints::decode(body).unwrap();
                let points = &mut self.get(&request.collection_name)?.points;
                points.retain(|point| request.points.iter().all(|new| new.id != point.id));
                points.extend(request.points);
            }
            "Delete" => {
                let request = DeletePoints::decode(body).unwrap();
                let Some(points_selector::PointsSelectorOneOf::Filter(filter)) =
                    request.points.unwrap().points_selector_one_of
                else {
                    panic!("the stand-in deletes by filter")
                };
                let collection = self.get(&request.collection_name)?;
                let doomed: Vec<_> = collection.matching(&filter).iter().map(|point| point.id.clone()).collect();
                collection.points.retain(|point| !doomed.contains(&point.id));
            }
            "Scroll" => {
                let request = ScrollPoints::decode(body).unwrap();
                let points = self.get(&request.collection_name)?.matching(&request.filter.unwrap());
                let mut ids = points
                    .iter()
                    .map(|point| point.id.clone())
                    .skip_while(|id| request.offset.is_some() && *id != request.offset);
                // Short pages, so that paging is exercised.
                let result = ids.by_ref().take(100).map(|id| RetrievedPoint { id, ..Default::default() }).collect();
                return Ok(ScrollResponse { result, next_page_offset: ids.next().flatten(), ..Default::default() }
                    .encode_to_vec());
            }
            "Query" => {
                let request = QueryPoints::decode(body).unwrap();
                let Some(query::Variant::Nearest(VectorInput { variant: Some(vector_input::Variant::Dense(query)) })) =
                    request.query.unwrap().variant
                else {
                    panic!("the stand-in takes dense queries")
                };
                let points = self.get(&request.collection_name)?.matching(&request.filter.unwrap());
                let scored = |point: &&PointStruct| {
                    let score = dense(point).iter().zip(&query.data).map(|(a, b)| a * b).sum();
                    ScoredPoint { id: point.id.clone(), score, ..Default::default() }
                };
                let mut result: Vec<ScoredPoint> = points.iter().map(scored).collect();
                result.sort_by(|a, b| b.score.total_cmp(&a.score));
                result.truncate(request.limit.unwrap() as usize);
                return Ok(QueryResponse { result, ..Default::default() }.encode_to_vec());
            }
            other => return Err(Status::unimplemented(other)),
        }
        Ok(Vec::new())
    }
}

fn dense(point: &PointStruct) -> &[f32] {
    match point.vectors.as_ref().and_then(|vectors| vectors.vectors_options.as_ref()) {
        Some(vectors::VectorsOptions::Vector(Vector { vector: Some(vector::Vector::Dense(dense)), .. })) => &dense.data,
        _ => panic!("the stand-in takes dense vectors"),
    }
}

/// Listens on loopback until the test ends, and gives the URL.
pub async fn start() -> String {
    let collections = Arc::new(Mutex::new(Collections::default()));
    let handle = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
        let method = uri.path().replace("Collections/Delete", "/DeleteCollection");
        let outcome = match headers.get("api-key") {
            Some(key) if key == API_KEY => collections.lock().call(method.rsplit('/').next().unwrap(), &body[5..]),
            _ => Err(Status::unauthenticated("Invalid api-key")),
        };
        let framed = |message: Vec<u8>| [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
        let mut response: Response = outcome.as_ref().err().cloned().unwrap_or(Status::ok("")).into_http();
        if let Ok(message) = outcome {
            let trailers = HeaderMap::from_iter(
                response.headers_mut().remove(Status::GRPC_STATUS).map(|ok| (Status::GRPC_STATUS, ok)),
            );
            let body = http_body_util::Full::new(Bytes::from(framed(message)));
            *response.body_mut() =
                axum::body::Body::new(http_body_util::BodyExt::with_trailers(body, async { Some(Ok(trailers)) }));
        }
        response
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, axum::Router::new().fallback(handle)).await });
    url
}
