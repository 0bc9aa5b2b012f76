//! Which entities the recent commits changed, made and destroyed, as sets of 64.

use std::hint::select_unpredictable;

use crate::entity_map::EntityMap;

/// A client that is sent every fourth tick still finds all that it missed here.
const RECENT_TICKS: usize = 4;

/// Which of 64 entities got a public and a full version in one tick.
#[derive(Clone, Copy, Default)]
struct TickChanges {
    tick: u64,
    public: u64,
    full: u64,
}

/// The changes to the 64 entities from `64 * word` on.
#[derive(Default)]
pub struct WordChanges {
    /// Its place among the words that the last commit changed, and how many public versions those before it got.
    place: u32,
    first_ordinal: u32,
    /// How many of them the store has.
    entities: u32,
    /// The last ticks in which any changed, newest first.
    recent: [TickChanges; RECENT_TICKS],
}

impl WordChanges {
    /// Those that got a version after `tick`, as a viewer with these `private` ones sees them; if that is known.
    #[inline(always)]
    pub fn since(&self, tick: u64, private: u64) -> Option<u64> {
        // Whether the newest counts is hard to predict, so it takes no branch.
        let [newest, older @ ..] = &self.recent;
        let mut changed = select_unpredictable(newest.tick > tick, newest.public | newest.full & private, 0);
        for changes in older {
            if changes.tick <= tick {
                return Some(changed);
            }
            changed |= changes.public | changes.full & private;
        }
        None
    }

    /// Those that got a public version in the last commit, whose number is `tick`.
    #[inline(always)]
    pub fn fresh(&self, tick: u64) -> FreshVersions {
        let Self { place, first_ordinal, .. } = *self;
        let public = if self.recent[0].tick == tick { self.recent[0].public } else { 0 };
        FreshVersions { public, place, first_ordinal }
    }
}

/// The public versions that the last commit made in one word.
#[derive(Clone, Copy, Default)]
pub struct FreshVersions {
    pub public: u64,
    /// Numbers the words that have any from 0.
    pub place: u32,
    first_ordinal: u32,
}

impl FreshVersions {
    /// Numbers the versions of all words from 0.
    #[inline(always)]
    pub fn ordinal(&self, bit: usize) -> usize {
        (self.first_ordinal + (self.public & !(u64::MAX << bit)).count_ones()) as usize
    }
}

/// What the last commit did to the lives of the 64 entities from `64 * word` on.
#[derive(Clone, Copy, Default)]
pub struct LifeEvents {
    pub word: u32,
    pub born: u64,
    pub destroyed: u64,
    /// Those that have their last state.
    pub finished: u64,
}

#[derive(Default)]
pub struct ChangeLog {
    words: EntityMap<WordChanges>,
    /// Those that the last commit changed.
    changed_words: Vec<u32>,
    ordinals: usize,
    /// In rising order, once the commit has ended.
    life_events: Vec<LifeEvents>,
    born_or_finished: Vec<u32>,
    has_finished_any: bool,
}

impl ChangeLog {
    /// The store has an entity in this word.
    #[inline(always)]
    pub fn word(&self, word: u32) -> &WordChanges {
        &self.words[word]
    }

    /// How many public versions the last commit made.
    #[inline]
    pub fn ordinals(&self) -> usize {
        self.ordinals
    }

    /// In how many words it made versions.
    #[inline]
    pub fn places(&self) -> usize {
        self.changed_words.len()
    }

    #[inline]
    pub fn life_events(&self) -> &[LifeEvents] {
        &self.life_events
    }

    #[inline]
    pub fn has_finished_any(&self) -> bool {
        self.has_finished_any
    }

    /// In rising order.
    #[inline]
    pub fn born_or_finished(&self) -> &[u32] {
        &self.born_or_finished
    }

    /// The words in which the last commit made a version or destroyed an entity, with those entities, in no order.
    pub fn last_commit(&self) -> impl Iterator<Item = (u32, u64)> {
        let changed = self.changed_words.iter().map(|&word| (word, self.words[word].recent[0].full));
        changed.chain(self.life_events.iter().map(|events| (events.word, events.destroyed)))
    }

    pub(super) fn add_entity(&mut self, entity: u32) {
        self.words.get_or_insert_with(entity / 64, WordChanges::default).entities += 1;
    }

    pub(super) fn forget_entity(&mut self, entity: u32) {
        let changes = &mut self.words[entity / 64];
        changes.entities -= 1;
        if changes.entities == 0 {
            self.words.remove(entity / 64);
        }
    }

    #[inline]
    pub(super) fn begin_commit(&mut self) {
        self.changed_words.clear();
        self.life_events.clear();
        self.born_or_finished.clear();
        self.has_finished_any = false;
    }

    /// Notes a new full version, which may be a new public one too.
    #[inline(always)]
    pub(super) fn note_version(&mut self, entity: u32, tick: u64, is_public: bool) {
        let recent = &mut self.words[entity / 64].recent;
        if recent[0].tick != tick {
            recent.copy_within(..RECENT_TICKS - 1, 1);
            recent[0] = TickChanges { tick, public: 0, full: 0 };
            self.changed_words.push(entity / 64);
        }
        recent[0].full |= 1 << (entity % 64);
        recent[0].public |= u64::from(is_public) << (entity % 64);
    }

    pub(super) fn note_life(&mut self, entity: u32, is_born: bool, is_destroyed: bool, is_finished: bool) {
        let bit = |is_set: bool| u64::from(is_set) << (entity % 64);
        self.life_events.push(LifeEvents {
            word: entity / 64,
            born: bit(is_born),
            destroyed: bit(is_destroyed),
            finished: bit(is_finished),
        });
        self.has_finished_any |= is_finished;
        if is_born || is_finished {
            self.born_or_finished.push(entity);
        }
    }

    #[inline(always)]
    pub(super) fn end_commit(&mut self) {
        self.ordinals = 0;
        for (place, &word) in (0..).zip(&self.changed_words) {
            let changes = &mut self.words[word];
            changes.place = place;
            changes.first_ordinal = self.ordinals as u32;
            self.ordinals += changes.recent[0].public.count_ones() as usize;
        }
        if self.life_events.len() > 1 {
            self.sort_life_events();
        }
    }

    fn sort_life_events(&mut self) {
        self.born_or_finished.sort_unstable();
        self.life_events.sort_unstable_by_key(|events| events.word);
        self.life_events.dedup_by(|next, kept| {
            if next.word == kept.word {
                kept.born |= next.born;
                kept.destroyed |= next.destroyed;
                kept.finished |= next.finished;
            }
            next.word == kept.word
        });
    }
}
