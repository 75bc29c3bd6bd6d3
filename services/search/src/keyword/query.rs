//! Any text as a query. The only syntax is a pair of double quotes around a phrase.

use sightline_documents::words::{Shape, each_word, fold_into, is_stop_term, terms};

use super::name_key;

/// A pasted page is searched by its opening.
const MAX_CHARS: usize = 4000;
const MAX_TERMS: usize = 128;
const MAX_PHRASES: usize = 8;
/// Beside 1 for a word or a whole identifier.
const PART_WEIGHT: f32 = 0.6;
const JOINED_WEIGHT: f32 = 0.5;
const WORD_AS_NAME_WEIGHT: f32 = 0.2;
const BIAS_WEIGHT: f32 = 0.3;

pub struct QueryTerm {
    pub term: String,
    pub weight: f32,
    /// As it was typed. Empty for a term that was inferred.
    pub typed: String,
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
}

impl Parsed {
    pub fn new(text: &str, bias: &str) -> Parsed {
        let text = text.char_indices().nth(MAX_CHARS).map_or(text, |(end, _)| &text[..end]).trim();
        let mut parsed = Parsed { text: text.to_owned(), ..Parsed::default() };
        let only_stop_words = terms(text).iter().all(|term| is_stop_term(term));
        let mut previous = "";
        each_word(text, |word| {
            let typed = &text[word.span];
            if is_stop_term(word.term) && !only_stop_words && word.shape != Shape::Compound {
                previous = "";
                return;
            }
            match word.shape {
                Shape::Compound => {
                    parsed.add(word.term, 1.0, typed);
                    parsed.add_name(name_key(typed), 1.0);
                }
                Shape::Part => parsed.add(word.term, PART_WEIGHT, typed),
                Shape::Character => parsed.add(word.term, 0.1, ""),
                Shape::Word => {
                    parsed.add(word.term, 1.0, typed);
                    parsed.add_name(word.term.to_owned(), WORD_AS_NAME_WEIGHT);
                    // Two words may be one identifier in the code: `content length`, `ContentLength`.
                    if !previous.is_empty() && typed.is_ascii() {
                        let mut joined = String::new();
                        fold_into(&[previous, typed].concat(), &mut joined);
                        parsed.add(&name_key(&joined), JOINED_WEIGHT, "");
                    }
                }
            }
            previous = if word.shape == Shape::Word { typed } else { "" };
        });
        parsed.add_name(name_key(text), 2.0);
        let pieces: Vec<&str> = text.split(['"', '“', '”', '«', '»']).collect();
        let quoted = pieces[..pieces.len() - 1].iter().skip(1).step_by(2).map(|phrase| terms(phrase));
        parsed.phrases = quoted.filter(|terms| !terms.is_empty()).take(MAX_PHRASES).collect();
        let bias = terms(bias).into_iter().filter(|term| !is_stop_term(term)).take(MAX_TERMS);
        parsed.bias = bias.map(|term| QueryTerm { term, weight: BIAS_WEIGHT, typed: String::new() }).collect();
        parsed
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
        terms(words).iter().any(|word| self.terms.iter().any(|term| term.term == *word))
    }
}
