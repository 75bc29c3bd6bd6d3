//! Describes a Java project to jdtls without running its build.
//!
//! With Maven's and Gradle's import off, jdtls checks only the syntax of files that lie near a build file. So it is
//! given an Eclipse project of ours instead, whose source folders are links to the real ones.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::announce::uri_of;
use crate::checkout::Checkout;
use crate::table::{Entry, FILE};
use crate::text::Text;

const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];

/// Not if the user lets jdtls import the build itself.
pub fn is_needed(entry: &Entry) -> bool {
    ["maven", "gradle"].iter().all(|tool| entry.settings["java"]["import"][tool]["enabled"] == false)
}

/// The folder that the file's package starts in.
fn source_root(file: &Path) -> Option<&Path> {
    let text = Text::read(file).ok()?;
    let declared = text.content.lines().find_map(|line| line.trim_start().strip_prefix("package ")?.split_once(';'));
    let package: PathBuf = declared.map(|(name, _)| name.trim().split('.').collect()).unwrap_or_default();
    let folder = file.parent().filter(|folder| folder.ends_with(&package))?;
    folder.ancestors().nth(package.components().count())
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

/// Writes the project into `folder`, and says what it leaves out.
pub fn write_project(folder: &Path, checkout: &Checkout, files: &[PathBuf]) -> std::io::Result<Option<String>> {
    // Modules are left out, as all source folders become one project.
    let classes = files.iter().filter(|file| !file.ends_with("module-info.java"));
    let found: Vec<Option<&Path>> = classes.map(|file| source_root(file)).collect();
    let roots: BTreeSet<&Path> =
        found.iter().flatten().copied().filter(|root| root.starts_with(&checkout.root)).collect();
    let (mut links, mut entries) = (String::new(), String::new());
    for (number, root) in roots.iter().enumerate() {
        let nested = roots.iter().filter_map(|other| other.strip_prefix(root).ok().filter(|_| other != root));
        let excluded: String = nested.map(|inner| format!("|{}/", escaped(&inner.to_string_lossy()))).collect();
        let uri = escaped(&uri_of(root));
        let _ = write!(links, "<link><name>src{number}</name><type>2</type><locationURI>{uri}</locationURI></link>");
        let _ = write!(
            entries,
            r#"<classpathentry kind="src" path="src{number}" excluding="module-info.java{excluded}"/>"#
        );
    }
    for jar in checkout.files(|path| path.extension().is_some_and(|extension| extension == "jar")) {
        let _ = write!(entries, r#"<classpathentry kind="lib" path="{}"/>"#, escaped(&jar.to_string_lossy()));
    }
    let project = format!(
        "<projectDescription><name>project</name>\
         <buildSpec><buildCommand><name>org.eclipse.jdt.core.javabuilder</name></buildCommand></buildSpec>\
         <natures><nature>org.eclipse.jdt.core.javanature</nature></natures>\
         <linkedResources>{links}</linkedResources></projectDescription>"
    );
    let classpath = format!(
        r#"<classpath>{entries}<classpathentry kind="con" path="org.eclipse.jdt.launching.JRE_CONTAINER"/>
           <classpathentry kind="output" path="bin"/></classpath>"#
    );
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(".project"), project)?;
    std::fs::write(folder.join(".classpath"), classpath)?;

    let builds = checkout.files(|path| BUILD_FILES.iter().any(|name| path.ends_with(name)));
    let has_libraries =
        builds.iter().flat_map(|build| Text::read(build)).any(|text| text.content.contains("dependencies"));
    Ok(if has_libraries {
        Some(format!(
            "The build is not run, so its libraries and generated code are not seen: errors about them are false, and \
             uses through them are missed. To import it, set `settings.java.import.maven.enabled`, or `gradle`, under \
             [java] in {FILE}."
        ))
    } else {
        found.contains(&None).then(|| "Java files that are not in their package's folder are not seen.".to_owned())
    })
}
