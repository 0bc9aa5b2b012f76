//! Byte storage that steady traffic reuses, so that it allocates nothing.

/// A queue that has held more than this gives its memory back once it is empty.
const KEPT_CAPACITY: usize = 64 << 10;

/// Small buffers for reuse.
#[derive(Default)]
pub struct Spares(Vec<Vec<u8>>);

impl Spares {
    const MOST: usize = 256;
    const USUAL: usize = 256;
    const LARGEST: usize = 2048;

    pub fn filled(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut buffer = self.0.pop().unwrap_or_else(|| Vec::with_capacity(Self::USUAL));
        buffer.clear();
        buffer.extend_from_slice(bytes);
        buffer
    }

    pub fn recycle(&mut self, buffer: Vec<u8>) {
        if (1..=Self::LARGEST).contains(&buffer.capacity()) && self.0.len() < Self::MOST {
            self.0.push(buffer);
        }
    }
}

/// Bytes that leave at the front and join at the back, and are always one slice.
#[derive(Default)]
pub struct ByteQueue {
    bytes: Vec<u8>,
    front: usize,
}

impl ByteQueue {
    #[inline]
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[self.front..]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() - self.front
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // Moving what is left only once it is the smaller part keeps the cost per byte constant.
        if self.front > self.len() {
            self.bytes.drain(..self.front);
            self.front = 0;
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// Moves the first bytes to the back.
    pub fn rotate(&mut self, count: usize) {
        self.bytes[self.front..].rotate_left(count);
    }

    pub fn pop(&mut self, count: usize) {
        self.front += count;
        if self.len() == 0 {
            self.front = 0;
            self.bytes.clear();
            self.bytes.shrink_to(KEPT_CAPACITY);
        }
    }
}
