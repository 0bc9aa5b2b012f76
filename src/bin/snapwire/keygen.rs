//! `snapwire keygen`.

use std::io::Write;
use std::path::PathBuf;

use snapwire::ServerKey;

use crate::outcome::Outcome;
use crate::terminal::{hex, print_json};

/// Makes a server's key, and prints the public key that clients pin
#[derive(clap::Args)]
pub struct Options {
    /// The new file for the secret key; an existing one is never replaced
    file: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Outcome {
    let key = ServerKey::generate()?;
    key.save(&options.file)?;
    let public = hex(key.public());
    match options.json {
        true => print_json(&mut std::io::stdout(), &serde_json::json!({ "public_key": public }))?,
        false => writeln!(std::io::stdout(), "{public}")?,
    }
    Ok(())
}
