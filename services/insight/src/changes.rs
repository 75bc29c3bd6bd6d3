//! Both sides of each file that a request changes, from git or from a diff laid over the index.

use std::collections::{BTreeSet, HashMap};

use sightline_proto::catalog::{
    self, ChangesRequest, CompareRequest, Comparison, FileChange, ReadFileRequest, Source, SourceSelector,
};
use sightline_proto::insight::ImpactRequest;
use sightline_proto::{Code, Status};
use sightline_syntax::{language_of, nature, text::decode};

use crate::Result;
use crate::diff::{self, Context, Patch};

/// Past this, a diff's files are only counted.
pub const MAX_CHANGED_FILES: usize = 1000;
/// How many of a diff's files are tried, in how many folders, to find where its paths start.
const MAX_SAMPLES: usize = 8;
const MAX_FOLDERS: usize = 50;

#[derive(Default)]
pub struct Changes {
    pub comparison: Comparison,
    /// Files in which the diff has no place, so that all of each counts.
    pub whole_files: Vec<String>,
}

pub async fn of(mut catalog: catalog::Client, source: &Source, request: &ImpactRequest) -> Result<Changes> {
    match (request.base.as_str(), request.diff.as_str()) {
        ("", "") => Ok(Changes::default()),
        (base, "") => {
            let comparison =
                catalog.compare(CompareRequest { source: source.id.clone(), base: base.to_owned() }).await?;
            Ok(Changes { comparison: comparison.into_inner(), ..Changes::default() })
        }
        ("", text) => {
            let malformed = |cause| Status::invalid_argument(format!("`diff` is malformed: {cause}"));
            Index { catalog, source, files: HashMap::new() }.changes(diff::parse(text).map_err(malformed)?).await
        }
        _ => Err(Status::invalid_argument("give `base` or `diff`, not both")),
    }
}

/// How a diff's paths become the source's. A prefix is empty or ends with a slash.
#[derive(Clone, Default, PartialEq)]
struct Mapping {
    strip: String,
    add: String,
}

impl Mapping {
    /// None for a file outside the source.
    fn apply(&self, path: &str) -> Option<String> {
        Some([&self.add, path.strip_prefix(&self.strip)?].concat())
    }
}

#[derive(Clone)]
enum Held {
    Text(String),
    Absent,
    /// Listed, but not indexed.
    Unread,
}

struct Index<'a> {
    catalog: catalog::Client,
    source: &'a Source,
    files: HashMap<String, Held>,
}

/// The text before and after. The index holds one of them, and the patch gives the other.
fn both_sides(patch: &Patch, [old, new]: &[Held; 2], context: Context) -> Option<(String, String)> {
    let text = |held: &Held| if let Held::Text(text) = held { Some(text.clone()) } else { None };
    let applied = || text(new).and_then(|new| Some((patch.revert(&new, context)?, new)));
    let pending = || text(old).and_then(|old| Some((old.clone(), patch.apply(&old, context)?)));
    if patch.grows() { applied().or_else(pending) } else { pending().or_else(applied) }
}

