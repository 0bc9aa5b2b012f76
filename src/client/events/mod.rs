//! Owns the order in which the engine hears of things, the bytes of the last event, and the keyed table, whose values
//! take effect as they are polled.
//!
//! In: pending events, the session's messages and transfers, the replica's spawns, effects and removals, and table updates.
//! Out: one event at a time: by level, then by tick, and within a tick table values, spawns, messages, effects, removals.

mod event;
mod table;

pub use event::{ClientEvent, EntityChange};

use super::active::ActiveState;
use super::pending_events::{PendingClientEvents, WholeSnapshot};
use super::prediction::SpawnNews;
use super::recorder::ViewRecorder;
use super::replica::{ChangeKind, EntryKind};
use super::session::ClientSession;
use crate::aligned::AlignedBytes;
use crate::protocol::control::TableUpdate;
use crate::protocol::message::{Envelope, MessageInfo};
use crate::time::{MILLISECOND, Micros};
use table::ClientTable;

/// How long a timed message waits for a snapshot that was lost, and that may have held the spawn it refers to.
const MAX_SPAWN_WAIT: Micros = 250 * MILLISECOND;

/// The parts that a level's events come from, and the recorder that notes them.
pub struct EventSources<'a> {
    pub pending: &'a mut PendingClientEvents,
    pub session: &'a mut ClientSession,
    pub active: &'a mut ActiveState,
    pub recorder: &'a mut ViewRecorder,
}

/// In their order within a tick.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EventClass {
    Table,
    Spawn,
    Message,
    Effect,
    Removal,
}

/// How a timed message or an effect stands to the spawns of its tick.
enum EarlierSpawns {
    Polled,
    /// One that may belong before it can be given now.
    Due,
    Awaited,
}

pub struct EventSequencer {
    table: ClientTable,
    /// Whether entity events ignore the view time.
    entities_on_arrival: bool,
    /// The tick of the message polled last, while others of that tick may wait.
    message_tick: Option<u64>,
    message_info: MessageInfo,
    /// The bytes of the event polled last.
    data: AlignedBytes,
    /// Whether the last event has been polled.
    finished: bool,
}

impl EventSequencer {
    pub fn new(entities_on_arrival: bool) -> Self {
        Self {
            table: ClientTable::default(),
            entities_on_arrival,
            message_tick: None,
            message_info: MessageInfo::default(),
            data: AlignedBytes::default(),
            finished: false,
        }
    }

    #[inline]
    pub fn table(&self) -> &ClientTable {
        &self.table
    }

    #[inline]
    pub fn table_mut(&mut self) -> &mut ClientTable {
        &mut self.table
    }

    #[inline]
    pub fn data(&self) -> &[u8] {
        self.data.get()
    }

