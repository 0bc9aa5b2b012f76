//! The visibility data of an id Tech 3 map (`IBSP` versions 46 and 47).

use crate::error::{Result, ensure, error};
use crate::{Map, NOWHERE};

/// The entries of the file's directory.
const LUMPS: usize = 17;
/// Clusters and areas are numbered below this, so that a damaged leaf cannot ask for huge tables.
const MOST_NUMBERED: i32 = 65536;

struct Plane {
    normal: [f32; 3],
    distance: f32,
}

struct BspNode {
    plane: usize,
    /// Front, then back. A negative child `c` is leaf `-1 - c`.
    children: [i32; 2],
}

/// A map's tree and its cluster-to-cluster table.
pub struct Bsp {
    planes: Vec<Plane>,
    nodes: Vec<BspNode>,
    /// Each leaf's cluster and area.
    leaves: Vec<[u32; 2]>,
    rows: Vec<u8>,
    row_bytes: usize,
    cluster_count: usize,
    area_count: usize,
}

/// The clusters and areas that a box touches, each once and in rising order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Touched {
    /// Empty if the box is inside solid.
    pub clusters: Vec<u32>,
    /// Empty if the box touches no leaf that is in an area.
    pub areas: Vec<u32>,
    pending: Vec<i32>,
}

fn integer(record: &[u8], index: usize) -> i32 {
    i32::from_le_bytes(record.as_chunks().0[index])
}

/// The bytes of a lump that holds whole records.
fn lump<'a>(file: &'a [u8], index: usize, name: &str, record: usize) -> Result<&'a [u8]> {
    let [offset, length] =
        [2, 3].map(|field| usize::try_from(integer(file, 2 * index + field)).unwrap_or(usize::MAX));
    let bytes = file.get(offset..).and_then(|rest| rest.get(..length));
    let bytes = bytes
        .ok_or_else(|| error!(Format, "the {name} lump lies outside the file's {} bytes", file.len()))?;
    ensure!(
        length.is_multiple_of(record),
        Format,
        "the {name} lump has {length} bytes, which is no multiple of {record}"
    );
    Ok(bytes)
}

impl Bsp {
    /// Reads a `.bsp` file. An error names the damaged lump.
    pub fn parse(file: &[u8]) -> Result<Self> {
        ensure!(
            file.starts_with(b"IBSP"),
            Format,
            "this is not an id Tech 3 map: it does not start with IBSP"
        );
        ensure!(file.len() >= 8 + 8 * LUMPS, Format, "the map ends within its lump directory");
        ensure!(
            matches!(integer(file, 1), 46 | 47),
            Format,
            "the map has version {}, not 46 or 47",
            integer(file, 1)
        );
        let float = |record: &[u8], index| f32::from_bits(integer(record, index) as u32);
        let plane = |record: &[u8]| Plane {
            normal: [0, 1, 2].map(|axis| float(record, axis)),
            distance: float(record, 3),
        };
        let node = |record: &[u8]| BspNode {
            plane: integer(record, 0) as u32 as usize,
            children: [1, 2].map(|side| integer(record, side)),
        };
        let leaf = |record: &[u8]| {
            let numbers = [0, 1].map(|index| integer(record, index));
            ensure!(
                numbers.iter().all(|&number| number < MOST_NUMBERED),
                Format,
                "the leaves lump names cluster {} and area {}",
                numbers[0],
                numbers[1]
            );
            Ok(numbers.map(|number| u32::try_from(number).unwrap_or(NOWHERE)))
        };
        let leaves: Vec<_> = lump(file, 4, "leaves", 48)?.chunks(48).map(leaf).collect::<Result<_>>()?;
        let count =
            |index: usize| leaves.iter().map(|leaf| leaf[index].wrapping_add(1)).max().unwrap_or(0) as usize;
        let mut bsp = Self {
            planes: lump(file, 2, "planes", 16)?.chunks(16).map(plane).collect(),
            nodes: lump(file, 3, "nodes", 36)?.chunks(36).map(node).collect(),
            rows: Vec::new(),
            row_bytes: 0,
            cluster_count: count(0),
            area_count: count(1),
            leaves,
        };
        bsp.check_tree()?;
        bsp.read_rows(lump(file, 16, "vis", 1)?)?;
        Ok(bsp)
    }

