//! Entities by position, in cubes sized to the viewers' radius.

use crate::entity_map::IntegerMap;

pub type Position = [f32; 3];
type Cell = [i32; 3];

/// Cells further out share the outermost ones, so that three coordinates fit one key.
const MAX_COORDINATE: i32 = (1 << 20) - 1;
/// A query spans at most about twice this many cells each way.
const CELLS_PER_RADIUS: f32 = 2.0;

#[inline(always)]
pub fn distance_squared(a: Position, b: Position) -> f32 {
    (0..3).map(|axis| (a[axis] - b[axis]) * (a[axis] - b[axis])).sum()
}

#[derive(Clone, Copy)]
struct GridEntry {
    position: Position,
    /// Its index within its cell.
    index: u32,
}

#[derive(Default)]
pub struct SpatialGrid {
    entries: Vec<Option<GridEntry>>,
    /// Cells per unit; zero until a radius asks for a grid.
    density: f32,
    cells: IntegerMap<u64, Vec<(Position, u32)>>,
    spare: Vec<Vec<(Position, u32)>>,
    /// The corners of all cells ever used, which spare a flat world the third dimension.
    bounds: Option<[Cell; 2]>,
}

fn key(cell: Cell) -> u64 {
    cell.iter().fold(0, |key, &coordinate| key << 21 | (coordinate + MAX_COORDINATE) as u64)
}

impl SpatialGrid {
    #[inline]
    fn cell(&self, position: Position) -> Cell {
        // The offset makes truncation round down.
        let limit = f64::from(MAX_COORDINATE);
        position.map(|value| {
            ((f64::from(value) * f64::from(self.density)).clamp(-limit, limit) + limit) as i32
                - MAX_COORDINATE
        })
    }

    #[inline]
    pub fn position(&self, entity: u32) -> Option<Position> {
        self.entries.get(entity as usize)?.map(|entry| entry.position)
    }

    /// Rebuilds with larger cells if `radius` would span too many.
    pub fn fit_radius(&mut self, radius: f32) {
        if radius > 0.0 && (self.density == 0.0 || radius * self.density > 1.5 * CELLS_PER_RADIUS) {
            self.density = (CELLS_PER_RADIUS / radius).min(f32::MAX);
            self.bounds = None;
            self.cells.clear();
            for entity in 0..self.entries.len() {
                let position = self.entries[entity].take().map(|entry| entry.position);
                self.set(entity as u32, position);
            }
        }
    }

    pub fn set(&mut self, entity: u32, position: Option<Position>) {
        if self.entries.len() <= entity as usize {
            self.entries.resize(entity as usize + 1, None);
        }
        let old = self.entries[entity as usize].take();
        if self.density == 0.0 {
            self.entries[entity as usize] = position.map(|position| GridEntry { position, index: 0 });
            return;
        }
        let new = position.map(|position| (position, self.cell(position)));
        if let Some(GridEntry { position, index }) = old {
            let cell = self.cell(position);
            let members = self.cells.get_mut(&key(cell)).expect("an entry is in its cell");
            if let Some((position, _)) = new.filter(|(_, to)| *to == cell) {
                members[index as usize].0 = position;
                self.entries[entity as usize] = Some(GridEntry { position, index });
                return;
            }
            members.swap_remove(index as usize);
            if let Some(&(position, moved)) = members.get(index as usize) {
                self.entries[moved as usize] = Some(GridEntry { position, index });
            } else if members.is_empty() {
                self.spare.extend(self.cells.remove(&key(cell)));
            }
        }
        if let Some((position, cell)) = new {
            let members = self.cells.entry(key(cell)).or_insert_with(|| self.spare.pop().unwrap_or_default());
            self.entries[entity as usize] = Some(GridEntry { position, index: members.len() as u32 });
            members.push((position, entity));
            let [low, high] = self.bounds.get_or_insert([cell; 2]);
            for axis in 0..3 {
                low[axis] = low[axis].min(cell[axis]);
                high[axis] = high[axis].max(cell[axis]);
            }
        }
    }

    /// Calls `each` with every entity within `radius`, which the grid fits, and its squared distance.
    #[inline(always)]
    pub fn for_each_within(&self, centre: Position, radius: f32, mut each: impl FnMut(u32, f32)) {
        let Some([low, high]) = self.bounds else { return };
        let from = self.cell(centre.map(|value| value - radius));
        let to = self.cell(centre.map(|value| value + radius));
        let span = |axis: usize| from[axis].max(low[axis])..to[axis].min(high[axis]) + 1;
        for x in span(0) {
            for y in span(1) {
                for &(position, entity) in span(2).filter_map(|z| self.cells.get(&key([x, y, z]))).flatten() {
                    let squared = distance_squared(centre, position);
                    if squared <= radius * radius {
                        each(entity, squared);
                    }
                }
            }
        }
    }
}
