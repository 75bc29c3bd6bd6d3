//! Seeds from both sides of changed files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use sightline_proto::catalog::FileChange;
use sightline_proto::graph::Symbol;
use sightline_syntax::facts::{DefId, Expr, NodeKind, Role, ScopeId};
use sightline_syntax::{Facts, language_of};

use super::layout::{Word, statements, words};
use super::report::symbol;
use super::seeds::seed;
use super::walk::{Standing, Step, Walk, verb};
use crate::index::in_parallel;
use crate::link::{Key, Project, SourceFile, link};
use crate::model::{Node, NodeKey, Resolution};

const IMPORT_WORDS: [&str; 5] = ["import", "from", "using", "use", "package"];

/// One side of a changed file.
struct Side {
    file: Arc<SourceFile>,
    text: String,
}

impl Side {
    fn new(path: &str, bytes: Option<Vec<u8>>) -> Option<Side> {
        let (language, bytes) = language_of(path).zip(bytes)?;
        let file = SourceFile::new(
            path.to_owned(),
            String::new(),
            language.extract(&bytes).map_err(|error| Some(error.to_string())),
        );
        Some(Side { file: Arc::new(file), text: language.text(&bytes).into_owned() })
    }

    /// Each definition's own words, without those of the definitions inside it, by the part of its id after the path.
    fn definitions(&self) -> BTreeMap<&str, (DefId, Vec<Word<'_>>)> {
        let facts = &self.file.facts;
        let is_listed =
            |def: &DefId| facts.def(*def).role != Role::Resource && !facts.text(facts.def(*def).name).starts_with('<');
        let mut owners = vec![DefId::default(); self.text.lines().count() + 2];
        for def in facts.def_ids().skip(1).filter(is_listed) {
            // Decorators stand above the first line.
            let (first, last) = facts.def(def).lines;
            let first = facts.sites_of(def).iter().map(|site| site.line).fold(first, u32::min);
            owners.iter_mut().take(last as usize + 1).skip(first as usize).for_each(|owner| *owner = def);
        }
        let id = |def: DefId| facts.text(facts.def(def).id);
        let mut all: BTreeMap<&str, (DefId, Vec<Word<'_>>)> =
            facts.def_ids().filter(is_listed).map(|def| (id(def), (def, Vec::new()))).collect();
        for word in words(&self.text, self.file.language.map_or("", |language| language.name())) {
            all.entry(id(owners.get(word.0 as usize).copied().unwrap_or_default())).or_default().1.push(word);
        }
        all
    }
}

fn differ(a: &[Word<'_>], b: &[Word<'_>]) -> bool {
    !a.iter().map(|(_, word)| word).eq(b.iter().map(|(_, word)| word))
}

impl<'a> Walk<'a> {
    pub fn seed_changes(&mut self, changes: Vec<FileChange>) {
        let sides = in_parallel(changes, |FileChange { path, before, after }| {
            (Side::new(&path, before), Side::new(&path, after))
        });
        let mut removed = FxHashSet::default();
        for (before, after) in &sides {
            let [old, new] = [before, after].map(|side| side.as_ref().map(Side::definitions).unwrap_or_default());
            if let Some(before) = before {
                for (def, _) in old.iter().filter(|(id, _)| !new.contains_key(*id)).map(|(_, def)| def) {
                    removed.insert(before.file.node(*def));
                    self.seed_definition(before, *def, "removed");
                }
            }
            let Some(after) = after else { continue };
            self.warnings.extend(after.file.problem.iter().map(|problem| format!("{}: {problem}", after.file.path)));
            for (id, (def, own)) in &new {
                match old.get(id) {
                    None => self.seed_definition(after, *def, "added"),
                    Some((_, former)) if differ(former, own) && *def == DefId::default() => {
                        self.seed_top_level(after, &new, former)
                    }
                    Some((_, former)) if differ(former, own) => self.seed_definition(after, *def, "changed"),
                    Some(_) => {}
                }
            }
        }
        for (before, after) in &sides {
            self.seed_schema(before.as_ref().map(|side| &side.file.facts), after.as_ref().map(|side| &side.file.facts));
        }
        removed.retain(|node| self.view.graph.node(*node).is_none());
        if !removed.is_empty() {
            self.seed_former_dependents(&sides, &removed);
        }
    }

    fn seed_definition(&mut self, side: &Side, def: DefId, how: &'static str) {
        let node = Node::defined(&side.file, def);
        if self.view.graph.node(node.key).is_some() {
            self.push(node.key, seed(how));
        } else {
            self.absent_seeds.push(Symbol {
                via: how.to_owned(),
                mentions: vec![node.id.to_string(), node.name.to_string()],
                ..symbol(&node)
            });
        }
    }

