//! Whether a client gets structured results.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// How the names begin of the clients that show the model a structured result in place of the text, in lower case and
/// without spaces or dashes. VS Code gives its product's name, which differs in Insiders and in open-source builds.
const TEXT_DROPPERS: [&str; 5] = ["claudecode", "codex", "visualstudiocode", "codeoss", "vscodium"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    /// Text, and the whole answer as data.
    #[default]
    Structured,
    /// Text alone, a page at a time.
    Text,
}

impl Results {
    /// What suits the client of this name.
    pub fn for_client(name: &str) -> Results {
        let name = name.replace([' ', '-', '_'], "").to_lowercase();
        if TEXT_DROPPERS.iter().any(|known| name.starts_with(known)) { Results::Text } else { Results::Structured }
    }
}

impl FromStr for Results {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Results, Self::Err> {
        Results::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Results::Text { "text" } else { "structured" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_known_by_each_of_their_names() {
        for name in ["claude-code", "Claude Code", "codex-mcp-client", "Visual Studio Code - Insiders", "Code - OSS"] {
            assert_eq!(Results::for_client(name), Results::Text, "{name}");
        }
        for name in ["claude-ai", "cursor-vscode", "mcp", ""] {
            assert_eq!(Results::for_client(name), Results::Structured, "{name}");
        }
    }
}
