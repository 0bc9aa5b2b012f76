//! Items and summaries as text, JSON Lines and CSV.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use serde_json::json;
use snapwire::Field;

use super::item::{Item, Summary, What};
use crate::demo::DemoTally;
use crate::terminal::{hex, inert, print_json, print_rows};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

impl Format {
    pub fn begin(self, out: &mut impl Write) -> Result<()> {
        if self == Self::Csv { writeln!(out, "tick,event,entity,type,field,index,value") } else { Ok(()) }
    }

    pub fn item(self, out: &mut impl Write, item: &Item) -> Result<()> {
        match self {
            Self::Text => writeln!(out, "{:>7} {}", item.tick, inert(&item_text(&item.what))),
            Self::Json => print_json(out, &item_json(item)),
            Self::Csv => item_csv(out, item),
        }
    }

    pub fn summary(self, out: &mut impl Write, summary: &Summary) -> Result<()> {
        match self {
            Self::Text => summary_text(out, summary),
            Self::Json => print_json(out, &summary_json(summary)),
            Self::Csv => Ok(()),
        }
    }
}

fn fields_text(fields: &[(String, Value)]) -> String {
    fields.iter().map(|(name, value)| format!(" {name}={value}")).collect()
}

fn fields_json(fields: &[(String, Value)]) -> serde_json::Map<String, serde_json::Value> {
    fields.iter().map(|(name, value)| (name.clone(), value.json())).collect()
}

/// One row for each value, which begins with `start`.
fn fields_csv(out: &mut impl Write, start: &str, fields: &[(String, Value)]) -> Result<()> {
    if fields.is_empty() {
        writeln!(out, "{start},,,")?;
    }
    fields.iter().try_for_each(|(name, value)| match value {
        Value::List(values) => values.iter().enumerate().try_for_each(|(index, value)| {
            writeln!(out, "{start},{},{index},{}", text_cell(name), cell(value))
        }),
        value => writeln!(out, "{start},{},,{}", text_cell(name), cell(value)),
    })
}

fn item_text(what: &What) -> String {
    match what {
        What::Snapshot { time, bytes, deferred, .. } => {
            let note = if *deferred { ", some entities deferred" } else { "" };
            format!("snapshot at {:.3} s, {bytes} bytes{note}", *time as f64 / 1e6)
        }
        What::Level { name } => format!("  level {name:?}"),
        What::Entity { event, entity, type_name, fields } => {
            format!("  {event} {entity} {type_name}{}", fields_text(fields))
        }
        What::Effect { type_name, fields } => format!("  effect {type_name}{}", fields_text(fields)),
        What::Message { reliable, data } => {
            format!("  message {}{}", Value::of_data(data), if *reliable { "" } else { " (unreliable)" })
        }
        What::Table { key, data } => format!("  table {key} {}", Value::of_data(data)),
    }
}

fn item_json(Item { tick, what }: &Item) -> serde_json::Value {
    let text = |data| std::str::from_utf8(data).ok();
    match what {
        What::Snapshot { sequence, time, bytes, deferred } => json!({
            "event": "snapshot", "tick": tick, "sequence": sequence, "time": *time as f64 / 1e6,
            "bytes": bytes, "deferred": deferred,
        }),
        What::Level { name } => json!({ "event": "level", "tick": tick, "name": name }),
        What::Entity { event, entity, type_name, fields } => {
            let fields = fields_json(fields);
            json!({ "event": event, "tick": tick, "entity": entity, "type": type_name, "fields": fields })
        }
        What::Effect { type_name, fields } => {
            json!({ "event": "effect", "tick": tick, "type": type_name, "fields": fields_json(fields) })
        }
        What::Message { reliable, data } => json!({
            "event": "message", "tick": tick, "reliable": reliable, "text": text(data), "hex": hex(data),
        }),
        What::Table { key, data } => {
            json!({ "event": "table", "tick": tick, "key": key, "text": text(data), "hex": hex(data) })
        }
    }
}

/// A cell that a spreadsheet takes for text, never for a formula.
fn text_cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, inert(text).replace('"', "\"\""))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Text(text) => text_cell(text),
        Value::Single(f32::NEG_INFINITY) | Value::Double(f64::NEG_INFINITY) => text_cell("-Infinity"),
        other => other.to_string(),
    }
}

fn item_csv(out: &mut impl Write, Item { tick, what }: &Item) -> Result<()> {
    match what {
        What::Snapshot { sequence, time, bytes, deferred } => {
            writeln!(out, "{tick},snapshot,,,sequence,,{sequence}")?;
            writeln!(out, "{tick},snapshot,,,time,,{}", *time as f64 / 1e6)?;
            writeln!(out, "{tick},snapshot,,,bytes,,{bytes}")?;
            writeln!(out, "{tick},snapshot,,,deferred,,{deferred}")
        }
        What::Level { name } => writeln!(out, "{tick},level,,,name,,{}", text_cell(name)),
        What::Entity { event, entity, type_name, fields } => {
            fields_csv(out, &format!("{tick},{event},{entity},{}", text_cell(type_name)), fields)
        }
        What::Effect { type_name, fields } => {
            fields_csv(out, &format!("{tick},effect,,{}", text_cell(type_name)), fields)
        }
        What::Message { reliable, data } => {
            let delivery = if *reliable { "reliable" } else { "unreliable" };
            writeln!(out, "{tick},message,,,{delivery},,{}", cell(&Value::of_data(data)))
        }
        What::Table { key, data } => writeln!(out, "{tick},table,,,,{key},{}", cell(&Value::of_data(data))),
    }
}

