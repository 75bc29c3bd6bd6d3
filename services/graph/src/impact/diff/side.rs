//! One side of a changed file, with its words dealt out among its definitions.

use std::sync::Arc;

use sightline_syntax::facts::{DefId, PassageKind, Role, Span};
use sightline_syntax::language_of;
use sightline_syntax::layout::{Word, words};

use crate::code::text_of;
use crate::link::SourceFile;

pub struct Side {
    pub file: Arc<SourceFile>,
    pub text: String,
}

impl Side {
    pub fn new(path: &str, bytes: &[u8]) -> Side {
        let facts = language_of(path).map(|language| language.extract(bytes).map_err(|error| Some(error.to_string())));
        let file = SourceFile::new(path.to_owned(), String::new(), facts.unwrap_or(Err(None)));
        Side { file: Arc::new(file), text: text_of(path, bytes).into_owned() }
    }

    /// Whether `def` can be a seed. The words of a lambda or an anonymous class are those of what holds it.
    pub fn is_listed(&self, def: DefId) -> bool {
        let facts = &self.file.facts;
        facts.def(def).role != Role::Resource && !facts.name(def).starts_with('<')
    }

    /// Each definition's own words, without those of the definitions inside it, by its position among the facts.
    pub fn words(&self) -> Vec<Vec<Word<'_>>> {
        let facts = &self.file.facts;
        let extents =
            facts.def_ids().skip(1).filter(|def| self.is_listed(*def)).map(|def| (facts.def(def).extent, def));
        let initialisers =
            facts.initialisers.iter().map(|it| (it.span, it.holder)).filter(|(_, def)| self.is_listed(*def));
        let mut spans: Vec<(Span, DefId)> = extents.chain(initialisers).collect();
        spans.sort_by_key(|(span, def)| (span.start, std::cmp::Reverse(span.end), *def));
        spans.dedup();
        let (mut own, mut spans) = (vec![Vec::new(); facts.defs.len()], spans.into_iter().peekable());
        let (mut open, mut framing): (Vec<(Span, DefId)>, _) = (Vec::new(), facts.framing.iter().peekable());
        let mut framed_until = 0;
        for word @ (offset, text) in words(&self.text, self.file.layout()) {
            open.extend(std::iter::from_fn(|| spans.next_if(|(span, _)| span.start <= offset)));
            open.retain(|(span, _)| span.contains(offset));
            while let Some(frame) = framing.next_if(|frame| frame.start <= offset) {
                framed_until = frame.end.max(framed_until);
            }
            if facts.passage_at(offset) == Some(PassageKind::Comment) {
                continue;
            }
            let Some(&(innermost, def)) = open.last() else {
                own[0].extend((offset >= framed_until).then_some(word));
                continue;
            };
            // Members come and go with their commas.
            if text == "," && facts.def(def).role == Role::Class && offset >= facts.def(def).body_at {
                continue;
            }
            open.iter()
                .filter(|(span, it)| *span == innermost && (*it == def || facts.def(*it).role == Role::Variable))
                .for_each(|(_, it)| own[it.0 as usize].push(word));
            // The statement that declares a field in a method is that method's code too, whatever the field is called.
            if let [.., (_, method), _] = open[..]
                && (facts.def(def).role, facts.def(method).role) == (Role::Variable, Role::Function)
                && facts.def(def).parent != method
                && text != facts.name(def)
            {
                own[method.0 as usize].push(word);
            }
        }
        own
    }

    /// Whether `indexed` has the same definitions, in the same places.
    pub fn is(&self, indexed: &SourceFile) -> bool {
        let outline = |file: &'_ SourceFile| {
            let defs = file.facts.defs.iter();
            defs.map(|def| (def.lines, file.facts.text(def.signature).to_owned())).collect::<Vec<_>>()
        };
        self.file.nodes == indexed.nodes && outline(&self.file)[1..] == outline(indexed)[1..]
    }
}
