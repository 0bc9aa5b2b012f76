//! At any legal settings, with mixed traffic on a bad link, every wait ends within what the rate allows.
//! `SNAPWIRE_PROGRESS_DRAWS` sets how many games are played, and `SNAPWIRE_PROGRESS_FIRST` the first one's seed.

mod draw;

use crate::channels::on_channel;
use crate::game::*;
use draw::Draw;
use snapwire::*;

const BLOB: usize = 2;
const BLOB_SLOT: u32 = 1000;
const MESSAGES: usize = 6;
/// The large entity and the commands change for this long, in a game whose rate cannot carry that for ever.
const BUSY_TIME: Micros = 2 * SECOND;

/// Something that must happen.
struct Wait {
    what: &'static str,
    until: Micros,
}

/// The messages and the transfer of one direction.
#[derive(Default)]
struct Stream {
    /// In sending order, each until it has arrived.
    messages: Vec<(SendOptions, Vec<u8>)>,
    transfer: Option<Vec<u8>>,
}

impl Stream {
    fn draw(dice: &mut Dice, draw: &Draw, is_down: bool) -> Self {
        let most = u64::from(draw.usable_rate(is_down)).min(60_000);
        let message = |dice: &mut Dice| {
            let mut options =
                if dice.one_in(3) { Delivery::Unordered.into() } else { on_channel(dice.edgy(0, 7) as u8) };
            options.timed = is_down && dice.one_in(4);
            let length = dice.edgy(0, most.min(draw.max_message.into()));
            (options, dice.bytes(length as usize))
        };
        let length = dice.edgy(0, most);
        Self {
            messages: (0..MESSAGES).map(|_| message(dice)).collect(),
            transfer: Some(dice.bytes(length as usize)),
        }
    }

    fn bytes(&self) -> usize {
        self.messages.iter().map(|(_, data)| data).chain(&self.transfer).map(Vec::len).sum()
    }

    fn is_done(&self) -> bool {
        self.messages.is_empty() && self.transfer.is_none()
    }

    fn take_message(&mut self, info: MessageInfo, data: &[u8]) {
        if info.delivery != Delivery::Unreliable {
            let is_next = |(options, sent): &(SendOptions, Vec<u8>)| {
                (options.delivery, options.channel) == (info.delivery, info.channel)
                    && (info.delivery == Delivery::Reliable || sent == data)
            };
            let index = self.messages.iter().position(is_next).expect("no such message was sent");
            assert!(self.messages.remove(index).1 == data, "a message is out of order, or damaged");
        }
    }

    fn take_transfer(&mut self, news: Transfer, data: &[u8]) {
        if !news.outgoing && news.state != TransferState::Progress {
            assert!(self.transfer.take().is_some_and(|sent| sent == data), "a transfer is damaged");
        }
    }
}

