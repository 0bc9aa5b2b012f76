//! Random worlds over random links, against the replication rules.

use crate::game::*;
use crate::net::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use snapwire::*;
use std::collections::HashMap;

const CLIENTS: usize = 2;
/// Entities below this form groups of two, which are set together and never hidden or replaced.
const GROUPED: u32 = 4;

#[derive(Clone, Copy, PartialEq, Debug)]
struct Occupant {
    type_index: usize,
    body: Body,
    /// The tick of its spawn, which tells it from others of its number.
    born: usize,
    views: [View; CLIENTS],
    in_audience: [bool; CLIENTS],
    controller: Option<usize>,
    is_finished: bool,
}

impl Occupant {
    fn new(type_index: usize, body: Body, born: usize) -> Self {
        Self {
            type_index,
            body,
            born,
            views: [View::Rules; CLIENTS],
            in_audience: [true; CLIENTS],
            controller: None,
            is_finished: false,
        }
    }

    fn seen_by(&self, client: usize) -> Option<(usize, Body)> {
        let view = match self.views[client] {
            _ if self.controller == Some(client) => View::Private,
            View::Rules if !self.in_audience[client] => View::Hidden,
            view => view,
        };
        let private = view == View::Private && self.type_index == BODY;
        let body = Body { secret: if private { self.body.secret } else { 0 }, ..self.body };
        (view != View::Hidden).then_some((self.type_index, body))
    }
}

struct Run {
    net: Net,
    ids: Vec<ClientId>,
    dice: Dice,
    /// Slots lie this far apart.
    spread: u32,
    /// Whether most entities change in every tick, and are seldom hidden or replaced.
    restless: bool,
    /// Of crates that are in no group.
    send_interval: usize,
    /// The world at each tick, from tick 0.
    history: Vec<Vec<Option<Occupant>>>,
    /// What each client's events say is in view.
    announced: [HashMap<u32, usize>; CLIENTS],
    /// The spawn tick of what each client held at the last check, unless an event has told of that number since.
    held: [HashMap<u32, usize>; CLIENTS],
    /// The last states that each client may yet get, with their numbers and types.
    last_states: [Vec<(u32, usize, Body)>; CLIENTS],
}

impl Run {
    fn new(net: Net, ids: Vec<ClientId>, seed: u64, entities: usize) -> Self {
        Self {
            net,
            ids,
            dice: Dice(seed),
            spread: 1,
            restless: false,
            send_interval: 1,
            history: vec![vec![None; entities]],
            announced: Default::default(),
            held: Default::default(),
            last_states: Default::default(),
        }
    }

