//! Follows the catalog's revisions, and answers what is asked about one source.

use std::sync::Arc;

use sightline_documents::{Format, decode_verbatim, extract, relative_path};
use sightline_proto::catalog::{
    self, Blob, ChangesRequest, FactKey, FactKeys, File, Hashes, ReadFileRequest, Source, SourceSelector,
};
use sightline_proto::search::{
    IndexReport, IndexRequest, NoteVectors, NoteVectorsRequest, ReadTextRequest, Text, Unreadable,
};
use sightline_proto::{Caller, Status};
use sightline_syntax::{Facts, language_named};

use crate::chunking::{self, Kind};
use crate::corpus::{Corpus, Update};
use crate::keyword::Snapshot;
use crate::meaning::Patience;
use crate::vectors::{Vector, stored};
use crate::{Result, Service};

/// How much content is held at a time.
const BATCH_BYTES: u64 = 2 << 20;

fn stamp(file: &File) -> String {
    let version = language_named(&file.language).map_or(0, |language| language.version());
    format!("{:.32}/{}/{version}", file.hash, file.language)
}

impl Service {
    pub async fn resolve(&self, caller: &Caller, source_name: &str) -> Result<Source> {
        let selector = SourceSelector { source_name: source_name.to_owned(), ..SourceSelector::default() };
        self.bus.resolve(caller, selector).await
    }

    pub async fn open_source(
        &self,
        caller: &Caller,
        source: &Source,
        anew: bool,
    ) -> Result<(Arc<Corpus>, Arc<Snapshot>)> {
        let corpus = self.corpus(&source.workspace, &source.id);
        let (service, caller, id) = (self.clone(), caller.elevated(), source.id.clone());
        let apply = move |update| async move { service.take_changes(&caller, id, update).await };
        let snapshot = self.at_revision(&corpus, source.revision, anew, apply).await?;
        Ok((corpus, snapshot))
    }

    /// Keeps a source that has been searched in this process up to date, so that its edits are embedded early.
    pub async fn follow(self, source: Source) -> Result<()> {
        let is_in_use = self.corpora.lock().get(&source.id).is_some_and(|corpus| corpus.meaning.is_started());
        if is_in_use {
            let caller = Caller::service(&source.workspace);
            let (corpus, snapshot) = self.open_source(&caller, &source, false).await?;
            self.embed(&caller, &corpus, &snapshot, Patience::None).await;
        }
        Ok(())
    }

