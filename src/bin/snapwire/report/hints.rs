//! Hints that a field's values suggest. They are guesses, for `advice` to measure; names play no part.

use std::collections::{BTreeMap, BTreeSet};

use snapwire::{Field, Micros, Overflow, Scalar, Type};

use crate::coding::footage::{Entity, Tick};
use crate::value::Value;

/// The states of one type that are looked at, and the elements of one field.
const MOST_SAMPLES: usize = 2000;
const MOST_ELEMENTS: usize = 16;
/// A suggested step cuts the range of a field's values into at least so many parts.
const LEVELS: f64 = 4096.0;
/// How far a measured scale may lie from a round one: rounding and acceleration blur it by a few percent.
const SCALE_TOLERANCE: f64 = 0.1;

#[derive(Clone)]
pub enum FieldHint {
    Step(f64),
    Grid(f64),
    Rate { name: String, scale: f64 },
    TimeUnit(u32),
    Clock,
    Kind,
}

impl FieldHint {
    pub fn apply(&self, field: &mut Field) {
        match self {
            Self::Step(step) => {
                field.step = *step;
                field.grid = 0.0;
            }
            Self::Grid(grid) => field.grid = *grid,
            Self::Rate { name, scale } => {
                field.rate = Some(name.clone());
                field.rate_scale = *scale;
            }
            Self::TimeUnit(unit) => field.time_unit = *unit,
            Self::Clock => field.clock = true,
            Self::Kind => field.kind = true,
        }
    }
}

pub struct StateSample<'a> {
    time: Micros,
    state: &'a [u8],
    /// The entity's state before, and the seconds since.
    before: Option<(&'a [u8], f64)>,
}

/// By type, spread over the ticks.
pub fn samples(ticks: &[Tick], type_count: usize) -> Vec<Vec<StateSample<'_>>> {
    let mut types: Vec<Vec<_>> = (0..type_count).map(|_| Vec::new()).collect();
    let mut held = BTreeMap::<u32, (&Entity, Micros)>::new();
    for tick in ticks {
        for (&entity, occupant) in &tick.changes {
            let before = held.remove(&entity);
            let Some(occupant) = occupant else { continue };
            let before = before.filter(|(before, _)| before.is_same(occupant));
            let before =
                before.map(|(before, then)| (&before.state[..], (tick.time as f64 - then as f64) / 1e6));
            types[occupant.type_index].push(StateSample { time: tick.time, state: &occupant.state, before });
            held.insert(entity, (occupant, tick.time));
        }
        for effect in &tick.effects {
            types[effect.type_index].push(StateSample {
                time: tick.time,
                state: &effect.state,
                before: None,
            });
        }
    }
    for samples in &mut types {
        // A fixed stride would keep meeting the same entities.
        let share = MOST_SAMPLES as f64 / samples.len() as f64;
        let mut place = 0.0;
        samples.retain(|_| {
            // The golden ratio spreads the picks evenly, with no period.
            place = (place + 0.618_033_988_749_895) % 1.0;
            place < share
        });
    }
    types
}

pub fn suggest(
    declared: &Type,
    field: &Field,
    samples: &[StateSample<'_>],
    tick_interval: Micros,
) -> Vec<FieldHint> {
    let plain = is_number(field) && field.rate.is_none() && field.time_unit == 0 && !field.kind;
    let mut hints = Vec::new();
    if plain {
        hints.extend(rate(declared, field, samples, tick_interval));
        hints.extend(time_unit(field, samples, tick_interval));
        hints.extend(kind(declared, field, samples));
    }
    hints.extend(clock(declared, field));
    if field.scalar.is_float() && field.step == 0.0 {
        hints.extend(spacing(field, samples));
    }
    // A field that wraps would do so elsewhere with another step.
    if field.step != 0.0 && field.overflow != Overflow::Wrap {
        let coarser = 4.0 * field.step;
        let is_fine = usual_change(field, samples).is_some_and(|usual| coarser <= usual / 4.0);
        hints.extend(is_fine.then_some(FieldHint::Step(coarser)));
    }
    hints
}

fn is_number(field: &Field) -> bool {
    field.scalar.is_integer() || (field.scalar.is_float() && field.scalar != Scalar::Quat)
}

fn value(field: &Field, state: &[u8], element: usize) -> f64 {
    let size = field.scalar.size();
    Value::element(field.scalar, &state[field.offset + element * size..][..size]).number()
}

/// One element's change from the entity's state before.
struct Move<'a> {
    sample: &'a StateSample<'a>,
    element: usize,
    change: f64,
    seconds: f64,
}

