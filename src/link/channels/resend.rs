//! Numbered items that ride in several datagrams, and their reordering at the far end.

use std::collections::VecDeque;

use crate::link::acks::PacketOutcome;

/// New items offered to one datagram. With the replay window it bounds how far a number can lag.
const MAX_NEW_PER_DATAGRAM: u64 = 256;
const SETTLED: u64 = u64::MAX;

struct Item<T> {
    /// `None` once delivered or abandoned.
    value: Option<T>,
    copies: u8,
    most_copies: u8,
    in_flight: u8,
    /// The datagram with its latest copy.
    sequence: u64,
}

impl<T> Item<T> {
    fn is_lost(&self) -> bool {
        self.value.is_some() && self.in_flight == 0
    }

    fn may_repeat(&self) -> bool {
        self.value.is_some() && self.in_flight > 0 && self.copies < self.most_copies
    }
}

/// The sending end.
pub struct Resend<T> {
    items: VecDeque<Item<T>>,
    /// The number of `items[0]`.
    first: u64,
    /// Items from this number on have never been sent.
    unsent: u64,
    /// How far past `first` the receiver takes items.
    window: u64,
    /// The sequence of a datagram and an item in it, in sending order.
    carried: VecDeque<(u64, u64)>,
}

impl<T> Resend<T> {
    pub fn new(first: u64, window: usize) -> Self {
        Self { items: VecDeque::new(), first, unsent: first, window: window as u64, carried: VecDeque::new() }
    }

    /// Items from the oldest undelivered one on.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn next_number(&self) -> u64 {
        self.first + self.items.len() as u64
    }

    pub fn push(&mut self, value: T, most_copies: u8) {
        self.items.push_back(Item { value: Some(value), copies: 0, most_copies, in_flight: 0, sequence: 0 });
    }

    fn item(&mut self, number: u64) -> Option<&mut Item<T>> {
        self.items.get_mut(usize::try_from(number.checked_sub(self.first)?).ok()?)
    }

    pub fn get(&self, number: u64) -> Option<&T> {
        self.items.get(usize::try_from(number.checked_sub(self.first)?).ok()?)?.value.as_ref()
    }

    /// The oldest undelivered item.
    pub fn front(&self) -> Option<(u64, &T)> {
        Some((self.first, self.get(self.first)?))
    }

    fn sent(&self) -> impl DoubleEndedIterator<Item = (u64, &Item<T>)> {
        let sent = self.items.range(..(self.unsent - self.first) as usize);
        sent.enumerate().map(|(index, item)| (self.first + index as u64, item))
    }

    fn fresh(&self) -> std::ops::Range<u64> {
        self.unsent..self.next_number().min(self.first + self.window).min(self.unsent + MAX_NEW_PER_DATAGRAM)
    }

    /// The lost items, and then the new ones.
    pub fn urgent(&self) -> impl Iterator<Item = &T> {
        let lost = self.sent().filter(|(_, item)| item.is_lost()).map(|(number, _)| number);
        lost.chain(self.fresh()).filter_map(|number| self.get(number))
    }

    /// Whether a new or lost item waits.
    #[inline]
    pub fn has_urgent(&self) -> bool {
        !self.is_empty() && (!self.fresh().is_empty() || self.sent().any(|(_, item)| item.is_lost()))
    }

    /// Whether an item in flight has copies left.
    #[inline]
    pub fn has_repeats(&self) -> bool {
        !self.is_empty() && self.sent().rev().any(|(_, item)| item.may_repeat())
    }

    /// Lists the items with copies left, but for those that the datagram `sequence` has already.
    pub fn repeats(&self, sequence: u64, numbers: &mut Vec<u64>) {
        numbers.clear();
        let repeats = self.sent().filter(|(_, item)| item.may_repeat() && item.sequence != sequence);
        numbers.extend(repeats.map(|(number, _)| number));
    }

    /// Counts a copy that found no room as sent: a copy is not waited for.
    pub fn forgo_copy(&mut self, number: u64) {
        if let Some(item) = self.item(number) {
            item.copies += 1;
        }
    }

    /// Lists what to send: lost, then new, then (if `repeats`) least sent. Send a prefix of the list.
    pub fn candidates(&self, repeats: bool, numbers: &mut Vec<u64>) {
        numbers.clear();
        numbers.extend(self.sent().filter(|(_, item)| item.is_lost()).map(|(number, _)| number));
        numbers.extend(self.fresh());
        if repeats {
            let start = numbers.len();
            numbers.extend(self.sent().filter(|(_, item)| item.may_repeat()).map(|(number, _)| number));
            numbers[start..]
                .sort_unstable_by_key(|&number| (self.items[(number - self.first) as usize].copies, number));
        }
    }

    /// Without a sequence, the datagram's outcome is of no interest.
    pub fn mark_sent(&mut self, number: u64, sequence: Option<u64>) {
        if let Some(item) = self.item(number) {
            item.copies = if item.in_flight == 0 { 1 } else { item.copies + 1 };
            item.in_flight += 1;
            item.sequence = sequence.unwrap_or(0);
            self.unsent = self.unsent.max(number + 1);
            self.carried.extend(sequence.map(|sequence| (sequence, number)));
        }
    }

    /// Stops sending an item and hands it back.
    pub fn retire(&mut self, number: u64) -> Option<T> {
        let value = self.item(number)?.value.take();
        while self.items.front().is_some_and(|item| item.value.is_none()) {
            self.items.pop_front();
            self.first += 1;
        }
        self.unsent = self.unsent.max(self.first);
        value
    }

    /// Passes the items that an acked datagram delivered to `delivered`.
    #[inline]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome, mut delivered: impl FnMut(T)) {
        if self.carried.is_empty() {
            return;
        }
        let mut index = self.carried.partition_point(|&(sequence, _)| sequence < outcome.sequence);
        while let Some(entry) = self.carried.get_mut(index).filter(|entry| entry.0 == outcome.sequence) {
            let number = std::mem::replace(&mut entry.1, SETTLED);
            if !outcome.acked {
                if let Some(item) = self.item(number) {
                    item.in_flight -= 1;
                }
            } else if let Some(value) = self.retire(number) {
                delivered(value);
            }
            index += 1;
        }
        while self.carried.front().is_some_and(|&(_, number)| number == SETTLED) {
            self.carried.pop_front();
        }
    }
}

/// The receiving end: items come out once and in order.
pub struct Reorder<T> {
    next: u64,
    ahead: VecDeque<Option<T>>,
}

impl<T> Reorder<T> {
    pub fn new(first: u64) -> Self {
        Self { next: first, ahead: VecDeque::new() }
    }

    /// The number that comes out next.
    pub fn next_number(&self) -> u64 {
        self.next
    }

    /// Whether a number has not arrived before.
    pub fn is_new(&self, number: u64) -> bool {
        number >= self.next && self.ahead.get((number - self.next) as usize).is_none_or(Option::is_none)
    }

    /// Stores an item whose number is new. The caller bounds how far ahead it lies.
    pub fn insert(&mut self, number: u64, value: T) {
        let index = (number - self.next) as usize;
        if self.ahead.len() <= index {
            self.ahead.resize_with(index + 1, || None);
        }
        self.ahead[index] = Some(value);
    }

    pub fn pop(&mut self) -> Option<T> {
        self.ahead.front()?.as_ref()?;
        self.next += 1;
        self.ahead.pop_front().flatten()
    }
}
