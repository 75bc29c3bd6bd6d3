//! Runs git on a repository's objects: mostly those of one source's bare mirror.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use base64::Engine;
use sightline_proto::{OrInternal, Status};
use tempfile::NamedTempFile;

use super::remote::{Remote, Secrets};
use crate::Result;

const PATIENCE: Duration = Duration::from_secs(600);
const FETCHED: &str = "refs/sightline/fetched";
/// All of the environment that a remote caller's fetch sees.
const KEPT_VARIABLES: [&str; 4] = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"];

/// Git's own number for `--unshallow`.
pub const WHOLE_HISTORY: u32 = i32::MAX as u32;

pub struct Mirror(PathBuf);

/// A remote, and how it may be reached.
#[derive(Clone)]
pub struct Access {
    pub remote: Remote,
    pub secrets: Secrets,
    /// If set, git connects here and nowhere else.
    pub address: Option<SocketAddr>,
    /// Whether the user's own git settings apply.
    pub trusted: bool,
}

impl Access {
    /// What else the URL may mean, after git has failed with `error`.
    fn alternative(mut self, error: &Status) -> Option<Access> {
        let Remote::Network { url, .. } = &mut self.remote else { return None };
        let path = url.path().trim_end_matches('/').to_owned();
        // GitLab redirects a URL without `.git`, and a token is not let follow redirects.
        if error.message().contains("returned error: 30") && !path.ends_with(".git") {
            url.set_path(&format!("{path}.git"));
            return Some(self);
        }
        // GitHub takes a token in the place of the user's name.
        if self.secrets.token.is_empty() && !self.secrets.username.is_empty() {
            self.secrets.token = std::mem::take(&mut self.secrets.username);
            return Some(self);
        }
        None
    }
}

