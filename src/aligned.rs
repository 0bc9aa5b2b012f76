//! Bytes that an engine may cast to any of its structs.

const ALIGNMENT: usize = 64;
/// A buffer that a large transfer has grown past this is freed when cleared.
const KEPT: usize = 2 << 20;

/// A reusable buffer, aligned to 64 bytes and followed by a zero.
#[derive(Debug, Default)]
pub struct AlignedBytes {
    buffer: Vec<u8>,
    length: usize,
}

impl AlignedBytes {
    fn start(&self) -> usize {
        self.buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT
    }

    /// Makes it `length` zeros.
    pub fn zeroed(&mut self, length: usize) -> &mut [u8] {
        if self.buffer.len() < length + ALIGNMENT {
            self.buffer.resize(length + ALIGNMENT, 0);
        }
        self.length = length;
        let start = self.start();
        self.buffer[start..=start + length].fill(0);
        self.get_mut()
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.length > KEPT {
            self.buffer = Vec::new();
        }
        if self.length != 0 || self.buffer.is_empty() {
            self.zeroed(0);
        }
    }

    pub fn set(&mut self, bytes: &[u8]) {
        self.zeroed(bytes.len()).copy_from_slice(bytes);
    }

    pub fn get(&self) -> &[u8] {
        self.buffer.get(self.start()..).map_or(&[], |bytes| &bytes[..self.length])
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        let start = self.start();
        let length = self.length;
        self.buffer.get_mut(start..).map_or(&mut [], |bytes| &mut bytes[..length])
    }
}
