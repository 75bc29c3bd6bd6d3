//! How questions are worded, beside how code is.

use std::collections::HashSet;
use std::sync::LazyLock;

use sightline_documents::words::terms;

const QUESTION_STARTS: &str = "how where what which who why when explain describe show tell give find walk";
/// Words of a question that say nothing of its subject.
const FILLERS: &str = "work happen explain describe show tell give walk through please exactly actually basically really \
    someone somebody something anyone thing way get got come go goes done doing take know use used up out here between just whether \
    code codebase repo repository app application program implemented implementation logic handled responsible located live look";
/// Words that say that code is to change, and nothing of which code.
const CHORES: &str = "fix improve support use allow make avoid correct properly ensure prevent implement change refactor \
    better missing instead bug issue only simplify introduce unused unnecessary minor now longer don doesn wrong broken \
    incorrect ability";
/// The same when they open a text. Further on they may be what the code does.
const OPENING_CHORES: &str = "add remove update enable handle move rename replace drop";
/// Each line holds verbs that programmers use for one thing. Code has so many that a question's verb says little.
const VERBS: &str = "\
    create add new insert make made generate build built
    delete remove destroy drop
    update edit change modify
    save store persist write written record keep kept
    load read fetch retrieve
    send sent deliver dispatch notify
    check validate verify
    calculate compute
    convert transform parse turn
    choose chosen pick select decide determine
    find found lookup
    draw drawn render display shown
    run execute process
    define declare";
/// The same for other words.
const SYNONYMS: &str = "\
    start main startup launch
    clean cleanup prune purge
    login signin authenticate auth
    logout signout
    signup register registration
    permission authorize allowed access
    configuration config settings
    database db sql
    email mail smtp
    admin administrator superuser
    error exception failure
    background worker job scheduler
    image picture photo
    language locale translation
    pagination paginate paging
    price cost amount
    route endpoint url router
    directory folder dir";
/// Each participle that stemming does not bring back to its verb, as a term, with that verb's.
const IRREGULAR: [(&str, &str); 9] = [
    ("built", "build"),
    ("chosen", "choos"),
    ("drawn", "draw"),
    ("found", "find"),
    ("kept", "keep"),
    ("made", "make"),
    ("sent", "send"),
    ("shown", "show"),
    ("written", "write"),
];

pub fn is_question(text: &str) -> bool {
    let first = text.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default().to_lowercase();
    text.ends_with('?') || QUESTION_STARTS.split(' ').any(|start| start == first)
}

pub fn is_filler(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms(FILLERS).into_iter().collect());
    TERMS.contains(term)
}

pub fn is_chore(term: &str, is_first: bool) -> bool {
    static TERMS: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| [CHORES, OPENING_CHORES].map(terms));
    let [anywhere, opening] = &*TERMS;
    anywhere.iter().chain(opening.iter().filter(|_| is_first)).any(|chore| chore == term)
}

pub fn is_common_verb(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms(VERBS).into_iter().collect());
    TERMS.contains(term)
}

pub fn infinitive(term: &str) -> Option<&'static str> {
    IRREGULAR.iter().find(|(participle, _)| *participle == term).map(|(_, verb)| *verb)
}

pub fn synonyms(term: &str) -> impl Iterator<Item = &'static String> {
    static GROUPS: LazyLock<Vec<Vec<String>>> =
        LazyLock::new(|| VERBS.lines().chain(SYNONYMS.lines()).map(terms).collect());
    let groups = GROUPS.iter().filter(move |group| group.iter().any(|known| known == term));
    groups.flatten().filter(move |other| *other != term)
}