/// Through the environment, as other users can read a command line.
pub fn configure(command: &mut Command, config: &[(impl AsRef<OsStr>, String)]) {
    command.env("GIT_CONFIG_COUNT", config.len().to_string());
    for (index, (key, value)) in config.iter().enumerate() {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
}

impl Mirror {
    /// Call with the source's lock held.
    pub async fn open(folder: PathBuf) -> Result<Mirror> {
        std::fs::create_dir_all(&folder).or_internal("make the git mirror")?;
        // A fetch that was killed leaves its locks behind.
        for stale in ["shallow.lock", "config.lock", "HEAD.lock", &format!("{FETCHED}.lock")] {
            let _ = std::fs::remove_file(folder.join(stale));
        }
        let mirror = Mirror(folder);
        run(mirror.git(false).args(["init", "--quiet", "--bare", "--template="])).await?;
        Ok(mirror)
    }

    /// A user's own repository, to be read and never changed.
    pub fn at(git_folder: &Path) -> Mirror {
        Mirror(git_folder.to_owned())
    }

    pub fn git(&self, as_user: bool) -> Command {
        let mut command = Command::new("git");
        let is_kept = |name: &str| {
            if as_user {
                !name.starts_with("SIGHTLINE_") && !matches!(name, "GIT_WORK_TREE" | "GIT_INDEX_FILE")
            } else {
                KEPT_VARIABLES.contains(&name)
            }
        };
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
        // With no protocol allowed, reading a partial clone cannot start a fetch.
        command.env("GIT_ALLOW_PROTOCOL", "");
        command.env("GIT_DIR", &self.0).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").stdin(Stdio::null());
        command
    }

    /// Fetches the last `depth` commits of `git_ref`, and returns the newest.
    pub async fn fetch(&self, access: Access, git_ref: &str, depth: u32) -> Result<String> {
        self.fetch_somehow(access, &format!("--depth={depth}"), &[format!("+{git_ref}:{FETCHED}")]).await?;
        let commit = run(self.git(false).args(["rev-parse", "--verify", &format!("{FETCHED}^{{commit}}")])).await?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }

    pub async fn fetch_objects(&self, access: Access, ids: &[String]) -> Result<()> {
        for ids in ids.chunks(1000) {
            self.fetch_somehow(access.clone(), "--no-write-fetch-head", ids).await?;
        }
        Ok(())
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        let common = run(self.git(false).args(["merge-base", one, other])).await.ok()?;
        Some(String::from_utf8_lossy(&common).trim().to_owned())
    }

    async fn fetch_somehow(&self, mut access: Access, option: &str, wanted: &[String]) -> Result<()> {
        loop {
            let Err(error) = self.fetch_once(&access, option, wanted).await else { return Ok(()) };
            // The last try has no lone user name, which may be a token, for git to quote.
            access = access.alternative(&error).ok_or(error)?;
        }
    }

    async fn fetch_once(&self, access: &Access, option: &str, wanted: &[String]) -> Result<()> {
        let Access { remote, secrets, address, trusted } = access;
        let (mut command, address) = (self.git(*trusted), *address);
        let mut config = vec![("gc.autoDetach", "false".to_owned()), ("maintenance.autoDetach", "false".to_owned())];
        let mut target = remote.to_string();
        let mut key_files = Vec::new();
        match remote {
            Remote::Folder(_) => _ = command.env("GIT_ALLOW_PROTOCOL", "file"),
            Remote::Network { url, .. } => {
                let host = url.host_str().unwrap_or_default();
                command.env("GIT_ALLOW_PROTOCOL", if url.scheme() == "http" { "http:https" } else { url.scheme() });
                if !secrets.token.is_empty() {
                    let user = if secrets.username.is_empty() { "x-access-token" } else { &secrets.username };
                    let basic = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{}", secrets.token));
                    config.push(("http.extraHeader", format!("Authorization: Basic {basic}")));
                } else if !secrets.username.is_empty() {
                    config.push(("credential.username", secrets.username.clone()));
                }
                if address.is_some() || !secrets.token.is_empty() {
                    config.extend([("http.followRedirects", "false".to_owned()), ("credential.helper", String::new())]);
                }
                match (url.scheme(), address) {
                    ("ssh", _) => {
                        _ = command.env("GIT_SSH_COMMAND", ssh_command(host, secrets, address, &mut key_files)?)
                    }
                    ("git", Some(address)) => target = format!("git://{address}{}", url.path()),
                    (_, Some(address)) if url.domain().is_some() => {
                        let ip = address.to_string().rsplit_once(':').map(|(ip, _)| ip.to_owned()).unwrap_or_default();
                        config.push(("http.curloptResolve", format!("{host}:{}:{ip}", address.port())));
                    }
                    _ => {}
                }
            }
        }
        configure(&mut command, &config);
        let options = ["fetch", "--quiet", option, "--no-tags", "--no-recurse-submodules", "--"];
        run(command.args(options).arg(target).args(wanted)).await.map(drop)
    }

    /// The output of `git ls-tree`, with sizes.
    pub async fn list(&self, commit: &str) -> Result<Vec<u8>> {
        run(self.git(false).args(["ls-tree", "-r", "-z", "--long", commit])).await
    }

    pub fn blobs(&self) -> Result<Blobs> {
        let mut child = self
            .git(false)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .or_internal("run git")?;
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or("no pipes").or_internal("run git")?;
        Ok(Blobs { child, requests, replies: BufReader::new(replies) })
    }
}

/// `files` keeps the key on disk for as long as the fetch runs.
fn ssh_command(
    host: &str,
    secrets: &Secrets,
    address: Option<SocketAddr>,
    files: &mut Vec<NamedTempFile>,
) -> Result<String> {
    let mut on_disk = |text: &str| {
        let mut file = NamedTempFile::new()?;
        writeln!(file, "{}", text.trim_end())?;
        let quoted = format!("'{}'", file.path().to_string_lossy().replace('\'', r"'\''"));
        files.push(file);
        std::io::Result::Ok(quoted)
    };
    let mut command = "ssh -o BatchMode=yes".to_owned();
    if !secrets.ssh_key.is_empty() {
        command += &format!(
            " -F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none -i {}",
            on_disk(&secrets.ssh_key).or_internal("write the key")?
        );
    }
    if !secrets.known_hosts.is_empty() {
        command += &format!(
            " -o StrictHostKeyChecking=yes -o UserKnownHostsFile={}",
            on_disk(&secrets.known_hosts).or_internal("write known_hosts")?
        );
    }
    if let Some(address) = address {
        let alias = if address.port() == 22 { host.to_owned() } else { format!("[{host}]:{}", address.port()) };
        command += &format!(" -o HostName={} -o 'HostKeyAlias={alias}'", address.ip());
    }
    Ok(command)
}

pub async fn run(command: &mut Command) -> Result<Vec<u8>> {
    let mut command = tokio::process::Command::from(std::mem::replace(command, Command::new("")));
    let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
    let output = output.map_err(|_| Status::deadline_exceeded(format!("git did not finish within {PATIENCE:?}")))?;
    let output =
        output.map_err(|error| Status::failed_precondition(format!("git cannot be run ({error}); install it")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint: Vec<&str> = complaint.lines().filter(|line| !line.trim().is_empty()).take(3).collect();
    Err(Status::unavailable(format!("git failed: {}", complaint.join("; "))))
}

/// Reads blobs one after another from a single git process.
pub struct Blobs {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn read(&mut self, id: &str) -> std::io::Result<Vec<u8>> {
        self.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
        let mut data = vec![0; size.ok_or_else(|| std::io::Error::other(format!("git lacks the object {id}")))? + 1];
        self.replies.read_exact(&mut data)?;
        data.pop();
        Ok(data)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
