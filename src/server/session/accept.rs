//! Peers without a client slot: status queries, handshakes, joins, and resets of sessions that are not here.
//!
//! A join may come from the address of a session that the server still has, as when a client crashes and reconnects.
//! The joiner has proved that it receives at that address. It takes the old session's place only if that has fallen
//! silent; if the old client speaks, both are served.

use super::connection::{Connection, ConnectionStage};
use super::connection_table::{ConnectionTable, DEAD_SILENCE};
use super::rate_limiter::RateLimiter;
use super::timer::ServiceTimer;
use crate::error::{Malformed, Parsed, Result, ensure, error, require};
use crate::link::{
    Address, CloseReason, KEY_BYTES, Link, LinkConfig, Outbox, RATES, Reason, Responder, ServerKey, Side,
    Silence, StatusQuery,
};
use crate::protocol::control::{LARGEST_REQUEST, ServerControl};
use crate::server::client_id::ClientId;
use crate::server::config::ServerConfig;
use crate::server::learning::Learner;
use crate::server::world::World;
use crate::settings::PACKET_RATES;
use crate::time::{MILLISECOND, Micros, SECOND};

/// Sessions that have no client slot, in all and from one host. These bound the memory that unaccepted peers can take.
const MAX_WITHOUT_SLOT: usize = 256;
const MAX_WITHOUT_SLOT_PER_HOST: usize = 32;
/// Key exchanges a second; each takes a few hundred microseconds.
const HANDSHAKE_RATE: Micros = 500;
/// Status answers a second, so that a flood of queries cannot take the uplink.
const QUERY_RATE: Micros = 200;
/// Resets a second; each takes one keyed hash. A full server of the largest size tells all its clients in two seconds.
const RESET_RATE: Micros = 10_000;
/// How often a waiting join is looked at.
const LOOK_INTERVAL: Micros = 10 * MILLISECOND;

/// A join that waits to learn whether the earlier session at its address is dead.
struct Reconnect {
    joiner: ClientId,
    earlier: ClientId,
    since: Micros,
    join_data: Vec<u8>,
}

pub struct Acceptor {
    responder: Responder,
    handshakes: RateLimiter,
    queries: RateLimiter,
    /// `None` in the child of a fork, whose parent still has the sessions that it does not know.
    resets: Option<RateLimiter>,
    reconnects: Vec<Reconnect>,
    /// Why joins are turned away, once the server shuts down.
    shutdown: Option<CloseReason>,
}

impl Acceptor {
    /// `entropy` gives 32 unpredictable bytes a call.
    pub fn new(config: &ServerConfig, mut entropy: impl FnMut() -> Result<[u8; 32]>) -> Result<Self> {
        let key = match &config.key {
            _ if config.plaintext => None,
            Some(key) => Some(key.clone()),
            None => Some(ServerKey::from_secret(entropy()?)),
        };
        Ok(Self {
            responder: Responder::new(entropy()?, key),
            handshakes: RateLimiter::default(),
            queries: RateLimiter::default(),
            resets: Some(RateLimiter::default()),
            reconnects: Vec::new(),
            shutdown: None,
        })
    }

    /// The key that clients may pin; `None` in plaintext.
    pub fn public_key(&self) -> Option<&[u8; KEY_BYTES]> {
        self.responder.key().map(|key| key.public())
    }

    /// Turns later joins away. Returns the reason, which is that of the first call.
    pub fn shut_down(&mut self, text: &str) -> CloseReason {
        self.shutdown.get_or_insert_with(|| CloseReason::new(Reason::Shutdown, text)).clone()
    }

    /// For the child of a fork.
    pub fn stop_resets(&mut self) {
        self.resets = None;
    }

    /// A token that only a peer which receives at `address` can learn.
    pub fn challenge_token(&mut self, address: Address, client: ClientId, now: Micros) -> u64 {
        u64::from_le_bytes(self.responder.unpredictable(&[
            address.bytes(),
            &client.0.to_le_bytes(),
            &now.to_le_bytes(),
        ]))
    }

