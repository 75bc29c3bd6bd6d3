//! Unified diffs, as git and `diff -u` write them.

#[derive(Debug, Default, PartialEq)]
pub struct Patch {
    /// Unset for a file that is created.
    pub old_path: Option<String>,
    /// Unset for a file that is deleted.
    pub new_path: Option<String>,
    pub is_from_git: bool,
    /// The old file stays, where a rename would remove it.
    pub is_copy: bool,
    hunks: Vec<Hunk>,
}

#[derive(Debug, Default, PartialEq)]
struct Hunk {
    /// The index of its first line on the old side, then on the new.
    starts: [usize; 2],
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq)]
struct Line {
    /// Whether the old side has it, and whether the new does. A line of context is on both.
    sides: [bool; 2],
    text: String,
}

/// How well a hunk's context must match. Its changed lines always must.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Exact,
    /// Half of the lines, as when the file has been edited near the change.
    Loose,
}

const NO_FILE: &str = "/dev/null";
/// How many places a hunk is tried at.
const MAX_PLACES: usize = 200;

pub fn parse(text: &str) -> Result<Vec<Patch>, String> {
    let text = without_colours(text.trim_start_matches('\u{feff}'));
    // Editors and mail add and strip white space at the ends of lines.
    let mut lines = (1..).zip(text.lines().map(str::trim_end)).peekable();
    let mut patches = Vec::<Patch>::new();
    let mut in_git_header = false;
    while let Some((number, line)) = lines.next() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            patches.push(Patch { is_from_git: true, ..named_in_header(names) });
            in_git_header = true;
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some((_, new)) = lines.next_if(|(_, next)| next.starts_with("+++ "))
        {
            let (old, new) = (name(old), name(&new[4..]));
            if !std::mem::take(&mut in_git_header) {
                patches.push(named(&old, &new));
            }
            if let Some(patch) = patches.last_mut() {
                patch.old_path.take_if(|_| old == NO_FILE);
                patch.new_path.take_if(|_| new == NO_FILE);
            }
        } else if line.starts_with("@@") {
            let patch = patches.last_mut().ok_or(format!("line {number} starts a hunk before any file is named"))?;
            patch.hunks.push(hunk(number, line, &mut lines)?);
        } else if let Some(patch) = patches.last_mut().filter(|_| in_git_header) {
            let after = |start: &str| line.strip_prefix(start).map(name);
            patch.old_path = after("rename from ").or(patch.old_path.take());
            patch.new_path = after("rename to ").or(after("copy to ")).or(patch.new_path.take());
            patch.old_path = after("copy from ").or(patch.old_path.take());
            patch.is_copy |= line.starts_with("copy from ");
            patch.old_path.take_if(|_| line.starts_with("new file mode"));
            patch.new_path.take_if(|_| line.starts_with("deleted file mode"));
        }
    }
    patches.retain(|patch| !patch.path().is_empty());
    if patches.is_empty() {
        return Err("it names no file; expected `--- a/PATH` and `+++ b/PATH` lines".to_owned());
    }
    Ok(patches)
}

fn hunk<'a>(number: usize, header: &str, lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Hunk, String> {
    let spans = spans(header).ok_or(format!("line {number} is not a hunk header such as `@@ -1,2 +1,3 @@`"))?;
    let starts = spans.map(|(start, length)| if length == 0 { start } else { start.saturating_sub(1) });
    let mut hunk = Hunk { starts, lines: Vec::new() };
    let mut unread = spans.map(|(_, length)| length);
    while unread != [0, 0] {
        let (number, line) =
            lines.next().ok_or(format!("the hunk at line {number} is shorter than its header says"))?;
        let sides = match line.chars().next() {
            Some(' ') | None => [true, true],
            Some('-') => [true, false],
            Some('+') => [false, true],
            Some('\\') => continue,
            _ => return Err(format!("line {number} is inside a hunk but starts with none of ` `, `-` and `+`")),
        };
        unread = [0, 1].map(|side| unread[side].saturating_sub(usize::from(sides[side])));
        hunk.lines.push(Line { sides, text: line.get(1..).unwrap_or_default().to_owned() });
    }
    Ok(hunk)
}

/// For `git diff --color`.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_numbers =
            piece.strip_prefix('[').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        match after_numbers.and_then(|rest| rest.strip_prefix('m')) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b", piece]),
        }
    }
    plain
}

