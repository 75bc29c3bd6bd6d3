//! The unused declarations, less a library's public names: their users are not in the source.

use serde_json::Value;
use sightline_documents::{extension, file_name};
use sightline_proto::Caller;
use sightline_proto::catalog::Source;
use sightline_proto::graph::{self, Landmark, SurveyRequest};
use sightline_proto::insight::OverviewReport;

use super::layout::{Layout, folder_of};
use crate::markdown::count;
use crate::{InsightService, Result};

/// Tells which files are built into a library.
struct Libraries<'a> {
    layout: &'a Layout,
    /// The entry points and routes of the whole source.
    programs: Vec<Landmark>,
}

impl Libraries<'_> {
    /// The nearest folder around `path` that has one of `manifests`.
    fn package<'a>(&self, path: &'a str, manifests: &[&str]) -> Option<&'a str> {
        let mut folders = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]).chain([""]);
        folders.find(|folder| manifests.iter().any(|name| self.has(folder, name)))
    }

    fn has(&self, folder: &str, name: &str) -> bool {
        self.layout.paths.contains(&[folder, name].concat())
    }

    fn text(&self, folder: &str, name: &str) -> Option<&String> {
        self.layout.texts.get(&[folder, name].concat())
    }

    fn hold(&self, path: &str) -> bool {
        let mut programs = self.programs.iter().map(|program| program.file.as_str());
        match extension(path).as_str() {
            "py" | "pyi" => self.package(path, &["pyproject.toml", "setup.py", "manage.py"]).is_some_and(|root| {
                let is_built = self.text(root, "pyproject.toml").is_some_and(|text| text.contains("[build-system]"));
                (is_built || self.has(root, "setup.py")) && !self.has(root, "manage.py")
            }),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => {
                self.package(path, &["package.json"]).is_some_and(|root| {
                    let manifest = self.text(root, "package.json").and_then(|text| serde_json::from_str(text).ok());
                    manifest.is_none_or(|manifest: Value| {
                        let has_entry =
                            ["main", "module", "exports", "types"].iter().any(|key| manifest.get(key).is_some());
                        has_entry && manifest["private"] != true
                    })
                })
            }
            "go" => {
                let is_main =
                    programs.any(|file| folder_of(file) == folder_of(path) && file_name(file).ends_with(".go"));
                !is_main && !path.split('/').any(|folder| folder == "internal")
            }
            "rs" => self.package(path, &["Cargo.toml"]).is_some_and(|root| self.has(root, "src/lib.rs")),
            // Elsewhere, a module is a library unless a program starts in it.
            own => {
                let root = self.package(path, &["pom.xml", "build.gradle", "build.gradle.kts", "composer.json"]);
                !programs.any(|file| file.starts_with(root.unwrap_or_default()) && extension(file) == own)
            }
        }
    }
}

impl InsightService {
    pub(super) async fn add_unused(
        &self,
        caller: &Caller,
        source: &Source,
        layout: &Layout,
        report: &mut OverviewReport,
    ) -> Result<()> {
        let whole = SurveyRequest { revision: report.revision, ..super::survey_of(source) };
        let mut graph = graph::client(self.bus.channel(caller));
        let survey = graph.take_survey(whole.clone()).await?.into_inner();
        let found = graph.find_unused(SurveyRequest { folder: report.path.clone(), ..whole }).await?.into_inner();
        let libraries = Libraries { layout, programs: [survey.entry_points, survey.routes].concat() };
        let mut public = 0;
        for declaration in found.declarations {
            let node = declaration.node.unwrap_or_default();
            if declaration.is_public && libraries.hold(&node.file) {
                public += 1;
            } else {
                report.unused.push(node);
            }
        }
        report.unused_count = Some(report.unused.len() as u64);
        if public > 0 {
            report
                .warnings
                .push(format!("not listed: {} of a library, with no use here", count(public, "public name")));
        }
        let unread = found.unread.iter().map(|file| format!("{} may hold a use: {}", file.path, file.reason));
        report.warnings.extend(unread);
        Ok(())
    }
}
