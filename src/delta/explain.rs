//! A model's predictors in words.

use super::basis::Origin;
use super::codec_layout::{CodecLayout, Encoding, WordSpec};
use super::model::LayoutModel;
use super::predictor::{Method, Operand, Predictor, WHOLE_SHARE};
use crate::schema::{Layout, OWN_WORDS};

/// In the order of `entity_word`.
const OWN_NAMES: [&str; OWN_WORDS] = ["(generation)", "(teleport count)", "(time shift)"];

/// What a model has learnt of one entity type, as one audience sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LearntType {
    /// The type's name.
    pub name: String,
    /// Whether it is for those who see the private fields.
    pub private: bool,
    /// The field that selects the kind, as declared or learnt.
    pub kind_field: Option<String>,
    /// Values without one are expected to stay, and coded against their old value or zero.
    pub rules: Vec<LearntRule>,
}

/// What predicts one value in one context. The texts are for people, and may change between releases.
///
/// In them, `[i]` is the same element of another array. Numbers count steps where a field has a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LearntRule {
    /// The field's name, or in brackets that of a word which the library adds.
    pub field: String,
    /// The element, if the field has several.
    pub element: Option<usize>,
    /// What the states are coded against.
    pub against: &'static str,
    /// The low byte of the kind, or `None` for all kinds that have no rules of their own.
    pub kind: Option<u8>,
    /// The value that costs no bits, if that is not the old one.
    pub expected: Option<String>,
    /// What any other value is coded against, if that is not the old one or zero.
    pub guessed: Option<String>,
}

/// The field that a word belongs to, and its element there.
fn locate(layout: &Layout, word_index: usize) -> (&str, Option<usize>) {
    let Some(index) = layout.word_info[word_index].field.map(usize::from) else {
        return (OWN_NAMES[word_index], None);
    };
    let field = &layout.declared.fields[index];
    let element = (word_index - layout.first_words[index]) / field.stride();
    (&field.name, (field.count > 1).then_some(element))
}

/// A word's name, in a text about the element `own` of some field.
fn word_name(layout: &Layout, word_index: usize, own: Option<usize>) -> String {
    match locate(layout, word_index) {
        (name, None) => name.into(),
        (name, element) if element == own => format!("{name}[i]"),
        (name, Some(element)) => format!("{name}[{element}]"),
    }
}

/// To four significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

fn describe(predictor: Predictor, spec: &WordSpec, layout: &Layout, word_index: usize) -> String {
    let element = locate(layout, word_index).1;
    let name = |operand: Operand| word_name(layout, operand.word(), element);
    let unit = |clock: Option<Operand>| match clock {
        Some(clock) => (format!("for each unit of {}", name(clock)), 1.0),
        None => ("a second".into(), 1e6),
    };
    let offset = predictor.offset as i32;
    let plus_offset = |text: String| match offset {
        0 => text,
        1.. => format!("{text}, plus {offset}"),
        _ => format!("{text}, less {}", offset.unsigned_abs()),
    };
    match predictor.method {
        Method::Constant if matches!(spec.encoding, Encoding::Integer) => {
            (spec.range.wrap(predictor.offset) as i32).to_string()
        }
        Method::Constant => f32::from_bits(predictor.offset).to_string(),
        Method::Hinted if spec.is_generation() => plus_offset("the tick".into()),
        Method::Hinted => plus_offset("what its declared rate or time unit gives".into()),
        Method::Copy(other) => plus_offset(name(other)),
        Method::Source => plus_offset("the look-alike's entity number".into()),
        Method::Time(scale) => {
            plus_offset(format!("the game time, at {} a second", rounded(scale.times(1e6))))
        }
        Method::Sphere => {
            plus_offset("what the other three parts leave, for whichever part is largest".into())
        }
        Method::Timer { scale, clock } => {
            let (unit, factor) = unit(clock);
            format!("its old value, moved by {} {unit}", rounded(scale.times(factor)))
        }
        Method::Rate { rate, old_share, scale, clock } => {
            let (unit, factor) = unit(clock);
            let factor = rounded(scale.times(factor));
            let times = if factor == 1.0 { String::new() } else { format!("{factor} times ") };
            let blend = match old_share {
                0 => "new",
                WHOLE_SHARE => "old",
                _ if 2 * old_share == WHOLE_SHARE => "mean",
                _ => "blended",
            };
            format!("its old value, moved by {times}the {blend} {} {unit}", name(rate))
        }
        Method::Trend { share, clock } => {
            let part =
                if share == WHOLE_SHARE { String::new() } else { format!("{share}/{WHOLE_SHARE} of ") };
            let timed = clock.map_or(String::new(), |clock| format!(", timed by {}", name(clock)));
            format!("its old value, moved on at {part}its recent pace{timed}")
        }
    }
}

fn baseline_name(origin: Origin) -> &'static str {
    match origin {
        Origin::Itself => "an earlier state",
        Origin::Steady => "two earlier states",
        Origin::Defaults => "the defaults",
        Origin::Predecessor => "the number's last entity",
        Origin::Sibling => "a look-alike of its kind",
        Origin::Source => "a look-alike of another kind",
    }
}

impl LayoutModel {
    /// Leaves out the contexts in which nothing is learnt.
    pub fn explain(&self, layout: &Layout, codec_layout: &CodecLayout, private: bool) -> LearntType {
        let mut rules = Vec::new();
        for (key, context) in self.keys.iter().zip(&self.contexts) {
            if !context.codings.iter().any(|coding| coding.table.is_learnt) {
                continue;
            }
            for (word_index, (spec, coding)) in codec_layout.specs.iter().zip(&context.codings).enumerate() {
                let text = |predictor| describe(predictor, spec, layout, word_index);
                let expected = coding.prediction().expected.map(text);
                let guessed = coding.guessed().filter(|_| spec.has_symbols()).map(text);
                // Every generation is guessed from the tick, which is not worth saying.
                if expected.is_none() && (guessed.is_none() || spec.is_generation()) {
                    continue;
                }
                let (field, element) = locate(layout, word_index);
                let against = baseline_name(key.origin);
                rules.push(LearntRule {
                    field: field.into(),
                    element,
                    against,
                    kind: key.kind,
                    expected,
                    guessed,
                });
            }
        }
        let kind_field = self.kind_word.map(|word_index| word_name(layout, word_index, None));
        LearntType { name: layout.name().into(), private, kind_field, rules }
    }
}
