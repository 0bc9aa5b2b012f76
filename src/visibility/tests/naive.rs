//! The visibility rules, applied to one entity at a time with no index.

use crate::visibility::{Position, View, VisibleBits};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct Eye {
    pub position: Option<Position>,
    pub radius: f32,
    pub hysteresis: f32,
    pub clusters: Vec<u32>,
    pub area: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Spot {
    pub position: Option<Position>,
    pub clusters: Option<Vec<u32>>,
    pub areas: Vec<u32>,
    pub everywhere: bool,
    pub portal: Option<Eye>,
    pub portal_range: f32,
}

#[derive(Default)]
pub struct Entity {
    pub spot: Spot,
    pub named: Vec<u64>,
    pub exclusive: bool,
    /// By client.
    pub views: [View; 2],
    pub controlled: [bool; 2],
}

#[derive(Default)]
pub struct Client {
    pub eyes: Vec<Eye>,
    pub list: Option<BTreeSet<u32>>,
    pub saw: BTreeSet<u32>,
}

#[derive(Default)]
pub struct World {
    pub entities: BTreeMap<u32, Entity>,
    pub clients: [Client; 2],
    /// One byte for each of eight clusters.
    pub rows: [u8; 8],
    pub has_areas: bool,
    pub doors: BTreeSet<(u32, u32)>,
}

fn is_within(a: Position, b: Position, distance: f32) -> bool {
    (0..3).map(|axis| (a[axis] - b[axis]) * (a[axis] - b[axis])).sum::<f32>() <= distance * distance
}

/// The areas that `doors` lead to.
pub fn reachable(doors: &BTreeSet<(u32, u32)>, from: u32) -> BTreeSet<u32> {
    let mut reached = BTreeSet::from([from]);
    while let Some(&(a, b)) = doors.iter().find(|(a, b)| reached.contains(a) != reached.contains(b)) {
        reached.extend([a, b]);
    }
    reached
}

impl World {
    fn sees(&self, client: &Client, eye: &Eye, number: u32) -> bool {
        let spot = &self.entities[&number].spot;
        let radius = eye.radius + if client.saw.contains(&number) { eye.hysteresis } else { 0.0 };
        let is_near =
            eye.radius == 0.0 || eye.position.zip(spot.position).is_none_or(|(a, b)| is_within(a, b, radius));
        let Some(clusters) = spot.clusters.as_ref().filter(|_| !eye.clusters.is_empty()) else {
            return is_near;
        };
        let row = eye.clusters.iter().fold(0, |row, &from| row | self.rows[from as usize]);
        is_near
            && clusters.iter().any(|cluster| row >> cluster & 1 == 1)
            && (!self.has_areas
                || spot.areas.is_empty()
                || reachable(&self.doors, eye.area).iter().any(|area| spot.areas.contains(area)))
    }

    pub fn visible(&self, index: usize) -> BTreeMap<u32, View> {
        let client = &self.clients[index];
        let view =
            |entity: &Entity| if entity.controlled[index] { View::Private } else { entity.views[index] };
        let admits = |entity: &Entity| entity.named.contains(&(index as u64)) == entity.exclusive;
        let is_listed = |number: u32| client.list.as_ref().is_none_or(|list| list.contains(&number));

        let mut eyes: Vec<&Eye> = client.eyes.iter().collect();
        let mut sighted = BTreeSet::new();
        let mut entered = BTreeSet::new();
        while let Some(eye) = eyes.pop() {
            for (&number, entity) in &self.entities {
                if !(self.sees(client, eye, number) && is_listed(number) && admits(entity)) {
                    continue;
                }
                sighted.insert(number);
                let Spot { position, portal: Some(portal), portal_range, .. } = &entity.spot else {
                    continue;
                };
                let in_range = *portal_range == 0.0
                    || eye.position.zip(*position).is_none_or(|(a, b)| is_within(a, b, *portal_range));
                if in_range && view(entity) != View::Hidden && entered.insert(number) {
                    eyes.push(portal);
                }
            }
        }
        let by_rules = |number: u32, entity: &Entity| {
            let in_sight = if client.eyes.is_empty() { is_listed(number) } else { sighted.contains(&number) };
            admits(entity) && (in_sight || entity.spot.everywhere)
        };
        let shown = self.entities.iter().filter_map(|(&number, entity)| match view(entity) {
            View::Rules => by_rules(number, entity).then_some((number, View::Public)),
            View::Hidden => None,
            shown => Some((number, shown)),
        });
        shown.collect()
    }
}

/// Rising entities as a query gives them.
pub fn words(shown: impl Iterator<Item = (u32, View)>) -> Vec<VisibleBits> {
    let mut words = BTreeMap::new();
    for (entity, view) in shown {
        let word = entity / 64;
        let bits = words.entry(word).or_insert(VisibleBits { word, seen: 0, private: 0 });
        bits.seen |= 1 << (entity % 64);
        bits.private |= u64::from(view == View::Private) << (entity % 64);
    }
    words.into_values().collect()
}
