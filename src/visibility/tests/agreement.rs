//! Random worlds, in which every query must agree with the naive rules.

use super::naive::{self, Entity, Eye, Spot, World};
use crate::random::Random;
use crate::visibility::areas::Areas;
use crate::visibility::{Map, Place, Position, Scene, View, Viewer, Viewpoint, VisibilityQuery};
use std::collections::BTreeSet;

const AREAS: u32 = 6;

/// Draws the parts of a world. Each seed has its own scale and leaves out some rules, so that the short cuts for
/// their absence are taken too.
struct Dice {
    random: Random,
    scale: f32,
    numbers: u32,
    /// How often each of these occurs.
    clusters: f64,
    portals: f64,
    exceptions: f64,
}

impl Dice {
    fn new(seed: u64) -> Self {
        let mut dice = Self {
            random: Random::new(seed),
            scale: 0.0,
            numbers: 0,
            clusters: 0.0,
            portals: 0.0,
            exceptions: 0.0,
        };
        dice.scale = dice.pick(&[1e-25, 1e-7, 0.25, 1.0, 1.0, 37.3, 1e12]);
        dice.numbers = dice.pick(&[6, 30, 250, 250]);
        dice.clusters = dice.pick(&[0.0, 0.8]);
        dice.portals = dice.pick(&[0.0, 0.0, 0.03, 0.4]);
        dice.exceptions = dice.pick(&[0.0, 0.1, 1.0]);
        dice
    }

    fn below(&mut self, limit: u32) -> u32 {
        (self.random.next() % u64::from(limit)) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn maybe<T>(&mut self, chance: f64, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.random.chance(chance).then(|| draw(self))
    }

    fn several<T>(&mut self, most: u32, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| draw(self)).collect()
    }

    fn entity(&mut self) -> u32 {
        self.pick(&[0, 130_950, (1 << 22) - 250]) + self.below(self.numbers)
    }

    /// Whole steps, so that many entities lie exactly on a radius; some in one pile, and some very far off.
    fn position(&mut self) -> Position {
        match self.below(20) {
            0 => [0; 3].map(|_| self.pick(&[f32::MIN, -1e20, -0.0, 1e-40, 5e12, f32::MAX])),
            1..6 => [self.scale; 3],
            _ => [41, 41, 3].map(|span| (self.below(span) as f32 - (span / 2) as f32) * self.scale),
        }
    }

    fn distance(&mut self) -> f32 {
        self.pick(&[0.0, 1.0, 5.0, 5.0, 13.0, 100.0]) * self.scale
    }

    fn eye(&mut self) -> Eye {
        let position = self.maybe(0.9, Self::position);
        Eye {
            position,
            radius: position.map_or(0.0, |_| self.distance()),
            hysteresis: self.distance(),
            clusters: self
                .maybe(self.clusters, |dice| dice.several(2, |dice| dice.below(8)))
                .unwrap_or_default(),
            area: self.below(AREAS),
        }
    }

    fn spot(&mut self) -> Spot {
        Spot {
            position: self.maybe(0.95, Self::position),
            clusters: self.maybe(self.clusters, |dice| dice.several(3, |dice| dice.below(8))),
            areas: self.several(2, |dice| dice.below(AREAS)),
            everywhere: self.random.chance(self.exceptions / 10.0),
            portal: self.maybe(self.portals, Self::eye),
            portal_range: self.distance(),
        }
    }
}

fn viewpoint(eye: &Eye) -> Viewpoint<'_> {
    let Eye { position, radius, hysteresis, ref clusters, area } = *eye;
    Viewpoint { position, radius, hysteresis, clusters, area }
}

/// A scene and the naive world, which are told the same things.
#[derive(Default)]
struct Twins {
    scene: Scene,
    viewers: [Viewer; 2],
    query: VisibilityQuery,
    world: World,
}

impl Twins {
    fn set_map(&mut self, dice: &mut Dice) {
        self.world.rows = (dice.random.next() & dice.random.next()).to_le_bytes();
        self.world.has_areas = dice.random.chance(0.7);
        self.world.doors.clear();
        let area_count = if self.world.has_areas { AREAS as usize } else { 0 };
        self.scene
            .set_map(&Map { cluster_count: 8, area_count, rows: &self.world.rows, row_bytes: 1 })
            .unwrap();
    }

    fn change_entity(&mut self, dice: &mut Dice, removal_chance: f64) {
        let number = dice.entity();
        if dice.random.chance(removal_chance) {
            self.scene.remove(number);
            self.world.entities.remove(&number);
            return;
        }
        self.scene.add(number);
        let entity = self.world.entities.entry(number).or_default();
        if dice.random.chance(0.5) {
            entity.spot = dice.spot();
            let Spot { position, ref clusters, ref areas, everywhere, ref portal, portal_range } =
                entity.spot;
            let portal = portal.as_ref().map(viewpoint);
            let place =
                Place { position, clusters: clusters.as_deref(), areas, everywhere, portal, portal_range };
            self.scene.set_place(number, &place).unwrap();
        } else if dice.random.chance(0.9) {
            let nudged = entity.spot.position.map(|[x, y, z]| [x + dice.scale, y, z]);
            entity.spot.position = nudged.filter(|_| dice.random.chance(0.7)).or(Some(dice.position()));
            self.scene.set_position(number, entity.spot.position);
        }
        if dice.random.chance(dice.exceptions / 2.0) {
            Self::make_exception(dice, number, entity, &mut self.scene, &mut self.viewers);
        }
    }

