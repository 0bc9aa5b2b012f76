//! The head of a snapshot datagram, coded against the head of one that the client acked.

use super::limits::{MAX_CONTROLLED, SessionSettings};
use super::tempo::TickSettings;
use super::timeline::{MAX_TICK, TickTime};
use crate::bits::{BitReader, BitWriter, width};
use crate::delta::TREND_ONE;
use crate::error::{Malformed, Parsed, require};

/// How many datagrams back a reference may lie.
pub const MAX_REFERENCE_DISTANCE: u64 = 2047;
pub const MAX_TREND_TICKS: u8 = 62;
/// Datagrams in one tick. What does not fit is deferred.
pub const MAX_PARTS: u32 = 256;

/// What the later headers can be coded against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SnapshotContext {
    pub at: TickTime,
    /// The number of the last command polled before the commit.
    pub command: u64,
    pub epoch: u32,
    pub model: u32,
    /// Whether the client has acked every entity that was in view when it entered.
    pub joined: bool,
    /// No entity that left the view before this tick is a baseline any more.
    pub forgotten_before: u64,
    /// A steady entity's trend is its change in so many ticks up to the reference. With 0 it has none.
    pub trend_ticks: u8,
    pub ticks: TickSettings,
}

impl SnapshotContext {
    /// The time since the reference over that of the trend, as [`Elapsed::trend`](crate::delta::Elapsed) counts it.
    #[inline(always)]
    pub fn trend_ratio(reference_age: u64, trend_ticks: u8) -> u16 {
        (reference_age.min(255) as u16 * TREND_ONE).checked_div(trend_ticks.into()).unwrap_or(0)
    }

    /// What a header with no reference is coded against.
    pub const NONE: Self = Self {
        at: TickTime { tick: 0, time: 0, interval: 0, jumped_at: 0 },
        command: 0,
        epoch: 0,
        model: 0,
        joined: false,
        forgotten_before: 0,
        trend_ticks: 0,
        ticks: TickSettings { shift: 0, changed_at: 0, interval: 0 },
    };
}

/// The entities that a client controls, in rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Controlled {
    entities: [u32; MAX_CONTROLLED],
    count: usize,
}

impl Controlled {
    #[inline]
    pub fn entities(&self) -> &[u32] {
        &self.entities[..self.count]
    }

    /// The caller checks that there is room.
    pub fn insert(&mut self, entity: u32) {
        if !self.entities().contains(&entity) {
            self.entities[self.count] = entity;
            self.count += 1;
            self.entities[..self.count].sort_unstable();
        }
    }

    pub fn remove(&mut self, entity: u32) {
        let kept = std::mem::take(self);
        for &held in kept.entities().iter().filter(|&&held| held != entity) {
            self.insert(held);
        }
    }
}

/// How early a held command reached the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slack {
    pub command: u64,
    /// Negative if it was late.
    pub milliseconds: i16,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SnapshotHeader {
    pub context: SnapshotContext,
    /// The index of this datagram within its tick.
    pub part: u32,
    /// Whether the tick did not fit one datagram. Then the reference's movers are not implied.
    pub is_split: bool,
    /// The serial of the client's predicted set, in each part of a split tick up to the one that completes that set.
    /// A flag after the part's end then says whether it is that one.
    pub predicted_set: Option<u16>,
    /// Present in part 0 until the client has acked the latest change.
    pub controlled: Option<Controlled>,
    pub slack: Option<Slack>,
}

/// The most bits that a header takes.
pub const fn max_bits(controlled: usize) -> usize {
    // Five numbers of up to 92 bits, of which the command may be a count; the reference, part, epoch, model,
    // forgotten tick, slack and flags; the predicted set; and the three tick settings.
    5 * 92 + 2 + 21 + 17 + 2 * 68 + 42 + 48 + 16 + 22 * controlled + 24 + 3 * 92
}

pub fn entity_bits(rules: &SessionSettings) -> u32 {
    width((rules.max_entities - 1).into())
}

