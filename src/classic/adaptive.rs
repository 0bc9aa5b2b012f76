//! The adaptive Huffman code of the connect packet.

use crate::bits::{BitReader, BitWriter, to_bytes};
use crate::error::{Result, ensure};

const NONE: usize = usize::MAX;
const ESCAPE: usize = 0;

#[derive(Clone, Copy)]
struct HuffmanNode {
    weight: u32,
    parent: usize,
    /// A leaf has none.
    children: [usize; 2],
    byte: u8,
    /// Its index in the list.
    rank: usize,
}

/// Where the tree points at a node.
#[derive(Clone, Copy)]
struct Place {
    /// `NONE` for the root.
    parent: usize,
    side: usize,
}

struct Tree {
    nodes: Vec<HuffmanNode>,
    /// Highest first, so that new nodes enter near the end. The escape is not in it.
    list: Vec<usize>,
    leaves: [usize; 256],
    root: usize,
}

impl Tree {
    fn new() -> Self {
        let escape = HuffmanNode { weight: 0, parent: NONE, children: [NONE; 2], byte: 0, rank: NONE };
        Self { nodes: vec![escape], list: Vec::new(), leaves: [NONE; 256], root: ESCAPE }
    }

    fn place(&self, node: usize) -> Place {
        let parent = self.nodes[node].parent;
        let side = self.nodes.get(parent).map_or(0, |parent| usize::from(parent.children[1] == node));
        Place { parent, side }
    }

    fn hang(&mut self, node: usize, Place { parent, side }: Place) {
        self.nodes[node].parent = parent;
        *self.nodes.get_mut(parent).map_or(&mut self.root, |parent| &mut parent.children[side]) = node;
    }

    fn swap_ranks(&mut self, a: usize, b: usize) {
        let first = self.nodes[a].rank;
        let second = self.nodes[b].rank;
        self.list.swap(first, second);
        self.nodes[a].rank = second;
        self.nodes[b].rank = first;
    }

    fn raise(&mut self, node: usize) {
        let HuffmanNode { weight, rank, parent, .. } = self.nodes[node];
        let run = self.list[..rank].iter().rev().take_while(|&&above| self.nodes[above].weight == weight);
        if let Some(&last) = run.last() {
            if last != parent {
                let last_place = self.place(last);
                let node_place = self.place(node);
                self.hang(node, last_place);
                self.hang(last, node_place);
            }
            self.swap_ranks(node, last);
        }
        self.nodes[node].weight += 1;
        if self.nodes[node].parent != NONE {
            self.raise(self.nodes[node].parent);
            let HuffmanNode { parent, rank, .. } = self.nodes[node];
            if self.list.get(rank + 1) == Some(&parent) {
                self.swap_ranks(node, parent);
            }
        }
    }

    fn update(&mut self, byte: u8) {
        if self.leaves[usize::from(byte)] != NONE {
            return self.raise(self.leaves[usize::from(byte)]);
        }
        let branch = self.nodes.len();
        let leaf = self.nodes.len() + 1;
        let place = self.place(ESCAPE);
        for node in [branch, leaf] {
            self.nodes.push(HuffmanNode {
                weight: 1,
                parent: NONE,
                children: [NONE; 2],
                byte,
                rank: self.list.len(),
            });
            self.list.push(node);
        }
        self.leaves[usize::from(byte)] = leaf;
        self.hang(branch, place);
        self.hang(ESCAPE, Place { parent: branch, side: 0 });
        self.hang(leaf, Place { parent: branch, side: 1 });
        if place.parent != NONE {
            self.raise(place.parent);
        }
    }

    fn write_path(&self, node: usize, writer: &mut BitWriter<'_>) {
        let Place { parent, side } = self.place(node);
        if parent != NONE {
            self.write_path(parent, writer);
            writer.flag(side == 1);
        }
    }
}

/// Codes up to 65,535 bytes, after their length.
pub fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    ensure!(bytes.len() <= u16::MAX.into(), Limit, "the adaptive code takes at most 65,535 bytes");
    Ok(to_bytes(|writer| {
        let mut tree = Tree::new();
        writer.bytes(&(bytes.len() as u16).to_be_bytes());
        for &byte in bytes {
            match tree.leaves[usize::from(byte)] {
                NONE => {
                    tree.write_path(ESCAPE, writer);
                    writer.put(byte.reverse_bits().into(), 8);
                }
                leaf => tree.write_path(leaf, writer),
            }
            tree.update(byte);
        }
        // The original's reader needs a spare byte after a whole one.
        writer.flag(false);
    }))
}

/// Undoes [`compress`].
pub fn decompress(coded: &[u8]) -> Result<Vec<u8>> {
    let mut tree = Tree::new();
    let mut reader = BitReader::new(coded);
    let mut bytes = Vec::new();
    let length = (reader.take(16) as u16).swap_bytes();
    while reader.check().is_ok() && bytes.len() < length.into() {
        let mut node = tree.root;
        while tree.nodes[node].children[0] != NONE {
            node = tree.nodes[node].children[usize::from(reader.flag())];
        }
        let byte = if node == ESCAPE { (reader.take(8) as u8).reverse_bits() } else { tree.nodes[node].byte };
        tree.update(byte);
        bytes.push(byte);
    }
    ensure!(reader.check().is_ok(), Format, "the coded bytes end early");
    Ok(bytes)
}
