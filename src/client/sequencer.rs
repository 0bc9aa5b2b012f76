//! Puts the events of a level in one order: by tick, and within a tick table values, spawns, messages, removals.

use super::announcer::Change;
use super::events::{ClientEvent, EntityChange};
use super::level_gate::Verdict;
use super::store::Presence;
use super::{ClientCore, Phase};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::message::{Envelope, MessageInfo};
use crate::time::{MILLISECOND, Micros};

/// How long a timed message waits for a snapshot that was lost, and that may have held the spawn it speaks of.
const SPAWN_PATIENCE: Micros = 250 * MILLISECOND;

/// In their order within a tick.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Table,
    Spawn,
    Message,
    Removal,
}

/// How a timed message stands to the spawns of its tick.
enum Spawns {
    Told,
    /// One that may belong before it can be told now.
    Due,
    Awaited,
}

impl ClientCore {
    /// Messages and table values are due through the tick `reached`, and entity events through `entity_limit`.
    #[inline]
    pub(super) fn sequenced_event(&mut self, reached: u64, entity_limit: u64) -> Option<ClientEvent> {
        loop {
            let message_tick = self.message_tick.take().or_else(|| self.earliest_message(reached));
            let announcer = &self.game.as_ref()?.replica.announcer;
            let due = |change| announcer.next_tick(change).filter(|&tick| tick <= entity_limit);
            let table_tick = self.table.next_tick().filter(|&tick| tick <= reached);
            let spawn_tick = due(Change::Spawn);
            let candidates = [
                table_tick.map(|tick| (tick, Source::Table)),
                spawn_tick.map(|tick| (tick, Source::Spawn)),
                message_tick.map(|tick| (tick, Source::Message)),
                due(Change::Removal).map(|tick| (tick, Source::Removal)),
            ];
            let event = match candidates.into_iter().flatten().min()? {
                (_, Source::Table) => self.table_event(reached),
                (_, Source::Spawn) => self.entity_event(Change::Spawn),
                (_, Source::Removal) => self.entity_event(Change::Removal),
                (tick, Source::Message) => match self.spawns_before(tick, reached, spawn_tick) {
                    Spawns::Told => {
                        let event =
                            self.message_event(|it| it.tick == tick && (!it.timed || tick <= reached));
                        self.message_tick = event.and(Some(tick));
                        event
                    }
                    Spawns::Due => self.entity_event(Change::Spawn),
                    // What is not timed waits for nothing.
                    Spawns::Awaited => match self.message_event(|it| !it.timed) {
                        None if spawn_tick.is_some() => self.entity_event(Change::Spawn),
                        event => return event,
                    },
                },
            };
            if event.is_some() {
                return event;
            }
        }
    }

    /// A spawn shows in the first snapshot that the client was sent from its tick on, and in later ones until acked.
    fn spawns_before(&self, tick: u64, reached: u64, due_spawn: Option<u64>) -> Spawns {
        let Some(game) = self.game.as_ref().filter(|_| tick <= reached && reached != u64::MAX) else {
            return Spawns::Told;
        };
        let Some(heard_at) = game.server_clock.heard_at() else { return Spawns::Told };
        let tick_interval = game.catalog.protocol.rules.tick_interval;
        let patience = SPAWN_PATIENCE + game.server_clock.snapshot_interval(tick_interval);
        let next_spawn = game.replica.announcer.next_tick(Change::Spawn);
        match game.replica.complete.first_undamaged(tick) {
            Some(whole) if next_spawn.is_none_or(|spawn| spawn > whole) => Spawns::Told,
            Some(_) if due_spawn.is_some() => Spawns::Due,
            _ if ((reached - tick) as Micros * tick_interval).max(self.now - heard_at) > patience => {
                Spawns::Told
            }
            _ => Spawns::Awaited,
        }
    }

