//! Joins keyword scores and cosines into one order.
//!
//! A file is ranked first, by its whole text and its best chunk. Its best chunk then takes the file's score, and its
//! other chunks follow at a discount, so that one long file cannot fill the page.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::nature::{Standing, is_component};

use crate::chunking::{Kind, Record};
use crate::keyword::bm25::Scores;
use crate::keyword::query::Parsed;
use crate::keyword::{File, Snapshot};

/// Below this cosine, a chunk that shares no word with the query is no hit.
const UNRELATED: f32 = 0.1;
/// The nearest chunk gets full marks only from this cosine up.
const RELATED: f32 = 0.3;
/// What a file's nearest chunks count for. In code, several related symbols say more than one that is very near.
const NEAREST_IN_CODE: [f32; 3] = [1.0, 0.5, 0.25];
const NEAREST_IN_NOTES: [f32; 3] = [1.0, 0.0, 0.0];
/// What a file's whole text counts for in its keyword score, beside its best chunk.
const WHOLE_SHARE: f32 = 0.4;
/// How much of the way a file's keyword score rises to that of its test.
const CREDIT_FROM_A_TEST: f32 = 0.5;
/// For a file whose whole name a task spells out: `Funnel` before `FunnelEditForm`.
const NAMED_BONUS: f32 = 0.08;
/// What each further chunk of a file keeps of its score.
const REPEAT_DISCOUNT: f32 = 0.7;
/// What a file keeps if a better hit has the same content.
const COPY_DISCOUNT: f32 = 0.3;
/// How many more files are looked at, to take the place of copies.
const MAX_COPIES: usize = 50;
/// A question about code is after the code that does the work. It keeps this much more of what is no primary code, and
/// of a component that only shows the work.
const QUESTION_DISCOUNT: f32 = 0.6;
/// A description of code favours a long file, by this power of its length within these bounds, in terms.
const LENGTH_POWER: f32 = 0.04;
const LENGTHS: (f32, f32) = (100.0, 3000.0);
const INTERFACE_WORDS: &str = "button form dialog modal screen menu navigation sidebar chart widget theme component ui frontend draw display shown render";

pub struct Ranked {
    pub chunk: usize,
    pub score: f32,
    pub lexical: f32,
    pub cosine: Option<f32>,
    pub coverage: f32,
    /// Why it was put lower.
    pub demotion: Option<&'static str>,
}

/// Cosines by chunk, for the nearest chunks and for the best by keyword.
pub type Cosines = FxHashMap<usize, f32>;

/// Tests, examples and the like come later, unless the query asks for them.
pub struct Priors {
    asked_for: Vec<Standing>,
    is_mostly_code: bool,
    asks_for_notes: bool,
    asks_about_code: bool,
    describes_code: bool,
    is_task: bool,
    asks_for_interface: bool,
}

impl Priors {
    pub fn new(snapshot: &Snapshot, query: &Parsed) -> Priors {
        let cues = [
            (Standing::Test, "test spec fixture mock тест"),
            (Standing::Example, "example sample demo benchmark пример"),
            (Standing::Changelog, "changelog release license"),
            (Standing::Generated, "generated vendored lockfile"),
            (Standing::Data, "csv json translation dataset"),
            (Standing::Style, "css style stylesheet color colour font"),
            (Standing::Markup, "html template markup layout"),
            (Standing::Settings, "config configuration configure setting yaml toml property env"),
            (
                Standing::Deployment,
                "deploy deployment docker dockerfile kubernetes k8s helm terraform ci workflow systemd",
            ),
            (Standing::Migration, "migration migrate schema column"),
        ];
        Priors {
            asked_for: cues
                .into_iter()
                .filter(|(_, words)| query.mentions(words))
                .map(|(standing, _)| standing)
                .collect(),
            is_mostly_code: snapshot.is_mostly_code,
            asks_about_code: query.is_question && snapshot.is_mostly_code,
            describes_code: query.is_descriptive() && snapshot.is_mostly_code,
            is_task: query.is_task_in(snapshot),
            asks_for_interface: query.mentions(INTERFACE_WORDS),
            asks_for_notes: query.mentions("doc documentation readme guide note decision tutorial")
                || ["how ", "why ", "what "].iter().any(|start| query.text.to_lowercase().starts_with(start)),
        }
    }

