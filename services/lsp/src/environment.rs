//! What a server needs to know of a project's environment, found by looking at files and never by running them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use sightline_proto::OrInternal;
use tempfile::TempDir;

use crate::checkout::Checkout;
use crate::table::Entry;
use crate::text::Text;
use crate::{Result, eclipse};

const VIRTUAL_ENVIRONMENTS: [&str; 4] = [".venv", "venv", "env", ".env"];
const PYTHON_PROJECTS: [&str; 4] = ["pyproject.toml", "setup.py", "requirements.txt", "Pipfile"];
const HELP_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Discovery {
    /// The packages of virtual environments, as pyright's `extraPaths`.
    SitePackages,
    /// An Eclipse project for jdtls, outside the source.
    EclipseProject,
}

/// An entry, fitted to one project.
pub struct Environment {
    pub entry: Arc<Entry>,
    /// The folder that the server is told to open.
    pub workspace: PathBuf,
    /// What the server cannot see of this project.
    pub blind_spot: Option<String>,
    _scratch: Option<TempDir>,
}

impl Environment {
    pub async fn discover(entry: &Entry, checkout: &Checkout) -> Result<Environment> {
        let files = checkout.files(|path| entry.language_of(path).is_some());
        let mut entry = Entry { initialization_options: entry.options_for(&files), ..entry.clone() };
        entry.command.extend(known_arguments(&entry).await);
        let (mut workspace, mut blind_spot, mut scratch) = (checkout.root.clone(), None, None);
        match entry.discover {
            Some(Discovery::SitePackages) => add_site_packages(&mut entry.settings, checkout),
            Some(Discovery::EclipseProject) => {
                let folder =
                    scratch.insert(TempDir::with_prefix("sightline-jdtls-").or_internal("make a scratch folder")?);
                // Its default is shared by all folders of one name.
                if !entry.command.iter().any(|word| word == "-data") {
                    entry
                        .command
                        .extend(["-data".to_owned(), folder.path().join("data").to_string_lossy().into_owned()]);
                }
                if eclipse::is_needed(&entry) {
                    workspace = folder.path().join("project");
                    blind_spot = tokio::task::block_in_place(|| eclipse::write_project(&workspace, checkout, &files))
                        .or_internal("describe the project to jdtls")?;
                }
            }
            None => {}
        }
        Ok(Environment { entry: Arc::new(entry), workspace, blind_spot, _scratch: scratch })
    }
}

/// Those of the entry's optional arguments that this version of the program lists.
async fn known_arguments(entry: &Entry) -> Vec<String> {
    if entry.optional_arguments.is_empty() {
        return Vec::new();
    }
    let mut command = sightline_child::command(&entry.command[0]);
    command.arg("--help").envs(&entry.env).stdin(Stdio::null()).kill_on_drop(true);
    let Ok(Ok(help)) = tokio::time::timeout(HELP_PATIENCE, command.output()).await else { return Vec::new() };
    let help = String::from_utf8_lossy(&help.stdout);
    let is_wanted = |argument: &&String| {
        let name = argument.split('=').next().unwrap_or_default();
        help.contains(name) && !entry.command.iter().any(|given| given.starts_with(name))
    };
    entry.optional_arguments.iter().filter(is_wanted).cloned().collect()
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Naming the environment's interpreter instead would have pyright run it, with all that its `.pth` files import.
fn add_site_packages(settings: &mut Value, checkout: &Checkout) {
    if checkout.is_scratch() || !settings["python"]["pythonPath"].is_null() {
        return;
    }
    let projects = checkout.files(|path| PYTHON_PROJECTS.iter().any(|name| path.ends_with(name)));
    let folders: BTreeSet<&Path> = projects.iter().filter_map(|path| path.parent()).chain([&*checkout.root]).collect();
    let environment_in = |folder: &Path| {
        VIRTUAL_ENVIRONMENTS.iter().map(|name| folder.join(name)).find(|folder| folder.join("pyvenv.cfg").is_file())
    };
    let mut paths = Vec::new();
    for packages in folders.into_iter().filter_map(environment_in).flat_map(|folder| entries_of(&folder.join("lib"))) {
        let packages = packages.join("site-packages");
        // An editable install is a `.pth` file that names its folder.
        let lists = entries_of(&packages).filter(|path| path.extension().is_some_and(|extension| extension == "pth"));
        let named: Vec<PathBuf> = (lists.flat_map(|list| Text::read(&list)))
            .flat_map(|text| {
                text.content.lines().filter(|line| !line.is_empty()).map(|line| packages.join(line)).collect::<Vec<_>>()
            })
            .collect();
        paths.extend([packages].into_iter().chain(named).filter(|path| path.is_dir()));
    }
    // The user's own settings may give these keys any shape.
    let analysis = settings.pointer_mut("/python/analysis").and_then(Value::as_object_mut);
    if let Some(Value::Array(extra)) = analysis.map(|analysis| analysis.entry("extraPaths").or_insert(json!([]))) {
        extra.extend(paths.iter().map(|path| json!(path.to_string_lossy())));
    }
}