/// The start and length of each side in `@@ -1,2 +1,3 @@`.
fn spans(header: &str) -> Option<[(usize, usize); 2]> {
    let mut words = header.split(' ').skip(1);
    let mut span = |sign: char| {
        let word = words.next()?.strip_prefix(sign)?;
        let (start, length) = word.split_once(',').unwrap_or((word, "1"));
        Some((start.parse::<u32>().ok()? as usize, length.parse().ok()?))
    };
    Some([span('-')?, span('+')?])
}

/// Without quotes, and without the time that `diff -u` adds.
fn name(written: &str) -> String {
    let written = written.split('\t').next().unwrap_or(written);
    let quoted = written.strip_prefix('"').and_then(|quoted| quoted.strip_suffix('"'));
    quoted.map_or_else(|| written.to_owned(), unquote)
}

/// The path that both names give, bare or each behind a prefix of its own, such as `a/` and `b/` or `i/` and `w/`.
fn shared_path<'a>(old: &'a str, new: &'a str) -> Option<&'a str> {
    if old == new {
        return Some(new.trim_start_matches("./"));
    }
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then_some(new)
}

fn named(old: &str, new: &str) -> Patch {
    let bare =
        |name: &str| ["a/", "b/", "./"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).to_owned();
    let (old, new) = match shared_path(old, new) {
        Some(path) => (path.to_owned(), path.to_owned()),
        None if new == NO_FILE || old.starts_with("a/") && new.starts_with("b/") => (bare(old), bare(new)),
        // As in `diff -u app.py.orig app.py`.
        None => (bare(new), bare(new)),
    };
    Patch { old_path: Some(old), new_path: Some(new), ..Patch::default() }
}

/// Either name in `diff --git OLD NEW` may hold spaces. Those of a rename are given again on lines of their own.
fn named_in_header(names: &str) -> Patch {
    let halves = |space: usize| (name(&names[..space]), name(&names[space + 1..]));
    let mut spaces = names.match_indices(' ').map(|(space, _)| space).take(MAX_PLACES);
    let alike = spaces.find(|space| shared_path(&halves(*space).0, &halves(*space).1).is_some());
    let space = alike.or(names.rfind(" b/")).or(names.rfind(" \"")).or(names.rfind(' '));
    space.map(halves).map(|(old, new)| named(&old, &new)).unwrap_or_default()
}

/// Git writes the bytes of an unusual name in octal.
fn unquote(quoted: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), quoted);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal.or(escaped.bytes().next()));
        rest = escaped.get(if octal.is_some() { 3 } else { 1 }..).unwrap_or_default();
    }
    String::from_utf8_lossy(&[&bytes, rest.as_bytes()].concat()).into_owned()
}

impl Patch {
    /// Where the file is afterwards, or was if it is deleted.
    pub fn path(&self) -> &str {
        self.new_path.as_deref().or(self.old_path.as_deref()).unwrap_or_default()
    }

    pub fn has_hunks(&self) -> bool {
        !self.hunks.is_empty()
    }

    pub fn apply(&self, old: &str, context: Context) -> Option<String> {
        self.rewrite(old, 0, context)
    }

    pub fn revert(&self, new: &str, context: Context) -> Option<String> {
        self.rewrite(new, 1, context)
    }

    /// Whether finding the new lines in a file says more than finding the old ones, as when lines are only added.
    pub fn grows(&self) -> bool {
        let total =
            |side: usize| self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.sides[side]).count();
        total(1) >= total(0)
    }

    /// Turns the text of the side `from` into that of the other.
    fn rewrite(&self, text: &str, from: usize, context: Context) -> Option<String> {
        let lines: Vec<&str> = text.lines().collect();
        let (mut result, mut done) = (Vec::new(), 0);
        for hunk in &self.hunks {
            let at = hunk.place(&lines, done, from, context)?;
            result.extend(&lines[done..at]);
            done = at;
            for line in &hunk.lines {
                if line.sides[1 - from] {
                    // Context is the file's own, which may differ from the diff's.
                    result.push(if line.sides[from] { lines[done] } else { &line.text });
                }
                done += usize::from(line.sides[from]);
            }
        }
        Some(result.iter().chain(&lines[done..]).flat_map(|line| [*line, "\n"]).collect())
    }
}

