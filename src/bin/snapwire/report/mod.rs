//! `snapwire report`.
//!
//! Owns the count of a match's traffic and the trial of hints. In comes a recording or a demo. Out go an HTML page,
//! and its main figures as text or JSON.

mod advice;
mod hints;
mod page;
mod predictions;
mod traffic;

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use snapwire::{CostPart, LearntRule, LearntType};

use crate::outcome::Outcome;
use crate::terminal::{inert, print_json, print_rows, warn_of_fault};
use crate::{demo, output};
use advice::{Advice, Tip};
use hints::FieldHint;
use page::OF_A_DEMO;
use traffic::Traffic;

/// The page has the others.
const PREDICTIONS_PRINTED: usize = 5;

/// Writes a page on where a recording's bytes went, what predicts each field, and what would save some
///
/// The page is one HTML file that loads nothing. Its advice is measured, by coding up to 30 seconds of the match
/// again with each hint. A Quake 3 demo is reported as snapwire would code it, beside Quake 3's bytes.
#[derive(clap::Args)]
pub struct Options {
    /// A client's or a server's recording, or a Quake 3 demo
    file: PathBuf,
    /// The HTML file to write
    #[arg(short, long, value_name = "PAGE")]
    output: PathBuf,
    /// Prints the page's figures as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Outcome {
    output::check(&options.output, &[&options.file])?;
    let converted = output::Draft::beside(&std::env::temp_dir().join("snapwire-report"));
    let demo =
        demo::is_named(&options.file).then(|| demo::convert(&options.file, &converted.path)).transpose()?;
    let recording = if demo.is_some() { &converted.path } else { &options.file };
    let mut traffic = Traffic::read(recording)?;
    traffic.fault = demo.as_ref().and_then(|demo| demo.tally.fault()).or(traffic.fault);
    warn_of_fault(&options.file, traffic.fault.as_deref());
    let advice = Advice::measure(recording, &traffic.costs)?;
    let name = options.file.file_name().unwrap_or_default().to_string_lossy();
    output::write(&options.output, page::render(&name, &traffic, &advice, demo.as_ref()).as_bytes())?;

    let mut out = std::io::stdout();
    let total = &traffic.total;
    if options.json {
        let mut figures = to_json(&traffic, &advice);
        figures["demo"] = demo.map(|demo| demo.json()).into();
        return Ok(print_json(&mut out, &figures)?);
    }
    if let Some(demo) = demo {
        writeln!(out, "{OF_A_DEMO}")?;
        print_rows(&mut out, &demo.rows())?;
    }
    writeln!(out, "{} bytes in {} datagrams over {:.1} s", total.bits() / 8, total.datagrams, total.seconds)?;
    let quoted = |name: &str| format!("`{}`", inert(name));
    for sentence in predictions::kinds(&traffic.learnt, quoted) {
        writeln!(out, "{sentence}")?;
    }
    for field in predictions::by_field(&traffic.learnt, &traffic.costs).iter().take(PREDICTIONS_PRINTED) {
        let widest = &field.predictions[0];
        writeln!(out, "{} is {} ({})", quoted(&field.name), inert(&widest.sentence), widest.scope())?;
    }
    for tip in &advice.tips {
        let sentence = tip.sentence(quoted);
        let untrained = 100.0 * advice.saving(tip.bytes);
        let trained = 100.0 * tip.trained_saving;
        writeln!(
            out,
            "{sentence}: saves {untrained:.1}% of the snapshots from an untrained start, {trained:.1}% once trained"
        )?;
    }
    Ok(())
}

fn to_json(traffic: &Traffic, advice: &Advice) -> Value {
    let tip = |tip: &Tip| {
        let (hint, value) = match &tip.hint {
            FieldHint::Step(step) => ("step", json!(step)),
            FieldHint::Grid(grid) => ("grid", json!(grid)),
            FieldHint::Rate { name, .. } => ("rate", json!(name)),
            FieldHint::Clock => ("clock", json!(true)),
            FieldHint::TimeUnit(unit) => ("time_unit", json!(unit)),
            FieldHint::Kind => ("kind", json!(true)),
        };
        let mut object = json!({
            "type": tip.type_name, "field": tip.field, "hint": hint, "value": value,
            "bytes": tip.bytes, "saving": advice.saving(tip.bytes), "trained_saving": tip.trained_saving,
        });
        if let FieldHint::Rate { scale, .. } = tip.hint {
            object["rate_scale"] = json!(scale);
        }
        object
    };
    let fields = traffic.costs.iter().filter(|cost| cost.part == CostPart::Field);
    let fields = fields
        .map(|cost| json!({ "type": cost.type_name, "field": cost.field, "bits": cost.bits, "changes": cost.count }));
    let types = traffic.types().into_iter().map(|(name, bits)| json!({ "type": name, "bits": bits }));
    let entity_costs = traffic
        .entity_costs
        .iter()
        .map(|cost| json!({ "entity": cost.entity, "types": cost.types, "bits": cost.bits }));
    let total = &traffic.total;
    json!({
        "whole_world": traffic.whole_world,
        "fault": traffic.fault,
        "seconds": total.seconds,
        "bytes": total.bits() / 8,
        "datagrams": total.datagrams,
        "lost": total.lost,
        "deferred": total.deferred,
        "bits": Map::from_iter(traffic.parts().map(|(key, _, bits)| (key.into(), bits.into()))),
        "types": Value::from_iter(types),
        "fields": Value::from_iter(fields),
        "entities": Value::from_iter(entity_costs),
        "model": Value::from_iter(traffic.learnt.iter().map(learnt_json)),
        "advice": {
            "start": advice.start, "seconds": advice.seconds, "tried": advice.tried,
            "bytes": advice.bytes, "bytes_together": advice.bytes_together,
            "tips": Value::from_iter(advice.tips.iter().map(tip)),
        },
    })
}

fn learnt_json(learnt: &LearntType) -> Value {
    let rule = |rule: &LearntRule| {
        json!({
            "field": rule.field, "element": rule.element, "against": rule.against, "kind": rule.kind,
            "expected": rule.expected, "guessed": rule.guessed,
        })
    };
    json!({
        "type": learnt.name, "private": learnt.private, "kind_field": learnt.kind_field,
        "rules": Value::from_iter(learnt.rules.iter().map(rule)),
    })
}