    pub fn answer_query(
        &mut self,
        now: Micros,
        from: Address,
        datagram: &[u8],
        connections: &ConnectionTable,
        world: &World,
        outbox: &mut Outbox,
    ) -> Parsed<()> {
        let query = StatusQuery::parse(datagram)?;
        require(outbox.has_room_for_replies() && self.queries.allows(now, QUERY_RATE))?;
        let counts = [connections.slots().iter().flatten().count(), connections.slots().len()];
        query.answer(from, [&world.config().name, &world.level().name], counts, outbox);
        Ok(())
    }

    /// Answers a hello, and makes a connection once the peer has proved its address.
    #[expect(clippy::too_many_arguments, reason = "a new connection draws on every part of the server")]
    pub fn take_hello(
        &mut self,
        from: Address,
        datagram: &[u8],
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &World,
        learner: &Learner,
        outbox: &mut Outbox,
    ) -> Parsed<()> {
        let Some(hello) = self.responder.examine(timer.now(), from, datagram, outbox)? else { return Ok(()) };
        let mut without_slot = 0;
        let mut from_host = 0;
        for connection in connections.iter().filter(|connection| connection.slot.is_none()) {
            if let ConnectionStage::Joining { hello: earlier, welcome, .. } = &connection.stage
                && (*earlier, connection.link.peer()) == (hello, from)
            {
                outbox.push(from, &[welcome]);
                return Ok(());
            }
            without_slot += 1;
            from_host += usize::from(connection.link.peer().host() == from.host());
        }
        require(without_slot < MAX_WITHOUT_SLOT && from_host < MAX_WITHOUT_SLOT_PER_HOST)?;
        require(self.handshakes.allows(timer.now(), HANDSHAKE_RATE))?;

        let id = connections.next_id();
        let config = world.config();
        let [low, high] = self.responder.unpredictable(&[&id.0.to_le_bytes()]);
        let wire_id = u32::from(u16::from_le_bytes([low, high])) << 16 | id.index() as u32;
        let (cipher, terms, welcome) =
            self.responder.welcome(&hello, from, wire_id, config.datagram_size as u16)?;
        outbox.push(from, &[&welcome]);
        let link_config = LinkConfig {
            side: Side::Server,
            rate: if from.is_local() { *RATES.end() } else { config.rate },
            packet_interval: SECOND
                / Micros::from(if from.is_local() { *PACKET_RATES.end() } else { config.packet_rate }),
            largest_control: LARGEST_REQUEST,
        };

        let link = Link::new(timer.now(), from, cipher, terms, link_config);
        connections.insert(Connection::new(
            id,
            wire_id,
            link,
            ConnectionStage::Joining { hello, welcome, waited: Silence::new(timer.now()) },
            learner.builtin(),
        ));
        timer.wake();
        Ok(())
    }

    /// Tells a client that its session is not here. Its datagram still counts as dropped.
    #[cold]
    pub fn reset(
        &mut self,
        now: Micros,
        from: Address,
        wire_id: u32,
        datagram: &[u8],
        connections: &ConnectionTable,
        outbox: &mut Outbox,
    ) -> Parsed<()> {
        require(self.resets.as_mut().is_some_and(|resets| resets.allows(now, RESET_RATE)))?;
        // Noise from a live client's address is not a lost session.
        require(!connections.has_live_peer(from, now))?;
        self.responder.reset(from, wire_id, datagram, outbox)?;
        Err(Malformed)
    }

    /// Takes a client's join data. The join waits if its address has a session already.
    pub fn take_join(
        &mut self,
        id: ClientId,
        data: &[u8],
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &World,
    ) {
        if !self.hold_reconnect(timer.now(), id, data, connections) {
            self.decide_join(id, data, connections, timer, world);
        }
    }

    /// Makes a join wait if its address has a session already. Returns whether it does.
    fn hold_reconnect(
        &mut self,
        now: Micros,
        joiner: ClientId,
        join_data: &[u8],
        connections: &mut ConnectionTable,
    ) -> bool {
        let Some(address) = connections.at(joiner.index()).map(|connection| connection.link.peer()) else {
            return false;
        };
        let at_address = connections.iter().filter(|other| other.known && other.link.peer() == address);
        let Some(earlier) = at_address.min_by_key(|other| other.link.silent_since()).map(|other| other.id)
        else {
            return false;
        };
        self.reconnects.push(Reconnect { joiner, earlier, since: now, join_data: join_data.to_vec() });
        true
    }