impl Hunk {
    /// The best match from `earliest` on, and of those the nearest to where it says, as other edits may have shifted it.
    fn place(&self, lines: &[&str], earliest: usize, side: usize, context: Context) -> Option<usize> {
        let expected = self.lines.iter().filter(|line| line.sides[side]).enumerate();
        let (loose, strict): (Vec<_>, Vec<_>) =
            expected.partition(|(_, line)| context == Context::Loose && line.sides == [true, true]);
        let is_at = |at: usize, (offset, line): &(usize, &Line)| lines[at + offset].trim_end() == line.text;
        let last = lines.len().checked_sub(loose.len() + strict.len())?;
        let mut places: Vec<usize> =
            (earliest..=last).filter(|at| strict.first().is_none_or(|first| is_at(*at, first))).collect();
        places.sort_by_key(|at| at.abs_diff(self.starts[side]));
        let mut fitting = places.into_iter().take(MAX_PLACES).filter(|at| strict.iter().all(|line| is_at(*at, line)));
        if loose.is_empty() {
            return fitting.next();
        }
        let stale = |at: &usize| loose.iter().filter(|line| !is_at(*at, line)).count();
        let tolerated = if strict.is_empty() { loose.len() / 2 } else { loose.len().div_ceil(2) };
        fitting.min_by_key(stale).filter(|at| stale(at) <= tolerated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_goes_both_ways_and_follows_a_shift() {
        let text = "diff --git \"a/\\303\\251.py\" \"b/\\303\\251.py\"\r\n--- \"a/\\303\\251.py\"\r\n+++ \"b/\\303\\251.py\"\r\n@@ -1,2 +1,2 @@\r\n a\r\n--- b\r\n+c\r\n";
        let [patch] = &parse(text).unwrap()[..] else { panic!("one file") };
        assert_eq!(patch.new_path.as_deref(), Some("é.py"));
        assert_eq!(patch.apply("x\na\n-- b\n", Context::Exact).unwrap(), "x\na\nc\n");
        assert_eq!(patch.revert("a\nc\ny\n", Context::Exact).unwrap(), "a\n-- b\ny\n");
        assert_eq!(patch.apply("a\nz\n", Context::Exact), None);
    }

    #[test]
    fn colours_and_white_space_at_line_ends_change_nothing() {
        let plain = parse("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n").unwrap();
        assert_eq!(parse("--- a/x \n+++ b/x \n@@ -1 +1 @@ \n\x1b[1;31m-a\x1b[m \n+b \n").unwrap(), plain);
        assert_eq!(plain[0].apply("a  \n", Context::Exact).unwrap(), "b\n");
    }

    #[test]
    fn every_style_of_prefix_names_the_same_file() {
        let headers = [
            "diff --git i/my app/x.py w/my app/x.py\n--- i/my app/x.py\t\n+++ w/my app/x.py\t",
            "diff --git my app/x.py my app/x.py\n--- my app/x.py\n+++ my app/x.py",
            "--- old/my app/x.py\t2026-01-01\n+++ new/my app/x.py\t2026-01-02",
            "--- my app/x.py.orig\n+++ my app/x.py",
            "diff --git c/my app/x.py i/my app/x.py\nold mode 100644\nnew mode 100755",
        ];
        for header in headers {
            let patch = parse(header).unwrap().remove(0);
            assert_eq!((patch.old_path.as_deref(), patch.path()), (Some("my app/x.py"), "my app/x.py"), "{header}");
        }
        let renamed = parse("diff --git c/a b.py i/b/c.py\nrename from a b.py\nrename to b/c.py").unwrap().remove(0);
        assert_eq!((renamed.old_path.as_deref(), renamed.path()), (Some("a b.py"), "b/c.py"));
    }

    #[test]
    fn a_stale_line_of_context_is_tolerated_and_a_stale_change_is_not() {
        let patch = parse("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n a\n-b\n+c\n d\n").unwrap().remove(0);
        assert_eq!(patch.apply("z\nb\nd\n", Context::Exact), None);
        assert_eq!(patch.apply("z\nb\nd\n", Context::Loose).unwrap(), "z\nc\nd\n");
        assert_eq!(patch.apply("a\nz\nd\n", Context::Loose), None);
    }

    #[test]
    fn a_malformed_diff_names_its_line() {
        assert!(parse("--- a/x\n+++ b/x\n@@ nonsense @@\n").unwrap_err().contains("line 3"));
        assert!(parse("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n a\n").unwrap_err().contains("shorter"));
        assert!(parse("hello").unwrap_err().contains("names no file"));
    }
}
