//! Fields for a circle of clients, and states for one client.

use crate::game::{self, BODY, Body, Dice, Plain};
use crate::net::{Net, link, rough};
use crate::yard::field;
use snapwire::*;
use std::collections::HashMap;

const ENTITIES: u32 = 70;

/// `value` is for circle 1, `yaw` for circle 2, and `secret` is only private.
fn types() -> Vec<Type> {
    let mut types = game::types();
    for (name, circle) in [("value", 1), ("yaw", 2)] {
        field(&mut types[BODY], name).private = true;
        field(&mut types[BODY], name).circle = circle;
    }
    types
}

#[derive(Clone, Copy, Default)]
struct Rights {
    circles: [bool; 2],
    view: View,
    own: Option<Body>,
}

impl Rights {
    fn apply(self, usual: Body) -> Option<Body> {
        let body = self.own.unwrap_or(usual);
        match self.view {
            View::Hidden => None,
            View::Private => Some(body),
            _ => Some(Body {
                value: if self.circles[0] { body.value } else { 0 },
                yaw: if self.circles[1] { body.yaw } else { 0.0 },
                secret: 0,
                ..body
            }),
        }
    }
}

fn random_body(dice: &mut Dice) -> Body {
    let mut number = || dice.below(3) + 1;
    Body { value: number(), secret: number(), yaw: number() as f32, ..Body::at(number() as f32) }
}

struct Match {
    net: Net,
    ids: Vec<ClientId>,
    dice: Dice,
    /// The most ticks from one commit to the next.
    most_gap: u32,
    world: Vec<Option<(Body, [Rights; 3])>>,
    /// By client, tick and entity.
    truth: HashMap<(usize, u64, u32), Option<Body>>,
}

impl Match {
    fn change(&mut self, entity: u32) {
        let Self { net, ids, dice, world, .. } = self;
        let held = &mut world[entity as usize];
        if held.is_some() && dice.one_in(20) {
            net.server.remove(entity).unwrap();
            *held = None;
            if dice.one_in(2) {
                return;
            }
        }
        let (body, rights) = held.get_or_insert_with(|| (random_body(dice), Default::default()));
        let client = dice.below(3) as usize;
        let choice = dice.below(8);
        if choice < 4 {
            *body = random_body(dice);
        }
        net.set(entity, *body);
        if choice == 4 || choice == 5 {
            let circle = choice as usize - 4;
            rights[client].circles[circle] ^= true;
            let members: Vec<_> = (0..3).filter(|&it| rights[it].circles[circle]).map(|it| ids[it]).collect();
            net.server.set_circle(entity, circle as u32 + 1, &members).unwrap();
        } else if choice == 6 {
            rights[client].own = (!dice.one_in(3)).then(|| random_body(dice));
            net.server.set_for(entity, ids[client], rights[client].own.as_ref().map(Plain::bytes)).unwrap();
        } else if choice == 7 {
            rights[client].view =
                [View::Rules, View::Rules, View::Hidden, View::Private][dice.below(4) as usize];
            net.server.set_view(entity, ids[client], rights[client].view).unwrap();
        }
    }

    /// Returns how many states were checked.
    fn tick(&mut self) -> usize {
        let tick = self.net.server.tick() + 1 + u64::from(self.dice.below(self.most_gap));
        self.net.server.set_tick(tick).unwrap();
        for (entity, held) in (0..).zip(&self.world) {
            for client in 0..3 {
                self.truth.insert(
                    (client, tick, entity),
                    held.and_then(|(body, rights)| rights[client].apply(body)),
                );
            }
        }
        self.net.tick();
        let mut checked = 0;
        for (client, player) in self.net.players.iter().enumerate() {
            for (entity, (body, info)) in
                (0..ENTITIES).filter_map(|entity| Some((entity, player.latest(entity)?)))
            {
                // Rights count as of a snapshot, and only the first client gets one in every tick.
                for tick in [if client == 0 { info.tick } else { info.known_tick }, info.known_tick] {
                    assert_eq!(
                        Some(body),
                        self.truth[&(client, tick, entity)],
                        "client {client}, entity {entity}, {info:?}"
                    );
                }
                checked += 1;
            }
        }
        checked
    }
}

#[test]
fn each_client_gets_exactly_what_it_may_see_as_rights_change() {
    for seed in 1..=12 {
        let mut net = Net::new(|config| config.types = types());
        let loss = [0.0, 0.1, 0.3][seed as usize % 3];
        let mut join = |rate, snapshot_rate| {
            net.join_with(Conditions { seed, ..rough(loss) }, |config| {
                config.rate = rate;
                config.snapshot_rate = snapshot_rate;
            })
        };
        let ids = vec![join(0, 0), join(0, 3), join(2500, 0)];
        let world = vec![None; ENTITIES as usize];
        let mut game = Match {
            net,
            ids,
            dice: Dice(seed),
            most_gap: [1, 1, 3, 20][seed as usize % 4],
            world,
            truth: HashMap::new(),
        };
        let mut checked = 0;
        for _ in 0..400 {
            for _ in 0..seed * 4 {
                let entity = game.dice.below(ENTITIES);
                game.change(entity);
            }
            checked += game.tick();
        }
        for _ in 0..150 {
            game.tick();
        }
        assert!(checked > 30_000, "{checked}");
        let tick = game.net.server.tick();
        for (client, player) in game.net.players.iter().enumerate() {
            assert_eq!(player.farewell(), None);
            for entity in 0..ENTITIES {
                assert_eq!(
                    player.latest(entity).map(|it| it.0),
                    game.truth[&(client, tick, entity)],
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn others_get_the_same_bytes_whatever_a_circle_is_sent() {
    let bytes_to_outsider = |scale: u32| {
        let mut net = Net::new(|config| {
            config.types = types();
            config.learns = false;
        });
        let member = net.join(link(40, 0.0));
        net.join(link(40, 0.0));
        net.wire = Some(Vec::new());
        for tick in 0..100 {
            net.set(0, Body { value: scale * tick, ..Body::at((tick / 10) as f32) });
            net.server.set_circle(0, 1, &[member]).unwrap();
            net.tick();
        }
        assert_eq!(net.players[0].latest(0).unwrap().0.value, scale * 99);
        let outsider = net.players[1].address;
        net.wire.unwrap().into_iter().filter(|sent| sent.address == outsider).collect::<Vec<_>>()
    };
    assert!(bytes_to_outsider(0) == bytes_to_outsider(12_345));
}

#[test]
fn a_last_state_is_the_clients_own_and_a_client_that_leaves_takes_its_states() {
    let mut net = Net::new(|config| config.types = types());
    let id = net.join_with(link(40, 0.0), |config| config.snapshot_rate = 2);
    net.set(0, Body::at(1.0));
    net.set(1, Body::at(1.0));
    net.server.set_for(1, id, Some(Body::at(3.0).bytes())).unwrap();
    net.ticks(25);
    net.server.set_for(0, id, Some(Body::at(2.0).bytes())).unwrap();
    net.server.finish(0).unwrap();
    net.ticks(25);
    let (_, data) =
        net.players[0].events.iter().find(|it| matches!(it.0, ClientEvent::Destroyed(_))).unwrap();
    assert_eq!(<Body as Plain>::from(data), Body::at(2.0));

    net.server.kick(id, "").unwrap();
    net.ticks(40);
    assert_eq!(net.server.set_for(1, id, None).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(net.server.set_circle(1, 9, &[]).unwrap_err().kind(), ErrorKind::Argument);
    net.join(link(40, 0.0));
    net.ticks(5);
    assert_eq!(net.players[1].latest(1).unwrap().0, Body::at(1.0));
}
