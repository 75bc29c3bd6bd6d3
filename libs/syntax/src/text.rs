//! Bytes to text, and the way back.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file decides whether it is binary, as in git.
const SAMPLE_BYTES: usize = 8192;
const UTF_32_MARKS: [&[u8]; 2] = [b"\xff\xfe\0\0", b"\0\0\xfe\xff"];

/// By byte order mark, then valid UTF-8, then Python's `coding:` comment, then chardetng's guess.
pub fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding;
    }
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    coding_comment(bytes).unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Allow)
    })
}

/// The text with its own line ends, without its byte order mark.
pub fn decode_verbatim(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

/// The text, without its byte order mark and with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode_verbatim(bytes);
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Debug, thiserror::Error)]
#[error("it is not valid Unicode text; save it as UTF-8")]
pub struct NotUnicode;

/// For JSON and TOML, which are never guessed at: UTF-8, or what a byte order mark says.
pub fn decode_unicode(bytes: &[u8]) -> Result<Cow<'_, str>, NotUnicode> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed || is_binary(bytes) { Err(NotUnicode) } else { Ok(text) }
}

/// Without a byte order mark. None if the encoding lacks one of the letters.
pub fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // encoding_rs reads UTF-16 but does not write it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let unit = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(unit).collect());
    }
    let (bytes, _, is_lossy) = encoding.encode(text);
    (!is_lossy).then(|| bytes.into_owned())
}

/// `text` as `original` was saved. None if that would lose a letter, or change bytes that the text does not.
pub fn encode_like(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let encoding = encoding_of(original);
    let former = encoding.decode(original).0;
    if former == text {
        return Some(original.to_vec());
    }
    let (mark, body) = original.split_at(Encoding::for_bom(original).map_or(0, |(_, length)| length));
    if encode(&former, encoding)? != body {
        return None;
    }
    Some([mark, &encode(text, encoding)?].concat())
}

/// Why these bytes are not read as text, for a file that is expected to hold some.
pub fn why_unreadable(bytes: &[u8]) -> Option<&'static str> {
    if UTF_32_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        return Some("in UTF-32; save it as UTF-8");
    }
    let has_zero = memchr::memchr(0, &bytes[..bytes.len().min(SAMPLE_BYTES)]).is_some();
    (has_zero && Encoding::for_bom(bytes).is_none())
        .then_some("binary, or in UTF-16 without a byte order mark; save it as UTF-8")
}

pub fn is_binary(bytes: &[u8]) -> bool {
    why_unreadable(bytes).is_some()
}

/// PEP 263: `coding: NAME` in a comment on one of the first two lines.
fn coding_comment(bytes: &[u8]) -> Option<&'static Encoding> {
    let mut comments =
        bytes.split(|byte| *byte == b'\n').take(2).filter(|line| line.trim_ascii_start().starts_with(b"#"));
    let label = comments.find_map(|line| {
        let rest = &line[memchr::memmem::find(line, b"coding")? + "coding".len()..];
        let rest = rest.strip_prefix(b":").or_else(|| rest.strip_prefix(b"="))?.trim_ascii_start();
        rest.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte)).next()
    })?;
    let label = str::from_utf8(label).ok()?.to_lowercase();
    let spellings =
        [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], ""), label.replace("cp932", "sjis")];
    spellings
        .iter()
        .find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()))
        .map(Encoding::output_encoding)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "def привет():\n    return 'здравствуй, мир'  # a long enough line of plain Latin text\n";

    #[test]
    fn every_encoding_and_line_end_gives_the_same_text_and_is_kept_by_an_edit() {
        let forms: [fn(&str) -> Vec<u8>; 4] = [
            |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            |text| text.replace('\n', "\r").into_bytes(),
            |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
            |text| encoding_rs::WINDOWS_1251.encode(text).0.into_owned(),
        ];
        for save in forms {
            let bytes = save(TEXT);
            assert!(!is_binary(&bytes));
            assert_eq!(decode(&bytes), TEXT);
            let edited = decode_verbatim(&bytes).replace("мир", "свет");
            assert_eq!(encode_like(&bytes, &edited), Some(save(&TEXT.replace("мир", "свет"))));
        }
        assert_eq!(encode_like(&forms[3](TEXT), "面積"), None);
    }

    #[test]
    fn a_declaration_beats_a_guess() {
        assert!(decode(b"# -*- coding: koi8_r -*-\nx = '\xc4'").ends_with("'д'"));
        assert!(decode(b"# coding=latin-1\nx = '\xc4'").ends_with("'Ä'"));
    }

    #[test]
    fn what_is_not_read_has_a_reason() {
        let utf32: Vec<u8> = "\u{feff}a".chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
        assert!(why_unreadable(&utf32).unwrap().contains("UTF-32"));
        assert!(why_unreadable(b"a\0b\0").unwrap().contains("byte order mark"));
        assert!(is_binary(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"));
    }

    #[test]
    fn json_is_not_guessed_at() {
        assert!(decode_unicode(b"\"caf\xe9\"").is_err());
        assert_eq!(decode_unicode(b"\xff\xfe1\0").unwrap(), "1");
    }
}
