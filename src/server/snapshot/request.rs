//! What one client's snapshot is built from, and the datagrams that it becomes.

use super::in_flight::{InFlight, SentDatagram, SentWord};
use crate::bits::BitWriter;
use crate::delta::Model;
use crate::link::{Link, Outbound};
use crate::protocol::framing::{FramingSymbol, FramingWriter};
use crate::protocol::header::{Controlled, MAX_REFERENCE_DISTANCE, SnapshotContext, SnapshotHeader};
use crate::protocol::message::LevelTag;
use crate::protocol::record::{End, age_of};
use crate::server::client_id::ClientId;
use crate::server::world::World;
use crate::time::Micros;
use crate::visibility::Viewer;

pub struct SnapshotRequest<'a> {
    pub now: Micros,
    pub client: ClientId,
    /// Whether the learner wants this snapshot.
    pub is_sampled: bool,
    pub world: &'a World,
    pub model: &'a Model,
    pub link: &'a mut Link,
    pub level_tag: LevelTag,
    pub viewer: &'a mut Viewer,
    pub controlled: &'a Controlled,
    /// The sender fills in the controlled list, the parts, and what the client has joined and forgotten.
    pub header: SnapshotHeader,
}

impl<'a> SnapshotRequest<'a> {
    /// Writes the next datagram's header. Returns its framing, and the movers that it may imply.
    #[inline(always)]
    pub(super) fn begin<'f, 'm>(
        &self,
        in_flight: &'m InFlight,
        symbols: &'f mut Vec<FramingSymbol>,
        writer: &mut BitWriter<'_>,
    ) -> (FramingWriter<'f>, &'m [SentWord])
    where
        'a: 'f,
    {
        const NO_REFERENCE: &SnapshotContext = &SnapshotContext::NONE;
        let reference = in_flight.reference();
        let distance = self.link.next_sequence() - reference.sequence;
        let (distance, context, movers) =
            if reference.context.at.tick != 0 && distance <= MAX_REFERENCE_DISTANCE {
                (distance, &reference.context, &reference.words[..])
            } else {
                (0, NO_REFERENCE, &[][..])
            };
        let protocol = self.world.protocol();
        self.header.write(&protocol.rules, distance, context, writer);
        let at = self.header.context.at;
        let symbols = self.is_sampled.then_some(symbols);
        let reference_age = age_of(context.at.tick, at.tick);
        let even_age = self.world.store().even_age();
        (FramingWriter::new(protocol, self.model, at, reference_age, even_age, symbols), movers)
    }

    /// Logs the datagram whose snapshot has these bits, and sends it.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        mut sent: Box<SentDatagram>,
        end: End,
        bits: usize,
        in_flight: &mut InFlight,
        outbound: &mut Outbound,
    ) {
        sent.sequence = self.link.next_sequence();
        sent.context = self.header.context;
        sent.reference = in_flight.reference().context.at.tick;
        sent.is_whole = end == End::Complete && self.header.part == 0;
        sent.lists_controlled = self.header.controlled.is_some();
        in_flight.push(sent);
        self.link.send_payload(self.now, bits, end != End::MoreParts, outbound);
    }
}
