//! `snapwire convert`.

use std::path::PathBuf;

use crate::outcome::Outcome;
use crate::terminal::{print_json, print_rows, warn_of_fault};
use crate::{demo, output};

/// Turns a Quake 3 demo into a recording, and prints the bytes of both
///
/// The player and the entities keep every bit. Config strings become the table, server commands become messages, and
/// gamestates become levels.
#[derive(clap::Args)]
pub struct Options {
    /// A demo (.dm_66 to .dm_71)
    demo: PathBuf,
    /// The recording to write
    #[arg(short, long, value_name = "RECORDING")]
    output: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Outcome {
    output::check(&options.output, &[&options.demo])?;
    let draft = output::Draft::beside(&options.output);
    let comparison = demo::convert(&options.demo, &draft.path)?;
    draft.publish()?;
    warn_of_fault(&options.demo, comparison.tally.fault().as_deref());
    let mut out = std::io::stdout();
    Ok(if options.json {
        print_json(&mut out, &comparison.json())
    } else {
        print_rows(&mut out, &comparison.rows())
    }?)
}
