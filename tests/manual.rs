//! The README's commands and their output, and the links of the manual.

use std::path::{Path, PathBuf};
use std::process::Command;

use sightline_documents::markdown::Note;

use crate::support::Sandbox;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Each fenced block's language and lines.
fn blocks(text: &str) -> Vec<(&str, Vec<&str>)> {
    let fenced = text.split("\n```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.split_once('\n'))
        .map(|(language, rest)| (language, rest.lines().collect()))
        .collect()
}

/// `excerpt` may leave lines out, and `…` stands for some.
fn assert_shows(printed: &str, excerpt: &[&str]) {
    let mut output = printed.lines();
    for line in excerpt.iter().filter(|line| **line != "…") {
        assert!(output.any(|printed| printed == *line), "{line}\nis not in, or is out of order in,\n{printed}");
    }
}

#[tokio::test]
async fn the_readmes_commands_run_and_print_what_it_shows() {
    let (readme, sandbox) = (read(&root().join("README.md")), Sandbox::new(&[("a.py", "def main(): ...\n")]));
    let (mut printed, mut excerpts) = (String::new(), 0);
    for (language, lines) in blocks(&readme).into_iter().filter(|(language, _)| *language != "console") {
        if language == "text" {
            assert_shows(&printed, &lines);
            excerpts += 1;
            continue;
        }
        for line in lines {
            let words: Vec<&str> = line.split_whitespace().take_while(|word| *word != "#").collect();
            match &words[..] {
                ["cargo", "run", "--profile", "quick", "--", arguments @ ..] => {
                    let output = sandbox.command(arguments).current_dir(root()).output().unwrap();
                    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
                    printed = String::from_utf8(output.stdout).unwrap();
                }
                ["sightline", "serve", arguments @ ..] => {
                    assert!(!sandbox.serve(arguments).await.mcp().await.find("main").await.is_empty())
                }
                ["sightline", arguments @ ..] => assert!(!sandbox.run(arguments).is_empty(), "{line}"),
                // These build, or run this very test.
                ["cargo", "install", ..] | ["cd", _] | ["scripts/test"] => {}
                _ => panic!("this test does not know how to run `{line}`"),
            }
        }
    }
    assert!(excerpts > 0, "the README shows no output");
}

#[test]
#[ignore = "needs HEALTHCHECKS to name a checkout of healthchecks/healthchecks at the README's commit"]
fn the_readmes_real_application_answers_as_shown() {
    let checkout = std::env::var("HEALTHCHECKS").expect("HEALTHCHECKS names a checkout");
    let (readme, sandbox) = (read(&root().join("README.md")), Sandbox::new(&[]));
    let (_, session) = blocks(&readme).into_iter().find(|(language, _)| *language == "console").unwrap();
    for exchange in session.chunk_by(|_, next| !next.starts_with("$ ")) {
        let words: Vec<&str> = exchange[0].split_whitespace().collect();
        let output = match &words[..] {
            ["$", "sightline", arguments @ ..] => sandbox.command(arguments).current_dir(&checkout).output(),
            _ => Command::new("sh").args(["-c", &exchange[0][2..]]).current_dir(&checkout).output(),
        };
        assert_shows(String::from_utf8(output.unwrap().stdout).unwrap().trim(), &exchange[1..]);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_names_every_page() {
    let manual = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = manual.filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
    let readme = read(&root().join("README.md"));
    let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    for page in pages.iter().chain(&["README.md", "CONTRIBUTING.md"].map(|name| root().join(name))) {
        let name = page.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("]({name}")), "the README does not name {name}");
        for link in Note::parse(&read(page)).links {
            let target = if link.target.is_empty() { page.clone() } else { page.with_file_name(&link.target) };
            assert!(target.exists(), "{name} links to {}", link.target);
            let has_heading =
                || Note::parse(&read(&target)).headings.iter().any(|it| letters(it) == letters(&link.anchor));
            assert!(link.anchor.is_empty() || has_heading(), "{name} links to {}#{}", link.target, link.anchor);
        }
    }
}
