//! Sentences worth remembering. In a note, only what its author marked counts: a label such as `Decision:`, a heading
//! of that name, a rule, an open task, or the definition of its title. A word like "added" marks nothing.

use std::collections::HashSet;

use sightline_documents::markdown::{BlockKind, Note, heading_text, plain};
use sightline_documents::words::terms;
use sightline_documents::{Lines, shorten};

const MAX_CHARS: usize = 400;
const MAX_PER_NOTE: usize = 24;
const MIN_WORDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Fact,
    Problem,
    Hypothesis,
    Decision,
    Action,
    Result,
    Rule,
    Task,
    Definition,
    /// Names a linked note as the cause of something.
    Cause,
}

const LABELS: [(Mark, &str); 8] = [
    (Mark::Fact, "fact,observation,finding,факт,наблюдение"),
    (Mark::Problem, "problem,incident,root cause,проблема,инцидент,причина"),
    (Mark::Hypothesis, "hypothesis,assumption,гипотеза,предположение"),
    (Mark::Decision, "decision,decided,decision outcome,решение,решили"),
    (Mark::Action, "action,done,действие,сделано"),
    (Mark::Result, "result,outcome,результат,итог"),
    (Mark::Rule, "rule,lesson,policy,правило,урок,вывод"),
    (Mark::Task, "todo,next step,задача"),
];
const RULE_OPENINGS: [&str; 4] = ["always ", "never ", "всегда ", "никогда "];
const DECISION_OPENINGS: [&str; 4] = ["we decided ", "we agreed ", "мы решили ", "мы договорились "];
const CAUSE_CUES: [&str; 7] =
    ["because of [[", "caused by [[", "due to [[", "as a result of [[", "из-за [[", "вследствие [[", "по причине [["];
pub const DEFINING: [&str; 7] = [" is a ", " is an ", " is the ", " are ", " means ", " — это ", " означает "];

impl Mark {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_event(self) -> bool {
        self <= Mark::Result
    }

    pub fn memory_type(self) -> &'static str {
        match self {
            Mark::Hypothesis | Mark::Definition | Mark::Cause => "semantic",
            Mark::Rule => "procedural",
            Mark::Task => "prospective",
            _ => "episodic",
        }
    }

    /// How a statement of this kind may lead to one of the `next` kind.
    pub fn leads_to(self, next: Mark) -> Option<&'static str> {
        match (self, next) {
            (Mark::Fact | Mark::Problem | Mark::Hypothesis, Mark::Decision | Mark::Action) => Some("basis_for"),
            (Mark::Decision, Mark::Action) => Some("led_to_action"),
            (Mark::Action, Mark::Result) => Some("led_to_result"),
            (Mark::Result, Mark::Decision | Mark::Hypothesis) => Some("informed"),
            _ => None,
        }
    }

    fn labelled(label: &str) -> Option<Mark> {
        let label = label.trim_matches(['*', '_', ' ']).to_lowercase();
        LABELS.iter().find(|(_, labels)| labels.split(',').any(|known| known == label)).map(|(mark, _)| *mark)
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub mark: Mark,
    /// As a reader sees it.
    pub text: String,
    pub line: u32,
}

/// A paragraph, a list item or a labelled line, without its bullet.
pub struct Unit<'a> {
    pub source: &'a str,
    pub line: u32,
    pub heading: &'a str,
    pub mark: Option<Mark>,
    is_paragraph: bool,
}

fn without_bullet(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let numbered = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let bullets: &[&str] = if numbered.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    bullets.iter().find_map(|bullet| numbered.strip_prefix(bullet)).unwrap_or(line)
}

/// What comes before an early colon: a label, or a speaker's name.
fn prefix(text: &str) -> Option<(&str, &str)> {
    text[..text.floor_char_boundary(40)].find(':').map(|colon| (&text[..colon], &text[colon + 1..]))
}

impl Mark {
    /// What the opening of a sentence marks it as.
    pub fn of(text: &str) -> Option<Mark> {
        let opening = text[..text.floor_char_boundary(32)].trim_start_matches('*').to_lowercase();
        let opens = |openings: &[&str]| openings.iter().any(|known| opening.starts_with(known));
        let label = |text| prefix(text).and_then(|(label, _)| Mark::labelled(label));
        match () {
            () if text.starts_with("[ ] ") => Some(Mark::Task),
            () if opens(&RULE_OPENINGS) => Some(Mark::Rule),
            () if opens(&DECISION_OPENINGS) => Some(Mark::Decision),
            () => label(text).or_else(|| label(prefix(text)?.1)),
        }
    }
}

