//! The report as HTML.

use snapwire::{Cost, CostPart};

use super::advice::{Advice, LEAST_SAVING, MOST_CANDIDATES};
use super::predictions::{self, PredictedField, Prediction};
use super::traffic::{Period, Traffic};
use crate::coding::footage::ROUND_TRIP;
use crate::demo::Comparison;
use crate::terminal::inert;

pub const OF_A_DEMO: &str = "This is a Quake 3 demo. The figures are snapwire's coding of that match, as one client \
                             would receive it, unless they are marked as Quake 3's.";

/// The rest are folded away.
const FIELDS_SHOWN: usize = 10;
const PREDICTIONS_SHOWN: usize = 2;

/// A label, a colour and a period's value.
type Series = (&'static str, &'static str, fn(&Period) -> f64);

pub fn render(name: &str, traffic: &Traffic, advice: &Advice, demo: Option<&Comparison>) -> String {
    let name = escape(name);
    let total = &traffic.total;
    let view = match traffic.whole_world {
        _ if demo.is_some() => OF_A_DEMO,
        true => "A server's whole world, coded as one stream with no link and no messages.",
        false => {
            "What one client received, without IP and UDP headers. Lost datagrams are counted, but not their bytes."
        }
    };
    let fault = traffic.fault.as_ref().map_or(String::new(), |fault| {
        format!(
            "<section class=fault><h2>The recording is not whole</h2>{}. This page has what could be read; \
             datagrams that were skipped count as lost.</section>",
            escape(fault)
        )
    });
    let speed = |period: &Period| period.bits() as f64 / 8.0 / period.seconds;
    let figures = [
        (format!("{:.1} s", total.seconds), "of play".into()),
        (grouped(total.bits() / 8), "bytes".into()),
        (grouped(speed(total) as u64), "bytes a second".into()),
        (grouped(traffic.periods.iter().map(speed).fold(0.0, f64::max) as u64), "at the peak".into()),
        (
            percent(share(total.lost, total.lost + total.datagrams)),
            format!("of {} datagrams lost", grouped(total.lost + total.datagrams)),
        ),
    ];
    let figures = figures.map(|(figure, label)| format!("<div><b>{figure}</b>{label}</div>")).concat();
    let bandwidth: [Series; 3] = [
        ("Snapshots", "blue", |period| period.snapshot_bits as f64 / 8.0 / period.seconds),
        ("Link headers and tags", "grey", |period| period.link_bits as f64 / 8.0 / period.seconds),
        ("Messages and padding", "amber", |period| period.other_bits as f64 / 8.0 / period.seconds),
    ];
    let body = [
        demo.map_or(String::new(), beside_quake3),
        section("Bytes a second", &chart(traffic, &bandwidth, 170.0)),
        section("Advice", &advice_table(advice)),
        breakdown(traffic),
        section("What the newest model predicts", &model(traffic)),
        section("Loss and deferrals", &troubles(traffic)),
    ];
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8>\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>{name}: snapwire report</title>\n<style>\n{}</style>\n\
         <h1>{name}</h1><p>{view}</p>{fault}<div class=figures>{figures}</div>\n{}</html>\n",
        include_str!("page.css"),
        body.concat()
    )
}

fn beside_quake3(comparison: &Comparison) -> String {
    let rows = comparison
        .rows()
        .into_iter()
        .map(|(label, text)| format!("<p><b>{label}</b>: {}</p>", escape(&text)));
    section("Beside Quake 3", &rows.collect::<String>())
}

