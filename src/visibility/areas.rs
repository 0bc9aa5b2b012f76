//! Areas, and which of them open doors join.

use super::work;
use crate::entity_map::IntegerMap;

#[derive(Clone, Default)]
struct Area {
    /// The same for all areas that open doors join, and for no others.
    region: u64,
    /// The last search that reached it.
    reached_by: u64,
    /// The areas behind its open doors.
    neighbours: Vec<u32>,
}

/// A breadth-first search that takes one door at a time.
#[derive(Default)]
struct Search {
    label: u64,
    reached: Vec<u32>,
    /// The next door to take: an index into `reached`, and one into that area's neighbours.
    area: usize,
    door: usize,
}

enum Progress {
    Going,
    Exhausted,
    MetOther,
}

impl Search {
    fn start(&mut self, areas: &mut [Area], from: u32, label: u64) {
        self.label = label;
        self.reached.clear();
        self.reached.push(from);
        self.area = 0;
        self.door = 0;
        areas[from as usize].reached_by = label;
    }

    fn step(&mut self, areas: &mut [Area], other_label: u64) -> Progress {
        work::count(1);
        let Some(&area) = self.reached.get(self.area) else { return Progress::Exhausted };
        let Some(&neighbour) = areas[area as usize].neighbours.get(self.door) else {
            self.area += 1;
            self.door = 0;
            return Progress::Going;
        };
        self.door += 1;
        let before = std::mem::replace(&mut areas[neighbour as usize].reached_by, self.label);
        if before == other_label {
            return Progress::MetOther;
        }
        if before != self.label {
            self.reached.push(neighbour);
        }
        Progress::Going
    }
}

#[derive(Default)]
pub struct Areas {
    areas: Vec<Area>,
    /// For each open door, taken each way, its index among the first area's neighbours.
    doors: IntegerMap<(u32, u32), usize>,
    searches: [Search; 2],
    /// The highest label that a search or a region has had.
    last_label: u64,
}

impl Areas {
    /// With every door closed.
    pub fn new(count: usize) -> Self {
        let areas = (0..count as u64).map(|region| Area { region, ..Area::default() }).collect();
        Self { areas, last_label: count as u64, ..Self::default() }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.areas.len()
    }

    /// Equal for areas that open doors join; `None` for an area that the map lacks.
    #[inline]
    pub fn region(&self, area: u32) -> Option<u64> {
        self.areas.get(area as usize).map(|area| area.region)
    }

    /// Whether any of `areas` is in `region`. With no areas to go by, it is.
    #[inline(always)]
    pub fn connects(&self, region: Option<u64>, areas: &[u32]) -> bool {
        self.areas.is_empty()
            || areas.is_empty()
            || region.is_some() && areas.iter().any(|&area| self.region(area) == region)
    }

    /// Both areas exist. Only the smaller side of the door changes its region.
    pub fn set_door(&mut self, a: u32, b: u32, open: bool) {
        if a == b || self.doors.contains_key(&(a, b)) == open {
            return;
        }
        if open {
            if self.region(a) != self.region(b)
                && let Some(side) = self.smaller_side(a, b)
            {
                self.relabel(side, self.areas[[b, a][side] as usize].region);
            }
            self.link(a, b);
            self.link(b, a);
        } else {
            self.unlink(a, b);
            self.unlink(b, a);
            if let Some(side) = self.smaller_side(a, b) {
                self.relabel(side, self.searches[side].label);
            }
        }
    }

    fn link(&mut self, from: u32, to: u32) {
        let neighbours = &mut self.areas[from as usize].neighbours;
        self.doors.insert((from, to), neighbours.len());
        neighbours.push(to);
    }

    fn unlink(&mut self, from: u32, to: u32) {
        let index = self.doors.remove(&(from, to)).expect("the door is open");
        let neighbours = &mut self.areas[from as usize].neighbours;
        neighbours.swap_remove(index);
        if let Some(&moved) = neighbours.get(index) {
            self.doors.insert((from, moved), index);
        }
    }

    /// Searches from both areas in step. Gives the search that runs out first, or `None` if they meet.
    fn smaller_side(&mut self, a: u32, b: u32) -> Option<usize> {
        for (search, from) in self.searches.iter_mut().zip([a, b]) {
            self.last_label += 1;
            search.start(&mut self.areas, from, self.last_label);
        }
        let mut side = 0;
        loop {
            let other_label = self.searches[1 - side].label;
            match self.searches[side].step(&mut self.areas, other_label) {
                Progress::Going => side = 1 - side,
                Progress::Exhausted => return Some(side),
                Progress::MetOther => return None,
            }
        }
    }

    fn relabel(&mut self, side: usize, region: u64) {
        for &area in &self.searches[side].reached {
            self.areas[area as usize].region = region;
        }
    }
}
