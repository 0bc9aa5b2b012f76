//! The numbers of the reliable channels, and their windows.

/// The engine's channels that keep their order.
pub const ORDERED_CHANNELS: u8 = 8;

/// A reliable channel, as the wire numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel(pub(super) u8);

impl Channel {
    /// The library's own messages.
    pub const CONTROL: Self = Self(0);
    pub const UNORDERED: Self = Self(1 + ORDERED_CHANNELS);
    pub const TRANSFERS: Self = Self(2 + ORDERED_CHANNELS);
    pub const COUNT: usize = 3 + ORDERED_CHANNELS as usize;

    /// The engine's ordered channel with this number, which is below [`ORDERED_CHANNELS`].
    pub fn ordered(number: u8) -> Self {
        Self(1 + number)
    }

    /// The engine's number for it, if it is one of its ordered channels.
    pub fn ordered_number(self) -> Option<u8> {
        self.0.checked_sub(1).filter(|&number| number < ORDERED_CHANNELS)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The bytes that a sender may be ahead of what the engine has taken, and the segments that it may have in flight.
    pub fn window(self) -> SendWindow {
        match self {
            Self::TRANSFERS => SendWindow { bytes: 2 << 20, segments: 1024 },
            _ => SendWindow { bytes: 256 << 10, segments: 512 },
        }
    }
}

#[derive(Clone, Copy)]
pub struct SendWindow {
    pub bytes: u64,
    pub segments: usize,
}

/// A set of channels.
#[derive(Clone, Copy, Default)]
pub struct ChannelSet(u16);

impl ChannelSet {
    #[inline]
    pub fn set(&mut self, channel: Channel, is_member: bool) {
        self.0 = self.0 & !(1 << channel.0) | u16::from(is_member) << channel.0;
    }

    #[inline]
    pub fn without(mut self, channel: Channel) -> Self {
        self.set(channel, false);
        self
    }

    #[inline]
    pub fn contains(self, channel: Channel) -> bool {
        self.0 & 1 << channel.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Channel> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| Channel(self.0.trailing_zeros() as u8))?;
            self.set(lowest, false);
            Some(lowest)
        })
    }
}
