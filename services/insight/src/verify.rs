//! Asks a language server what the mentions in code mean.

use sightline_proto::graph::{self, ReachRequest, Reached, UnresolvedSite};
use sightline_proto::lsp::{self, NavigateRequest, Target};
use sightline_proto::{Caller, Scope};

use crate::{InsightService, Result};

#[derive(Default)]
struct Verdicts {
    /// They mean a seed.
    confirmed: Vec<UnresolvedSite>,
    /// They mean something else.
    ruled_out: Vec<UnresolvedSite>,
    problem: Option<String>,
}

impl InsightService {
    pub async fn reach_verified(&self, caller: &Caller, source: &str, question: ReachRequest) -> Result<Reached> {
        let mut graph = graph::client(self.bus.channel(caller));
        let first = graph.reach(question.clone()).await?.into_inner();
        let Verdicts { confirmed, ruled_out, problem } = self.verify(caller, source, &first).await?;
        let mut reached = match confirmed.is_empty() {
            true => first,
            false => graph.reach(ReachRequest { confirmed, ..question }).await?.into_inner(),
        };
        let before = reached.mentions.len();
        reached.mentions.retain(|it| !ruled_out.iter().any(|site| site.file == it.file && site.line == it.line));
        reached.candidates.retain(|site| !ruled_out.contains(site));
        let settled = (before - reached.mentions.len()) as u64;
        reached.unresolved_sites = reached.unresolved_sites.saturating_sub(settled);
        reached.mention_count = reached.mention_count.saturating_sub(settled);
        reached.basis.get_or_insert_default().warnings.extend(problem);
        Ok(reached)
    }

    async fn verify(&self, caller: &Caller, source: &str, reached: &Reached) -> Result<Verdicts> {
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
            // A parameter or a variable is no answer for a function: it may hold the seed.
            let is_function = reached.seeds.iter().any(|seed| seed.name == site.name && seed.r#type == "FUNCTION");
            let is_elsewhere = |location: &lsp::Location| {
                location.external || !is_function || location.text.contains(&format!("{}(", site.name))
            };
            if locations.iter().any(in_seed) {
                verdicts.confirmed.push(site.clone());
            } else if !locations.is_empty() && locations.iter().all(is_elsewhere) {
                verdicts.ruled_out.push(site.clone());
            }
        }
        Ok(verdicts)
    }
}
