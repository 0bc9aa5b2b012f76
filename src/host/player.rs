//! Plays a recording into a client: its position, speed and seeks.

use std::path::Path;

use crate::client::{Arrival, ClientCore};
use crate::error::{Error, Malformed, Result, ensure};
use crate::protocol::bytes::Reader;
use crate::protocol::control::ServerControl;
use crate::protocol::timeline::{SUB_TICKS_PER_TICK, SubTick};
use crate::recording::format::{Datagram, Head, kind, split_timestamp};
use crate::recording::keyframe::Outline;
use crate::recording::reader::{ChunkFault, RecordingReader};
use crate::settings::check_range;
use crate::time::{Micros, SECOND};

/// A seek forward by no more than this is played through, messages and all.
const MAX_PLAYED_SEEK: Micros = SECOND;

/// Where playback stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Playback {
    /// The time from the recording's start to the view. It counts ticks of `tick_interval`, so it never pauses or jumps
    /// as game time may.
    pub position: Micros,
    /// The position of the end.
    pub duration: Micros,
    /// The tick at position 0, as the engine numbers those of the present level; 0 if that would be negative.
    pub first_tick: u64,
    /// The length of a tick at the recording's start.
    pub tick_interval: Micros,
    /// 1 is as it was played, and 0 is paused.
    pub speed: f64,
    /// Whether it holds a server's whole world, rather than one client's view.
    pub whole_world: bool,
    /// The first cut or damage found so far, with its place. A cut is known from the start.
    pub fault: Option<Error>,
}

/// A new level ends the events of the last, so play by the clock waits before it until those are polled.
#[derive(Clone, Copy, PartialEq)]
enum LevelGate {
    Open,
    Closed,
    /// It is closed, and play has come to it.
    Reached,
    /// It closes again after one level.
    Ajar,
}

pub struct Player {
    reader: RecordingReader,
    status: Playback,
    /// The first sub-tick that has data and the last, in the library's count.
    first: SubTick,
    last: SubTick,
    gate: LevelGate,
    first_keyframe: u64,
    /// The next chunk, and where the whole ticks end.
    next: u64,
    end: u64,
    /// The least position that has data.
    start: Micros,
    /// The clock at the last move, and the part of a microsecond that it left over.
    moved_at: Option<Micros>,
    carry: f64,
    /// Whether [`Player::step`] moves it, rather than the clock.
    stepping: bool,
    has_ended: bool,
}

impl Player {
    pub fn open(path: &Path, client: &mut ClientCore) -> Result<Self> {
        let mut reader = RecordingReader::open(path)?;
        let chunk = reader
            .chunk(RecordingReader::FIRST_CHUNK)
            .map_err(|fault| fault.at(RecordingReader::FIRST_CHUNK))?;
        ensure!(chunk.kind != kind::END, Format, "the recording is empty: its client never connected");
        let head = Head::parse(reader.body()).ok().filter(|_| chunk.kind == kind::HEAD);
        let head = head.ok_or_else(|| ChunkFault::Damaged.at(RecordingReader::FIRST_CHUNK))?;
        client.begin_playback(&head, reader.version())?;
        let whole_world = head.slot.is_none();
        let tick_interval = head.rules.tick_interval;
        reader.set_marker(head.marker);
        let mut player = Self {
            status: Playback {
                position: 0,
                duration: 0,
                first_tick: 0,
                tick_interval,
                speed: 1.0,
                whole_world,
                fault: None,
            },
            first: SubTick(0),
            last: SubTick(0),
            gate: LevelGate::Open,
            first_keyframe: 0,
            next: chunk.next,
            end: reader.length(),
            start: 0,
            moved_at: None,
            carry: 0.0,
            stepping: false,
            has_ended: false,
            reader,
        };
        player.find_start()?;
        player.find_end();
        player.rewind();
        player.resume(client, player.first_keyframe);
        // The head has the rate that the server was created with, and a keyframe the one in force.
        player.status.tick_interval = client.status().tick_interval;
        player.rewind();
        player.renumber(client);
        Ok(player)
    }

    /// Works out the positions of both ends, and stands at the first.
    fn rewind(&mut self) {
        self.start = self.position_of(self.first);
        self.status.duration = self.position_of(self.last).max(self.start);
        self.status.position = self.start;
    }

    fn renumber(&mut self, client: &ClientCore) {
        self.status.first_tick = client.engine_tick(self.first.tick());
    }

    #[inline]
    pub fn status(&self) -> &Playback {
        &self.status
    }

    fn note_fault(&mut self, fault: &ChunkFault, offset: u64) {
        self.status.fault.get_or_insert_with(|| fault.at(offset));
    }

    /// Notes a fault, and returns the next keyframe after it.
    fn skip_fault(&mut self, fault: ChunkFault, offset: u64) -> Option<u64> {
        let next = self.reader.keyframe_from(offset, self.end).map(|(offset, _)| offset);
        // A damaged length looks like a cut, but has more after it.
        self.note_fault(
            &if fault == ChunkFault::Cut && next.is_some() { ChunkFault::Damaged } else { fault },
            offset,
        );
        next
    }

