//! All that a client holds of a level at one time, so that a recording can be played from there.

use super::format::FormatVersion;
use crate::bits::{BitReader, BitWriter, to_bytes};
use crate::delta::{Basis, CodecLayoutId, Elapsed, Form, Model, Origin};
use crate::entity_set::entities_of;
use crate::error::{Malformed, Parsed, require};
use crate::protocol::Protocol;
use crate::protocol::framing::{MoverWord, add_mover};
use crate::protocol::header::{Controlled, MAX_TREND_TICKS, SnapshotContext};
use crate::protocol::tempo::TickSettings;
use crate::protocol::timeline::{MAX_TICK, TickTime};
use crate::time::Micros;

/// Codes rows of numbers, each by how its step from the row before has changed. Regular ones take a bit each.
struct RowCoder<const N: usize> {
    last: [u64; N],
    steps: [u64; N],
}

impl<const N: usize> RowCoder<N> {
    const START: Self = Self { last: [0; N], steps: [0; N] };

    fn write(&mut self, row: [u64; N], writer: &mut BitWriter<'_>) {
        writer.flag(true);
        for (index, value) in row.into_iter().enumerate() {
            let step = value.wrapping_sub(std::mem::replace(&mut self.last[index], value));
            writer.signed(step.wrapping_sub(std::mem::replace(&mut self.steps[index], step)) as i64);
        }
    }

    fn write_all(rows: impl Iterator<Item = [u64; N]>, writer: &mut BitWriter<'_>) {
        let mut coder = Self::START;
        for row in rows {
            coder.write(row, writer);
        }
        writer.flag(false);
    }

    /// Past its end a reader gives zeros, which end the rows.
    fn read(&mut self, reader: &mut BitReader<'_>) -> Option<[u64; N]> {
        reader.flag().then(|| {
            for index in 0..N {
                self.steps[index] = self.steps[index].wrapping_add_signed(reader.signed());
                self.last[index] = self.last[index].wrapping_add(self.steps[index]);
            }
            self.last
        })
    }

    fn read_all(most: usize, reader: &mut BitReader<'_>) -> Parsed<Vec<[u64; N]>> {
        let mut coder = Self::START;
        let rows: Vec<_> = std::iter::from_fn(|| coder.read(reader)).take(most + 1).collect();
        require(rows.len() <= most).map(|()| rows)
    }
}

/// More than a client's history and its references can hold.
const MAX_TICKS: usize = 4096;

/// The codes of a record's content. That of a state is `FIRST_STATE` plus its codec layout.
const OUT_OF_VIEW: u64 = 0;
const DESTROYED: u64 = 1;
const FIRST_STATE: u64 = 2;

/// A datagram that later ones may be coded against.
#[derive(Clone)]
pub struct RecentDatagram {
    pub sequence: u64,
    pub context: SnapshotContext,
    pub movers: Vec<MoverWord>,
}

/// A keyframe but for its records.
#[derive(Default)]
pub struct Outline {
    pub first_tick: u64,
    pub joined: bool,
    pub complete_tick: u64,
    pub controlled_at: u64,
    pub controlled: Controlled,
    pub timeline: Vec<TickTime>,
    /// Each recent tick, the parts that have come, and how many make it complete or else 0.
    pub tallies: Vec<[u64; 3]>,
    pub datagrams: Vec<RecentDatagram>,
}

/// What an entity had from `tick` on, and is known to have had through `last`.
#[derive(Clone, Copy)]
pub struct KeyframeRecord<'a> {
    pub entity: u32,
    pub tick: u64,
    pub last: u64,
    pub time: Micros,
    pub content: KeyframeContent<'a>,
}

#[derive(Clone, Copy)]
pub enum KeyframeContent<'a> {
    OutOfView,
    Destroyed,
    State(CodecLayoutId, &'a [u32]),
}

fn tick_row(at: &TickTime) -> [u64; 4] {
    [at.tick, at.time as u64, at.interval as u64, at.jumped_at]
}

fn row_tick([tick, time, interval, jumped_at]: [u64; 4]) -> Parsed<TickTime> {
    let at = TickTime { tick, time: time as i64, interval: interval as i64, jumped_at };
    require(at.is_sound()).map(|()| at)
}

