//! A game in which the player pushes crates and fires rockets, for the tests of predicting more than the player.

use crate::game::{self, BODY, Body, CRATE, Input, MS, Plain};
use crate::net::Net;
use snapwire::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub const PLAYER: u32 = 0;
pub const ROCKET: usize = 2;
pub const ROCKET_SPEED: f32 = 100.0;
const FIRST_ROCKET: u32 = 5000;

/// A rocket's `value` is the serial of the command that fired it.
pub fn types() -> Vec<Type> {
    let mut types = game::types();
    let mut rocket = types[CRATE].clone();
    rocket.name = "rocket".into();
    field(&mut rocket, "value").spawn_key = true;
    types.push(rocket);
    types
}

pub fn field<'a>(declared: &'a mut Type, name: &str) -> &'a mut Field {
    declared.fields.iter_mut().find(|field| field.name == name).unwrap()
}

/// The rules of both sides. A command with a serial fires; this returns the rocket.
pub fn step_world(bodies: &mut [(usize, Body)], input: &Input, duration: Micros) -> Option<Body> {
    let mut player = None;
    for (type_index, body) in bodies.iter_mut() {
        if *type_index == BODY {
            body.apply(input, duration);
            player = Some(*body);
        } else {
            // A crate of kind 1 is dragged along.
            let pull = if body.kind == 1 { input.push[0] as f32 } else { 0.0 };
            body.position[0] += (body.velocity[0] + pull) * duration as f32 / 1e6;
        }
    }
    let position = player.filter(|_| input.serial != 0)?.position;
    Some(Body { position, velocity: [ROCKET_SPEED, 0.0], value: input.serial, ..Body::default() })
}

/// A call of either hook.
pub struct Call {
    pub is_restore: bool,
    pub first_run: bool,
    pub tick: u64,
    pub number: u64,
    pub bodies: Vec<(u32, Body)>,
}

pub struct Yard {
    pub net: Net,
    pub world: BTreeMap<u32, (usize, Body)>,
    pub calls: Arc<Mutex<Vec<Call>>>,
    pub input: Input,
    /// Whether the server makes the rockets that are fired.
    pub allows_fire: bool,
    pub rocket_life: Micros,
    rockets: Vec<(u32, Micros)>,
    is_held: bool,
    /// With held commands, the one in force.
    last_input: Input,
    next_frame: Micros,
}

pub struct Setup {
    pub conditions: Conditions,
    pub tick_rate: f64,
    pub is_held: bool,
    pub rate: u32,
    pub snapshot_rate: u32,
    pub events_on_arrival: bool,
    pub client_types: Vec<Type>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            conditions: crate::net::link(100, 0.0),
            tick_rate: 50.0,
            is_held: true,
            rate: 1_000_000,
            snapshot_rate: 0,
            events_on_arrival: false,
            client_types: types(),
        }
    }
}

pub const FRAME: Micros = 7 * MS;

impl Yard {
    pub fn new(setup: Setup) -> Self {
        let mut net = Net::new(|config| {
            config.types = types();
            config.tick_rate = setup.tick_rate;
            config.hold_commands = setup.is_held;
            config.rate = setup.rate;
            config.skip_correction = false;
        });
        let id = net.join_with(setup.conditions, |config| {
            config.types = setup.client_types;
            config.snapshot_rate = setup.snapshot_rate;
            config.events_on_arrival = setup.events_on_arrival;
        });
        net.set(PLAYER, Body::default());
        net.server.set_controller(PLAYER, Some(id)).unwrap();
        let mut yard = Self {
            world: BTreeMap::from([(PLAYER, (BODY, Body::default()))]),
            calls: Arc::default(),
            input: Input::default(),
            allows_fire: true,
            rocket_life: 1000 * MS,
            rockets: Vec::new(),
            is_held: setup.is_held,
            last_input: Input::default(),
            next_frame: net.now,
            net,
        };
        yard.set_hooks();
        yard
    }

    pub fn client(&mut self) -> &mut Client {
        &mut self.net.players[0].client
    }

    pub fn add_crate(&mut self, entity: u32, body: Body) {
        self.world.insert(entity, (CRATE, body));
    }

    pub fn predict(&mut self, entities: &[u32]) {
        let mut set = PredictedSet::default();
        set.entities = entities;
        set.by_tick = true;
        self.client().set_predicted(Some(&set)).unwrap();
    }

