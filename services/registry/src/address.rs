//! Where an upstream is.

use serde::{Deserialize, Serialize};
use sightline_proto::Status;
use sightline_proto::registry::ServerFields;
use url::Url;

use crate::Result;

/// This is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "transport", rename_all = "kebab-case")]
pub enum Address {
    StreamableHttp { url: String },
    Sse { url: String },
    Stdio { command: String, args: Vec<String>, cwd: Option<String> },
}

impl Address {
    /// `old` with the fields that are set.
    pub fn edited(old: Option<&Address>, fields: &ServerFields) -> Result<Address> {
        let invalid = |why: &str| Err(Status::invalid_argument(why));
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let implied = if fields.command.is_some() && fields.url.is_none() { "stdio" } else { "streamable-http" };
        match fields.transport.as_deref().or(old.map(Address::transport)).unwrap_or(implied) {
            "stdio" if given(&fields.url).is_some() => invalid("a stdio server has a `command`, not a `url`"),
            "stdio" => {
                let (command, args, cwd) = match old.cloned() {
                    Some(Address::Stdio { command, args, cwd }) => (command, args, cwd),
                    _ => Default::default(),
                };
                let command = fields.command.clone().unwrap_or(command);
                if command.trim().is_empty() {
                    return invalid("`command` is required for a stdio server");
                }
                let args = fields.args.clone().map_or(args, |args| args.values);
                Ok(Address::Stdio { command, args, cwd: if fields.cwd.is_some() { given(&fields.cwd) } else { cwd } })
            }
            "sse" | "streamable-http"
                if given(&fields.command).or(given(&fields.cwd)).is_some()
                    || fields.args.as_ref().is_some_and(|args| !args.values.is_empty()) =>
            {
                invalid("`command`, `args` and `cwd` are only for the transport `stdio`")
            }
            transport @ ("sse" | "streamable-http") => {
                let url = fields.url.as_deref().or(old.and_then(Address::url)).unwrap_or_default().trim().to_owned();
                match Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
                    None => invalid("`url` must be a URL that starts with http:// or https://"),
                    Some(parsed) if !parsed.username().is_empty() || parsed.password().is_some() => {
                        invalid("`url` must hold no credentials; put them in `authConfig`")
                    }
                    Some(_) if transport == "sse" => Ok(Address::Sse { url }),
                    Some(_) => Ok(Address::StreamableHttp { url }),
                }
            }
            _ => invalid("`transport` must be one of streamable-http, sse, stdio"),
        }
    }

    pub fn transport(&self) -> &'static str {
        match self {
            Address::StreamableHttp { .. } => "streamable-http",
            Address::Sse { .. } => "sse",
            Address::Stdio { .. } => "stdio",
        }
    }

    pub fn url(&self) -> Option<&str> {
        if let Address::StreamableHttp { url } | Address::Sse { url } = self { Some(url) } else { None }
    }

    pub fn parsed_url(&self) -> Option<Url> {
        self.url()?.parse().ok()
    }

    pub fn is_stdio(&self) -> bool {
        self.url().is_none()
    }

    /// Who gets to see the secrets: a URL's origin, or a whole command line.
    pub fn origin(&self) -> String {
        self.parsed_url().map_or_else(|| serde_json::json!(self).to_string(), |url| url.origin().ascii_serialization())
    }
}
