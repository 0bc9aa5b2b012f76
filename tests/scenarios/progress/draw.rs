//! One game, with every setting drawn from its whole legal range and weighted to the edges.

use crate::game::*;
use snapwire::*;

impl Dice {
    /// Either end in a sixth of draws each, and otherwise even on a logarithmic scale.
    pub fn edgy(&mut self, least: u64, most: u64) -> u64 {
        let span = ((most + 1) as f64 / (least + 1) as f64)
            .powf(f64::from(self.below(1 << 20)) / f64::from(1 << 20));
        match self.below(6) {
            0 => least,
            1 => most,
            _ => (((least + 1) as f64 * span) as u64).saturating_sub(1).clamp(least, most),
        }
    }

    /// Zero, which switches most settings off, in half of the draws.
    fn sometimes(&mut self, least: u64, most: u64) -> u64 {
        if self.one_in(2) { 0 } else { self.edgy(least, most) }
    }

    fn timeout(&mut self) -> Micros {
        if self.one_in(2) { 1800 * SECOND } else { self.edgy(500_000, 1_800_000_000) as Micros }
    }
}

#[derive(Debug)]
pub struct Draw {
    pub tick_rate: u32,
    pub rate: u32,
    pub client_rate: u32,
    pub snapshot_rate: u32,
    /// The server's and the client's.
    pub packet_rates: [u32; 2],
    pub timeouts: [Micros; 2],
    pub loading_timeout: Micros,
    pub datagram_size: u32,
    pub history: Micros,
    pub max_message: u32,
    pub send_interval: u32,
    pub holds_commands: bool,
    pub encrypts: bool,
    pub learns: bool,
    pub uses_ipv6: bool,

    pub frame_interval: Micros,
    /// Whether each side also wakes for its timers and for datagrams, beside its ticks or frames.
    pub is_prompt: bool,
    pub movers: u32,
    /// The sizes of the one large entity and of a command.
    pub blob_bytes: usize,
    pub command_bytes: usize,
    pub join_bytes: usize,
    pub churning_keys: u16,
    pub changes_level: bool,

    pub link: Conditions,
    pub largest_datagram: usize,
}

impl Draw {
    pub fn new(dice: &mut Dice) -> Self {
        let datagram_size = dice.edgy(512, 1472);
        let delay = dice.edgy(0, 500) as Micros * MS;
        let bandwidth = if dice.one_in(4) { dice.edgy(8000, 1_000_000) } else { 0 };
        // Any router holds the fragments of one datagram.
        let least_queue = (1_600_000 / bandwidth.max(8000)).max(20);
        Self {
            tick_rate: dice.edgy(1, 1000) as u32,
            rate: dice.edgy(2000, 1_000_000_000) as u32,
            client_rate: dice.sometimes(2000, 1_000_000_000) as u32,
            snapshot_rate: dice.sometimes(1, 1000) as u32,
            packet_rates: [(); 2].map(|()| dice.edgy(5, 1000) as u32),
            timeouts: [(); 2].map(|()| dice.timeout()),
            loading_timeout: dice.timeout(),
            datagram_size: datagram_size as u32,
            history: dice.edgy(1, 600_000_000) as Micros,
            max_message: dice.edgy(1, 1 << 20) as u32,
            send_interval: dice.sometimes(1, 8) as u32,
            holds_commands: dice.one_in(3),
            encrypts: dice.one_in(2),
            learns: dice.one_in(4),
            uses_ipv6: dice.one_in(2),
            frame_interval: SECOND / dice.edgy(5, 1000) as Micros,
            is_prompt: dice.one_in(2),
            movers: dice.edgy(1, 40) as u32,
            blob_bytes: dice.edgy(4, datagram_size - 190) as usize,
            command_bytes: dice.edgy(4, datagram_size - 190) as usize,
            join_bytes: dice.edgy(0, 4096) as usize,
            churning_keys: dice.sometimes(1, 64) as u16,
            changes_level: dice.one_in(3),
            link: Conditions {
                delay,
                jitter: dice.sometimes(0, delay.min(100 * MS) as u64) as Micros,
                loss: dice.sometimes(1, 40) as f64 / 100.0,
                burst: dice.sometimes(1, 5) as f64,
                duplicate: dice.sometimes(1, 20) as f64 / 100.0,
                reorder: dice.sometimes(1, 20) as f64 / 100.0,
                bandwidth: bandwidth as u32,
                queue: dice.edgy(least_queue, 2000) as Micros * MS,
                seed: dice.below(u32::MAX).into(),
            },
            largest_datagram: if dice.one_in(4) { dice.edgy(512, 1471) as usize } else { usize::MAX },
        }
    }

