//! The `snapwire` command.

mod arguments;
mod bots;
mod coding;
mod convert;
mod demo;
mod inspect;
mod keygen;
mod outcome;
mod output;
mod relay;
mod report;
mod status;
mod terminal;
mod train;
mod value;

use std::process::ExitCode;

use clap::Parser;

/// Looks into snapwire's recordings and servers, and Quake 3's demos.
///
/// The exit code is 0 on success, 1 on failure and 2 for wrong usage. Of a file that is cut or damaged, each command
/// uses what is whole, warns with the place and exits with 0.
#[derive(Parser)]
#[command(name = "snapwire", version)]
enum Command {
    Inspect(inspect::Options),
    Status(status::Options),
    Bots(bots::Options),
    Relay(relay::Options),
    Keygen(keygen::Options),
    Report(report::Options),
    Train(train::Options),
    Convert(convert::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Inspect(options) => inspect::run(&options),
        Command::Status(options) => status::run(&options),
        Command::Bots(options) => bots::run(&options),
        Command::Relay(options) => relay::run(&options),
        Command::Keygen(options) => keygen::run(&options),
        Command::Report(options) => report::run(&options),
        Command::Train(options) => train::run(&options),
        Command::Convert(options) => convert::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // As in `snapwire inspect file | head`.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::warn(&error.to_string());
            ExitCode::FAILURE
        }
    }
}
