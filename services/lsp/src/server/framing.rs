//! LSP's base protocol: headers, a blank line, and a body whose length is given in bytes.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_BODY_BYTES: u64 = 256 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

pub fn frame(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// The next body, `None` at the end of the stream, or what is wrong with it.
pub async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Vec<u8>>, String> {
    let mut length: Option<u64> = None;
    let length = loop {
        let Some(line) = read_line(input).await else { return Ok(None) };
        match (line.split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                let size = value.trim().parse().ok().filter(|size| *size <= MAX_BODY_BYTES);
                length = Some(size.ok_or_else(|| format!("the header `{line}`"))?);
            }
            (Some((name, _)), _) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {}
            (None, Some(length)) if line.is_empty() => break length,
            (None, None) if line.is_empty() => {}
            _ => return Err(format!("`{line:.200}` where a header belongs")),
        }
    };
    let mut body = Vec::new();
    let read = input.take(length).read_to_end(&mut body).await;
    Ok(read.is_ok_and(|size| size as u64 == length).then_some(body))
}

/// A line without its end. A very long one comes in parts.
pub async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut line = Vec::new();
    input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await.ok().filter(|size| *size > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}
