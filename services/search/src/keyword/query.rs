//! Any text as a query. The only syntax is a pair of double quotes around a phrase.

use sightline_documents::words::{Shape, each_word, fold_into, is_stop_term, terms};

use super::codes::each_code;
use super::wording::{infinitive, is_common_verb, is_filler, is_question, synonyms};
use super::{Snapshot, name_key};

/// A pasted page is searched by its opening.
const MAX_CHARS: usize = 4000;
const MAX_TERMS: usize = 128;
const MAX_PHRASES: usize = 8;
const DESCRIPTIVE_WORDS: usize = 3;
const MAX_NEIGHBOURS: usize = 32;
/// Stop words that end a verb, as in `log in`.
const PARTICLES: [&str; 4] = ["in", "on", "out", "up"];
/// Beside 1 for a word or a whole identifier.
const PART_WEIGHT: f32 = 0.6;
const JOINED_WEIGHT: f32 = 0.5;
const WORD_AS_NAME_WEIGHT: f32 = 0.2;
const BIAS_WEIGHT: f32 = 0.3;
const SYNONYM_WEIGHT: f32 = 0.3;
const VERB_SYNONYM_WEIGHT: f32 = 0.15;
const VERB_WEIGHT: f32 = 0.7;
const CODE_WEIGHT: f32 = 2.0;
const NEIGHBOURS_WEIGHT: f32 = 0.3;
/// The most that repeating a word can multiply its weight by.
const MOST_FOR_REPEATS: f32 = 4.0;

pub struct QueryTerm {
    pub term: String,
    pub weight: f32,
    /// As it was typed. Empty for a term that was inferred.
    pub typed: String,
}

/// Terms that count for more where they stand together, as they do in the query.
pub struct Neighbours {
    pub terms: Vec<String>,
    /// How many other words may stand among them.
    pub gap: u32,
    pub weight: f32,
}

#[derive(Default)]
pub struct Parsed {
    pub text: String,
    pub terms: Vec<QueryTerm>,
    /// Whole names that the query may be asking for, with how likely that is.
    pub names: Vec<(String, f32)>,
    pub phrases: Vec<Vec<String>>,
    /// Words that favour what already matches.
    pub bias: Vec<QueryTerm>,
    /// What code may call the things that a question names. They too favour what already matches.
    pub synonyms: Vec<QueryTerm>,
    pub neighbours: Vec<Neighbours>,
    /// Words that look like a file's path or name.
    pub paths: Vec<String>,
    pub is_question: bool,
    has_code: bool,
}

impl Parsed {
    pub fn new(text: &str, bias: &str) -> Parsed {
        let text = text.char_indices().nth(MAX_CHARS).map_or(text, |(end, _)| &text[..end]).trim();
        let mut parsed = Parsed { text: text.to_owned(), ..Parsed::default() };
        parsed.add_words(text);
        parsed.add_codes_and_paths(text);
        if is_question(text) {
            parsed.is_question = true;
            parsed.add_synonyms();
        }
        parsed.add_name(name_key(text), 2.0);
        let pieces: Vec<&str> = text.split(['"', '“', '”', '«', '»']).collect();
        let quoted = pieces[..pieces.len() - 1].iter().skip(1).step_by(2).map(|phrase| terms(phrase));
        parsed.phrases = quoted.filter(|terms| !terms.is_empty()).take(MAX_PHRASES).collect();
        let bias = terms(bias).into_iter().filter(|term| !is_stop_term(term)).take(MAX_TERMS);
        parsed.bias = bias.map(|term| QueryTerm { term, weight: BIAS_WEIGHT, typed: String::new() }).collect();
        parsed
    }

