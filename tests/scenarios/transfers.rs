//! Large transfers, each case in both directions.

use crate::game::*;
use crate::net::*;
use snapwire::TransferState::{Cancelled, Done, Progress};
use snapwire::*;

const LIMIT: usize = 200_000;

struct Pair {
    net: Net,
    id: ClientId,
    downward: bool,
}

impl Pair {
    fn both() -> [Self; 2] {
        [true, false].map(|downward| {
            let mut net = Net::new(|config| config.max_transfer = LIMIT as u32);
            let id = net.join_with(rough(0.2), |config| config.max_transfer = LIMIT as u32);
            Self { net, id, downward }
        })
    }

    fn start(&mut self, tag: u32, data: &[u8]) -> Result<()> {
        match self.downward {
            true => self.net.server.transfer(self.id, tag, data),
            false => self.net.players[0].client.transfer(tag, data),
        }
    }

    fn cancel(&mut self, tag: u32, by_sender: bool) -> Result<()> {
        match self.downward == by_sender {
            true => self.net.server.cancel_transfer(self.id, tag, by_sender),
            false => self.net.players[0].client.cancel_transfer(tag, by_sender),
        }
    }

    /// What the sender or the receiver has been told of `tag`.
    fn news(&self, tag: u32, outgoing: bool) -> Vec<(Transfer, &[u8])> {
        let server = self.net.events.iter().filter_map(|(event, data)| match event {
            ServerEvent::Transfer(_, transfer) => Some((*transfer, &data[..])),
            _ => None,
        });
        let client = self.net.players[0].events.iter().filter_map(|(event, data)| match event {
            ClientEvent::Transfer(transfer) => Some((*transfer, &data[..])),
            _ => None,
        });
        server.chain(client).filter(|(news, _)| (news.tag, news.outgoing) == (tag, outgoing)).collect()
    }

    /// Runs until both sides have heard, once and last, that `tag` ended so, and the receiver has `content`.
    #[track_caller]
    fn assert_ends(&mut self, tag: u32, state: TransferState, content: &[u8]) {
        let ends =
            |pair: &Self, side| pair.news(tag, side).iter().filter(|news| news.0.state != Progress).count();
        let limit = self.net.now + 60 * SECOND;
        while ends(self, true) == 0 || ends(self, false) == 0 {
            assert!(self.net.now < limit, "unfinished: {:?}", self.news(tag, true).last());
            self.net.ticks(10);
        }
        self.net.ticks(20);
        for side in [true, false] {
            assert_eq!((ends(self, side), self.news(tag, side).last().unwrap().0.state), (1, state));
        }
        assert!(self.news(tag, false).last().unwrap().1 == content);
    }
}

#[test]
fn a_transfer_arrives_whole_under_loss_with_rising_progress() {
    for mut pair in Pair::both() {
        let data = Dice(1).bytes(LIMIT);
        pair.start(1, &data).unwrap();
        assert_eq!(pair.start(1, b"again").unwrap_err().kind(), ErrorKind::State);
        pair.assert_ends(1, Done, &data);
        for side in [true, false] {
            let done: Vec<_> = pair.news(1, side).iter().map(|(news, _)| news.done as usize).collect();
            assert!(done.len() > 5 && done.is_sorted() && done.last() == Some(&LIMIT), "{done:?}");
            assert!(pair.news(1, side).iter().all(|(news, _)| news.total as usize == LIMIT));
        }
    }
}

#[test]
fn either_side_can_cancel_and_the_next_transfer_still_arrives() {
    for by_sender in [true, false] {
        for mut pair in Pair::both() {
            pair.start(1, &vec![1; LIMIT]).unwrap();
            pair.start(2, &[2; 5000]).unwrap();
            while pair.news(1, false).len() < 3 {
                assert!(pair.net.now < 60 * SECOND);
                pair.net.tick();
            }
            pair.cancel(1, by_sender).unwrap();
            assert_eq!(pair.cancel(1, by_sender).unwrap_err().kind(), ErrorKind::NotFound);
            pair.assert_ends(1, Cancelled, &[]);
            pair.assert_ends(2, Done, &[2; 5000]);
        }
    }
}

#[test]
fn a_transfer_over_the_receivers_limit_is_cancelled_and_an_empty_one_is_done() {
    for mut pair in Pair::both() {
        pair.start(1, &vec![1; LIMIT + 1]).unwrap();
        pair.start(2, &[]).unwrap();
        pair.assert_ends(1, Cancelled, &[]);
        pair.assert_ends(2, Done, &[]);
        assert_eq!(pair.net.farewells(), []);
    }
}

#[test]
fn a_small_transfer_that_the_receiver_refuses_is_not_reported_done() {
    for (seed, length) in (0..40).zip([1, 3000].into_iter().cycle()) {
        let mut net = Net::new(|config| config.max_transfer = 0);
        let id = net.join_with(Conditions { seed, ..rough(0.2) }, |config| config.max_transfer = 0);
        let mut pair = Pair { net, id, downward: seed < 20 };
        pair.start(1, &vec![1; length]).unwrap();
        pair.assert_ends(1, Cancelled, &[]);
    }
}
