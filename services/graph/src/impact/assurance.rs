//! Completes an answer with what the text says: the lines of the uses, the mentions, and what was not read.

use sightline_bus::checkpoint;
use sightline_proto::graph::{Mention, Reached, Symbol, UnresolvedSite};

use crate::live::Live;
use crate::mentions::{Part, Shown, Sought};
use crate::{GraphService, Result};

/// How many mentions in code are offered for a language server to settle.
const MAX_CANDIDATES: usize = 50;

fn uses_a_seed(symbol: &Symbol) -> bool {
    symbol.depth <= 1
}

impl GraphService {
    pub(super) async fn assure(
        &self,
        workspace: &str,
        live: &Live,
        reached: &mut Reached,
        sought: &[Sought],
        part: Part,
    ) -> Result<()> {
        let users = reached
            .seeds
            .iter()
            .chain(&reached.affected)
            .chain(&reached.tests)
            .chain(&reached.endpoints)
            .filter(|it| uses_a_seed(it));
        let uses = users.flat_map(|symbol| symbol.uses.iter().map(|it| (symbol.file.as_str(), it.line)));
        let findings = reached.findings.iter().map(|finding| (finding.file.as_str(), finding.line));
        let shown: Shown<'_> =
            uses.chain(findings).chain(reached.imports.iter().map(|it| (it.file.as_str(), it.line))).collect();
        let found = self.mentions(workspace, live, sought, &shown, part).await?;
        let postings = self.postings(workspace, &live.vocabulary).await?;
        let text_at = |path: &str, line: u32, word: &str| {
            let lines = postings.file(path).and_then(|file| self.kept_text(file));
            lines.map(|it| it.excerpt(line, word)).unwrap_or_default()
        };
        for symbol in [&mut reached.seeds, &mut reached.affected, &mut reached.tests]
            .into_iter()
            .flatten()
            .filter(|it| uses_a_seed(it))
        {
            checkpoint();
            let word = symbol.from.rsplit("::").next().unwrap_or_default();
            symbol.uses.iter_mut().for_each(|it| it.text = text_at(&symbol.file, it.line, word));
        }
        reached.imports.iter_mut().for_each(|import| import.text = text_at(&import.file, import.line, &import.name));

        let in_code = found.listed.iter().filter(|mention| mention.kind == "code");
        reached.unresolved_sites += found.in_code as u64;
        reached.mention_count = found.total as u64;
        let candidate = |it: &Mention| {
            Some(UnresolvedSite { id: it.within.clone()?, file: it.file.clone(), line: it.line, name: it.name.clone() })
        };
        reached.candidates = in_code.filter_map(candidate).take(MAX_CANDIDATES).collect();
        (reached.mentions, reached.counted, reached.unread) = (found.listed, Some(found.counted), found.unread);
        Ok(())
    }
}
