//! The states that single clients get of an entity in place of its public or full one: with the private fields of the
//! circles that they are in, or made from a state of their own.
//!
//! Each is a chain of versions like an entity's own two, so the clients that get the same one share its deltas.

use super::versions::{NO_VERSION, Version, Versions};
use crate::delta::{CodecLayoutId, StatePool, StateRef, copy_state, same_state};
use crate::entity_map::EntityMap;
use crate::entity_set::EntitySet;
use crate::protocol::Protocol;
use crate::schema::{MAX_CIRCLES, OWN_WORDS};
use crate::server::client_id::ClientId;

static_assertions::const_assert!(MAX_CIRCLES <= u8::BITS);

/// The newest version of a chain.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Tells the chain from all recent others. It is never 0.
    pub chain: u32,
    pub version: u32,
}

/// A client with a circle or a state of its own.
#[derive(Clone, Copy)]
struct Viewer {
    client: ClientId,
    /// Bit `k - 1` for circle `k`.
    circles: u8,
    state: Option<StateRef>,
    /// Whether its state was set in this tick, and has references to link.
    is_fresh: bool,
    /// As of the last commit: if it sees the entity publicly, and if privately.
    gets: [Option<Variant>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ChainKey {
    /// Whose state it is made from, unless from the entity's.
    owner: Option<ClientId>,
    /// Whose private fields it has; `None` for all.
    circles: Option<u8>,
}

struct Chain {
    key: ChainKey,
    name: u32,
    newest: u32,
    /// The last commit that had a use for it.
    used_at: u64,
}

#[derive(Default)]
struct EntityVariants {
    /// Both rise.
    viewers: Vec<Viewer>,
    chains: Vec<Chain>,
    is_dirty: bool,
}

/// What a commit gives the variants to work with.
pub struct Commit<'a> {
    pub protocol: &'a Protocol,
    pub pool: &'a mut StatePool,
    pub versions: &'a mut Versions,
    /// Of the versions that it makes, but for what follows from the entity and the state.
    pub blank: Version,
}

#[derive(Default)]
pub struct Variants {
    /// An entity stays until it is destroyed, so that a client notices the end of its variant however late it looks.
    entities: EntityMap<EntityVariants>,
    entity_set: EntitySet,
    /// The newest versions of the chains of entities that are gone, until the next commit retires them.
    ended: Vec<u32>,
    chains_made: u32,
}

impl Variants {
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.entities.len() == 0 && self.ended.is_empty()
    }

    /// Those of the 64 entities from `64 * word` on that have had a variant.
    #[inline(always)]
    pub fn word(&self, word: u32) -> u64 {
        if self.entities.len() == 0 { 0 } else { self.entity_set.word(word) }
    }

    /// What a client gets in place of the entity's public or `full` version, if anything.
    #[inline(always)]
    pub fn get(&self, entity: u32, client: ClientId, full: bool) -> Option<Variant> {
        if self.entities.len() == 0 { None } else { self.find(entity, client)?.gets[usize::from(full)] }
    }

    #[inline(never)]
    fn find(&self, entity: u32, client: ClientId) -> Option<&Viewer> {
        let viewers = &self.entities.get(entity)?.viewers;
        viewers.binary_search_by_key(&client, |viewer| viewer.client).ok().map(|place| &viewers[place])
    }

    fn viewer(&mut self, entity: u32, client: ClientId) -> &mut Viewer {
        let variants = self.entities.get_or_insert_with(entity, EntityVariants::default);
        variants.is_dirty = true;
        self.entity_set.insert(entity);
        let place =
            variants.viewers.binary_search_by_key(&client, |viewer| viewer.client).unwrap_or_else(|place| {
                variants.viewers.insert(
                    place,
                    Viewer { client, circles: 0, state: None, is_fresh: false, gets: [None; 2] },
                );
                place
            });
        &mut variants.viewers[place]
    }

    /// `circle` counts from 1.
    pub fn set_circle(&mut self, entity: u32, circle: u32, clients: &[ClientId]) {
        let bit = 1 << (circle - 1);
        if let Some(variants) = self.entities.get_mut(entity) {
            variants.is_dirty = true;
            for viewer in &mut variants.viewers {
                viewer.circles &= !bit;
            }
        }
        for &client in clients {
            self.viewer(entity, client).circles |= bit;
        }
    }

    /// Returns the state that it replaces.
    pub fn set_state(&mut self, entity: u32, client: ClientId, state: Option<StateRef>) -> Option<StateRef> {
        if state.is_none() {
            self.find(entity, client)?;
        }
        let viewer = self.viewer(entity, client);
        viewer.is_fresh = true;
        std::mem::replace(&mut viewer.state, state)
    }

    pub fn forget_client(&mut self, client: ClientId, pool: &mut StatePool) {
        for (_, variants) in self.entities.iter_mut() {
            if let Ok(place) = variants.viewers.binary_search_by_key(&client, |viewer| viewer.client) {
                variants.is_dirty = true;
                if let Some(state) = variants.viewers.remove(place).state {
                    pool.release(state);
                }
            }
        }
    }

