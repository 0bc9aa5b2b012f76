//! Quake's visibility: which clusters see which, and areas joined by doors.

use crate::bits::set_bits;
use crate::entity_set::words_of;
use crate::error::{Result, ensure};

pub const MAX_CLUSTERS: usize = 65536;
pub const MAX_AREAS: usize = 65536;
/// As a cluster or an area: none, as inside a wall.
pub const NOWHERE: u32 = u32::MAX;

/// A level's potentially visible set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Map<'a> {
    /// Up to 65,536.
    pub cluster_count: usize,
    /// Up to 65,536; with none, areas are not tested.
    pub area_count: usize,
    /// Cluster `a` sees `b` if row `a` has bit `b % 8` of byte `b / 8`. If empty, each sees all.
    pub rows: &'a [u8],
    /// The bytes from one row to the next.
    pub row_bytes: usize,
}

#[derive(Default)]
pub struct Clusters {
    /// `words` for each cluster; empty if each sees all.
    rows: Vec<u64>,
    words: usize,
    /// The entities in each cluster, and a bit for each cluster that has any.
    members: Vec<Vec<u32>>,
    occupied: Vec<u64>,
    open_doors: Vec<(u32, u32)>,
    /// For each area, the lowest that open doors lead to.
    regions: Vec<u32>,
}

impl Clusters {
    pub fn new(map: &Map<'_>) -> Result<Self> {
        let Map { cluster_count: count, area_count, rows, row_bytes } = *map;
        ensure!(
            count <= MAX_CLUSTERS && area_count <= MAX_AREAS,
            Limit,
            "a map has at most {MAX_CLUSTERS} clusters and {MAX_AREAS} areas"
        );
        let whole = row_bytes >= count.div_ceil(8) && rows.len() / row_bytes.max(1) >= count;
        ensure!(rows.is_empty() || whole, Argument, "the rows do not cover {count} clusters");
        let words = count.div_ceil(64);
        Ok(Self {
            rows: rows
                .chunks(row_bytes.max(1))
                .take(count)
                .flat_map(|row| words_of(&row[..count.div_ceil(8)]))
                .collect(),
            words,
            members: vec![Vec::new(); count],
            occupied: vec![0; words],
            open_doors: Vec::new(),
            regions: (0..area_count as u32).collect(),
        })
    }

    pub fn check(&self, clusters: &[u32], areas: &[u32]) -> Result<()> {
        let area_count = if self.regions.is_empty() { MAX_AREAS } else { self.regions.len() };
        for (name, numbers, count) in [("cluster", clusters, self.members.len()), ("area", areas, area_count)]
        {
            let stray = numbers.iter().find(|&&number| number != NOWHERE && number as usize >= count);
            ensure!(
                stray.is_none(),
                Argument,
                "there is no {name} {}; the map has {count}",
                stray.unwrap_or(&0)
            );
        }
        Ok(())
    }

    pub fn set_door(&mut self, a: u32, b: u32, open: bool) -> Result<()> {
        let door = (a.min(b), a.max(b));
        let count = self.regions.len();
        ensure!((door.1 as usize) < count, Argument, "there is no area {}; the map has {count}", door.1);
        if self.open_doors.contains(&door) != open {
            self.open_doors.retain(|&held| held != door);
            self.open_doors.extend(open.then_some(door));
            self.join_regions();
        }
        Ok(())
    }

    fn join_regions(&mut self) {
        let regions = &mut self.regions;
        for (region, area) in regions.iter_mut().zip(0..) {
            *region = area;
        }
        for &(a, b) in &self.open_doors {
            let [a, b] = [a, b].map(|mut area| {
                while regions[area as usize] != area {
                    regions[area as usize] = regions[regions[area as usize] as usize];
                    area = regions[area as usize];
                }
                area
            });
            regions[a.max(b) as usize] = a.min(b);
        }
        // Each area points lower, so one rising pass reaches the roots.
        for area in 0..regions.len() {
            regions[area] = regions[regions[area] as usize];
        }
    }

    /// Whether any of `areas` can be reached from `from`. With no areas to go by, it can.
    #[inline]
    pub fn connects(&self, from: u32, areas: &[u32]) -> bool {
        let region = |area: u32| self.regions.get(area as usize);
        self.regions.is_empty()
            || areas.is_empty()
            || region(from).is_some_and(|own| areas.iter().any(|&area| region(area) == Some(own)))
    }

    pub fn insert(&mut self, entity: u32, clusters: &[u32]) {
        for cluster in clusters.iter().map(|&cluster| cluster as usize) {
            if let Some(members) = self.members.get_mut(cluster) {
                members.push(entity);
                self.occupied[cluster / 64] |= 1 << (cluster % 64);
            }
        }
    }

    pub fn remove(&mut self, entity: u32, clusters: &[u32]) {
        for cluster in clusters.iter().map(|&cluster| cluster as usize) {
            if let Some(members) = self.members.get_mut(cluster) {
                members.retain(|&member| member != entity);
                self.occupied[cluster / 64] &= !(u64::from(members.is_empty()) << (cluster % 64));
            }
        }
    }

    /// Leaves in `seen` a bit for each cluster that any of `from` sees.
    pub fn look(&self, from: &[u32], seen: &mut Vec<u64>) {
        seen.clear();
        seen.resize(self.words, 0);
        for &cluster in from.iter().filter(|&&cluster| (cluster as usize) < self.members.len()) {
            match self.rows.get(cluster as usize * self.words..) {
                Some(row) if !self.rows.is_empty() => {
                    for (seen, row) in seen.iter_mut().zip(row) {
                        *seen |= row;
                    }
                }
                _ => seen.fill(u64::MAX),
            }
        }
    }

    /// Calls `each` for every entity in the clusters `seen`, once for each such cluster.
    #[inline]
    pub fn for_each_member(&self, seen: &[u64], mut each: impl FnMut(u32)) {
        for (index, (seen, occupied)) in seen.iter().zip(&self.occupied).enumerate() {
            for bit in set_bits(seen & occupied) {
                for &entity in &self.members[64 * index + bit] {
                    each(entity);
                }
            }
        }
    }
}
