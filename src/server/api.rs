//! The engine's and the host's calls on a server. Each is only routed here; the work is done in the parts.

use super::client_id::ClientId;
use super::config::ServerConfig;
use super::learning::Learner;
use super::session::{Recipients, ServerEvent, Sessions, ThreadPool};
use super::snapshot::Recorder;
use super::world::{Audience, Controllers, EffectOptions, EffectReach, Rewound, Slots, World};
use crate::endpoint::{Endpoint, Health};
use crate::error::Result;
use crate::link::{Address, CloseReason, Foreign, KEY_BYTES, Outbox, Reason};
use crate::listing::Listing;
use crate::protocol::level::Level;
use crate::protocol::message::{Delivery, Envelope, MessageInfo, SendOptions};
use crate::protocol::profile::Cost;
use crate::recording::writer::RecordingWriter;
use crate::stats::{Stats, Totals};
use crate::time::Micros;
use crate::visibility::{Map, Place, Position, View, Viewpoint};

/// The protocol side of a [`Server`](crate::Server), which dereferences to it.
pub struct ServerCore {
    world: World,
    learner: Learner,
    sessions: Sessions,
    recorder: Option<Box<Recorder>>,
    /// Why the recording stopped, until the engine has polled that.
    recording_failure: Option<String>,
    commits: u64,
}

/// Ticks and events.
impl ServerCore {
    /// `entropy` gives 32 unpredictable bytes a call.
    pub(crate) fn new(config: &ServerConfig, entropy: impl FnMut() -> Result<[u8; 32]>) -> Result<Self> {
        let protocol = config.protocol()?;
        let learner = Learner::new(&protocol, config.model.as_deref())?;
        let world = World::new(config, protocol)?;
        let sessions = Sessions::new(&world, entropy)?;
        Ok(Self { world, learner, sessions, recorder: None, recording_failure: None, commits: 0 })
    }
    pub(crate) fn set_thread_pool(&mut self, thread_pool: Box<dyn ThreadPool>) {
        self.sessions.set_thread_pool(thread_pool);
    }

    /// The number of the last commit; the first is 1.
    pub fn tick(&self) -> u64 {
        self.world.tick_settings().to_engine(self.world.tick())
    }

    /// Numbers the tick under way, before its polls. Otherwise it follows the last.
    ///
    /// A level's first tick may have any number from 1. After that it may skip up to 1,023, which are taken to have
    /// passed at the tick rate. Held commands are polled for a tick that is numbered, even if it gets no commit.
    pub fn set_tick(&mut self, tick: u64) -> Result<()> {
        self.world.set_tick(tick)?;
        self.sessions.notice_due_commands(&self.world);
        Ok(())
    }

    /// Changes the ticks a second, 1 to 1,000, from the next commit on. The history keeps its number of ticks.
    pub fn set_tick_rate(&mut self, tick_rate: f64) -> Result<()> {
        self.world.set_tick_rate(tick_rate)
    }

    /// Ends a tick at `time` on the game's clock, and builds every client's snapshot.
    pub(crate) fn end_tick(&mut self, time: Micros, jump: bool) -> Result<()> {
        let at = self.world.next_tick(time, jump)?;
        while let Some(entity) = self.world.entities_mut().next_unset() {
            self.remove(entity)?;
        }
        self.sessions.correct_skips(&mut self.world);
        if self.world.commit(at, self.sessions.now()) {
            self.sessions.on_tick_rate_changed(&self.world);
        }
        self.commits += 1;
        if let Some(recorder) = &mut self.recorder {
            recorder.on_commit(&self.world, self.learner.offer());
        }
        self.sessions.send_snapshots(&self.world, &mut self.learner);
        self.world.begin_next_tick(self.sessions.controllers());
        Ok(())
    }

    /// The next event of those that have arrived. Clients take turns.
    #[inline]
    pub(crate) fn next_event(&mut self) -> Option<ServerEvent> {
        self.sessions.next_event(&mut self.world, &mut self.recording_failure)
    }

    /// The bytes of the event polled last, aligned for any struct.
    pub fn event_data(&self) -> &[u8] {
        self.sessions.event_data()
    }

    /// How the message that was polled last came.
    pub fn message_info(&self) -> MessageInfo {
        self.sessions.message_info()
    }
}

