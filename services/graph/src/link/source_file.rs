//! A file with its facts, and the preludes that are files of every revision.

use std::sync::{Arc, LazyLock, OnceLock};

use sightline_syntax::facts::{Builder, DefId, Expr, asset_keys, is_test_path};
use sightline_syntax::frameworks::libraries_used;
use sightline_syntax::layout::Layout;
use sightline_syntax::semantics::Semantics;
use sightline_syntax::{Facts, FileId, LANGUAGES, Language, NoRules, Rules, language_of};

use super::Key;
use crate::model::NodeKey;

pub struct SourceFile {
    pub path: String,
    /// Empty if the content is not kept.
    pub hash: String,
    pub language: Option<&'static dyn Language>,
    pub semantics: &'static Semantics,
    /// Its language's prelude. The stubs of libraries follow it.
    pub prelude: FileId,
    pub is_in_tests: bool,
    pub facts: Facts,
    /// Why the facts say less than the file does.
    pub problem: Option<String>,
    /// The node of each definition.
    pub nodes: Vec<NodeKey>,
    /// Its existence and what it provides, sorted.
    pub offers: Vec<Key>,
    /// For each wildcard that it exports, the key of the stem that it leads to and its position. Sorted.
    pub reexports: Vec<(Key, usize)>,
}

/// For the files that export a name. The empty name stands for any.
pub fn export_key(name: &str) -> String {
    ["exports:", name].concat()
}

/// For the files that export all of a file with this stem. The empty stem stands for any.
pub fn reexport_key(stem: &str) -> String {
    ["reexports:", stem].concat()
}

impl SourceFile {
    /// A file without facts is still a node, and can still be imported.
    pub fn new(path: String, hash: String, facts: Result<Facts, Option<String>>) -> SourceFile {
        let (facts, problem) = match facts {
            Ok(facts) => {
                let broken = facts.syntax_error.map(|line| format!("syntax error at line {line}"));
                let problem =
                    broken.or(facts.too_deep.map(|line| format!("the code at line {line} is nested too deeply")));
                (facts, problem.map(|problem| problem + "; the rest is indexed"))
            }
            Err(problem) => (Builder::new("").finish(), problem),
        };
        let language = language_of(&path);
        let facts = language.map_or(&NoRules as &dyn Rules, Language::rules).placed(&path, facts);
        let nodes = facts.def_ids().map(|def| NodeKey::of(&facts.node_id(&path, def))).collect();
        let semantics = language.map_or(&Semantics::DEFAULT, Language::semantics);
        let home = LANGUAGES.iter().position(|language| language.reads(semantics.prelude.0)).unwrap_or(LANGUAGES.len());
        let prelude = FileId(FIRST_PRELUDE + (home * PRELUDES_EACH) as u32);
        let (offers, reexports) = Default::default();
        let is_in_tests = is_test_path(&path);
        let mut file = SourceFile {
            language,
            semantics,
            prelude,
            is_in_tests,
            path,
            hash,
            facts,
            problem,
            nodes,
            offers,
            reexports,
        };
        let mut names = file.rules().provides(&file.path, &file.facts);
        names.extend(asset_keys(&file.path).into_iter().chain(semantics.provides(&file.path, &file.facts)));
        names.extend(libraries_used(&file.facts));
        if semantics.modules_are_values {
            names.extend(file.index_exports());
        }
        file.offers = names.iter().map(|name| Key::providers(name)).chain([Key::existence(&file.path)]).collect();
        file.offers.sort_unstable();
        file.offers.dedup();
        file
    }

    /// Fills in `reexports`, and gives the keys that let a search through a large barrel pass over most of its files.
    fn index_exports(&mut self) -> Vec<String> {
        let facts = &self.facts;
        let mut keys: Vec<String> =
            facts.bindings_in(facts.exports).iter().map(|it| export_key(facts.text(it.name))).collect();
        for (position, wildcard) in facts.scope(facts.exports).wildcards.iter().enumerate() {
            let stem = match facts.expr(*wildcard) {
                Expr::Module(specifier) => self.rules().stem_of_import(facts.text(specifier), &self.path),
                _ => None,
            };
            let key = reexport_key(stem.as_deref().unwrap_or_default());
            self.reexports.push((Key::providers(&key), position));
            keys.push(key);
        }
        self.reexports.sort_unstable();
        keys
    }

    /// Differs whenever the facts may: a file that was set aside can get its facts later.
    pub fn version(&self) -> String {
        [&self.hash, self.problem.as_deref().unwrap_or_default()].concat()
    }

    pub fn rules(&self) -> &'static dyn Rules {
        self.language.map_or(&NoRules, Language::rules)
    }

    pub fn layout(&self) -> Layout {
        self.language.map_or(Layout::BRACES, Language::layout)
    }

    pub fn node(&self, def: DefId) -> NodeKey {
        self.nodes[def.0 as usize]
    }

    /// The declarations that stand in for `library`, if its language has any.
    pub fn stub_of(&self, library: &str) -> Option<FileId> {
        let is_of = |start: &&str| {
            library.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        };
        let position = self.semantics.stubs.iter().position(|stub| stub.libraries.iter().any(is_of))?;
        Some(FileId(self.prelude.0 + 1 + position as u32))
    }
}

/// Each language has a run of ids from this one on: its prelude's, then its stubs'.
const FIRST_PRELUDE: u32 = 1 << 31;
const PRELUDES_EACH: usize = 16;

pub fn is_prelude(file: FileId) -> bool {
    file.0 >= FIRST_PRELUDE
}

pub fn is_stub(file: FileId) -> bool {
    is_prelude(file) && !(file.0 as usize).is_multiple_of(PRELUDES_EACH)
}

pub fn prelude(file: FileId) -> &'static Arc<SourceFile> {
    static PRELUDES: LazyLock<Vec<OnceLock<Arc<SourceFile>>>> =
        LazyLock::new(|| vec![OnceLock::new(); (LANGUAGES.len() + 1) * PRELUDES_EACH]);
    let index = (file.0 - FIRST_PRELUDE) as usize;
    PRELUDES[index].get_or_init(|| {
        let Some(language) = LANGUAGES.get(index / PRELUDES_EACH) else {
            return Arc::new(SourceFile::new(String::new(), String::new(), Err(None)));
        };
        let Semantics { prelude: (path, text), stubs, .. } = language.semantics();
        let text = (index % PRELUDES_EACH).checked_sub(1).map_or(*text, |stub| stubs[stub].text);
        let facts = language.extract(text.as_bytes()).map_err(|error| Some(error.to_string()));
        Arc::new(SourceFile::new((*path).to_owned(), String::new(), facts))
    })
}
