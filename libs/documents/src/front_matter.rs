//! A note's YAML properties. Scalars stay text, so `01234`, `12:30` and `no` mean what was typed.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub key: String,
    pub value: Value,
    /// Its lines in the note, from 0, without the blank lines and comments that follow.
    pub lines: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    pub properties: Vec<Property>,
    /// The line of the closing `---`, from 0. None if the note has no front matter.
    pub closing_line: Option<usize>,
    /// Where the body starts, in bytes.
    pub body_start: usize,
    /// Why the YAML cannot be read.
    pub problem: Option<String>,
}

impl FrontMatter {
    /// `text` has `\n` line ends.
    pub fn parse(text: &str) -> FrontMatter {
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return FrontMatter::default() };
        let mut end = opening.len();
        for (index, line) in lines.enumerate() {
            if matches!(line.trim_end(), "---" | "...") {
                let (properties, problem) = match properties(&text[opening.len()..end]) {
                    Ok(properties) => (properties, None),
                    Err(problem) => (Vec::new(), Some(problem)),
                };
                return FrontMatter {
                    properties,
                    closing_line: Some(index + 1),
                    body_start: end + line.len(),
                    problem,
                };
            }
            end += line.len();
        }
        FrontMatter::default()
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.key == key)
    }

    /// A property's items, or its one value.
    pub fn strings(&self, key: &str) -> Vec<String> {
        self.get(key).map(|property| strings(&property.value)).unwrap_or_default()
    }
}

/// Every scalar in `value` that is not blank.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()).into_iter().collect(),
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        other => vec![other.to_string()],
    }
}

type Events<'a> = dyn Iterator<Item = (Event<'a>, Span)> + 'a;

fn properties(yaml: &str) -> Result<Vec<Property>, String> {
    let events: Result<Vec<_>, _> = Parser::new_from_str(yaml).collect();
    let events = events.map_err(|error| format!("line {}: {}", error.marker().line() + 1, error.info()))?;
    let mut events =
        events.into_iter().skip_while(|(event, _)| matches!(event, Event::StreamStart | Event::DocumentStart(_)));
    match events.next() {
        Some((Event::MappingStart(..), _)) => {}
        None | Some((Event::StreamEnd, _)) => return Ok(Vec::new()),
        Some(_) => return Err("it is not a list of `key: value` lines".to_owned()),
    }
    let lines: Vec<&str> = yaml.lines().collect();
    let mut found: Vec<Property> = Vec::new();
    while let Some((key, span)) = events.next().filter(|(event, _)| *event != Event::MappingEnd) {
        let key = strings(&value(key, &mut events, 0)?).join(" ");
        let first = events.next().map_or(Event::Nothing, |(event, _)| event);
        // The parser counts from 1, which makes up for the opening line.
        let start = span.start.line();
        if let Some(previous) = found.last_mut() {
            previous.lines.end = start;
        }
        found.push(Property { key, value: value(first, &mut events, 0)?, lines: start..lines.len() + 1 });
    }
    for Property { lines: range, .. } in &mut found {
        let is_filler = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
        while range.len() > 1 && lines.get(range.end - 2).is_some_and(is_filler) {
            range.end -= 1;
        }
    }
    Ok(found)
}

fn value<'a>(first: Event<'a>, events: &mut Events<'a>, depth: usize) -> Result<Value, String> {
    if depth > MAX_DEPTH {
        return Err("it is nested too deeply".to_owned());
    }
    let mut children = |end: Event| {
        let mut values = Vec::new();
        while let Some((event, _)) = events.next().filter(|(event, _)| *event != end) {
            values.push(value(event, events, depth + 1)?);
        }
        Ok::<_, String>(values)
    };
    Ok(match first {
        Event::Scalar(text, ScalarStyle::Plain, ..) if matches!(&*text, "" | "~" | "null") => Value::Null,
        Event::Scalar(text, ..) => Value::String(text.into_owned()),
        Event::SequenceStart(..) => Value::Array(children(Event::SequenceEnd)?),
        Event::MappingStart(..) => {
            let values = children(Event::MappingEnd)?;
            let pairs = values.as_chunks().0.iter().map(|[key, value]| (strings(key).join(" "), value.clone()));
            Value::Object(pairs.collect::<Map<_, _>>())
        }
        // Aliases are not expanded: a few lines of them can stand for gigabytes.
        _ => Value::Null,
    })
}
