//! A busy match to record, and a viewer that checks the events of what it plays.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::game::*;
use crate::net::*;
use snapwire::*;

/// A fresh path, whose file is removed with it.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("snapwire-{}-{}.snw", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        Self(std::env::temp_dir().join(name))
    }

    pub fn holding(bytes: &[u8]) -> Self {
        let file = Self::new();
        std::fs::write(&file.0, bytes).unwrap();
        file
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.0).unwrap()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

/// Entities rest, move, die and come back with another type.
pub fn truth(tick: u64, slot: u32) -> Option<(usize, Body)> {
    let life = (tick + 7 * u64::from(slot)) / 45;
    let age = (tick + 7 * u64::from(slot)) % 45;
    let moved = if slot % 3 == 2 { tick / 30 * 30 } else { tick };
    let mut dice = Dice(moved * 1000 + u64::from(slot));
    let type_index = if slot % 4 == 3 && life % 2 == 1 { CRATE } else { BODY };
    let body = Body {
        position: [moved as f32 * 5.0, dice.below(1 << 20) as f32 / 7.0],
        velocity: [100.0, 0.0],
        yaw: (moved % 9 * 40) as f32,
        kind: slot % 3,
        value: (moved as u32 + slot) % 4 * 1000,
        secret: if type_index == BODY { 1 + moved as u32 } else { 0 },
    };
    (slot.is_multiple_of(2) || age < 40).then_some((type_index, body))
}

/// Sets the next tick: entities, views, messages and the table.
pub fn stir(net: &mut Net, slots: u32) {
    let tick = net.server.tick() + 1;
    for slot in 0..slots {
        match truth(tick, slot) {
            Some((type_index, body)) => net.server.set(slot, type_index, body.bytes()).unwrap(),
            None => _ = net.server.remove(slot),
        }
    }
    if tick.is_multiple_of(37) {
        net.server.teleport(0).unwrap();
    }
    for id in net.server.clients().collect::<Vec<_>>() {
        let seen: Vec<_> =
            (0..slots).filter(|&slot| !(tick / 20 + u64::from(slot)).is_multiple_of(5)).collect();
        // A client that is still joining refuses these.
        _ = net.server.set_visible(id, &seen);
        _ = net.server.set_controller(0, Some(id).filter(|_| tick % 100 < 70));
    }
    let data = tick.to_le_bytes();
    match tick % 6 {
        0 => net.server.send(Recipients::All, Delivery::Reliable, &data).unwrap(),
        3 => net.server.send_timed(Recipients::All, Delivery::Reliable, &data).unwrap(),
        _ => {}
    }
    if tick % 4 < 2 {
        let value = if tick.is_multiple_of(5) { &[][..] } else { &data };
        net.server.set_table((tick / 4 % 3) as u16, value, tick % 24 < 12).unwrap();
    }
}

pub fn next_level(net: &mut Net) {
    let name = net.server.tick().to_string();
    net.server.set_level(&Level { name, ..Level::default() }).unwrap();
}

/// All that an engine can read in a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// In 1,024ths of a tick.
    pub moment: u64,
    pub time: Micros,
    pub level: String,
    pub table: [Vec<u8>; 3],
    pub entities: Vec<(u32, Vec<u8>, EntityInfo)>,
}

impl Scene {
    pub fn of(client: &Client, frame: Frame) -> Self {
        let mut entities = Vec::new();
        let read = |slot| {
            let mut state = vec![0; size_of::<Body>()];
            let info = client.read(slot, Some(&mut state)).unwrap();
            entities.push((slot, state, info));
        };
        client.for_each_entity(read).unwrap();
        Self {
            moment: frame.tick * 1024 + (frame.fraction * 1024.0) as u64,
            time: frame.time,
            level: client.level().unwrap().name.clone(),
            table: [0, 1, 2].map(|key| client.table(key).to_vec()),
            entities,
        }
    }

    #[track_caller]
    pub fn assert_is(&self, other: &Self) {
        let outline = |it: &Self| (it.moment, it.time, it.level.clone(), it.table.clone(), it.entities.len());
        assert_eq!(outline(self), outline(other));
        for (mine, theirs) in self.entities.iter().zip(&other.entities) {
            assert_eq!(mine, theirs, "at tick {}", self.moment as f64 / 1024.0);
        }
    }
}

pub struct Viewer {
    pub client: Client,
    pub events: Vec<(ClientEvent, Vec<u8>)>,
    /// The world as the events have told it.
    spawned: BTreeSet<(u32, usize)>,
    table: [Vec<u8>; 3],
    manual_ready: bool,
    now: Micros,
}