/// Entities.
impl ServerCore {
    /// The size of an entity type's struct.
    #[inline]
    pub fn state_size(&self, type_index: usize) -> Result<usize> {
        self.world.entities().state_size(type_index)
    }

    /// The type of a live entity.
    #[inline]
    pub fn type_of(&self, entity: u32) -> Result<usize> {
        self.world.entities().type_of(entity)
    }

    /// Creates or updates an entity for the next commit. Another type under the same number is another entity.
    #[inline]
    pub fn set(&mut self, entity: u32, type_index: usize, state: &[u8]) -> Result<()> {
        self.set_many(Slots::Range(entity, 1), type_index, state, 0)
    }

    /// Sets many entities from structs that lie `stride` bytes apart. If any is refused, none is set.
    #[inline]
    pub fn set_many(
        &mut self,
        entities: Slots<'_>,
        type_index: usize,
        states: &[u8],
        stride: usize,
    ) -> Result<()> {
        self.world.set_many(entities, type_index, states, stride, self.sessions.controllers())
    }

    /// Gives one client this state of a live entity in place of the usual one, until `None` or the entity's end; in
    /// immediate mode, for one tick. The client gets only the fields that it would get of the usual state.
    pub fn set_for(&mut self, entity: u32, client: ClientId, state: Option<&[u8]>) -> Result<()> {
        self.sessions.controllers().controlled_by(client)?;
        self.world.set_for(entity, client, state)
    }

    /// In immediate mode, for an engine that builds a snapshot for each client: sets an entity as this client is to see
    /// it. The clients that it is submitted for in a tick are its audience. Those with equal states share their coding.
    pub fn submit(&mut self, entity: u32, client: ClientId, type_index: usize, state: &[u8]) -> Result<()> {
        self.world.submit(entity, client, type_index, state, self.sessions.controllers())
    }

    /// Destroys an entity at the next commit, with all that was said of it. Its number is free at once.
    pub fn remove(&mut self, entity: u32) -> Result<()> {
        if self.world.effects().awaits_birth_of(entity) {
            let viewers = self.sessions.viewers_of(entity, &self.world);
            self.world.list_viewers(entity, viewers);
        }
        self.world.entities_mut().remove(entity, self.sessions.controllers())
    }

    /// Makes an entity's state its last. The next commit stores it, and the one after destroys the entity.
    ///
    /// Every client that sees it gets that state, as the data of its [`Destroyed`](crate::ClientEvent::Destroyed)
    /// event. The number cannot be set until the next commit.
    pub fn finish(&mut self, entity: u32) -> Result<()> {
        self.world.entities_mut().finish(entity)
    }

    /// Says that an entity jumps in this tick, so that nothing blends between its old and new states.
    pub fn teleport(&mut self, entity: u32) -> Result<()> {
        self.world.entities_mut().teleport(entity)
    }

    /// Gives an entity to a client, who sees it privately and predicts it; or to nobody.
    ///
    /// All that a client controls, with their groups, may take at most 31 KiB.
    pub fn set_controller(&mut self, entity: u32, client: Option<ClientId>) -> Result<()> {
        self.world.set_controller(entity, client, self.sessions.controllers())
    }

    /// Puts an entity in a group whose members always arrive together; group 0 is none.
    pub fn set_group(&mut self, entity: u32, group: u32) -> Result<()> {
        self.world.set_group(entity, group, self.sessions.controllers())
    }

    /// Rounds a struct as the wire would, so that the server steps from the values that clients predict from.
    pub fn quantize(&mut self, type_index: usize, state: &mut [u8]) -> Result<()> {
        self.world.quantize(type_index, state)
    }

    /// Copies an entity as it was at a game time, such as a command's view time.
    ///
    /// The time is clamped to the history, which starts no earlier than game time's last jump.
    pub fn rewind(&self, entity: u32, time: Micros, state: Option<&mut [u8]>) -> Result<Rewound> {
        self.world.rewind(entity, time, state)
    }

    /// [`ServerCore::rewind`] of every entity that had one type at that time, in rising order, or of those `among` a
    /// list in its order. They go into `entities` and into structs that lie `stride` bytes apart, as far as both have
    /// room. Returns how many there are.
    pub fn rewind_many(
        &mut self,
        type_index: usize,
        time: Micros,
        among: Option<&[u32]>,
        entities: &mut [u32],
        states: &mut [u8],
        stride: usize,
    ) -> Result<usize> {
        let mut listing = Listing::new(entities, states, stride, self.state_size(type_index)?)?;
        self.world.rewind_many(type_index, time, among, &mut listing);
        Ok(listing.count())
    }
}

