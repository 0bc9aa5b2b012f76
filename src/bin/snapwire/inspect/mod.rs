//! `snapwire inspect`.
//!
//! Owns the listing of a file. In comes a recording or a demo, which an `ItemSource` turns into items and a summary.
//! Out goes text, JSON or CSV from `print`, which knows nothing of the file's format.

mod demo;
mod item;
mod print;
mod recording;

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use indicatif::ProgressBar;

use crate::outcome::Outcome;
use crate::terminal::{progress, warn_of_fault};
use item::ItemSource;
use print::Format;

/// Sums up a recording or a Quake 3 demo, or lists all that changes in it
#[derive(clap::Args)]
pub struct Options {
    /// A server's or a client's recording, or a demo (.dm_66 to .dm_71)
    file: PathBuf,
    /// Lists each snapshot's changed fields, with effects, messages and table values, before the summary
    #[arg(long)]
    changes: bool,
    /// Prints JSON, one object a line
    #[arg(long)]
    json: bool,
    /// Prints the changes as CSV, one value a row, with no summary
    #[arg(long, requires = "changes", conflicts_with = "json")]
    csv: bool,
}

pub fn run(options: &Options) -> Outcome {
    let format = match (options.json, options.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Text,
    };
    let mut reader: Box<dyn ItemSource> = match crate::demo::is_named(&options.file) {
        true => Box::new(demo::DemoSource::open(&options.file, options.changes)?),
        false => Box::new(recording::RecordingSource::open(&options.file, options.changes)?),
    };
    // A bar would tear the lines that scroll by.
    let bar = if options.changes { ProgressBar::hidden() } else { progress("Reading", reader.progress().1) };
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut items = Vec::new();
    format.begin(&mut out)?;
    let mut more = true;
    while more {
        more = reader.read(&mut items)?;
        for item in items.drain(..) {
            if options.changes {
                format.item(&mut out, &item)?;
            }
        }
        bar.set_position(reader.progress().0);
    }
    bar.finish_and_clear();
    let summary = reader.finish()?;
    format.summary(&mut out, &summary)?;
    out.flush()?;
    warn_of_fault(&options.file, summary.fault.as_deref());
    Ok(())
}