    /// Variables and imports are no nodes, so the definitions that mention a changed one count as changed.
    fn seed_top_level(
        &mut self,
        after: &Side,
        definitions: &BTreeMap<&str, (DefId, Vec<Word<'_>>)>,
        former: &[Word<'_>],
    ) {
        let facts = &after.file.facts;
        let [old, new] =
            [former, &definitions[""].1].map(|words| statements(words).into_iter().collect::<BTreeSet<_>>());
        let is_variable = |name: &&&str| {
            facts
                .bindings(ScopeId::default(), name)
                .iter()
                .any(|binding| !matches!(facts.expr(binding.value), Expr::Def(_)))
        };
        let is_import = |statement: &Vec<&str>| statement.first().is_some_and(|first| IMPORT_WORDS.contains(first));
        let mut names = FxHashSet::<&str>::default();
        for statement in new.difference(&old) {
            if is_import(statement) {
                let module = &statement[..statement.iter().position(|word| *word == "import").unwrap_or(0)];
                let was_imported = |name: &&str| {
                    old.iter().any(|before| before.starts_with(module) && before.contains(name) && is_import(before))
                };
                names.extend(statement.iter().filter(is_variable).filter(|name| !was_imported(name)).copied());
            } else {
                names.extend(statement.iter().find(is_variable).copied());
            }
        }
        if !old.symmetric_difference(&new).all(is_import) {
            self.seed_definition(after, DefId::default(), "changed");
        }
        for (def, _) in definitions
            .values()
            .filter(|(def, own)| *def != DefId::default() && own.iter().any(|(_, word)| names.contains(word)))
        {
            self.seed_definition(after, *def, "uses a changed variable or import");
        }
    }

    fn seed_schema(&mut self, before: Option<&Facts>, after: Option<&Facts>) {
        let [old, new] = [before, after].map(|facts| {
            facts.into_iter().flat_map(Facts::schema_changes).map(|(change, _)| change).collect::<Vec<_>>()
        });
        for change in
            new.iter().filter(|change| !old.contains(change)).chain(old.iter().filter(|change| !new.contains(change)))
        {
            self.seed_datum(change.subject(), seed("changed"));
        }
        // A statement whose names stay the same may still change a column's type, or a view's query.
        let declares = |facts: &Facts| {
            facts.defs.iter().all(|def| def.role != Role::Function)
                && facts.defs.iter().any(|def| matches!(def.kind, NodeKind::Table | NodeKind::View))
        };
        if let Some(facts) = after
            .filter(|facts| old == new && declares(facts) && before.is_some_and(|before| before.touches().count() > 0))
        {
            let tables =
                facts.schema_changes().map(|(change, _)| change).filter(|change| change.subject().column.is_none());
            tables.for_each(|change| self.seed_datum(change.subject(), seed("may have changed")));
        }
    }

    /// Nothing leads to a node that has gone, so the files around it are linked once more as they were before.
    fn seed_former_dependents(&mut self, sides: &[(Option<Side>, Option<Side>)], removed: &FxHashSet<NodeKey>) {
        let changed: FxHashSet<&str> = sides
            .iter()
            .flat_map(|(before, after)| before.iter().chain(after))
            .map(|side| side.file.path.as_str())
            .collect();
        let mut project = Project::default();
        let former: Vec<_> = sides.iter().filter_map(|(before, _)| before.as_ref()).map(|side| &side.file).collect();
        let upset: FxHashSet<Key> = former.iter().flat_map(|file| self.upset_by(file)).collect();
        let mut to_link: Vec<_> = former.iter().map(|file| project.insert(Arc::clone(file))).collect();
        for (_, file) in self.index.project.files().filter(|(_, file)| !changed.contains(file.path.as_str())) {
            let id = project.insert(file.clone());
            let dependencies = self.index.linked.get(&file.path).map_or(&[][..], |linked| &linked.links.dependencies);
            to_link.extend(dependencies.iter().any(|key| upset.contains(key)).then_some(id));
        }
        let ids: BTreeMap<NodeKey, String> = former
            .iter()
            .flat_map(|file| file.facts.def_ids().map(|def| (file.node(def), file.facts.node_id(&file.path, def))))
            .collect();
        for edge in in_parallel(to_link, |file| link(&project, file).edges).into_iter().flatten() {
            if let Some(verb) =
                verb(edge.kind).filter(|_| removed.contains(&edge.to) && edge.resolution != Resolution::Argument)
            {
                self.push(
                    edge.from,
                    Step { depth: 1, standing: Standing::Reached, verb, from: ids[&edge.to].clone().into() },
                );
            }
        }
    }

    /// What would change for other files if `former` came back.
    fn upset_by(&self, former: &SourceFile) -> Vec<Key> {
        let now = self.index.project.find(&former.path).map_or(&[][..], |file| &self.index.project.get(file).offers);
        former.offers.iter().filter(|key| !now.contains(key)).copied().chain([Key::content(&former.path)]).collect()
    }
}