/// Each element that changed.
fn moves<'a>(field: &Field, samples: &'a [StateSample<'a>]) -> Vec<Move<'a>> {
    let mut moves = Vec::new();
    for sample in samples {
        let Some((before, seconds)) = sample.before else { continue };
        for element in 0..field.count.min(MOST_ELEMENTS) {
            let change = value(field, sample.state, element) - value(field, before, element);
            if change != 0.0 {
                moves.push(Move { sample, element, change, seconds });
            }
        }
    }
    moves
}

fn usual_change(field: &Field, samples: &[StateSample<'_>]) -> Option<f64> {
    let mut changes: Vec<_> = moves(field, samples).iter().map(|moved| moved.change.abs()).collect();
    changes.sort_by(f64::total_cmp);
    changes.get(changes.len() / 2).copied()
}

/// The field that foretells most of this one's changes: as it is, or failing that with a scale.
fn rate(
    declared: &Type,
    field: &Field,
    samples: &[StateSample<'_>],
    tick_interval: Micros,
) -> Option<FieldHint> {
    let moves = moves(field, samples);
    let hits = |rate: &Field, scale: f64| {
        let foretold = moves.iter().filter(|Move { sample, element, change, seconds }| {
            (change - value(rate, sample.state, *element) * scale * seconds).abs() < 0.4 * change.abs()
        });
        foretold.count()
    };
    let others = declared.fields.iter().filter(|other| {
        other.name != field.name
            && is_number(other)
            && other.count == field.count
            && (field.private || !other.private)
    });
    let best = |scale_of: &dyn Fn(&Field) -> Option<f64>| {
        let scaled = others.clone().filter_map(|other| Some((other, scale_of(other)?)));
        let scored = scaled.map(|(other, scale)| (hits(other, scale), other, scale));
        let (hits, best, scale) = scored.max_by_key(|(hits, ..)| *hits)?;
        (2 * hits > moves.len()).then(|| FieldHint::Rate { name: best.name.clone(), scale })
    };
    let scaled = best(&|other| rate_scale(other, &moves, tick_interval));
    // A scale of 0.8 is within the tolerance of 1, so the same field's measured scale wins.
    match (best(&|_| Some(1.0)), scaled) {
        (Some(FieldHint::Rate { name, .. }), Some(FieldHint::Rate { name: same, scale })) if name == same => {
            Some(FieldHint::Rate { name, scale })
        }
        (plain, scaled) => plain.or(scaled),
    }
}

/// The usual ratio of the changes to `rate`, if it is near a power of two or ten, a second or a tick.
fn rate_scale(rate: &Field, moves: &[Move<'_>], tick_interval: Micros) -> Option<f64> {
    let ratio =
        |moved: &Move<'_>| moved.change / (value(rate, moved.sample.state, moved.element) * moved.seconds);
    let mut ratios: Vec<_> = moves.iter().map(ratio).filter(|ratio| ratio.is_normal()).collect();
    ratios.sort_by(f64::total_cmp);
    let usual = *ratios.get(ratios.len() / 2)?;
    let misfit = |scale: &f64| (scale / usual - 1.0).abs();
    if misfit(&1.0) < SCALE_TOLERANCE {
        return Some(1.0);
    }
    let scales = [1.0, 1e6 / tick_interval as f64].into_iter().flat_map(|unit| {
        [2f64, 10.0]
            .map(|base| (unit * base.powi((usual.abs() / unit).log(base).round() as i32)).copysign(usual))
    });
    scales.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).filter(|scale| misfit(scale) < SCALE_TOLERANCE)
}

/// A time that could be the clock of the fields with rates. Only measuring tells whether it is.
fn clock(declared: &Type, field: &Field) -> Option<FieldHint> {
    let allowed =
        field.time_unit != 0 && field.scalar.is_integer() && field.scalar.size() <= 4 && field.count == 1;
    let fields = &declared.fields;
    (allowed && fields.iter().any(|other| other.rate.is_some()) && !fields.iter().any(|other| other.clock))
        .then_some(FieldHint::Clock)
}

/// The unit in which the field's new values keep pace with the clock.
fn time_unit(field: &Field, samples: &[StateSample<'_>], tick_interval: Micros) -> Option<FieldHint> {
    let first = |state| value(field, state, 0);
    let fresh = samples
        .iter()
        .filter(|sample| sample.before.is_none_or(|(old, _)| first(old) != first(sample.state)));
    let stamps: Vec<_> = fresh
        .map(|sample| (sample.time as f64, first(sample.state)))
        .filter(|(_, stamp)| *stamp != 0.0)
        .collect();
    let (early, late) = stamps.split_at(stamps.len() / 2);
    let hits = |unit: &Micros| {
        let keeps_pace = |(early, late): &(&(f64, f64), &(f64, f64))| {
            ((late.1 - early.1) * *unit as f64 / (late.0 - early.0) - 1.0).abs() < 0.1
        };
        early.iter().zip(late).filter(keeps_pace).count()
    };
    let unit = [tick_interval, 1, 1000, 1_000_000].into_iter().max_by_key(hits)?;
    (early.len() >= 4 && 2 * hits(&unit) > early.len()).then_some(FieldHint::TimeUnit(unit as u32))
}

/// A few values, which an entity mostly keeps.
fn kind(declared: &Type, field: &Field, samples: &[StateSample<'_>]) -> Option<FieldHint> {
    let allowed = field.scalar.is_integer() && field.scalar.size() <= 4 && field.count == 1 && !field.private;
    if !allowed || declared.fields.iter().any(|field| field.kind) {
        return None;
    }
    let values: BTreeSet<_> = samples.iter().map(|sample| value(field, sample.state, 0) as i64).collect();
    ((2..=16).contains(&values.len()) && 20 * moves(field, samples).len() < samples.len())
        .then_some(FieldHint::Kind)
}

/// A grid that the values lie on already, or else a step that is fine beside their range and their usual change.
fn spacing(field: &Field, samples: &[StateSample<'_>]) -> Option<FieldHint> {
    let elements = 0..field.count.min(MOST_ELEMENTS);
    let values =
        samples.iter().flat_map(|sample| elements.clone().map(|index| value(field, sample.state, index)));
    let values: Vec<_> = values.filter(|&value| value != 0.0).collect();
    if values.is_empty() || values.iter().any(|value| !value.is_finite()) {
        return None;
    }
    let (least, most) =
        values.iter().fold((f64::MAX, f64::MIN), |(least, most), &v| (least.min(v), most.max(v)));
    let fits =
        |grid: &f64| 10 * values.iter().filter(|&value| value % grid == 0.0).count() >= 9 * values.len();
    if let Some(grid) = (0..=6).map(|power| 0.5f64.powi(power)).find(fits) {
        return (field.grid == 0.0).then_some(FieldHint::Grid(grid));
    }
    let usual = usual_change(field, samples).unwrap_or(f64::MAX);
    let step = ((most - least) / LEVELS).min(usual / 4.0).log2().floor().exp2();
    (step >= 1e-9).then_some(FieldHint::Step(step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_found_with_its_scale() {
        let fields = vec![Field::new("x", 0, Scalar::F64, 1), Field::new("v", 8, Scalar::F64, 1)];
        let declared = Type::new("mover", 16, fields);
        for wanted in [1.0, -1.0, 50.0, 50.0 / 256.0, 50.0 / 64.0, 1000.0, -1.0 / 65536.0] {
            let mut x = 0.0;
            let state = |tick: i32| {
                let v = 300.0 * f64::from(tick).sin();
                x += 1.01 * v * wanted / 50.0;
                [x, v].map(f64::to_ne_bytes).concat()
            };
            let states: Vec<_> = (0..100).map(state).collect();
            let samples: Vec<_> = states
                .windows(2)
                .map(|pair| StateSample { time: 0, state: &pair[1], before: Some((&pair[0], 0.02)) })
                .collect();
            let Some(FieldHint::Rate { name, scale }) =
                rate(&declared, &declared.fields[0], &samples, 20_000)
            else {
                panic!("no rate with a scale of {wanted}");
            };
            assert_eq!((name.as_str(), scale), ("v", wanted));
        }
    }
}