fn advice_table(advice: &Advice) -> String {
    let tips = advice.tips.iter().map(|tip| (tip.sentence(code), tip.bytes, percent(tip.trained_saving)));
    let together =
        advice.bytes_together.map(|bytes| ("<b>All of these together</b>".into(), bytes, String::new()));
    let row = |(label, bytes, trained): (String, u64, String)| {
        let saving = advice.saving(bytes);
        format!(
            "<tr><td>{label}<td>{}<td><b>{}</b><td>{trained}{}\n",
            grouped(bytes),
            percent(saving),
            bar("green", saving)
        )
    };
    let rows: String = tips.chain(together).map(row).collect();
    let table = match rows.is_empty() {
        true => format!("No hint that was tried saves {:.0}% or more.", 100.0 * LEAST_SAVING),
        false => {
            format!("<table><tr><th>Change<th>Snapshot bytes<th>Saves<th>Once trained<th>{rows}</table>")
        }
    };
    format!(
        "{table}<p>Measured by coding {:.1} s of the match again, from {:.1} s on, with a round trip of {} ms and no \
         loss. As declared, its snapshots take {} bytes. Hints tried: {}, each alone, of at most {MOST_CANDIDATES}. \
         The server starts untrained and finds many hints by itself: one that saves nothing once trained is a head start.</p>",
        advice.seconds,
        advice.start,
        ROUND_TRIP / 1000,
        grouped(advice.bytes),
        advice.tried
    )
}

fn breakdown(traffic: &Traffic) -> String {
    let all = traffic.total.bits();
    let table = |heading: &str, rows: &[(String, u64)], longest: u64| {
        let row = |(label, bits): &(String, u64)| {
            let bar = bar("blue", share(*bits, longest));
            format!("<tr><td>{label}<td>{}<td>{}{bar}\n", grouped(*bits), percent(share(*bits, all)))
        };
        let rows: String = rows.iter().map(row).collect();
        format!("<table><tr><th>{heading}<th>Bits<th>Of all<th>{rows}</table>")
    };
    let longest = |rows: &[(String, u64)]| rows.iter().map(|row| row.1).max().unwrap_or(0);
    let whole = |heading, rows: Vec<(String, u64)>| table(heading, &rows, longest(&rows));
    let field = |cost: &Cost| match cost.part {
        CostPart::Field => (code(&format!("{}.{}", cost.type_name, cost.field)), cost.bits),
        _ => (format!("{} masks", code(&cost.type_name)), cost.bits),
    };
    let fields: Vec<_> = traffic.costs.iter().map(field).collect();
    let by_field = folded(&fields, FIELDS_SHOWN, |some| table("Field", some, longest(&fields)));
    let parts = whole("Part", traffic.parts().map(|(_, label, bits)| (label.into(), bits)).into());
    let sum = format!("<p>Together {} bits, or {} bytes.</p>", grouped(all), grouped(all / 8));
    let types = traffic.types().into_iter().map(|(name, bits)| (code(name), bits));
    let entity_costs = traffic
        .entity_costs
        .iter()
        .map(|cost| (format!("{}: {}", cost.entity, code(&cost.types.join(", "))), cost.bits));
    format!(
        "<div class=columns>{}{}{}{}</div>\n",
        section("Every bit", &(parts + &sum)),
        section("By type", &whole("Masks and fields of", types.collect())),
        section("By field", &by_field),
        section("Costliest entities", &whole("Entity", entity_costs.collect()))
    )
}

fn model(traffic: &Traffic) -> String {
    let line = |prediction: &Prediction| {
        format!("<div>{} <small>{}</small></div>", escape(&prediction.sentence), prediction.scope())
    };
    let row = |field: &PredictedField| {
        let lines = folded(&field.predictions, PREDICTIONS_SHOWN, |some| some.iter().map(line).collect());
        format!("<tr><td>{}<td>{}<td>{lines}\n", code(&field.name), grouped(field.bits))
    };
    let table = |fields: &[PredictedField]| {
        let rows: String = fields.iter().map(row).collect();
        format!("<table class=words><tr><th>Field<th>Bits<th>Its value is{rows}</table>")
    };
    let kinds = predictions::kinds(&traffic.learnt, code);
    let kinds: String = kinds.iter().map(|sentence| format!("<div>{sentence}.</div>")).collect();
    let fields = predictions::by_field(&traffic.learnt, &traffic.costs);
    if fields.is_empty() {
        return kinds + "The server had learnt no predictions by the end of the recording.";
    }
    format!(
        "{kinds}{}<p>Elsewhere a value is free while it stays, and else coded near its old value or zero. Numbers \
         count steps where a field has a step.</p>",
        folded(&fields, FIELDS_SHOWN, table)
    )
}

