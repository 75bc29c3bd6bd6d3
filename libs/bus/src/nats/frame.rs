//! A gRPC exchange cut into NATS messages.
//!
//! A small call is one frame each way. In a larger one, each frame with more to follow waits for an `Ack`, so neither
//! the broker's payload limit nor a slow reader is ever overrun.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use prost::Message;

/// How often a busy server shows that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How soon it first does, which bounds the time for which a cancellation goes unheard.
pub const FIRST_HEARTBEAT: Duration = Duration::from_millis(50);
/// How long either side bears silence before it takes the other for dead.
pub const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Kind {
    /// Carries data, and ends its direction.
    Last = 0,
    /// Carries data, and asks for an `Ack`.
    More = 1,
    Ack = 2,
    Heartbeat = 3,
    Cancel = 4,
}

#[derive(Clone, Message)]
pub struct Frame {
    #[prost(enumeration = "Kind", tag = "1")]
    pub kind: i32,
    #[prost(string, tag = "2")]
    pub path: String,
    #[prost(uint64, tag = "3")]
    pub deadline_ms: u64,
    #[prost(btree_map = "string, bytes", tag = "4")]
    pub headers: BTreeMap<String, Vec<u8>>,
    #[prost(bytes = "bytes", tag = "5")]
    pub data: Bytes,
    #[prost(btree_map = "string, bytes", tag = "6")]
    pub trailers: BTreeMap<String, Vec<u8>>,
}

impl Frame {
    pub fn of(kind: Kind) -> Frame {
        Frame { kind: kind.into(), ..Frame::default() }
    }

    pub fn payload(&self) -> Bytes {
        self.encode_to_vec().into()
    }
}

/// The data that fits in one message, leaving room for headers.
pub fn chunk_size(client: &async_nats::Client) -> usize {
    match client.max_payload() {
        0 => 1 << 19,
        limit => limit / 2,
    }
}

pub fn pack(headers: &HeaderMap) -> BTreeMap<String, Vec<u8>> {
    headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec())).collect()
}

pub fn unpack(headers: BTreeMap<String, Vec<u8>>) -> HeaderMap {
    let header = |(name, value)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    headers.into_iter().filter_map(header).collect()
}
