use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use sightline_catalog::{Admission, read_tree, short_name};
use sightline_proto::catalog::Manifest;
use sightline_settings::Settings;

use crate::remote::Remote;
use crate::terminal::{progress_bar, say, say_json};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The team endpoint. The token comes from SIGHTLINE_TOKEN
    #[arg(long, value_name = "URL")]
    remote: String,
    /// The source's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let folder =
            self.dir.canonicalize().with_context(|| format!("the folder {} cannot be opened", self.dir.display()))?;
        let name = self.name.unwrap_or_else(|| short_name(&folder));
        let bar = progress_bar("{bytes}/{total_bytes}")?.with_message("sending");
        let (remote, admission) = (Remote::new(&self.remote, &settings)?, Admission::from_settings(&settings)?);
        let files = read_tree(&folder.to_string_lossy(), admission, &settings.data_folder()?)?.map(|entry| entry.file);
        let manifest = Manifest { name: name.clone(), files: files.collect(), ..Manifest::default() };
        let pushed = remote.push(&folder, &manifest, admission, &bar).await;
        bar.finish_and_clear();
        let pushed = pushed?;
        let (report, revision) = (&pushed.report, pushed.report.source.as_ref().map_or(0, |source| source.revision));
        if self.json {
            say_json(&pushed)?;
        } else {
            say(format!(
                "{name}, revision {revision}: {} files, {} sent, {} skipped",
                report.files,
                pushed.uploaded,
                report.skipped.len()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
