//! The client's end of the channel: sequence numbers, fragments, checksums and scrambling.

use super::message::MAX_MESSAGE;
use crate::error::{Result, ensure, error};
use crate::link::{Address, Outbox};

/// The original's size. A shorter fragment ends a message, so both ends must agree on it.
const FRAGMENT: usize = 1300;
/// Set in a fragment's sequence number.
const FRAGMENT_BIT: u32 = 1 << 31;

/// Scrambles or unscrambles a legacy message from `start` on.
pub fn scramble(message: &mut [u8], start: usize, key: i32, text: &str) {
    let mut key = key as u8;
    let mut characters = text.bytes().cycle();
    for (offset, byte) in message.iter_mut().enumerate().skip(start) {
        key ^= characters.next().unwrap_or(0) << (offset & 1);
        *byte ^= key;
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk().ok_or_else(|| error!(Format, "its header is cut"))?;
    *bytes = rest;
    Ok(*head)
}

/// The message whose fragments are arriving.
#[derive(Default)]
struct PartialMessage {
    sequence: u32,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Netchan {
    pub challenge: i32,
    pub qport: u16,
    pub checksums: bool,
    /// The newest message that could be read. The caller moves it, so that junk cannot shut out the server.
    pub received: i32,
    sent: u32,
    partial: PartialMessage,
}

impl Netchan {
    fn checksum(&self, sequence: u32) -> [u8; 4] {
        let challenge = self.challenge as u32;
        (challenge ^ (sequence & !FRAGMENT_BIT).wrapping_mul(challenge)).to_le_bytes()
    }

    /// Whether a server's datagram has the right checksum, which in legacy mode is one chance in 2^32.
    pub fn has_checksum(&self, mut datagram: &[u8]) -> bool {
        take(&mut datagram).is_ok_and(|head| datagram.starts_with(&self.checksum(u32::from_le_bytes(head))))
    }

    pub fn send(&mut self, message: &[u8], to: Address, outbox: &mut Outbox) {
        self.sent = (self.sent + 1) & !FRAGMENT_BIT;
        let cut = message.len() >= FRAGMENT;
        let checksum = self.checksum(self.sent);
        let sequence = if cut { self.sent | FRAGMENT_BIT } else { self.sent };
        for offset in (0..=message.len()).step_by(FRAGMENT) {
            let piece = &message[offset..message.len().min(offset + FRAGMENT)];
            let place = (offset as u32 | (piece.len() as u32) << 16).to_le_bytes();
            let checksum: &[u8] = if self.checksums { &checksum } else { &[] };
            let place: &[u8] = if cut { &place } else { &[] };
            outbox.push(to, &[&sequence.to_le_bytes(), &self.qport.to_le_bytes(), checksum, place, piece]);
        }
    }

    /// Gives the message that a datagram completes, with its number.
    pub fn receive(&mut self, mut datagram: &[u8]) -> Result<Option<(i32, Vec<u8>)>> {
        let head = u32::from_le_bytes(take(&mut datagram)?);
        let sequence = head & !FRAGMENT_BIT;
        ensure!(
            !self.checksums || take(&mut datagram)? == self.checksum(sequence),
            Format,
            "its checksum is wrong"
        );
        ensure!(sequence as i32 > self.received, Format, "it is late or a repeat");
        if head == sequence {
            ensure!(datagram.len() <= MAX_MESSAGE, Format, "its message is too long");
            return Ok(Some((sequence as i32, datagram.into())));
        }
        let place = u32::from_le_bytes(take(&mut datagram)?) as usize;
        let offset = place & 0xffff;
        let length = place >> 16;
        let partial = &mut self.partial;
        ensure!(
            length == datagram.len() && length <= FRAGMENT && offset + length <= MAX_MESSAGE,
            Format,
            "its fragment has a wrong length"
        );
        if partial.sequence != sequence && offset == 0 {
            partial.sequence = sequence;
            partial.bytes.clear();
        }
        ensure!(
            partial.sequence == sequence && offset == partial.bytes.len(),
            Format,
            "its fragment is out of order"
        );
        partial.bytes.extend_from_slice(datagram);
        Ok((length < FRAGMENT).then(|| (sequence as i32, std::mem::take(&mut partial.bytes))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn channel(checksums: bool) -> Netchan {
        Netchan { challenge: -77, qport: 0x1234, checksums, sent: 4, ..Netchan::default() }
    }

    /// As a server would send it, which is without the qport.
    fn datagrams(checksums: bool, message: &[u8]) -> Vec<Vec<u8>> {
        let mut outbox = Outbox::default();
        channel(checksums).send(message, Address::default(), &mut outbox);
        assert!(outbox.waiting().all(|(_, datagram)| datagram[4..6] == [0x34, 0x12]));
        outbox.waiting().map(|(_, datagram)| [&datagram[..4], &datagram[6..]].concat()).collect()
    }

    #[test]
    fn messages_of_every_size_arrive_in_both_modes() {
        for (length, count) in [(1, 1), (1299, 1), (1300, 2), (1301, 2), (2600, 3), (MAX_MESSAGE, 13)] {
            for checksums in [false, true] {
                let message: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
                let sent = datagrams(checksums, &message);
                let mut channel = channel(checksums);
                assert_eq!((sent.len(), channel.has_checksum(&sent[0])), (count, checksums));
                let got: Vec<_> = sent.iter().filter_map(|piece| channel.receive(piece).unwrap()).collect();
                assert_eq!(got, [(5, message)]);
            }
        }
    }

    #[test]
    fn stray_fragments_do_not_spoil_a_message() {
        let sent = datagrams(true, &[7; 3000]);
        let mut channel = channel(true);
        let taken = [1, 0, 0, 2, 1, 1].map(|index| channel.receive(&sent[index]).is_ok());
        assert_eq!(taken, [false, true, false, false, true, false]);
        assert!(channel.receive(&sent[2][..100]).is_err());
        assert_eq!(channel.receive(&sent[2]).unwrap(), Some((5, vec![7; 3000])));
    }

    #[test]
    fn old_forged_and_endless_messages_are_refused() {
        let sent = datagrams(true, b"x").remove(0);
        assert!(Netchan { received: 4, ..channel(true) }.receive(&sent).is_ok());
        assert!(Netchan { received: 5, ..channel(true) }.receive(&sent).is_err());
        assert!(Netchan { challenge: 1, ..channel(true) }.receive(&sent).is_err());
        let sent = datagrams(false, &[0; MAX_MESSAGE + 1]);
        let mut channel = channel(false);
        assert_eq!(sent.iter().position(|piece| channel.receive(piece).is_err()), Some(12));
    }

    #[test]
    fn scrambling_doubles_the_characters_at_odd_offsets() {
        let mut message = [0; 4];
        scramble(&mut message, 1, 0x101, "AB");
        assert_eq!(message, [0, 0x83, 0xc1, 0x43]);
    }
}
