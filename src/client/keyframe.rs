//! A replica to a recording's keyframe, and back.

use super::replica::{Authority, CONTEXTS, Replica};
use super::store::{Entry, Presence};
use super::ticks::Completeness;
use crate::bits::BitReader;
use crate::delta::{Model, copy_state};
use crate::error::{Parsed, require};
use crate::protocol::Protocol;
use crate::recording::keyframe::{Held, Holding, Outline, read_records};
use crate::schema::entity_lane;

impl Replica {
    pub fn to_keyframe(&self, protocol: &Protocol, model: &Model) -> Vec<u8> {
        let mut outline = Outline {
            first_tick: self.first_tick,
            joined: self.joined,
            complete_tick: self.complete.newest,
            controlled_at: self.authority.tick,
            controlled: self.authority.controlled,
            timeline: self.timeline.iter().copied().collect(),
            tallies: self.complete.rows(),
            contexts: self.contexts.iter().filter(|(_, context)| context.at.tick != 0).copied().collect(),
        };
        outline.contexts.sort_unstable_by_key(|(sequence, _)| *sequence);
        let mut records = Vec::new();
        self.store.known.for_each(|slot| {
            records.extend(self.store.chain(slot).map(|entry| {
                let content = match entry.presence {
                    Presence::InView => Holding::State(entry.codec_layout, self.store.words(entry)),
                    Presence::OutOfView => Holding::OutOfView,
                    Presence::Destroyed => Holding::Destroyed,
                };
                Held { entity: slot, tick: entry.tick, last: entry.last, time: entry.time, content }
            }));
        });
        outline.write(protocol, model, &records)
    }

    /// Fills a new replica.
    pub fn load(&mut self, protocol: &Protocol, model: &Model, keyframe: &[u8]) -> Parsed<()> {
        let mut reader = BitReader::new(keyframe);
        let outline = Outline::read(protocol, &mut reader)?;
        (self.first_tick, self.joined) = (outline.first_tick, outline.joined);
        self.complete = Completeness::from_rows(&outline.tallies, outline.complete_tick);
        self.authority =
            Authority { tick: outline.controlled_at, command: 0, controlled: outline.controlled };
        outline.timeline.iter().for_each(|&at| self.timeline.insert(at, self.history + self.lateness()));
        outline.contexts.iter().for_each(|&held| self.contexts[held.0 as usize % CONTEXTS] = held);
        read_records(protocol, model, outline.newest_tick(), &mut reader, |held| {
            let mut entry = Entry::new(held.tick, held.last, held.time, Presence::InView);
            match held.content {
                Holding::OutOfView => entry.presence = Presence::OutOfView,
                Holding::Destroyed => entry.presence = Presence::Destroyed,
                Holding::State(codec_layout, words) => {
                    (entry.codec_layout, entry.generation) =
                        (codec_layout, words[entity_lane::GENERATION] as u16);
                    entry.state = self.store.pool.allocate(words.len());
                    copy_state(words, self.store.pool.get_mut(entry.state));
                }
            }
            if let Some(index) = self.store.insert(held.entity, entry) {
                self.announcer.watch(&self.store, held.entity, index);
            }
            require(!self.is_over_memory())
        })
    }
}
