//! A snapshot's list of entities, against that of its base.

use super::codec::Codec;
use super::message::{MessageReader, MessageWriter};
use crate::error::{Result, ensure};

/// Gives, by an entity's number, the state that it is coded against if the base lacks it.
pub type Baselines<'a, 'b> = &'a dyn Fn(u32) -> Option<&'b [u8]>;

/// Above every entity's number.
const DONE: u32 = u32::MAX;

/// Goes through a caller's list, and checks each entity and their order.
struct EntityCursor<'a, 'b, I> {
    codec: &'b Codec,
    rest: I,
    state: &'a [u8],
    number: u32,
}

impl<'a, 'b, I: Iterator<Item = &'a [u8]>> EntityCursor<'a, 'b, I> {
    #[inline(always)]
    fn new(codec: &'b Codec, mut rest: I) -> Result<Self> {
        let state = rest.next();
        let number = state.map_or(Ok(DONE), |state| codec.checked_number(state))?;
        Ok(Self { codec, rest, state: state.unwrap_or_default(), number })
    }

    /// Gives the entity that it stood at.
    #[inline(always)]
    fn advance(&mut self) -> Result<&'a [u8]> {
        let Some(state) = self.rest.next() else {
            self.number = DONE;
            return Ok(self.state);
        };
        let number = self.codec.checked_number(state)?;
        ensure!(self.number < number, Argument, "entity {} is out of order", { number });
        self.number = number;
        Ok(std::mem::replace(&mut self.state, state))
    }
}

impl Codec {
    /// Writes a list and its end. Both `from` and `to` are in rising order of number. An entity that `from` lacks
    /// is coded against its baseline, or against zeros.
    pub fn write_entities<'a>(
        &self,
        message: &mut MessageWriter,
        from: impl Iterator<Item = &'a [u8]>,
        to: impl Iterator<Item = &'a [u8]>,
        baselines: Baselines<'_, 'a>,
    ) -> Result<()> {
        let mut from = EntityCursor::new(self, from)?;
        let mut to = EntityCursor::new(self, to)?;
        while from.number.min(to.number) != DONE {
            if from.number < to.number {
                self.write_removal(message, from.advance()?)?;
                continue;
            }
            let is_new = from.number != to.number;
            let base = if is_new { baselines(to.number) } else { Some(from.advance()?) };
            self.write_entity(message, base, to.advance()?, is_new)?;
        }
        message.value(self.end_number(), self.tables().number_bits);
        Ok(())
    }

    /// Reads a list, and leaves in `to` all the snapshot's entities, one after another.
    pub fn read_entities<'a>(
        &self,
        message: &mut MessageReader<'_>,
        from: impl Iterator<Item = &'a [u8]>,
        baselines: Baselines<'_, 'a>,
        to: &mut Vec<u8>,
    ) -> Result<()> {
        let mut from = EntityCursor::new(self, from)?;
        let mut least = 0;
        let size = self.entity.size;
        to.clear();
        loop {
            let number = self.read_number(message)?.unwrap_or(DONE);
            ensure!(least <= number, Format, "entity {number} is out of order");
            while from.number < number {
                to.extend_from_slice(&from.advance()?[..size]);
            }
            if number == DONE {
                return Ok(());
            }
            let base = if from.number == number {
                from.advance()?
            } else {
                baselines(number).unwrap_or(&self.zeros)
            };
            let start = to.len();
            self.entity.check(base)?;
            to.extend_from_slice(&base[..size]);
            if !self.read_entity(message, number, &mut to[start..])? {
                to.truncate(start);
            }
            least = number + 1;
        }
    }
}
