//! Asks a language server where unresolved calls go.

use sightline_proto::graph::{Reached, UnresolvedSite};
use sightline_proto::lsp::{self, NavigateRequest, Target};
use sightline_proto::{Caller, Scope};

use crate::{InsightService, Result};

#[derive(Default)]
pub struct Verdicts {
    /// They call a seed.
    pub confirmed: Vec<UnresolvedSite>,
    /// They call something else.
    pub ruled_out: Vec<UnresolvedSite>,
    pub problem: Option<String>,
}

impl InsightService {
    pub async fn verify(&self, caller: &Caller, source: &str, reached: &Reached) -> Result<Verdicts> {
        caller.require(Scope::Execute)?;
        let channel = self.bus.channel(caller);
        let mut server = lsp::client(if caller.local { channel.at(self.bus.instance()) } else { channel });
        let mut verdicts = Verdicts::default();
        for site in &reached.candidates {
            let target = Target {
                source_name: source.to_owned(),
                file_path: site.file.clone(),
                line: site.line,
                symbol: site.name.clone(),
                ..Target::default()
            };
            let locations =
                match server.navigate(NavigateRequest { target: Some(target), kind: "definition".to_owned() }).await {
                    Ok(answer) => answer.into_inner().locations,
                    Err(error) => {
                        return Ok(Verdicts {
                            problem: Some(format!("verifying stopped at {}: {}", site.file, error.message())),
                            ..verdicts
                        });
                    }
                };
            let in_seed = |location: &lsp::Location| {
                reached
                    .seeds
                    .iter()
                    .any(|seed| seed.file == location.file && (seed.line..=seed.line_end).contains(&location.line))
            };
            // A parameter or a variable is no answer: it may hold the seed.
            let is_elsewhere =
                |location: &lsp::Location| location.external || location.text.contains(&format!("{}(", site.name));
            if locations.iter().any(in_seed) {
                verdicts.confirmed.push(site.clone());
            } else if !locations.is_empty() && locations.iter().all(is_elsewhere) {
                verdicts.ruled_out.push(site.clone());
            }
        }
        Ok(verdicts)
    }
}
