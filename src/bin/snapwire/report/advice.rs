//! Measures what hints would save, by coding a stretch of the match again with each.

use std::path::Path;

use snapwire::{Cost, CostPart, Micros, ServerConfig};

use super::hints::{self, FieldHint};
use crate::coding::footage::{self, Footage, MatchEncoder, Tick, WHOLE_PASSES};
use crate::outcome::Outcome;
use crate::terminal::progress;

/// Limits on the work. They are counts, not a deadline, so that a file gives the same advice on any machine.
const STRETCH: Micros = 30_000_000;
const MOST_STATES: usize = 100_000;
const MOST_STATE_BYTES: usize = 32 << 20;
const MOST_FIELDS: usize = 64;
pub const MOST_CANDIDATES: usize = 24;
/// A smaller share may be an accident of when the server happened to learn.
pub const LEAST_SAVING: f64 = 0.01;

pub struct Tip {
    pub type_name: String,
    pub field: String,
    pub hint: FieldHint,
    /// Of the stretch's snapshots, with this hint alone.
    pub bytes: u64,
    /// The share that it still saves once a model is trained, since a server finds many hints by itself.
    pub trained_saving: f64,
    place: FieldPlace,
}

/// Where a field is in a server's configuration.
#[derive(Clone, Copy, PartialEq)]
struct FieldPlace {
    type_index: usize,
    field_index: usize,
}

#[derive(Default)]
pub struct Advice {
    /// The stretch, in seconds.
    pub start: f64,
    pub seconds: f64,
    pub tried: usize,
    /// Of the stretch's snapshots: as declared, and with all the tips if they can be combined.
    pub bytes: u64,
    pub bytes_together: Option<u64>,
    /// Best first.
    pub tips: Vec<Tip>,
}

impl Advice {
    /// `costs` are costliest first.
    pub fn measure(path: &Path, costs: &[Cost]) -> Outcome<Self> {
        let mut client = footage::open(path)?;
        let mut config = footage::server_config(&client)?;
        let interval = client.status().tick_interval;
        // The middle, since a match's start is seldom typical.
        let start = (client.playback()?.duration - STRETCH).max(0) / 2;
        if start > 0 {
            client.seek(start)?;
        }
        let (ticks, end) = stretch(Footage::new(client)?, start + STRETCH)?;
        let entities = ticks.iter().flat_map(|tick| tick.changes.keys());
        config.max_entities = entities.fold(config.max_entities, |most, entity| most.max(entity + 1));

        let candidates = candidates(&config, &ticks, costs, interval);
        let mut advice = Self {
            start: start as f64 / 1e6,
            seconds: (end - start).max(0) as f64 / 1e6,
            tried: candidates.len(),
            bytes: encode(config.clone(), &ticks)?,
            ..Self::default()
        };
        for mut tip in progress("trying hints", candidates.len() as u64).wrap_iter(candidates.into_iter()) {
            // The server refuses a hint that the schema or some value does not allow.
            let Ok(bytes) = encode(hinted(&config, [&tip]), &ticks) else { continue };
            tip.bytes = bytes;
            if advice.saving(bytes) >= LEAST_SAVING {
                advice.tips.push(tip);
            }
        }
        advice.tips.sort_by_key(|tip| tip.bytes);
        if !advice.tips.is_empty() {
            let plain = encode_trained(config.clone(), &ticks)?;
            for tip in progress("training", advice.tips.len() as u64).wrap_iter(advice.tips.iter_mut()) {
                tip.trained_saving = saving(plain, encode_trained(hinted(&config, [&*tip]), &ticks)?);
            }
        }
        if advice.tips.len() > 1 {
            let together = encode(hinted(&config, &advice.tips), &ticks).ok();
            advice.bytes_together = together.filter(|&bytes| bytes < advice.tips[0].bytes);
        }
        Ok(advice)
    }

    pub fn saving(&self, bytes: u64) -> f64 {
        saving(self.bytes, bytes)
    }
}

fn saving(before: u64, after: u64) -> f64 {
    before.saturating_sub(after) as f64 / before.max(1) as f64
}

