//! Dotted versions and error codes, such as `3.12.7` and `ORA-00942`. Each is a term beside its parts, which alone
//! would match any text that has those numbers.

use std::ops::Range;

/// Longer runs are hashes or encoded data.
const MAX_BYTES: usize = 48;

/// Visits each code's term and its place.
pub fn each_code(text: &str, mut visit: impl FnMut(String, Range<usize>)) {
    let (bytes, mut from) = (text.as_bytes(), 0);
    let is_inner = |byte: &u8| byte.is_ascii_alphanumeric() || b".-".contains(byte);
    while let Some(digit) = bytes[from..].iter().position(u8::is_ascii_digit).map(|found| from + found) {
        let start = digit - bytes[from..digit].iter().rev().take_while(|byte| is_inner(byte)).count();
        from = digit + bytes[digit..].iter().take_while(|byte| is_inner(byte)).count();
        if from - start > MAX_BYTES {
            continue;
        }
        let run = &text[start..from];
        let versions = run.split(|letter: char| letter != '.' && !letter.is_ascii_digit()).map(|part| (part, '.'));
        let hyphenated = run.split('.').map(|part| (part, '-'));
        for (part, joint) in versions.chain(hyphenated) {
            let code = part.trim_matches(joint);
            if code.contains(joint) && code.contains(|letter: char| letter.is_ascii_digit()) {
                let offset = code.as_ptr().addr() - text.as_ptr().addr();
                visit(code.to_ascii_lowercase(), offset..offset + code.len());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::each_code;

    #[test]
    fn codes_are_found_without_the_marks_around_them() {
        let text = "Runs v3.12.7. See ORA-00942, é10.0.0.1:80 and well-known 3, 4.";
        let mut codes = Vec::new();
        each_code(text, |term, span| codes.push((term, &text[span])));
        let expected = [("3.12.7", "3.12.7"), ("ora-00942", "ORA-00942"), ("10.0.0.1", "10.0.0.1")];
        assert_eq!(codes, expected.map(|(term, typed)| (term.to_owned(), typed)));
    }
}
