//! Bytes to text, in whatever encoding they declare or seem to have.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file decides whether it is binary or UTF-16.
const SAMPLE_BYTES: usize = 8192;

/// The text, without its byte order mark and with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = match utf32(bytes) {
        Some(text) => Cow::Owned(text),
        None => encoding_of(bytes).decode(bytes).0,
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// By byte order mark, then valid UTF-8, then a `coding:` comment, then a guess.
pub fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some(encoding) = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or_else(|| unmarked_utf16(bytes)) {
        return encoding;
    }
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    declared(bytes).unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Allow)
    })
}

pub fn is_binary(bytes: &[u8]) -> bool {
    let has_nul = memchr::memchr(0, &bytes[..bytes.len().min(SAMPLE_BYTES)]).is_some();
    has_nul && Encoding::for_bom(bytes).is_none() && unmarked_utf16(bytes).is_none() && utf32(bytes).is_none()
}

fn utf32(bytes: &[u8]) -> Option<String> {
    let read: fn([u8; 4]) -> u32 = match bytes.first_chunk()? {
        [0xff, 0xfe, 0, 0] => u32::from_le_bytes,
        [0, 0, 0xfe, 0xff] => u32::from_be_bytes,
        _ => return None,
    };
    bytes[4..].as_chunks().0.iter().map(|unit| char::from_u32(read(*unit))).collect()
}

/// Mostly-Latin UTF-16 has a zero in every other byte, and printable characters between.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    memchr::memchr(0, sample)?;
    let units = sample.as_chunks::<2>().0;
    let mostly_latin = |low: usize| {
        let is_latin = |unit: &&[u8; 2]| unit[1 - low] == 0 && (unit[low] >= b' ' || unit[low].is_ascii_whitespace());
        units.iter().filter(is_latin).count() * 10 > units.len() * 7 && !units.contains(&[0, 0])
    };
    [(0, UTF_16LE), (1, UTF_16BE)].into_iter().find(|(low, _)| mostly_latin(*low)).map(|(_, encoding)| encoding)
}

/// An editor's or Python's `coding: NAME` in the first two lines.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let label = bytes.split(|byte| *byte == b'\n').take(2).find_map(|line| {
        let rest = &line[memchr::memmem::find(line, b"coding")? + "coding".len()..];
        let rest = rest.strip_prefix(b":").or_else(|| rest.strip_prefix(b"="))?.trim_ascii_start();
        rest.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte)).next()
    })?;
    let label = String::from_utf8_lossy(label).to_lowercase();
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

    #[test]
    fn every_encoding_and_line_end_gives_the_same_text() {
        let text = "def привет():\n    return 'здравствуй, мир'  # a long enough line of plain Latin text\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms = [
            [b"\xef\xbb\xbf", text.replace('\n', "\r\n").as_bytes()].concat(),
            text.replace('\n', "\r").into_bytes(),
            [b"\xff\xfe".as_slice(), &utf16].concat(),
            utf16,
            encoding_rs::WINDOWS_1251.encode(text).0.into_owned(),
            format!("\u{feff}{text}").chars().flat_map(|letter| u32::from(letter).to_be_bytes()).collect(),
        ];
        for bytes in forms {
            assert!(!is_binary(&bytes));
            assert_eq!(decode(&bytes), text);
        }
    }

    #[test]
    fn a_declaration_beats_a_guess() {
        assert!(decode(b"# -*- coding: koi8_r -*-\nx = '\xc4'").ends_with("'д'"));
        assert!(decode(b"# coding=latin-1\nx = '\xc4'").ends_with("'Ä'"));
    }

    #[test]
    fn zeros_mean_binary() {
        assert!(is_binary(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"));
    }
}
