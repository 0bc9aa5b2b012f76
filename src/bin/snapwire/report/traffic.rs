//! Where a recording's bytes went.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use snapwire::{Cost, CostPart, LearntType};

use crate::coding::footage;
use crate::outcome::Outcome;
use crate::terminal::progress;

const MOST_PERIODS: u64 = 120;
const MOST_ENTITIES: usize = 10;

/// One column of the charts.
#[derive(Clone, Default)]
pub struct Period {
    pub seconds: f64,
    pub link_bits: u64,
    pub snapshot_bits: u64,
    /// Messages and padding.
    pub other_bits: u64,
    pub datagrams: u64,
    pub lost: u64,
    pub deferred: u64,
}

impl Period {
    pub fn bits(&self) -> u64 {
        self.link_bits + self.snapshot_bits + self.other_bits
    }
}

pub struct EntityCost {
    pub entity: u32,
    /// Of all its occupants.
    pub types: Vec<String>,
    pub bits: u64,
}

pub struct Traffic {
    pub whole_world: bool,
    pub fault: Option<String>,
    pub periods: Vec<Period>,
    pub total: Period,
    /// Masks and fields, costliest first.
    pub costs: Vec<Cost>,
    pub entity_costs: Vec<EntityCost>,
    /// By the newest model.
    pub learnt: Vec<LearntType>,
}

impl Traffic {
    pub fn read(path: &Path) -> Outcome<Self> {
        let mut client = footage::open(path)?;
        client.set_profiling(true);
        let playback = client.playback()?.clone();
        let interval = playback.tick_interval.max(1);
        let ticks = (playback.duration / interval) as u64 + 1;
        let width = ticks.div_ceil(MOST_PERIODS).max((250_000 / interval) as u64);
        // The last period takes the remainder, since a sliver would show as a spike.
        let count = (ticks / width).max(1);
        let length = |index| if index + 1 == count { ticks - index * width } else { width };
        let period =
            |index| Period { seconds: length(index) as f64 * interval as f64 / 1e6, ..Period::default() };
        let mut periods: Vec<_> = (0..count).map(period).collect();

        let bar = progress("reading", ticks);
        let mut tick = 0;
        let mut sequences = Vec::new();
        let mut occupants = BTreeSet::new();
        while let Some(arrival) = client.step()? {
            while client.poll()?.is_some() {}
            tick = tick.max(arrival.elapsed_ticks);
            bar.set_position(tick);
            let index = (tick / width).min(count - 1) as usize;
            let period = &mut periods[index];
            let link_bits = 8 * u64::from(arrival.envelope_bytes);
            period.link_bits += link_bits;
            period.snapshot_bits += arrival.snapshot_bits;
            period.other_bits +=
                (8 * u64::from(arrival.bytes)).saturating_sub(link_bits + arrival.snapshot_bits);
            period.datagrams += 1;
            period.deferred += u64::from(arrival.deferred);
            sequences.push((arrival.sequence, index));
            let entities = client.entities()?;
            let occupant = |&entity: &u32| Some((entity, entities.latest(entity, None).ok()?.type_index));
            occupants.extend(arrival.slots.iter().filter_map(occupant));
        }
        // In order, so that a late datagram is not taken for a lost one.
        sequences.sort_unstable();
        for pair in sequences.windows(2) {
            periods[pair[1].1].lost += (pair[1].0 - pair[0].0).saturating_sub(1);
        }

        let mut costs = client.costs();
        costs.retain(|cost| cost.part != CostPart::Framing && cost.bits > 0);
        costs.sort_by_key(|cost| Reverse(cost.bits));
        let mut entity_costs: Vec<_> = client.slot_costs().collect();
        entity_costs.sort_by_key(|&(entity, bits)| (Reverse(bits), entity));
        let types = client.types()?.0;
        let describe = |&(entity, bits): &(u32, u64)| {
            let occupants = occupants.range((entity, 0)..=(entity, usize::MAX));
            EntityCost {
                entity,
                bits,
                types: occupants.map(|&(_, index)| types[index].name.clone()).collect(),
            }
        };
        let sum = |part: fn(&Period) -> u64| periods.iter().map(part).sum();
        let total = Period {
            seconds: periods.iter().map(|period| period.seconds).sum(),
            link_bits: sum(|period| period.link_bits),
            snapshot_bits: sum(|period| period.snapshot_bits),
            other_bits: sum(|period| period.other_bits),
            datagrams: sum(|period| period.datagrams),
            lost: sum(|period| period.lost),
            deferred: sum(|period| period.deferred),
        };
        let entity_costs = entity_costs.iter().take(MOST_ENTITIES).map(describe).collect();
        Ok(Self {
            whole_world: playback.whole_world,
            fault: footage::fault(&client)?,
            periods,
            total,
            costs,
            entity_costs,
            learnt: client.learnt(),
        })
    }

    /// Every bit, once: each part's key in JSON, its label and its bits.
    pub fn parts(&self) -> [(&'static str, &'static str, u64); 5] {
        let sum =
            |part| self.costs.iter().filter(|cost| cost.part == part).map(|cost| cost.bits).sum::<u64>();
        let masks = sum(CostPart::Masks);
        let fields = sum(CostPart::Field);
        [
            ("link", "Link headers and tags", self.total.link_bits),
            ("framing", "Framing", self.total.snapshot_bits.saturating_sub(masks + fields)),
            ("masks", "Change masks", masks),
            ("fields", "Fields", fields),
            ("messages_and_padding", "Messages and padding", self.total.other_bits),
        ]
    }

    /// The bits of each type's masks and fields, costliest first.
    pub fn types(&self) -> Vec<(&str, u64)> {
        let mut types = BTreeMap::<&str, u64>::new();
        for cost in &self.costs {
            *types.entry(&cost.type_name).or_default() += cost.bits;
        }
        let mut types: Vec<_> = types.into_iter().collect();
        types.sort_by_key(|&(_, bits)| Reverse(bits));
        types
    }
}