    /// Drops the states that were not set in this tick.
    pub fn drop_unset(&mut self, pool: &mut StatePool) {
        for (_, variants) in self.entities.iter_mut() {
            for viewer in variants.viewers.iter_mut().filter(|viewer| !viewer.is_fresh) {
                if let Some(state) = viewer.state.take() {
                    pool.release(state);
                    variants.is_dirty = true;
                }
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, entity: u32, pool: &mut StatePool) {
        let Some(variants) = self.entities.remove(entity) else { return };
        self.entity_set.remove(entity);
        for state in variants.viewers.iter().filter_map(|viewer| viewer.state) {
            pool.release(state);
        }
        self.ended.extend(variants.chains.iter().map(|chain| chain.newest));
    }

    /// Gives each state that was set in this tick, with its entity and the full version that the one before made.
    pub fn for_each_fresh(&self, mut each: impl FnMut(u32, StateRef, Option<u32>)) {
        for (entity, variants) in self.entities.iter() {
            for viewer in variants.viewers.iter().filter(|viewer| viewer.is_fresh) {
                if let Some(state) = viewer.state {
                    each(entity, state, viewer.gets[1].map(|variant| variant.version));
                }
            }
        }
    }

    /// Follows the commit of the entities' own versions. `full_of` gives an entity's newest full one, and `on_change`
    /// gets each entity for which a client may now need another version.
    pub fn commit(
        &mut self,
        mut commit: Commit<'_>,
        full_of: impl Fn(u32) -> u32,
        mut on_change: impl FnMut(u32),
    ) {
        let tick = commit.blank.tick;
        for (entity, variants) in self.entities.iter_mut() {
            let full = full_of(entity);
            if !std::mem::take(&mut variants.is_dirty) && commit.versions[full].tick != tick {
                continue;
            }
            variants.viewers.retain(|viewer| viewer.circles != 0 || viewer.state.is_some());
            let has_private = commit.versions[full].codec_layout.is_private();
            for viewer in &mut variants.viewers {
                let owner = viewer.state.map(|_| viewer.client);
                let mut variant_with = |circles| {
                    let chain =
                        chain_of(&mut variants.chains, ChainKey { owner, circles }, &mut self.chains_made);
                    if std::mem::replace(&mut chain.used_at, tick) != tick {
                        commit.extend(chain, full, viewer.state);
                    }
                    Variant { chain: chain.name, version: chain.newest }
                };
                let restricted = variant_with(Some(viewer.circles));
                viewer.gets = [
                    Some(restricted),
                    owner.map(|_| if has_private { variant_with(None) } else { restricted }),
                ];
                viewer.is_fresh = false;
            }
            self.ended.extend(
                variants.chains.extract_if(.., |chain| chain.used_at != tick).map(|chain| chain.newest),
            );
            on_change(entity);
        }
        for version in self.ended.drain(..) {
            commit.versions.retire(version, tick);
        }
    }
}

fn chain_of<'a>(chains: &'a mut Vec<Chain>, key: ChainKey, made: &mut u32) -> &'a mut Chain {
    let place = chains.binary_search_by_key(&key, |chain| chain.key).unwrap_or_else(|place| {
        *made = made.wrapping_add(1).max(1);
        chains.insert(place, Chain { key, name: *made, newest: NO_VERSION, used_at: 0 });
        place
    });
    &mut chains[place]
}

impl Commit<'_> {
    /// Adds a version to a chain unless its state is no news. `own` stands for the fields of the entity's `full` version.
    fn extend(&mut self, chain: &mut Chain, full: u32, own: Option<StateRef>) {
        let base = self.versions[full];
        let type_index = base.codec_layout.type_index();
        let layout = &self.protocol.schema.entities[type_index];
        let codec_layout =
            CodecLayoutId::new(type_index, layout.has_private() && chain.key.circles != Some(0));
        let state = self.pool.allocate(self.protocol.codec_layout(codec_layout).words());
        let ([entity_words, source], words) = self.pool.pair([base.state, own.unwrap_or(base.state)], state);
        copy_state(source, words);
        words[..OWN_WORDS].copy_from_slice(&entity_words[..OWN_WORDS]);
        if !codec_layout.is_private() {
            words[layout.public_words..].fill(0);
        } else if let Some(circles) = chain.key.circles {
            let is_shown = |circle: u32| circle != 0 && circles >> (circle - 1) & 1 == 1;
            for (field, first) in
                layout.fields().filter(|(field, _)| field.private && !is_shown(field.circle))
            {
                let hidden = first..first + field.word_count();
                words[hidden.clone()].copy_from_slice(&layout.defaults[hidden]);
            }
        }
        let previous = chain.newest;
        if previous != NO_VERSION {
            if same_state(self.pool.get(self.versions[previous].state), self.pool.get(state)) {
                self.pool.release(state);
                return;
            }
            self.versions.retire(previous, self.blank.tick);
        }
        let version =
            Version { state, codec_layout, entity: base.entity, previous: [previous; 2], ..self.blank };
        chain.newest = self.versions.add(version);
    }
}
