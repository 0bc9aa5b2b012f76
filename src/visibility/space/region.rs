//! The keys of the trie, and the boxes that their prefixes stand for.

use super::{Position, distance_squared};

/// Steps of a key in one unit of the world. Entities nearer to each other than a step are told apart by number.
const STEPS: f32 = (1 << 20) as f32;
/// Coordinates beyond this many steps share the outermost key.
const MAX_STEPS: u64 = 1 << 62;
/// The key of zero. It lies a third of the way into a box of any size, so that a world that is flat or centred on
/// the origin is not cut along it.
const ORIGIN: u64 = 0x5555_5555_5555_5555;
/// The part of a key that holds the entity's number.
const NUMBER: usize = 3;

/// Three coordinates in steps, and the entity's number, which makes it unique. The trie reads it from the highest bits
/// of the coordinates down, taking the axes in turn, and then reads the number.
#[derive(Clone, Copy)]
pub struct Key([u64; 4]);

impl Key {
    pub fn new(entity: u32, position: Position) -> Self {
        let [x, y, z] = position.map(|value| {
            let steps = (value * STEPS).clamp(-(MAX_STEPS as f32), MAX_STEPS as f32);
            // `floor` is a library call on baseline x86-64.
            let truncated = steps as i64;
            ORIGIN.wrapping_add_signed(truncated - i64::from(truncated as f32 > steps))
        });
        Self([x, y, z, entity.into()])
    }
}

/// One bit of a key.
#[derive(Clone, Copy)]
pub struct Cut {
    part: u8,
    bit: u8,
}

impl Cut {
    /// 0 or 1.
    pub fn side(self, key: Key) -> usize {
        (key.0[usize::from(self.part)] >> self.bit & 1) as usize
    }
}

/// The keys that share a prefix.
#[derive(Clone, Copy)]
pub struct Region {
    member: Key,
    /// The bits of each part that come after the prefix.
    free: [u64; 4],
}

impl Region {
    /// The smallest region that holds `first` and `others`.
    pub fn around(first: Key, others: impl Iterator<Item = Key>) -> Self {
        let mut region = Self { member: first, free: [0; 4] };
        for key in others {
            region.free_differences(key);
        }
        region.free_all_after_cut()
    }

    /// The smallest region that holds this one and `key`.
    pub fn with(mut self, key: Key) -> Self {
        self.free_differences(key);
        self.free_all_after_cut()
    }

    fn free_differences(&mut self, key: Key) {
        for part in 0..4 {
            self.free[part] |= self.member.0[part] ^ key.0[part];
        }
    }

    fn free_all_after_cut(mut self) -> Self {
        let Some(cut) = self.cut() else { return self };
        let from_cut = u64::MAX >> (63 - cut.bit);
        self.free = match cut.part {
            0 => [from_cut, from_cut, from_cut, u64::MAX],
            1 => [from_cut >> 1, from_cut, from_cut, u64::MAX],
            2 => [from_cut >> 1, from_cut >> 1, from_cut, u64::MAX],
            _ => [0, 0, 0, from_cut],
        };
        self
    }

    /// The first bit after the prefix, which halves the region. A region of one key has none.
    pub fn cut(&self) -> Option<Cut> {
        let [x, y, z, number] = self.free;
        let bit = (x | y | z).checked_ilog2().or(number.checked_ilog2())?;
        let part = [x, y, z].iter().position(|free| free >> bit == 1).unwrap_or(NUMBER);
        Some(Cut { part: part as u8, bit: bit as u8 })
    }

    pub fn contains(&self, key: Key) -> bool {
        (0..4).fold(0, |stray, part| stray | (self.member.0[part] ^ key.0[part]) & !self.free[part]) == 0
    }

    pub fn bounds(&self) -> Bounds {
        let units = |key: u64| key.wrapping_sub(ORIGIN) as i64 as f32 / STEPS;
        let mut bounds = Bounds { low: [f32::NEG_INFINITY; 3], high: [f32::INFINITY; 3] };
        for axis in 0..3 {
            let first = self.member.0[axis] & !self.free[axis];
            let last = self.member.0[axis] | self.free[axis];
            if first > ORIGIN - MAX_STEPS {
                bounds.low[axis] = units(first);
            }
            if last < ORIGIN + MAX_STEPS {
                bounds.high[axis] = units(last + 1);
            }
        }
        bounds
    }
}

/// A region's box, rounded to the nearest floats. Rounding keeps order, so every position in the region is in or on
/// the box, and every position strictly inside the box is in the region.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: Position,
    high: Position,
}

impl Bounds {
    #[inline(always)]
    pub fn surrounds(&self, position: Position) -> bool {
        (0..3).all(|axis| self.low[axis] < position[axis] && position[axis] < self.high[axis])
    }

    /// True if any position in the region is within `radius` of `centre`.
    #[inline(always)]
    pub fn touches(&self, centre: Position, radius: f32) -> bool {
        // `f32::clamp` and `max` spend instructions on NaN, which no position is.
        let nearest = |axis: usize| {
            let raised = if centre[axis] > self.low[axis] { centre[axis] } else { self.low[axis] };
            if raised < self.high[axis] { raised } else { self.high[axis] }
        };
        distance_squared(centre, [nearest(0), nearest(1), nearest(2)]) <= radius * radius
    }
}