impl SnapshotHeader {
    /// `distance` counts the datagrams back to `reference`; 0 goes with the default context.
    #[inline]
    pub fn write(
        &self,
        rules: &SessionSettings,
        distance: u64,
        reference: &SnapshotContext,
        writer: &mut BitWriter<'_>,
    ) {
        let SnapshotContext {
            at,
            command,
            epoch,
            model,
            joined,
            forgotten_before,
            trend_ticks,
            ticks: settings,
        } = self.context;
        let before = &reference.at;
        let ticks = (at.tick - before.tick).wrapping_sub(distance) as i64;
        let interval = at.interval - before.interval;
        let time = at.time.wrapping_sub(before.extrapolate(at.tick));
        let rare = (epoch, model, joined, at.jumped_at)
            != (reference.epoch, reference.model, reference.joined, before.jumped_at)
            || forgotten_before != reference.forgotten_before
            || settings != reference.ticks
            || self.controlled.is_some();
        let irregular = rare
            || trend_ticks != reference.trend_ticks
            || ticks != 0
            || interval != 0
            || time != 0
            || self.is_split;
        // Having no reference is rare, so it takes the last code.
        writer.count(distance.checked_sub(1).unwrap_or(MAX_REFERENCE_DISTANCE));
        writer.flag(irregular);
        if irregular {
            for difference in [ticks, interval, time] {
                writer.signed(difference);
            }
            let part = self.part + u32::from(self.is_split);
            match self.predicted_set {
                None => writer.number(part.into()),
                Some(serial) => {
                    writer.number((MAX_PARTS + part).into());
                    writer.put(serial.into(), u16::BITS);
                }
            }
            writer.number(trend_ticks.into());
            writer.flag(rare);
        }
        if rare {
            for number in [epoch.into(), model.into(), at.jumped_at] {
                writer.number(number);
            }
            writer.flag(joined);
            writer.number(self.controlled.map_or(0, |controlled| controlled.count as u64 + 1));
            for &entity in self.controlled.as_ref().map_or(&[][..], Controlled::entities) {
                writer.put(entity.into(), entity_bits(rules));
            }
            writer.flag(forgotten_before != reference.forgotten_before);
            if forgotten_before != reference.forgotten_before {
                writer.put(forgotten_before, MAX_TICK.ilog2());
            }
            writer.flag(settings != reference.ticks);
            if settings != reference.ticks {
                settings.write(writer);
            }
        }
        // A client that sends commands has several polled in a round trip, and one that sends none pays one bit.
        match reference.command {
            0 => writer.number(command),
            before => writer.count(command - before),
        }
        if rules.hold_commands {
            writer.flag(self.slack.is_some());
            if let Some(slack) = self.slack {
                writer.signed(slack.command.wrapping_sub(command) as i16 as i64);
                writer.signed(slack.milliseconds.into());
            }
        }
    }

    /// `find` gives the context so many datagrams back.
    #[inline(always)]
    pub fn read(
        rules: &SessionSettings,
        find: impl FnOnce(u64) -> Option<SnapshotContext>,
        reader: &mut BitReader<'_>,
    ) -> Parsed<Self> {
        let code = reader.count();
        require(code <= MAX_REFERENCE_DISTANCE)?;
        let distance = (code + 1) % (MAX_REFERENCE_DISTANCE + 1);
        let reference =
            if distance == 0 { SnapshotContext::default() } else { find(distance).ok_or(Malformed)? };
        let mut header = Self { context: reference, ..Self::default() };
        let mut differences = [0; 3];
        if reader.flag() {
            differences = differences.map(|_| reader.signed());
            let mut part = reader.number_to(2 * MAX_PARTS as usize)? as u32;
            if part > MAX_PARTS {
                part -= MAX_PARTS;
                header.predicted_set = Some(reader.take(u16::BITS) as u16);
            }
            header.is_split = part != 0;
            header.part = part.saturating_sub(1);
            header.context.trend_ticks = reader.number_to(MAX_TREND_TICKS.into())? as u8;
            if reader.flag() {
                header.read_rare(rules, reader)?;
                if reader.flag() {
                    header.context.forgotten_before = reader.take(MAX_TICK.ilog2());
                }
                if reader.flag() {
                    header.context.ticks = TickSettings::read(reader)?;
                }
            }
        }
        let commands = if reference.command == 0 { reader.number() } else { reader.count() };
        header.read_tail(rules, distance, &reference, differences, commands, reader)?;
        Ok(header)
    }

    /// Applies the differences in tick, interval, time and command, and reads the slack.
    #[inline(always)]
    pub fn read_tail(
        &mut self,
        rules: &SessionSettings,
        distance: u64,
        reference: &SnapshotContext,
        [ticks, interval, time]: [i64; 3],
        commands: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        let SnapshotContext { at, command, ticks: settings, .. } = &mut self.context;
        at.tick = (at.tick + distance).wrapping_add_signed(ticks);
        at.time = reference.at.extrapolate(at.tick).wrapping_add(time);
        at.interval = at.interval.wrapping_add(interval);
        *command = command.checked_add(commands).ok_or(Malformed)?;
        require(at.tick >= reference.at.tick.max(settings.changed_at) && at.is_sound())?;
        if rules.hold_commands && reader.flag() {
            let command = command.wrapping_add_signed(reader.signed());
            self.slack = Some(Slack { command, milliseconds: reader.signed() as i16 });
        }
        Ok(())
    }

    pub fn read_rare(&mut self, rules: &SessionSettings, reader: &mut BitReader<'_>) -> Parsed<()> {
        self.context.epoch = reader.number() as u32;
        self.context.model = reader.number() as u32;
        self.context.at.jumped_at = reader.number();
        self.context.joined = reader.flag();
        if let Some(count) = reader.number_to(MAX_CONTROLLED + 1)?.checked_sub(1) {
            let controlled = self.controlled.insert(Controlled::default());
            for _ in 0..count {
                controlled.insert(reader.take(entity_bits(rules)) as u32);
            }
        }
        Ok(())
    }
}
