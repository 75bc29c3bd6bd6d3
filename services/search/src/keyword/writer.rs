//! Changes a corpus's index. The caller holds the corpus's lock.

use std::path::Path;

use anyhow::Result;
use tantivy::directory::MmapDirectory;
use tantivy::indexer::IndexWriterOptions;
use tantivy::{Index, IndexWriter, TantivyDocument, Term};

use super::*;
use crate::chunking::{Entry, Kind};

const MEMORY_PER_THREAD: usize = 40 << 20;

/// Dropping it before `commit` changes nothing.
pub struct Writer(IndexWriter);

impl Writer {
    pub fn open(folder: &Path) -> Result<Writer> {
        std::fs::create_dir_all(folder)?;
        let index = Index::open_or_create(MmapDirectory::open(folder)?, schema())?;
        index.tokenizers().register(TOKENIZER, Words::default());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let options = IndexWriterOptions::builder()
            .memory_budget_per_thread(MEMORY_PER_THREAD)
            .num_worker_threads((cores / 2).clamp(1, 3))
            .num_merge_threads(1);
        Ok(Writer(index.writer_with_options(options.build())?))
    }

    pub fn remove(&self, path: &str) {
        self.0.delete_term(Term::from_field_text(ID, path));
    }

    pub fn add(&self, Entry { record, titles, chunks }: Entry) -> Result<()> {
        let packed_record = postcard::to_stdvec(&record)?;
        for (index, chunk) in chunks.iter().enumerate() {
            let mut document = TantivyDocument::default();
            document.add_text(ID, &record.path);
            document.add_text(BODY, &chunk.text);
            document.add_text(HEADING, &chunk.heading);
            document.add_text(CONTEXT, &chunk.context);
            let titles = if index == 0 { titles.as_slice() } else { &[] };
            titles.iter().for_each(|title| document.add_text(TITLE, title));
            if index == 0 && record.kind != Kind::Item {
                document.add_text(FOLDERS, record.path.rsplit_once('/').map_or("", |(folders, _)| folders));
            }
            let names = titles.iter().filter(|_| record.kind == Kind::Notes).chain([&chunk.defines, &chunk.heading]);
            for name in names.take_while(|name| !name.is_empty()) {
                document.add_text(DEFINES, name_key(name));
            }
            document.add_bytes(RECORD, &packed_record);
            document.add_u64(KEY, chunk.key(&record));
            document.add_u64(ORDER, (index as u64) << 8 | chunk.worth as u64);
            document.add_bytes(CHUNK, &postcard::to_stdvec(chunk)?);
            self.0.add_document(document)?;
        }
        Ok(())
    }

    pub fn commit(mut self, revision: u64) -> Result<()> {
        let mut commit = self.0.prepare_commit()?;
        commit.set_payload(&revision.to_string());
        commit.commit()?;
        Ok(self.0.wait_merging_threads()?)
    }
}
