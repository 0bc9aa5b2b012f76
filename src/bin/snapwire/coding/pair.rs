//! A server and one client, joined in memory on a virtual clock.

use std::collections::VecDeque;

use snapwire::{Address, Client, ClientConfig, ClientId, Level, Micros, Server, ServerConfig, ServerEvent};

use crate::outcome::Outcome;

/// Far more exchanges than any schema and model need to cross.
const JOIN_TICKS: usize = 5000;

pub struct Pair {
    pub server: Server,
    pub client: Client,
    now: Micros,
    tick_interval: Micros,
    pub round_trip: Micros,
    /// The game time of the last commit, if the next may follow from it.
    pub time: Option<Micros>,
    /// The client's datagrams, each with its time of sending.
    upward: VecDeque<(Micros, Vec<u8>)>,
    ready: Option<ClientId>,
}

impl Pair {
    /// Connects them, with no loss and no limit on the rate. The whole round trip is on the way up, so the client
    /// has each tick as soon as it is committed.
    pub fn new(mut config: ServerConfig, round_trip: Micros) -> Outcome<Self> {
        config.address = None;
        config.plaintext = true;
        config.seed = Some(1);
        config.max_clients = 1;
        config.rate = 1_000_000_000;
        let mut joining = ClientConfig::default();
        joining.plaintext = true;
        joining.seed = Some(2);
        let mut pair = Self {
            server: Server::new(&config)?,
            client: Client::new(&joining)?,
            now: 0,
            tick_interval: (1e6 / config.tick_rate).round() as Micros,
            round_trip,
            time: None,
            upward: VecDeque::new(),
            ready: None,
        };
        pair.await_ready().map(|()| pair)
    }

    fn await_ready(&mut self) -> Outcome {
        for _ in 0..JOIN_TICKS {
            self.exchange()?;
            if self.ready.is_some() {
                break;
            }
        }
        self.id().map(drop)
    }

    /// Starts a level, and waits until the client is in it.
    pub fn load(&mut self, name: &str) -> Outcome {
        self.server.set_level(&Level { name: name.into(), ..Level::default() })?;
        self.ready = None;
        self.time = None;
        self.await_ready()
    }

    /// The client, as the server names it.
    pub fn id(&self) -> Outcome<ClientId> {
        Ok(self.ready.ok_or("the in-memory client did not connect")?)
    }

    /// Ends a tick at a game time, and delivers it.
    pub fn commit(&mut self, time: Micros) -> Outcome {
        let follows =
            self.time.replace(time).is_some_and(|last| (0..=1_000_000).contains(&time.saturating_sub(last)));
        if follows { self.server.commit(time) } else { self.server.commit_jump(time) }?;
        self.exchange()
    }

    /// Moves the datagrams, and the clock by one tick.
    pub fn exchange(&mut self) -> Outcome {
        self.client.set_clock(self.now)?;
        while let Some((_, datagram)) = self.server.transmit()? {
            self.client.receive(Address::default(), datagram)?;
        }
        while self.client.poll()?.is_some() {}
        while let Some((_, datagram)) = self.client.transmit()? {
            self.upward.push_back((self.now, datagram.into()));
        }
        self.server.set_clock(self.now)?;
        self.now += self.tick_interval;
        self.server.set_clock(self.now)?;
        self.hear(self.round_trip)
    }

    /// Gives the server what the client sent at least so long ago.
    pub fn hear(&mut self, age: Micros) -> Outcome {
        let due = self.upward.partition_point(|(sent, _)| sent + age <= self.now);
        for (_, datagram) in self.upward.drain(..due) {
            self.server.receive(Address::default(), &datagram)?;
        }
        while let Some(event) = self.server.poll() {
            match event {
                ServerEvent::Ready(peer) => self.ready = Some(peer.id),
                ServerEvent::Disconnected(_, reason) => {
                    return Err(format!("the in-memory client was dropped ({reason:?})").into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
