//! A model's predictors in words, for the tool's report.

use super::basis::Origin;
use super::codec_layout::{CodecLayout, Encoding, WordSpec};
use super::model::LayoutModel;
use super::predictor::{Method, Operand, Predictor, WHOLE_SHARE};
use crate::schema::Layout;

/// What a model has learnt of one value of a type, in one context.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LearntRule {
    /// The entity type, or the command type.
    pub type_name: String,
    /// Whether it is for those who see the private fields.
    pub private: bool,
    /// What the states are coded against, and their kind if it has rules of its own.
    pub context: String,
    /// The field, with the index of an array's element.
    pub field: String,
    /// The value that costs no bits, if that is not the old one.
    pub expected: Option<String>,
    /// What any other value is coded against, if that is not the old one or zero.
    pub guessed: Option<String>,
}

fn word_name(layout: &Layout, word_index: usize) -> String {
    let Some(index) = layout.word_info[word_index].field.map(usize::from) else {
        return format!("(own word {word_index})");
    };
    let field = &layout.declared.fields[index];
    let element = (word_index - layout.first_words[index]) / field.stride();
    if field.count == 1 { field.name.clone() } else { format!("{}[{element}]", field.name) }
}

fn describe(predictor: &Predictor, spec: &WordSpec, layout: &Layout) -> String {
    let name = |operand: Operand| word_name(layout, operand.word());
    let unit = |clock: Option<Operand>| {
        clock.map_or(("second".into(), 1e6), |clock| (format!("unit of {}", name(clock)), 1.0))
    };
    let share = |eighths: u8| f64::from(eighths) / f64::from(WHOLE_SHARE);
    let text = match predictor.method {
        Method::Constant if matches!(spec.encoding, Encoding::Integer) => {
            return (spec.range.wrap(predictor.offset) as i32).to_string();
        }
        Method::Constant => return f32::from_bits(predictor.offset).to_string(),
        Method::Hinted => "what its hint gives".into(),
        Method::Copy(other) => name(other),
        Method::Source => "the look-alike's entity number".into(),
        Method::Time(scale) => format!("the game time, at {} a second", scale.times(1e6)),
        Method::Timer { scale, clock } => {
            let (unit, factor) = unit(clock);
            format!("its old value, moved by {} for each {unit}", scale.times(factor))
        }
        Method::Rate { rate, old_share, scale, clock } => {
            let (unit, factor) = unit(clock);
            let blend = format!("{} of it old", share(old_share));
            format!(
                "its old value, moved by {} times {} ({blend}) for each {unit}",
                scale.times(factor),
                name(rate)
            )
        }
        Method::Trend { share: eighths, .. } => {
            format!("its old value, moved by {} of its trend", share(eighths))
        }
        Method::Sphere => "what the other three parts leave".into(),
    };
    if predictor.offset == 0 { text } else { format!("{text}, plus {}", predictor.offset as i32) }
}

impl LayoutModel {
    /// The field that selects the contexts, if one does.
    pub fn kind_name(&self, layout: &Layout) -> Option<String> {
        self.kind_word.map(|word_index| word_name(layout, word_index))
    }

    pub fn rules(&self, layout: &Layout, codec_layout: &CodecLayout, private: bool) -> Vec<LearntRule> {
        let mut rules = Vec::new();
        for (key, context) in self.keys.iter().zip(&self.contexts) {
            let against = match key.origin {
                Origin::Itself => "an earlier state",
                Origin::Steady => "two earlier states",
                Origin::Defaults => "the defaults",
                Origin::Predecessor => "the number's last entity",
                Origin::Sibling => "a look-alike of its kind",
                Origin::Source => "a look-alike of another kind",
            };
            let kind =
                self.kind_name(layout).zip(key.kind).map(|(name, kind)| format!(", where {name} is {kind}"));
            for (word_index, (spec, coding)) in codec_layout.specs.iter().zip(&context.codings).enumerate() {
                let Some(prediction) = coding.prediction.as_deref().filter(|_| coding.table.is_learnt) else {
                    continue;
                };
                rules.push(LearntRule {
                    type_name: layout.name().into(),
                    private,
                    context: format!("against {against}{}", kind.as_deref().unwrap_or_default()),
                    field: word_name(layout, word_index),
                    expected: prediction.expected.map(|predictor| describe(&predictor, spec, layout)),
                    guessed: coding.guessed().map(|predictor| describe(&predictor, spec, layout)),
                });
            }
        }
        rules
    }
}