fn loss(summary: &Summary) -> f64 {
    summary.lost as f64 / summary.datagrams.saturating_add(summary.lost).max(1) as f64
}

/// The hints that a field declares about its values, named as in `Field`.
fn hints(field: &Field) -> serde_json::Map<String, serde_json::Value> {
    let all = [
        ("step", field.step != 0.0, json!(field.step)),
        ("grid", field.grid != 0.0, json!(field.grid)),
        ("rate", field.rate.is_some(), json!(field.rate)),
        ("rate_scale", field.rate_scale != 1.0, json!(field.rate_scale)),
        ("time_unit", field.time_unit != 0, json!(field.time_unit)),
        ("clock", field.clock, json!(true)),
        ("kind", field.kind, json!(true)),
        ("either_sign", field.either_sign, json!(true)),
    ];
    all.into_iter().filter(|(_, is_set, _)| *is_set).map(|(name, _, value)| (name.into(), value)).collect()
}

fn summary_text(out: &mut impl Write, summary: &Summary) -> Result<()> {
    let Summary { format, kind, ticks, first_tick, last_tick, datagrams, datagram_bytes, lost, .. } = summary;
    let mut levels: Vec<_> = summary.levels.iter().map(|name| format!("{name:?}")).collect();
    let unnamed = summary.level_count - levels.len() as u64;
    levels.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
    let spawns: u64 = summary.types.iter().map(|each| each.spawns).sum();
    let tick_rate = 1e6 / summary.tick_interval as f64;
    let mut rows = vec![
        ("kind", format!("{format} {kind} recording")),
        ("levels", levels.join(", ")),
        ("ticks", format!("{ticks}, from {first_tick} to {last_tick}, at {tick_rate:.1} a second")),
        ("duration", format!("{:.3} s", summary.duration as f64 / 1e6)),
    ];
    for each in &summary.types {
        rows.push((
            "type",
            format!("{} (fields: {}, spawns: {})", each.name, each.fields.len(), each.spawns),
        ));
        for field in &each.fields {
            let hints: Vec<_> = hints(field).iter().map(|(name, value)| format!("{name}={value}")).collect();
            if !hints.is_empty() {
                rows.push(("hints", format!("{}.{}: {}", each.name, field.name, hints.join(" "))));
            }
        }
    }
    rows.extend([
        ("entities", format!("{spawns} spawned, at most {} at once", summary.most_entities)),
        ("table values", summary.table_values.to_string()),
    ]);
    rows.extend(summary.demo.as_ref().map_or_else(
        || {
            vec![
                ("messages", summary.messages.to_string()),
                ("effects", summary.effects.to_string()),
                (
                    "bytes",
                    format!("{} in the file, {datagram_bytes} in {datagrams} datagrams", summary.file_bytes),
                ),
                ("loss", format!("{:.1}% ({lost} datagrams)", 100.0 * loss(summary))),
            ]
        },
        DemoTally::rows,
    ));
    rows.extend(summary.fault.clone().map(|fault| ("fault", fault)));
    print_rows(out, &rows)
}

fn summary_json(summary: &Summary) -> serde_json::Value {
    let types = summary.types.iter().map(|each| {
        let names: Vec<_> = each.fields.iter().map(|field| &field.name).collect();
        let hints = each.fields.iter().map(|field| (&field.name, hints(field)));
        let hints: BTreeMap<_, _> = hints.filter(|(_, hints)| !hints.is_empty()).collect();
        json!({ "name": each.name, "fields": names, "hints": hints, "spawns": each.spawns })
    });
    let mut all = json!({
        "event": "summary",
        "format": summary.format,
        "kind": summary.kind,
        "levels": summary.levels,
        "level_count": summary.level_count,
        "ticks": summary.ticks,
        "first_tick": summary.first_tick,
        "last_tick": summary.last_tick,
        "tick_interval": summary.tick_interval as f64 / 1e6,
        "duration": summary.duration as f64 / 1e6,
        "types": types.collect::<Vec<_>>(),
        "most_entities": summary.most_entities,
        "table_values": summary.table_values,
        "file_bytes": summary.file_bytes,
        "fault": summary.fault,
    });
    let own = summary.demo.as_ref().map_or_else(
        || {
            json!({
                "messages": summary.messages,
                "effects": summary.effects,
                "datagrams": summary.datagrams,
                "datagram_bytes": summary.datagram_bytes,
                "datagrams_lost": summary.lost,
                "loss": loss(summary),
            })
        },
        DemoTally::json,
    );
    for (key, value) in own.as_object().into_iter().flatten() {
        all[key] = value.clone();
    }
    all
}
