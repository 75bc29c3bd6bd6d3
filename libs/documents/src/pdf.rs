//! A PDF's text layer. lopdf's own extraction ignores text positions and forms, so it joins words and loses text.

use std::collections::BTreeMap;
use std::fmt::Write;

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object};

use crate::{Budget, Extracted, Unreadable, damaged};

/// Parsed operations take about fifty times the bytes of their stream.
const MAX_STREAM_BYTES: usize = 8 << 20;
const MAX_FORM_DEPTH: usize = 4;
/// A move to the right by more than this many thousandths of an em is a space.
const WORD_GAP: f32 = 150.0;

fn failure(error: lopdf::Error) -> Unreadable {
    match error {
        lopdf::Error::Decryption(_) | lopdf::Error::InvalidPassword => Unreadable::Encrypted,
        lopdf::Error::Decompress(lopdf::DecompressError::MemoryLimitExceeded { .. }) => {
            Unreadable::Oversized("one of its streams unpacks to more than 8 MiB")
        }
        other => damaged(other),
    }
}

pub fn read(bytes: &[u8], budget: &Budget) -> Result<Extracted, Unreadable> {
    let options = LoadOptions { max_decompressed_size: Some(MAX_STREAM_BYTES), ..LoadOptions::default() };
    let document = Document::load_mem_with_options(bytes, options).map_err(failure)?;
    if document.is_encrypted() {
        return Err(Unreadable::Encrypted);
    }
    let pages = document.get_pages();
    if pages.is_empty() {
        return Err(damaged("it has no pages"));
    }
    let (mut reader, mut has_text) = (Reader { document: &document, budget, text: String::new() }, false);
    for (number, page) in &pages {
        let _ = writeln!(reader.text, "# Page {number}");
        let start = reader.text.len();
        let (own, inherited) = document.get_page_resources(*page).map_err(failure)?;
        let inherited = inherited.into_iter().filter_map(|id| document.get_dictionary(id).ok());
        let resources: Vec<&Dictionary> = own.into_iter().chain(inherited).collect();
        reader.run(&document.get_page_content_with_limit(*page, MAX_STREAM_BYTES).map_err(failure)?, &resources, 0)?;
        has_text |= !reader.text[start..].trim().is_empty();
        reader.separate('\n');
        reader.text.push('\n');
    }
    has_text.then(|| Extracted { text: reader.text, counts: vec![("pages", pages.len())] }).ok_or(Unreadable::NoText)
}

struct Reader<'a> {
    document: &'a Document,
    budget: &'a Budget,
    text: String,
}

impl<'a> Reader<'a> {
    fn resource(&self, resources: &[&'a Dictionary], kind: &[u8], name: &[u8]) -> Option<&'a Object> {
        resources.iter().find_map(|all| {
            all.get_deref(kind, self.document).and_then(Object::as_dict).ok()?.get_deref(name, self.document).ok()
        })
    }

    fn run(&mut self, stream: &[u8], resources: &[&'a Dictionary], depth: usize) -> Result<(), Unreadable> {
        let mut encodings: BTreeMap<Vec<u8>, Option<Encoding>> = BTreeMap::new();
        let (mut font, mut y, mut shown_y, mut moved, mut last_run) = (Vec::new(), 0.0, None, false, 0);
        for operation in Content::decode(stream).map_err(failure)?.operations {
            let operands = &operation.operands;
            let number = |index: usize| operands.get(index).and_then(|value| value.as_float().ok()).unwrap_or(0.0);
            let name = || operands.first().and_then(|name| name.as_name().ok()).unwrap_or_default();
            match operation.operator.as_str() {
                "Tf" => font = name().to_vec(),
                "BT" => (y, moved) = (0.0, true),
                "Td" | "TD" => (y, moved) = (y + number(1), true),
                "Tm" => (y, moved) = (number(5), true),
                "T*" => self.separate('\n'),
                shows @ ("Tj" | "TJ" | "'" | "\"") => {
                    let is_new_line = shown_y.replace(y).is_some_and(|before: f32| (before - y).abs() > 0.5);
                    if is_new_line || matches!(shows, "'" | "\"") {
                        self.separate('\n');
                    } else if moved && last_run > 1 {
                        // Some writers place every letter on its own, and write their spaces out.
                        self.separate(' ');
                    }
                    let encoding = encodings.entry(font.clone()).or_insert_with(|| {
                        let font = self.resource(resources, b"Font", &font)?.as_dict().ok()?;
                        font.get_font_encoding_with_limit(self.document, MAX_STREAM_BYTES).ok()
                    });
                    let start = self.text.len();
                    if let (Some(encoding), Some(shown)) = (encoding, operands.last()) {
                        self.show(encoding, shown.as_array().map_or(std::slice::from_ref(shown), Vec::as_slice));
                    }
                    (moved, last_run) = (false, self.text.get(start..).map_or(0, |run| run.chars().count()));
                }
                "Do" if depth < MAX_FORM_DEPTH => self.run_form(name(), resources, depth)?,
                _ => {}
            }
            self.budget.check(self.text.len())?;
        }
        Ok(())
    }

    fn run_form(&mut self, name: &[u8], resources: &[&'a Dictionary], depth: usize) -> Result<(), Unreadable> {
        let object = self.resource(resources, b"XObject", name).and_then(|object| object.as_stream().ok());
        let is_form = |kind: &Object| kind.as_name().is_ok_and(|kind| kind == b"Form");
        let Some(form) = object.filter(|stream| stream.dict.get(b"Subtype").is_ok_and(is_form)) else { return Ok(()) };
        let own = form.dict.get_deref(b"Resources", self.document).and_then(Object::as_dict).ok();
        let resources: Vec<&Dictionary> = own.into_iter().chain(resources.iter().copied()).collect();
        self.separate('\n');
        self.run(&form.get_plain_content_with_limit(MAX_STREAM_BYTES).map_err(failure)?, &resources, depth + 1)
    }

    fn show(&mut self, encoding: &Encoding, parts: &[Object]) {
        for part in parts {
            if let Ok(bytes) = part.as_str() {
                let text = Document::decode_text(encoding, bytes).unwrap_or_default();
                self.text.extend(text.chars().filter(|letter| !letter.is_control()));
            } else if part.as_float().is_ok_and(|shift| shift < -WORD_GAP) {
                self.separate(' ');
            }
        }
    }

    fn separate(&mut self, with: char) {
        if !self.text.ends_with(['\n', with]) {
            self.text.push(with);
        }
    }
}
