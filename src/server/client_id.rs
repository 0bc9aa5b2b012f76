//! The name of a session, as the engine and every part of the server know it.

/// Names one session. It never names another, even after the client has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct ClientId(pub u64);

impl ClientId {
    const INDEX_BITS: u32 = 16;

    /// The id of the server's `serial`th session, which stands at `index` in the connection table.
    pub(super) fn new(serial: u64, index: usize) -> Self {
        Self(serial << Self::INDEX_BITS | index as u64)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as u16 as usize
    }
}
