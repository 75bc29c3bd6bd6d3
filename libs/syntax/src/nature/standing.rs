//! How central a file is to its project, from its path and its first lines.

use serde::{Deserialize, Serialize};

use super::{extension, is_among, is_data, is_generated, is_log, is_prose, is_template, is_under};
use crate::facts::is_test_path;
use crate::paths::{file_name, stem};

/// Room for a licence above the line that says "generated".
const OPENING_BYTES: usize = 1500;

const DATA: &str = "json xml snap canvas";
const STYLES: &str = "css scss sass less styl";
const SETTINGS: &str = "yaml yml toml ini cfg conf properties env";
const DEPLOYMENT: &str = "tf tfvars hcl service socket timer spec nix dockerfile";
const EXAMPLE_FOLDERS: &str =
    "example examples sample samples demo demos bench benches benchmark benchmarks seed seeds seeders";
const CI_FOLDERS: &str = ".github .gitlab .circleci .devcontainer";
const DEPLOYMENT_FOLDERS: &str = "packaging terraform ansible";
const DEPLOYMENT_NAMES: &str =
    "dockerfile containerfile docker-compose compose jenkinsfile procfile vagrantfile mvnw gradlew";
/// A file of settings in a folder whose name has one of these words is for deployment.
const CLUSTER_WORDS: &str = "deploy k8s kubernetes kustomize helm chart manifests";

/// Anything but `Primary` ranks lower, unless a query asks for it. Stored by number: add at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Primary,
    Test,
    Example,
    Changelog,
    Generated,
    Data,
    Style,
    Markup,
    Settings,
    Deployment,
    Migration,
}

/// A wrong guess only lowers a rank here, so weaker signs count than in [`is_generated`].
fn looks_generated(path: &str, code: &str) -> bool {
    let opening = code[..code.floor_char_boundary(OPENING_BYTES)].to_lowercase();
    let says_so =
        ["file is auto-generated", "file was automatically generated"].iter().any(|mark| opening.contains(mark))
            || opening.contains("generated") && opening.contains("do not edit");
    let name = file_name(path);
    says_so
        || is_under(path, "__generated__")
        || ["_pb.", ".gen.", ".min.", ".d.ts"].iter().any(|mark| name.contains(mark))
}

/// Whether it is code and markup in one, for a part of a user interface.
pub fn is_component(path: &str) -> bool {
    is_among("jsx tsx vue svelte astro razor", extension(path))
}

impl Standing {
    /// `code` is the file's text. It is empty for a note, which may well speak of generated files, or if not at hand.
    pub fn of(path: &str, code: &str) -> Standing {
        let (name, extension) = (file_name(path), extension(path));
        let is_settings = is_among(SETTINGS, extension);
        let is_code = crate::language_of(path).is_some() && !is_settings && !is_template(name);
        // Below `main/java`, folders spell a package's name, such as `com.example`.
        let above_package = ["main/java/", "main/kotlin/", "main/scala/"].iter().find_map(|root| path.split_once(root));
        let place = above_package.map_or(path, |(above, _)| above);
        let is_for_a_cluster = || CLUSTER_WORDS.split(' ').any(|word| place.trim_end_matches(name).contains(word));

        if is_generated(path, code) || looks_generated(path, code) {
            Standing::Generated
        } else if is_data(path) && !is_prose(path) || is_among(DATA, extension) {
            Standing::Data
        } else if is_test_path(path) || is_under(place, "test testdata fixtures __mocks__ e2e cypress") {
            Standing::Test
        } else if is_under(place, EXAMPLE_FOLDERS) {
            Standing::Example
        } else if is_log(path) || is_among("license licence", stem(path)) && !is_code {
            Standing::Changelog
        } else if is_among(DEPLOYMENT, extension)
            || (is_among(DEPLOYMENT_NAMES, stem(path)) || is_under(place, DEPLOYMENT_FOLDERS)) && !is_code
            || is_under(place, CI_FOLDERS)
            || (is_settings || extension == "tpl") && is_for_a_cluster()
        {
            Standing::Deployment
        } else if is_among(STYLES, extension) {
            Standing::Style
        } else if is_template(path) && !is_code && !is_prose(path) && !is_component(path) {
            Standing::Markup
        } else if is_settings || name.starts_with('.') || name == "go.mod" {
            Standing::Settings
        } else if is_under(place, "migrations alembic") && name.contains(|letter: char| letter.is_ascii_digit())
            || is_under(place, "migrations migration") && extension == "sql"
        {
            Standing::Migration
        } else {
            Standing::Primary
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::{self, *};

    #[test]
    fn a_path_tells_a_files_standing() {
        let cases = [
            ("src/main/java/com/example/samples/App.java", Primary),
            ("examples/src/main/java/App.java", Example),
            ("scripts/seed/users.ts", Example),
            ("app/history.py", Primary),
            ("app/compose.py", Primary),
            ("HISTORY.rst", Changelog),
            ("client/sdk.gen.ts", Generated),
            ("static/jquery.min.js", Generated),
            ("static/login.css", Style),
            ("templates/login.html", Markup),
            ("config/app.yaml", Settings),
            ("helm-chart/templates/cart.yaml", Deployment),
            ("Dockerfile.dev", Deployment),
            ("app/migrations/0001_initial.py", Migration),
            ("db/migrations/executor.py", Primary),
        ];
        for (path, standing) in cases {
            assert_eq!(Standing::of(path, ""), standing, "{path}");
        }
        assert_eq!(Standing::of("a.go", "// Code generated by protoc. DO NOT EDIT."), Generated);
    }
}
