//! What people see: errors, tables, JSON and progress bars.

use std::io::Write;

use anyhow::Result;
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use sightline_bus::Bus;
use sightline_proto::{Caller, Status};

/// The error and its causes on one line, without gRPC's trappings.
pub fn describe(error: &anyhow::Error) -> String {
    let mut parts: Vec<String> = Vec::new();
    for cause in error.chain() {
        let text =
            cause.downcast_ref::<Status>().map_or_else(|| cause.to_string(), |status| status.message().to_owned());
        if parts.last().is_none_or(|last| !last.contains(&text)) {
            parts.push(text);
        }
    }
    parts.join(": ")
}

/// Prints a line. A reader that has gone, such as `head`, is no error.
pub fn say(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn say_json(value: &impl serde::Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?);
    Ok(())
}

pub fn say_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = std::iter::once(header.map(str::to_uppercase)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        say(cells.join("  ").trim_end());
    }
}

/// A bar on stderr, hidden when that is not a terminal.
pub fn progress_bar(counter: &str) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {counter}"))?;
    Ok(ProgressBar::no_length().with_style(style))
}

/// Runs `work` for `caller`, showing the progress that services report.
pub async fn with_progress<T>(bus: &Bus, mut caller: Caller, work: impl AsyncFnOnce(Caller) -> T) -> Result<T> {
    let mut events = bus.follow_progress(&mut caller).await?;
    let bar = progress_bar("{pos}/{len}")?;
    let mut work = std::pin::pin!(work(caller));
    let outcome = loop {
        tokio::select! {
            outcome = &mut work => break outcome,
            Some(progress) = events.next() => {
                bar.set_length(progress.total);
                bar.set_position(progress.done);
                bar.set_message(progress.message);
            }
        }
    };
    bar.finish_and_clear();
    Ok(outcome)
}
