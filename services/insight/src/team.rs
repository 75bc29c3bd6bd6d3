//! What the team has written about a source: who owns it, how it is tested, and the notes that name its parts.

use std::collections::{BTreeMap, HashMap};

use sightline_documents::mentions::mentions;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, Authors, AuthorsRequest, ChangesRequest, File, Hashes, Source};
use sightline_proto::graph::Symbol;
use sightline_proto::insight::{Note, Owner, TestCommand};
use sightline_proto::search::{self, Hits, ItemQuery};
use sightline_syntax::{nature, text::decode};
use tokio::sync::OwnedMutexGuard;

use crate::markdown::clip;
use crate::owners::Codeowners;
use crate::runners::Runners;
use crate::{InsightService, Result};

const EXCERPT_BYTES: usize = 200;
const MAX_NOTES: usize = 30;
/// How many names are looked for among memories, and how many files in git's history.
const MAX_ASKED: usize = 40;

#[derive(Default)]
pub struct Team {
    revision: u64,
    codeowners: Codeowners,
    runners: Runners,
    /// For each name, the notes that have it, each with the first line that does.
    mentioned_in: HashMap<String, BTreeMap<String, (u32, String)>>,
    /// By the paths asked about.
    authors: HashMap<Vec<String>, Vec<String>>,
    lacks_history: bool,
}

fn is_read(path: &str) -> bool {
    let is_note = [".md", ".markdown", ".mdx", ".rst", ".adoc"].iter().any(|extension| path.ends_with(extension));
    Codeowners::reads(path) || Runners::reads(path) || is_note && !nature::is_log(path)
}

impl Team {
    fn take_in(&mut self, path: &str, text: &str) {
        if Codeowners::reads(path) {
            self.codeowners.update(path, Some(text));
            return;
        }
        if Runners::reads(path) {
            return self.runners.add(path, text);
        }
        for (name, number, line) in mentions(text) {
            let notes = self.mentioned_in.entry(name.to_owned()).or_default();
            notes.entry(path.to_owned()).or_insert_with(|| (number, clip(line.trim(), EXCERPT_BYTES)));
        }
    }

    fn forget(&mut self, paths: &[&String]) {
        paths.iter().filter(|path| Codeowners::reads(path)).for_each(|path| self.codeowners.update(path, None));
        paths.iter().for_each(|path| self.runners.remove(path));
        if !paths.is_empty() {
            self.mentioned_in.retain(|_, notes| {
                notes.retain(|path, _| paths.binary_search(&path).is_err());
                !notes.is_empty()
            });
        }
    }
}

impl InsightService {
    async fn team(&self, source: &Source) -> Result<OwnedMutexGuard<Team>> {
        let slot = self.teams.lock().entry(source.id.clone()).or_default().clone();
        let mut team = slot.lock_owned().await;
        if team.revision >= source.revision {
            return Ok(team);
        }
        let mut catalog = catalog::client(self.bus.channel(&Caller::service(&source.workspace)));
        let delta = catalog
            .changes(ChangesRequest { source: source.id.clone(), since: team.revision, revision: 0 })
            .await?
            .into_inner();
        // Taken out meanwhile, so that a request that is cancelled leaves nothing half done.
        let mut next = Some(std::mem::take(&mut *team)).filter(|_| !delta.complete).unwrap_or_default();
        let mut changed: Vec<&String> =
            delta.files.iter().map(|file| &file.path).chain(&delta.removed).filter(|path| is_read(path)).collect();
        changed.sort();
        next.forget(&changed);
        let files: Vec<&File> =
            delta.files.iter().filter(|file| is_read(&file.path) && file.skipped.is_none()).collect();
        for batch in files.chunks(200) {
            let contents =
                catalog.get_contents(Hashes { hashes: batch.iter().map(|file| file.hash.clone()).collect() }).await?;
            batch
                .iter()
                .zip(contents.into_inner().blobs)
                .for_each(|(file, content)| next.take_in(&file.path, &decode(&content.data)));
        }
        *team = Team { revision: delta.revision, authors: HashMap::new(), lacks_history: false, ..next };
        Ok(team)
    }

