//! Files whose contents are not kept, so that any name may be in them.

use sightline_proto::graph::Problem;
use sightline_syntax::{language_of, nature};

use super::Sought;
use crate::live::Live;

/// The code files that could use what is sought. Bundles and folders of dependencies are no one's source.
pub fn not_kept(live: &Live, sought: &[Sought]) -> Vec<Problem> {
    let could_use = |path: &str| {
        let Some(world) = language_of(path).map(|language| language.semantics().world) else { return false };
        let shares_world = |one: &Sought| {
            one.node.as_ref().and_then(|node| node.file()).is_none_or(|file| file.semantics.world == world)
        };
        !nature::is_generated(path, "") && sought.iter().any(|one| world.is_empty() || one.travels || shares_world(one))
    };
    let skipped = live.vocabulary.skipped.iter().filter(|(path, reason)| *reason != "minified" && could_use(path));
    skipped.map(|(path, reason)| Problem { path: path.clone(), reason: reason.clone() }).collect()
}
