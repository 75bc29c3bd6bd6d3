use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> ExitCode {
        // The generator panics if its writer fails, as stdout does when a reader leaves early.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "sightline", &mut script);
        say(String::from_utf8_lossy(&script).trim_end());
        ExitCode::SUCCESS
    }
}
