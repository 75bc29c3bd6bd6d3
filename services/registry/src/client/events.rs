//! Server-sent events, with a bound on their size.

use std::collections::VecDeque;

use reqwest::Response;

use super::{Failure, MAX_MESSAGE_BYTES, Outcome};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Empty for `message`.
    pub name: String,
    pub data: String,
}

impl Event {
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message")
    }
}

#[derive(Default)]
struct Parser {
    line: Vec<u8>,
    /// A line feed that follows ends no line of its own.
    after_return: bool,
    event: Event,
    ready: VecDeque<Event>,
}

impl Parser {
    fn feed(&mut self, chunk: &[u8]) -> Outcome<()> {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let follows_return = std::mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if follows_return => {}
                [text @ .., b'\r' | b'\n'] => {
                    self.line.extend(text);
                    self.end_line();
                }
                text => self.line.extend(text),
            }
            if self.line.len() + self.event.data.len() > MAX_MESSAGE_BYTES {
                return Err(Failure::too_large());
            }
        }
        Ok(())
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field.trim_start_matches('\u{feff}') {
            "event" => self.event.name = value.to_owned(),
            "data" => self.event.data.extend([value, "\n"]),
            _ if line.is_empty() => {
                let mut event = std::mem::take(&mut self.event);
                event.data.pop();
                self.ready.extend((!event.data.trim().is_empty()).then_some(event));
            }
            _ => {}
        }
    }
}

pub struct Events {
    response: Response,
    parser: Parser,
}

impl Events {
    pub fn new(response: Response) -> Events {
        Events { response, parser: Parser::default() }
    }

    /// The next event that has data.
    pub async fn next(&mut self) -> Outcome<Option<Event>> {
        while self.parser.ready.is_empty()
            && let Some(chunk) = self.response.chunk().await?
        {
            self.parser.feed(&chunk)?;
        }
        Ok(self.parser.ready.pop_front())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_survive_any_line_ending_and_any_split() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream =
                "\u{feff}event: endpoint\ndata: /é?a=1\n\n: hi\nid: 1\ndata:\n\ndata:{\ndata: }\nodd\n\ndata: cut"
                    .replace('\n', ending);
            for size in 1..stream.len() {
                let mut parser = Parser::default();
                stream.as_bytes().chunks(size).for_each(|chunk| parser.feed(chunk).unwrap());
                let events: Vec<(&str, &str)> = parser.ready.iter().map(|event| (&*event.name, &*event.data)).collect();
                assert_eq!(events, [("endpoint", "/é?a=1"), ("", "{\n}")]);
            }
        }
    }
}
