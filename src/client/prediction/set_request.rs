//! What the server has been told of the predicted set, so that it keeps those entities together in a split tick.

use crate::protocol::control::SetRequest;

#[derive(Clone, Copy)]
struct Requested {
    entity: u32,
    /// The serial of the first request of those that have all named it.
    since: u64,
}

#[derive(Default)]
pub struct SetRequests {
    serial: u64,
    /// Both rise.
    sent: Vec<Requested>,
    wanted: Vec<u32>,
    is_due: bool,
    spare: Vec<Requested>,
}

impl SetRequests {
    pub fn want(&mut self, entities: impl Iterator<Item = u32>) {
        self.wanted.clear();
        self.wanted.extend(entities);
        self.wanted.sort_unstable();
        self.wanted.dedup();
        self.is_due = !self.sent.iter().map(|it| &it.entity).eq(&self.wanted);
    }

    pub fn wants_any(&self) -> bool {
        !self.wanted.is_empty()
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.is_due
    }

    pub fn take(&mut self) -> SetRequest<'_> {
        self.serial += 1;
        self.is_due = false;
        let mut next = std::mem::take(&mut self.spare);
        next.clear();
        for &entity in &self.wanted {
            next.push(self.find(entity).unwrap_or(Requested { entity, since: self.serial }));
        }
        self.spare = std::mem::replace(&mut self.sent, next);
        SetRequest { serial: self.serial as u16, entities: self.wanted.as_slice().into() }
    }

    fn find(&self, entity: u32) -> Option<Requested> {
        self.sent.binary_search_by_key(&entity, |it| it.entity).ok().map(|index| self.sent[index])
    }

    /// Whether the request with this serial named the entity.
    pub fn covers(&self, serial: u16, entity: u32) -> bool {
        let age = u64::from((self.serial as u16).wrapping_sub(serial));
        self.find(entity).is_some_and(|requested| requested.since + age <= self.serial)
    }
}
