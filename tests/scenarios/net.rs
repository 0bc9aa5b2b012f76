//! A server and its clients, each behind its own simulated link, on one virtual clock.

use crate::game::{self, BODY, Body, MS, Plain, SECOND};
use snapwire::*;

pub const TICK: Micros = 50 * MS;

pub fn link(round_trip_ms: Micros, loss: f64) -> Conditions {
    Conditions { delay: round_trip_ms * MS / 2, loss, ..Conditions::default() }
}

/// Loss, reordering and duplicates together.
pub fn rough(loss: f64) -> Conditions {
    Conditions { jitter: 20 * MS, duplicate: 0.1, reorder: 0.1, ..link(100, loss) }
}

pub fn server_config() -> ServerConfig {
    let mut config = ServerConfig::default();
    config.types = game::types();
    config.command = Some(game::command_type());
    config.tick_rate = 20.0;
    config.plaintext = true;
    config.seed = Some(1);
    config
}

pub fn client_config() -> ClientConfig {
    let mut config = ClientConfig::default();
    config.types = game::types();
    config.command = Some(game::command_type());
    config
}

pub struct Player {
    pub client: Client,
    pub address: Address,
    pub up: Simulator,
    pub down: Simulator,
    pub events: Vec<(ClientEvent, Vec<u8>)>,
    /// While set, its process makes no call and its datagrams are lost.
    pub frozen: bool,
    /// While set, what it sends is lost.
    pub mute: bool,
    /// Larger datagrams are lost, in both directions.
    pub largest_datagram: usize,
    /// Until then nothing is delivered in either direction, and nothing lost.
    pub stalled_until: Micros,
}

impl Player {
    pub fn set_link(&mut self, conditions: Conditions) {
        self.up.set_conditions(conditions);
        self.down.set_conditions(Conditions { seed: !conditions.seed, ..conditions });
    }

    pub fn latest(&self, slot: u32) -> Option<(Body, EntityInfo)> {
        let mut body = Body::default();
        self.client.entities().ok()?.latest(slot, Some(body.bytes_mut())).ok().map(|info| (body, info))
    }

    pub fn drawn(&self, slot: u32) -> Option<(Body, EntityInfo)> {
        let mut body = Body::default();
        self.client.read(slot, Some(body.bytes_mut())).ok().map(|info| (body, info))
    }

    pub fn slots(&self) -> Vec<u32> {
        let mut slots = Vec::new();
        self.client
            .entities()
            .into_iter()
            .for_each(|entities| entities.for_each_latest(|slot| slots.push(slot)));
        slots
    }

    pub fn saw(&self, event: ClientEvent) -> bool {
        self.events.iter().any(|(seen, _)| *seen == event)
    }

    pub fn messages(&self) -> Vec<&[u8]> {
        self.events
            .iter()
            .filter(|(event, _)| matches!(event, ClientEvent::Message { .. }))
            .map(|(_, data)| &data[..])
            .collect()
    }

    pub fn farewell(&self) -> Option<(Reason, String)> {
        self.events.iter().find_map(|(event, data)| match event {
            ClientEvent::Disconnected(reason) => Some((*reason, String::from_utf8_lossy(data).into())),
            _ => None,
        })
    }
}

/// A datagram as it left its sender.
#[derive(Clone, PartialEq, Debug)]
pub struct Sent {
    pub at: Micros,
    pub from_server: bool,
    pub address: Address,
    pub bytes: Vec<u8>,
}

pub struct Net {
    pub server: Server,
    pub players: Vec<Player>,
    pub events: Vec<(ServerEvent, Vec<u8>)>,
    pub now: Micros,
    /// Added to `now` on every clock.
    pub origin: Micros,
    pub game_time: Micros,
    pub tick_interval: Micros,
    /// The clock's step.
    pub grain: Micros,
    /// Every datagram, if set.
    pub wire: Option<Vec<Sent>>,
    encrypted: bool,
}

impl Net {
    pub fn new(change: impl FnOnce(&mut ServerConfig)) -> Self {
        let mut config = server_config();
        change(&mut config);
        Self {
            server: Server::new(&config).unwrap(),
            players: Vec::new(),
            events: Vec::new(),
            now: 0,
            origin: 0,
            game_time: 0,
            tick_interval: (1e6 / config.tick_rate).round() as Micros,
            grain: 5 * MS,
            wire: None,
            encrypted: !config.plaintext,
        }
    }

    /// A server with one client that is ready, and that client's id.
    pub fn duel(conditions: Conditions) -> (Self, ClientId) {
        let mut net = Self::new(|_| ());
        let id = net.join(conditions);
        (net, id)
    }

    /// Starts a client connecting, and returns its index.
    pub fn add(&mut self, conditions: Conditions, change: impl FnOnce(&mut ClientConfig)) -> usize {
        let index = self.players.len();
        let mut config = client_config();
        config.plaintext = !self.encrypted;
        config.seed = (!self.encrypted).then_some(100 + index as u64);
        change(&mut config);
        let blank = || Simulator::new(Conditions::default());
        let address = Address::new(&(index as u32).to_le_bytes()).unwrap();
        let client = Client::new(&config).unwrap();
        let mut player = Player {
            client,
            address,
            up: blank(),
            down: blank(),
            events: Vec::new(),
            frozen: false,
            mute: false,
            largest_datagram: usize::MAX,
            stalled_until: 0,
        };
        player.set_link(Conditions { seed: conditions.seed * 1000 + index as u64, ..conditions });
        self.players.push(player);
        index
    }

