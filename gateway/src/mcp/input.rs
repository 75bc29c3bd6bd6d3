//! Mends what clients send. JavaScript cuts strings in the middle of an emoji, and writes the half as `"\ud83d"`.
//! That is valid JSON but no Rust string, and over stdio a request that cannot be read gets no reply.

use std::sync::LazyLock;

use axum::body::Bytes;
use regex::{Captures, Regex};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// An escaped backslash, a whole surrogate pair, or else half of one.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})")
        .expect("the pattern is valid")
});

/// JSON with U+FFFD in place of each broken character.
pub fn well_formed(json: &[u8]) -> String {
    let mend = |escape: &Captures| if escape.get(1).is_some() { r"\ufffd" } else { &escape[0] }.to_owned();
    ESCAPES.replace_all(&String::from_utf8_lossy(json), mend).into_owned()
}

pub(super) fn stdin() -> impl AsyncRead + Unpin + Send {
    let lines = futures::stream::try_unfold(BufReader::new(tokio::io::stdin()), async |mut stdin| {
        let mut line = Vec::new();
        // rmcp refuses a longer line, so it does not matter where that is cut.
        let length = (&mut stdin).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await?;
        std::io::Result::Ok((length > 0).then(|| (Bytes::from(well_formed(&line)), stdin)))
    });
    StreamReader::new(Box::pin(lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_broken_characters_are_replaced() {
        let mended = well_formed(br#""\ud83d \uD83D\uDE00 \ude00\ud83d\ud83d\ude00 \\ud83d""#);
        assert_eq!(serde_json::from_str::<String>(&mended).unwrap(), "\u{fffd} 😀 \u{fffd}\u{fffd}😀 \\ud83d");
        assert_eq!(well_formed(b"\"\xf0\x9f\""), "\"\u{fffd}\"");
    }
}
