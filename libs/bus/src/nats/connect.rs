//! Connecting, with credentials and TLS.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use sightline_settings::{Setting, Settings};

pub const CA: Setting =
    Setting::new("SIGHTLINE_NATS_CA", "A PEM file of the authorities that vouch for NATS. Default: the system's.");
pub const CERTIFICATE: Setting = Setting::new("SIGHTLINE_NATS_CERT", "A PEM file of the certificate to show to NATS.");
pub const KEY: Setting = Setting::new("SIGHTLINE_NATS_KEY", "A PEM file of that certificate's key.");
pub const CREDENTIALS: Setting = Setting::new("SIGHTLINE_NATS_CREDS", "A NATS `.creds` file.");

/// Keeps trying in the background, so processes may start in any order.
pub async fn connect(address: &str, settings: &Settings) -> Result<Client> {
    let servers: Vec<ServerAddr> =
        address.split(',').map(str::parse).collect::<Result<_, _>>().context("SIGHTLINE_NATS_URL is invalid")?;
    let last_event = Mutex::new(String::new());
    let mut options = ConnectOptions::new().name("sightline").retry_on_initial_connect().event_callback(move |event| {
        report(&event, &mut last_event.lock());
        std::future::ready(())
    });
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    options = match servers.first().map(|server| (server.username(), server.password())) {
        Some((Some(user), Some(password))) => options.user_and_password(decoded(user), decoded(password)),
        Some((Some(token), None)) => options.token(decoded(token)),
        _ => options,
    };
    if let Some(file) = readable_file(CREDENTIALS, settings)? {
        options = options.credentials_file(file).await.context("SIGHTLINE_NATS_CREDS is not a credentials file")?;
    }
    if let Some(file) = readable_file(CA, settings)? {
        options = options.add_root_certificates(file).require_tls(true);
    }
    options = match (readable_file(CERTIFICATE, settings)?, readable_file(KEY, settings)?) {
        (Some(certificate), Some(key)) => options.add_client_certificate(certificate, key).require_tls(true),
        (None, None) => options,
        _ => bail!("set both SIGHTLINE_NATS_CERT and SIGHTLINE_NATS_KEY, or neither"),
    };
    options.connect(servers).await.context("cannot connect to NATS; check SIGHTLINE_NATS_URL")
}

fn readable_file(setting: Setting, settings: &Settings) -> Result<Option<PathBuf>> {
    let Some(path) = settings.get(setting) else { return Ok(None) };
    std::fs::File::open(path).with_context(|| format!("cannot read {path}, which {} names", setting.name))?;
    Ok(Some(path.into()))
}

/// A refused password or certificate shows only here, and again at every attempt.
fn report(event: &Event, last: &mut String) {
    let text = event.to_string();
    match event {
        _ if text == *last => {}
        Event::Connected | Event::Draining | Event::Closed => tracing::debug!("NATS: {text}"),
        // The client keeps the cause of these to itself.
        _ if text.ends_with("IO error") => tracing::warn!(
            "NATS cannot be reached, or its certificate is not trusted; check SIGHTLINE_NATS_URL and SIGHTLINE_NATS_CA"
        ),
        _ => tracing::warn!("NATS: {text}"),
    }
    *last = text;
}
