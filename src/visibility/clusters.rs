//! Quake's visibility: which clusters see which, and areas joined by doors.

use super::areas::Areas;
use super::members::{Member, Members};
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
    count: usize,
    members: Members,
    areas: Areas,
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
            count,
            members: Members::new(count),
            areas: Areas::new(area_count),
        })
    }

    pub fn check(&self, clusters: &[u32], areas: &[u32]) -> Result<()> {
        let area_count = if self.areas.count() == 0 { MAX_AREAS } else { self.areas.count() };
        for (name, numbers, count) in [("cluster", clusters, self.count), ("area", areas, area_count)] {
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
        let highest = a.max(b);
        let count = self.areas.count();
        ensure!((highest as usize) < count, Argument, "there is no area {highest}; the map has {count}");
        self.areas.set_door(a, b, open);
        Ok(())
    }

    #[inline]
    pub fn areas(&self) -> &Areas {
        &self.areas
    }

    #[inline]
    pub fn members(&self) -> &Members {
        &self.members
    }

    pub fn insert(&mut self, entity: u32, clusters: &[u32], areas: &[u32]) {
        let only_area = if let [area] = *areas { Some(area) } else { None };
        for &cluster in clusters.iter().filter(|&&cluster| (cluster as usize) < self.count) {
            self.members.insert(cluster, Member { entity, only_area });
        }
    }

    pub fn remove(&mut self, entity: u32, clusters: &[u32]) {
        for &cluster in clusters {
            self.members.remove(cluster, entity);
        }
    }

    /// Leaves in `seen` a bit for each cluster that any of `from` sees.
    pub fn look(&self, from: &[u32], seen: &mut Vec<u64>) {
        seen.clear();
        seen.resize(self.words, 0);
        for &cluster in from.iter().filter(|&&cluster| (cluster as usize) < self.count) {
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
}