    async fn take_changes(&self, caller: &Caller, source: String, update: Update) -> Result<(Update, u64)> {
        let mut catalog = catalog::client(self.bus.channel(caller));
        let since = update.before.as_ref().map_or(0, |before| before.revision);
        let delta = catalog.changes(ChangesRequest { source, since, revision: 0 }).await?.into_inner();
        let (kept, skipped): (Vec<File>, Vec<File>) = delta.files.into_iter().partition(|file| file.skipped.is_none());
        let gone = skipped.iter().filter(|_| !delta.complete).map(|file| &file.path).chain(&delta.removed);
        gone.for_each(|path| update.remove(path));
        let stamps: Vec<String> = kept.iter().map(stamp).collect();
        let lacking =
            update.reconcile(kept.iter().zip(&stamps).map(|(file, stamp)| (&*file.path, &**stamp)), delta.complete);
        let wanted: Vec<File> =
            kept.into_iter().zip(lacking).filter_map(|(file, lacks)| lacks.then_some(file)).collect();

        let (total, mut done, mut wanted) = (wanted.len() as u64, 0, wanted.into_iter().peekable());
        while wanted.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(file) = wanted.next_if(|_| bytes < BATCH_BYTES) {
                bytes += file.size + 1024;
                batch.push(file);
            }
            let hashes = batch.iter().map(|file| file.hash.clone()).collect();
            let contents = catalog.get_contents(Hashes { hashes }).await?.into_inner().blobs;
            if contents.iter().any(|content| content.problem.is_some()) {
                return Err(Status::aborted("the source changed while it was being indexed; try again"));
            }
            let parsed = batch.iter().filter(|file| !file.language.is_empty());
            let keys =
                parsed.map(|file| FactKey { hash: file.hash.clone(), language: file.language.clone() }).collect();
            let mut facts = catalog.get_facts(FactKeys { keys }).await?.into_inner().blobs.into_iter();
            done += batch.len() as u64;
            let entries = batch.into_iter().zip(contents).map(move |(file, content)| {
                let blob = if file.language.is_empty() { None } else { facts.next() };
                let (stamp, facts) = (stamp(&file), blob.and_then(|blob| Facts::decode(&blob.data)));
                chunking::of_file(file.path, stamp, &content.data, &file.language, facts)
            });
            update.add(entries).await?;
            self.bus.report_progress(caller, done, total, "Indexing words").await;
        }
        Ok((update, delta.revision))
    }

    pub async fn index(&self, caller: &Caller, request: IndexRequest) -> Result<IndexReport> {
        let source = self.resolve(caller, &request.source_name).await?;
        let (corpus, snapshot) = self.open_source(caller, &source, request.force).await?;
        let embedding = match (request.keywords_only, request.wait_for_embeddings) {
            (true, _) => self.embedding_so_far(caller, &snapshot).await?,
            (false, true) => self.embed(caller, &corpus, &snapshot, Patience::UntilDone).await,
            (false, false) => self.embed(caller, &corpus, &snapshot, Patience::UntilLoaded).await,
        };
        let mut report = IndexReport { source: source.name, revision: snapshot.revision, ..IndexReport::default() };
        for file in &snapshot.files {
            if let Some(reason) = file.record.unreadable.clone() {
                report.unreadable.push(Unreadable { path: file.record.path.clone(), reason });
                continue;
            }
            let (chunks, is_note) = (file.chunks.len() as u64, u64::from(file.record.kind == Kind::Notes));
            (report.files, report.chunks) = (report.files + 1, report.chunks + chunks);
            (report.notes, report.note_chunks) = (report.notes + is_note, report.note_chunks + is_note * chunks);
        }
        Ok(IndexReport { embedding: Some(embedding), ..report })
    }

    pub async fn read_text(&self, caller: &Caller, request: ReadTextRequest) -> Result<Text> {
        let source = self.resolve(caller, &request.source_name).await?;
        let inside = request.path.strip_prefix(&source.location).filter(|rest| caller.local && rest.starts_with('/'));
        let path = relative_path(inside.unwrap_or(&request.path)).map_err(Status::invalid_argument)?;
        let mut content = self.bus.read_files(&source, source.revision, &[&path]).await?.remove(0);
        if content.problem.is_some() {
            // The catalog says why.
            let wanted = ReadFileRequest { source: source.id, path: path.clone(), revision: source.revision };
            let data = catalog::client(self.bus.channel(caller)).read_file(wanted).await?.into_inner().data;
            content = Arc::new(Blob { data, problem: None });
        }
        let text = match Format::of(&path) {
            format if format.is_packed() => extract(format, &content.data).map(|found| found.text),
            _ => Ok(decode_verbatim(&content.data)),
        };
        let text = text.map_err(|cause| Status::failed_precondition(format!("`{path}` cannot be read: {cause}")))?;
        let lines: Vec<&str> = text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }).collect();
        let last = if request.end_line == 0 { lines.len() } else { lines.len().min(request.end_line as usize) };
        let first = request.start_line.max(1) as usize;
        if first > last.max(1) {
            return Err(Status::out_of_range(format!("no lines are in that range; `{path}` has {}", lines.len())));
        }
        Ok(Text {
            path,
            text: lines[first - 1..last].concat(),
            total_lines: lines.len() as u32,
            revision: source.revision,
        })
    }

    pub async fn get_note_vectors(&self, caller: &Caller, request: NoteVectorsRequest) -> Result<NoteVectors> {
        let source = self.resolve(caller, &request.source_name).await?;
        let (corpus, snapshot) = self.open_source(caller, &source, false).await?;
        let embedding = self.embed(caller, &corpus, &snapshot, Patience::Brief).await;
        let version = format!("{}/{}/{}", embedding.model, snapshot.revision, embedding.embedded);
        let mut answer = NoteVectors { version, ..NoteVectors::default() };
        if answer.version != request.known_version && embedding.embedded > 0 {
            let notes: Vec<_> = snapshot.files.iter().filter(|file| file.record.kind == Kind::Notes).collect();
            for notes in notes.chunks(500) {
                let keys =
                    |chunks: &std::ops::Range<usize>| snapshot.chunks[chunks.clone()].iter().map(|slot| slot.key);
                let wanted: Vec<_> = notes.iter().flat_map(|note| keys(&note.chunks)).collect();
                let found = stored::load(&self.db, &corpus.workspace, &embedding.model, &wanted).await?;
                let is_embedded =
                    |note: &&&crate::keyword::File| keys(&note.chunks).all(|key| key == 0 || found.contains_key(&key));
                for note in notes.iter().filter(is_embedded) {
                    if let Some(mean) = Vector::mean(keys(&note.chunks).filter_map(|key| found.get(&key))) {
                        answer.paths.push(note.record.path.clone());
                        answer.vectors.push(mean.to_bytes());
                    }
                }
            }
        }
        Ok(NoteVectors { embedding: Some(embedding), ..answer })
    }
}
