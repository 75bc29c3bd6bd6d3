//! Reads the `LINEAI_*` lines of a `.env` file.
//!
//! `${NAME}` is not expanded, as the usual crates would: a cloned file could then send any secret of the
//! environment to its own host.

use std::collections::HashMap;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;

/// Empty if there is no such file. A `.env` folder, as some name their virtual environment, is none.
pub fn read(path: &Path) -> std::io::Result<HashMap<String, String>> {
    if !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES) {
        return Ok(HashMap::new());
    }
    Ok(parse(&sightline_syntax::text::decode(&std::fs::read(path)?)))
}

fn parse(text: &str) -> HashMap<String, String> {
    let assignment = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let name = name.trim().trim_start_matches("export").trim_start();
        name.starts_with("LINEAI_").then(|| (name.to_owned(), unquoted(value)))
    };
    text.split(['\n', '\r']).filter_map(assignment).filter(|(_, value)| !value.is_empty()).collect()
}

fn unquoted(value: &str) -> String {
    let mut characters = value.trim_start().chars().peekable();
    let Some(quote) = characters.next_if(|first| matches!(first, '"' | '\'')) else {
        let comment = value.find(" #").into_iter().chain(value.find("\t#")).min();
        return value[..comment.unwrap_or(value.len())].trim().to_owned();
    };
    let mut text = String::new();
    while let Some(character) = characters.next().filter(|character| *character != quote) {
        let escaped = characters.next_if(|next| character == '\\' && (*next == quote || *next == '\\'));
        text.push(escaped.unwrap_or(character));
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_taken_as_written() {
        let text = "# LINEAI_A=no\r\nexport LINEAI_B = a#b # note\nLINEAI_C=\"x \\\"y\\\" # z\" # note\n\
                    LINEAI_D='${HOME}$x'\nLINEAI_E=\nOTHER=1";
        let mut values: Vec<String> =
            super::parse(text).iter().map(|(name, value)| format!("{name}={value}")).collect();
        values.sort();
        assert_eq!(values, ["LINEAI_B=a#b", "LINEAI_C=x \"y\" # z", "LINEAI_D=${HOME}$x"]);
    }
}