    #[inline]
    pub fn message_info(&self) -> MessageInfo {
        self.message_info
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    #[inline]
    pub fn clear_data(&mut self) {
        self.data.clear();
    }

    pub fn recording_failed(&mut self, cause: &str) -> ClientEvent {
        self.data.set(cause.as_bytes());
        ClientEvent::RecordingFailed
    }

    /// The next event of the current level, or of the way into it.
    #[inline]
    pub fn level_event(&mut self, from: &mut EventSources<'_>) -> Option<ClientEvent> {
        if from.pending.take_connected() {
            return Some(ClientEvent::Connected { slot: from.active.slot() });
        }
        // A session that is loading, leaving its level or over has no view to wait for.
        let is_leaving =
            from.session.is_fenced() || from.session.recorded().is_some_and(|it| it.is_leaving_level);
        let has_view = from.session.is_open() && !is_leaving && from.active.has_entered();
        let reached = if has_view { from.active.view_tick() } else { u64::MAX };
        // What was set before a level or its first snapshot comes before their events.
        if from.pending.has_loading_event()
            && let Some(event) = self.table_event(if from.pending.has_level() { u64::MAX } else { 0 }, from)
        {
            return Some(event);
        }
        if from.pending.take_level() {
            self.data.set(from.active.level().description().name.as_bytes());
            return Some(ClientEvent::Level);
        }
        if let Some(name) = from.pending.take_differing() {
            self.data.set(name.as_bytes());
            return Some(ClientEvent::Content);
        }
        if from.pending.take_first_snapshot() {
            return Some(ClientEvent::Ready);
        }
        if let Some(news) = from.active.prediction_mut().take_spawn_news() {
            return spawn_event(news, from.active);
        }
        let entity_limit = if self.entities_on_arrival { u64::MAX } else { reached };
        self.tick_event(reached, entity_limit, from)
            .or_else(|| from.pending.take_world_complete(entity_limit).then_some(ClientEvent::WorldComplete))
            .or_else(|| {
                let WholeSnapshot { tick, time, is_deferred } = from.pending.take_snapshot()?;
                Some(ClientEvent::Snapshot { tick, time, deferred: is_deferred })
            })
    }

    /// The next event that belongs to no level. Transfers wait until the client `is_accepted`.
    #[inline]
    pub fn session_event(
        &mut self,
        session: &mut ClientSession,
        pending: &mut PendingClientEvents,
        is_accepted: bool,
    ) -> Option<ClientEvent> {
        if is_accepted
            && let Some(channels) = session.channels()
            && let Some((transfer, content)) = channels.transfer_event()
        {
            self.data.set(&content);
            session.wake();
            return Some(ClientEvent::Transfer(transfer));
        }
        if let Some(text) = session.recorded().and_then(|recorded| recorded.take_ending()) {
            self.data.set(text.as_bytes());
            return Some(ClientEvent::PlaybackEnded);
        }
        if let Some((from, datagram)) = session.foreign().pop() {
            self.data.set(datagram);
            return Some(ClientEvent::Foreign(from));
        }
        let close_reason = pending.take_close_reason()?;
        self.finished = true;
        self.data.set(close_reason.text.as_bytes());
        Some(ClientEvent::Disconnected(close_reason.reason))
    }

    /// Messages and table values are due through the tick `reached`, and entity events and effects through `entity_limit`.
    #[inline]
    fn tick_event(
        &mut self,
        reached: u64,
        entity_limit: u64,
        from: &mut EventSources<'_>,
    ) -> Option<ClientEvent> {
        loop {
            let message_tick = self.message_tick.take().or_else(|| self.earliest_message(reached, from));
            let spawn_events = from.active.replica().history().spawn_events();
            let due = |change| spawn_events.next_tick(change).filter(|&tick| tick <= entity_limit);
            let table_tick = self.table.next_tick().filter(|&tick| tick <= reached);
            let spawn_tick = due(ChangeKind::Spawn);
            let effect_tick = from.active.replica().history().effects().next_tick();
            let candidates = [
                table_tick.map(|tick| (tick, EventClass::Table)),
                spawn_tick.map(|tick| (tick, EventClass::Spawn)),
                message_tick.map(|tick| (tick, EventClass::Message)),
                effect_tick.filter(|&tick| tick <= entity_limit).map(|tick| (tick, EventClass::Effect)),
                due(ChangeKind::Removal).map(|tick| (tick, EventClass::Removal)),
            ];
            let event = match candidates.into_iter().flatten().min()? {
                (_, EventClass::Table) => self.table_event(reached, from),
                (_, EventClass::Spawn) => self.entity_event(from.active, ChangeKind::Spawn),
                (_, EventClass::Removal) => self.entity_event(from.active, ChangeKind::Removal),
                (tick, class) => match spawns_before(tick, reached, spawn_tick, from) {
                    EarlierSpawns::Polled if class == EventClass::Effect => {
                        let type_index = from.active.replica_mut().take_effect(&mut self.data);
                        type_index.map(|type_index| ClientEvent::Effect { type_index, tick })
                    }
                    EarlierSpawns::Polled => {
                        let event =
                            self.message_event(from, |it| it.tick == tick && (!it.timed || tick <= reached));
                        self.message_tick = event.and(Some(tick));
                        event
                    }
                    EarlierSpawns::Due => self.entity_event(from.active, ChangeKind::Spawn),
                    // What is not timed waits for nothing.
                    EarlierSpawns::Awaited => match self.message_event(from, |it| !it.timed) {
                        None if spawn_tick.is_some() => self.entity_event(from.active, ChangeKind::Spawn),
                        event => return event,
                    },
                },
            };
            if event.is_some() {
                return event;
            }
        }
    }

    /// `None` if the next possible change was none, or is of a type that this build lacks.
    #[inline]
    fn entity_event(&mut self, active: &mut ActiveState, change: ChangeKind) -> Option<ClientEvent> {
        let event = active.replica_mut().take_spawn_event(change)?;
        let replica = active.replica();
        let bound = replica.bindings().bound(event.identity.type_index.into())?;
        if let Some(index) = event.last_state {
            let entities = replica.entities();
            let entry = replica.history().store().get(index);
            let generations = |other| entities.generation_at(other, entry.tick);
            entities.with_words(entry, |words| bound.binding.lend(words, &generations, &mut self.data));
        }
        let change = EntityChange { slot: event.entity, type_index: bound.index, tick: event.tick };
        Some(match event.kind {
            EntryKind::InView => {
                match active.prediction_mut().confirm_spawn(event.entity, event.identity.generation) {
                    Some(local) => ClientEvent::SpawnConfirmed { change, local },
                    None => ClientEvent::Spawn(change),
                }
            }
            EntryKind::OutOfView => ClientEvent::OutOfView(change),
            EntryKind::Destroyed => ClientEvent::Destroyed(change),
        })
    }

    fn table_event(&mut self, reached: u64, from: &mut EventSources<'_>) -> Option<ClientEvent> {
        let (key, tick) = self.table.apply_next(reached)?;
        let value = self.table.get(key);
        self.data.set(value);
        from.recorder.on_table_event(from.active, TableUpdate { key, tick, timed: false, value });
        Some(ClientEvent::Table { key, tick })
    }

    /// The tick of the earliest message that is due.
    #[inline]
    fn earliest_message(&mut self, reached: u64, from: &mut EventSources<'_>) -> Option<u64> {
        let mut earliest = None;
        from.session.take_message(from.active.level().is_announced(), &mut self.data, |envelope| {
            if (!envelope.timed || envelope.tick <= reached)
                && earliest.is_none_or(|tick| envelope.tick < tick)
            {
                earliest = Some(envelope.tick);
            }
            false
        });
        earliest
    }

    fn message_event(
        &mut self,
        from: &mut EventSources<'_>,
        is_wanted: impl FnMut(&Envelope<'_>) -> bool,
    ) -> Option<ClientEvent> {
        let message =
            from.session.take_message(from.active.level().is_announced(), &mut self.data, is_wanted)?;
        self.message_info = message.info;
        let envelope = Envelope { tick: message.tick, timed: false, data: self.data.get() };
        from.recorder.on_message_event(from.active, message.info, &envelope);
        Some(ClientEvent::Message { tick: message.tick, reliable: message.info.delivery.is_reliable() })
    }
}

#[cold]
fn spawn_event(news: SpawnNews, active: &ActiveState) -> Option<ClientEvent> {
    let type_index = active.replica().bindings().bound(news.wire_type)?.index;
    let change = EntityChange { slot: news.local, type_index, tick: news.tick };
    Some(if news.is_refused { ClientEvent::SpawnRefused(change) } else { ClientEvent::Spawn(change) })
}

/// A spawn shows in the first snapshot that the client was sent from its tick on, and in later ones until acked.
fn spawns_before(tick: u64, reached: u64, due_spawn: Option<u64>, from: &EventSources<'_>) -> EarlierSpawns {
    if tick > reached || reached == u64::MAX {
        return EarlierSpawns::Polled;
    }
    let clocks = from.active.clocks();
    let replica = from.active.replica();
    let tick_interval = replica.history().tempo().interval();
    let max_wait = MAX_SPAWN_WAIT + clocks.snapshot_interval();
    let waited =
        |heard_at: Micros| ((reached - tick) as Micros * tick_interval).max(from.session.now() - heard_at);
    let next_spawn = replica.history().spawn_events().next_tick(ChangeKind::Spawn);
    match replica.history().ticks().first_undamaged(tick) {
        Some(whole) if next_spawn.is_none_or(|spawn| spawn > whole) => EarlierSpawns::Polled,
        Some(_) if due_spawn.is_some() => EarlierSpawns::Due,
        // A recording has no later arrival to wait for.
        _ if clocks.heard_at().is_none_or(|heard_at: Micros| waited(heard_at) > max_wait) => {
            EarlierSpawns::Polled
        }
        _ => EarlierSpawns::Awaited,
    }
}
