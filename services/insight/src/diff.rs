//! Unified diffs, as git and `diff -u` write them.

#[derive(Debug, Default, PartialEq)]
pub struct Patch {
    /// Unset for a file that is created.
    pub old_path: Option<String>,
    /// Unset for a file that is deleted.
    pub new_path: Option<String>,
    hunks: Vec<Hunk>,
}

#[derive(Debug, Default, PartialEq)]
struct Hunk {
    /// For the old side, then the new: the index of its first line, and its lines.
    sides: [(usize, Vec<String>); 2],
}

pub fn parse(text: &str) -> Result<Vec<Patch>, String> {
    let text = without_colours(text.trim_start_matches('\u{feff}'));
    // Editors and mail add and strip white space at the ends of lines.
    let (mut patches, mut lines) = (Vec::<Patch>::new(), (1..).zip(text.lines().map(str::trim_end)).peekable());
    let mut awaits_names = false;
    while let Some((number, line)) = lines.next() {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            let (old, new) = paths.rsplit_once(" b/").or(paths.rsplit_once(" \"b/")).unwrap_or((paths, paths));
            patches.push(Patch {
                old_path: path(old),
                new_path: Some(new.trim_end_matches('"').to_owned()),
                hunks: Vec::new(),
            });
            awaits_names = true;
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some((_, new)) = lines.next_if(|(_, next)| next.starts_with("+++ "))
        {
            patches.pop_if(|_| std::mem::take(&mut awaits_names));
            patches.push(Patch { old_path: path(old), new_path: path(&new[4..]), hunks: Vec::new() });
        } else if line.starts_with("@@") {
            let patch = patches.last_mut().ok_or(format!("line {number} starts a hunk before any file is named"))?;
            let spans = spans(line).ok_or(format!("line {number} is not a hunk header such as `@@ -1,2 +1,3 @@`"))?;
            let mut hunk = Hunk {
                sides: spans
                    .map(|(start, length)| (if length == 0 { start } else { start.saturating_sub(1) }, Vec::new())),
            };
            while hunk.sides.iter().zip(spans).any(|((_, read), (_, length))| read.len() < length) {
                let (number, line) =
                    lines.next().ok_or(format!("the hunk at line {number} is shorter than its header says"))?;
                let sides = match line.chars().next() {
                    Some(' ') | None => 0..2,
                    Some('-') => 0..1,
                    Some('+') => 1..2,
                    Some('\\') => continue,
                    _ => {
                        return Err(format!("line {number} is inside a hunk but starts with none of ` `, `-` and `+`"));
                    }
                };
                hunk.sides[sides]
                    .iter_mut()
                    .for_each(|(_, read)| read.push(line.get(1..).unwrap_or_default().to_owned()));
            }
            patch.hunks.push(hunk);
        } else if let Some(patch) = patches.last_mut().filter(|_| awaits_names) {
            patch.old_path.take_if(|_| line.starts_with("new file mode"));
            patch.new_path.take_if(|_| line.starts_with("deleted file mode"));
        }
    }
    if patches.is_empty() {
        return Err("it names no file; expected `--- a/PATH` and `+++ b/PATH` lines".to_owned());
    }
    Ok(patches)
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

fn path(written: &str) -> Option<String> {
    let written = written.split('\t').next().unwrap_or(written);
    let name = written
        .strip_prefix('"')
        .and_then(|quoted| quoted.strip_suffix('"'))
        .map_or_else(|| written.to_owned(), unquote);
    let bare = ["a/", "b/", "./"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    (name != "/dev/null").then(|| bare.to_owned())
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
    pub fn apply(&self, old: &str) -> Option<String> {
        self.rewrite(old, 0, 1)
    }

    pub fn revert(&self, new: &str) -> Option<String> {
        self.rewrite(new, 1, 0)
    }

    /// Whether finding the new lines in a file says more than finding the old ones, as when lines are only added.
    pub fn grows(&self) -> bool {
        let total = |side: usize| self.hunks.iter().map(|hunk| hunk.sides[side].1.len()).sum::<usize>();
        total(1) >= total(0)
    }

    /// Each hunk applies at the matching place nearest to where it says, as other edits may have shifted it.
    fn rewrite(&self, text: &str, from: usize, to: usize) -> Option<String> {
        let (lines, mut result, mut done): (Vec<&str>, Vec<&str>, _) = (text.lines().collect(), Vec::new(), 0);
        for hunk in &self.hunks {
            let (start, expected) = &hunk.sides[from];
            let is_at = |at: usize, wanted: &String| lines[at].trim_end() == wanted;
            let matches = |at: &usize| expected.iter().zip(*at..).all(|(wanted, at)| is_at(at, wanted));
            let last = lines.len().checked_sub(expected.len())?;
            let mut places: Vec<usize> =
                (done..=last).filter(|at| expected.first().is_none_or(|first| is_at(*at, first))).collect();
            places.sort_by_key(|at| at.abs_diff(*start));
            let at = places.into_iter().take(200).find(matches)?;
            result.extend(lines[done..at].iter().copied().chain(hunk.sides[to].1.iter().map(String::as_str)));
            done = at + expected.len();
        }
        Some(result.iter().chain(&lines[done..]).flat_map(|line| [*line, "\n"]).collect())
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
        assert_eq!(patch.apply("x\na\n-- b\n").unwrap(), "x\na\nc\n");
        assert_eq!(patch.revert("a\nc\ny\n").unwrap(), "a\n-- b\ny\n");
        assert_eq!(patch.apply("a\nz\n"), None);
    }

    #[test]
    fn colours_and_white_space_at_line_ends_change_nothing() {
        let plain = parse("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n").unwrap();
        assert_eq!(parse("--- a/x \n+++ b/x \n@@ -1 +1 @@ \n\x1b[1;31m-a\x1b[m \n+b \n").unwrap(), plain);
        assert_eq!(plain[0].apply("a  \n").unwrap(), "b\n");
    }

    #[test]
    fn a_malformed_diff_names_its_line() {
        assert!(parse("--- a/x\n+++ b/x\n@@ nonsense @@\n").unwrap_err().contains("line 3"));
        assert!(parse("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n a\n").unwrap_err().contains("shorter"));
        assert!(parse("hello").unwrap_err().contains("names no file"));
    }
}
