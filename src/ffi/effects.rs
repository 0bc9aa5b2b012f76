//! Typed effects.

use std::ffi::c_void;

use super::boundary::{Growable, array, bytes, check_flags, growable, input, position_at};
use super::endpoints::{snw_client_id, snw_server};
use super::handle::call;
use super::sight::audience_of;
use crate::error::error;
use crate::{ClientId, EffectOptions, Recipients};

/// A bit of `snw_reach.flags`: only for whoever sees `entity` at their next snapshot, or saw it until it was
/// destroyed. Those who see it privately get the effect's private fields.
pub const SNW_TO_VIEWERS: u32 = 1;
/// A bit of `snw_reach.flags`: everyone who gets the effect gets its private fields.
pub const SNW_WITH_PRIVATE: u32 = 2;

/// Who gets an effect. With all zeros, every client in the level does, without its private fields.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_reach {
    pub size: u32,
    /// SNW_TO_VIEWERS, SNW_WITH_PRIVATE.
    pub flags: u32,
    /// Three floats: only for clients with a viewpoint within `range` of them. Beyond half the range ever
    /// fewer get it, and none who is at the bandwidth limit. NULL for no such test, and with SNW_TO_VIEWERS.
    pub position: *const f32,
    /// The clients that `audience` leaves out, or limits the effect to.
    pub clients: *const snw_client_id,
    pub client_count: u32,
    /// SNW_AUDIENCE_EXCEPT or SNW_AUDIENCE_ONLY.
    pub audience: u32,
    /// The entity of SNW_TO_VIEWERS.
    pub entity: u32,
    /// The distance from `position`, up to 1e15.
    pub range: f32,
}

growable!(snw_reach = 40);

/// Sends a struct of any registered type as an effect of the next commit, such as an explosion or a sound. It
/// rides in the snapshots, coded like an entity, and is repeated for up to half a second until acked. A client
/// polls it at most once, as SNW_EVENT_EFFECT, when its view time reaches that tick. `size` is at least the
/// type's. With `reach` NULL, every client in the level gets it. Up to 16,384 effects and messages for viewers
/// or those near are sent a second. Errors: NOT_FOUND (the entity or a client), VALUE, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_send_effect(
    server: *mut snw_server,
    r#type: u32,
    state: *const c_void,
    size: usize,
    reach: *const snw_reach,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `state` has `size` readable bytes; `reach` is readable for
    // its `size`, with three floats and `client_count` ids. A `ClientId` is a transparent `u64`.
    unsafe {
        call(server, |server| {
            let reach = if reach.is_null() { snw_reach::zeroed() } else { input(reach)? };
            check_flags("flags", reach.flags, SNW_TO_VIEWERS | SNW_WITH_PRIVATE)?;
            let to = match (reach.flags & SNW_TO_VIEWERS != 0, reach.position.is_null()) {
                (false, true) => Recipients::All,
                (true, true) => Recipients::ViewersOf(reach.entity),
                (false, false) => Recipients::Near(position_at("position", reach.position)?, reach.range),
                (true, false) => return Err(error!(Argument, "an effect for viewers has no position")),
            };
            let clients = array("clients", reach.clients.cast::<ClientId>(), reach.client_count as usize)?;
            let options = EffectOptions {
                audience: audience_of(reach.audience, clients)?,
                with_private: reach.flags & SNW_WITH_PRIVATE != 0,
            };
            server.send_effect_with(to, options, r#type as usize, bytes("state", state, size)?)
        })
    }
}
