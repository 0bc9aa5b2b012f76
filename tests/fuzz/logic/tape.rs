//! An input read as a series of choices. Past its end every byte is zero.

pub struct Tape<'a>(pub &'a [u8]);

impl<'a> Tape<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Up to `length` bytes.
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(length.min(self.0.len()));
        taken
    }

    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        let (mut array, taken) = ([0; N], self.take(N));
        array[..taken.len()].copy_from_slice(taken);
        array
    }

    pub fn byte(&mut self) -> u8 {
        self.array::<1>()[0]
    }

    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.byte()) % limit
    }

    pub fn offset(&mut self) -> usize {
        u16::from_le_bytes(self.array()).into()
    }

    pub fn flag(&mut self) -> bool {
        self.byte() & 1 != 0
    }

    pub fn rarely(&mut self) -> bool {
        self.byte() >= 240
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly small; otherwise next to a power of two of either sign, or anything.
    pub fn i64(&mut self) -> i64 {
        match self.byte() {
            small @ 0..160 => i64::from(small % 8),
            160..192 => i64::from(self.byte()) * 1000,
            192..224 => (1i64 << self.below(64)).wrapping_add(self.pick(&[0, -1, 1])),
            224..240 => (-1i64 << self.below(64)).wrapping_add(self.pick(&[0, -1, 1])),
            _ => i64::from_le_bytes(self.array()),
        }
    }

    pub fn u32(&mut self) -> u32 {
        self.i64() as u32
    }

    pub fn f64(&mut self) -> f64 {
        const LARGEST: f64 = f32::MAX as f64;
        match self.byte() {
            small @ 0..128 => f64::from(small % 16) / 8.0,
            128..192 => self.i64() as f64,
            192..208 => self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN, -0.0]),
            208..224 => self.pick(&[LARGEST, -LARGEST, 1e-45, 1e-38, 1e-12, 1e12, 1e-3, 1e3, 1e19]),
            224..240 => f32::from_le_bytes(self.array()).into(),
            _ => f64::from_le_bytes(self.array()),
        }
    }

    pub fn f32(&mut self) -> f32 {
        self.f64() as f32
    }

    pub fn point(&mut self) -> [f32; 3] {
        [self.f32(), self.f32(), self.f32()]
    }

    /// Overwrites a few bytes of `target`.
    pub fn patch(&mut self, target: &mut [u8]) {
        let at = self.offset() % target.len().max(1);
        let length = 1 + self.below(8);
        target[at..].iter_mut().zip(self.take(length)).for_each(|(place, &byte)| *place = byte);
    }

    /// Does so a few times, or not at all.
    pub fn patches(&mut self, target: &mut [u8]) {
        (0..self.below(8)).for_each(|_| self.patch(target));
    }
}