impl Outline {
    /// `records` are in order of entity, then of tick. Their states are coded with `model`.
    pub fn write(&self, protocol: &Protocol, model: &Model, records: &[KeyframeRecord<'_>]) -> Vec<u8> {
        to_bytes(|writer| {
            for number in [self.first_tick, self.joined.into(), self.complete_tick, self.controlled_at] {
                writer.number(number);
            }
            RowCoder::write_all(self.controlled.entities().iter().map(|&entity| [entity.into()]), writer);
            RowCoder::write_all(self.timeline.iter().map(tick_row), writer);
            RowCoder::write_all(self.tallies.iter().copied(), writer);
            RowCoder::write_all(self.datagrams.iter().map(|datagram| tick_row(&datagram.context.at)), writer);
            let rest = |&RecentDatagram { sequence, context, .. }: &RecentDatagram| {
                [sequence, context.command, context.epoch.into(), context.model.into(), context.joined.into()]
            };
            RowCoder::write_all(self.datagrams.iter().map(rest), writer);
            let mut forgotten = RowCoder::START;
            let mut settings = TickSettings::default();
            for datagram in &self.datagrams {
                forgotten
                    .write([datagram.context.forgotten_before, datagram.context.trend_ticks.into()], writer);
                writer.flag(datagram.context.ticks != settings);
                if std::mem::replace(&mut settings, datagram.context.ticks) != settings {
                    settings.write(writer);
                }
                let row = |held: &MoverWord, entity: u32| [entity.into(), held.steady >> (entity % 64) & 1];
                let rows = datagram
                    .movers
                    .iter()
                    .flat_map(|held| entities_of(held.word, held.movers).map(|it| row(held, it)));
                RowCoder::write_all(Vec::from_iter(rows).into_iter(), writer);
            }
            write_records(protocol, model, records, writer);
        })
    }

    /// Leaves the reader at the records.
    pub fn read(protocol: &Protocol, version: FormatVersion, reader: &mut BitReader<'_>) -> Parsed<Self> {
        let [first_tick, joined, complete_tick, controlled_at] = [(); 4].map(|()| reader.number());
        let mut outline =
            Self { first_tick, joined: joined != 0, complete_tick, controlled_at, ..Self::default() };
        for [entity] in RowCoder::read_all(crate::protocol::MAX_CONTROLLED, reader)? {
            require(entity < protocol.rules.max_entities.into())?;
            outline.controlled.insert(entity as u32);
        }
        outline.timeline =
            RowCoder::read_all(MAX_TICKS, reader)?.into_iter().map(row_tick).collect::<Parsed<_>>()?;
        outline.tallies = RowCoder::read_all(MAX_TICKS, reader)?;
        for (at, [sequence, command, epoch, model, joined]) in
            RowCoder::read_all(MAX_TICKS, reader)?.into_iter().zip(RowCoder::read_all(MAX_TICKS, reader)?)
        {
            let epoch = epoch as u32;
            let model = model as u32;
            let context = SnapshotContext {
                at: row_tick(at)?,
                command,
                epoch,
                model,
                joined: joined != 0,
                ..SnapshotContext::NONE
            };
            outline.datagrams.push(RecentDatagram { sequence, context, movers: Vec::new() });
        }
        let mut forgotten = RowCoder::START;
        let mut settings = TickSettings::default();
        for datagram in outline.datagrams.iter_mut().filter(|_| version != FormatVersion::First) {
            let [forgotten_before, trend_ticks] = forgotten.read(reader).ok_or(Malformed)?;
            require(trend_ticks <= MAX_TREND_TICKS.into())?;
            datagram.context.forgotten_before = forgotten_before;
            datagram.context.trend_ticks = trend_ticks as u8;
            if reader.flag() {
                settings = TickSettings::read(reader)?;
            }
            datagram.context.ticks = settings;
            let mut least = 0;
            for [entity, steady] in RowCoder::read_all(protocol.rules.max_entities as usize, reader)? {
                require((least..protocol.rules.max_entities.into()).contains(&entity))?;
                add_mover(&mut datagram.movers, entity as u32, steady != 0);
                least = entity + 1;
            }
        }
        let ticks =
            outline.tallies.iter().map(|tally| tally[0]).chain([first_tick, complete_tick, controlled_at]);
        require(ticks.max() <= Some(outline.newest_tick())).and(reader.check()).map(|()| outline)
    }

    pub fn peek_complete_tick(keyframe: &[u8]) -> Option<u64> {
        let mut reader = BitReader::new(keyframe);
        let [_, _, tick] = [(); 3].map(|()| reader.number());
        (tick < MAX_TICK).then_some(tick)
    }

    pub fn newest_tick(&self) -> u64 {
        self.timeline.iter().map(|at| at.tick).max().unwrap_or(0)
    }
}

fn write_records(
    protocol: &Protocol,
    model: &Model,
    records: &[KeyframeRecord<'_>],
    writer: &mut BitWriter<'_>,
) {
    let mut rows = RowCoder::START;
    let mut before = None;
    for &KeyframeRecord { entity, tick, last, time, content } in records {
        let content_code = match content {
            KeyframeContent::OutOfView => OUT_OF_VIEW,
            KeyframeContent::Destroyed => DESTROYED,
            KeyframeContent::State(codec_layout, _) => FIRST_STATE + u64::from(codec_layout.0),
        };
        rows.write([entity.into(), tick, last, time as u64, content_code], writer);
        let KeyframeContent::State(codec_layout, new) = content else { continue };
        let coder = protocol.coder(model, codec_layout);
        let baseline = before.replace((codec_layout, time, new)).filter(|(held, ..)| *held == codec_layout);
        let (origin, old) = coder.against(baseline.map(|(.., old)| old), new);
        let since = baseline.filter(|_| origin != Origin::Defaults).map_or(0, |(_, since, _)| since);
        let basis = Basis::new(origin, old, Elapsed::between(since, time, tick as u16));
        // The form goes first, and is known only afterwards.
        let mark = writer.mark();
        let form = coder.encode_apart(&basis, new, writer);
        writer.rewind(mark);
        writer.put(form as u64, Form::BITS);
        writer.flag(origin != Origin::Defaults);
        coder.encode_apart(&basis, new, writer);
    }
    writer.flag(false);
}

/// Calls `each` with the records that follow an outline.
pub fn read_records(
    protocol: &Protocol,
    model: &Model,
    newest_tick: u64,
    reader: &mut BitReader<'_>,
    mut each: impl FnMut(KeyframeRecord<'_>) -> Parsed<()>,
) -> Parsed<()> {
    let mut rows = RowCoder::START;
    let mut old = Vec::new();
    let mut new = Vec::new();
    let mut before = None;
    let mut previous = (0, 0);
    while let Some([entity, tick, last, time, content_code]) = rows.read(reader) {
        require(
            entity < protocol.rules.max_entities.into() && tick != 0 && tick <= last && last <= newest_tick,
        )?;
        require(
            std::mem::replace(&mut previous, (entity, tick)) < (entity, tick)
                && content_code < FIRST_STATE + u64::from(protocol.command_codec_layout().0),
        )?;
        let entity = entity as u32;
        let time = time as i64;
        let content = match content_code {
            OUT_OF_VIEW => KeyframeContent::OutOfView,
            DESTROYED => KeyframeContent::Destroyed,
            _ => {
                let codec_layout = CodecLayoutId((content_code - FIRST_STATE) as u16);
                let form = Form::from_bits(reader.take(Form::BITS));
                let coder = protocol.coder(model, codec_layout);
                let has_baseline = reader.flag();
                let since = before
                    .replace((codec_layout, time))
                    .filter(|(held, _)| has_baseline && *held == codec_layout);
                require(coder.codec_layout.words() != 0 && has_baseline == since.is_some())?;
                std::mem::swap(&mut old, &mut new);
                new.resize(coder.codec_layout.words(), 0);
                let elapsed = Elapsed::between(since.map_or(0, |(_, since)| since), time, tick as u16);
                let basis = Basis::of(coder.codec_layout, since.map(|_| &old[..]), elapsed);
                coder.decode_apart(form, &basis, &mut new, reader, &mut |_, _| {})?;
                KeyframeContent::State(codec_layout, &new)
            }
        };
        reader.check().and_then(|()| each(KeyframeRecord { entity, tick, last, time, content }))?;
    }
    reader.finish()
}