    fn change(&mut self, index: u32, world: &mut [Option<Occupant>]) {
        let dice = &mut self.dice;
        let server = &mut self.net.server;
        let slot = index * self.spread;
        let neighbour = world[GROUPED as usize + dice.below(world.len() as u32 - GROUPED) as usize];
        let place = &mut world[index as usize];
        let calm = if self.restless { 3 } else { 1 };
        if place.is_some() && dice.one_in(40 * calm) {
            server.remove(slot).unwrap();
            *place = None;
        }
        if place.is_none() && dice.one_in(2) {
            return;
        }
        let tick = self.history.len();
        let occupant = place.get_or_insert_with(|| {
            let kind = dice.below(3);
            // Half are born as copies, to be coded against a look-alike.
            match neighbour.filter(|_| dice.one_in(2)) {
                Some(other) => Occupant::new(other.type_index, Body { kind, ..other.body }, tick),
                None => Occupant::new(dice.below(2) as usize, Body { kind, ..Body::default() }, tick),
            }
        });
        // Setting another type replaces the entity, with no call to remove it.
        if occupant.born < tick && dice.one_in(100 * calm) {
            *occupant = Occupant::new(1 - occupant.type_index, occupant.body, tick);
        }
        let body = &mut occupant.body;
        // Few values, so that states return to earlier ones; and every third entity mostly rests.
        match dice.below(if index.is_multiple_of(3) { 60 } else { 6 }) {
            0 => body.value = dice.below(3),
            1 => body.secret = dice.below(3),
            2 => {
                (body.velocity[0], body.yaw) =
                    (dice.below(7) as f32 * 33.3 - 99.9, dice.below(1 << 24) as f32 / 777.0)
            }
            3..=5 => body.position[0] += body.velocity[0] * 0.05,
            _ => {}
        }
        // Some glide at a speed that no field holds, which only a trend predicts.
        if index % 3 == 1 && !(tick as u32 / 16 + index).is_multiple_of(4) {
            body.position[1] += 3.0 * index as f32;
        }
        // Each in turn rests for eight ticks.
        if self.restless && !(self.history.len() as u32 / 8 + index).is_multiple_of(8) {
            body.position[1] += 1.0 + dice.below(3) as f32;
        }
        server.set(slot, occupant.type_index, body.bytes()).unwrap();
        if dice.one_in(12 * calm) {
            let client = dice.below(CLIENTS as u32) as usize;
            let view = dice.below(4) as usize;
            occupant.views[client] = [View::Rules, View::Hidden, View::Public, View::Private][view];
            server.set_view(slot, self.ids[client], occupant.views[client]).unwrap();
        }
        if dice.one_in(40 * calm) {
            let client = dice.below(CLIENTS as u32) as usize;
            let named = &self.ids[client..=client];
            let is_only = dice.one_in(2);
            server
                .set_audience(slot, if is_only { Audience::Only(named) } else { Audience::Except(named) })
                .unwrap();
            occupant.in_audience = std::array::from_fn(|other| (other == client) == is_only);
        }
        if dice.one_in(if occupant.controller.is_some() { 6 } else { 40 * calm }) {
            let controller = Some(dice.below(2 * CLIENTS as u32) as usize).filter(|&client| client < CLIENTS);
            match server.set_controller(slot, controller.map(|client| self.ids[client])) {
                Ok(()) => occupant.controller = controller,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Limit),
            }
        }
        if dice.one_in(60 * calm) {
            server.finish(slot).unwrap();
            occupant.is_finished = true;
            for (client, states) in self.last_states.iter_mut().enumerate() {
                states.extend(occupant.seen_by(client).map(|(type_index, body)| (slot, type_index, body)));
            }
        }
    }

    /// Changes the first `changing` entities, commits, and checks each client.
    fn tick(&mut self, changing: usize) {
        let mut world = self.history.last().unwrap().clone();
        for place in &mut world {
            place.take_if(|occupant| occupant.is_finished);
        }
        for index in 0..changing as u32 {
            if index < GROUPED {
                let body = Body::valued(self.history.len() as u32);
                world[index as usize] = Some(Occupant::new(CRATE, body, 1));
                self.net.server.set(index * self.spread, CRATE, body.bytes()).unwrap();
                self.net.server.set_group(index * self.spread, 1 + index % 2).unwrap();
            } else {
                self.change(index, &mut world);
            }
        }
        self.history.push(world);
        // Uneven ticks, since guesses depend on the time between versions.
        self.net.game_time += Micros::from(self.dice.below(3)) * 700;
        self.net.tick();
        (0..CLIENTS).for_each(|client| self.check(client));
    }

    /// Leaves the world alone until every client holds it.
    fn converge(&mut self) {
        for _ in 0..=600 {
            self.tick(0);
            let holds = |client: usize, slot| {
                let held = self.net.players[client].latest(slot).map(|(body, info)| (info.type_index, body));
                held == self.truth(self.net.server.tick(), slot, client)
            };
            let mut slots = (0..self.history[0].len() as u32).map(|index| index * self.spread);
            if slots.all(|slot| (0..CLIENTS).all(|client| holds(client, slot))) {
                return;
            }
        }
        panic!("no convergence");
    }

    fn truth(&self, tick: u64, slot: u32, client: usize) -> Option<(usize, Body)> {
        self.history[tick as usize][(slot / self.spread) as usize]?.seen_by(client)
    }

    fn check_events(&mut self, client: usize) {
        for (event, data) in self.net.players[client].events.drain(..) {
            match event {
                ClientEvent::Spawn(change) => {
                    assert_eq!(self.announced[client].insert(change.slot, change.type_index), None)
                }
                ClientEvent::OutOfView(change) => {
                    assert_eq!(self.announced[client].remove(&change.slot), Some(change.type_index));
                    self.held[client].remove(&change.slot);
                }
                ClientEvent::Destroyed(change) => {
                    assert_eq!(self.announced[client].remove(&change.slot), Some(change.type_index));
                    let living = self.history.last().unwrap()[(change.slot / self.spread) as usize];
                    if let Some((born, living)) = self.held[client].remove(&change.slot).zip(living) {
                        assert_ne!(born, living.born, "{change:?} is alive");
                    }
                    if !data.is_empty() {
                        let told = (change.slot, change.type_index, Plain::from(&data));
                        let index = self.last_states[client].iter().position(|&state| state == told);
                        self.last_states[client].remove(index.expect("a last state is false or repeated"));
                    }
                }
                ClientEvent::Disconnected(reason) => panic!("{reason:?}"),
                _ => {}
            }
        }
    }

    fn check(&mut self, client: usize) {
        self.check_events(client);
        let player = &self.net.players[client];
        let slots = player.slots();
        let status = player.client.status();
        assert_eq!(slots.len(), self.announced[client].len());
        for &slot in &slots {
            let (body, info) = player.latest(slot).unwrap();
            assert_eq!(self.announced[client][&slot], info.type_index);
            let born = self.history[info.tick as usize][(slot / self.spread) as usize].unwrap().born;
            let before = self.held[client].insert(slot, born);
            assert!(
                before.is_none_or(|before| before == born),
                "slot {slot} was replaced unannounced: {info:?}"
            );
            // Views count only at ticks that are sent, and a state may date from one between.
            let interval = if info.type_index == CRATE && slot >= GROUPED * self.spread {
                self.send_interval
            } else {
                1
            };
            for tick in [info.tick, info.known_tick] {
                let mut sampled = self.history[..=tick as usize].iter().rev().take(interval);
                let is_true = |world: &Vec<Option<Occupant>>| {
                    let truth = world[(slot / self.spread) as usize].map(|occupant| occupant.body);
                    truth.is_some_and(|it| {
                        body == Body { secret: if info.private { it.secret } else { 0 }, ..it }
                    })
                };
                assert!(sampled.any(is_true), "slot {slot} at {tick}: {info:?}");
            }
            if interval == 1 {
                assert_eq!(
                    Some((info.type_index, body)),
                    self.truth(info.known_tick, slot, client),
                    "{info:?}"
                );
            }
        }
        for leader in 0..GROUPED / 2 {
            let value = |index: u32| player.latest(index * self.spread).map(|(body, _)| body.value);
            assert_eq!(value(leader), value(leader + 2), "a group came apart");
        }
        if status.complete_tick == status.tick {
            let world = &self.history[status.tick as usize];
            let controlled =
                (0..).zip(world).filter(|(_, it)| it.is_some_and(|it| it.controller == Some(client)));
            let controlled: Vec<_> = controlled.map(|(index, _)| index * self.spread).collect();
            assert_eq!(player.client.controlled(), controlled);
            let all = (0..self.history[0].len() as u32).map(|index| index * self.spread);
            assert_eq!(
                slots,
                all.filter(|&slot| self.truth(status.tick, slot, client).is_some()).collect::<Vec<_>>()
            );
        }
    }
}

