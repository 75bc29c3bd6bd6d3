use rand::prelude::*;

use super::*;

fn map_of(texts: &[(String, String)]) -> Map {
    let texts: Vec<(&str, &str)> = texts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    Map::new(Arc::new(Vault::of(&texts)), &NoteVectors::default(), 0.55)
}

/// Notes in one folder, each on one of four topics, all with the same boilerplate.
fn topical_notes(count: usize) -> Vec<(String, String)> {
    let topics = [
        ("Apiary", "hive queen honey swarm comb pollen"),
        ("Kiln", "glaze clay firing cone bisque wheel"),
        ("Sailing", "mast keel tack wind rudder harbour"),
        ("Zither", "string tuning chord pluck fret melody"),
    ];
    let mut random = StdRng::seed_from_u64(9);
    let note = |number: usize| {
        let (topic, words) = topics[number % topics.len()];
        let words: Vec<&str> = words.split(' ').collect();
        let body: Vec<&str> = (0..30).map(|_| *words.choose(&mut random).unwrap()).collect();
        (
            format!("{topic} {number}.md"),
            format!("## Learn more\n\nWe added this today. Create new {}.", body.join(" ")),
        )
    };
    (0..count).map(note).collect()
}

#[test]
fn f9_every_topic_gets_a_telling_name_and_boilerplate_proposes_nothing() {
    let map = map_of(&topical_notes(40));
    let mut areas: Vec<(&str, usize)> = map.areas.iter().map(|area| (area.name.as_str(), area.core.len())).collect();
    areas.sort();
    assert_eq!(areas, [("Apiary", 10), ("Kiln", 10), ("Sailing", 10), ("Zither", 10)]);
    assert!(map.causes.is_empty() && map.vault.notes.iter().all(|note| note.statements.is_empty()));
}

#[test]
fn f17_a_large_vault_is_mapped_whole_and_keeps_its_bridges() {
    let map = map_of(&topical_notes(1500));
    assert!(map.area_of.iter().all(Option::is_some) && map.bridges.iter().all(|near| !near.is_empty()));
    let topic = |note: usize| map.vault.path(note).split(' ').next();
    assert!(map.areas.iter().all(|area| area.members.iter().all(|note| topic(*note) == topic(area.members[0]))));
}

#[test]
fn a_cause_needs_shared_subject_and_order_or_the_authors_word() {
    let notes = [
        ("2026-01-01 Pump.md", "Fact: the cellar pump stalls when the filter clogs."),
        ("2026-01-02 Lunch.md", "Decision: order soup for the whole team on Fridays."),
        ("2026-01-03 Filter.md", "## Decision\n\nClean the pump filter every single week."),
        ("2025-12-01 Early.md", "Decision: buy a cellar pump with a filter."),
        ("Flood.md", "The floor was wet. It flooded because of [[2026-01-01 Pump]] last night."),
    ];
    let map = map_of(&notes.map(|(path, text)| (path.to_owned(), text.to_owned())));
    let found: Vec<_> =
        map.causes.iter().map(|cause| (map.vault.path(cause.from), cause.relation, map.vault.path(cause.to))).collect();
    assert_eq!(
        found,
        [("2026-01-01 Pump.md", "basis_for", "2026-01-03 Filter.md"), ("2026-01-01 Pump.md", "caused", "Flood.md")]
    );
}

#[test]
fn a_task_that_is_also_shown_as_code_is_only_a_sample() {
    let text = "```md\n- [ ] Buy some milk\n```\n\n- [ ] Buy some milk\n- [ ] Mend the oven door\n";
    let vault = Vault::of(&[("Lists.md", text)]);
    let statements: Vec<&str> = vault.notes[0].statements.iter().map(|statement| statement.text.as_str()).collect();
    assert_eq!(statements, ["Mend the oven door"]);
}