    fn make_exception(
        dice: &mut Dice,
        number: u32,
        entity: &mut Entity,
        scene: &mut Scene,
        viewers: &mut [Viewer],
    ) {
        let client = dice.below(2) as usize;
        if dice.random.chance(0.3) {
            entity.named = dice.several(3, |dice| dice.below(3).into());
            entity.exclusive = dice.random.chance(0.5);
            scene.set_audience(number, entity.named.iter().copied(), !entity.exclusive);
        } else if dice.random.chance(0.8) {
            entity.views[client] = dice.pick(&[View::Rules, View::Hidden, View::Public, View::Private]);
            viewers[client]
                .change_override(number, scene.occupant(number), |entry| entry.view = entity.views[client]);
        } else {
            entity.controlled[client] ^= true;
            viewers[client].change_override(number, scene.occupant(number), |entry| {
                entry.controlled = entity.controlled[client];
                entry.priority = 2.0;
            });
        }
    }

    fn change_client(&mut self, dice: &mut Dice, index: usize) {
        let client = &mut self.world.clients[index];
        let viewer = &mut self.viewers[index];
        client.eyes = dice.several(3, Dice::eye);
        self.scene.set_viewpoints(viewer, &client.eyes.iter().map(viewpoint).collect::<Vec<_>>()).unwrap();
        let list = dice.maybe(0.3, |dice| dice.several(4 * dice.numbers, Dice::entity));
        client.list = list.as_ref().map(|list| list.iter().copied().collect());
        match (list, &client.list) {
            (Some(list), _) if dice.random.chance(0.5) => viewer.set_list(&list),
            (_, Some(rising)) => viewer.set_list(&rising.iter().copied().collect::<Vec<_>>()),
            _ => viewer.set_bits(None),
        }
    }

    fn check(&mut self, dice: &mut Dice, index: usize, seed: u64) {
        let visible = self.world.visible(index);
        let viewer = &mut self.viewers[index];
        for most in [3, 16, 400] {
            let asked: BTreeSet<_> = dice.several(most, Dice::entity).into_iter().collect();
            let expected =
                naive::words(asked.iter().filter_map(|entity| Some((*entity, *visible.get(entity)?))));
            self.scene.query_among(viewer, index as u64, &Vec::from_iter(asked), &mut self.query);
            assert_eq!(self.query.visible_words, expected, "seed {seed}");
        }
        self.scene.query(viewer, index as u64, &mut self.query);
        assert_eq!(self.query.visible_words, naive::words(visible.clone().into_iter()), "seed {seed}");
        if dice.random.chance(0.7) {
            self.scene.remember(viewer, &self.query);
            let client = &mut self.world.clients[index];
            if !client.eyes.is_empty() {
                client.saw = visible.into_keys().collect();
            }
        }
    }
}

#[test]
fn whole_and_partial_queries_agree_with_the_naive_rules() {
    for seed in 0..100 {
        let dice = &mut Dice::new(seed);
        let mut twins = Twins::default();
        for round in 0..40 {
            if round % 17 == 0 {
                twins.set_map(dice);
            }
            // The world fills, empties and fills again.
            let removal_chance = if (20..30).contains(&round) { 0.95 } else { 0.1 };
            for _ in 0..dice.pick(&[0, 3, dice.numbers, 2 * dice.numbers]) {
                twins.change_entity(dice, removal_chance);
            }
            if twins.world.has_areas {
                let [a, b] = [dice.below(AREAS), dice.below(AREAS)];
                let door = (a.min(b), a.max(b));
                let open = !twins.world.doors.remove(&door) && twins.world.doors.insert(door);
                twins.scene.set_door(a, b, open).unwrap();
            }
            for client in 0..2 {
                if dice.random.chance(0.5) {
                    twins.change_client(dice, client);
                }
                twins.check(dice, client, seed);
            }
        }
        for (&number, entity) in &twins.world.entities {
            assert_eq!(twins.scene.position(number), entity.spot.position, "seed {seed}");
        }
    }
}

#[test]
fn regions_agree_with_a_walk_through_the_doors() {
    let dice = &mut Dice::new(1);
    let mut areas = Areas::new(14);
    let mut doors = BTreeSet::new();
    for step in 0..5000 {
        let [a, b] = [dice.below(14), dice.below(14)];
        let open = dice.random.chance(0.15);
        areas.set_door(a, b, open);
        if open {
            doors.insert((a.min(b), a.max(b)));
        } else {
            doors.remove(&(a.min(b), a.max(b)));
        }
        let from = dice.below(14);
        let joined = (0..14).filter(|&area| areas.connects(areas.region(from), &[area]));
        assert!(joined.eq(naive::reachable(&doors, from)), "step {step}");
    }
}

#[test]
fn a_bit_set_of_any_length_is_the_list_of_its_bits() {
    let dice = &mut Dice::new(1);
    for length in 0..30 {
        let bytes: Vec<u8> = (0..length).map(|_| dice.pick(&[0, 0, 0, 1, 0x82])).collect();
        let list: Vec<u32> =
            (0..8 * length).filter(|bit| bytes[*bit as usize / 8] >> (bit % 8) & 1 == 1).collect();
        let [mut by_bits, mut by_list] = [Viewer::default(), Viewer::default()];
        by_bits.set_bits(Some(&bytes));
        by_list.set_list(&list);
        assert!((0..5).all(|word| by_bits.listed_word(word) == by_list.listed_word(word)));
    }
}
