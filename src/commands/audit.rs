use std::process::ExitCode;

use anyhow::Result;
use sightline_proto::catalog::{AuditEntry, AuditQuery};
use sightline_settings::Settings;

use super::Team;
use crate::terminal::{say_json, say_table};

#[derive(clap::Args)]
pub struct Args {
    /// How many entries to show
    #[arg(long, default_value_t = 100)]
    limit: u32,
    /// Only entries older than this RFC 3339 time
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    #[command(flatten)]
    team: Team,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let query = AuditQuery { limit: self.limit, before: self.before.unwrap_or_default() };
        let entries = self.team.administer(&settings, async |admin| admin.list_audit(query).await).await?;
        if self.json {
            say_json(&entries)?;
        } else {
            // A caller chooses the target, and must not be able to steer the terminal with it.
            let row = |AuditEntry { at, subject, action, target, outcome }| {
                [at, subject, action, target, outcome].map(|text| text.replace(char::is_control, " "))
            };
            say_table(["time", "who", "action", "target", "outcome"], entries.into_iter().map(row));
        }
        Ok(ExitCode::SUCCESS)
    }
}
