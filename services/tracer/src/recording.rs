//! Reads the files that `_sightline_tracer.py` leaves, however its processes ended.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sightline_proto::overlay::{Call, Coverage, Function};
use sightline_proto::tracer::Step;
use tempfile::TempDir;

use crate::coverage::Gathered;
use crate::fold::{Folded, fold};

// The layout of a `.calls` file, as in the tracer.
const MAX_DISTINCT: u64 = 1 << 18;
const HEAD: u64 = 1 << 20;
const TAIL: u64 = 1 << 18;
const ORDER_OFFSET: u64 = 8 * (1 + MAX_DISTINCT);

const EXTERNAL: &str = "<external>";

/// A file, a qualified name and a line.
pub type Site = (String, String, u32);

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
struct Distinct {
    from: Option<Site>,
    to: Site,
    #[serde(default)]
    mechanism: String,
    #[serde(default)]
    is_async: bool,
}

#[derive(Clone, Deserialize)]
pub struct Crash {
    pub error: String,
    pub error_type: String,
    pub traceback: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    Call {
        number: u32,
        #[serde(flatten)]
        call: Distinct,
    },
    Queued(Distinct),
    /// What runs from here on is run by this test.
    Test(Option<Site>),
    Ran(Site),
    Entry(u64),
    Crash(Crash),
    BadTarget(String),
    Warning(String),
}

struct Process {
    calls_file: PathBuf,
    /// By their number in the file.
    calls: Vec<(u32, Distinct)>,
    /// Whether its order starts with the call of `entry`.
    starts_at_entry: bool,
}

#[derive(Default)]
pub struct Recording {
    /// Kept, as the order of the calls is read only on demand.
    _folder: Option<TempDir>,
    /// In the order in which they started.
    processes: Vec<Process>,
    /// One for each call site and callee, in the order of first sight.
    pub calls: Vec<Call>,
    pub coverage: Coverage,
    pub(crate) import_calls: Option<u64>,
    /// How many of `calls` were first seen before `entry` was called.
    pub(crate) import_entries: Option<usize>,
    /// The first one.
    pub(crate) crash: Option<Crash>,
    pub(crate) bad_target: Option<String>,
    pub warnings: Vec<String>,
}

/// The start and the end of the folded path.
pub struct ExecutionPath {
    pub steps: Vec<(Step, Function)>,
    pub total_steps: u64,
}

fn read_numbers<const N: usize, T>(
    file: &File,
    offset: u64,
    count: u64,
    decode: fn([u8; N]) -> T,
) -> io::Result<Vec<T>> {
    let mut bytes = vec![0; count as usize * N];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes.as_chunks().0.iter().copied().map(decode).collect())
}

