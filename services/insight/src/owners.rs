//! CODEOWNERS, by GitHub's rules and with GitLab's sections.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The first of these that exists is the one.
pub const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

#[derive(Default)]
pub struct Codeowners {
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    name: Option<String>,
    rules: Vec<Rule>,
}

struct Rule {
    pattern: Gitignore,
    /// `docs/*` owns the files in `docs` and, unlike in an ignore file, nothing further down.
    is_shallow: bool,
    owners: Vec<String>,
}

impl Codeowners {
    pub fn parse(text: &str) -> Codeowners {
        let (mut sections, mut current, mut defaults) = (vec![Section::default()], 0, Vec::new());
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let line = line.split(" #").next().unwrap_or(line);
            if let Some((name, rest)) =
                line.trim_start_matches('^').strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                let known = sections
                    .iter()
                    .position(|section| section.name.as_ref().is_some_and(|known| known.eq_ignore_ascii_case(name)));
                sections.extend(known.is_none().then(|| Section { name: Some(name.to_owned()), rules: Vec::new() }));
                (current, defaults) = (known.unwrap_or(sections.len() - 1), handles(rest));
            } else {
                sections[current].rules.extend(Rule::parse(line, &defaults));
            }
        }
        Codeowners { sections }
    }

    /// Each owner of `path` with its section. In each section the last rule that matches decides.
    pub fn of(&self, path: &str) -> Vec<(&str, Option<&str>)> {
        let decided = self.sections.iter().filter_map(|section| {
            Some((section.rules.iter().rfind(|rule| rule.matches(path))?, section.name.as_deref()))
        });
        decided.flat_map(|(rule, section)| rule.owners.iter().map(move |owner| (owner.as_str(), section))).collect()
    }
}

fn handles(text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| word.contains('@')).map(str::to_owned).collect()
}

impl Rule {
    fn parse(line: &str, defaults: &[String]) -> Option<Rule> {
        let end = line
            .char_indices()
            .find(|(at, letter)| letter.is_whitespace() && !line[..*at].ends_with('\\'))
            .map_or(line.len(), |(at, _)| at);
        let (written, owners) = (&line[..end], handles(&line[end..]));
        // GitLab's `!pattern` leaves its files without an owner. Brackets are plain characters on GitHub.
        let (glob, is_excluded) = written.strip_prefix('!').map_or((written, false), |glob| (glob, true));
        let pattern = GitignoreBuilder::new(".").add_line(None, &glob.replace('[', "\\[")).ok()?.build().ok()?;
        let owners = if owners.is_empty() && !is_excluded { defaults.to_vec() } else { owners };
        Some(Rule { pattern, is_shallow: glob.ends_with("/*"), owners })
    }

    fn matches(&self, path: &str) -> bool {
        let path = path.trim_start_matches('/');
        if self.is_shallow {
            self.pattern.matched(path, false)
        } else {
            self.pattern.matched_path_or_any_parents(path, false)
        }
        .is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_match_of_each_section_decides() {
        let rules = Codeowners::parse(
            "* @all\n*.js @web # comment\n/docs/* docs@example.com\nmy\\ app/ @apps\n/vendor/\n^[Data][2] @dba\n*.sql\n/db/seed.sql @qa\n",
        );
        let names = |path| rules.of(path).into_iter().map(|(name, _)| name).collect::<Vec<_>>();
        assert_eq!(names("src/a.js"), ["@web"]);
        assert_eq!(names("docs/a.md"), ["docs@example.com"]);
        assert_eq!(names("docs/deep/a.md"), ["@all"]);
        assert_eq!(names("x/my app/a.py"), ["@apps"]);
        assert_eq!(names("vendor/a.js"), [""; 0]);
        assert_eq!(rules.of("db/1.sql"), [("@all", None), ("@dba", Some("Data"))]);
        assert_eq!(names("db/seed.sql"), ["@all", "@qa"]);
    }
}
