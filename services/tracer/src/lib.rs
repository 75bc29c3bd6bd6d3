//! Runs Python under the tracer, and has the graph service merge what it recorded.

mod call_log;
mod checkout;
mod coverage;
mod fold;
mod process;
mod recorder;
mod recording;
mod run;
mod target;

pub use call_log::{file_hashes, parse_call_log, write_json};
pub use coverage::parse_coverage;
pub use recorder::record_command;
pub use recording::Recording;
use sightline_bus::{Bus, Starting};
use sightline_proto::overlay::MergeReport;
use sightline_proto::tracer::{self, *};
use sightline_proto::{Status, rpcs};
use sightline_settings::{Setting, Settings};
use tokio::sync::Semaphore;

const REMOTE: Setting =
    Setting::new("SIGHTLINE_TRACE_REMOTE", "Lets remote callers with the `execute` scope run code with `run_trace`.");
pub const SETTINGS: &[Setting] = &[REMOTE];

/// Further runs wait their turn.
const MAX_RUNS: usize = 4;

type Result<T> = std::result::Result<T, Status>;

struct TracerService {
    bus: Bus,
    runs_for_remote_callers: bool,
    turns: Semaphore,
}

rpcs! {
    impl Tracer for TracerService {
        run(RunRequest) -> RunReport;
        merge_log(MergeLogRequest) -> MergeReport;
    }
}

pub fn start<'a>(bus: &'a Bus, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, settings))
}

async fn serve(bus: &Bus, settings: &Settings) -> anyhow::Result<()> {
    let runs_for_remote_callers = settings.is_on(REMOTE)?;
    bus.serve(tracer::server(TracerService {
        bus: bus.clone(),
        runs_for_remote_callers,
        turns: Semaphore::new(MAX_RUNS),
    }))
    .await
}
