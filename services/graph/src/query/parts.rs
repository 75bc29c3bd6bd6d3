//! Divides a project's files into the few folders that a newcomer should know.

use std::collections::BTreeMap;

/// A folder with more than this share of the files is opened, if its folders fit.
const LARGE_SHARE: f32 = 0.2;
/// One with more than this is opened however many it has.
const DOMINANT_SHARE: f32 = 0.6;
const FEW_PARTS: usize = 20;

/// Each part's files, by its folder with a final slash. A part that was opened keeps only the files directly in it.
pub fn divide<'a>(root: &'a str, files: Vec<&'a str>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let total = files.len() as f32;
    let (mut parts, mut unopened) = (BTreeMap::new(), vec![(root, files)]);
    while let Some((folder, files)) = unopened.pop() {
        let mut inner = BTreeMap::<&str, Vec<&str>>::new();
        for file in &files {
            let end = folder.len() + file[folder.len()..].find('/').map_or(0, |slash| slash + 1);
            inner.entry(&file[..end]).or_default().push(file);
        }
        let share = files.len() as f32 / total;
        let fits = parts.len() + unopened.len() + inner.len() <= FEW_PARTS;
        if inner.len() == 1 || share > DOMINANT_SHARE || share > LARGE_SHARE && fits {
            parts.extend(inner.remove_entry(folder));
            unopened.extend(inner);
            unopened.sort_by_key(|(_, files)| files.len());
        } else if !files.is_empty() {
            parts.insert(folder, files);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::divide;

    #[test]
    fn large_folders_are_opened_and_small_ones_stay_whole() {
        let mut files = vec!["setup.py", "tools/a/x.py", "tools/b/y.py", "src/org/shop/main.py"];
        files.extend(["src/org/shop/cart/a.py"; 5].into_iter().chain(["src/org/shop/pay/b.py"; 5]));
        let parts: Vec<&str> = divide("", files).into_keys().collect();
        assert_eq!(parts, ["", "src/org/shop/", "src/org/shop/cart/", "src/org/shop/pay/", "tools/"]);
    }
}
