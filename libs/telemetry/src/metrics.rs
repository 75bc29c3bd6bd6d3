//! The process's Prometheus metrics. No label names a workspace, a source or a caller.

use std::sync::LazyLock;
use std::time::Instant;

use prometheus::{
    Gauge, HistogramVec, IntGaugeVec, TextEncoder, register_gauge, register_histogram_vec, register_int_gauge_vec,
};

const ONCE: &str = "each metric is registered once";

/// How long one kind of work takes by name and outcome, and how much of it is under way.
struct Work {
    seconds: HistogramVec,
    in_flight: IntGaugeVec,
}

impl Work {
    fn new(kind: &str, about: &str) -> Work {
        let buckets = vec![0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0];
        let (seconds, in_flight) = (format!("sightline_{kind}_seconds"), format!("sightline_{kind}_in_flight"));
        Work {
            seconds: register_histogram_vec!(seconds, format!("Time to answer {about}"), &[kind, "code"], buckets)
                .expect(ONCE),
            in_flight: register_int_gauge_vec!(in_flight, format!("Unanswered {about}"), &[kind]).expect(ONCE),
        }
    }

    fn start<'a>(&'static self, name: &'a str) -> Timer<'a> {
        self.in_flight.with_label_values(&[name]).inc();
        Timer { work: self, name, code: "cancelled", started: Instant::now() }
    }
}

/// Work that is dropped before [`Timer::finish`] counts as cancelled.
pub struct Timer<'a> {
    work: &'static Work,
    name: &'a str,
    code: &'a str,
    started: Instant,
}

impl<'a> Timer<'a> {
    pub fn finish(mut self, code: &'a str) {
        self.code = code;
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.work.in_flight.with_label_values(&[self.name]).dec();
        self.work.seconds.with_label_values(&[self.name, self.code]).observe(self.started.elapsed().as_secs_f64());
    }
}

pub fn time_rpc(rpc: &str) -> Timer<'_> {
    static RPCS: LazyLock<Work> = LazyLock::new(|| Work::new("rpc", "RPCs"));
    RPCS.start(rpc)
}

pub fn time_tool(tool: &str) -> Timer<'_> {
    static TOOLS: LazyLock<Work> = LazyLock::new(|| Work::new("tool", "tool calls"));
    TOOLS.start(tool)
}

pub fn time_route(route: &str) -> Timer<'_> {
    static ROUTES: LazyLock<Work> = LazyLock::new(|| Work::new("route", "HTTP requests"));
    ROUTES.start(route)
}

pub fn set_backlog(queued_files: u64, stale_sources: u64, lag_seconds: f64) {
    static GAUGES: LazyLock<[Gauge; 3]> = LazyLock::new(|| {
        let gauges = [
            ("sightline_index_queue_files", "Files that await an indexer"),
            ("sightline_stale_sources", "Sources whose last sync failed"),
            ("sightline_index_lag_seconds", "Age of this replica's oldest unfinished sync"),
        ];
        gauges.map(|(name, about)| register_gauge!(name, about).expect(ONCE))
    });
    for (gauge, value) in GAUGES.iter().zip([queued_files as f64, stale_sources as f64, lag_seconds]) {
        gauge.set(value);
    }
}

/// All metrics in Prometheus's text format.
pub fn render() -> String {
    TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default()
}