impl Viewer {
    pub fn open(file: &Scratch) -> Result<Self> {
        Self::with(file, false)
    }

    pub fn with(file: &Scratch, manual_ready: bool) -> Result<Self> {
        let mut config = ClientConfig::default();
        config.recording = Some(file.0.clone());
        config.types = types();
        config.manual_ready = manual_ready;
        let mut client = Client::new(&config)?;
        client.set_clock(0)?;
        let (events, spawned, table) = Default::default();
        let mut viewer = Self { client, events, spawned, table, manual_ready, now: 0 };
        viewer.look();
        Ok(viewer)
    }

    pub fn status(&self) -> Playback {
        self.client.playback().unwrap().clone()
    }

    fn look(&mut self) -> Option<Scene> {
        let frame = self.client.frame();
        while let Some(event) = self.client.poll().unwrap() {
            let data = self.client.event_data().to_vec();
            match event {
                ClientEvent::Level => {
                    self.spawned.clear();
                    assert!(!self.manual_ready || self.client.ready(&[]).unwrap());
                }
                ClientEvent::Spawn(it) => assert!(self.spawned.insert((it.slot, it.type_index)), "{it:?}"),
                ClientEvent::OutOfView(it) | ClientEvent::Destroyed(it) => {
                    assert!(self.spawned.remove(&(it.slot, it.type_index)), "{it:?}")
                }
                ClientEvent::Table { key, .. } => self.table[usize::from(key)] = data.clone(),
                _ => {}
            }
            self.events.push((event, data));
        }
        let scene = Scene::of(&self.client, frame.ok()?);
        let held: BTreeSet<_> =
            scene.entities.iter().map(|(slot, _, info)| (*slot, info.type_index)).collect();
        assert_eq!((&self.spawned, &self.table), (&held, &scene.table), "at moment {}", scene.moment);
        Some(scene)
    }

    fn position_of(&self, moment: u64) -> Micros {
        ((moment - self.status().first_tick * 1024) * TICK as u64).div_ceil(1024) as Micros
    }

    /// Lets the clock run up to a moment.
    pub fn play_to(&mut self, moment: u64) -> Option<Scene> {
        self.now += (self.position_of(moment) - self.status().position).max(0);
        self.client.set_clock(self.now).unwrap();
        self.look()
    }

    pub fn seek_to(&mut self, moment: u64) -> Option<Scene> {
        self.client.seek(self.position_of(moment)).unwrap();
        self.look()
    }

    pub fn last_tick(&self) -> u64 {
        self.status().first_tick + (self.status().duration / TICK) as u64
    }

    /// Plays to the end, and gives the scene at each tick and between the ticks.
    pub fn play_all(&mut self) -> Vec<Scene> {
        let ticks = self.status().first_tick + 1..=self.last_tick();
        let moments = ticks.flat_map(|tick| [tick * 1024 - 300, tick * 1024]);
        let start = self.status().position;
        let moments: Vec<_> = moments.filter(|&moment| self.position_of(moment) >= start).collect();
        moments.into_iter().filter_map(|moment| self.play_to(moment)).collect()
    }

    pub fn ending(&self) -> Option<String> {
        let ended = self.events.iter().find(|(event, _)| *event == ClientEvent::PlaybackEnded);
        ended.map(|(_, text)| String::from_utf8_lossy(text).into())
    }
}

/// The kind and the bytes of each chunk.
pub fn chunks(file: &[u8]) -> Vec<(u8, std::ops::Range<usize>)> {
    let mut at = 12;
    let mut found = Vec::new();
    while at < file.len() {
        let digits = 1 + file[at + 1..].iter().take_while(|&&byte| byte >= 128).count();
        let length =
            file[at + 1..][..digits].iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 127));
        found.push((file[at], at..at + 1 + digits + length + 4));
        at += 1 + digits + length + 4;
    }
    found
}

pub fn keyframes(file: &[u8]) -> Vec<usize> {
    chunks(file).into_iter().filter(|(kind, _)| *kind == 3).map(|(_, bytes)| bytes.start).collect()
}

/// Records a client's view and the world, over two levels.
pub fn record_both(slots: u32, ticks: u64) -> [Scratch; 2] {
    let files = [Scratch::new(), Scratch::new()];
    let mut net = Net::new(|_| ());
    net.add(rough(0.1), |_| ());
    net.players[0].client.start_recording(&files[0].0).unwrap();
    net.server.start_recording(&files[1].0).unwrap();
    for _ in 0..2 {
        next_level(&mut net);
        net.play(ticks as Micros / 2 * TICK, |net| stir(net, slots), |_, _| ());
    }
    net.players[0].client.stop_recording().and(net.server.stop_recording()).unwrap();
    files
}