/// Who sees what.
impl ServerCore {
    /// Replaces the map, with every door closed. Entities and viewpoints keep their cluster and area numbers.
    pub fn set_map(&mut self, map: &Map<'_>) -> Result<()> {
        self.world.entities_mut().set_map(map)
    }

    /// Opens or closes the door between two areas.
    pub fn set_door(&mut self, area: u32, other_area: u32, open: bool) -> Result<()> {
        self.world.entities_mut().set_door(area, other_area, open)
    }

    /// Says where an entity is. An entity with no place is seen from anywhere.
    pub fn set_place(&mut self, entity: u32, place: &Place<'_>) -> Result<()> {
        self.world.entities_mut().set_place(entity, place)
    }

    /// Changes only the positions of many entities; `position` gives each by its index. If one is refused, none is set.
    pub fn set_positions(&mut self, entities: Slots<'_>, position: impl Fn(usize) -> Position) -> Result<()> {
        self.world.entities_mut().set_positions(entities, position)
    }

    /// Replaces a client's viewpoints, up to 64. It sees what any of them sees; with none, everything.
    pub fn set_viewpoints(&mut self, client: ClientId, viewpoints: &[Viewpoint<'_>]) -> Result<()> {
        self.world.entities_mut().set_viewpoints(self.sessions.viewer_mut(client)?, viewpoints)
    }

    /// Limits whom the rules may show an entity to.
    pub fn set_audience(&mut self, entity: u32, audience: Audience<'_>) -> Result<()> {
        self.world.entities_mut().set_audience(entity, audience, self.sessions.controllers())
    }

    /// Says which clients get an entity's fields of one [circle](crate::Field::circle), 1 to 8, beside those that see
    /// it privately. At first there are none.
    pub fn set_circle(&mut self, entity: u32, circle: u32, clients: &[ClientId]) -> Result<()> {
        self.world.entities_mut().set_circle(entity, circle, clients, self.sessions.controllers())
    }

    /// The entities that a client would see if the tick ended now, in rising order.
    pub fn visible(&mut self, client: ClientId) -> Result<impl Iterator<Item = u32>> {
        self.sessions.visible(client, &self.world)
    }

    /// Weights an entity, for one client or for all, when a tick exceeds a client's rate.
    pub fn set_priority(&mut self, entity: u32, client: Option<ClientId>, priority: f32) -> Result<()> {
        let viewer = client.map(|client| self.sessions.viewer_mut(client));
        self.world.entities_mut().set_priority(entity, viewer, priority)
    }

    /// Overrides the visibility rules for one client and one entity, while both last.
    pub fn set_view(&mut self, entity: u32, client: ClientId, view: View) -> Result<()> {
        self.type_of(entity)?;
        let occupant = self.world.scene().occupant(entity);
        self.sessions.viewer_mut(client)?.change_override(entity, occupant, |entry| entry.view = view);
        Ok(())
    }

    /// Limits a client to the listed entities, until the next such call.
    pub fn set_visible(&mut self, client: ClientId, entities: &[u32]) -> Result<()> {
        for &entity in entities {
            self.world.entities().check_entity(entity)?;
        }
        self.sessions.viewer_mut(client)?.set_list(entities);
        Ok(())
    }

    /// Limits a client to a bit set, with bit `k % 8` of byte `k / 8` for entity `k`. `None` lifts the limit.
    pub fn set_visible_bits(&mut self, client: ClientId, bits: Option<&[u8]>) -> Result<()> {
        let most = self.world.protocol().rules.max_entities.div_ceil(8) as usize;
        self.sessions.viewer_mut(client)?.set_bits(bits.map(|bits| &bits[..bits.len().min(most)]));
        Ok(())
    }
}

/// Clients and levels.
impl ServerCore {
    /// The key that clients may pin; `None` in plaintext.
    pub fn public_key(&self) -> Option<&[u8; KEY_BYTES]> {
        self.sessions.public_key()
    }

    /// Accepts a join into a given slot, reserved or not, or into the lowest open one.
    pub fn accept(&mut self, client: ClientId, slot: Option<u32>) -> Result<()> {
        self.sessions.accept(client, slot, &self.world)
    }

