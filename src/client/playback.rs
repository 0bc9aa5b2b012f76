//! A client that is fed a recording's chunks in place of a server's datagrams.

use std::collections::VecDeque;
use std::mem::take;

use super::announcer::Announcer;
use super::events::News;
use super::game::Game;
use super::{ClientCore, Frame, Phase};
use crate::bits::BitReader;
use crate::error::{Malformed, Parsed, Result, require};
use crate::protocol::bytes::Reader;
use crate::protocol::control::{LARGEST_CONTROL, ServerControl};
use crate::protocol::message::{Envelope, MessageInfo};
use crate::protocol::record::End;
use crate::protocol::timeline::SubTick;
use crate::recording::writer::{Datagram, Head, kind};
use crate::time::Micros;

/// Messages that nobody polls are dropped beyond these, oldest first.
const MAX_MESSAGES: usize = 16384;
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// One datagram of a recording.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// Its number. Those that a recording lacks were lost.
    pub sequence: u64,
    /// The tick of its snapshot, or 0 if it has none.
    pub tick: u64,
    /// The game time of that tick.
    pub time: Micros,
    /// Its length, without IP and UDP headers.
    pub bytes: u32,
    /// Of those bytes: the link's header and tag.
    pub envelope_bytes: u32,
    /// The bits of its snapshot. The rest are messages and padding.
    pub snapshot_bits: u64,
    /// Whether the server's rate made it put records off.
    pub deferred: bool,
    /// The slots that it has a state or a removal for.
    pub slots: Vec<u32>,
}

/// What a played recording has yet to tell the engine.
#[derive(Default)]
pub struct Backlog {
    /// How each came, and its envelope.
    messages: VecDeque<(MessageInfo, Vec<u8>)>,
    bytes: usize,
    pub ending: Option<String>,
}

impl Backlog {
    pub fn take_message(&mut self, mut is_due: impl FnMut(&[u8]) -> bool) -> Option<(MessageInfo, Vec<u8>)> {
        let index = self.messages.iter().position(|(_, bytes)| is_due(bytes))?;
        self.messages.remove(index).inspect(|(_, bytes)| self.bytes -= bytes.len())
    }
}

impl ClientCore {
    pub(crate) fn begin_playback(&mut self, head: &Head<'_>) -> Result<()> {
        self.game = Some(Game::new(&self.config, head.slot.unwrap_or(u32::MAX), head.rules, head.schema)?);
        (self.phase, self.backlog, self.news.connected) = (Phase::Open, Some(Box::default()), true);
        Ok(())
    }

    /// Whether the engine has yet to load the level.
    pub(crate) fn holds_playback(&self) -> bool {
        self.game.as_ref().is_some_and(|game| game.awaits_ready)
    }

    pub(crate) fn end_playback(&mut self, text: &str) {
        self.backlog.iter_mut().for_each(|backlog| backlog.ending = Some(text.into()));
    }

    /// Drops the ending, and every message but those that are timed for after `tick`.
    pub(crate) fn drop_messages(&mut self, tick: u64) {
        let Some(backlog) = &mut self.backlog else { return };
        let is_later = |bytes: &[u8]| Envelope::parse(bytes).is_ok_and(|it| it.timed && it.tick > tick);
        backlog.messages.retain(|(_, bytes)| is_later(bytes));
        (backlog.bytes, backlog.ending) = (backlog.messages.iter().map(|(_, bytes)| bytes.len()).sum(), None);
    }

