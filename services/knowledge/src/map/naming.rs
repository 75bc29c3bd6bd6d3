//! Names an area: after the folder that it mostly fills, after its overview note, or else by the title words that set it apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use sightline_documents::file_name;
use sightline_documents::words::{Shape, each_word, is_stop_term};

use super::relations::OVERVIEW_WORDS;
use super::{Area, Space};
use crate::tally;
use crate::vault::{Note, Term, Vault, term_of};

/// A note is about a term that has at least this weight in it.
const ABOUT: f32 = 0.1;

pub struct Name {
    pub text: String,
    pub terms: Vec<String>,
    /// The members that the name is true of.
    pub described: HashSet<usize>,
    /// No one word covers the members, which mostly means that they are not one subject.
    pub is_compound: bool,
}

struct Token<'a> {
    term: Term,
    span: std::ops::Range<usize>,
    text: &'a str,
    is_content: bool,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut end) = (Vec::new(), 0);
    each_word(text, |word| {
        if word.shape != Shape::Character && (word.shape != Shape::Part || word.span.start >= end) {
            let is_content =
                word.term.len() > 1 && !is_stop_term(word.term) && !word.term.starts_with(|c: char| c.is_ascii_digit());
            end = word.span.end;
            tokens.push(Token {
                term: term_of(word.term),
                text: &text[word.span.clone()],
                span: word.span,
                is_content,
            });
        }
    });
    tokens
}

/// How these notes most often write each term of their titles, tags, headings and openings.
pub fn spellings<'a>(notes: impl Iterator<Item = &'a Note>) -> BTreeMap<Term, &'a str> {
    let texts = notes.flat_map(|note| {
        let others = note.tags.iter().chain(note.headings.iter().take(12)).chain([&note.opening]);
        std::iter::repeat_n(note.title(), 3).chain(others.map(String::as_str))
    });
    let written = texts.flat_map(tokens).filter(|token| token.is_content).map(|token| (token.term, token.text));
    tally(written).into_iter().rev().map(|(spelling, _)| spelling).collect()
}

fn capitalized(text: &str) -> String {
    let has_own_case = text.chars().take_while(|letter| *letter != ' ').any(char::is_uppercase);
    let mut letters = text.chars();
    letters
        .next()
        .filter(|_| !has_own_case)
        .map_or_else(|| text.to_owned(), |first| first.to_uppercase().chain(letters).collect())
}

pub struct Namer<'a> {
    vault: &'a Vault,
    space: &'a Space,
    /// Each term's weight over the whole vault.
    totals: HashMap<Term, f32>,
    folder_sizes: HashMap<&'a str, usize>,
}

