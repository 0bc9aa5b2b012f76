//! The engine's messages, on their way to clients.

use super::connection_table::ConnectionTable;
use super::timer::ServiceTimer;
use crate::error::{Result, ensure};
use crate::protocol::message::{Envelope, SendOptions};
use crate::server::client_id::ClientId;
use crate::server::world::{EffectReach, World};

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recipients {
    /// One client.
    Client(ClientId),
    /// Every client that has a slot.
    All,
    /// Whoever sees this entity at their next snapshot, or saw it at their last. Not for reliable messages.
    ViewersOf(u32),
    /// Clients with a viewpoint within this range of this point. Beyond half the range ever fewer get it, and
    /// none whose rate is short. Not for reliable messages.
    Near([f32; 3], f32),
}

/// Queues a message on each recipient's link, or leaves it with the world as an effect. Returns how many were skipped.
pub fn queue_message(
    to: Recipients,
    options: SendOptions,
    envelope: &Envelope<'_>,
    connections: &mut ConnectionTable,
    timer: &mut ServiceTimer,
    world: &mut World,
) -> Result<usize> {
    let config = world.config();
    let length = envelope.data.len();
    options.check(length, config.max_message, config.datagram_size as usize)?;
    let indices = match to {
        Recipients::Client(client) => {
            let connection = connections.get(client)?;
            ensure!(connection.slot.is_some(), State, "client {} has not been accepted", client.0);
            client.index()..client.index() + 1
        }
        Recipients::All => 0..connections.len(),
        Recipients::ViewersOf(entity) => {
            return world.add_effect(EffectReach::Viewers(entity), options.delivery, envelope).map(|()| 0);
        }
        Recipients::Near(position, range) => {
            return world
                .add_effect(EffectReach::Near(position, range), options.delivery, envelope)
                .map(|()| 0);
        }
    };
    let recipients = connections.range(indices.clone());
    for connection in recipients.filter(|connection| connection.is_admitted() && !options.skip_full) {
        options.check_room(length, &connection.link).map_err(|error| match to {
            Recipients::Client(_) => error,
            _ => error.within(format_args!("client {}", connection.id.0)),
        })?;
    }
    let mut skipped = 0;
    for index in indices {
        let Some(connection) = connections.at(index).filter(|connection| connection.is_admitted()) else {
            continue;
        };
        if options.check_room(length, &connection.link).is_ok() {
            connection.feed.on_message(options.delivery);
            envelope.send(timer.now(), options, connection.feed.level_tag(), &mut connection.link);
        } else {
            skipped += 1;
            connection.pending.skipped_messages += 1;
            connections.notice(index);
        }
    }
    timer.wake();
    Ok(skipped)
}
