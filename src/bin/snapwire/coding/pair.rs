//! A server and one client, joined in memory on a virtual clock.

use std::collections::VecDeque;

use snapwire::{Address, Client, ClientConfig, ClientId, Level, Micros, Server, ServerConfig, ServerEvent};

use crate::outcome::Outcome;

/// Far more exchanges than any schema and model need to cross.
const JOIN_TICKS: usize = 5000;
/// The least and the most bytes a second that a server takes.
const LEAST_RATE: u32 = 2000;
const FULL_RATE: u32 = 1_000_000_000;
/// A server's commit may come this many ticks after the last.
const LONGEST_GAP: u64 = 1024;
/// A skip moves the link's clock no further than this, so that neither side times out.
const LONGEST_WAIT: Micros = 1_000_000;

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
        config.rate = FULL_RATE;
        let mut joining = ClientConfig::default();
        joining.plaintext = true;
        joining.seed = Some(2);
        joining.packet_rate = config.packet_rate;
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

    /// The link's clock.
    pub fn now(&self) -> Micros {
        self.now
    }

    /// Lets ticks pass with no snapshot. Call it after a commit of this level, and before any change for the next.
    pub fn skip(&mut self, ticks: Micros) -> Outcome {
        if ticks == 0 {
            return Ok(());
        }
        let next = self.server.tick() + ticks as u64 + 1;
        // A longer gap is an outage: the server commits as seldom as it may, and the client hears nothing of it.
        while next - self.server.tick() > LONGEST_GAP {
            let unheard = self.server.tick() + LONGEST_GAP;
            self.server.set_tick(unheard)?;
            self.server.commit_jump(self.time.unwrap_or_default())?;
            while self.server.transmit()?.is_some() {}
        }
        self.now += (ticks * self.tick_interval).min(LONGEST_WAIT);
        self.server.set_clock(self.now)?;
        Ok(self.server.set_tick(next)?)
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
        self.restore_rate()
    }

    /// The server takes acks that come ever later for a growing queue, and slows down. This link has no queue.
    fn restore_rate(&mut self) -> Outcome {
        if let Some(id) = self.ready
            && self.server.stats(id)?.rate < FULL_RATE
        {
            // A pace that is at its cap rises with the cap.
            self.server.set_rate(id, LEAST_RATE, 0)?;
            self.server.set_rate(id, FULL_RATE, 0)?;
        }
        Ok(())
    }
}
