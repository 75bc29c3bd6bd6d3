//! Evaluates what a file's terms are about: text, routers, and the types that a `.proto` file generates.

mod remote;
mod routers;
mod texts;

pub use remote::Remote;
use serde::{Deserialize, Serialize};
use sightline_syntax::facts::Party;

use super::Key;
use crate::model::NodeKey;

/// What one file says of a contract. [`Contracts`](crate::contracts::Contracts) joins those of all files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Claim {
    Route {
        endpoint: NodeKey,
        line: u32,
        method: String,
        place: Place,
        name: String,
    },
    /// With an `endpoint`, that one is no endpoint after all if `child` has routes.
    Mount {
        place: Place,
        child: Key,
        replaces: bool,
        endpoint: Option<NodeKey>,
    },
    /// `guard` runs before the routes at `place`, or before all if there is none. It is no guard but a router if one of
    /// `unless` has routes.
    Guard {
        place: Option<Place>,
        guard: NodeKey,
        line: u32,
        unless: Vec<Key>,
    },
    Party {
        from: NodeKey,
        line: u32,
        party: Party,
        id: String,
    },
}

/// A path on a router.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub router: Option<Key>,
    /// The prefix that the router was made with.
    pub own: String,
    pub below: Vec<String>,
}

impl Place {
    pub fn then(&self, part: &str) -> Place {
        let below = self.below.iter().cloned().chain([part.to_owned()]).filter(|part| !part.is_empty());
        Place { below: below.collect(), ..self.clone() }
    }
}