impl<'a> Namer<'a> {
    pub fn new(vault: &'a Vault, space: &'a Space) -> Namer<'a> {
        let mut totals = HashMap::new();
        space.words.iter().flatten().for_each(|(term, weight)| *totals.entry(*term).or_default() += weight);
        Namer {
            vault,
            space,
            totals,
            folder_sizes: tally(vault.notes.iter().map(|note| note.folder())).into_iter().collect(),
        }
    }

    /// None if the members have no word in common.
    pub fn name(&self, members: &[usize]) -> Option<Name> {
        let notes = || members.iter().map(|note| &*self.vault.notes[*note]);
        let spellings = spellings(notes().take(60));
        let titles: Vec<Vec<Token>> = notes().map(|note| tokens(note.title())).collect();
        let in_titles: HashMap<Term, usize> =
            tally(titles.iter().flatten().map(|token| token.term)).into_iter().collect();
        let mut weights: BTreeMap<Term, f32> = BTreeMap::new();
        members
            .iter()
            .flat_map(|note| &self.space.words[*note])
            .for_each(|(term, weight)| *weights.entry(*term).or_default() += weight);
        let score = |(term, weight): (Term, f32)| {
            let titled = in_titles.get(&term).map_or(0.3, |count| 1.0 + 2.0 * *count as f32 / members.len() as f32);
            (term, weight * (weight / self.totals[&term]).sqrt() * titled)
        };
        let mut ranked: Vec<(Term, f32)> =
            weights.into_iter().filter(|(term, _)| spellings.contains_key(term)).map(score).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(spellings[&a.0].cmp(spellings[&b.0])));
        let terms = ranked.iter().take(6).map(|(term, _)| spellings[term].to_lowercase()).collect();
        let about = |term: Term| -> HashSet<usize> {
            let is_about =
                |note: &usize| self.space.words[*note].iter().any(|(own, weight)| *own == term && *weight >= ABOUT);
            members.iter().copied().filter(is_about).collect()
        };

        let (folder, count) = *tally(notes().map(Note::folder)).first()?;
        let size = self.folder_sizes[folder];
        if !folder.is_empty() && count * 5 >= members.len() * 2 && count * 2 >= size && size < self.vault.notes.len() {
            let mut described: HashSet<usize> =
                members.iter().copied().filter(|note| self.vault.notes[*note].folder() == folder).collect();
            let own = tokens(file_name(folder));
            described.extend(
                ranked
                    .first()
                    .filter(|(best, _)| own.iter().any(|token| token.term == *best))
                    .map(|(best, _)| about(*best))
                    .unwrap_or_default(),
            );
            return Some(Name { text: file_name(folder).to_owned(), terms, described, is_compound: false });
        }
        if let Some((overview, subject, term)) = self.overview(members, &titles, &ranked) {
            let mut described = about(term);
            described.extend(self.vault.outgoing[overview].iter().map(|edge| edge.to).chain([overview]));
            return Some(Name { text: capitalized(subject), terms, described, is_compound: false });
        }
        let (best, best_score) = *ranked.first()?;
        let mut described = about(best);
        let mut text = capitalized(self.phrase(best, members, &titles).unwrap_or(spellings[&best]));
        // A second word, if the first leaves many members out and this one takes them in.
        let second = ranked[1..].iter().take(4).find(|(term, score)| {
            let gained = about(*term).difference(&described).count();
            *score >= 0.4 * best_score
                && in_titles.contains_key(term)
                && gained * 5 >= members.len()
                && described.len() * 4 < members.len() * 3
                && tokens(&text).iter().all(|token| token.term != *term)
        });
        if let Some((term, _)) = second {
            let phrase = self.phrase(*term, members, &titles).unwrap_or(spellings[term]);
            text = format!("{text}, {}", capitalized(phrase));
            described.extend(about(*term));
        }
        Some(Name { text, terms, described, is_compound: second.is_some() })
    }

    /// A member titled like "Introduction to X" or "X overview", with its X, if that has one of the leading terms.
    fn overview(
        &self,
        members: &[usize],
        titles: &[Vec<Token>],
        ranked: &[(Term, f32)],
    ) -> Option<(usize, &'a str, Term)> {
        let markers: Vec<Term> = tokens(OVERVIEW_WORDS).iter().map(|token| token.term).collect();
        let subjects = members.iter().zip(titles).filter_map(|(note, title)| {
            let (marks, subject): (Vec<&Token>, Vec<&Token>) =
                title.iter().filter(|token| token.is_content).partition(|token| markers.contains(&token.term));
            let rank = ranked.iter().take(6).position(|(term, _)| subject.iter().any(|token| token.term == *term))?;
            let linked = self.vault.outgoing[*note].iter().filter(|edge| members.contains(&edge.to)).count();
            let text = &self.vault.notes[*note].title()[subject.first()?.span.start..subject.last()?.span.end];
            (!marks.is_empty() && linked * 3 >= members.len()).then_some((linked, *note, text, ranked[rank].0))
        });
        subjects.max().map(|(_, note, text, term)| (note, text, term))
    }

    /// The two words in which titles mostly use `term`, or a title that is that word alone.
    fn phrase(&self, term: Term, members: &[usize], titles: &[Vec<Token>]) -> Option<&'a str> {
        let title = |place: usize| self.vault.notes[members[place]].title();
        let with_term: Vec<usize> =
            (0..titles.len()).filter(|place| titles[*place].iter().any(|token| token.term == term)).collect();
        if let Some(alone) = with_term.iter().find(|place| titles[**place].len() == 1) {
            return Some(title(*alone));
        }
        let pairs: Vec<((Term, Term), &str)> = (with_term.iter())
            .flat_map(|place| titles[*place].windows(2).map(move |pair| (*place, &pair[0], &pair[1])))
            .filter(|(_, a, b)| a.is_content && b.is_content && (a.term == term || b.term == term))
            .map(|(place, a, b)| ((a.term, b.term), &title(place)[a.span.start..b.span.end]))
            .collect();
        let usual = tally(pairs.iter().map(|(terms, _)| *terms))
            .into_iter()
            .next()
            .filter(|(_, count)| *count >= 2 && count * 2 > with_term.len());
        usual.map(|(usual, _)| tally(pairs.iter().filter(|(terms, _)| *terms == usual).map(|(_, text)| *text))[0].0)
    }
}

/// Tells namesakes apart by their top folder, or else by another of their terms.
pub fn make_distinct(vault: &Vault, areas: &mut [Area]) {
    let top_folder = |area: &Area| {
        let folders = area.members.iter().map(|note| vault.path(*note).split_once('/').map_or("", |(top, _)| top));
        tally(folders).first().map_or("", |(folder, _)| *folder).to_owned()
    };
    let mut taken: HashMap<String, String> = HashMap::new();
    for area in areas {
        let folder = top_folder(area);
        if let Some(other_folder) = taken.get(&area.name.to_lowercase()) {
            let words = area.terms.iter().filter(|word| !area.name.to_lowercase().contains(*word)).cloned();
            let marks =
                Some(folder.clone()).filter(|own| own != other_folder && !own.is_empty()).into_iter().chain(words);
            let mut names =
                marks.chain((2..).map(|number: u32| number.to_string())).map(|mark| format!("{} ({mark})", area.name));
            area.name =
                names.find(|name| !taken.contains_key(&name.to_lowercase())).expect("the numbers never run out");
        }
        taken.insert(area.name.to_lowercase(), folder);
    }
}