    pub fn take_calls(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn set_hooks(&mut self) {
        let hook = |is_restore: bool| -> PredictHook {
            let calls = self.calls.clone();
            Box::new(move |step| {
                let read =
                    |subject: &mut Subject| (subject.type_index(), <Body as Plain>::from(subject.state()));
                let mut bodies: Vec<_> = step.subjects.iter_mut().map(read).collect();
                let numbered =
                    step.subjects.iter().zip(&bodies).map(|(subject, body)| (subject.slot(), body.1));
                let call = Call {
                    is_restore,
                    first_run: step.first_run,
                    tick: step.tick,
                    number: step.number,
                    bodies: numbered.collect(),
                };
                calls.lock().unwrap().push(call);
                if is_restore {
                    return Ok(());
                }
                if let Some(rocket) = step_world(&mut bodies, &Plain::from(step.command), step.duration) {
                    step.spawn(ROCKET, rocket.bytes()).unwrap();
                }
                for (subject, (_, body)) in step.subjects.iter_mut().zip(&bodies) {
                    subject.state().copy_from_slice(body.bytes());
                }
                Ok(())
            })
        };
        let hooks = [hook(false), hook(true)];
        let [predict, restore] = hooks;
        self.client().set_predict(Some(predict));
        self.client().set_restore(Some(restore));
    }

    fn step_server(&mut self, input: Input, duration: Micros) {
        let mut bodies: Vec<_> = self.world.values().copied().collect();
        let rocket = step_world(&mut bodies, &input, duration);
        for (held, body) in self.world.values_mut().zip(bodies) {
            *held = body;
        }
        if let Some(rocket) = rocket.filter(|_| self.allows_fire) {
            // The lowest free number, so that numbers are soon used again.
            let entity = (FIRST_ROCKET..).find(|entity| !self.world.contains_key(entity)).unwrap();
            self.world.insert(entity, (ROCKET, rocket));
            self.rockets.push((entity, self.net.now + self.rocket_life));
        }
    }

    fn tick(&mut self, disturb: &mut impl FnMut(&mut Self)) {
        let now = self.net.now;
        for (entity, _) in self.rockets.extract_if(.., |(_, ends_at)| *ends_at <= now) {
            self.world.remove(&entity);
            self.net.server.remove(entity).unwrap();
        }
        let mut serial = 0;
        for (_, command, input) in self.net.take_commands() {
            self.last_input = input;
            serial = serial.max(input.serial);
            if !self.is_held {
                self.step_server(input, command.duration);
            }
        }
        if self.is_held {
            self.step_server(Input { serial, ..self.last_input }, self.net.tick_interval);
        }
        disturb(self);
        for (&entity, (type_index, body)) in &self.world {
            self.net.server.set(entity, *type_index, body.bytes()).unwrap();
        }
        self.net.commit();
    }

    fn frame(&mut self) -> bool {
        let Ok(frame) = self.client().frame() else { return false };
        for _ in 0..if self.is_held { frame.commands_due } else { 1 } {
            let input = self.input;
            self.input.serial = 0;
            self.client().command(input.bytes(), None).unwrap();
        }
        true
    }

    /// `disturb` runs before each commit, and `draw` after each frame's commands.
    pub fn play(
        &mut self,
        duration: Micros,
        mut disturb: impl FnMut(&mut Self),
        mut draw: impl FnMut(&mut Self),
    ) {
        let end = self.net.now + duration;
        while self.net.now < end {
            self.net.step(MS);
            if self.net.now % self.net.tick_interval < MS {
                self.tick(&mut disturb);
            }
            if self.net.now >= self.next_frame {
                self.next_frame = self.net.now + FRAME;
                if self.frame() {
                    draw(self);
                }
            }
        }
    }

    pub fn run(&mut self, duration: Micros) {
        self.play(duration, |_| (), |_| ());
    }

    /// Every entity of a type, as it is drawn.
    pub fn drawn(&mut self, type_index: usize) -> Vec<(u32, Body)> {
        let mut numbers = [0; 512];
        let mut states = vec![0; numbers.len() * size_of::<Body>()];
        let count =
            self.client().read_many(type_index, &mut numbers, &mut states, size_of::<Body>()).unwrap();
        numbers.into_iter().zip(states.chunks(size_of::<Body>()).map(Plain::from)).take(count).collect()
    }
}