pub fn units<'a>(text: &'a str, note: &Note, lines: &Lines) -> Vec<Unit<'a>> {
    let (mut units, mut heading, mut announced) = (Vec::<Unit>::new(), "", None);
    for block in &note.blocks {
        let source = &text[block.span.clone()];
        if let BlockKind::Heading(_) = block.kind {
            heading = heading_text(source);
            announced = Mark::labelled(heading);
        }
        if !matches!(block.kind, BlockKind::Paragraph | BlockKind::List | BlockKind::Quote) {
            continue;
        }
        let (mut offset, mut start) = (block.span.start, None);
        for line in source.split_inclusive('\n') {
            let content = without_bullet(line);
            let (from, end) = (offset + line.len() - content.len(), offset + line.len());
            let has_bullet = content.len() < line.trim_start_matches([' ', '\t', '>']).len();
            let is_new = has_bullet || prefix(content).is_some_and(|(before, _)| before.split(' ').count() <= 2);
            offset = end;
            match (start, units.last_mut()) {
                _ if content.trim().is_empty()
                    || content.starts_with("[!")
                    || note.is_opaque(from) && note.is_opaque(end - 1) =>
                {
                    start = None
                }
                (Some(start), Some(unit)) if !is_new => unit.source = text[start..end].trim_end(),
                _ => {
                    let (mark, is_paragraph) =
                        (Mark::of(content).or(announced.take()), block.kind == BlockKind::Paragraph);
                    units.push(Unit {
                        source: content.trim_end(),
                        line: lines.line_of(from),
                        heading,
                        mark,
                        is_paragraph,
                    });
                    start = Some(from);
                }
            }
        }
    }
    units
}

impl Unit<'_> {
    pub fn text(&self) -> String {
        plain(self.source[..self.source.floor_char_boundary(4000)].trim_start_matches("[ ] "))
    }
}

/// A sentence ends at a stop that is followed by a capital letter.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (offset, stop) in text.match_indices(['.', '!', '?', '。']) {
        let end = offset + stop.len();
        let next_is_new = text[end..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_uppercase));
        if stop == "。" || next_is_new && end - start > 12 {
            found.push(text[start..end].trim());
            start = end;
        }
    }
    found.extend(Some(text[start..].trim()).filter(|rest| !rest.is_empty()));
    found
}

/// The note's first sentence, and its statements.
pub fn of_note(text: &str, note: &Note, lines: &Lines, title: &str) -> (String, Vec<Statement>) {
    let (mut opening, mut statements) = (String::new(), Vec::new());
    // A line that the note also shows as code is a sample of syntax.
    let code = note.blocks.iter().filter(|block| block.kind == BlockKind::Code);
    let samples: HashSet<&str> =
        code.flat_map(|block| text[block.span.clone()].lines()).map(|line| without_bullet(line).trim_end()).collect();
    for unit in units(text, note, lines).into_iter().filter(|unit| !samples.contains(unit.source)) {
        let mut add = |mark: Mark, text: &str| {
            let least = if mark == Mark::Task { 3 } else { MIN_WORDS };
            // A line that ends in a colon only introduces what follows.
            if text.split(' ').count() >= least && !text.ends_with(':') && statements.len() < MAX_PER_NOTE {
                statements.push(Statement { mark, text: shorten(text, MAX_CHARS), line: unit.line });
            }
        };
        if let Some(mark) = unit.mark {
            add(mark, &unit.text());
        }
        if unit.source.contains("[[")
            && CAUSE_CUES.iter().any(|cue| unit.source.contains(&cue[cue.ceil_char_boundary(1)..]))
        {
            let has_cue = |sentence: &&str| CAUSE_CUES.iter().any(|cue| sentence.to_lowercase().contains(cue));
            sentences(unit.source).into_iter().filter(has_cue).for_each(|sentence| add(Mark::Cause, sentence));
        }
        if opening.is_empty() && unit.is_paragraph {
            opening = sentences(&unit.text()).first().map_or_else(String::new, |first| shorten(first, 260));
            let subject = DEFINING.iter().filter_map(|verb| opening.find(verb)).min().map(|end| terms(&opening[..end]));
            if unit.mark.is_none()
                && subject
                    .is_some_and(|subject| subject.ends_with(&terms(title)) && subject.len() <= terms(title).len() + 1)
            {
                add(Mark::Definition, &opening);
            }
        }
    }
    (opening, statements)
}

/// The link that follows a causal phrase in a [`Mark::Cause`] statement.
pub fn named_cause(sentence: &str) -> Option<String> {
    let lower = sentence.to_lowercase();
    let rest = CAUSE_CUES.iter().find_map(|cue| lower.split_once(cue))?.1;
    Some(rest[..rest.find([']', '|', '#'])?].to_owned())
}

/// The first `YYYY-MM-DD` or `YYYYMMDD`, in the former spelling.
pub fn date_in(text: &str) -> Option<String> {
    text.split(|letter: char| !letter.is_ascii_digit() && letter != '-').find_map(|run| {
        let run = run.trim_start_matches('-');
        let (year, month, day) = match run.as_bytes() {
            [_, _, _, _, b'-', _, _, b'-', _, _, ..] => (&run[..4], &run[5..7], &run[8..10]),
            _ => (run.get(..4)?, run.get(4..6)?, run.get(6..8)?),
        };
        let within =
            |part: &str, low: u32, high: u32| part.parse().is_ok_and(|number: u32| (low..=high).contains(&number));
        (within(year, 1900, 2199) && within(month, 1, 12) && within(day, 1, 31))
            .then(|| format!("{year}-{month}-{day}"))
    })
}
