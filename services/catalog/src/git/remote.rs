//! What may be given to git as a URL and as a ref.

use std::fmt;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use sightline_net::Guard;
use sightline_proto::Status;
use sightline_proto::catalog::AddSourceRequest;
use url::Url;

use crate::Result;

const SCHEMES: [&str; 5] = ["file", "git", "http", "https", "ssh"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Secrets {
    pub username: String,
    pub token: String,
    pub ssh_key: String,
    pub known_hosts: String,
    pub webhook: String,
}

impl Secrets {
    pub fn given(request: &AddSourceRequest) -> Secrets {
        let AddSourceRequest { username, token, ssh_key, known_hosts, webhook_secret, .. } = request.clone();
        Secrets { username, token, ssh_key, known_hosts, webhook: webhook_secret }
    }
}

#[derive(Clone)]
pub enum Remote {
    Folder(String),
    Network {
        url: Url,
        /// `user@host:path` as it was given. Its path may start at the home folder, which no `ssh://` URL that every
        /// host accepts can say.
        scp_form: Option<String>,
    },
}

impl fmt::Display for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Remote::Folder(path) => path.fmt(formatter),
            Remote::Network { url, scp_form } => scp_form.as_deref().unwrap_or(url.as_str()).fmt(formatter),
        }
    }
}

impl Remote {
    /// A password in the URL moves to the secrets, so that it is never stored or shown in the clear.
    pub fn parse(text: &str, mut secrets: Secrets) -> Result<(Remote, Secrets)> {
        let invalid =
            || Status::invalid_argument("`url` must be an https, http, ssh, git or file URL, or user@host:path");
        if text.starts_with('/') {
            return Ok((Remote::Folder(text.to_owned()), secrets));
        }
        // As in git: a colon before any slash. Two would name a transport helper.
        let scp_like = text.split_once(':').filter(|(host, path)| {
            !host.contains('/') && !SCHEMES.contains(host) && !path.starts_with("//") && !path.starts_with([':', '-'])
        });
        let scp_form = scp_like.map(|_| text.to_owned());
        let mut url = match scp_like {
            Some((host, path)) => Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))),
            None => Url::parse(text),
        }
        .map_err(|_| invalid())?;
        // What is checked must be what git is given.
        if scp_like
            .is_some_and(|(host, _)| host.rsplit('@').next() != url.host_str() || text.contains(char::is_control))
        {
            return Err(invalid());
        }
        let is_plain = |name: &str| {
            !name.starts_with('-')
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._[]:".contains(letter))
        };
        match url.scheme() {
            "file" => {
                return Ok((
                    Remote::Folder(url.to_file_path().map_err(|()| invalid())?.to_string_lossy().into_owned()),
                    secrets,
                ));
            }
            _ if !url.host_str().is_some_and(is_plain) => return Err(invalid()),
            "http" | "https" if !url.username().is_empty() || url.password().is_some() => {
                let decode = |part: &str| {
                    url::form_urlencoded::parse(format!("={}", part.replace('+', "%2B")).as_bytes())
                        .map(|(_, value)| value)
                        .collect::<String>()
                };
                match url.password() {
                    Some(password) => (secrets.username, secrets.token) = (decode(url.username()), decode(password)),
                    None => secrets.username = decode(url.username()),
                }
                url.set_username("").and(url.set_password(None)).map_err(|()| invalid())?;
            }
            "http" | "https" => {}
            "ssh" | "git" if is_plain(url.username()) && url.password().is_none() => {}
            _ => return Err(invalid()),
        }
        Ok((Remote::Network { url, scp_form }, secrets))
    }
}

/// Where a remote caller's URL may be fetched from. The host's own SSH identity is never lent to one.
pub async fn allowed_address(guard: &Guard, url: &Url, secrets: &Secrets) -> Result<SocketAddr> {
    if url.scheme() == "ssh" && (secrets.ssh_key.is_empty() || secrets.known_hosts.is_empty()) {
        return Err(Status::invalid_argument(
            "an SSH URL needs `ssh_key` and `known_hosts`; or use https with a `token`",
        ));
    }
    let port = url.port_or_known_default().unwrap_or(if url.scheme() == "ssh" { 22 } else { 9418 });
    let addresses = guard.resolve(url.host_str().unwrap_or_default(), port).await?;
    addresses.into_iter().min_by_key(SocketAddr::is_ipv6).ok_or_else(|| Status::unavailable("the host has no address"))
}

/// One ref, with nothing that git would read as an option, a refspec or a pattern.
pub fn check_ref(name: &str) -> Result<&str> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_./+@#=,".contains(letter);
    match name {
        "" => Ok("HEAD"),
        _ if name.len() < 256
            && name.chars().all(is_allowed)
            && !name.starts_with(['-', '+', '/'])
            && !name.contains("..") =>
        {
            Ok(name)
        }
        _ => Err(Status::invalid_argument(format!("`{name}` is not the name of a branch, tag or commit"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<(String, String, String)> {
        Remote::parse(text, Secrets::default())
            .map(|(remote, secrets)| (remote.to_string(), secrets.username, secrets.token))
    }

    #[test]
    fn urls_mean_what_they_mean_to_git() {
        for text in [
            "git@host.example:repos/app.git",
            "git@host.example:/srv/app.git",
            "alias:app",
            "ssh://git@host.example/app",
        ] {
            assert_eq!(parsed(text).unwrap().0, text);
        }
        assert_eq!(
            parsed("https://alice@host.example/app").unwrap(),
            ("https://host.example/app".into(), "alice".into(), "".into())
        );
        for text in ["helper::address", "-option:path", "git@host.example:-option", "git@host.example#x:app", "app"] {
            assert!(parsed(text).is_err(), "{text}");
        }
    }
}
