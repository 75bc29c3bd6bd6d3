//! The `sightline` command.

mod admin;
mod commands;
mod relay;
mod remote;
mod roles;
mod sarif;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use sightline_settings::Settings;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tells a coding agent what a change will touch and what the team already knows.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Settings file [default: sightline.toml in the user's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("sightline: {}", terminal::describe(&error));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    // Dependencies may enable several providers, and rustls then picks none.
    #[expect(deprecated, reason = "ring builds in seconds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let settings = Settings::load(cli.config.as_deref(), &roles::known_settings())?;
    // Parsers and the linker recurse; their depth limits assume a stack of this size.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let outcome = runtime.block_on(async {
        let _telemetry = sightline_telemetry::start(&settings, cli.command.log_level())?;
        cli.command.run(settings).await
    });
    // A blocked read of stdin, or a parse that nobody awaits, must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(50));
    outcome
}
