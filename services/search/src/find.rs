//! Answers a query: keyword scores, nearest vectors, ranking.

use std::sync::Arc;

use sightline_documents::markdown::tag_key;
use sightline_proto::common::Empty;
use sightline_proto::search::{Embedding, Hits, ItemQuery, Query};
use sightline_proto::{Caller, Code, Status, catalog};

use crate::chunking::{Key, Kind, nature, spaced};
use crate::corpus::{Corpus, index_failure};
use crate::filter::{Admitted, Filter, path_globs};
use crate::hit::Detail;
use crate::keyword::Snapshot;
use crate::keyword::bm25::{self, Scores};
use crate::keyword::query::{Parsed, QueryTerm};
use crate::meaning::Patience;
use crate::rank::{self, Cosines, Priors, Ranked, Ranking};
use crate::vectors::{Space, Vector, stored};
use crate::{Result, Service, feedback, hit};

const MAX_TOP_K: u32 = 1000;
/// How many chunks each half of the search puts forward.
const DEPTH: usize = 200;
const BIAS_SHARE: f32 = 0.3;

struct Request {
    query: Parsed,
    bias: String,
    filter: Filter,
    top_k: usize,
    per_file: usize,
    detail: Detail,
    patience: Patience,
}

fn checked_top_k(top_k: u32) -> Result<usize> {
    match top_k {
        0 => Ok(5),
        1..=MAX_TOP_K => Ok(top_k as usize),
        _ => Err(Status::invalid_argument(format!("`top_k` is at most {MAX_TOP_K}; narrow the search with filters"))),
    }
}

/// The keyword half of a search.
struct Matches {
    scores: Scores,
    lexical: Vec<f32>,
    admitted: Arc<Admitted>,
    has_phrases: bool,
}

impl Matches {
    fn ranked(
        &self,
        snapshot: &Snapshot,
        request: &Request,
        cosines: &Cosines,
        top_k: usize,
        per_file: usize,
    ) -> Vec<Ranked> {
        let priors = &Priors::new(snapshot, &request.query);
        Ranking { snapshot, scores: &self.scores, lexical: &self.lexical, cosines, priors }.top(top_k, per_file)
    }
}

fn match_words(snapshot: &Snapshot, request: &Request, feedback: &[QueryTerm]) -> anyhow::Result<Matches> {
    let mut admitted = request.filter.apply(snapshot);
    let with_phrases = with_phrases(snapshot, &request.query, &admitted)?;
    let has_phrases = with_phrases.is_some();
    if has_phrases {
        admitted = Arc::new(Admitted { files: admitted.files, chunks: with_phrases });
    }
    let mut scores = bm25::score(snapshot, &request.query, feedback)?;
    // A phrase of stop words scores nothing, but it is a match.
    let least = if has_phrases { 1e-6 } else { 0.0 };
    for (score, is_allowed) in scores.chunks.iter_mut().zip(admitted.chunks.as_deref().unwrap_or_default()) {
        *score = if *is_allowed { score.max(least) } else { 0.0 };
    }
    let mut lexical = rank::lexical(snapshot, &scores, has_phrases);
    if request.query.is_task_in(snapshot) {
        rank::credit_subjects(snapshot, &mut lexical);
    }
    Ok(Matches { lexical, scores, admitted, has_phrases })
}

/// By chunk, whether it is admitted and has all the quoted phrases. None if there are no such chunks, or no phrases.
fn with_phrases(snapshot: &Snapshot, query: &Parsed, admitted: &Admitted) -> anyhow::Result<Option<Vec<bool>>> {
    let mut found: Option<Vec<bool>> = None;
    for phrase in &query.phrases {
        let (so_far, mut with_this) = (found.as_ref().or(admitted.chunks.as_ref()), vec![false; snapshot.chunks.len()]);
        snapshot.with_phrase(phrase, 0, |chunk| with_this[chunk] = so_far.is_none_or(|so_far| so_far[chunk]))?;
        found = Some(with_this);
    }
    Ok(found.filter(|found| found.contains(&true)))
}

impl Service {
    pub async fn find(&self, caller: &Caller, query: Query) -> Result<Hits> {
        let kind = match query.kind.as_str() {
            "" | "all" => None,
            "code" => Some(Kind::Code),
            "notes" => Some(Kind::Notes),
            "memory" => Some(Kind::Item),
            other => {
                return Err(Status::invalid_argument(format!("`kind` must be code, notes or memory, not `{other}`")));
            }
        };
        let (language, tag) = (nature::language(&query.language), tag_key(&query.tag));
        let request = Arc::new(Request {
            query: Parsed::new(&query.query, &query.bias),
            bias: query.bias,
            filter: Filter { kind, paths: path_globs(&query.path)?, language, tag, groups: Vec::new() },
            top_k: checked_top_k(query.top_k)?,
            per_file: if query.per_file == 0 { MAX_TOP_K } else { query.per_file } as usize,
            detail: if query.places_only { Detail::Place } else { Detail::reasons(query.with_text) },
            patience: Patience::Brief,
        });
        if kind == Some(Kind::Item) {
            return self.search_collection(caller, "memory", &request).await;
        }
        let only = match self.resolve(caller, &query.source_name).await {
            // A working copy is searched together with the team's other sources.
            Ok(own) if own.owner.is_some() && query.source_name.is_empty() => Ok(own),
            Ok(source) => return self.search_source(caller, source, &request).await,
            Err(error) if error.code() == Code::FailedPrecondition && query.source_name.is_empty() => Err(error),
            Err(error) => return Err(error),
        };
        match catalog::client(self.bus.channel(caller)).list_sources_in_view(Empty {}).await?.into_inner().sources {
            sources if sources.len() < 2 => self.search_source(caller, only?, &request).await,
            sources => Ok(self.search_sources(caller, sources, &request).await),
        }
    }