    /// Plays one chunk. Kinds that it does not know are skipped.
    pub(crate) fn play(&mut self, chunk: u8, mut body: Reader<'_>) -> Parsed<Option<Arrival>> {
        match chunk {
            kind::DATAGRAM => return self.play_datagram(Datagram::parse(body)?).map(Some),
            kind::ORDER => self.play_order(ServerControl::parse(body.0)?)?,
            kind::MESSAGE => {
                let backlog = self.backlog.as_mut().ok_or(Malformed)?;
                let info = MessageInfo::from_number(body.number()?);
                Envelope::parse(body.0)?;
                backlog.messages.push_back((info, body.0.into()));
                backlog.bytes += body.0.len();
                while backlog.messages.len() > MAX_MESSAGES || backlog.bytes > MAX_MESSAGE_BYTES {
                    backlog.take_message(|_| true);
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn play_datagram(&mut self, datagram: Datagram<'_>) -> Parsed<Arrival> {
        let Datagram { sequence, tick, bytes, envelope, .. } = datagram;
        let mut arrival = Arrival { sequence, tick, bytes, envelope_bytes: envelope, ..Arrival::default() };
        let game = self.game.as_mut().ok_or(Malformed)?;
        if tick != 0 {
            let snapshot =
                game.decode_snapshot(sequence, &mut BitReader::new(datagram.snapshot), |_, context| {
                    require(context.at.tick == tick)
                });
            let snapshot = snapshot.inspect_err(|_| game.replica.discard())?;
            arrival.slots.extend(game.replica.decoded_slots());
            (arrival.time, arrival.snapshot_bits) = (snapshot.header.context.at.time, snapshot.bits as u64);
            arrival.deferred = snapshot.end == End::Deferred;
            game.store_snapshot(sequence, &snapshot, &mut self.news);
        }
        Ok(arrival)
    }

    fn play_order(&mut self, order: ServerControl<'_>) -> Parsed<()> {
        let game = self.game.as_mut().ok_or(Malformed)?;
        match order {
            ServerControl::Model { id, whole, patch } => game.install(id, whole, patch),
            ServerControl::Table(update) => self.table.receive(update),
            ServerControl::Level { epoch, level } => {
                game.begin_level(&self.config, epoch, level.into_owned());
                game.awaits_ready = self.config.manual_ready && epoch != 0;
                self.news = News { connected: self.news.connected, level: epoch != 0, ..News::default() };
                Ok(())
            }
            ServerControl::Accept { .. } | ServerControl::Fence { .. } => Err(Malformed),
        }
    }

    /// Runs `go`, which may pass through other levels on its way to `tick`. The engine is then told only of what
    /// differs from what it knew.
    pub(crate) fn jump(&mut self, tick: u64, go: impl FnOnce(&mut Self)) {
        let Some(game) = &mut self.game else { return };
        let (epoch, awaited_ready, view) = (game.epoch, game.awaits_ready, game.view.fixed);
        let (had_entered, had_joined) = (game.has_entered(), game.replica.joined);
        let (mut told, news) = (take(&mut game.replica.announcer), take(&mut self.news));
        go(self);
        let Some(game) = &mut self.game else { return };
        let (entered, joined) = (game.has_entered(), game.replica.joined);
        if game.epoch == epoch {
            (game.awaits_ready, game.view.fixed) = (awaited_ready, view.filter(|_| entered));
            let entered = entered && (news.entered || !had_entered);
            let complete = (joined && (news.complete.is_some() || !had_joined)).then_some(0);
            self.news = News { entered, complete, ..news };
        } else {
            told = Announcer::default();
            let (level, complete) = (game.epoch != 0, joined.then_some(0));
            self.news = News { level, entered, complete, ..news };
        }
        game.replica.announcer.succeed(told, tick);
        self.table.drop_unchanged();
    }

    /// Call it within [`ClientCore::jump`].
    pub(crate) fn load_keyframe(&mut self, settings: [Reader<'_>; 2], keyframe: &[u8]) -> Parsed<()> {
        let game = self.game.as_mut().ok_or(Malformed)?;
        game.models = std::array::from_fn(|_| (0, game.builtin.clone()));
        let mut rows = Vec::new();
        for mut orders in settings {
            while !orders.0.is_empty() {
                match ServerControl::parse(orders.bytes(LARGEST_CONTROL)?)? {
                    ServerControl::Table(update) => rows.push(update),
                    order => self.play_order(order)?,
                }
            }
        }
        self.table.become_rows(&rows)?;
        let game = self.game.as_mut().ok_or(Malformed)?;
        game.renew_replica(&self.config);
        let loaded = game.replica.load(&game.catalog.protocol, &game.models[0].1, keyframe);
        loaded.inspect_err(|_| _ = game.renew_replica(&self.config))
    }

    /// Fixes the view at a sub-tick of the recording, as far as there is data for it.
    pub(crate) fn show(&mut self, sub_tick: SubTick, always: bool) -> Option<Frame> {
        let game = self.game.as_mut().filter(|game| always || game.view.fixed.is_some())?;
        let interval = game.catalog.protocol.rules.tick_interval;
        game.has_entered()
            .then(|| game.view.fix(sub_tick, self.now, &game.replica, interval, &self.smoothing))
    }
}
