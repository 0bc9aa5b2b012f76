//! A record's header: since when it holds, and what its body is coded against.

use super::prepared::Protocol;
use crate::bits::{BitReader, BitWriter, width};
use crate::delta::{CodecLayoutId, Form};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::{Encoder, SYMBOLS};

/// The most ticks by which a record, or its baseline, can be older than its datagram.
pub const MAX_AGE: u16 = u16::MAX - 1;

/// Ages from here on follow the symbol as a number.
const OLD: u8 = 4;
const AGES: u8 = OLD + 1;
/// A symbol is `AGES` times a kind, plus the age. Kinds from `FIRST_VERSION` on count namings, and within them forms.
const OUT_OF_VIEW: u8 = 0;
const DESTROYED: u8 = 1;
const FIRST_VERSION: u8 = 2;
const FORMS: u8 = 1 << Form::BITS;

/// How a header's symbol names the baseline.
mod naming {
    pub const UNTIL_REFERENCE: u8 = 0;
    /// It stood until the tick before the record's.
    pub const UNTIL_REPLACED: u8 = 1;
    /// The age follows.
    pub const UNTIL_OTHER: u8 = 2;
    pub const HELD_AT_REFERENCE: u8 = 3;
    /// The age follows.
    pub const HELD_AT_OTHER: u8 = 4;
    /// The codec layout follows.
    pub const DEFAULTS: u8 = 5;
}

/// How a tick's datagram ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The last part, and nothing was deferred.
    Complete = 0,
    Deferred = 1,
    MoreParts = 2,
}