    pub(super) fn table_event(&mut self, reached: u64) -> Option<ClientEvent> {
        let (key, tick) = self.table.apply_next(reached)?;
        self.lent.set(self.table.get(key));
        if self.recording_writer_for_event().is_some()
            && let Some(recording_writer) = &mut self.recording_writer
        {
            recording_writer.order(&ServerControl::Table(TableUpdate {
                key,
                tick,
                timed: false,
                value: self.table.get(key),
            }));
        }
        Some(ClientEvent::Table { key, tick })
    }

    /// The tick of the earliest message that is due.
    #[inline]
    fn earliest_message(&mut self, reached: u64) -> Option<u64> {
        let mut earliest = None;
        self.take_message(|envelope| {
            if (!envelope.timed || envelope.tick <= reached)
                && earliest.is_none_or(|tick| envelope.tick < tick)
            {
                earliest = Some(envelope.tick);
            }
            false
        });
        earliest
    }

    fn message_event(&mut self, is_meant: impl FnMut(&Envelope<'_>) -> bool) -> Option<ClientEvent> {
        let (info, tick) = self.take_message(is_meant)?;
        self.message_info = info;
        if self.recording_writer_for_event().is_some()
            && let Some(recording_writer) = &mut self.recording_writer
        {
            recording_writer.message(info, &Envelope { tick, timed: false, data: self.lent.get() });
        }
        Some(ClientEvent::Message { tick, reliable: info.delivery.is_reliable() })
    }

    /// Lends the data of the first message of this level that `is_meant` picks, and returns how it came and its tick.
    #[inline]
    fn take_message(
        &mut self,
        mut is_meant: impl FnMut(&Envelope<'_>) -> bool,
    ) -> Option<(MessageInfo, u64)> {
        let Some(link) = &mut self.link else { return self.take_recorded(is_meant) };
        let channels = link.channels_mut();
        // A session that is over has no level to wait for.
        let is_open = matches!(self.phase, Phase::Open);
        loop {
            let (route, tick) = channels.take_message(|route, bytes| {
                let Ok((level, envelope)) = Envelope::parse_tagged(bytes) else { return Some((route, None)) };
                match self.level_gate.judge(level, route.is_some()) {
                    Verdict::Drop => return Some((route, None)),
                    Verdict::Hold if is_open => return None,
                    _ if !is_meant(&envelope) => return None,
                    _ => self.lent.set(envelope.data),
                }
                Some((route, Some(envelope.tick)))
            })?;
            self.level_gate.on_taken(route.is_some());
            if channels.owes_credit() {
                self.deadline = self.now;
            }
            if let Some(tick) = tick {
                return Some((MessageInfo::of(route), tick));
            }
        }
    }

    fn take_recorded(
        &mut self,
        mut is_meant: impl FnMut(&Envelope<'_>) -> bool,
    ) -> Option<(MessageInfo, u64)> {
        // Messages wait for the first level, whose table they may refer to.
        if self.game.as_ref()?.epoch == 0 && matches!(self.phase, Phase::Open) {
            return None;
        }
        let backlog = self.backlog.as_mut()?;
        let (info, bytes) =
            backlog.take_message(|bytes| Envelope::parse(bytes).is_ok_and(|it| is_meant(&it)))?;
        let envelope = Envelope::parse(&bytes).ok()?;
        self.lent.set(envelope.data);
        Some((info, envelope.tick))
    }

    /// `None` if the next possible change was none, or is of a type that this build lacks.
    #[inline]
    fn entity_event(&mut self, change: Change) -> Option<ClientEvent> {
        let game = self.game.as_mut()?;
        let horizon = game.replica.horizon();
        let announcement = game.replica.announcer.take(change, &game.replica.store, horizon)?;
        let known = game.catalog.known[usize::from(announcement.identity.type_index)].as_ref()?;
        let change =
            EntityChange { slot: announcement.slot, type_index: known.index, tick: announcement.tick };
        Some(match announcement.presence {
            Presence::InView => ClientEvent::Spawn(change),
            Presence::OutOfView => ClientEvent::OutOfView(change),
            Presence::Destroyed => ClientEvent::Destroyed(change),
        })
    }
}
