//! An engine's message: how it travels, and the envelope around it.

use super::bytes::{Reader, number_bytes};
use crate::error::{Malformed, Parsed, Result, ensure};
use crate::link::{Channel, Link, MAX_MESSAGE_HEAD, ORDERED_CHANNELS};
use crate::time::Micros;

/// The number of ordered message channels in each direction.
pub const CHANNELS: u8 = ORDERED_CHANNELS;

/// How a message travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Once, and in order within its channel.
    #[default]
    Reliable,
    /// In one datagram, which may be lost.
    Unreliable,
    /// Repeated for up to half a second until acked, and delivered at most once.
    Repeated,
    /// Once, as soon as it is whole, whatever was sent before it.
    Unordered,
}

impl Delivery {
    pub(crate) fn is_reliable(self) -> bool {
        matches!(self, Self::Reliable | Self::Unordered)
    }
}

/// All the choices for sending a message. The default is reliable, on channel 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SendOptions {
    /// How it travels.
    pub delivery: Delivery,
    /// For [`Delivery::Reliable`]: 0 to 7. No channel waits for another.
    pub channel: u8,
    /// From a server: the client gets it when its view time reaches the next commit.
    pub timed: bool,
    /// From a server: a client whose queue is full is skipped and reported, where otherwise the call would fail.
    pub skip_full: bool,
}

impl From<Delivery> for SendOptions {
    fn from(delivery: Delivery) -> Self {
        Self { delivery, ..Self::default() }
    }
}

impl SendOptions {
    /// The link's channel, or none for an unreliable message.
    fn route(&self) -> Option<Channel> {
        match self.delivery {
            Delivery::Reliable => Some(Channel::ordered(self.channel)),
            Delivery::Unordered => Some(Channel::UNORDERED),
            Delivery::Unreliable | Delivery::Repeated => None,
        }
    }

    /// Fails if a message of this length can never be sent so.
    pub(crate) fn check(&self, length: usize, max_message: u32, datagram_size: usize) -> Result<()> {
        let channel = self.channel;
        ensure!(
            channel < ORDERED_CHANNELS,
            Argument,
            "channel is {channel}; it must be 0 to {}",
            ORDERED_CHANNELS - 1
        );
        ensure!(
            channel == 0 || self.delivery == Delivery::Reliable,
            Argument,
            "only a reliable message that keeps its order has a channel"
        );
        let (limit, adjective) = match self.delivery.is_reliable() {
            true => (max_message as usize, "a reliable"),
            false => (Link::largest_unreliable(datagram_size) - MAX_MESSAGE_HEAD, "an unreliable"),
        };
        ensure!(length <= limit, Limit, "{adjective} message has at most {limit} bytes, not {length}");
        Ok(())
    }

    /// Fails if the link's queue has no room for it now.
    pub(crate) fn check_room(&self, length: usize, link: &Link) -> Result<()> {
        match self.route() {
            Some(channel) => link.channels().check_room(channel, length + MAX_MESSAGE_HEAD),
            None => link.channels().check_unreliable_room(),
        }
    }

    /// What the receiver will be told.
    pub(crate) fn info(&self) -> MessageInfo {
        MessageInfo::of(self.route())
    }
}

/// How a message came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageInfo {
    /// [`Delivery::Unreliable`] stands for [`Delivery::Repeated`] too.
    pub delivery: Delivery,
    /// Its channel, or 0 if it has none.
    pub channel: u8,
    /// On a server: the client sent it before it knew of the present level.
    pub from_earlier_level: bool,
}

impl MessageInfo {
    pub(crate) fn of(route: Option<Channel>) -> Self {
        let (delivery, channel) = match route.map(Channel::ordered_number) {
            Some(Some(number)) => (Delivery::Reliable, number),
            Some(None) => (Delivery::Unordered, 0),
            None => (Delivery::Unreliable, 0),
        };
        Self { delivery, channel, from_earlier_level: false }
    }

    /// As a recording stores it.
    pub(crate) fn to_number(self) -> u8 {
        match self.delivery {
            Delivery::Reliable => 1 + self.channel,
            Delivery::Unordered => 1 + ORDERED_CHANNELS,
            Delivery::Unreliable | Delivery::Repeated => 0,
        }
    }

    pub(crate) fn from_number(number: u8) -> Self {
        let ordered =
            |channel| if channel < ORDERED_CHANNELS { Channel::ordered(channel) } else { Channel::UNORDERED };
        Self::of(number.checked_sub(1).map(ordered))
    }
}

/// Counts the levels that one client has been told of, modulo 256. A message carries that of the level it was sent in.
pub type LevelTag = u8;

/// A message with its envelope opened.
pub struct Envelope<'a> {
    /// The tick that the message belongs to: the first commit after it was sent. Zero from a client.
    pub tick: u64,
    /// Whether it waits until the client's view reaches that tick.
    pub timed: bool,
    pub data: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// As a recording stores it.
    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let mut reader = Reader(bytes);
        let timing: u64 = reader.number()?;
        Ok(Self { tick: timing >> 1, timed: timing & 1 == 1, data: reader.0 })
    }

    /// As it travels.
    pub fn parse_tagged(bytes: &'a [u8]) -> Parsed<(LevelTag, Self)> {
        let (&level, rest) = bytes.split_first().ok_or(Malformed)?;
        Ok((level, Self::parse(rest)?))
    }

    /// Queues a message that has passed both checks of its options.
    pub fn send(&self, now: Micros, options: SendOptions, level: LevelTag, link: &mut Link) {
        let mut head = [level; MAX_MESSAGE_HEAD];
        let mut length = 1;
        for byte in number_bytes(self.tick << 1 | u64::from(self.timed)) {
            head[length] = byte;
            length += 1;
        }
        let head = &head[..length];
        match options.route() {
            Some(channel) => link.channels_mut().send(channel, head, self.data, self.timed),
            None => {
                link.send_unreliable(now, head, self.data, options.delivery == Delivery::Repeated, self.timed)
            }
        }
    }
}