impl Tip {
    /// `name` marks up a name.
    pub fn sentence(&self, name: impl Fn(&str) -> String) -> String {
        let field = name(&format!("{}.{}", self.type_name, self.field));
        let fraction = |size: f64| {
            if size < 1.0 && (1.0 / size).fract() == 0.0 {
                format!("1/{}", 1.0 / size)
            } else {
                size.to_string()
            }
        };
        match &self.hint {
            FieldHint::Step(step) => format!("Quantise {field} to {} (lossy)", fraction(*step)),
            FieldHint::Grid(grid) => format!("Declare a grid of {} for {field}", fraction(*grid)),
            FieldHint::Rate { name: rate, scale: 1.0 } => {
                format!("Declare {} as the rate of {field}", name(rate))
            }
            FieldHint::Rate { name: rate, scale } => {
                format!("Declare {} as the rate of {field}, with a rate_scale of {scale}", name(rate))
            }
            FieldHint::Clock => format!("Declare {field} as the type's clock"),
            FieldHint::TimeUnit(unit) => format!("Declare {field} a time, in units of {unit} µs"),
            FieldHint::Kind => format!("Declare {field} as the type's kind"),
        }
    }
}

/// The ticks up to a position or a limit, and the position reached.
fn stretch(mut footage: Footage, end: Micros) -> Outcome<(Vec<Tick>, Micros)> {
    let mut ticks = Vec::new();
    let mut states = 0;
    let mut bytes = 0;
    while let Some(tick) = footage.next_tick()? {
        states += tick.states().max(1);
        bytes += tick.changes.values().flatten().map(|entity| entity.state.len()).sum::<usize>();
        bytes += tick.effects.iter().map(|effect| effect.state.len()).sum::<usize>();
        ticks.push(tick);
        if states >= MOST_STATES || bytes >= MOST_STATE_BYTES || footage.client.playback()?.position >= end {
            break;
        }
    }
    Ok((ticks, footage.client.playback()?.position))
}

fn candidates(config: &ServerConfig, ticks: &[Tick], costs: &[Cost], interval: Micros) -> Vec<Tip> {
    let samples = hints::samples(ticks, config.types.len());
    let mut tips = Vec::new();
    let place = |cost: &Cost| {
        let type_index = config.types.iter().position(|declared| declared.name == cost.type_name)?;
        let field_index =
            config.types[type_index].fields.iter().position(|field| field.name == cost.field)?;
        Some(FieldPlace { type_index, field_index })
    };
    let costly: Vec<_> = costs.iter().filter(|cost| cost.part == CostPart::Field).filter_map(place).collect();
    // A kind costs next to nothing itself, so the fields that cost nothing follow.
    let all = config.types.iter().enumerate().flat_map(|(type_index, declared)| {
        (0..declared.fields.len()).map(move |field_index| FieldPlace { type_index, field_index })
    });
    for place in costly.iter().copied().chain(all.filter(|place| !costly.contains(place))).take(MOST_FIELDS) {
        let declared = &config.types[place.type_index];
        let field = &declared.fields[place.field_index];
        for hint in hints::suggest(declared, field, &samples[place.type_index], interval) {
            tips.push(Tip {
                type_name: declared.name.clone(),
                field: field.name.clone(),
                hint,
                bytes: 0,
                trained_saving: 0.0,
                place,
            });
        }
    }
    tips.truncate(MOST_CANDIDATES);
    tips
}

fn hinted<'a>(config: &ServerConfig, tips: impl IntoIterator<Item = &'a Tip>) -> ServerConfig {
    let mut config = config.clone();
    for tip in tips {
        tip.hint.apply(&mut config.types[tip.place.type_index].fields[tip.place.field_index]);
    }
    config
}

fn encode(config: ServerConfig, ticks: &[Tick]) -> Outcome<u64> {
    let mut encoder = MatchEncoder::new(config)?;
    for tick in ticks {
        encoder.send(tick)?;
    }
    encoder.snapshot_bytes()
}

/// The bytes of the ticks with a model that was trained on them.
fn encode_trained(mut config: ServerConfig, ticks: &[Tick]) -> Outcome<u64> {
    let mut learner = MatchEncoder::for_training(config.clone())?;
    for _ in 0..WHOLE_PASSES {
        learner.clear()?;
        for tick in ticks {
            learner.send(tick)?;
        }
        learner.pair.server.train_now();
    }
    config.model = Some(learner.pair.server.save_model());
    config.learns = false;
    encode(config, ticks)
}
