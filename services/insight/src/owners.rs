//! CODEOWNERS, by GitHub's rules or by GitLab's.

use std::collections::HashMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The first of these that exists is the one.
const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];
/// Tells whose rules a file follows that either host could read.
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";

#[derive(Clone, Copy, PartialEq)]
enum Host {
    GitHub,
    GitLab,
}

/// A source's owners, kept up to date file by file.
#[derive(Default)]
pub struct Codeowners {
    /// By path.
    texts: HashMap<String, String>,
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    name: Option<String>,
    rules: Vec<Rule>,
    /// GitLab's `!pattern`. No later rule of the section takes such a file back.
    exclusions: Vec<Pattern>,
}

struct Rule {
    pattern: Pattern,
    owners: Vec<String>,
}

struct Pattern {
    glob: Gitignore,
    /// Whether a folder that matches brings all that is below it.
    is_deep: bool,
}

impl Codeowners {
    pub fn reads(path: &str) -> bool {
        PLACES.contains(&path) || path == GITLAB_PIPELINE
    }

    /// `text` is None for a file that is gone.
    pub fn update(&mut self, path: &str, text: Option<&str>) {
        self.texts.remove(path);
        self.texts.extend(text.map(|text| (path.to_owned(), text.to_owned())));
        let chosen = PLACES.iter().find_map(|place| Some((*place, self.texts.get(*place)?)));
        self.sections = chosen.map(|(place, text)| parse(text, self.host(place, text))).unwrap_or_default();
    }

    fn host(&self, place: &str, text: &str) -> Host {
        let has_gitlab_syntax = lines(text).any(|line| heading(line).is_some() || line.starts_with('!'));
        let is_gitlab = place.starts_with(".gitlab/") || has_gitlab_syntax || self.texts.contains_key(GITLAB_PIPELINE);
        if is_gitlab && !place.starts_with(".github/") { Host::GitLab } else { Host::GitHub }
    }

    /// Each owner of `path` with its section. In each section the last rule that matches decides.
    pub fn of(&self, path: &str) -> Vec<(&str, Option<&str>)> {
        let decided = self.sections.iter().filter_map(|section| {
            let rule = section.rules.iter().rfind(|rule| rule.pattern.matches(path))?;
            let is_excluded = section.exclusions.iter().any(|pattern| pattern.matches(path));
            (!is_excluded).then_some((rule, section.name.as_deref()))
        });
        decided.flat_map(|(rule, section)| rule.owners.iter().map(move |owner| (owner.as_str(), section))).collect()
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let without_comment =
        |line: &'_ str| line.find(" #").into_iter().chain(line.find("\t#")).min().unwrap_or(line.len());
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(move |line| &line[..without_comment(line)])
}

/// The name and the rest of `^[Name][2] @owners`. `[id]/page.tsx` is a path.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    rest.chars().next().is_none_or(|next| next.is_whitespace() || next == '[').then_some((name, rest))
}

fn handles(text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| word.contains('@')).map(str::to_owned).collect()
}

fn parse(text: &str, host: Host) -> Vec<Section> {
    let mut sections = vec![Section::default()];
    let (mut current, mut defaults) = (0, Vec::new());
    for line in lines(text) {
        if let Some((name, rest)) = heading(line) {
            let is_named =
                |section: &Section| section.name.as_ref().is_some_and(|known| known.eq_ignore_ascii_case(name));
            current = sections.iter().position(is_named).unwrap_or(sections.len());
            if current == sections.len() {
                sections.push(Section { name: Some(name.to_owned()), ..Section::default() });
            }
            defaults = handles(rest);
            continue;
        }
        let is_end = |(at, letter): &(usize, char)| letter.is_whitespace() && !line[..*at].ends_with('\\');
        let (written, owners) = line.split_at(line.char_indices().find(is_end).map_or(line.len(), |(at, _)| at));
        match written.strip_prefix('!') {
            Some(excluded) if host == Host::GitLab => sections[current].exclusions.extend(Pattern::new(excluded, host)),
            // GitHub passes over such a line.
            Some(_) => {}
            None => {
                let owners = Some(handles(owners)).filter(|owners| !owners.is_empty()).unwrap_or(defaults.clone());
                sections[current].rules.extend(Pattern::new(written, host).map(|pattern| Rule { pattern, owners }));
            }
        }
    }
    sections
}