    pub async fn test_commands(&self, source: &Source, tests: &[Symbol]) -> Result<Vec<TestCommand>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let commands = self.team(source).await?.runners.commands(tests);
        Ok(commands.into_iter().map(|command| TestCommand { source_name: source.name.clone(), ..command }).collect())
    }

    pub async fn suites(&self, source: &Source, tests: &[Symbol], folder: &str) -> Result<Vec<TestCommand>> {
        let commands = self.team(source).await?.runners.suites(tests, folder);
        Ok(commands.into_iter().map(|command| TestCommand { source_name: source.name.clone(), ..command }).collect())
    }

    /// The owners of `paths`, those with the most files first. Of those in `seeds` that have none, git's recent authors.
    pub async fn owners(&self, caller: &Caller, source: &Source, paths: &[&str], seeds: &[&str]) -> Result<Vec<Owner>> {
        let team = self.team(source).await?;
        let (mut owned, mut unowned) = (BTreeMap::<_, Vec<String>>::new(), Vec::new());
        for path in paths {
            let owners = team.codeowners.of(path);
            unowned.extend(
                (owners.is_empty() && unowned.len() < MAX_ASKED && seeds.contains(path)).then(|| (*path).to_owned()),
            );
            owners.into_iter().for_each(|owner| owned.entry(owner).or_default().push((*path).to_owned()));
        }
        let listed = |((name, section), files): ((&str, Option<&str>), _)| Owner {
            name: name.to_owned(),
            basis: "CODEOWNERS".to_owned(),
            section: section.map(str::to_owned),
            files,
        };
        let mut owners: Vec<Owner> = owned.into_iter().map(listed).collect();
        owners.sort_by_key(|owner| std::cmp::Reverse(owner.files.len()));

        let known = team.authors.get(&unowned).cloned().or(team.lacks_history.then(Vec::new));
        // Other calls must not wait for `git log`.
        drop(team);
        let authors = match known {
            None if !unowned.is_empty() => self.recent_authors(caller, source, &unowned).await?,
            known => known.unwrap_or_default(),
        };
        let author = |name: &String| Owner {
            name: name.clone(),
            basis: "recent author".to_owned(),
            section: None,
            files: unowned.clone(),
        };
        owners.extend(authors.iter().map(author));
        Ok(owners)
    }

    async fn recent_authors(&self, caller: &Caller, source: &Source, paths: &[String]) -> Result<Vec<String>> {
        let request = AuthorsRequest { source: source.id.clone(), paths: paths.to_vec() };
        let Authors { names, lacks_history } =
            catalog::client(self.bus.channel(caller)).recent_authors(request).await?.into_inner();
        let mut team = self.team(source).await?;
        team.lacks_history = lacks_history;
        if team.authors.len() > 1000 {
            team.authors.clear();
        }
        team.authors.insert(paths.to_vec(), names.clone());
        Ok(names)
    }

    /// The notes and approved memories that have any of `names`, in the order of the names. If memories cannot be
    /// searched, `warnings` says so.
    pub async fn notes(
        &self,
        caller: &Caller,
        source: &Source,
        names: &[&str],
        remembers: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Note>> {
        let mut notes = self.memories(caller, if remembers { names } else { &[] }).await.unwrap_or_else(|error| {
            warnings.push(format!("approved memories were not searched: {}", error.message()));
            Vec::new()
        });
        let team = self.team(source).await?;
        for name in names {
            for (path, (line, excerpt)) in team.mentioned_in.get(*name).into_iter().flatten() {
                match notes.iter().position(|note| note.path == *path) {
                    Some(known) if notes[known].mentions.iter().any(|known| known == name) => {}
                    Some(known) => notes[known].mentions.push((*name).to_owned()),
                    None if notes.len() < MAX_NOTES => {
                        notes.push(Note {
                            path: path.clone(),
                            line: *line,
                            kind: "note".to_owned(),
                            mentions: vec![(*name).to_owned()],
                            excerpt: excerpt.clone(),
                        });
                    }
                    None => {
                        warnings.push(format!("more than {MAX_NOTES} notes name this code; the nearest are listed"));
                        return Ok(notes);
                    }
                }
            }
        }
        Ok(notes)
    }

    /// Whether the workspace may have an approved memory. Most have none, and this can be asked before the names are known.
    pub async fn remembers(&self, caller: &Caller) -> bool {
        let any = async { Ok(self.approved(caller, String::new()).await?.total_indexed > 0) };
        self.remembers.get(caller, caller.workspace.clone(), any).await.unwrap_or(true)
    }

    async fn approved(&self, caller: &Caller, query: String) -> Result<Hits> {
        let query = ItemQuery {
            collection: "memory".to_owned(),
            query,
            top_k: 20,
            tag: "approved".to_owned(),
            with_text: true,
            ..ItemQuery::default()
        };
        Ok(search::client(self.bus.channel(&caller.elevated())).find_items(query).await?.into_inner())
    }

    async fn memories(&self, caller: &Caller, names: &[&str]) -> Result<Vec<Note>> {
        let query =
            names.iter().filter(|name| !name.contains("::")).take(MAX_ASKED).copied().collect::<Vec<_>>().join(" ");
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let hits = self.approved(caller, query).await?.hits;
        let note = |hit: search::Hit| {
            let mut named: Vec<_> = mentions(&hit.text).into_iter().filter(|(name, ..)| names.contains(name)).collect();
            named.dedup_by_key(|(name, ..)| *name);
            let excerpt = clip(named.first()?.2.trim(), EXCERPT_BYTES);
            Some(Note {
                path: hit.path,
                line: 0,
                kind: "memory".to_owned(),
                mentions: named.iter().map(|(name, ..)| (*name).to_owned()).collect(),
                excerpt,
            })
        };
        Ok(hits.into_iter().filter_map(note).collect())
    }
}