    fn add_words(&mut self, text: &str) {
        let all = terms(text);
        let only_stop_words = all.iter().all(|term| is_stop_term(term));
        let drops_fillers = is_question(text) && all.iter().any(|term| !is_stop_term(term) && !is_filler(term));
        // The word just before, and the last term that counted with its position.
        let (mut previous, mut last_term) = ("", None::<(String, usize)>);
        each_word(text, |word| {
            let typed = &text[word.span];
            let is_plain = word.shape == Shape::Word;
            let is_idle = is_stop_term(word.term) && !only_stop_words && word.shape != Shape::Compound
                || drops_fillers && is_plain && is_filler(word.term);
            // Two words may be one identifier in the code: `content length`, `ContentLength`.
            if is_plain && !previous.is_empty() && typed.is_ascii() && (!is_idle || PARTICLES.contains(&word.term)) {
                let mut joined = String::new();
                fold_into(&[previous, typed].concat(), &mut joined);
                self.add(&name_key(&joined), JOINED_WEIGHT, "");
            }
            previous = if is_plain && !is_idle { typed } else { "" };
            match word.shape {
                _ if is_idle => return,
                Shape::Compound => {
                    self.add(word.term, 1.0, typed);
                    return self.add_name(name_key(typed), 1.0);
                }
                Shape::Character => return self.add(word.term, 0.1, ""),
                Shape::Part => self.add(word.term, PART_WEIGHT, typed),
                Shape::Word if drops_fillers && is_common_verb(word.term) => {
                    self.add(word.term, VERB_WEIGHT, typed);
                    if let Some(verb) = infinitive(word.term) {
                        self.add(verb, VERB_WEIGHT, typed);
                    }
                }
                Shape::Word => {
                    let count = all.iter().filter(|term| *term == word.term).count() as f32;
                    self.add(word.term, count * MOST_FOR_REPEATS / (count + MOST_FOR_REPEATS - 1.0), typed);
                    self.add_name(word.term.to_owned(), WORD_AS_NAME_WEIGHT);
                }
            }
            if let Some((last, position)) = last_term.replace((word.term.to_owned(), word.position))
                && is_plain
            {
                let gap = (word.position - position) as u32;
                self.add_neighbours(vec![last, word.term.to_owned()], gap, NEIGHBOURS_WEIGHT);
            }
        });
    }

    fn add_codes_and_paths(&mut self, text: &str) {
        each_code(text, |code, span| {
            self.has_code = true;
            self.add(&code, CODE_WEIGHT, &text[span]);
        });
        let words = text.split(|letter: char| letter.is_whitespace() || "\"'`,;:?".contains(letter));
        for word in words.map(|word| word.trim_start_matches("./").trim_matches(['(', ')', '.'])) {
            let has_extension = word.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
            if (has_extension || word.contains('/')) && self.paths.len() < MAX_PHRASES {
                self.paths.push(word.to_owned());
                self.add_neighbours(terms(word), 0, if word.contains('/') { CODE_WEIGHT } else { NEIGHBOURS_WEIGHT });
            }
        }
    }

    fn add_synonyms(&mut self) {
        for other in self.terms.iter().flat_map(|own| synonyms(&own.term)) {
            if self.terms.iter().chain(&self.synonyms).all(|known| known.term != *other) {
                let weight = if is_common_verb(other) { VERB_SYNONYM_WEIGHT } else { SYNONYM_WEIGHT };
                self.synonyms.push(QueryTerm { term: other.clone(), weight, typed: String::new() });
            }
        }
    }

    fn add_neighbours(&mut self, terms: Vec<String>, gap: u32, weight: f32) {
        let has_room = self.neighbours.len() < MAX_NEIGHBOURS && terms.len() > 1;
        match self.neighbours.iter_mut().find(|known| known.terms == terms) {
            Some(known) => known.weight = known.weight.max(weight),
            None if has_room => self.neighbours.push(Neighbours { terms, gap, weight }),
            None => {}
        }
    }

    /// Whether it describes a subject. A shorter query looks for a name or a fact.
    pub fn is_descriptive(&self) -> bool {
        self.text.split_whitespace().count() >= DESCRIPTIVE_WORDS && !self.is_exact()
    }

    /// Whether it describes a feature of this code or some work on one, as a ticket's title does.
    pub fn is_task_in(&self, snapshot: &Snapshot) -> bool {
        snapshot.is_mostly_code && self.is_descriptive() && !self.is_question
    }

    /// Whether it asks for a text as it is written: a phrase, a version, an error code or a path.
    fn is_exact(&self) -> bool {
        self.has_code || !self.phrases.is_empty() || self.paths.iter().any(|path| path.contains('/'))
    }

    fn add(&mut self, term: &str, weight: f32, typed: &str) {
        let has_room = self.terms.len() < MAX_TERMS;
        match self.terms.iter_mut().find(|known| known.term == term) {
            Some(known) => known.weight = known.weight.max(weight),
            None if has_room => self.terms.push(QueryTerm { term: term.to_owned(), weight, typed: typed.to_owned() }),
            None => {}
        }
    }

    fn add_name(&mut self, key: String, weight: f32) {
        let has_room = self.names.len() <= MAX_TERMS && !key.is_empty();
        match self.names.iter_mut().find(|(known, _)| *known == key) {
            Some((_, known)) => *known = known.max(weight),
            None if has_room => self.names.push((key, weight)),
            None => {}
        }
    }

    /// Whether the query has any of `words`, in any form.
    pub fn mentions(&self, words: &str) -> bool {
        let mut has_one = false;
        each_word(words, |word| has_one |= self.terms.iter().any(|term| term.term == word.term));
        has_one
    }
}
