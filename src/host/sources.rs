//! Which local address each peer asked, so that a socket bound to all of them answers from that one.

use std::collections::HashMap;

use super::batch::Local;
use crate::link::{Address, kind};

/// Peers in one generation of a table: more than a server has sessions, and as many as fit 32,768 buckets. That
/// keeps the four generations under 8 MiB together.
const GENERATION: usize = 28672;
const _: () = assert!(GENERATION > crate::protocol::MAX_CLIENTS as usize * 3 / 2);

/// Keeps at least the last [`GENERATION`] peers that were used, and at most twice as many.
#[derive(Default)]
struct RecentPeers {
    young: HashMap<Address, Option<Local>>,
    old: HashMap<Address, Option<Local>>,
}

impl RecentPeers {
    fn find(&mut self, peer: Address) -> Option<&mut Option<Local>> {
        if !self.young.contains_key(&peer) {
            let local = *self.old.get(&peer)?;
            self.add(peer, local);
        }
        self.young.get_mut(&peer)
    }

    fn add(&mut self, peer: Address, local: Option<Local>) {
        if self.young.len() >= GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(peer, local);
    }
}

/// Anyone can enter `heard`, but only a peer to which the server sends a session's datagram enters `sessions`. That
/// takes a handshake, so spoofed sources cannot push a session out.
#[derive(Default)]
pub struct Sources {
    heard: RecentPeers,
    sessions: RecentPeers,
}

fn is_session(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|&first| kind::is_data(first))
}

impl Sources {
    /// Whether `datagram` would take a stranger's answers to another address than the last one did.
    pub fn would_redirect(&mut self, peer: Address, local: Option<Local>, datagram: &[u8]) -> bool {
        !is_session(datagram) && self.heard.find(peer).is_some_and(|known| *known != local)
    }

    /// Notes that `peer` sent `datagram` to `local`, which is `None` for an IPv6 multicast.
    pub fn note(&mut self, peer: Address, local: Option<Local>, datagram: &[u8]) {
        // A query or a broadcast from a client's port does not move its session.
        if is_session(datagram)
            && let Some(known) = self.sessions.find(peer)
        {
            *known = local;
        } else if let Some(known) = self.heard.find(peer) {
            *known = local;
        } else {
            self.heard.add(peer, local);
        }
    }

    /// The address from which to send `datagram` to `peer`, if one is known.
    pub fn choose(&mut self, peer: Address, datagram: &[u8]) -> Option<Local> {
        if !is_session(datagram) {
            return self.heard.find(peer).or_else(|| self.sessions.find(peer)).and_then(|known| *known);
        }
        if let Some(&mut local) = self.sessions.find(peer) {
            return local;
        }
        let local = *self.heard.find(peer)?;
        self.sessions.add(peer, local);
        local
    }

    /// Leaves the source of what is sent to a stranger to the system again.
    pub fn forget(&mut self, peer: Address) {
        if let Some(known) = self.heard.find(peer) {
            *known = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &[u8] = &[kind::QUERY];

    fn data() -> [u8; 1] {
        [(0..=u8::MAX).find(|&first| kind::is_data(first)).unwrap()]
    }

    fn peer(number: usize) -> Address {
        Address::new(&number.to_le_bytes()).unwrap()
    }

    fn local(last: u8) -> Option<Local> {
        Some(Local { ip: [127, 0, 0, last].into(), scope: 0 })
    }

    #[test]
    fn a_flood_is_bounded_and_leaves_sessions_and_the_latest_strangers() {
        let mut sources = Sources::default();
        sources.note(peer(0), local(2), &data());
        assert_eq!(sources.choose(peer(0), &data()), local(2));
        let last = 5 * GENERATION + 7;
        for number in 1..=last {
            sources.note(peer(number), local(3), &data());
            assert_eq!(sources.choose(peer(number), QUERY), local(3));
        }
        assert_eq!(sources.choose(peer(0), &data()), local(2));
        assert_eq!(sources.choose(peer(last - GENERATION + 1), QUERY), local(3));
        assert_eq!(sources.choose(peer(1), QUERY), None);
        // A map fills seven eighths of its buckets, and has a control byte for each.
        let buckets = sources.heard.young.capacity().max(sources.heard.old.capacity()) * 8 / 7;
        assert!(4 * buckets * (size_of::<(Address, Option<Local>)>() + 1) < 8 << 20);
    }

    #[test]
    fn a_session_follows_only_its_own_datagrams() {
        let mut sources = Sources::default();
        sources.note(peer(0), local(2), &data());
        sources.choose(peer(0), &data());
        sources.note(peer(0), local(3), QUERY);
        assert_eq!(sources.choose(peer(0), QUERY), local(3));
        assert_eq!(sources.choose(peer(0), &data()), local(2));
        sources.note(peer(0), local(4), &data());
        assert_eq!(sources.choose(peer(0), &data()), local(4));
    }
}