impl Index<'_> {
    async fn read(&mut self, path: String) -> Result<Held> {
        if let Some(held) = self.files.get(&path) {
            return Ok(held.clone());
        }
        let request =
            ReadFileRequest { source: self.source.id.clone(), path: path.clone(), revision: self.source.revision };
        let held = match self.catalog.read_file(request).await {
            Ok(content) => Held::Text(decode(&content.get_ref().data).into_owned()),
            Err(error) if error.code() == Code::NotFound => Held::Absent,
            Err(error) if error.code() == Code::FailedPrecondition => Held::Unread,
            Err(error) => return Err(error),
        };
        self.files.insert(path, held.clone());
        Ok(held)
    }

    /// What the index holds at the patch's old path and at its new one. A side that the patch lacks is empty.
    async fn held(&mut self, patch: &Patch, mapping: &Mapping) -> Result<[Held; 2]> {
        let mut sides = [Held::Text(String::new()), Held::Text(String::new())];
        for (path, side) in [&patch.old_path, &patch.new_path].into_iter().zip(&mut sides) {
            match path.as_ref().map(|path| mapping.apply(path)) {
                Some(Some(path)) => *side = self.read(path).await?,
                Some(None) => *side = Held::Absent,
                None => {}
            }
        }
        Ok(sides)
    }

    /// How many of `samples` the index holds one side of.
    async fn count_fitting(&mut self, samples: &[&Patch], mapping: &Mapping) -> Result<usize> {
        let mut count = 0;
        for patch in samples {
            let mut held = self.held(patch, mapping).await?;
            // A file that is yet to be made, or is already deleted, would fit anywhere.
            for (path, side) in [&patch.old_path, &patch.new_path].into_iter().zip(&mut held) {
                if path.is_none() {
                    *side = Held::Absent;
                }
            }
            count += usize::from(both_sides(patch, &held, Context::Exact).is_some());
        }
        Ok(count)
    }

    /// Git's paths start at the top of the repository, or with `--relative` in the folder where it ran.
    async fn choose_mapping(&mut self, patches: &[Patch]) -> Result<Mapping> {
        let selector = SourceSelector { source_name: self.source.id.clone(), ..SourceSelector::default() };
        let folder = self.catalog.locate_in_repository(selector).await?.into_inner().folder;
        let from_top = Mapping { strip: if folder.is_empty() { folder } else { folder + "/" }, add: String::new() };
        let is_inside = |patch: &Patch| from_top.apply(patch.path()).is_some();
        let mut samples: Vec<&Patch> = patches.iter().filter(|patch| patch.has_hunks()).collect();
        samples.sort_by_key(|patch| (!is_inside(patch), patch.old_path.is_none()));
        samples.truncate(MAX_SAMPLES);
        for mapping in [from_top.clone(), Mapping::default()] {
            if self.count_fitting(&samples, &mapping).await? > 0 {
                return Ok(mapping);
            }
        }

        let (mut best, mut most) = (Vec::new(), 1);
        for mapping in self.other_mappings(&samples).await? {
            let count = self.count_fitting(&samples, &mapping).await?;
            if count > most {
                best.clear();
                most = count;
            }
            best.extend((count == most).then_some(mapping));
        }
        match best.as_slice() {
            [only] => Ok(only.clone()),
            [] if patches.iter().any(is_inside) => Ok(from_top),
            [] => {
                // A stale diff of a file that is here, or a diff of another part of the repository.
                let first = self.read(patches[0].path().to_owned()).await?;
                Ok(if patches[0].is_from_git && matches!(first, Held::Absent) { from_top } else { Mapping::default() })
            }
            several => {
                let places: Vec<String> =
                    several.iter().filter_map(|mapping| mapping.apply(samples[0].path())).collect();
                Err(Status::invalid_argument(format!(
                    "the diff fits {} alike; make it without `--relative`, so that its paths start at the repository's top",
                    places.join(" and ")
                )))
            }
        }
    }

    /// The mappings by which a sample names a file of the source: from a folder further down, or behind a prefix.
    async fn other_mappings(&mut self, samples: &[&Patch]) -> Result<Vec<Mapping>> {
        let changed: Vec<&String> = samples.iter().filter_map(|patch| patch.old_path.as_ref()).collect();
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let whole = ChangesRequest { source: self.source.id.clone(), since: 0, revision: self.source.revision };
        let mut found = BTreeSet::new();
        for file in self.catalog.changes(whole).await?.into_inner().files {
            for path in &changed {
                let before = |long: &str, short: &str| {
                    long.strip_suffix(short).filter(|start| start.ends_with('/')).map(str::to_owned)
                };
                found.extend(before(&file.path, path).map(|add| (String::new(), add)));
                found.extend(before(path, &file.path).map(|strip| (strip, String::new())));
            }
        }
        Ok(found.into_iter().take(MAX_FOLDERS).map(|(strip, add)| Mapping { strip, add }).collect())
    }

    async fn changes(mut self, patches: Vec<Patch>) -> Result<Changes> {
        let mapping = self.choose_mapping(&patches).await?;
        let Changes { mut comparison, mut whole_files } = Changes::default();
        let mut lacking = Vec::new();
        for patch in &patches {
            let [old_path, new_path] = [&patch.old_path, &patch.new_path].map(|path| mapping.apply(path.as_ref()?));
            let has_code = language_of(patch.path()).is_some();
            let Some(path) = new_path.clone().or(old_path.clone()) else {
                lacking.extend(has_code.then(|| patch.path().to_owned()));
                continue;
            };
            if !nature::may_name_code(&path) || comparison.changes.len() + whole_files.len() >= MAX_CHANGED_FILES {
                comparison.others.push(path);
                continue;
            }
            let held = self.held(patch, &mapping).await?;
            if held.iter().any(|side| matches!(side, Held::Unread)) {
                comparison.others.push(path);
                continue;
            }
            let sides = both_sides(patch, &held, Context::Exact).or_else(|| {
                let sides = both_sides(patch, &held, Context::Loose)?;
                comparison.warnings.push(format!("the diff's context differs from {path} as indexed; its changes fit"));
                Some(sides)
            });
            if sides.is_none() && !has_code {
                comparison.others.push(path);
                continue;
            }
            let Some((before, after)) = sides else {
                let is_held = |side: usize| matches!(held[side], Held::Text(_));
                match new_path.filter(|_| is_held(1)).or(old_path.filter(|_| is_held(0))) {
                    Some(path) => {
                        comparison
                            .warnings
                            .push(format!("the diff does not fit {path} as indexed, so all of the file counts"));
                        whole_files.push(path);
                    }
                    None => lacking.push(path),
                }
                continue;
            };
            let old_path = old_path.filter(|_| !patch.is_copy);
            let before = old_path.as_ref().map(|_| before.into_bytes());
            let after = new_path.map(|_| after.into_bytes());
            comparison.changes.extend(match old_path.filter(|old| *old != path) {
                Some(old) => {
                    vec![FileChange { path: old, before, after: None }, FileChange { path, before: None, after }]
                }
                None => vec![FileChange { path, before, after }],
            });
        }
        if let Some(first) = lacking.first() {
            let (name, count) = (&self.source.name, lacking.len());
            let problem = format!("`{name}` lacks {count} of the files of code that the diff changes, such as {first}");
            if comparison.changes.is_empty() && whole_files.is_empty() {
                return Err(Status::not_found(format!(
                    "{problem}, so its impact is unknown; check the source and the branch"
                )));
            }
            comparison.warnings.insert(0, format!("{problem}; they are left out"));
            comparison.others.extend(lacking);
        }
        Ok(Changes { comparison, whole_files })
    }
}