    /// Refuses a join, for the reason `Refused`, `Full`, `Version` or `Content`.
    pub fn refuse(&mut self, client: ClientId, reason: Reason, text: &str) -> Result<()> {
        self.sessions.refuse(client, reason, text)
    }

    /// Removes a client, after delivering its queued messages for up to a second.
    pub fn kick(&mut self, client: ClientId, text: &str) -> Result<()> {
        self.sessions.close(client, CloseReason::new(Reason::Kicked, text))
    }

    /// The client in each occupied slot, in slot order.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.sessions.clients()
    }

    /// Where a client's datagrams go.
    pub fn client_address(&self, client: ClientId) -> Result<Address> {
        self.sessions.client_address(client)
    }

    /// Sets one client's caps on bytes and snapshots a second; 0 is the config's rate, and every tick.
    /// The client may ask for less.
    pub fn set_rate(&mut self, client: ClientId, rate: u32, snapshot_rate: u32) -> Result<()> {
        self.sessions.set_rate(client, rate, snapshot_rate, &self.world)
    }

    /// Ends every session in order, and turns later joins away. Returns how many are still ending: poll until none is.
    pub fn shutdown(&mut self, text: &str) -> usize {
        self.sessions.shutdown(text)
    }

    /// Starts a level: every entity, the map and all viewpoints go, and each client loads and is ready again.
    /// The table stays, and game time may start anywhere. Clients then wait up to `loading_timeout` for a silent server.
    pub fn set_level(&mut self, level: &Level) -> Result<()> {
        self.world.set_level(level, self.sessions.controllers())?;
        if let Some(recorder) = &mut self.recorder {
            recorder.begin_level(&self.world);
        }
        self.sessions.change_level(&self.world);
        Ok(())
    }
}

/// Messages, the keyed table and transfers.
impl ServerCore {
    /// Queues a message. If any recipient's queue is full, nobody gets it.
    pub fn send(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, delivery.into(), data).map(drop)
    }

    /// Queues a message that a client gets when its view time reaches the next commit.
    pub fn send_timed(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, SendOptions { timed: true, ..delivery.into() }, data).map(drop)
    }

    /// Queues a message with any options. Returns how many clients were skipped.
    pub fn send_with(&mut self, to: Recipients, options: SendOptions, data: &[u8]) -> Result<usize> {
        let envelope = Envelope { tick: self.world.upcoming_tick(), timed: options.timed, data };
        let skipped = self.sessions.send(to, options, &envelope, &mut self.world)?;
        if let Some(recorder) = &mut self.recorder
            && !matches!(to, Recipients::Client(_))
        {
            recorder.writer().message(options.info(), &envelope);
        }
        Ok(skipped)
    }

    /// Sends a struct of any registered type as an effect of the next commit.
    ///
    /// It rides in the snapshots, and is repeated for up to half a second until acked. A client in the level polls it
    /// at most once, as [`Effect`](crate::ClientEvent::Effect), when its view time reaches that tick. Only those who
    /// see the entity of [`Recipients::ViewersOf`] privately get its private fields.
    pub fn send_effect(&mut self, to: Recipients, type_index: usize, state: &[u8]) -> Result<()> {
        self.send_effect_with(to, EffectOptions::default(), type_index, state)
    }

    /// Sends a typed effect to some of its recipients only, or with its private fields.
    pub fn send_effect_with(
        &mut self,
        to: Recipients,
        options: EffectOptions<'_>,
        type_index: usize,
        state: &[u8],
    ) -> Result<()> {
        let check = |client| self.sessions.controllers().controlled_by(client).map(drop);
        let (Audience::Except(listed) | Audience::Only(listed)) = options.audience;
        let single = if let Recipients::Client(client) = to { Some(client) } else { None };
        listed.iter().copied().chain(single).try_for_each(check)?;
        let reach = match to {
            Recipients::Client(client) => EffectReach::Client(client),
            Recipients::All => EffectReach::All,
            Recipients::ViewersOf(entity) => EffectReach::Viewers(entity),
            Recipients::Near(position, range) => EffectReach::Near(position, range),
        };
        self.world.add_typed_effect(reach, options, type_index, state)
    }

    /// Sets a value of the keyed table; an empty one is no value. If `timed`, it takes effect at the clients' view time.
    pub fn set_table(&mut self, key: u16, value: &[u8], timed: bool) -> Result<()> {
        self.sessions.wake();
        if let Some(update) = self.world.set_table(key, value, timed)?
            && let Some(recorder) = &mut self.recorder
        {
            recorder.set_table(update);
        }
        Ok(())
    }

    /// A value of the keyed table.
    pub fn table(&self, key: u16) -> &[u8] {
        self.world.table().get(key)
    }

    /// Queues a large transfer to a client; `tag` names it in events.
    pub fn transfer(&mut self, client: ClientId, tag: u32, data: &[u8]) -> Result<()> {
        self.sessions.accepted_channels(client)?.start_transfer(tag, data)
    }

    /// Cancels a transfer to a client, or one from it.
    pub fn cancel_transfer(&mut self, client: ClientId, tag: u32, outgoing: bool) -> Result<()> {
        self.sessions.accepted_channels(client)?.cancel_transfer(tag, outgoing)
    }

    /// Sends a datagram of the engine's own, which starts with a byte outside 0x90 to 0x9f.
    pub fn send_foreign(&mut self, to: Address, datagram: &[u8]) -> Result<()> {
        Foreign::send(to, datagram, self.sessions.outbox())
    }
}