    fn find_start(&mut self) -> Result<()> {
        let mut offset = self.next;
        let start = loop {
            match self.reader.chunk(offset) {
                Ok(chunk) => {
                    if chunk.kind == kind::KEYFRAME && self.first_keyframe == 0 {
                        self.first_keyframe = offset;
                    }
                    // What came before the first snapshot has no timestamp.
                    match split_timestamp(self.reader.body()) {
                        Ok((timestamp, _))
                            if self.first_keyframe != 0 && chunk.kind != kind::SYNC && timestamp.0 != 0 =>
                        {
                            break SubTick(timestamp.0 + 1);
                        }
                        _ if chunk.kind == kind::END => break SubTick(1),
                        _ => offset = chunk.next,
                    }
                }
                Err(fault) => match self.skip_fault(fault, offset) {
                    Some(keyframe) => offset = keyframe,
                    None => break SubTick(1),
                },
            }
        };
        if self.first_keyframe == 0 {
            return Err(self.status.fault.take().unwrap_or_else(|| ChunkFault::Damaged.at(offset)));
        }
        self.first = start;
        Ok(())
    }

    /// Walks on from the last keyframe to the end of the last whole tick.
    fn find_end(&mut self) {
        let mut offset = self.reader.keyframe_before(self.first_keyframe, SubTick(u64::MAX));
        let mut last = SubTick(0);
        let mut whole = offset;
        let mut in_tick = false;
        loop {
            let chunk = match self.reader.chunk(offset) {
                Ok(chunk) => chunk,
                Err(fault) => break self.note_fault(&fault, offset),
            };
            match (chunk.kind, split_timestamp(self.reader.body())) {
                (kind::KEYFRAME, Ok((timestamp, mut body))) => {
                    // A client's timestamp trails its data by the view's delay.
                    let settings = body.number::<u64>().and(body.number::<u64>());
                    let complete = settings.ok().and_then(|_| Outline::peek_complete_tick(body.0));
                    last = last.max(SubTick(timestamp.0 + 1)).max(SubTick::of_tick(complete.unwrap_or(0)));
                }
                (kind::DATAGRAM, Ok((_, body))) => {
                    let Datagram { tick, ends_tick, .. } = Datagram::parse(body).unwrap_or_default();
                    in_tick = if tick == 0 { in_tick } else { !ends_tick };
                    last = last.max(SubTick::of_tick(if ends_tick { tick } else { 0 }));
                }
                _ => {}
            }
            offset = chunk.next;
            if !in_tick || matches!(chunk.kind, kind::END | kind::KEYFRAME) {
                whole = offset;
            }
            if chunk.kind == kind::END {
                break;
            }
        }
        self.end = whole;
        self.last = last;
    }

    /// The least position whose sub-tick is `sub_tick`.
    fn position_of(&self, sub_tick: SubTick) -> Micros {
        let sub_ticks = sub_tick.0.saturating_sub(SubTick::of_tick(self.first.tick()).0);
        (u128::from(sub_ticks) * self.status.tick_interval as u128).div_ceil(SUB_TICKS_PER_TICK.into())
            as Micros
    }

    pub fn sub_tick(&self) -> SubTick {
        SubTick(
            SubTick::of_tick(self.first.tick()).0
                + SubTick::of_pace(self.status.position, self.status.tick_interval).0,
        )
    }

