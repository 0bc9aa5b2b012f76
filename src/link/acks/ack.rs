//! The acks that one datagram carries.

/// Datagrams before the newest that a header acks.
pub const HEADER_ACK_BITS: u32 = 15;

/// The acks in one datagram.
#[derive(Clone, Copy)]
pub struct Acks<'a> {
    pub newest: u64,
    /// Bit `k` acks `newest - 1 - k`.
    pub bits: u16,
    /// Bit `k` of word `i` acks `newest - 16 - 32i - k`.
    pub older: &'a [u32],
    /// How long the peer had held `newest`, if it says.
    pub delay: Option<crate::time::Micros>,
}