    /// What a file's score is multiplied by, and why it is put lower.
    pub fn of(&self, file: &File) -> (f32, Option<&'static str>) {
        let (share, demotion) = self.by_standing(&file.record);
        let length = (file.length.clamp(LENGTHS.0, LENGTHS.1) / LENGTHS.1).powf(LENGTH_POWER);
        let share = if self.describes_code { share * length } else { share };
        if !self.asks_about_code {
            return (share, demotion);
        }
        let only_shows = !self.asks_for_interface && is_component(&file.record.path);
        let demotion = demotion.or(only_shows.then_some("part of the user interface"));
        (if demotion.is_some() { share * QUESTION_DISCOUNT } else { share }, demotion)
    }

    fn by_standing(&self, record: &Record) -> (f32, Option<&'static str>) {
        let is_note = record.kind == Kind::Notes;
        match record.standing {
            // In a folder of notes, `Examples` or `History` is a topic like any other.
            _ if is_note && !self.is_mostly_code => (1.0, None),
            Standing::Primary if is_note && !self.asks_for_notes => (0.55, None),
            Standing::Primary => (1.0, None),
            Standing::Style | Standing::Deployment if self.asked_for.contains(&record.standing) => (1.5, None),
            standing if self.asked_for.contains(&standing) => (1.0, None),
            Standing::Test => (0.5, Some("a test")),
            Standing::Example => (0.6, Some("an example")),
            Standing::Changelog => (0.35, Some("a change log or licence")),
            Standing::Generated => (0.4, Some("generated or vendored")),
            Standing::Data => (0.5, Some("data")),
            Standing::Style => (0.4, Some("a style sheet")),
            Standing::Markup => (0.65, Some("a template")),
            Standing::Settings => (0.6, Some("settings")),
            Standing::Deployment => (0.4, Some("for deployment")),
            Standing::Migration => (0.9, Some("a migration")),
        }
    }
}

fn largest(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(f32::MIN_POSITIVE, f32::max)
}

/// Each file's keyword score from 0 to 1. Chunks that are not `allowed` must have been given no score.
/// With `has_phrases`, a chunk may have one though its file has none.
pub fn lexical(snapshot: &Snapshot, scores: &Scores, has_phrases: bool) -> Vec<f32> {
    let best_of = |file: &File| scores.chunks[file.chunks.clone()].iter().copied().fold(0.0, f32::max);
    let files = snapshot.files.iter().zip(&scores.files);
    let best: Vec<f32> =
        files.map(|(file, whole)| if *whole > 0.0 || has_phrases { best_of(file) } else { 0.0 }).collect();
    let whole = || scores.files.iter().zip(&best).map(|(whole, best)| if *best > 0.0 { *whole } else { 0.0 });
    let (top_whole, top_best) = (largest(whole()), largest(best.iter().copied()));
    let join = |(whole, best): (f32, &f32)| WHOLE_SHARE * whole / top_whole + (1.0 - WHOLE_SHARE) * best / top_best;
    whole().zip(&best).map(join).collect()
}

/// Raises the files that match, but less well than their tests do.
pub fn credit_subjects(snapshot: &Snapshot, lexical: &mut [f32]) {
    let own = lexical.to_vec();
    for &(test, subject) in snapshot.subjects().iter().filter(|(_, subject)| own[*subject] > 0.0) {
        lexical[subject] = lexical[subject].max(own[subject] + CREDIT_FROM_A_TEST * (own[test] - own[subject]));
    }
}

/// The best `count` of `items` by `score`, best first. Ties go to the lower number.
pub fn best(mut items: Vec<(usize, f32)>, count: usize) -> Vec<(usize, f32)> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if items.len() > count {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
    items
}

pub struct Ranking<'a> {
    pub snapshot: &'a Snapshot,
    pub scores: &'a Scores,
    pub lexical: &'a [f32],
    pub cosines: &'a Cosines,
    pub priors: &'a Priors,
}