impl Pattern {
    fn new(written: &str, host: Host) -> Option<Pattern> {
        // Braces are plain characters on both hosts, and brackets on GitHub, whether or not they are escaped.
        let plain = if host == Host::GitHub { "{}[]" } else { "{}" };
        let mut glob = String::new();
        for letter in written.chars() {
            if plain.contains(letter) && !glob.ends_with('\\') {
                glob.push('\\');
            }
            glob.push(letter);
        }
        if host == Host::GitLab && !glob.starts_with('/') {
            glob.insert_str(0, "**/");
        }
        let is_deep = match host {
            // Unlike in an ignore file, `docs/*` stops at the files in `docs`.
            Host::GitHub => !glob.ends_with("/*"),
            Host::GitLab => glob.ends_with('/'),
        };
        Some(Pattern { glob: GitignoreBuilder::new(".").add_line(None, &glob).ok()?.build().ok()?, is_deep })
    }

    fn matches(&self, path: &str) -> bool {
        let path = path.trim_start_matches('/');
        let verdict = if self.is_deep {
            self.glob.matched_path_or_any_parents(path, false)
        } else {
            self.glob.matched(path, false)
        };
        verdict.is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(files: &[(&str, &str)], path: &str) -> String {
        let mut owners = Codeowners::default();
        files.iter().for_each(|(place, text)| owners.update(place, Some(text)));
        let shown = |(name, section): (&str, Option<&str>)| {
            format!("{name}{}", section.map(|name| format!("[{name}]")).unwrap_or_default())
        };
        owners.of(path).into_iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_last_match_of_each_section_decides() {
        let text = "* @all\n*.js @web # or @x\n/docs/* docs@example.com\nmy\\ app/ @apps\n/vendor/\n^[Data][2] @dba\n*.sql\n/db/seed.sql @qa\n";
        let of = |path| owners(&[("CODEOWNERS", text)], path);
        assert_eq!(of("src/a.js"), "@web");
        assert_eq!(of("docs/a.md"), "docs@example.com");
        assert_eq!(of("docs/deep/a.md"), "@all");
        assert_eq!(of("x/my app/a.py"), "@apps");
        assert_eq!(of("vendor/a.js"), "");
        assert_eq!(of("db/1.sql"), "@all @dba[Data]");
        assert_eq!(of("db/seed.sql"), "@all @qa[Data]");
    }

    #[test]
    fn on_github_brackets_are_plain_whether_escaped_or_not() {
        for pattern in [r"/app/\[id\]/", "/app/[id]/", "[id]/", "/app"] {
            assert_eq!(owners(&[("CODEOWNERS", &format!("{pattern} @web"))], "app/[id]/page.tsx"), "@web", "{pattern}");
        }
        assert_eq!(owners(&[("CODEOWNERS", "/app/[id]/ @web")], "app/i/page.tsx"), "");
    }

    #[test]
    fn on_gitlab_a_relative_path_matches_at_any_depth_and_an_exclusion_is_final() {
        let (rule, path) = ("internal/README.md @docs", "a/internal/README.md");
        assert_eq!(owners(&[(".gitlab/CODEOWNERS", rule)], path), "@docs");
        assert_eq!(owners(&[("CODEOWNERS", rule), (GITLAB_PIPELINE, "")], path), "@docs");
        assert_eq!(owners(&[("CODEOWNERS", rule)], path), "");
        assert_eq!(owners(&[("CODEOWNERS", "* @all\n!*.rb\n/a.rb @ruby\n[More]\n*.rb @more")], "a.rb"), "@more[More]");
    }
}
