//! Credentials at rest: XChaCha20-Poly1305, stored as a 24-byte nonce followed by the ciphertext.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use sightline_settings::{Setting, Settings};

use crate::{Error, Result};

pub const SECRET_KEY: Setting = Setting::new(
    "SIGHTLINE_SECRET_KEY",
    "64 hex digits that seal stored credentials. To rotate, give the new key, a comma and the old one. \
     Made on first use locally; required with NATS.",
);

/// Loads its keys on first use, so that none is made or demanded until there is something to seal.
pub struct LazySealer {
    settings: Settings,
    clustered: bool,
    loaded: OnceLock<Sealer>,
}

impl LazySealer {
    pub fn new(settings: &Settings, clustered: bool) -> LazySealer {
        LazySealer { settings: settings.clone(), clustered, loaded: OnceLock::new() }
    }

    pub fn get(&self) -> Result<&Sealer, tonic::Status> {
        if let Some(sealer) = self.loaded.get() {
            return Ok(sealer);
        }
        let sealer = Sealer::load(&self.settings, self.clustered)
            .map_err(|error| tonic::Status::failed_precondition(format!("{error:#}")))?;
        Ok(self.loaded.get_or_init(|| sealer))
    }
}

/// Seals with the first of its keys and opens with any.
#[derive(Clone)]
pub struct Sealer(Arc<[XChaCha20Poly1305]>);

impl Sealer {
    /// Replicas must agree on the key, so a `clustered` process never makes one up.
    pub fn load(settings: &Settings, clustered: bool) -> anyhow::Result<Sealer> {
        let keys = settings.list(SECRET_KEY);
        if !keys.is_empty() {
            return Sealer::new(&keys).context("SIGHTLINE_SECRET_KEY is invalid");
        }
        if clustered {
            bail!("SIGHTLINE_SECRET_KEY must be set when NATS is used; make one with `openssl rand -hex 32`");
        }
        let path = settings.data_folder()?.join("secret.key");
        local_key(&path).and_then(|key| Sealer::new(&[key])).with_context(|| format!("cannot use {}", path.display()))
    }

    pub(crate) fn new(keys: &[String]) -> anyhow::Result<Sealer> {
        let cipher = |key: &String| XChaCha20Poly1305::new_from_slice(&hex::decode(key.trim()).ok()?).ok();
        keys.iter().map(cipher).collect::<Option<_>>().map(Sealer).context("a key must be 64 hex digits")
    }

    /// `context` names what the secret belongs to, so that it cannot be moved to another row or origin.
    pub fn seal(&self, context: &str, secret: &[u8]) -> Vec<u8> {
        let nonce: [u8; 24] = rand::random();
        let sealed = self.0[0].encrypt(&XNonce::from(nonce), Payload { msg: secret, aad: context.as_bytes() });
        [nonce.as_slice(), &sealed.expect("a secret is far below the cipher's size limit")].concat()
    }

    pub fn open(&self, context: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        self.0.iter().find_map(|cipher| open_with(cipher, context, sealed)).ok_or(Error::WrongKey)
    }

    /// The secret under the newest key, if an older one sealed it.
    pub fn reseal(&self, context: &str, sealed: &[u8]) -> Result<Option<Vec<u8>>> {
        if open_with(&self.0[0], context, sealed).is_some() {
            return Ok(None);
        }
        Ok(Some(self.seal(context, &self.open(context, sealed)?)))
    }
}

fn open_with(cipher: &XChaCha20Poly1305, context: &str, sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, msg) = sealed.split_first_chunk::<24>()?;
    cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: context.as_bytes() }).ok()
}

fn local_key(path: &Path) -> anyhow::Result<String> {
    if !path.exists() {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("the path has no folder")?)?;
        file.write_all(hex::encode(rand::random::<[u8; 32]>()).as_bytes())?;
        file.as_file().sync_all()?;
        // Losing the race to another process is fine: its key is read below.
        let _ = file.persist_noclobber(path);
    }
    Ok(std::fs::read_to_string(path)?)
}