impl Ranking<'_> {
    /// Each file's three largest cosines, largest first and none below zero.
    fn nearest_by_file(&self) -> FxHashMap<usize, [f32; 3]> {
        let mut nearest = FxHashMap::<usize, [f32; 3]>::default();
        for (chunk, cosine) in self.cosines {
            let known = nearest.entry(self.snapshot.chunks[*chunk].file as usize).or_default();
            known[2] = known[2].max(*cosine);
            known.sort_by(|a, b| b.total_cmp(a));
        }
        nearest
    }

    pub fn top(&self, top_k: usize, per_file: usize) -> Vec<Ranked> {
        let Ranking { snapshot, scores, lexical, cosines, priors } = *self;
        let top_cosine = largest(cosines.values().copied()).max(RELATED);
        let nearest = self.nearest_by_file();
        let weights = if snapshot.is_mostly_code { NEAREST_IN_CODE } else { NEAREST_IN_NOTES };
        let nearness = |cosines: [f32; 3]| cosines.iter().zip(weights).map(|(cosine, weight)| cosine * weight).sum();
        let top_nearness = largest(nearest.values().copied().map(nearness)).max(RELATED);
        // Identifiers say more in code than words do in prose, and a tool's description is too short for keywords.
        let share = match snapshot.files.first().map(|file| file.record.kind) {
            _ if cosines.is_empty() => 0.0,
            Some(Kind::Item) => 0.75,
            _ if snapshot.is_mostly_code => 0.35,
            _ => 0.7,
        };
        // What is not embedded yet is taken to be somewhat less near than its words suggest.
        let fuse =
            |words: f32, closeness: Option<f32>| (1.0 - share) * words + share * closeness.unwrap_or(0.6 * words);

        let is_related = |file: usize| nearest.get(&file).is_some_and(|[first, ..]| *first >= UNRELATED);
        let by_words = (0..snapshot.files.len()).filter(|file| lexical[*file] > 0.0);
        let candidates =
            by_words.chain(nearest.keys().copied().filter(|file| lexical[*file] <= 0.0 && is_related(*file)));
        let prior = |file: usize| priors.of(&snapshot.files[file]);
        let closeness = |file: usize| nearest.get(&file).map(|cosines| nearness(*cosines) / top_nearness);
        let bonus = if priors.is_task { NAMED_BONUS } else { 0.0 };
        let score = |file: usize| (fuse(lexical[file], closeness(file)) + bonus * scores.named[file]) / (1.0 + bonus);
        let files = candidates.map(|file| (file, prior(file).0 * score(file))).collect();
        let (mut files, mut contents, mut copies) = (best(files, top_k + MAX_COPIES), FxHashSet::default(), Vec::new());
        for (file, score) in &mut files {
            let record = &snapshot.files[*file].record;
            if record.kind == Kind::Code && !contents.insert(&record.stamp) {
                *score *= COPY_DISCOUNT;
                copies.push(*file);
            }
        }
        let top_chunk = largest(scores.chunks.iter().copied());
        let mut ranked = Vec::new();
        for (file, file_score) in best(files, top_k) {
            let cosine = |chunk: usize| cosines.get(&chunk).copied();
            let chunks = snapshot.files[file]
                .chunks
                .clone()
                .filter(|at| scores.chunks[*at] > 0.0 || cosine(*at) >= Some(UNRELATED));
            let score = |at| fuse(scores.chunks[at] / top_chunk, cosine(at).map(|own| own.max(0.0) / top_cosine));
            let chunks = best(chunks.map(|at| (at, score(at))).collect(), per_file);
            let first = largest(chunks.iter().map(|(_, own)| *own));
            ranked.extend(chunks.into_iter().enumerate().map(|(place, (chunk, own))| Ranked {
                chunk,
                score: file_score * own / first * REPEAT_DISCOUNT.powi(place.min(100) as i32),
                lexical: lexical[file],
                cosine: cosine(chunk),
                coverage: scores.coverage[file],
                demotion: copies.contains(&file).then_some("a copy").or(prior(file).1),
            }));
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked.truncate(top_k);
        ranked
    }
}