    /// Lets each waiting join go on once the earlier session has spoken, or the engine has been told of its end.
    /// Returns when to call again.
    pub fn settle_reconnects(
        &mut self,
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &World,
    ) -> Micros {
        for reconnect in std::mem::take(&mut self.reconnects) {
            let joiner =
                connections.at(reconnect.joiner.index()).filter(|joiner| joiner.id == reconnect.joiner);
            if !joiner.is_some_and(|joiner| matches!(joiner.stage, ConnectionStage::Reconnecting)) {
                continue;
            }
            match connections.get_mut(reconnect.earlier) {
                Ok(earlier) if !earlier.is_open() || earlier.link.silent_since() <= reconnect.since => {
                    if earlier.is_open() && timer.now() - earlier.link.silent_since() >= DEAD_SILENCE {
                        earlier.end(CloseReason::new(
                            Reason::TimedOut,
                            "it fell silent, and its address dialled again",
                        ));
                        connections.notice(reconnect.earlier.index());
                    }
                    self.reconnects.push(reconnect);
                }
                _ => self.decide_join(reconnect.joiner, &reconnect.join_data, connections, timer, world),
            }
        }
        if self.reconnects.is_empty() { Micros::MAX } else { timer.now() + LOOK_INTERVAL }
    }

    /// Asks the engine about a join, or admits it, or turns it away.
    fn decide_join(
        &mut self,
        id: ClientId,
        data: &[u8],
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &World,
    ) {
        let open_slot = connections.free_slot(world.config().reserved_slots);
        let Some(connection) = connections.at(id.index()) else { return };
        match (&self.shutdown, open_slot) {
            (Some(close_reason), _) => connection.close(timer.now(), close_reason.clone()),
            _ if world.config().approves_joins => {
                connection.stage = ConnectionStage::AwaitingApproval;
                connection.known = true;
                connection.pending.join_data = Some(data.to_vec());
                connections.notice(id.index());
            }
            (None, Some(slot)) => {
                connection.pending.unasked_join_data = data.to_vec();
                admit(id, slot, connections, timer, world);
            }
            (None, None) => {
                connection.close(timer.now(), CloseReason::new(Reason::Full, "the server is full"))
            }
        }
    }
}

/// Whether a join still awaits its answer; false if the client has gone meanwhile.
pub fn awaits_approval(client: ClientId, connections: &ConnectionTable) -> Result<bool> {
    let connection = connections.get(client)?;
    ensure!(connection.slot.is_none(), State, "client {} has been accepted already", client.0);
    Ok(matches!(connection.stage, ConnectionStage::AwaitingApproval))
}

/// Accepts a join into a given slot, reserved or not, or into the lowest open one.
pub fn approve(
    client: ClientId,
    slot: Option<u32>,
    connections: &mut ConnectionTable,
    timer: &mut ServiceTimer,
    world: &World,
) -> Result<()> {
    let awaits_approval = awaits_approval(client, connections)?;
    let slot = slot
        .or_else(|| connections.free_slot(world.config().reserved_slots))
        .ok_or_else(|| error!(Full, "no slot is free but for reserved ones"))?;
    let holder = connections
        .slots()
        .get(slot as usize)
        .ok_or_else(|| error!(Limit, "slot {slot} is beyond max_clients"))?;
    ensure!(holder.is_none(), Full, "slot {slot} is taken");
    if awaits_approval {
        admit(client, slot, connections, timer, world);
    }
    Ok(())
}

/// Gives a joining client a free slot, and sends it what it needs to load.
fn admit(
    id: ClientId,
    slot: u32,
    connections: &mut ConnectionTable,
    timer: &mut ServiceTimer,
    world: &World,
) {
    let Some(connection) = connections.at(id.index()) else { return };
    let rules = world.protocol().rules;
    connection.slot = Some(slot);
    connection.known = true;
    connection.pending.connected = true;
    connection.stage = ConnectionStage::Loading;
    connection.apply_rates(world);
    connection.link.channels_mut().open(rules.max_message as usize, world.config().max_transfer);
    let loading_timeout = world.config().loading_timeout;
    ServerControl::Accept { slot, rules, loading_timeout, schema: world.schema_bytes() }
        .send(&mut connection.link);
    connection.announce_level(timer.now(), world);
    connections.set_slot(slot, Some(id));
    connections.notice(id.index());
    timer.wake();
}
