//! Unreliable messages: repeated for a short life or sent once, and delivered at most once.

use std::collections::VecDeque;

use super::resend::Resend;
use super::stream::{FIRST_NUMBER, Spares};
use super::window::{SeenWindow, WINDOW};
use crate::time::Micros;

/// Notices that wait at either end.
pub const MAX_NOTICES: usize = WINDOW as usize;

pub struct Notice {
    pub bytes: Vec<u8>,
    pub expires: Micros,
    pub repeated: bool,
}

pub struct Notices {
    pub outgoing: Resend<Notice>,
    pub seen: SeenWindow,
    pub waiting: VecDeque<Vec<u8>>,
}

impl Notices {
    pub fn new() -> Self {
        Self {
            outgoing: Resend::new(FIRST_NUMBER, MAX_NOTICES),
            seen: SeenWindow::new(FIRST_NUMBER),
            waiting: VecDeque::new(),
        }
    }

    #[inline]
    pub fn expire(&mut self, now: Micros, spares: &mut Spares) {
        while let Some((number, _)) = self.outgoing.front().filter(|(_, notice)| notice.expires <= now) {
            self.outgoing.retire(number).into_iter().for_each(|notice| spares.recycle(notice.bytes));
        }
    }

    /// When the engine does not take them, the oldest give way.
    pub fn receive(&mut self, number: u64, bytes: &[u8], spares: &mut Spares) {
        if self.seen.is_new(number) {
            self.seen.insert(number);
            if self.waiting.len() == MAX_NOTICES {
                self.waiting.pop_front().into_iter().for_each(|oldest| spares.recycle(oldest));
            }
            self.waiting.push_back(spares.filled(bytes));
        }
    }
}
