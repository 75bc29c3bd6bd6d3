//! Which files' contents are kept, and why the others are skipped. The rules are the same for every kind of source.

use sightline_proto::catalog::File;
use sightline_settings::{Setting, Settings};

pub const MAX_FILE_BYTES: Setting = Setting::new(
    "SIGHTLINE_MAX_FILE_BYTES",
    "Larger files are skipped. PDF, DOCX and XLSX files may be eight times this.",
)
.or("4194304");

const DOCUMENTS: [&str; 3] = ["pdf", "docx", "xlsx"];
const PROSE: [&str; 8] = ["md", "markdown", "mdx", "rst", "adoc", "txt", "csv", "json"];
/// Known to be binary without reading them.
const BINARIES: [&str; 36] = [
    "7z", "a", "avif", "bz2", "class", "dll", "dylib", "exe", "gif", "gz", "ico", "jar", "jpeg", "jpg", "mo", "mov",
    "mp3", "mp4", "o", "ogg", "onnx", "otf", "png", "pyc", "rlib", "so", "tar", "ttf", "wasm", "wav", "webm", "webp",
    "whl", "woff", "woff2", "zip",
];
const BUNDLES: [&str; 5] = ["js", "mjs", "cjs", "css", "map"];
/// Nobody writes lines this long on average.
const MINIFIED_LINE_BYTES: usize = 400;

/// A file of a manifest, with its content while that is still to be stored.
#[derive(Clone, Default)]
pub struct Entry {
    pub file: File,
    /// Equal stamps mean an unchanged file. An empty one promises nothing.
    pub stamp: String,
    pub content: Option<Vec<u8>>,
}

impl Entry {
    pub fn skipped(mut self, reason: impl Into<String>) -> Entry {
        self.file.skipped = Some(reason.into());
        self.file.hash.clear();
        self
    }
}

#[derive(Clone, Copy)]
pub struct Admission {
    max_file_bytes: u64,
}

impl Admission {
    pub fn from_settings(settings: &Settings) -> anyhow::Result<Admission> {
        Ok(Admission { max_file_bytes: settings.require(MAX_FILE_BYTES)? })
    }

    /// Changes when the same file could be judged otherwise.
    pub fn fingerprint(self) -> String {
        format!("admission/2/{}", self.max_file_bytes)
    }

    pub fn largest_file(self) -> u64 {
        self.max_file_bytes.saturating_mul(8)
    }

    /// Why a file is skipped, as far as its name and size tell.
    pub fn refuse_unread(self, file: &File) -> Option<String> {
        let (name, extension) = name_and_extension(&file.path);
        let limit = if DOCUMENTS.contains(&extension.as_str()) { self.largest_file() } else { self.max_file_bytes };
        if BINARIES.contains(&extension.as_str()) {
            Some("binary".to_owned())
        } else if holds_credentials(name, &extension) {
            Some("may hold credentials".to_owned())
        } else if BUNDLES.contains(&extension.as_str()) && name.contains(".min.") {
            Some("minified".to_owned())
        } else {
            (file.size > limit).then(|| format!("larger than {limit} bytes"))
        }
    }

    /// Gives `entry` its hash and content, or a reason to skip it. `read` is not called if the name or size decides.
    pub fn admit(self, mut entry: Entry, read: impl FnOnce() -> std::io::Result<Vec<u8>>) -> Entry {
        if let Some(reason) = self.refuse_unread(&entry.file) {
            return entry.skipped(reason);
        }
        let content = match read() {
            Ok(content) => content,
            Err(error) => return entry.skipped(format!("unreadable: {}", error.kind())),
        };
        let extension = name_and_extension(&entry.file.path).1;
        if !DOCUMENTS.contains(&extension.as_str())
            && let Some(reason) = sightline_syntax::text::why_unreadable(&content)
        {
            let should_be_text =
                PROSE.contains(&extension.as_str()) || sightline_syntax::language_of(&entry.file.path).is_some();
            return entry.skipped(if should_be_text || reason.contains("UTF-32") { reason } else { "binary" });
        }
        if BUNDLES.contains(&extension.as_str()) && is_minified(&content) {
            return entry.skipped("minified");
        }
        entry.file.size = content.len() as u64;
        entry.file.hash = blake3::hash(&content).to_string();
        Entry { content: Some(content), ..entry }
    }
}

/// Folders of other people's code and of tools' own state, which are skipped even when nothing ignores them.
pub fn refuse_folder(name: &str) -> Option<&'static str> {
    match name {
        "node_modules" | "bower_components" | "site-packages" => Some("dependency folder"),
        "__pycache__" | ".mypy_cache" | ".pytest_cache" | ".ruff_cache" | ".tox" | ".ipynb_checkpoints"
        | ".obsidian" | ".linza" | ".trash" | ".codegraph" => Some("tool folder"),
        _ => None,
    }
}

fn name_and_extension(path: &str) -> (&str, String) {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name, name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default())
}

fn holds_credentials(name: &str, extension: &str) -> bool {
    let is_dotenv =
        name == ".env" || name.starts_with(".env.") && !["example", "sample", "template"].contains(&extension);
    is_dotenv
        || ["pem", "key", "p12", "pfx"].contains(&extension)
        || ["id_rsa", "id_ecdsa", "id_ed25519", ".netrc"].contains(&name)
}

fn is_minified(content: &[u8]) -> bool {
    let lines = memchr::memchr2_iter(b'\n', b'\r', content).count() + 1;
    content.len() > 5 * MINIFIED_LINE_BYTES && content.len() / lines > MINIFIED_LINE_BYTES
}
