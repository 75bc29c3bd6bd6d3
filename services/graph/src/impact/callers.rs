//! How code outside the source comes to call a definition.

use sightline_syntax::facts::{EdgeKind, Role};

use crate::index::Index;
use crate::model::{Node, Origin, Side, View};

/// Decorators and annotations that hand what they mark to no one.
const INERT: &str = "Deprecated FunctionalInterface NonNull NotNull Nullable Obsolete Override SafeVarargs SuppressWarnings \
    abstractmethod allow cache cached_property cfg classmethod contextmanager dataclass deprecated derive doc final inline \
    lru_cache must_use override property setter staticmethod total_ordering wraps";

/// None if nothing but the source's own code is known to.
pub fn called_by(index: &Index, view: View<'_>, node: &Node) -> Option<String> {
    let Origin::Source(file, id) = &node.origin else { return None };
    let (facts, def) = (&file.facts, file.facts.def(*id));
    if node.is_test() {
        return Some("a test runner calls it".to_owned());
    }
    let served = view
        .sites(node.key, Side::Out)
        .filter(|site| site.kind == EdgeKind::Handles)
        .filter_map(|site| view.graph.node(site.other));
    if let Some(served) = served.min_by_key(|served| &served.id) {
        return Some(format!("a framework calls it for {}", served.name));
    }
    if let Some(convention) = file.rules().convention(&file.path, facts, *id) {
        return Some(convention.to_owned());
    }
    let is_inert = |path: &&str| INERT.split(' ').any(|inert| path.rsplit('.').next() == Some(inert));
    if let Some(decorator) = facts.text(def.decorators).split_whitespace().find(|path| !is_inert(path)) {
        return Some(format!("a framework may call it, as it is marked {decorator}"));
    }
    let neighbours = |side, kind| {
        view.sites(node.key, side).filter(move |site| site.kind == kind).filter_map(|site| view.graph.node(site.other))
    };
    let is_unused = view.sites(node.key, Side::In).all(|site| site.kind == EdgeKind::Contains);
    let says_override = facts.text(def.decorators).to_lowercase().contains("override")
        || facts.text(def.signature).contains("override ");
    let in_library_class = neighbours(Side::In, EdgeKind::Contains)
        .any(|class| class.role() == Role::Class && index.extends_library(class));
    (in_library_class && (is_unused || says_override)
        || says_override && neighbours(Side::Out, EdgeKind::Overrides).next().is_none())
    .then(|| "its class inherits from a library's, which may use it".to_owned())
}