    pub fn join(&mut self, conditions: Conditions) -> ClientId {
        self.join_with(conditions, |_| ())
    }

    /// Runs until a new client is ready on the server.
    pub fn join_with(&mut self, conditions: Conditions, change: impl FnOnce(&mut ClientConfig)) -> ClientId {
        let seen = self.events.len();
        self.add(conditions, change);
        let ready = |net: &Self| {
            net.events[seen..].iter().find_map(|(event, _)| {
                if let ServerEvent::Ready(peer) = event { Some(peer.id) } else { None }
            })
        };
        self.run_until(60 * SECOND, |net| ready(net).is_some());
        ready(self).unwrap()
    }

    /// Moves the clock, the datagrams and the events once.
    pub fn step(&mut self, duration: Micros) {
        self.now += duration;
        let now = self.now;
        self.server.set_clock(self.origin + now).unwrap();
        for player in self.players.iter_mut().filter(|player| now >= player.stalled_until) {
            while let Some((_, from, datagram)) = player.up.pop(now) {
                self.server.receive(from, datagram).unwrap();
            }
        }
        while let Some(event) = self.server.poll() {
            self.events.push((event, self.server.event_data().to_vec()));
        }
        self.transmit();
        for player in &mut self.players {
            if player.frozen {
                while player.down.pop(now).is_some() {}
                continue;
            }
            player.client.set_clock(self.origin + now).unwrap();
            while now >= player.stalled_until
                && let Some((_, _, datagram)) = player.down.pop(now)
            {
                player.client.receive(Address::default(), datagram).unwrap();
            }
            while let Some(event) = player.client.poll().unwrap() {
                player.events.push((event, player.client.event_data().to_vec()));
            }
            while let Some((_, datagram)) = player.client.transmit().unwrap() {
                let sent = || Sent {
                    at: now,
                    from_server: false,
                    address: player.address,
                    bytes: datagram.to_vec(),
                };
                self.wire.iter_mut().for_each(|wire| wire.push(sent()));
                if !player.mute && datagram.len() <= player.largest_datagram {
                    player.up.push(now, player.address, datagram);
                }
            }
        }
    }

    pub fn transmit(&mut self) {
        while let Some((to, datagram)) = self.server.transmit().unwrap() {
            self.wire.iter_mut().for_each(|wire| {
                wire.push(Sent { at: self.now, from_server: true, address: to, bytes: datagram.to_vec() })
            });
            if let Some(player) = self.players.iter_mut().find(|player| player.address == to)
                && datagram.len() <= player.largest_datagram
            {
                player.down.push(self.now, to, datagram);
            }
        }
    }

    pub fn run(&mut self, duration: Micros) {
        let end = self.now + duration;
        while self.now < end {
            self.step(self.grain.min(end - self.now));
        }
    }

    #[track_caller]
    pub fn run_until(&mut self, limit: Micros, done: impl Fn(&Self) -> bool) {
        let end = self.now + limit;
        while !done(self) {
            assert!(self.now < end, "not done after {limit} microseconds");
            self.step(self.grain);
        }
    }

    pub fn commit(&mut self) {
        self.game_time += self.tick_interval;
        self.server.commit(self.game_time).unwrap();
        self.transmit();
    }

    /// Commits, then lets a tick's time pass.
    pub fn tick(&mut self) {
        self.commit();
        self.run(self.tick_interval);
    }

    pub fn ticks(&mut self, count: usize) {
        (0..count).for_each(|_| self.tick());
    }

    pub fn set(&mut self, slot: u32, body: Body) {
        self.server.set(slot, BODY, body.bytes()).unwrap();
    }

    pub fn server_messages(&self) -> Vec<&[u8]> {
        self.events
            .iter()
            .filter(|(event, _)| matches!(event, ServerEvent::Message { .. }))
            .map(|(_, data)| &data[..])
            .collect()
    }

    pub fn farewells(&self) -> Vec<Reason> {
        self.events
            .iter()
            .filter_map(
                |(event, _)| {
                    if let ServerEvent::Disconnected(_, reason) = event { Some(*reason) } else { None }
                },
            )
            .collect()
    }

    /// Removes the commands from the events.
    pub fn take_commands(&mut self) -> Vec<(Peer, Command, game::Input)> {
        let commands = self.events.extract_if(.., |(event, _)| matches!(event, ServerEvent::Command(..)));
        let open = |(event, data): (ServerEvent, Vec<u8>)| match event {
            ServerEvent::Command(peer, command) => (peer, command, Plain::from(&data)),
            _ => unreachable!(),
        };
        commands.map(open).collect()
    }
}

impl Net {
    /// Runs frames of 7 ms. `world` sets the entities before each commit; `draw` sees each of the first client's frames.
    pub fn play(
        &mut self,
        duration: Micros,
        mut world: impl FnMut(&mut Self),
        mut draw: impl FnMut(&mut Self, Frame),
    ) {
        let end = self.now + duration;
        while self.now < end {
            self.step(MS);
            if self.now % self.tick_interval < MS {
                world(self);
                self.commit();
            }
            if self.now % (7 * MS) == 0
                && let Ok(frame) = self.players[0].client.frame()
            {
                draw(self, frame);
            }
        }
    }

    /// The game time of the next commit, in seconds.
    pub fn next_seconds(&self) -> f32 {
        (self.game_time + self.tick_interval) as f32 / 1e6
    }
}
