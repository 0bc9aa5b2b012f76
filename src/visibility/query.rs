//! Puts the rules together into one client's view: viewpoints, the engine's list, audiences and overrides.

use super::overrides::OverrideBits;
use super::scene::Scene;
use super::sight::Sight;
use super::viewer::Viewer;
use super::visible_words::{Amendment, VisibleBits, restrict, take_word};
use super::work;
use crate::entity_set::entities_of;
use crate::vector::Cpu;

/// Testing this many entities one by one costs about what the smallest full query does.
const FEW_ENTITIES: usize = 16;

/// Working memory for one query at a time, and its answer.
pub struct VisibilityQuery {
    cpu: Cpu,
    /// Made when a viewer first has a viewpoint.
    sight: Option<Sight>,
    lapsed: Vec<u32>,
    added_words: Vec<VisibleBits>,
    /// In entity order, without empty words.
    pub visible_words: Vec<VisibleBits>,
}

impl Default for VisibilityQuery {
    fn default() -> Self {
        Self {
            cpu: Cpu::detect(),
            sight: None,
            lapsed: Vec::new(),
            added_words: Vec::new(),
            visible_words: Vec::new(),
        }
    }
}

impl Scene {
    /// Leaves in `query` what the viewer sees. `client` names it in audiences.
    pub fn query(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        let cpu = query.cpu;
        cpu.tuned(
            #[inline(always)]
            || {
                self.find_candidates(viewer, client, query);
                self.apply_exceptions(viewer, client, query);
            },
        );
    }

    /// The live entities that the viewpoints and the engine's list both allow.
    #[inline(always)]
    fn find_candidates(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        let words = &mut query.visible_words;
        words.clear();
        if !viewer.viewpoints().is_empty() {
            query.sight.get_or_insert_default().look_around(self, viewer, client, words);
            if viewer.list().is_some() {
                restrict(words, |word| viewer.listed_word(word));
            }
        } else if let Some(list) = viewer.list() {
            let mut alive = self.alive.reader();
            for listed in list {
                let seen = listed.bits & alive(listed.word);
                if seen != 0 {
                    words.push(VisibleBits::public(listed.word, seen));
                }
            }
        } else {
            self.alive.for_each_word(|word, bits| words.push(VisibleBits::public(word, bits)));
        }
        work::count(words.len());
    }

    /// Each of these outranks the one before: being seen from everywhere, audiences, and overrides.
    #[inline(always)]
    fn apply_exceptions(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        let VisibilityQuery { visible_words, added_words, lapsed, .. } = query;
        let mut amendment = Amendment::new(visible_words, added_words);
        self.everywhere
            .for_each_word(|word, everywhere| amendment.change(word, |bits| bits.seen |= everywhere));
        amendment.finish();

        if let Some(barred) = self.audiences.barred(client) {
            restrict(visible_words, |word| !barred.word(word));
        }

        viewer.overrides().find_lapsed(&self.occupants, lapsed);
        let mut amendment = Amendment::new(visible_words, added_words);
        viewer.overrides().for_each_word(
            lapsed,
            #[inline(always)]
            |word, overrides| amendment.change(word, |bits| bits.apply(overrides)),
        );
        amendment.finish();
    }

    /// Leaves in `query` what the viewer sees of `entities`, which rise.
    pub fn query_among(
        &self,
        viewer: &Viewer,
        client: u64,
        mut entities: &[u32],
        query: &mut VisibilityQuery,
    ) {
        if self.is_full_query_cheaper(viewer, entities.len()) {
            self.query(viewer, client, query);
            restrict(&mut query.visible_words, |word| take_word(&mut entities, word));
            return;
        }
        work::count(entities.len());
        let words = &mut query.visible_words;
        words.clear();
        let mut rest = entities;
        while let Some(word) = rest.first().map(|entity| entity / 64) {
            words.push(VisibleBits::public(word, take_word(&mut rest, word) & self.alive.word(word)));
        }
        let in_sight = if viewer.viewpoints().is_empty() {
            None
        } else {
            Some(query.sight.get_or_insert_default().look_at(self, viewer, words))
        };
        let barred = self.audiences.barred(client);
        for (index, bits) in words.iter_mut().enumerate() {
            let asked = bits.seen;
            let candidates =
                in_sight.map_or(u64::MAX, |in_sight| in_sight[index]) & viewer.listed_word(bits.word);
            bits.seen &= candidates | self.everywhere.word(bits.word);
            bits.seen &= !barred.map_or(0, |barred| barred.word(bits.word));
            bits.apply(self.overrides_among(viewer, bits.word, asked));
        }
        words.retain(|bits| bits.seen != 0);
    }

    /// A word of a full query costs about as much as an entity tested alone.
    fn is_full_query_cheaper(&self, viewer: &Viewer, entity_count: usize) -> bool {
        let word_count = if viewer.viewpoints().is_empty() {
            viewer.list().map_or(self.alive.word_count(), <[_]>::len)
        } else if self.portals.is_empty() {
            viewer.seen().len()
        } else {
            // Only a full query finds which portals are in sight.
            return entity_count > 0;
        };
        entity_count > FEW_ENTITIES + word_count
    }

    /// The overrides in force for some entities of one word.
    fn overrides_among(&self, viewer: &Viewer, word: u32, asked: u64) -> OverrideBits {
        let mut overrides = OverrideBits::default();
        for entity in entities_of(word, asked & viewer.overrides().word(word).any) {
            let entry = viewer.override_of(entity, self.occupant(entity));
            overrides.set(entity, entry.map(|entry| entry.effective_view()));
        }
        overrides
    }

    /// Ends a client's snapshot: keeps what it saw for the hysteresis, and drops overrides that have lapsed.
    /// `query` holds the answer of a full query.
    #[inline(always)]
    pub fn remember(&self, viewer: &mut Viewer, query: &VisibilityQuery) {
        viewer.remember(&self.occupants, &query.visible_words);
    }
}
