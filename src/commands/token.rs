use std::process::ExitCode;

use anyhow::Result;
use sightline_proto::Scope;
use sightline_proto::catalog::{CreateTokenRequest, Token};
use sightline_settings::Settings;

use super::Team;
use crate::terminal::{say, say_json, say_table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    team: Team,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print its secret, which is shown only this once
    Create {
        name: String,
        /// Comma-separated: read, write, review, call, execute, admin
        #[arg(long, value_delimiter = ',', default_value = "read")]
        scopes: Vec<String>,
        /// How long it lasts, such as 90d, 12h, 30m or 45s [default: until revoked]
        #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
        expires_in: Option<u64>,
        /// Give it every scope, in every workspace
        #[arg(long)]
        operator: bool,
    },
    /// List tokens, without their secrets
    List,
    /// End a token, by name or id
    Revoke { name: String },
}

fn parse_seconds(text: &str) -> Result<u64, String> {
    let units = [("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)];
    let seconds =
        units.iter().find_map(|(unit, seconds)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(*seconds));
    seconds.ok_or_else(|| "write a number and d, h, m or s".to_owned())
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        self.team
            .administer(&settings, async |admin| {
                match self.action {
                    Action::Create { name, scopes, expires_in, operator } => {
                        let scopes = if operator { Scope::GRANTABLE.map(Scope::name).to_vec() } else { scopes };
                        let request = CreateTokenRequest { name, scopes, expires_in_seconds: expires_in, operator };
                        let made = admin.create_token(request).await?;
                        if self.json { say_json(&made)? } else { say(made.secret) }
                    }
                    Action::List => {
                        let tokens = admin.list_tokens().await?;
                        if self.json {
                            say_json(&tokens)?
                        } else {
                            say_table(["name", "scopes", "created", "ends"], tokens.into_iter().map(row))
                        }
                    }
                    Action::Revoke { name } => admin.revoke_token(name).await?,
                }
                Ok(ExitCode::SUCCESS)
            })
            .await
    }
}

fn row(token: Token) -> [String; 4] {
    let end = token.revoked_at.map(|time| format!("revoked {time}")).or(token.expires_at);
    let scopes = if token.operator { "operator".to_owned() } else { token.scopes.join(",") };
    [token.name, scopes, token.created_at, end.unwrap_or_else(|| "never".to_owned())]
}