struct Game {
    draw: Draw,
    dice: Dice,
    server: Server,
    client: Client,
    address: Address,
    up: Simulator,
    down: Simulator,
    now: Micros,
    next_tick: Micros,
    next_frame: Micros,
    id: Option<ClientId>,
    downward: Stream,
    upward: Stream,
    busy_until: Micros,
    blob: Vec<u8>,
    commands_made: u64,
    commands_polled: u64,
    /// The newest snapshot, and when it came or the level began.
    snapshot: (u64, Micros),
    is_changing_level: bool,
    ending: Option<(Reason, String)>,
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let draw = Draw::new(&mut dice);
        let place = if draw.uses_ipv6 { "[2001:db8::1]:1" } else { "192.0.2.1:1" };
        Self {
            server: Server::new(&draw.server_config()).unwrap(),
            client: Client::new(&draw.client_config()).unwrap(),
            address: place.parse::<std::net::SocketAddr>().unwrap().into(),
            up: Simulator::new(draw.link),
            down: Simulator::new(Conditions { seed: !draw.link.seed, ..draw.link }),
            now: 0,
            next_tick: 0,
            next_frame: 0,
            id: None,
            downward: Stream::default(),
            upward: Stream::default(),
            busy_until: 0,
            blob: vec![0; draw.blob_bytes],
            commands_made: 0,
            commands_polled: 0,
            snapshot: (0, 0),
            is_changing_level: false,
            ending: None,
            draw,
            dice,
        }
    }

    fn serve(&mut self) {
        self.server.set_clock(self.now).unwrap();
        while let Some((_, from, datagram)) = self.up.pop(self.now) {
            self.server.receive(from, datagram).unwrap();
        }
        while let Some(event) = self.server.poll() {
            let data = self.server.event_data();
            match event {
                ServerEvent::Connected(peer) => self.id = Some(peer.id),
                ServerEvent::Message { .. } => self.upward.take_message(self.server.message_info(), data),
                ServerEvent::Transfer(_, news) => self.upward.take_transfer(news, data),
                ServerEvent::Command(_, command) => self.commands_polled = command.number,
                ServerEvent::Disconnected(_, reason) => {
                    self.ending = Some((reason, String::from_utf8_lossy(data).into()))
                }
                _ => {}
            }
        }
        if self.now >= self.next_tick {
            self.next_tick += self.draw.tick_interval();
            self.tick();
        }
        while let Some((to, datagram)) = self.server.transmit().unwrap() {
            if datagram.len() <= self.draw.largest_datagram {
                self.down.push(self.now, to, datagram);
            }
        }
    }

    fn tick(&mut self) {
        let tick = self.server.tick() as u32 + 1;
        for slot in 0..self.draw.movers {
            let body = Body { value: tick, ..Body::at((tick + slot) as f32 * 0.731) };
            self.server.set(slot, slot as usize % 2, body.bytes()).unwrap();
        }
        if self.now < self.busy_until {
            self.blob = self.dice.bytes(self.draw.blob_bytes);
            let length = self.dice.edgy(0, u64::from(self.draw.datagram_size) - 50) as usize;
            _ = self.server.send_timed(Recipients::All, Delivery::Repeated, &vec![0; length]);
        }
        self.server.set(BLOB_SLOT, BLOB, &self.blob).unwrap();
        if self.draw.churning_keys > 0 {
            self.server.set_table(tick as u16 % self.draw.churning_keys, &tick.to_le_bytes(), false).unwrap();
        }
        self.server.commit(self.now).unwrap();
    }

    fn play(&mut self) {
        self.client.set_clock(self.now).unwrap();
        while let Some((_, _, datagram)) = self.down.pop(self.now) {
            self.client.receive(Address::default(), datagram).unwrap();
        }
        while let Some(event) = self.client.poll().unwrap() {
            let data = self.client.event_data();
            match event {
                ClientEvent::Message { .. } => self.downward.take_message(self.client.message_info(), data),
                ClientEvent::Transfer(news) => self.downward.take_transfer(news, data),
                ClientEvent::Disconnected(reason) => {
                    self.ending = Some((reason, String::from_utf8_lossy(data).into()))
                }
                _ => {}
            }
        }
        let status = self.client.status();
        if status.tick != self.snapshot.0 || status.state != ClientState::Playing {
            self.snapshot = (status.tick, self.now);
        }
        if self.now >= self.next_frame {
            self.next_frame += self.draw.frame_interval;
            self.frame();
        }
        while let Some((_, datagram)) = self.client.transmit().unwrap() {
            if datagram.len() <= self.draw.largest_datagram {
                self.up.push(self.now, self.address, datagram);
            }
        }
    }

    fn frame(&mut self) {
        let Ok(frame) = self.client.frame() else { return };
        let due = if self.draw.holds_commands { frame.commands_due } else { 1 };
        for _ in 0..if self.now < self.busy_until { due } else { 0 } {
            if let Ok(number) = self.client.command(&self.dice.bytes(self.draw.command_bytes), None) {
                self.commands_made = number;
            }
        }
    }

    /// Jumps to the next moment at which either side runs.
    fn step(&mut self) {
        let mut server_at = self.next_tick;
        let mut client_at = self.next_frame;
        if self.draw.is_prompt {
            let wake = |timer: Micros, link: &Simulator| {
                timer.min(link.next_arrival().unwrap_or(Micros::MAX)).max(self.now + MS)
            };
            server_at = server_at.min(wake(self.server.clock() + self.server.timeout(), &self.up));
            client_at = client_at.min(wake(self.client.clock() + self.client.timeout(), &self.down));
        }
        self.now = server_at.min(client_at);
        if self.now == server_at {
            self.serve();
        }
        if self.now == client_at {
            self.play();
        }
    }

    /// Returns false if the session has ended instead.
    fn await_that(&mut self, wait: Wait, is_done: impl Fn(&Self) -> bool) -> Result<bool, String> {
        let longest_gap = self.draw.patience(self.draw.blob_bytes, true, 2.0);
        while !is_done(self) {
            match &self.ending {
                Some((Reason::TimedOut | Reason::Reset, _)) if self.draw.may_time_out() => return Ok(false),
                Some(ending) => return Err(format!("{ending:?} while waiting for {}", wait.what)),
                None if self.now > wait.until => return Err(format!("still waiting for {}", wait.what)),
                None if !self.is_changing_level && self.now > self.snapshot.1 + longest_gap => {
                    return Err("snapshots have stopped".into());
                }
                None => self.step(),
            }
        }
        Ok(true)
    }

    fn wait(&self, what: &'static str, bytes: usize, is_down: bool, exchanges: f64) -> Wait {
        Wait { what, until: self.now + self.draw.patience(bytes, is_down, exchanges) }
    }

    fn is_playing(&self) -> bool {
        self.client.status().state == ClientState::Playing
    }

    fn has_blob(&self) -> bool {
        let mut blob = vec![0; self.blob.len()];
        self.client.entities().is_ok_and(|entities| entities.latest(BLOB_SLOT, Some(&mut blob)).is_ok())
            && blob == self.blob
    }

    fn start_traffic(&mut self) {
        let id = self.id.unwrap();
        self.downward = Stream::draw(&mut self.dice, &self.draw, true);
        self.upward = Stream::draw(&mut self.dice, &self.draw, false);
        for (options, data) in &self.downward.messages {
            self.server.send_with(Recipients::Client(id), *options, data).unwrap();
        }
        for (options, data) in &self.upward.messages {
            self.client.send_with(*options, data).unwrap();
        }
        self.server.transfer(id, 1, self.downward.transfer.as_ref().unwrap()).unwrap();
        self.client.transfer(1, self.upward.transfer.as_ref().unwrap()).unwrap();
        self.busy_until = self.now + BUSY_TIME;
    }

    /// Returns whether the session lasted to the end.
    fn run(&mut self) -> Result<bool, String> {
        if !self
            .await_that(self.wait("the join", 2000 + self.draw.join_bytes, true, 8.0), Self::is_playing)?
            || self.ending.is_some()
        {
            return Ok(false);
        }
        self.start_traffic();
        let busy = Wait { what: "time to pass", until: Micros::MAX };
        if !self.await_that(busy, |game| game.now >= game.busy_until)? {
            return Ok(false);
        }
        // Each command goes up to six times.
        let commands =
            6 * (self.commands_made - self.commands_polled) as usize * (self.draw.command_bytes + 16);
        let applied = self.wait("the commands", commands / 4, false, 6.0);
        let up = self.wait("messages and a transfer up", self.upward.bytes() + commands / 4, false, 16.0);
        let down = self.wait("messages and a transfer down", self.downward.bytes(), true, 16.0);
        let world = self.wait(
            "the large entity",
            2 * self.draw.blob_bytes + 80 * self.draw.movers as usize,
            true,
            6.0,
        );
        let mut lasts = self.await_all(vec![
            (applied, |game| game.commands_polled == game.commands_made),
            (up, |game| game.upward.is_done()),
            (down, |game| game.downward.is_done()),
            (world, Self::has_blob),
        ])?;
        if lasts && self.draw.changes_level {
            self.server.set_level(&Level { name: "next".into(), ..Level::default() }).unwrap();
            self.is_changing_level = true;
            let is_in = |game: &Self| game.is_playing() && game.client.level().unwrap().name == "next";
            lasts = self.await_that(self.wait("the next level", 4000, true, 6.0), is_in)?;
        }
        Ok(lasts)
    }

    /// All began together, so the one with the nearest limit is awaited first.
    fn await_all(&mut self, mut waits: Vec<(Wait, Condition)>) -> Result<bool, String> {
        waits.sort_by_key(|(wait, _)| wait.until);
        for (wait, is_done) in waits {
            if !self.await_that(wait, is_done)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

type Condition = fn(&Game) -> bool;

#[test]
fn an_upload_keeps_moving_when_the_server_has_rate_for_few_acks() {
    assert_eq!(Game::new(5338).run(), Ok(true));
}

#[test]
fn a_backlog_of_commands_gets_through_a_long_and_narrow_path() {
    assert_eq!(Game::new(8701).run(), Ok(true));
}

#[test]
fn the_pace_recovers_on_a_long_path_with_rare_acks() {
    assert_eq!(Game::new(2685).run(), Ok(true));
}

#[test]
fn nothing_is_stuck_at_any_legal_settings() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = setting("SNAPWIRE_PROGRESS_FIRST", 0);
    let draws = setting("SNAPWIRE_PROGRESS_DRAWS", 300);
    let mut stuck = 0;
    let mut timed_out = 0;
    for seed in first..first + draws {
        let mut game = Game::new(seed);
        match game.run() {
            Ok(has_lasted) => timed_out += u64::from(!has_lasted),
            Err(fault) => {
                stuck += 1;
                let stats = (game.id.map(|id| game.server.stats(id)), game.client.stats());
                println!("seed {seed} at {} ms: {fault}\n  {:?}\n  {stats:?}", game.now / MS, game.draw);
            }
        }
    }
    println!("{draws} draws: {stuck} stuck, {timed_out} ended by a timeout too short for their link");
    assert!(stuck == 0 && timed_out <= draws / 4 + 1);
}