    pub async fn find_items(&self, caller: &Caller, query: ItemQuery) -> Result<Hits> {
        let request = Arc::new(Request {
            query: Parsed::new(&query.query, ""),
            bias: String::new(),
            filter: Filter { tag: tag_key(&query.tag), groups: query.groups, ..Filter::default() },
            top_k: checked_top_k(query.top_k)?,
            per_file: query.per_item.max(1) as usize,
            detail: Detail::reasons(query.with_text),
            patience: if query.wait_for_embeddings { Patience::UntilDone } else { Patience::Brief },
        });
        self.search_collection(caller, &query.collection, &request).await
    }

    async fn search_collection(&self, caller: &Caller, name: &str, request: &Arc<Request>) -> Result<Hits> {
        let (corpus, snapshot) = self.open_collection(caller, name).await?;
        let mut found = self.search(caller, &corpus, snapshot, request).await?;
        found.hits.iter_mut().for_each(|hit| hit.kind = name.to_owned());
        Ok(found)
    }

    async fn search_source(&self, caller: &Caller, source: catalog::Source, request: &Arc<Request>) -> Result<Hits> {
        let (corpus, snapshot) = self.open_source(caller, &source, false).await?;
        let mut found = self.search(caller, &corpus, snapshot, request).await?;
        found.hits.iter_mut().for_each(|hit| hit.source.clone_from(&source.name));
        found.warnings.extend(source.stale.map(|cause| format!("`{}` may be out of date: {cause}", source.name)));
        Ok(found)
    }

    /// A source that fails is named, and the others still answer.
    async fn search_sources(&self, caller: &Caller, sources: Vec<catalog::Source>, request: &Arc<Request>) -> Hits {
        let searches = sources
            .iter()
            .map(|source| async { self.search_source(caller, self.resolve(caller, &source.id).await?, request).await });
        let (mut all, mut embedding) = (Hits::default(), Embedding::default());
        for (source, outcome) in sources.iter().zip(futures::future::join_all(searches).await) {
            let found = outcome.unwrap_or_else(|error: Status| Hits {
                warnings: vec![format!("`{}` was not searched: {}", source.name, error.message())],
                ..Hits::default()
            });
            // Scores are relative to a source's best hit, so they are scaled by how good that one is.
            let scale = found.hits.first().map_or(1.0, hit::confidence_weight);
            all.hits.extend(
                found.hits.into_iter().map(|hit| sightline_proto::search::Hit { score: hit.score * scale, ..hit }),
            );
            all.warnings.extend(found.warnings);
            all.total_indexed += found.total_indexed;
            all.total_matched += found.total_matched;
            all.by_meaning |= found.by_meaning;
            if let Some(own) = found.embedding {
                let (embedded, total) = (embedding.embedded + own.embedded, embedding.total + own.total);
                embedding = Embedding { embedded, total, model: own.model, problem: own.problem.or(embedding.problem) };
            }
        }
        all.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        all.hits.truncate(request.top_k);
        all.warnings.dedup();
        Hits { embedding: Some(embedding), ..all }
    }

