//! A record's header: since when it holds, and what its body is coded against.

use super::prepared::Protocol;
use crate::bits::{BitReader, BitWriter};
use crate::delta::{CodecLayoutId, Form};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::SYMBOLS;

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
    /// The source's number follows.
    pub const STANDING_SOURCE: u8 = 6;
    pub const MOVED_SOURCE: u8 = 7;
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
    /// Another entity's version of the datagram's tick, which `has_moved` if it is later than the record's.
    Source {
        has_moved: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordContent {
    OutOfView,
    Destroyed,
    Version { baseline: Baseline, form: Form },
}

/// An age and a [`RecordContent`] in one word, since each record's is compared with several others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader(u64);

/// Where the parts of a [`RecordHeader`] lie, above its age, and the values of its tag.
mod packing {
    /// A baseline's age or codec layout.
    pub const ARGUMENT: u32 = 16;
    pub const TAG: u32 = 32;
    pub const FORM: u32 = 40;

    pub const UNTIL: u8 = 0;
    pub const HELD: u8 = 1;
    pub const DEFAULTS: u8 = 2;
    pub const SOURCE: u8 = 3;
    pub const OUT_OF_VIEW: u8 = 4;
    pub const DESTROYED: u8 = 5;
}

/// A header's symbol, and what follows it.
pub struct SpelledHeader {
    pub symbol: u8,
    /// Whether the baseline's age or codec layout does.
    has_argument: bool,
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

/// Reads the type and audience of a record that has no baseline.
#[inline]
pub fn read_codec_layout(protocol: &Protocol, reader: &mut BitReader<'_>) -> Parsed<CodecLayoutId> {
    let type_index = reader.take(protocol.type_bits) as usize;
    let layout = protocol.schema.entities.get(type_index).ok_or(Malformed)?;
    Ok(CodecLayoutId::new(type_index, layout.has_private() && reader.flag()))
}

impl RecordHeader {
    /// `age` is for how many ticks before the datagram's the record has been as it is.
    #[inline(always)]
    pub fn new(age: u16, content: RecordContent) -> Self {
        let (tag, argument, form) = match content {
            RecordContent::OutOfView => (packing::OUT_OF_VIEW, 0, Form::Changed),
            RecordContent::Destroyed => (packing::DESTROYED, 0, Form::Changed),
            RecordContent::Version { baseline: Baseline::Until(age), form } => (packing::UNTIL, age, form),
            RecordContent::Version { baseline: Baseline::Held(age), form } => (packing::HELD, age, form),
            RecordContent::Version { baseline: Baseline::Defaults(id), form } => {
                (packing::DEFAULTS, id.0, form)
            }
            RecordContent::Version { baseline: Baseline::Source { has_moved }, form } => {
                (packing::SOURCE, has_moved.into(), form)
            }
        };
        let lower = u64::from(age) | u64::from(argument) << packing::ARGUMENT;
        Self(lower | u64::from(tag) << packing::TAG).with_form(form)
    }

    /// That of most records: a change in this tick, to the version of the reference tick.
    #[inline(always)]
    pub fn usual(reference_age: u16) -> Self {
        Self::new(0, RecordContent::Version { baseline: Baseline::Until(reference_age), form: Form::Changed })
    }

    /// Of a version whose form is `Changed` so far.
    #[inline(always)]
    pub fn with_form(self, form: Form) -> Self {
        Self(self.0 | (form as u64) << packing::FORM)
    }

    #[inline(always)]
    pub fn age(self) -> u16 {
        self.0 as u16
    }

    #[inline(always)]
    fn argument(self) -> u16 {
        (self.0 >> packing::ARGUMENT) as u16
    }

    #[inline(always)]
    fn tag(self) -> u8 {
        (self.0 >> packing::TAG) as u8
    }

    #[inline(always)]
    pub fn form(self) -> Form {
        Form::from_bits(self.0 >> packing::FORM)
    }

    #[inline(always)]
    pub fn is_version(self) -> bool {
        self.tag() < packing::OUT_OF_VIEW
    }

    #[inline(always)]
    pub fn content(self) -> RecordContent {
        let baseline = match self.tag() {
            packing::UNTIL => Baseline::Until(self.argument()),
            packing::HELD => Baseline::Held(self.argument()),
            packing::DEFAULTS => Baseline::Defaults(CodecLayoutId(self.argument())),
            packing::SOURCE => Baseline::Source { has_moved: self.argument() != 0 },
            packing::OUT_OF_VIEW => return RecordContent::OutOfView,
            _ => return RecordContent::Destroyed,
        };
        RecordContent::Version { baseline, form: self.form() }
    }

    #[inline(always)]
    pub fn has_source(self) -> bool {
        self.tag() == packing::SOURCE
    }

    /// Whether the entity changed from a baseline in the datagram's tick, and so is likely to go on.
    #[inline(always)]
    pub fn is_mover(self) -> bool {
        self.age() == 0 && self.0 >> packing::TAG <= packing::HELD.into()
    }

    #[inline(always)]
    pub fn spell(self, reference_age: u16) -> SpelledHeader {
        let version = |naming: u8| FIRST_VERSION + FORMS * naming + self.form() as u8;
        let (kind, has_argument) = match (self.tag(), self.argument()) {
            (packing::UNTIL, age) if age == reference_age => (version(naming::UNTIL_REFERENCE), false),
            (packing::UNTIL, age) if age == self.age() + 1 => (version(naming::UNTIL_REPLACED), false),
            (packing::UNTIL, _) => (version(naming::UNTIL_OTHER), true),
            (packing::HELD, age) if age == reference_age => (version(naming::HELD_AT_REFERENCE), false),
            (packing::HELD, _) => (version(naming::HELD_AT_OTHER), true),
            (packing::DEFAULTS, _) => (version(naming::DEFAULTS), true),
            (packing::SOURCE, has_moved) => (version(naming::STANDING_SOURCE + has_moved as u8), false),
            (packing::OUT_OF_VIEW, _) => (OUT_OF_VIEW, false),
            _ => (DESTROYED, false),
        };
        SpelledHeader { symbol: kind * AGES + self.age().min(OLD.into()) as u8, has_argument }
    }

    /// Writes what follows the header's symbol.
    #[inline(always)]
    pub fn write(self, spelled: &SpelledHeader, protocol: &Protocol, writer: &mut BitWriter<'_>) {
        if let Some(excess) = self.age().checked_sub(OLD.into()) {
            writer.number(excess.into());
        }
        if !spelled.has_argument {
            return;
        }
        if self.tag() == packing::DEFAULTS {
            let codec_layout = CodecLayoutId(self.argument());
            let type_index = codec_layout.type_index();
            let has_private = protocol.schema.entities[type_index].has_private();
            let bits = type_index as u64 | u64::from(codec_layout.is_private()) << protocol.type_bits;
            writer.put(bits, protocol.type_bits + u32::from(has_private));
        } else {
            writer.number(self.argument().into());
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
            OUT_OF_VIEW => return Ok(Self::new(age, RecordContent::OutOfView)),
            DESTROYED => return Ok(Self::new(age, RecordContent::Destroyed)),
            kind => kind - FIRST_VERSION,
        };
        let baseline = match kind / FORMS {
            naming::UNTIL_REFERENCE => Baseline::Until(reference_age),
            naming::UNTIL_REPLACED => Baseline::Until(age + 1),
            naming::UNTIL_OTHER => Baseline::Until(read_age(reader, 0)?),
            naming::HELD_AT_REFERENCE => Baseline::Held(reference_age),
            naming::HELD_AT_OTHER => Baseline::Held(read_age(reader, 0)?),
            naming::STANDING_SOURCE => Baseline::Source { has_moved: false },
            naming::MOVED_SOURCE => Baseline::Source { has_moved: true },
            naming => {
                require(naming == naming::DEFAULTS)?;
                Baseline::Defaults(read_codec_layout(protocol, reader)?)
            }
        };
        Ok(Self::new(age, RecordContent::Version { baseline, form: Form::from_bits(kind.into()) }))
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
            (naming::STANDING_SOURCE | naming::MOVED_SOURCE, Form::Changed | Form::Succeeded) => 50,
            _ => 0,
        };
        if age == 0 { 2 * weight } else { weight }
    })
}
