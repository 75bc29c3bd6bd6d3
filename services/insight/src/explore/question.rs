//! What kind of answer a question asks for.

use sightline_documents::words::{is_stop_term, terms};

const FLOW_STARTS: [&str; 5] = ["how", "where", "what happen", "walk", "trace"];
/// A question about the whole project has one of these words, and no others but those of `ABOUT_THE_WHOLE`.
const THE_WHOLE: &str = "overview architecture structure organized organised layout outline tour introduction";
/// So do these, but `a project` is one of the things that the code deals with.
const ITS_NAMES: &str = "repo repository project codebase app application";
const ABOUT_THE_WHOLE: &str = "give show tell explain describe summarize summarise summary please high level quick brief \
    short general overall big picture main major parts components modules work whole entire code source base folder \
    directory laid out new here m start started begin get getting understand want need like look through walk purpose";
const THE_START: &str = "start startup begin boot launch entrypoint";
const ABOUT_THE_START: &str =
    "app application program server service code execution main entry point function up happen";

pub fn asks_for_a_flow(question: &str) -> bool {
    let words = terms(question).join(" ") + " ";
    FLOW_STARTS.iter().any(|start| words.starts_with(&format!("{start} "))) || words.contains(" flow ")
}

/// Such as "where does the server start".
pub fn asks_for_the_start(question: &str) -> bool {
    let (starts, about, words) = (terms(THE_START), terms(ABOUT_THE_START), terms(question));
    let has_start = words.iter().any(|word| starts.contains(word)) || words.join(" ").contains("entri point");
    let is_about_it = |word: &String| starts.contains(word) || about.contains(word) || is_stop_term(word);
    words.len() > 1 && has_start && words.iter().all(is_about_it)
}

pub fn asks_for_an_overview(question: &str) -> bool {
    let (names, about, words) = (terms(ITS_NAMES), terms(ABOUT_THE_WHOLE), terms(question));
    let whole = [terms(THE_WHOLE), names.clone()].concat();
    // One word may be a symbol, such as `Project`, and `where does the app start` asks for a place.
    let is_a_question = words.len() > 1 && words[0] != "where" || words == ["overview"];
    let names_a_thing =
        words.windows(2).any(|pair| ["a", "an", "new"].contains(&&*pair[0]) && names.contains(&pair[1]));
    is_a_question
        && !names_a_thing
        && words.iter().any(|word| whole.contains(word))
        && words.iter().all(|word| whole.contains(word) || about.contains(word) || is_stop_term(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_about_the_whole_is_told_from_one_about_a_part() {
        let of_the_whole = [
            "give me an overview of this repo",
            "What does this project do?",
            "how is the codebase organised",
            "I'm new here, explain the architecture",
            "overview",
        ];
        let of_a_part = [
            "how does login work",
            "overview page",
            "Project",
            "where does the app start",
            "how do I get a new project",
        ];
        assert!(of_the_whole.into_iter().all(asks_for_an_overview));
        assert!(!of_a_part.into_iter().any(asks_for_an_overview));
        assert!(asks_for_the_start("what is the entry point?") && !asks_for_the_start("how does a trial start"));
        assert!(asks_for_a_flow("What happens on checkout?") && !asks_for_a_flow("however parsed"));
    }
}
