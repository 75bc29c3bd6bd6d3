//! The `LINEAI_*` settings. Each comes from the environment or `sightline.toml`, else from `.env`.

use std::collections::HashMap;
use std::time::Duration;

use sightline_settings::{Setting, Settings};
use url::Url;

use crate::failure::{Failure, Kind};

const HOST: Setting =
    Setting::new("LINEAI_SERVER_HOST", "The Lineai host's base URL, for workspaces without their own.");
const USERNAME: Setting = Setting::new("LINEAI_USERNAME", "The user to log in as.");
const PASSWORD: Setting = Setting::new("LINEAI_PASSWORD", "That user's password.");
const WORKSPACE_NAME: Setting = Setting::new(
    "LINEAI_WORKSPACE_NAME",
    "The Lineai workspace meant when a call names none. Unset: the default view.",
);
const TOKEN_TTL: Setting = Setting::new("LINEAI_TOKEN_CACHE_TTL", "The most seconds that a login is kept.").or("3600");
const VIEW_TTL: Setting = Setting::new("LINEAI_MV_CACHE_TTL", "Seconds that a workspace's view id is kept.").or("300");
const METHOD_TTL: Setting = Setting::new("LINEAI_METHOD_CACHE_TTL", "Seconds that a method search is kept.").or("300");
const IMPACT_TTL: Setting = Setting::new("LINEAI_IMPACT_CACHE_TTL", "Seconds that an impact graph is kept.").or("300");
const REQUEST_TIMEOUT: Setting =
    Setting::new("LINEAI_REQUEST_TIMEOUT", "Seconds that the host may be silent.").or("120");
const CONNECT_TIMEOUT: Setting = Setting::new("LINEAI_CONNECT_TIMEOUT", "Seconds that connecting may take.").or("30");
const DEBUG_MODE: Setting = Setting::new("LINEAI_DEBUG_MODE", "`true` writes timings and impact replies to files.");
const TEST_MODE: Setting = Setting::new("LINEAI_TEST_MODE", "Any value keeps `.env` from being read.");
const DEADLINE: Setting = Setting::new(
    "SIGHTLINE_LINEAI_DEADLINE",
    "Seconds that a Lineai call may take in all, with its retries. Default: three times `LINEAI_REQUEST_TIMEOUT`.",
);

pub const SETTINGS: &[Setting] = &[
    HOST,
    USERNAME,
    PASSWORD,
    WORKSPACE_NAME,
    TOKEN_TTL,
    VIEW_TTL,
    METHOD_TTL,
    IMPACT_TTL,
    REQUEST_TIMEOUT,
    CONNECT_TIMEOUT,
    DEBUG_MODE,
    TEST_MODE,
    DEADLINE,
    sightline_net::ALLOWED_ADDRESSES,
];

/// Longer than any process lives, and short enough to add to a clock.
const MAX_SECONDS: f64 = 1e9;

/// Where to log in, and as whom. Not `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq)]
pub struct Login {
    pub url: Url,
    pub username: String,
    pub password: String,
    pub workspace_name: Option<String>,
    /// Whether the URL is the operator's own, which needs no address guard.
    pub trusted: bool,
}

#[derive(Clone)]
pub struct Config {
    pub login: Result<Option<Login>, Failure>,
    pub token_ttl: Duration,
    pub view_ttl: Duration,
    pub method_ttl: Duration,
    pub impact_ttl: Duration,
    pub request_timeout: Duration,
    pub connect_timeout: Duration,
    pub deadline: Duration,
    pub debug: bool,
}

struct Sources<'a> {
    settings: &'a Settings,
    file: HashMap<String, String>,
}

fn mistake(message: String) -> Failure {
    Failure::new(Kind::Configuration, message)
}

impl Config {
    pub fn load(settings: &Settings) -> Result<Config, Failure> {
        let file = match settings.get(TEST_MODE) {
            Some(_) => HashMap::new(),
            None => crate::dotenv::read(".env".as_ref()).unwrap_or_else(|error| {
                tracing::warn!(%error, "`.env` is ignored, as it cannot be read");
                HashMap::new()
            }),
        };
        let sources = Sources { settings, file };
        let request_timeout = sources.timeout(REQUEST_TIMEOUT)?;
        Ok(Config {
            login: sources.login(),
            token_ttl: sources.seconds(TOKEN_TTL)?,
            view_ttl: sources.seconds(VIEW_TTL)?,
            method_ttl: sources.seconds(METHOD_TTL)?,
            impact_ttl: sources.seconds(IMPACT_TTL)?,
            request_timeout,
            connect_timeout: sources.timeout(CONNECT_TIMEOUT)?,
            deadline: if sources.get(DEADLINE).is_some() { sources.timeout(DEADLINE)? } else { request_timeout * 3 },
            debug: sources.get(DEBUG_MODE).is_some_and(|value| value.eq_ignore_ascii_case("true")),
        })
    }

    pub fn problem(&self) -> Option<&Failure> {
        self.login.as_ref().err()
    }
}

impl Sources<'_> {
    fn inherited(&self, setting: Setting) -> Option<&str> {
        self.settings.get(Setting { default: None, ..setting })
    }

    fn in_file(&self, setting: Setting) -> Option<&str> {
        self.file.get(setting.name).map(String::as_str)
    }

    fn get(&self, setting: Setting) -> Option<&str> {
        self.inherited(setting).or(self.in_file(setting)).or(setting.default)
    }

    fn seconds(&self, setting: Setting) -> Result<Duration, Failure> {
        let text = self.get(setting).unwrap_or_default();
        let seconds = text.trim().parse().ok().filter(|seconds: &f64| *seconds >= 0.0);
        let seconds =
            seconds.ok_or_else(|| mistake(format!("{} must be a number of seconds, not `{text}`", setting.name)))?;
        Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS)))
    }

    fn timeout(&self, setting: Setting) -> Result<Duration, Failure> {
        let timeout = Some(self.seconds(setting)?).filter(|timeout| !timeout.is_zero());
        timeout.ok_or_else(|| mistake(format!("{} must be more than zero", setting.name)))
    }

    fn login(&self) -> Result<Option<Login>, Failure> {
        let Some(host) = self.get(HOST) else { return Ok(None) };
        let trusted = self.inherited(HOST).is_some();
        let credential = |setting: Setting| match (trusted, self.get(setting), self.in_file(setting)) {
            (true, Some(value), _) | (false, _, Some(value)) => Ok(value.to_owned()),
            (_, None, _) => Err(mistake(format!("{} is not set", setting.name))),
            (false, Some(_), None) => Err(mistake(format!(
                "`.env` names the host, so it must hold {} too: credentials from the environment go only to a host \
                 from the environment",
                setting.name
            ))),
        };
        Ok(Some(Login {
            url: base_url(host).map_err(|why| mistake(format!("{} {why}", HOST.name)))?,
            username: credential(USERNAME)?,
            password: credential(PASSWORD)?,
            workspace_name: self.get(WORKSPACE_NAME).map(str::to_owned),
            trusted,
        }))
    }
}

/// The URL that routes are appended to, or what is wrong with it.
pub fn base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim().trim_end_matches('/')).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be a URL that starts with https:// or http://")?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err("must hold no credentials, query or fragment");
    }
    Ok(url)
}
