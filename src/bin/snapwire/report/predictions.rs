//! What the recording's newest model predicts, gathered into a few sentences for each field.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use snapwire::{Cost, LearntRule, LearntType};

/// One way in which a field is predicted, and where.
pub struct Prediction {
    pub sentence: String,
    elements: BTreeSet<usize>,
    /// The kinds, by what their states are coded against. `None` stands for those with no rules of their own.
    contexts: BTreeMap<&'static str, BTreeSet<Option<u8>>>,
    rules: usize,
}

pub struct PredictedField {
    /// With its type's.
    pub name: String,
    pub bits: u64,
    /// The most widely used first.
    pub predictions: Vec<Prediction>,
}

impl Prediction {
    pub fn scope(&self) -> String {
        let context = |(against, kinds): (&&str, &BTreeSet<Option<u8>>)| {
            let numbers = kinds.iter().flatten().map(u8::to_string).collect::<Vec<_>>().join(", ");
            match (numbers.is_empty(), kinds.contains(&None)) {
                (true, _) => against.to_string(),
                (false, true) => format!("{against} (kind {numbers} and the rare ones)"),
                (false, false) => format!("{against} (kind {numbers})"),
            }
        };
        let contexts = self.contexts.iter().map(context).collect::<Vec<_>>().join("; ");
        match (self.elements.first(), self.elements.last(), self.elements.len()) {
            (Some(only), _, 1) => format!("element {only}, against {contexts}"),
            (Some(first), Some(last), count) if last - first + 1 == count => {
                format!("elements {first} to {last}, against {contexts}")
            }
            (Some(first), Some(last), count) => {
                format!("{count} elements from {first} to {last}, against {contexts}")
            }
            _ => format!("against {contexts}"),
        }
    }
}

fn sentence(rule: &LearntRule) -> String {
    match (&rule.expected, &rule.guessed) {
        (Some(expected), Some(guessed)) if expected == guessed => {
            format!("free at, or else coded near, {expected}")
        }
        (Some(expected), Some(guessed)) => format!("free at {expected}; else coded near {guessed}"),
        (Some(expected), None) => format!("free at {expected}"),
        (None, guessed) => format!("coded near {}", guessed.as_deref().unwrap_or("its old value")),
    }
}

/// Costliest first. A type's public and private rules go together, as its costs do.
pub fn by_field(types: &[LearntType], costs: &[Cost]) -> Vec<PredictedField> {
    let mut gathered = BTreeMap::<(&str, &str), BTreeMap<String, Prediction>>::new();
    for learnt in types {
        for rule in &learnt.rules {
            let of_field = gathered.entry((&learnt.name, &rule.field)).or_default();
            let prediction = of_field.entry(sentence(rule)).or_insert_with_key(|sentence| Prediction {
                sentence: sentence.clone(),
                elements: BTreeSet::new(),
                contexts: BTreeMap::new(),
                rules: 0,
            });
            prediction.elements.extend(rule.element);
            prediction.contexts.entry(rule.against).or_default().insert(rule.kind);
            prediction.rules += 1;
        }
    }
    let bits: BTreeMap<_, _> =
        costs.iter().map(|cost| ((&*cost.type_name, &*cost.field), cost.bits)).collect();
    let mut fields = Vec::new();
    for (key @ (type_name, field), predictions) in gathered {
        let mut predictions: Vec<_> = predictions.into_values().collect();
        predictions.sort_by_key(|prediction| Reverse(prediction.rules));
        let bits = bits.get(&key).copied().unwrap_or(0);
        fields.push(PredictedField { name: format!("{type_name}.{field}"), bits, predictions });
    }
    fields.sort_by_key(|field| Reverse(field.bits));
    fields
}

/// A sentence for each type that has kinds. `name` marks up a name.
pub fn kinds(types: &[LearntType], name: impl Fn(&str) -> String) -> Vec<String> {
    let sentence = |learnt: &LearntType| {
        let field = name(learnt.kind_field.as_ref()?);
        let audience = if learnt.private { ", for its private viewers" } else { "" };
        Some(format!("{field} selects the kind of {}{audience}", name(&learnt.name)))
    };
    types.iter().filter_map(sentence).collect()
}
