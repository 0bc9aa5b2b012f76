//! Each entity's controller, group and priority, and the limit on what those tie together.

use super::store::VersionStore;
use crate::entity_map::{EntityMap, IntegerMap};
use crate::error::{Result, ensure};
use crate::protocol::header::Controlled;
use crate::protocol::{MAX_UNIT_BITS, Protocol};
use crate::server::client_id::ClientId;

/// What the engine has said of an entity beside its state.
#[derive(Clone, Copy)]
pub struct EntityAttributes {
    pub controller: Option<ClientId>,
    /// Zero for none.
    pub group: u32,
    pub priority: f32,
}

const DEFAULT_ATTRIBUTES: EntityAttributes = EntityAttributes { controller: None, group: 0, priority: 1.0 };

/// The clients' side of who controls what, which the entities keep in step with their own.
pub trait Controllers {
    /// What a client controls; an error if there is no such client.
    fn controlled_by(&self, client: ClientId) -> Result<&Controlled>;

    /// Gives a client an entity, or takes it away. Does nothing if there is no such client.
    fn set_control(&mut self, client: ClientId, entity: u32, occupant: u32, controls: bool);
}

#[derive(Default)]
pub struct Attributes {
    /// Of the entities that have been given any.
    by_entity: EntityMap<EntityAttributes>,
    /// The members of each group.
    groups: IntegerMap<u32, Vec<u32>>,
}

impl Attributes {
    #[inline]
    pub fn has(&self, entity: u32) -> bool {
        self.by_entity.get(entity).is_some()
    }

    #[inline]
    pub fn get(&self, entity: u32) -> &EntityAttributes {
        self.by_entity.get(entity).unwrap_or(&DEFAULT_ATTRIBUTES)
    }

    fn get_mut(&mut self, entity: u32) -> &mut EntityAttributes {
        self.by_entity.get_or_insert_with(entity, || DEFAULT_ATTRIBUTES)
    }

    pub fn remove(&mut self, entity: u32) {
        self.replace_group(entity, 0);
        self.by_entity.remove(entity);
    }

    pub fn set_priority(&mut self, entity: u32, priority: f32) {
        self.get_mut(entity).priority = priority;
    }

    pub fn replace_controller(&mut self, entity: u32, client: Option<ClientId>) -> Option<ClientId> {
        std::mem::replace(&mut self.get_mut(entity).controller, client)
    }

    pub fn replace_group(&mut self, entity: u32, group: u32) -> u32 {
        let before = std::mem::replace(&mut self.get_mut(entity).group, group);
        if let Some(members) = self.groups.get_mut(&before) {
            members.retain(|&member| member != entity);
            if members.is_empty() {
                self.groups.remove(&before);
            }
        }
        if group != 0 {
            self.groups.entry(group).or_default().push(entity);
        }
        before
    }

    /// An entity with its group.
    fn with_group<'a>(&'a self, entity: &'a u32) -> &'a [u32] {
        self.groups.get(&self.get(*entity).group).map_or(std::slice::from_ref(entity), Vec::as_slice)
    }

    /// Checks that all that must arrive with this entity can.
    pub fn check_unit(
        &self,
        protocol: &Protocol,
        store: &VersionStore,
        entity: u32,
        controllers: &impl Controllers,
    ) -> Result<()> {
        let layouts = &protocol.schema.entities;
        let bits = |entity: &u32| {
            store.type_of(*entity).map_or(0, |index| Protocol::worst_record_bits(&layouts[index]))
        };
        let check = |what: &str, bits: usize| {
            ensure!(
                bits <= MAX_UNIT_BITS,
                Limit,
                "with entity {entity}, {what} may take {} bytes; the limit is {}",
                bits.div_ceil(8),
                MAX_UNIT_BITS / 8
            );
            Ok(())
        };
        check("the group", self.with_group(&entity).iter().map(bits).sum())?;
        for client in self.with_group(&entity).iter().filter_map(|&member| self.get(member).controller) {
            let controlled = controllers.controlled_by(client)?.entities();
            let counted_already = |index: usize| {
                controlled[..index]
                    .iter()
                    .any(|earlier| self.with_group(earlier).contains(&controlled[index]))
            };
            let members = (0..controlled.len())
                .filter(|&index| !counted_already(index))
                .flat_map(|index| self.with_group(&controlled[index]));
            check("what the client controls", members.map(bits).sum())?;
        }
        Ok(())
    }
}
