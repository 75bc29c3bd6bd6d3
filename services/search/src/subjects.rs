//! Which file each test is named after. A test often describes in words what its subject only does.

use rustc_hash::FxHashMap;
use sightline_syntax::nature::Standing;
use sightline_syntax::paths::stem;

use crate::keyword::File;

/// A name that more files share, such as `index` or `models`, tells nothing.
const MAX_NAMESAKES: usize = 5;

fn bare_name(path: &str) -> String {
    let name = stem(path).to_lowercase();
    let name = name.trim_start_matches("test_");
    let bare = ["tests", "test", "spec"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.unwrap_or(name).trim_end_matches('_').to_owned()
}

/// Pairs of a test and its subject, by their numbers in `files`.
pub fn of_tests(files: &[File]) -> Vec<(usize, usize)> {
    let mut namesakes = FxHashMap::<String, Vec<usize>>::default();
    for (number, file) in files.iter().enumerate() {
        namesakes.entry(bare_name(&file.record.path)).or_default().push(number);
    }
    let mut pairs = Vec::new();
    for group in namesakes.values().filter(|group| group.len() <= MAX_NAMESAKES) {
        let with = |standing| group.iter().copied().filter(move |file| files[*file].record.standing == standing);
        pairs.extend(with(Standing::Test).flat_map(|test| with(Standing::Primary).map(move |subject| (test, subject))));
    }
    pairs
}

#[test]
fn a_test_bears_its_subjects_name_in_each_convention() {
    for path in ["a/test_cart.py", "cart_test.go", "CartTests.cs", "CartTest.java", "cart.spec.ts", "cart_spec.rb"] {
        assert_eq!(bare_name(path), bare_name("src/Cart.kt"), "{path}");
    }
}
