//! The trie itself: leaves split when they are full, and merge when they thin out.

use super::Position;
use super::bucket::{Bucket, CAPACITY};
use super::region::{Bounds, Cut, Key, Region};
use super::slab::Slab;
use crate::entity_map::{EntityIndex, Index, NO_INDEX};

/// Two leaves merge when they hold no more than this. The gap to a full one keeps them from splitting again soon.
const MERGE_AT: usize = CAPACITY / 2;

#[derive(Clone, Copy)]
enum Content {
    /// The children lie on either side of the cut, which halves the node's region.
    Branch { cut: Cut, children: [u32; 2] },
    /// The bucket is never empty.
    Leaf { bucket: u32 },
}

/// What a search reads comes first, to share a cache line.
#[repr(C, align(64))]
struct Node {
    bounds: Bounds,
    content: Content,
    parent: Option<u32>,
    /// Holds every key below the node.
    region: Region,
}

impl Node {
    fn set_region(&mut self, region: Region) {
        self.region = region;
        self.bounds = region.bounds();
    }
}

struct Leaf {
    bucket: Bucket,
    node: u32,
}

#[derive(Default)]
pub struct Space {
    root: Option<u32>,
    nodes: Slab<Node>,
    leaves: Slab<Leaf>,
    /// For each entity with a position, `CAPACITY * bucket + slot`.
    places: EntityIndex,
}

impl Space {
    /// The bucket and slot of an entity.
    #[inline(always)]
    fn locate(&self, entity: u32) -> Option<(u32, usize)> {
        let place = self.places.get(entity);
        (place != NO_INDEX).then_some((place / CAPACITY as u32, place as usize % CAPACITY))
    }

    #[inline]
    pub fn position(&self, entity: u32) -> Option<Position> {
        self.locate(entity).map(|(bucket, slot)| self.leaves[bucket].bucket.position(slot))
    }

    /// Sets a finite position, and tells whether the entity had one.
    #[inline(always)]
    pub fn set(&mut self, entity: u32, position: Position) -> bool {
        if let Some((bucket, slot)) = self.locate(entity) {
            let leaf = &mut self.leaves[bucket];
            if self.nodes[leaf.node].bounds.surrounds(position) || leaf.bucket.position(slot) == position {
                leaf.bucket.set_position(slot, position);
                return true;
            }
        }
        self.relocate(entity, position)
    }

    #[inline(never)]
    fn relocate(&mut self, entity: u32, position: Position) -> bool {
        let had_position = self.remove(entity);
        let bucket = self.make_room(Key::new(entity, position));
        self.push(bucket, entity, position);
        had_position
    }

    /// Gives a bucket with a free slot, whose region holds `key`.
    fn make_room(&mut self, key: Key) -> u32 {
        let Some(mut index) = self.root else {
            let (node, bucket) = self.new_leaf(key);
            self.root = Some(node);
            return bucket;
        };
        loop {
            let node = &mut self.nodes[index];
            match node.content {
                Content::Leaf { bucket } if self.leaves[bucket].bucket.len() == CAPACITY => {
                    index = self.split(index, bucket);
                }
                Content::Leaf { bucket } => {
                    if !node.region.contains(key) {
                        node.set_region(node.region.with(key));
                    }
                    return bucket;
                }
                Content::Branch { cut, children } if node.region.contains(key) => {
                    index = children[cut.side(key)]
                }
                Content::Branch { .. } => {
                    let region = node.region.with(key);
                    let (leaf, bucket) = self.new_leaf(key);
                    self.fork(index, leaf, key, region);
                    return bucket;
                }
            }
        }
    }

    /// Gives the node and its bucket.
    fn new_leaf(&mut self, key: Key) -> (u32, u32) {
        let bucket = self.leaves.insert(Leaf { bucket: Bucket::EMPTY, node: 0 });
        let node = self.new_node(Content::Leaf { bucket }, Region::around(key, std::iter::empty()));
        self.leaves[bucket].node = node;
        (node, bucket)
    }

    fn new_node(&mut self, content: Content, region: Region) -> u32 {
        self.nodes.insert(Node { bounds: region.bounds(), content, parent: None, region })
    }

    /// Puts a branch over `region` in the place of `old`, with `old` and `new`, which holds `key`, as its children.
    fn fork(&mut self, old: u32, new: u32, key: Key, region: Region) -> u32 {
        let cut = region.cut().expect("the two sides have different keys");
        let mut children = [old; 2];
        children[cut.side(key)] = new;
        let branch = self.new_node(Content::Branch { cut, children }, region);
        self.replace(old, branch);
        self.nodes[old].parent = Some(branch);
        self.nodes[new].parent = Some(branch);
        branch
    }