/// The first so many items, and the rest behind a click.
fn folded<T>(items: &[T], shown: usize, render: impl Fn(&[T]) -> String) -> String {
    let (shown, rest) = items.split_at(items.len().min(shown));
    if rest.is_empty() {
        return render(shown);
    }
    format!("{}<details><summary>{} more</summary>{}</details>", render(shown), rest.len(), render(rest))
}

fn troubles(traffic: &Traffic) -> String {
    let Period { lost, deferred, .. } = traffic.total;
    if lost + deferred == 0 {
        return "No datagram was lost, and the rate put no record off.".into();
    }
    let series: [Series; 2] = [
        ("Lost", "red", |period| period.lost as f64),
        ("Deferred", "amber", |period| period.deferred as f64),
    ];
    format!(
        "{}<p>Datagrams lost: {}. Datagrams in which the rate put records off: {}.</p>",
        chart(traffic, &series, 70.0),
        grouped(lost),
        grouped(deferred)
    )
}

/// Stacked columns over time, with a legend.
fn chart(traffic: &Traffic, series: &[Series], height: f64) -> String {
    const LEFT: f64 = 60.0;
    const WIDTH: f64 = 960.0;
    let stack = |period| series.iter().map(|(_, _, value)| value(period)).sum::<f64>();
    let most = traffic.periods.iter().map(stack).fold(1.0, f64::max);
    let rung = round_up(most / (height / 35.0)).max(1.0);
    let rungs = (most / rung).ceil();
    let seconds = traffic.total.seconds;
    let base = height + 8.0;
    let scale = height / (rungs * rung);
    let mut svg = format!("<svg role=img aria-label=\"Over time\" viewBox=\"0 0 1044 {}\">", base + 22.0);
    for value in (0..=rungs as u32).map(|index| f64::from(index) * rung) {
        let y = base - value * scale;
        let label = grouped(value as u64);
        svg += &format!("<line x1=\"{LEFT}\" x2=\"{}\" y1=\"{y:.1}\" y2=\"{y:.1}\"/>", LEFT + WIDTH);
        svg += &format!("<text x=\"{}\" y=\"{:.1}\" text-anchor=end>{label}</text>", LEFT - 8.0, y + 4.0);
    }
    let pace = round_up(seconds / 10.0).max(1.0);
    for time in (0..=(seconds / pace) as u32).map(|index| f64::from(index) * pace) {
        let x = LEFT + WIDTH * time / seconds;
        svg += &format!("<text x=\"{x:.1}\" y=\"{}\" text-anchor=middle>{time} s</text>", base + 17.0);
    }
    let mut x = LEFT;
    for period in &traffic.periods {
        let width = WIDTH * period.seconds / seconds;
        let mut y = base;
        for (_, colour, value) in series.iter().filter(|(_, _, value)| value(period) > 0.0) {
            let tall = value(period) * scale;
            y -= tall;
            svg += &format!(
                "<rect class={colour} x=\"{x:.1}\" y=\"{y:.1}\" width=\"{:.1}\" height=\"{tall:.1}\"/>",
                width - 1.0
            );
        }
        x += width;
    }
    let legend =
        series.iter().map(|(label, colour, _)| format!("<span><i class={colour}></i>{label}</span>"));
    format!("{svg}</svg><p>{}</p>", legend.collect::<String>())
}

/// Up to 1, 2 or 5 times a power of ten.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= value).unwrap_or(10.0)
}

fn section(title: &str, body: &str) -> String {
    format!("<section><h2>{title}</h2>{body}</section>\n")
}

fn bar(colour: &str, share: f64) -> String {
    format!("<td><i class={colour} style=\"width:{}\"></i>", percent(share))
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

fn code(name: &str) -> String {
    format!("<code>{}</code>", escape(name))
}

fn escape(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