/// Figures and the model.
impl ServerCore {
    /// The figures of one client's connection.
    pub fn stats(&self, client: ClientId) -> Result<Stats> {
        self.sessions.stats(client)
    }

    /// The figures of the whole server.
    pub fn totals(&self) -> Totals {
        let entities = self.world.store().live().count() as u32;
        Totals { entities, commits: self.commits, ..self.sessions.totals() }
    }

    /// The datagrams dropped as malformed, forged, repeated or over a limit.
    pub fn datagrams_dropped(&self) -> u64 {
        self.sessions.dropped()
    }

    /// The datagrams that the system refused to send.
    pub(crate) fn send_failures(&self) -> u64 {
        self.sessions.send_failures()
    }

    /// Starts counting, from zero, where the bits of all clients' snapshots go; or stops.
    pub fn set_profiling(&mut self, on: bool) {
        self.sessions.set_profiling(self.world.protocol(), on);
    }

    /// The profile so far; empty unless profiling is on.
    pub fn costs(&self) -> Vec<Cost> {
        self.sessions.costs(self.world.protocol())
    }

    /// Trains on the traffic sampled so far, and returns when that is done, which takes far longer than a tick.
    ///
    /// It is for programs that make a model offline. After the first call the server keeps sampling and forgets
    /// nothing when the game changes, but trains only in this call.
    #[doc(hidden)]
    pub fn train_now(&mut self) {
        self.learner.train_now(&self.world);
    }

    /// The newest model as a file, for [`ServerConfig::model`](crate::ServerConfig::model).
    pub fn save_model(&self) -> Vec<u8> {
        self.learner.save(&self.world)
    }
}

impl Endpoint for ServerCore {
    #[inline]
    fn advance(&mut self, now: Micros) {
        self.sessions.advance(now);
    }

    #[inline]
    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        self.sessions.receive(at, from, datagram, &self.world, &mut self.learner);
    }

    #[inline]
    fn flush(&mut self) {
        self.sessions.flush(&self.world, &self.learner);
    }

    #[inline]
    fn outbox(&mut self) -> &mut Outbox {
        self.sessions.outbox()
    }

    fn deadline(&self) -> Micros {
        self.sessions.deadline()
    }

    fn keep_alive(&mut self) {
        self.sessions.keep_alive();
    }

    fn abandon(&mut self) {
        self.sessions.abandon();
    }

    fn disown_sessions(&mut self) {
        self.sessions.disown_sessions();
    }

    fn count_send_failures(&mut self, count: u64) {
        self.sessions.count_send_failures(count);
    }

    fn health(&self) -> Health {
        Health {
            dropped: self.sessions.dropped(),
            deferred: self.sessions.deferred(),
            mispredictions: 0,
            model: self.learner.offer().newest.id,
        }
    }

    fn start_recording(&mut self, recording_writer: RecordingWriter) {
        self.recorder = Some(Box::new(Recorder::start(recording_writer, &self.world, self.learner.offer())));
    }

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter> {
        self.recorder.as_mut().map(|recorder| recorder.writer())
    }

    fn end_recording(&mut self, failure: Option<String>) {
        self.recorder = None;
        if failure.is_some() {
            self.recording_failure = failure;
        }
    }
}
