//! ERB's templates, what renders them, and the helpers that they see.

use super::{State, declarations, option, word};
use crate::facts::{DefId, NodeKind, ScopeId, below, snake_case};
use crate::tree::{Node, blank};
use crate::walk::Walker;

const KEY: &str = "rails view:";
/// The namespace of the methods of all modules that are called `…Helper`.
const HELPERS: &str = "<helpers>";

/// `app/views/stories/_form.html.erb` is `stories/form`, and `form` to its neighbours.
pub fn keys(path: &str) -> Vec<String> {
    let Some((folder, file)) = below(path, "views").next().and_then(|rest| rest.rsplit_once('/')) else {
        return Vec::new();
    };
    let name = file.split('.').next().unwrap_or(file);
    let partial = name.strip_prefix('_');
    let whole = [KEY, folder, "/", partial.unwrap_or(name)].concat();
    [whole].into_iter().chain(partial.map(|name| [KEY, name].concat())).collect()
}

/// Leaves the code between `<%` and `%>`, each piece as a statement.
pub fn mask(source: &str) -> Option<Vec<u8>> {
    let (mut masked, mut at) = (source.as_bytes().to_vec(), 0);
    while let Some(open) = source[at..].find("<%").map(|found| at + found) {
        let close = source[open + 2..].find("%>").map_or(source.len(), |found| open + 2 + found);
        let code = source[open + 2..close].trim_start_matches(['=', '-']);
        let is_code = !source[open + 2..].starts_with(['#', '%']) && !code.trim_start().starts_with('#')
            || code.trim().contains('\n') && !source[open + 2..].starts_with('#');
        blank(&mut masked, at..if is_code { close - code.len() } else { close });
        at = (close + 2).min(source.len());
        blank(&mut masked, close - usize::from(code.ends_with('-'))..at);
        // A comment would run on into the tags that follow on its line.
        if let Some(comment) = code
            .rsplit('\n')
            .next()
            .and_then(|last| last.rsplit_once(" # "))
            .filter(|(_, it)| !it.contains(['"', '\'']))
        {
            blank(&mut masked, close - comment.1.len() - 2..close);
        }
        masked.get_mut(close).filter(|_| is_code).into_iter().for_each(|end| *end = b';');
    }
    blank(&mut masked, at..source.len());
    Some(masked)
}

pub fn file(walker: &mut Walker, root: Node) {
    walker.owner().kind = NodeKind::Template;
    let helpers = walker.module(HELPERS);
    walker.facts.wildcard(ScopeId::default(), helpers);
    declarations::file(walker, root);
}

pub fn offer_helpers(walker: &mut Walker, module: &str, members: ScopeId) {
    if module.ends_with("Helper") {
        walker.facts.package(HELPERS, members);
    }
}

/// The folder of the views of the controller or the mailer that is being walked.
fn own_folder(walker: &mut Walker) -> Option<String> {
    let class = walker.state::<State>().nesting.split(' ').next()?;
    let path = class.strip_suffix("Controller").or(class.ends_with("Mailer").then_some(class))?;
    Some(path.split('.').map(snake_case).collect::<Vec<_>>().join("/"))
}

/// An action renders the view of its own name, if there is one.
pub fn render_implicitly(walker: &mut Walker, action: DefId) -> Option<()> {
    let name = [&own_folder(walker)?, "/", walker.facts.facts().name(action)].concat();
    let (name, line) = (walker.facts.literal(&name), walker.def(action).lines.0);
    walker.facts.renders(action, line, KEY, name);
    Some(())
}

/// `render "form"`, `render :edit` and `render partial: "stories/list"`.
pub fn call(walker: &mut Walker, node: Node, verb: &str) -> Option<()> {
    if !matches!(verb, "render" | "render_to_string" | "partial!") {
        return None;
    }
    let keyed = ["partial", "template", "action"].into_iter().find_map(|key| option(node, key));
    let name = word(keyed.or(node.inside("arguments").next())?)?;
    let name = match own_folder(walker).filter(|_| !name.contains('/')) {
        Some(folder) => walker.facts.literal(&[&folder, "/", name].concat()),
        None => walker.facts.literal(name),
    };
    walker.facts.renders(walker.here.owner, node.line(), KEY, name);
    Some(())
}