    pub fn server_config(&self) -> ServerConfig {
        let blob = |name, bytes| Type::new(name, bytes, vec![Field::new("bytes", 0, Scalar::Bytes, bytes)]);
        let mut config = ServerConfig::default();
        config.types = types();
        config.types[CRATE].send_interval = self.send_interval.max(1);
        config.types.push(blob("blob", self.blob_bytes));
        config.command = Some(blob("command", self.command_bytes));
        config.tick_rate = self.tick_rate.into();
        config.rate = self.rate;
        config.packet_rate = self.packet_rates[0];
        config.timeout = self.timeouts[0];
        config.loading_timeout = self.loading_timeout;
        config.datagram_size = self.datagram_size;
        config.history = self.history;
        config.max_message = self.max_message;
        config.hold_commands = self.holds_commands;
        config.learns = self.learns;
        config.plaintext = !self.encrypts;
        config.seed = config.plaintext.then_some(1);
        config
    }

    pub fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.join_data = vec![7; self.join_bytes];
        config.rate = self.client_rate;
        config.snapshot_rate = self.snapshot_rate;
        config.packet_rate = self.packet_rates[1];
        config.timeout = self.timeouts[1];
        config.plaintext = !self.encrypts;
        config.seed = config.plaintext.then_some(2);
        config
    }

    pub fn tick_interval(&self) -> Micros {
        SECOND / Micros::from(self.tick_rate)
    }

    /// The bytes a second that the settings and the path allow, down or up.
    pub fn usable_rate(&self, is_down: bool) -> u32 {
        let limits = if is_down { [self.rate, self.client_rate] } else { [1_000_000, 0] };
        // A side that sends in bursts gets no more through than the queue holds each time.
        let turns = if self.is_prompt {
            1
        } else if is_down {
            self.tick_interval()
        } else {
            self.frame_interval
        };
        let spacing = if is_down { turns } else { turns.max(SECOND / Micros::from(self.packet_rates[1])) };
        let share = (self.link.queue as f64 / spacing as f64).min(1.0);
        let bandwidth = (share * f64::from(self.link.bandwidth)) as u32;
        limits.into_iter().chain([bandwidth]).filter(|&limit| limit != 0).min().unwrap()
    }

    /// The longest that a datagram and its answer take if neither is lost, with every timer at its worst.
    pub fn exchange(&self) -> Micros {
        let Conditions { delay, jitter, reorder, bandwidth, queue, .. } = self.link;
        let held = if reorder > 0.0 { 100 * MS } else { 0 };
        let queued = if bandwidth > 0 { queue } else { 0 };
        let timers = self.packet_rates.map(|rate| SECOND / Micros::from(rate));
        let snapshots = self
            .tick_interval()
            .max(SECOND / Micros::from(if self.snapshot_rate == 0 { 1000 } else { self.snapshot_rate }));
        // At a low rate an answer waits while the datagram before it is paid for.
        let paying = Micros::from(self.datagram_size) * SECOND / Micros::from(self.usable_rate(true));
        paying
            + 2 * (delay + jitter + held + queued)
            + timers[0]
            + timers[1]
            + 2 * snapshots
            + self.frame_interval
            + 250 * MS
    }

    /// How long so many bytes may take, in so many exchanges. A class may get as little as a tenth of the rate, and a
    /// low rate spends a third on headers and keep-alives.
    pub fn patience(&self, bytes: usize, is_down: bool, exchanges: f64) -> Micros {
        let is_narrow = self.largest_datagram < self.datagram_size as usize;
        let narrowing = if is_narrow { 12.0 } else { 0.0 };
        // Several full datagrams are lost before a narrow path is found.
        let wasted = if is_narrow { 4 * 1472 } else { 1472 };
        let sending = 15.0 * (bytes + wasted) as f64 / f64::from(self.usable_rate(is_down)) * 1e6;
        // On a narrow path, all three fragments of a datagram must get through.
        let hurdles = if is_narrow { 5 } else { 3 };
        let through = 1.0 - self.link.loss;
        let retries = if through < 1.0 { 6.0 * self.link.burst.max(1.0) } else { 0.0 };
        ((sending + (exchanges + narrowing + retries) * self.exchange() as f64) / through.powi(hurdles))
            as Micros
    }

    /// Whether this link and these engines can really be silent for as long as one of the timeouts.
    pub fn may_time_out(&self) -> bool {
        let shortest = self.timeouts.into_iter().chain([self.loading_timeout]).min().unwrap();
        let lost_in_a_row = if self.link.loss > 0.0 || self.link.bandwidth > 0 {
            40.0 * self.link.burst.max(1.0)
        } else {
            0.0
        };
        shortest < 3 * self.exchange() + (lost_in_a_row * 250_000.0) as Micros
    }
}
