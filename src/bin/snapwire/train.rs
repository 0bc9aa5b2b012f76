//! `snapwire train`.

use std::io::Write;
use std::path::PathBuf;

use indicatif::ProgressBar;
use snapwire::{ServerConfig, Type};

use crate::coding::footage::{self, Footage, MatchEncoder, WHOLE_PASSES};
use crate::outcome::Outcome;
use crate::output;
use crate::terminal::{print_json, progress, warn_of_fault};

/// The states of each pass over the input, after which a round is trained. A context is fitted when it has its fill
/// of states, so thin passes go first: common contexts then see all of the input, and not just one stretch.
const PASSES: [usize; 4] = [1500, 6000, 24_000, 96_000];
/// About the states that a server samples in a second, at most.
const SAMPLES_A_SECOND: f64 = 2000.0;
/// A pass takes excerpts of so many ticks.
const EXCERPT: usize = 60;
/// Fewer would be learnt by heart, and show a saving that no other match has.
const LEAST_STATES: usize = 2500;

/// Learns a model from recordings, for a server to start with
///
/// Prints the bytes of the recordings' snapshots with the built-in model and with the new one.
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
    let mut states = 0;
    let mut samples = 0;
    let mut faults = Vec::new();
    let most_in_a_tick = (SAMPLES_A_SECOND / config.tick_rate) as usize;
    let bar = progress("reading", files.len() as u64);
    let mut ticks = 0;
    for file in bar.wrap_iter(files.iter()) {
        let mut footage = Footage::new(footage::open(file)?)?;
        while let Some(tick) = footage.next_tick()? {
            ticks += 1;
            states += tick.states();
            samples += tick.states().min(most_in_a_tick);
            config.max_entities =
                tick.changes.keys().fold(config.max_entities, |most, entity| most.max(entity + 1));
        }
        let fault = footage::fault(&footage.client)?;
        bar.suspend(|| warn_of_fault(file, fault.as_deref()));
        faults.extend(fault.map(|fault| format!("{}: {fault}", file.display())));
    }
    drop(bar);

    if states < LEAST_STATES {
        return Err(format!(
            "too little to learn from: {states} of at least {LEAST_STATES} changed states and effects"
        )
        .into());
    }

    let strides = strides(samples);
    let bar = progress("training", ticks * (strides.len() as u64 + 2));
    let mut learner = MatchEncoder::for_training(config.clone())?;
    for (pass, &stride) in strides.iter().enumerate() {
        play(&mut learner, files, stride, pass, &bar)?;
        learner.pair.server.train_now();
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

/// For each pass, of how many excerpts it takes one.
fn strides(samples: usize) -> Vec<usize> {
    let mut strides = PASSES.map(|wanted| samples.div_ceil(wanted).max(1)).to_vec();
    strides.truncate(strides.partition_point(|&stride| stride > 1) + WHOLE_PASSES);
    strides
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
