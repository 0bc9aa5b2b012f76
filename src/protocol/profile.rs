//! Where the bits of snapshots go.

use super::effects::EffectHeader;
use super::prepared::Protocol;
use crate::bits::BitReader;
use crate::delta::{Basis, CodecLayoutId, Coder, Form, Model};
use crate::entity_map::IntegerMap;

/// The most entity numbers that a profile has a sum for. One more makes it drop the cheaper half.
const MAX_PROFILED_ENTITIES: usize = 32768;

/// Beyond every entity number.
const NO_ENTITY: u32 = u32::MAX;

/// What a [`Cost`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CostPart {
    /// One field of one type.
    Field = 1,
    /// A type's change masks, generations and counts of teleports.
    Masks = 2,
    /// The snapshots' headers, and each record's entity and ticks.
    Framing = 3,
}

/// One row of a profile. The rows add up to all the bits of the snapshots.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// What the bits were for.
    pub part: CostPart,
    /// Empty for the framing.
    pub type_name: String,
    /// Empty but for a field.
    pub field: String,
    /// The bits spent.
    pub bits: u64,
    /// Changed values of a field, coded states of a type, or snapshot datagrams.
    pub count: u64,
}

#[derive(Clone, Copy, Default)]
struct BitCounts {
    bits: u64,
    count: u64,
}

/// The bits of each entity's states, for up to [`MAX_PROFILED_ENTITIES`] of the costliest.
#[derive(Default)]
pub struct EntityBits(IntegerMap<u32, u64>);

impl EntityBits {
    fn add(&mut self, entity: u32, bits: u64) {
        if self.0.len() == MAX_PROFILED_ENTITIES && !self.0.contains_key(&entity) {
            // The number breaks ties, so that hash order decides nothing.
            let mut ranks: Vec<_> = self.iter().map(|(entity, bits)| (bits, entity)).collect();
            let median = *ranks.select_nth_unstable(MAX_PROFILED_ENTITIES / 2).1;
            self.0.retain(|&entity, &mut bits| (bits, entity) >= median);
        }
        *self.0.entry(entity).or_default() += bits;
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> {
        self.0.iter().map(|(&entity, &bits)| (entity, bits))
    }
}

#[derive(Default)]
pub struct Profile {
    /// By type: its masks, then each field.
    types: Vec<Vec<BitCounts>>,
    datagrams: BitCounts,
    pub entities: EntityBits,
    scratch: Vec<u32>,
}

/// One coded state, as the decoder is given it.
pub struct Coded<'a> {
    pub entity: u32,
    pub codec_layout: CodecLayoutId,
    pub form: Form,
    pub basis: Basis<'a>,
    pub bits: BitReader<'a>,
}

impl Profile {
    pub fn new(protocol: &Protocol) -> Box<Self> {
        let types = protocol.schema.entities.iter();
        let types =
            types.map(|layout| vec![BitCounts::default(); 1 + layout.declared.fields.len()]).collect();
        Box::new(Self { types, ..Self::default() })
    }

    pub fn add_datagrams(&mut self, count: u64, bits: u64) {
        self.datagrams = BitCounts { bits: self.datagrams.bits + bits, count: self.datagrams.count + count };
    }

    #[cold]
    pub fn add_state(&mut self, protocol: &Protocol, coder: Coder<'_>, mut coded: Coded<'_>) {
        let index = coded.codec_layout.type_index();
        let word_info = &protocol.schema.entities[index].word_info;
        let tallies = &mut self.types[index];
        let start = coded.bits.position();
        tallies[0].count += 1;
        self.scratch.resize(coder.codec_layout.words(), 0);
        let mut tally = |word_index: Option<usize>, bits: usize| {
            let field = word_index.and_then(|word_index| word_info[word_index].field);
            let tally = &mut tallies[field.map_or(0, |field| 1 + usize::from(field))];
            tally.bits += bits as u64;
            tally.count += u64::from(field.is_some());
        };
        _ = coder.decode_apart(coded.form, &coded.basis, &mut self.scratch, &mut coded.bits, &mut tally);
        if coded.entity != NO_ENTITY {
            self.entities.add(coded.entity, (coded.bits.position() - start) as u64);
        }
    }

    /// An effect counts under its type's masks and fields.
    #[cold]
    pub fn add_effect(
        &mut self,
        protocol: &Protocol,
        model: &Model,
        header: &EffectHeader,
        bits: BitReader<'_>,
    ) {
        let &EffectHeader { codec_layout, form, tick, time, .. } = header;
        let basis = protocol.effect_basis(codec_layout, tick, time);
        let coded = Coded { entity: NO_ENTITY, codec_layout, form, basis, bits };
        self.add_state(protocol, protocol.coder(model, codec_layout), coded);
    }

    /// The sum of some profiles: the framing, then each type's masks and fields. None gives no rows.
    pub fn costs(protocol: &Protocol, profiles: &[&Self]) -> Vec<Cost> {
        let row = |part, type_name: &str, field: &str, tally: &dyn Fn(&Self) -> BitCounts| Cost {
            part,
            type_name: type_name.into(),
            field: field.into(),
            bits: profiles.iter().map(|profile| tally(profile).bits).sum(),
            count: profiles.iter().map(|profile| tally(profile).count).sum(),
        };
        if profiles.is_empty() {
            return Vec::new();
        }
        let mut costs = vec![row(CostPart::Framing, "", "", &|profile| profile.datagrams)];
        for (index, layout) in protocol.schema.entities.iter().enumerate() {
            costs.push(row(CostPart::Masks, layout.name(), "", &|profile| profile.types[index][0]));
            for (field, declared) in (1..).zip(&layout.declared.fields) {
                costs.push(row(CostPart::Field, layout.name(), &declared.name, &|profile| {
                    profile.types[index][field]
                }));
            }
        }
        costs[0].bits = costs[0].bits.saturating_sub(costs[1..].iter().map(|cost| cost.bits).sum());
        costs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_costliest_entities_outlast_any_number_of_others() {
        let mut sums = EntityBits::default();
        let others = 4 * MAX_PROFILED_ENTITIES as u32;
        for entity in 1..=others {
            sums.add(0, 1);
            sums.add(entity, 10);
            assert!(sums.0.len() <= MAX_PROFILED_ENTITIES);
        }
        assert_eq!(sums.iter().max_by_key(|&(_, bits)| bits), Some((0, others.into())));
        assert!(sums.0.len() > MAX_PROFILED_ENTITIES / 2);
    }
}