impl Recording {
    pub(crate) fn read(folder: TempDir) -> io::Result<Recording> {
        let mut files: Vec<PathBuf> =
            std::fs::read_dir(folder.path().join("logs"))?.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "calls"));
        files.sort();
        let (mut recording, mut queued) = (Recording { _folder: Some(folder), ..Recording::default() }, HashMap::new());
        let mut gathered = Gathered::default();
        for calls_file in files {
            recording.read_notes(calls_file, &mut queued, &mut gathered);
        }
        recording.coverage = gathered.finish();
        let mut places: HashMap<Distinct, usize> = HashMap::new();
        for Process { calls_file, calls, .. } in &mut recording.processes {
            let Some(last) = calls.iter().map(|(number, _)| u64::from(*number)).max() else { continue };
            let counts = read_numbers(&File::open(calls_file)?, 0, last + 1, u64::from_ne_bytes)?;
            for (number, call) in calls {
                if call.from.is_none() && call.mechanism == "pool" {
                    call.from = queued.get(&call.to).cloned().flatten();
                }
                let Some(entry) = call.entry() else { continue };
                let place = *places.entry(call.clone()).or_insert_with(|| {
                    recording.calls.push(entry);
                    recording.calls.len() - 1
                });
                recording.calls[place].count =
                    recording.calls[place].count.saturating_add(counts[*number as usize].max(1));
            }
        }
        Ok(recording)
    }

    /// Whether any Python process loaded the tracer.
    pub fn was_traced(&self) -> bool {
        !self.processes.is_empty()
    }

    fn read_notes(&mut self, calls_file: PathBuf, queued: &mut HashMap<Site, Option<Site>>, gathered: &mut Gathered) {
        let mut test = None;
        let notes = std::fs::read(calls_file.with_extension("notes")).unwrap_or_default();
        let mut process = Process { calls_file, calls: Vec::new(), starts_at_entry: false };
        // A kill may have cut the last line short.
        for note in notes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            match note {
                Note::Call { number, call } if u64::from(number) <= MAX_DISTINCT => process.calls.push((number, call)),
                // A function queued from two places is linked to the first.
                Note::Queued(call) => _ = queued.entry(call.to).or_insert(call.from),
                Note::Test(next) => test = next,
                Note::Ran(function) => test.clone().into_iter().for_each(|test| gathered.add(test, function.clone())),
                Note::Entry(before) => {
                    (self.import_calls, process.starts_at_entry) = (Some(before), true);
                    self.import_entries = Some(process.calls.iter().filter(|(_, call)| call.from.is_some()).count());
                }
                Note::Crash(crash) => _ = self.crash.get_or_insert(crash),
                Note::BadTarget(why) => self.bad_target = Some(why),
                Note::Warning(warning) if !self.warnings.contains(&warning) => self.warnings.push(warning),
                Note::Call { .. } | Note::Warning(_) => {}
            }
        }
        self.processes.push(process);
    }

    /// One process after another. A path of more than `head + tail` steps loses its middle.
    pub(crate) fn path(&self, head: usize, tail: usize) -> io::Result<ExecutionPath> {
        let mut path = ExecutionPath { steps: Vec::new(), total_steps: 0 };
        let (mut last_steps, mut omitted) = (std::collections::VecDeque::new(), 0);
        for (index, process) in self.processes.iter().enumerate().filter(|(_, process)| !process.calls.is_empty()) {
            let calls: HashMap<u32, &Distinct> = process.calls.iter().map(|(number, call)| (*number, call)).collect();
            let mut is_entry_to_come = process.starts_at_entry;
            for (mut lost, order) in read_order(&process.calls_file)? {
                for step in fold(order) {
                    let Some(call) = calls.get(&step.call) else { continue };
                    // The tracer's own call of `entry` is not a step of the target.
                    if call.from.is_none() && std::mem::take(&mut is_entry_to_come) {
                        continue;
                    }
                    path.total_steps += 1;
                    let placed = (*call, step, index, std::mem::take(&mut lost));
                    if path.steps.len() < head {
                        path.steps.push(describe(placed));
                        continue;
                    }
                    last_steps.push_back(placed);
                    if last_steps.len() > tail {
                        omitted += last_steps.pop_front().map_or(0, |(_, step, _, lost)| step.count + lost);
                    }
                }
            }
        }
        if let Some((.., lost)) = last_steps.front_mut() {
            *lost += omitted;
        }
        path.steps.extend(last_steps.into_iter().map(describe));
        Ok(path)
    }
}

/// The stretches of a process's calls that were kept, each with the number of calls lost before it.
fn read_order(path: &Path) -> io::Result<Vec<(u64, Vec<u32>)>> {
    let file = File::open(path)?;
    let total = read_numbers(&file, 0, 1, u64::from_ne_bytes)?[0];
    let mut head = read_numbers(&file, ORDER_OFFSET, total.min(HEAD), u32::from_ne_bytes)?;
    if total <= HEAD {
        return Ok(vec![(0, head)]);
    }
    let ring = read_numbers(&file, ORDER_OFFSET + 4 * HEAD, TAIL, u32::from_ne_bytes)?;
    let first_kept = HEAD.max(total - TAIL);
    let tail = (first_kept..total).map(|position| ring[(position % TAIL) as usize]);
    if first_kept == HEAD {
        head.extend(tail);
        return Ok(vec![(0, head)]);
    }
    Ok(vec![(0, head), (first_kept - HEAD, tail.collect())])
}

fn describe((call, folded, process, omitted): (&Distinct, Folded, usize, u64)) -> (Step, Function) {
    let (file, qualname, line) = call.to.clone();
    let step = Step {
        from: call.from.as_ref().map_or(EXTERNAL, |(_, name, _)| name).to_owned(),
        from_line: call.from.as_ref().map(|(.., line)| *line),
        to: qualname.clone(),
        to_line: line,
        mechanism: call.mechanism.clone(),
        count: (folded.count > 1).then_some(folded.count),
        loop_steps: (folded.loop_steps > 1).then_some(folded.loop_steps),
        process: (process > 0).then_some(process as u32 + 1),
        calls_omitted_before: (omitted > 0).then_some(omitted),
        ..Step::default()
    };
    (step, Function { file, qualname, line })
}

impl Distinct {
    /// Its entry in the call log, not yet counted. A call from outside the project has none.
    fn entry(&self) -> Option<Call> {
        let ((from_file, from_qualname, from_line), (to_file, to_qualname, to_line)) =
            (self.from.clone()?, self.to.clone());
        let (is_async, mechanism) = (self.is_async, self.mechanism.clone());
        Some(Call { from_file, from_qualname, from_line, to_file, to_qualname, to_line, is_async, mechanism, count: 0 })
    }
}