    /// Hangs `new` where `old` hangs.
    fn replace(&mut self, old: u32, new: u32) {
        let parent = self.nodes[old].parent;
        self.nodes[new].parent = parent;
        match parent.map(|parent| &mut self.nodes[parent].content) {
            Some(Content::Branch { children, .. }) => children[usize::from(children[1] == old)] = new,
            _ => self.root = Some(new),
        }
    }

    fn key(&self, bucket: u32, slot: usize) -> Key {
        let bucket = &self.leaves[bucket].bucket;
        Key::new(bucket.entity(slot), bucket.position(slot))
    }

    /// Halves a full leaf where its entities first differ, and gives the branch that takes its place.
    fn split(&mut self, node: u32, bucket: u32) -> u32 {
        let keys: [Key; CAPACITY] = std::array::from_fn(|slot| self.key(bucket, slot));
        let region = Region::around(keys[0], keys.into_iter());
        let cut = region.cut().expect("keys are unique");
        let (new_node, new_bucket) = self.new_leaf(keys[0]);
        // Downwards, so that no slot is refilled before its turn.
        for slot in (0..CAPACITY).rev().filter(|&slot| cut.side(keys[slot]) == cut.side(keys[0])) {
            self.transfer(bucket, slot, new_bucket);
        }
        for (node, bucket) in [(node, bucket), (new_node, new_bucket)] {
            let member = self.key(bucket, 0);
            let half =
                Region::around(member, keys.into_iter().filter(|&key| cut.side(key) == cut.side(member)));
            self.nodes[node].set_region(half);
        }
        self.fork(node, new_node, keys[0], region)
    }

    fn push(&mut self, bucket: u32, entity: u32, position: Position) {
        let slot = self.leaves[bucket].bucket.push(entity, position);
        self.places.set(entity, CAPACITY as u32 * bucket + slot as u32);
    }

    fn vacate(&mut self, bucket: u32, slot: usize) {
        if let Some(moved) = self.leaves[bucket].bucket.swap_remove(slot) {
            self.places.set(moved, CAPACITY as u32 * bucket + slot as u32);
        }
    }

    fn transfer(&mut self, from: u32, slot: usize, to: u32) {
        let source = &self.leaves[from].bucket;
        self.push(to, source.entity(slot), source.position(slot));
        self.vacate(from, slot);
    }

    /// Tells whether the entity had a position.
    pub fn remove(&mut self, entity: u32) -> bool {
        let Some((bucket, slot)) = self.locate(entity) else { return false };
        self.vacate(bucket, slot);
        self.places.set(entity, NO_INDEX);
        let mut thinned = Some(bucket);
        while let Some(bucket) = thinned {
            thinned = self.merge(bucket);
        }
        true
    }

    /// Gives a leaf's entities and its parent's place to its sibling, if they are few enough. Gives the sibling's
    /// bucket if so, since that may now merge in turn.
    fn merge(&mut self, bucket: u32) -> Option<u32> {
        let node = self.leaves[bucket].node;
        let count = self.leaves[bucket].bucket.len();
        let Some(parent) = self.nodes[node].parent else {
            if count == 0 {
                self.root = None;
                self.nodes.free(node);
                self.leaves.free(bucket);
            }
            return None;
        };
        let Content::Branch { children, .. } = self.nodes[parent].content else {
            unreachable!("a parent is a branch")
        };
        let sibling = children[usize::from(children[0] == node)];
        let heir = match self.nodes[sibling].content {
            Content::Leaf { bucket } => Some(bucket),
            Content::Branch { .. } => None,
        };
        if count > 0 {
            let heir = heir.filter(|&heir| count + self.leaves[heir].bucket.len() <= MERGE_AT)?;
            for slot in (0..count).rev() {
                self.transfer(bucket, slot, heir);
            }
            let region = self.nodes[parent].region;
            self.nodes[sibling].set_region(region);
        }
        self.replace(parent, sibling);
        self.nodes.free(parent);
        self.nodes.free(node);
        self.leaves.free(bucket);
        heir
    }

    /// Calls `each` with every bucket that may have an entity within `radius` of `centre`. `pending` is working memory.
    #[inline(always)]
    pub fn for_each_near(
        &self,
        centre: Position,
        radius: f32,
        pending: &mut Vec<u32>,
        mut each: impl FnMut(&Bucket),
    ) {
        let mut next = self.root;
        while let Some(index) = next {
            crate::visibility::work::count(1);
            let node = &self.nodes[index];
            if node.bounds.touches(centre, radius) {
                match node.content {
                    Content::Branch { children, .. } => {
                        pending.push(children[1]);
                        next = Some(children[0]);
                        continue;
                    }
                    Content::Leaf { bucket } => each(&self.leaves[bucket].bucket),
                }
            }
            next = pending.pop();
        }
    }
}
