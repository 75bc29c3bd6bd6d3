//! Writes the reference pages of `docs/` from the declarations that the program itself uses.

use std::process::ExitCode;

use anyhow::Result;
use sightline_bus::Bus;
use sightline_gateway::Gateway;
use sightline_gateway::tool::Parameter;
use sightline_settings::Settings;

use crate::roles::known_settings;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["tools", "settings"])]
    page: String,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let title = if self.page == "tools" { "Tools" } else { "Settings" };
        say(format!("# {title}\n\n<!-- Made by `sightline reference {}`. -->\n", self.page));
        if self.page == "tools" {
            tools()?
        } else {
            settings()
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

fn settings() {
    say("A flag beats a variable, and a variable beats `sightline.toml` in the user's config folder or at `--config`.");
    say("In the file, a key may be written in lower case and without `SIGHTLINE_`.\n");
    say("| Variable | Default | Meaning |\n|---|---|---|");
    for setting in known_settings() {
        say(format!(
            "| `{}` | {} | {} |",
            setting.name,
            setting.default.map(|value| format!("`{value}`")).unwrap_or_default(),
            cell(setting.about)
        ));
    }
}

fn tools() -> Result<()> {
    say("Choose toolsets with `--toolsets` or `?toolsets=`. All but `knowledge-advanced` are on by default. `lean` is");
    say(
        "`explore`, `impact`, `search`, `read_file` and `get_diagnostics`. A failure has `isError`, a code and a cause.",
    );
    let gateway = Gateway::new(&Bus::in_process(), &Settings::default())?;
    for toolset in gateway.tools.chunk_by(|a, b| a.toolset == b.toolset) {
        say(format!("\n## Toolset `{}`", toolset[0].toolset));
        for tool in toolset {
            say(format!("\n### `{}`\n\n{}", tool.name, tool.description));
            if !tool.parameters.is_empty() {
                say("\n| Argument | Type | Default | Meaning |\n|---|---|---|---|");
            }
            tool.parameters.iter().map(row).for_each(say);
        }
    }
    Ok(())
}

fn row(parameter: &Parameter) -> String {
    let default = parameter
        .default
        .as_ref()
        .map(|value| format!("`{value}`"))
        .or(parameter.required.then(|| "required".to_owned()));
    let choices: String = parameter.choices.iter().map(|choice| format!(" `{choice}`")).collect();
    format!(
        "| `{}` | {} | {} | {}{choices} |",
        parameter.name,
        parameter.kind.name(),
        default.unwrap_or_default(),
        cell(&parameter.description)
    )
}