    /// No node has two parents and the root has none, so every walk ends.
    fn check_tree(&self) -> Result<()> {
        ensure!(!self.nodes.is_empty(), Format, "the nodes lump is empty");
        let mut reached = vec![false; self.nodes.len()];
        reached[0] = true;
        for (index, node) in self.nodes.iter().enumerate() {
            ensure!(
                node.plane < self.planes.len(),
                Format,
                "in the nodes lump, node {index} names a plane that the planes lump lacks"
            );
            for child in node.children {
                let sound = match usize::try_from(child) {
                    Ok(child) => {
                        reached.get_mut(child).is_some_and(|reached| !std::mem::replace(reached, true))
                    }
                    Err(_) => (!child as usize) < self.leaves.len(),
                };
                ensure!(
                    sound,
                    Format,
                    "in the nodes lump, node {index} has child {child}, which is missing or has another parent"
                );
            }
        }
        Ok(())
    }

    fn read_rows(&mut self, vis: &[u8]) -> Result<()> {
        if vis.is_empty() {
            return Ok(());
        }
        let (head, rows) =
            vis.split_at_checked(8).ok_or_else(|| error!(Format, "the vis lump ends within its header"))?;
        let [count, row_bytes] = [0, 1].map(|index| integer(head, index) as u32 as usize);
        let covers = count >= self.cluster_count && row_bytes >= self.cluster_count.div_ceil(8);
        ensure!(
            covers,
            Format,
            "the vis lump has {count} rows of {row_bytes} bytes, too few for {} clusters",
            self.cluster_count
        );
        ensure!(
            count.checked_mul(row_bytes).is_some_and(|bytes| bytes <= rows.len()),
            Format,
            "the vis lump is shorter than its {count} rows"
        );
        self.rows = rows[..self.cluster_count * row_bytes].to_vec();
        self.row_bytes = row_bytes;
        Ok(())
    }

    /// The table, for [`ServerCore::set_map`](crate::ServerCore::set_map).
    pub fn map(&self) -> Map<'_> {
        Map {
            cluster_count: self.cluster_count,
            area_count: self.area_count,
            rows: &self.rows,
            row_bytes: self.row_bytes,
        }
    }

    /// The cluster and the area of a point; [`NOWHERE`] inside solid.
    pub fn locate(&self, point: [f32; 3]) -> [u32; 2] {
        let mut at = 0;
        while let Ok(index) = usize::try_from(at) {
            let node = &self.nodes[index];
            let plane = &self.planes[node.plane];
            at = node.children[usize::from(plane.dot(point) < plane.distance)];
        }
        self.leaves[!at as usize]
    }

    /// Finds all that a box touches.
    pub fn touch(&self, min: [f32; 3], max: [f32; 3], touched: &mut Touched) {
        let Touched { clusters, areas, pending } = touched;
        clusters.clear();
        areas.clear();
        pending.push(0);
        while let Some(at) = pending.pop() {
            if let Ok(index) = usize::try_from(at) {
                let node = &self.nodes[index];
                let sides = self.planes[node.plane].sides(min, max);
                pending.extend(
                    node.children.iter().zip(sides).filter(|(_, touches)| *touches).map(|(child, _)| child),
                );
            } else {
                let [cluster, area] = self.leaves[!at as usize];
                clusters.push(cluster);
                areas.push(area);
            }
        }
        for numbers in [clusters, areas] {
            numbers.sort_unstable();
            numbers.dedup();
            numbers.pop_if(|last| *last == NOWHERE);
        }
    }
}

impl Plane {
    fn dot(&self, point: [f32; 3]) -> f32 {
        self.normal[0] * point[0] + self.normal[1] * point[1] + self.normal[2] * point[2]
    }

    /// Whether a box reaches the front, and the back.
    fn sides(&self, min: [f32; 3], max: [f32; 3]) -> [bool; 2] {
        if let Some(axis) = self.normal.iter().position(|&component| component == 1.0) {
            let only_front = min[axis] >= self.distance;
            return [only_front || max[axis] > self.distance, !only_front];
        }
        let corner = |far: bool| {
            std::array::from_fn(|axis| if (self.normal[axis] >= 0.0) == far { max[axis] } else { min[axis] })
        };
        [self.dot(corner(true)) >= self.distance, self.dot(corner(false)) < self.distance]
    }
}