fn conditions() -> impl Strategy<Value = Conditions> {
    (0..150 * MS, 0..60 * MS, 0.0..0.6, 0.0..4.0, 0.0..0.3, 0.0..0.3, 1..1u64 << 40).prop_map(
        |(delay, jitter, loss, burst, duplicate, reorder, seed)| Conditions {
            delay,
            jitter,
            loss,
            burst,
            duplicate,
            reorder,
            seed,
            ..Conditions::default()
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn every_decoded_state_is_true_and_every_client_converges(
        conditions in conditions(),
        entities in prop_oneof![8..40usize, 100..260usize],
        spread in prop_oneof![Just(1u32), 2..60u32, 300..16_000u32],
        history in prop_oneof![Just(200 * MS), Just(2 * SECOND)],
        rate in prop_oneof![Just(0u32), 4000..20_000u32],
        snapshot_rate in prop_oneof![Just(0u32), Just(7)],
        send_interval in 1..4u32,
    ) {
        let mut net = Net::new(|config| {
            config.history = history;
            config.max_entities = 1 << 22;
            config.datagram_size = 512;
            config.timeout = 60 * SECOND;
            config.types[CRATE].send_interval = send_interval;
        });
        net.grain = 10 * MS;
        let patient = |config: &mut ClientConfig| config.timeout = 60 * SECOND;
        let ids = vec![
            net.join_with(link(20, 0.0), patient),
            net.join_with(link(20, 0.0), |config| { patient(config); (config.rate, config.snapshot_rate) = (rate, snapshot_rate) }),
        ];
        net.players[0].set_link(conditions);
        net.players[1].set_link(Conditions { seed: conditions.seed + 1, ..conditions });
        let mut run = Run { spread, send_interval: send_interval as usize, ..Run::new(net, ids, conditions.seed, entities) };
        for _ in 0..200 {
            // Blackouts of the acks alone.
            run.net.players[0].mute ^= run.dice.one_in(30);
            run.tick(entities);
        }
        run.net.players[0].mute = false;
        run.converge();
    }
}

/// With a history that outlasts any run of losses, no last state may go missing.
#[test]
fn every_last_state_arrives_while_views_and_controllers_change() {
    for seed in 1..=24 {
        let mut net = Net::new(|config| {
            config.history = 8 * SECOND;
            config.datagram_size = 512;
        });
        net.grain = 10 * MS;
        let conditions =
            Conditions { seed, ..[link(20, 0.0), link(400, 0.1), rough(0.2)][seed as usize % 3] };
        let ids = [0, 6]
            .map(|snapshot_rate| net.join_with(conditions, |config| config.snapshot_rate = snapshot_rate));
        let mut run = Run::new(net, ids.into(), seed, if seed % 2 == 0 { 20 } else { 150 });
        // Nothing is owed to a client before its first snapshot.
        for _ in 0..20 {
            run.tick(0);
        }
        for _ in 0..150 {
            run.tick(run.history[0].len());
        }
        for _ in 0..80 {
            run.tick(0);
        }
        assert_eq!(run.last_states, [[], []], "seed {seed}");
    }
}

/// The server keeps no account of an entity while it changes in every tick, and must catch up when that ends.
#[test]
fn restless_entities_stay_true_through_loss_deferral_and_stalls() {
    for seed in 1..=24 {
        let mut net = Net::new(|config| {
            config.history = if seed % 2 == 0 { 400 * MS } else { 2 * SECOND };
            config.datagram_size = 512;
            config.timeout = 60 * SECOND;
        });
        net.grain = 10 * MS;
        let ids = [(0, [0, 7, 10][seed as usize % 3]), (6000, 0)].map(|rates| {
            net.join_with(link(20, 0.0), |config| {
                ((config.rate, config.snapshot_rate), config.timeout) = (rates, 60 * SECOND)
            })
        });
        let mut run = Run { restless: true, ..Run::new(net, ids.into(), seed, 160) };
        for phase in 0..24 {
            let conditions = [link(20, 0.0), link(150, 0.1), rough(0.3)][run.dice.below(3) as usize];
            for player in &mut run.net.players {
                player.set_link(Conditions { seed: 100 * seed + phase, duplicate: 0.0, ..conditions });
            }
            (0..20).for_each(|_| run.tick(24));
            let trouble = run.dice.below(4);
            let ticks = 1 + run.dice.below(if phase % 6 == 5 { 50 } else { 6 });
            for player in &mut run.net.players {
                player.mute = trouble == 0;
                player.frozen = trouble == 1;
            }
            // The whole crowd takes several datagrams, and more than the second client's rate.
            (0..ticks).for_each(|_| run.tick(if trouble == 2 { 160 } else { 24 }));
            run.net.players.iter_mut().for_each(|player| (player.mute, player.frozen) = (false, false));
        }
        run.converge();
        assert!(run.net.server.stats(run.ids[1]).unwrap().deferred > 0, "seed {seed}");
        // Nothing is repeated or a second late, so a drop means a baseline that the client did not have.
        for player in run.net.players.iter().filter(|_| seed % 2 == 1) {
            assert_eq!(player.client.stats().datagrams_dropped, 0, "seed {seed}");
        }
    }
}
