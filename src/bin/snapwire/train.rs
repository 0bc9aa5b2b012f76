//! `snapwire train`.

use std::io::Write;
use std::path::PathBuf;

use indicatif::ProgressBar;
use snapwire::{ServerConfig, Type};

use crate::coding::footage::{self, Footage, MatchEncoder};
use crate::outcome::Outcome;
use crate::output;
use crate::terminal::{print_json, progress, warn_of_fault};

/// A server rests after about so many samples, and takes so many a second at most.
const SAMPLES: usize = 96_000;
const SAMPLES_A_SECOND: f64 = 12_000.0;
/// Longer input is learnt from excerpts of so many ticks, so that all of it counts and not only its start.
const EXCERPT: usize = 60;
/// Shorter input is repeated, since a server trains only when it has enough samples.
const PASSES: usize = 4;
/// Fewer would be learnt by heart, and show a saving that no other match has.
const LEAST_SAMPLES: usize = 2500;

/// Learns a model from recordings, for a server to start with
///
/// Prints the bytes of the recordings' snapshots with the built-in code tables and with the model.
#[derive(clap::Args)]
pub struct Options {
    /// Recordings of one schema, by clients or servers
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The model to write, for the `model` of a server's config
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Outcome {
    let files = &options.files;
    output::check(&options.output, files)?;
    let mut config = common_config(files)?;
    let mut samples = 0;
    let mut faults = Vec::new();
    let most_in_a_tick = (SAMPLES_A_SECOND / config.tick_rate) as usize;
    let bar = progress("reading", files.len() as u64);
    let mut ticks = 0;
    for file in bar.wrap_iter(files.iter()) {
        let mut footage = Footage::new(footage::open(file)?)?;
        while let Some(tick) = footage.next_tick()? {
            ticks += 1;
            samples += tick.changes.len().min(most_in_a_tick);
            config.max_entities =
                tick.changes.keys().fold(config.max_entities, |most, entity| most.max(entity + 1));
        }
        let fault = footage::fault(&footage.client)?;
        bar.suspend(|| warn_of_fault(file, fault.as_deref()));
        faults.extend(fault.map(|fault| format!("{}: {fault}", file.display())));
    }
    drop(bar);

    if samples < LEAST_SAMPLES {
        return Err(format!(
            "too little to learn from: {samples} of at least {LEAST_SAMPLES} changed states"
        )
        .into());
    }

    let stride = samples.div_ceil(SAMPLES).max(1);
    // One pass more than the samples need, for the ticks that the training itself takes.
    let passes = (SAMPLES.div_ceil((samples / stride).max(1)) + 1).min(PASSES);
    let bar = progress("training", ticks * (passes as u64 + 2));
    let mut learner = MatchEncoder::new(config.clone())?;
    for pass in 0..passes {
        play(&mut learner, files, stride, pass, &bar)?;
    }
    let model = learner.pair.server.save_model();

    config.learns = false;
    let measure = |model| -> Outcome<u64> {
        let mut config = config.clone();
        config.model = model;
        let mut encoder = MatchEncoder::new(config)?;
        play(&mut encoder, files, 1, 0, &bar)?;
        encoder.snapshot_bytes()
    };
    let before = measure(None)?;
    let after = measure(Some(model.clone()))?;
    drop(bar);
    if after >= before {
        return Err(format!("no model was written: {ticks} ticks taught nothing that saves bytes").into());
    }
    output::write(&options.output, &model)?;

    let mut out = std::io::stdout();
    if options.json {
        let result = serde_json::json!({
            "ticks": ticks, "bytes_before": before, "bytes_after": after, "model_bytes": model.len(), "faults": faults,
        });
        return Ok(print_json(&mut out, &result)?);
    }
    let saved = 100.0 * (before - after) as f64 / before as f64;
    writeln!(out, "{ticks} ticks: {before} bytes of snapshots before, {after} after ({saved:.1}% less)")?;
    Ok(writeln!(out, "The model has {} bytes.", model.len())?)
}

/// Sends one excerpt in every `stride`; `pass` picks which.
fn play(
    encoder: &mut MatchEncoder,
    files: &[PathBuf],
    stride: usize,
    pass: usize,
    bar: &ProgressBar,
) -> Outcome {
    let mut count = 0;
    for file in files {
        let mut footage = Footage::new(footage::open(file)?)?;
        encoder.clear()?;
        while let Some(tick) = footage.next_tick()? {
            if count / EXCERPT % stride == pass % stride {
                encoder.send(&tick)
            } else {
                encoder.stage(&tick)
            }?;
            count += 1;
            bar.inc(1);
        }
    }
    Ok(())
}

fn common_config(files: &[PathBuf]) -> Outcome<ServerConfig> {
    let first = footage::server_config(&footage::open(&files[0])?)?;
    for file in &files[1..] {
        if let Some(reason) = difference(&first, &footage::server_config(&footage::open(file)?)?) {
            let one = files[0].display();
            let other = file.display();
            return Err(format!("{one} and {other} have different schemas: {reason}").into());
        }
    }
    Ok(first)
}

fn difference(one: &ServerConfig, other: &ServerConfig) -> Option<String> {
    if one.types.len() != other.types.len() {
        return Some(format!("they have {} and {} entity types", one.types.len(), other.types.len()));
    }
    let mut pairs = one.types.iter().zip(&other.types).chain(one.command.iter().zip(&other.command));
    pairs.find_map(|(one, other)| type_difference(one, other))
}

fn type_difference(one: &Type, other: &Type) -> Option<String> {
    let name = &one.name;
    if *name != other.name {
        return Some(format!("one has type '{name}' where the other has '{}'", other.name));
    }
    let reason = match one.fields.iter().zip(&other.fields).find(|(one, other)| one != other) {
        Some((one, other)) if one.name == other.name => {
            format!("field '{}' is declared differently", one.name)
        }
        Some((one, other)) => format!("one has field '{}' where the other has '{}'", one.name, other.name),
        None if one.fields.len() != other.fields.len() => {
            format!("they have {} and {} fields", one.fields.len(), other.fields.len())
        }
        None if one.defaults != other.defaults => "the defaults differ".into(),
        None if one.send_interval != other.send_interval => "the send intervals differ".into(),
        None => return None,
    };
    Some(format!("in type '{name}', {reason}"))
}
