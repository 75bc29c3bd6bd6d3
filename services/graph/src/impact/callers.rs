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
        let route = index.contracts.endpoints.get(&served.key).and_then(|routes| routes.first());
        return Some(format!("a framework calls it for {}", route.map_or(&*served.name, String::as_str)));
    }
    if let Some(convention) = file.rules().convention(&file.path, facts, *id) {
        return Some(convention.to_owned());
    }
    let is_inert = |path: &&str| INERT.split(' ').any(|inert| path.rsplit('.').next() == Some(inert));
    if let Some(decorator) = facts.text(def.decorators).split_whitespace().find(|path| !is_inert(path)) {
        return Some(format!("a framework may use it, as it is marked {decorator}"));
    }
    let neighbours = |side, kind| {
        view.sites(node.key, side).filter(move |site| site.kind == kind).filter_map(|site| view.graph.node(site.other))
    };
    let is_unused = view.sites(node.key, Side::In).all(|site| site.kind == EdgeKind::Contains);
    let in_library_class = neighbours(Side::In, EdgeKind::Contains)
        .any(|class| class.role() == Role::Class && index.extends_library(class));
    (in_library_class && (is_unused || says_override(node)) || overrides_library(index, view, node))
        .then(|| "its class inherits from a library's, which may use it".to_owned())
}

fn says_override(node: &Node) -> bool {
    let Some((file, def)) = node.file().zip(node.def()) else { return false };
    file.facts.text(def.decorators).to_lowercase().contains("override")
        || file.facts.text(def.signature).contains("override ")
}

/// Whether a call through a library's type may run the method: it says that it overrides one, and no type of the source
/// has it; or it is inherited by a class that implements a library's interface.
pub fn overrides_library(index: &Index, view: View<'_>, method: &Node) -> bool {
    let neighbours = |node: &Node, side, kind| {
        view.sites(node.key, side).filter(move |site| site.kind == kind).filter_map(|site| view.graph.node(site.other))
    };
    let lends = |class: &Node| {
        !index.extends_library(class)
            && neighbours(class, Side::In, EdgeKind::Inherits).any(|heir| index.extends_library(heir))
    };
    method.role() == Role::Function
        && neighbours(method, Side::Out, EdgeKind::Overrides).next().is_none()
        && (says_override(method) || neighbours(method, Side::In, EdgeKind::Contains).any(lends))
}