/// What a body is coded against. Ages count ticks back from the datagram's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    Defaults(CodecLayoutId),
    /// The version that stood, in view, at this age.
    Until(u16),
    /// The newest version that the client holds from this age or before, however long ago it left the view.
    Held(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordContent {
    OutOfView,
    Destroyed,
    Version { baseline: Baseline, form: Form },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// For how many ticks before the datagram's the record has been as it is.
    pub age: u16,
    pub content: RecordContent,
}

/// A header's symbol, and what follows it.
pub struct SpelledHeader {
    pub symbol: u8,
    naming: Option<u8>,
}

/// The age of an earlier tick, or one that no record can have.
#[inline(always)]
pub fn age_of(earlier: u64, tick: u64) -> u16 {
    (tick - earlier).min(u16::MAX.into()) as u16
}

/// What a guess takes for the tick, and a generation for the tick of birth. It is close to the tick modulo the prime
/// 65,521, so that numbers which are reused in a ring do not get the same one each time round.
#[inline(always)]
pub fn tick_mark(tick: u64) -> u16 {
    (tick + 15 * (tick >> 16)) as u16
}

fn type_bits(protocol: &Protocol) -> u32 {
    width(protocol.schema.entities.len().saturating_sub(1) as u64)
}

/// Reads the type and audience of a record that has no baseline.
#[inline]
pub fn read_codec_layout(protocol: &Protocol, reader: &mut BitReader<'_>) -> Parsed<CodecLayoutId> {
    let type_index = reader.take(type_bits(protocol)) as usize;
    let layout = protocol.schema.entities.get(type_index).ok_or(Malformed)?;
    Ok(CodecLayoutId::new(type_index, layout.has_private() && reader.flag()))
}

impl RecordHeader {
    /// That of most records: a change in this tick, to the version of the reference tick.
    #[inline(always)]
    pub fn usual(reference_age: u16) -> Self {
        let baseline = Baseline::Until(reference_age);
        Self { age: 0, content: RecordContent::Version { baseline, form: Form::Changed } }
    }

    /// Whether the entity moved in the datagram's tick, and so is likely to go on.
    #[inline(always)]
    pub fn is_mover(self) -> bool {
        self.age == 0
            && matches!(
                self.content,
                RecordContent::Version {
                    baseline: Baseline::Until(_) | Baseline::Held(_),
                    form: Form::Changed
                }
            )
    }

    #[inline(always)]
    pub fn spell(self, reference_age: u16) -> SpelledHeader {
        let (kind, naming) = match self.content {
            RecordContent::OutOfView => (OUT_OF_VIEW, None),
            RecordContent::Destroyed => (DESTROYED, None),
            RecordContent::Version { baseline, form } => {
                let naming = match baseline {
                    Baseline::Until(age) if age == reference_age => naming::UNTIL_REFERENCE,
                    Baseline::Until(age) if age == self.age + 1 => naming::UNTIL_REPLACED,
                    Baseline::Until(_) => naming::UNTIL_OTHER,
                    Baseline::Held(age) if age == reference_age => naming::HELD_AT_REFERENCE,
                    Baseline::Held(_) => naming::HELD_AT_OTHER,
                    Baseline::Defaults(_) => naming::DEFAULTS,
                };
                (FIRST_VERSION + FORMS * naming + form as u8, Some(naming))
            }
        };
        SpelledHeader { symbol: kind * AGES + self.age.min(OLD.into()) as u8, naming }
    }

    #[inline(always)]
    pub fn write(
        self,
        spelled: &SpelledHeader,
        protocol: &Protocol,
        table: &Encoder,
        writer: &mut BitWriter<'_>,
    ) {
        table.put(writer, spelled.symbol);
        if let Some(excess) = self.age.checked_sub(OLD.into()) {
            writer.number(excess.into());
        }
        let RecordContent::Version { baseline, .. } = self.content else { return };
        match (baseline, spelled.naming) {
            (
                Baseline::Until(age) | Baseline::Held(age),
                Some(naming::UNTIL_OTHER | naming::HELD_AT_OTHER),
            ) => {
                writer.number(age.into());
            }
            (Baseline::Defaults(codec_layout), _) => {
                let type_index = codec_layout.type_index();
                writer.put(type_index as u64, type_bits(protocol));
                let has_private = protocol.schema.entities[type_index].has_private();
                writer.put(codec_layout.is_private().into(), has_private.into());
            }
            _ => {}
        }
    }

    /// Reads what follows a header's symbol.
    #[inline(always)]
    pub fn read(
        symbol: u8,
        reference_age: u16,
        protocol: &Protocol,
        reader: &mut BitReader<'_>,
    ) -> Parsed<Self> {
        let read_age = |reader: &mut BitReader<'_>, least: u8| {
            Ok(reader.number_to((MAX_AGE - u16::from(least)).into())? as u16 + u16::from(least))
        };
        let age = if symbol % AGES == OLD { read_age(reader, OLD)? } else { (symbol % AGES).into() };
        let kind = match symbol / AGES {
            OUT_OF_VIEW => return Ok(Self { age, content: RecordContent::OutOfView }),
            DESTROYED => return Ok(Self { age, content: RecordContent::Destroyed }),
            kind => kind - FIRST_VERSION,
        };
        let baseline = match kind / FORMS {
            naming::UNTIL_REFERENCE => Baseline::Until(reference_age),
            naming::UNTIL_REPLACED => Baseline::Until(age + 1),
            naming::UNTIL_OTHER => Baseline::Until(read_age(reader, 0)?),
            naming::HELD_AT_REFERENCE => Baseline::Held(reference_age),
            naming::HELD_AT_OTHER => Baseline::Held(read_age(reader, 0)?),
            naming => {
                require(naming == naming::DEFAULTS)?;
                Baseline::Defaults(read_codec_layout(protocol, reader)?)
            }
        };
        Ok(Self { age, content: RecordContent::Version { baseline, form: Form::from_bits(kind.into()) } })
    }
}

/// How likely each header's symbol is before anything is learnt: for a mover that is not as usual, or for another entity.
pub fn builtin_weights(of_mover: bool) -> [u32; SYMBOLS] {
    std::array::from_fn(|symbol| {
        let age = symbol as u8 % AGES;
        let Some(kind) = (symbol as u8 / AGES).checked_sub(FIRST_VERSION) else { return 300 };
        let weight = match (kind / FORMS, Form::from_bits(kind.into())) {
            (naming::UNTIL_REFERENCE | naming::UNTIL_REPLACED, Form::Changed) => 500,
            (naming::UNTIL_REFERENCE | naming::UNTIL_REPLACED, Form::Succeeded | Form::Same) => 30,
            (naming::UNTIL_OTHER, Form::Changed) => 30,
            (naming::DEFAULTS, Form::Changed) if of_mover => 60,
            _ if of_mover => 0,
            (naming::DEFAULTS, Form::Changed) => 240,
            (naming::HELD_AT_REFERENCE, Form::Changed | Form::Succeeded | Form::Same) => 120,
            (naming::HELD_AT_OTHER, Form::Changed) => 30,
            _ => 0,
        };
        if age == 0 { 2 * weight } else { weight }
    })
}