    fn load(&mut self, client: &mut ClientCore, offset: u64) -> Result<(), ChunkFault> {
        let damaged = |Malformed| ChunkFault::Damaged;
        let next = self.reader.chunk(offset)?.next;
        let keyframe = self.reader.take_body();
        let (_, mut reader) = split_timestamp(&keyframe).map_err(damaged)?;
        let mut setting = || {
            let chunk = self.reader.chunk(reader.number().map_err(damaged)?)?;
            (chunk.kind == kind::SETTING).then(|| self.reader.take_body()).ok_or(ChunkFault::Damaged)
        };
        let models = setting()?;
        let level = setting()?;
        let settings: [Reader<'_>; 2] =
            [split_timestamp(&models).map_err(damaged)?.1, split_timestamp(&level).map_err(damaged)?.1];
        client.load_keyframe(settings, reader.0).map_err(damaged)?;
        self.next = next;
        Ok(())
    }

    /// Goes to the keyframe at `offset`, or to the first sound one after it.
    fn resume(&mut self, client: &mut ClientCore, mut offset: u64) {
        client.jump(self.sub_tick().tick(), |client| {
            while let Err(fault) = self.load(client, offset) {
                let Some(next) = self.skip_fault(fault, offset) else {
                    self.next = self.end;
                    return;
                };
                offset = next;
            }
        });
    }

    /// Plays chunks with a timestamp before `limit`, up to the next datagram.
    fn play_datagram(&mut self, client: &mut ClientCore, limit: SubTick) -> Option<Arrival> {
        while self.next < self.end {
            let offset = self.next;
            let played = self.reader.chunk(offset).and_then(|chunk| {
                if !matches!(chunk.kind, kind::DATAGRAM | kind::CONTROL | kind::MESSAGE) {
                    self.next = chunk.next;
                    return Ok(None);
                }
                let (timestamp, body) =
                    split_timestamp(self.reader.body()).map_err(|_| ChunkFault::Damaged)?;
                if timestamp >= limit {
                    return Ok(None);
                }
                if self.gate != LevelGate::Open
                    && chunk.kind == kind::CONTROL
                    && client.has_entered()
                    && matches!(ServerControl::parse(body.0), Ok(ServerControl::Level { .. }))
                {
                    if self.gate != LevelGate::Ajar {
                        self.gate = LevelGate::Reached;
                        return Ok(None);
                    }
                    self.gate = LevelGate::Closed;
                }
                let arrival = client.play(chunk.kind, body).map_err(|_| ChunkFault::Damaged)?;
                self.next = chunk.next;
                Ok(arrival.map(|arrival| (timestamp, arrival)))
            });
            match played {
                Ok(Some((timestamp, arrival))) if self.stepping => {
                    self.status.position =
                        self.position_of(timestamp).clamp(self.start, self.status.duration);
                    return Some(arrival);
                }
                Ok(Some((_, arrival))) => return Some(arrival),
                Ok(None) if self.next == offset => return None,
                Ok(None) => {}
                Err(fault) => match self.skip_fault(fault, offset) {
                    Some(keyframe) => self.resume(client, keyframe),
                    None => self.next = self.end,
                },
            }
        }
        None
    }

    fn catch_up(&mut self, client: &mut ClientCore, gate: LevelGate) {
        self.gate = gate;
        let at_end = self.status.position == self.status.duration;
        let limit = if at_end { SubTick(u64::MAX) } else { self.sub_tick() };
        while self.play_datagram(client, limit).is_some() {}
        self.renumber(client);
        client.set_leaving_level(self.gate == LevelGate::Reached);
        let at_end = at_end && self.gate != LevelGate::Reached;
        if at_end && !self.has_ended {
            client.end_playback(self.status.fault.as_ref().map_or("", Error::message));
        }
        self.has_ended = at_end;
    }

    /// Goes on into the next level, if play waits before it. Returns whether it did.
    pub fn pass_level(&mut self, client: &mut ClientCore) -> bool {
        let is_waiting = self.gate == LevelGate::Reached;
        if is_waiting {
            self.catch_up(client, LevelGate::Ajar);
        }
        is_waiting
    }

    fn open_gate(&mut self, client: &mut ClientCore) {
        self.gate = LevelGate::Open;
        client.set_leaving_level(false);
    }

    /// Moves on to the clock's time `now`.
    pub fn advance(&mut self, client: &mut ClientCore, now: Micros) {
        let passed = self
            .moved_at
            .replace(now)
            .filter(|_| !client.awaits_ready())
            .map_or(0, |then| (now - then).max(0));
        if !self.stepping {
            let rate_ratio = self.status.tick_interval as f64 / client.status().tick_interval as f64;
            let exact = passed as f64 * self.status.speed * rate_ratio + self.carry;
            self.carry = exact.fract();
            self.status.position =
                self.status.position.saturating_add(exact as Micros).min(self.status.duration);
            self.catch_up(client, LevelGate::Closed);
        }
    }

    pub fn set_speed(&mut self, client: &mut ClientCore, now: Micros, speed: f64) -> Result<()> {
        check_range("speed", speed, 0.0..=1000.0)?;
        // The time that has passed counts at the old speed.
        if self.moved_at.is_some() {
            self.advance(client, now);
        }
        self.status.speed = speed;
        self.stepping = false;
        Ok(())
    }

    pub fn seek(&mut self, client: &mut ClientCore, position: Micros) {
        self.open_gate(client);
        let position = position.clamp(self.start, self.status.duration);
        let jump = position - std::mem::replace(&mut self.status.position, position);
        let plays_through = !std::mem::take(&mut self.stepping) && (0..=MAX_PLAYED_SEEK).contains(&jump);
        if !plays_through {
            let keyframe = self.reader.keyframe_before(self.first_keyframe, self.sub_tick());
            client.drop_messages(u64::MAX);
            // The keyframe may lie in the level before, which the engine must not hear of.
            client.jump(self.sub_tick().tick(), |client| {
                self.resume(client, keyframe);
                while self.play_datagram(client, self.sub_tick()).is_some() {}
            });
            client.drop_messages(self.sub_tick().tick());
            self.has_ended = false;
        }
        self.moved_at = None;
        self.stepping = false;
        self.catch_up(client, LevelGate::Open);
    }

    /// Plays up to and including the next datagram, whatever the clock says.
    pub fn step(&mut self, client: &mut ClientCore) -> Option<Arrival> {
        self.stepping = true;
        self.open_gate(client);
        let Some(arrival) = self.play_datagram(client, SubTick(u64::MAX)) else {
            self.status.position = self.status.duration;
            self.catch_up(client, LevelGate::Open);
            return None;
        };
        self.renumber(client);
        Some(Arrival { elapsed_ticks: arrival.elapsed_ticks.saturating_sub(self.first.tick()), ..arrival })
    }
}
