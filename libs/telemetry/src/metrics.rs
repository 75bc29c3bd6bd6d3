//! The process's Prometheus metrics.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus::{HistogramVec, TextEncoder, register_histogram_vec};

static RPC_SECONDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let buckets = vec![0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0];
    register_histogram_vec!("sightline_rpc_seconds", "Time to answer an RPC", &["rpc", "code"], buckets)
        .expect("the metric is registered once")
});

pub fn record_rpc(rpc: &str, code: &str, elapsed: Duration) {
    RPC_SECONDS.with_label_values(&[rpc, code]).observe(elapsed.as_secs_f64());
}

/// All metrics in Prometheus's text format.
pub fn render() -> String {
    TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default()
}