    async fn search(
        &self,
        caller: &Caller,
        corpus: &Arc<Corpus>,
        snapshot: Arc<Snapshot>,
        request: &Arc<Request>,
    ) -> Result<Hits> {
        let mut embedding = self.embed(caller, corpus, &snapshot, request.patience).await;
        // The embedder is asked first, and works while the words are matched.
        let (vector, matches) = tokio::join!(
            biased;
            self.query_vector(caller, &embedding, request, snapshot.is_mostly_code),
            async { match_words(&snapshot, request, &[]) },
        );
        let mut matches = matches.map_err(index_failure)?;
        let space =
            Space { workspace: corpus.workspace.clone(), corpus: corpus.id.clone(), model: embedding.model.clone() };
        let cosines = async {
            let Some(vector) = vector.as_ref().map_err(Status::clone)? else { return Ok(Cosines::default()) };
            let found = self.cosines(&space, &snapshot, &matches, vector, request.top_k).await?;
            if !found.is_empty() || matches.admitted.chunks.is_some() {
                return Ok(found);
            }
            // The store has lost its vectors.
            corpus.meaning.doubt();
            embedding = self.embed(caller, corpus, &snapshot, Patience::UntilLoaded).await;
            self.cosines(&space, &snapshot, &matches, vector, request.top_k).await
        };
        let mut cosines = cosines.await.unwrap_or_else(|error: Status| {
            embedding.problem = Some(error.message().to_owned());
            Cosines::default()
        });

        let mut first_cosines = None;
        if feedback::suits(&snapshot, &request.query) {
            let hits = matches.ranked(&snapshot, request, &cosines, feedback::HITS, 1);
            let terms = feedback::telling_terms(&snapshot, &request.query, &hits).map_err(index_failure)?;
            matches = match_words(&snapshot, request, &terms).map_err(index_failure)?;
            if let (Ok(Some(vector)), false) = (&vector, cosines.is_empty()) {
                let keys: Vec<Key> = hits.iter().map(|hit| snapshot.chunks[hit.chunk].key).collect();
                let vectors = stored::load(&self.db, &space.workspace, &space.model, &keys).await?;
                if let Some(moved) = feedback::moved_vector(&snapshot, vector, &hits, &vectors) {
                    // If the store fails now, the first run's cosines still serve.
                    let nearer = self.cosines(&space, &snapshot, &matches, &moved, request.top_k).await;
                    first_cosines = nearer.ok().map(|nearer| std::mem::replace(&mut cosines, nearer));
                }
            }
        }

        let finish = move || {
            let mut ranked = matches.ranked(&snapshot, request, &cosines, request.top_k, request.per_file);
            // A hit's confidence rests on its nearness to the query itself, not to the other hits.
            if let Some(first) = first_cosines {
                ranked.iter_mut().for_each(|hit| hit.cosine = first.get(&hit.chunk).copied());
            }
            let hits = ranked.iter().map(|ranked| hit::describe(&snapshot, &request.query, ranked, request.detail));
            let lacks_phrase = !matches.has_phrases && !request.query.phrases.is_empty();
            Ok(Hits {
                hits: hits.collect::<anyhow::Result<_>>()?,
                total_indexed: matches.admitted.files,
                absent_words: matches.scores.absent.clone(),
                total_matched: matches.lexical.iter().filter(|score| **score > 0.0).count() as u64,
                embedding: Some(embedding),
                by_meaning: !cosines.is_empty(),
                revision: snapshot.revision,
                warnings: lacks_phrase
                    .then(|| "nothing has the quoted phrase, so its words were searched apart".to_owned())
                    .into_iter()
                    .collect(),
            })
        };
        finish().map_err(index_failure)
    }

    async fn query_vector(
        &self,
        caller: &Caller,
        embedding: &Embedding,
        request: &Request,
        is_for_code: bool,
    ) -> Result<Option<Vector>> {
        if embedding.embedded == 0 || request.query.terms.is_empty() {
            return Ok(None);
        }
        // Code is embedded as plain words, so a query about it must be too.
        let text = if is_for_code { spaced(&request.query.text) } else { request.query.text.clone() };
        let texts = std::iter::once(text).chain(Some(request.bias.clone()).filter(|bias| !bias.is_empty())).collect();
        let vectors = self.query_vectors(caller, &embedding.model, texts).await?;
        Ok(Vector::blend(vectors.iter().zip([1.0, BIAS_SHARE])))
    }

    async fn cosines(
        &self,
        space: &Space,
        snapshot: &Snapshot,
        matches: &Matches,
        query: &Vector,
        top_k: usize,
    ) -> Result<Cosines> {
        let is_allowed = |chunk: usize| matches.admitted.chunks.as_ref().is_none_or(|allowed| allowed[chunk]);
        let keys = |chunks: &mut dyn Iterator<Item = usize>| -> Vec<Key> {
            chunks
                .filter(|chunk| is_allowed(*chunk))
                .map(|chunk| snapshot.chunks[chunk].key)
                .filter(|key| *key != 0)
                .collect()
        };
        let among = matches.admitted.chunks.is_some().then(|| keys(&mut (0..snapshot.chunks.len())));
        let matched = matches.scores.chunks.iter().copied().enumerate().filter(|(_, score)| *score > 0.0).collect();
        let by_words = keys(&mut rank::best(matched, DEPTH.max(2 * top_k)).into_iter().map(|(chunk, _)| chunk));
        let (nearest, also) = tokio::try_join!(
            self.vectors.nearest(space, query, DEPTH.max(2 * top_k), among.as_deref()),
            self.vectors.nearest(space, query, by_words.len(), Some(&by_words)),
        )?;
        let chunks = nearest
            .into_iter()
            .chain(also)
            .flat_map(|(key, cosine)| snapshot.chunks_with(key).map(move |chunk| (chunk, cosine)));
        Ok(chunks.filter(|(chunk, _)| is_allowed(*chunk)).collect())
    }
}
