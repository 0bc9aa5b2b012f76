//! Server: visibility and priority.

use std::ffi::c_void;

use super::boundary::{
    Buffer, array, bytes, check_flags, for_each_input, growable, input, optional_bytes, position_at,
};
use super::endpoints::{snw_client_id, snw_server};
use super::handle::call;
use super::world::entities_at;
use crate::error::{Result, ensure, error};
use crate::visibility::MAX_VIEWPOINTS;
use crate::{Audience, ClientId, Map, Place, View, Viewpoint};

/// How one client sees one entity, for snw_server_set_view: the visibility rules decide, and what they show
/// is public.
pub const SNW_VIEW_RULES: u32 = 0;
/// How one client sees one entity, for snw_server_set_view: never sent.
pub const SNW_VIEW_HIDDEN: u32 = 1;
/// How one client sees one entity, for snw_server_set_view: always sent, without private fields.
pub const SNW_VIEW_PUBLIC: u32 = 2;
/// How one client sees one entity, for snw_server_set_view: always sent, with private fields.
pub const SNW_VIEW_PRIVATE: u32 = 3;

/// Whom the rules may show an entity to, for snw_server_set_audience: all but the listed clients.
pub const SNW_AUDIENCE_EXCEPT: u32 = 0;
/// Whom the rules may show an entity to, for snw_server_set_audience: the listed clients and no others.
pub const SNW_AUDIENCE_ONLY: u32 = 1;

/// A bit of `snw_place.flags`: seen from anywhere, and whatever the engine's own lists say.
pub const SNW_EVERYWHERE: u32 = 1;

/// A level's potentially visible set.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_map {
    pub size: u32,
    /// Up to 65,536.
    pub cluster_count: u32,
    /// Up to 65,536. With none, areas are not tested.
    pub area_count: u32,
    /// The bytes from one row to the next. Default: (cluster_count + 7) / 8.
    pub row_bytes: u32,
    /// `cluster_count * row_bytes` bytes. Cluster a sees b if row a has bit b % 8 of byte b / 8. With NULL
    /// each sees all.
    pub rows: *const u8,
}

/// A point that a client sees from. It sees what passes both its cluster test and its radius test; a test
/// that the viewpoint or the entity gives no data for is passed. SNW_NONE is a cluster or area inside a wall.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_viewpoint {
    pub size: u32,
    /// The area that it is in, if the map has any.
    pub area: u32,
    /// Three floats, or NULL. A radius needs it, and it lets near entities go first at the bandwidth limit.
    pub position: *const f32,
    /// The clusters that the viewpoint is in. It sees what any of them sees.
    pub clusters: *const u32,
    pub cluster_count: u32,
    /// How far it sees, up to 1e15. Default: no radius test.
    pub radius: f32,
    /// How much further an entity that is seen may go before it is lost. Default: a tenth of the radius.
    pub hysteresis: f32,
    pub reserved: u32,
}

/// Where an entity is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_place {
    pub size: u32,
    /// SNW_EVERYWHERE.
    pub flags: u32,
    /// Three floats, or NULL.
    pub position: *const f32,
    /// The clusters that it touches. NULL passes every cluster test; any other empty list passes none.
    pub clusters: *const u32,
    /// The areas that it touches. With none, or if it has no cluster test, doors do not hide it.
    pub areas: *const u32,
    /// Whoever sees the entity from a viewpoint also sees from this one; or NULL.
    pub portal: *const snw_viewpoint,
    pub cluster_count: u32,
    pub area_count: u32,
    /// The portal works only from this near to `position`. Default: any distance.
    pub portal_range: f32,
    pub reserved: u32,
}

growable!(snw_map = 24, snw_viewpoint = 40, snw_place = 56);

impl From<Map<'_>> for snw_map {
    fn from(map: Map<'_>) -> Self {
        let rows = if map.rows.is_empty() { std::ptr::null() } else { map.rows.as_ptr() };
        Self {
            size: 0,
            cluster_count: map.cluster_count as u32,
            area_count: map.area_count as u32,
            row_bytes: map.row_bytes as u32,
            rows,
        }
    }
}

impl snw_viewpoint {
    /// # Safety
    /// Its pointers are as the header says, and live for `'a`.
    unsafe fn resolve<'a>(self) -> Result<Viewpoint<'a>> {
        check_flags("reserved", self.reserved, 0)?;
        // SAFETY: unless null, `position` has three floats, and `clusters` has `cluster_count` numbers that
        // live for `'a`.
        unsafe {
            Ok(Viewpoint {
                position: (!self.position.is_null())
                    .then(|| position_at("position", self.position))
                    .transpose()?,
                radius: self.radius,
                hysteresis: if self.hysteresis == 0.0 { self.radius / 10.0 } else { self.hysteresis },
                clusters: array("clusters", self.clusters, self.cluster_count as usize)?,
                area: self.area,
            })
        }
    }
}

/// Replaces the map, with every door closed. Entities and viewpoints keep their numbers. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_map(server: *mut snw_server, map: *const snw_map) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `map` is readable for its `size`, with `row_bytes` for
    // each cluster in `rows`.
    unsafe {
        call(server, |server| {
            let map = input(map)?;
            let cluster_count = map.cluster_count as usize;
            let area_count = map.area_count as usize;
            let row_bytes =
                if map.row_bytes == 0 { cluster_count.div_ceil(8) } else { map.row_bytes as usize };
            let rows = optional_bytes("rows", map.rows.cast(), cluster_count.saturating_mul(row_bytes))?
                .unwrap_or_default();
            server.set_map(&Map { cluster_count, area_count, rows, row_bytes })
        })
    }
}

/// Opens the door between two areas if `open` is not 0, else closes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_door(
    server: *mut snw_server,
    area: u32,
    other_area: u32,
    open: u32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_door(area, other_area, open != 0)) }
}

/// Says where an entity is, until the next such call. An entity with no place is seen from anywhere.
/// Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_place(
    server: *mut snw_server,
    entity: u32,
    place: *const snw_place,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `place` is readable for its `size`, with a live
    // position, lists and portal.
    unsafe {
        call(server, |server| {
            let given = input(place)?;
            check_flags("flags", given.flags, SNW_EVERYWHERE)?;
            check_flags("reserved", given.reserved, 0)?;
            let clusters = array("clusters", given.clusters, given.cluster_count as usize)?;
            let place = Place {
                position: (!given.position.is_null())
                    .then(|| position_at("position", given.position))
                    .transpose()?,
                clusters: (!given.clusters.is_null()).then_some(clusters),
                areas: array("areas", given.areas, given.area_count as usize)?,
                everywhere: given.flags != 0,
                portal: (!given.portal.is_null()).then(|| input(given.portal)?.resolve()).transpose()?,
                portal_range: given.portal_range,
            };
            server.set_place(entity, &place)
        })
    }
}

/// Sets only the positions of `count` entities, placed before or not. Their numbers are `entities`, or if
/// that is NULL they run from `first`. Each position is three floats, and they lie `stride` bytes apart. If
/// one is refused, none is set. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_positions(
    server: *mut snw_server,
    entities: *const u32,
    first: u32,
    count: usize,
    positions: *const f32,
    stride: usize,
) -> i32 {
    const SIZE: usize = size_of::<[f32; 3]>();
    // SAFETY: unless null, `server` is a live handle; `entities` has `count` numbers; `positions` has `count`
    // positions `stride` bytes apart, and the slice ends with the last.
    unsafe {
        call(server, |server| {
            let (numbers, length) = entities_at(entities, first, count, SIZE, stride)?;
            let positions = bytes("positions", positions.cast(), length)?;
            let position = |index: usize| {
                std::array::from_fn(|axis| {
                    f32::from_ne_bytes(positions[index * stride..].as_chunks().0[axis])
                })
            };
            server.set_positions(numbers, position)
        })
    }
}

/// Replaces a client's viewpoints, up to 64. It sees what any of them sees; with none, everything.
/// Errors: NOT_FOUND, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_viewpoints(
    server: *mut snw_server,
    client: snw_client_id,
    viewpoints: *const snw_viewpoint,
    count: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `viewpoints` has `count` structs of the first one's
    // `size`, each with a live position and clusters.
    unsafe {
        call(server, |server| {
            ensure!(count <= MAX_VIEWPOINTS, Limit, "a client has at most {MAX_VIEWPOINTS} viewpoints");
            let mut resolved = [Viewpoint::default(); MAX_VIEWPOINTS];
            for_each_input(viewpoints, count, |index, viewpoint| Ok(resolved[index] = viewpoint.resolve()?))?;
            server.set_viewpoints(ClientId(client), &resolved[..count])
        })
    }
}

/// Limits whom the rules may show an entity to, by an SNW_AUDIENCE_ constant and a list of clients.
/// Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_audience(
    server: *mut snw_server,
    entity: u32,
    audience: u32,
    clients: *const snw_client_id,
    count: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `clients` has `count` numbers. A `ClientId` is a
    // transparent `u64`.
    unsafe {
        call(server, |server| {
            let clients = array("clients", clients.cast::<ClientId>(), count)?;
            server.set_audience(entity, audience_of(audience, clients)?)
        })
    }
}

/// Says which clients get an entity's fields that have this `snw_field.circle`, 1 to 8, until the next such call: a
/// team, a squad, the spectators. At first none does, but for those that see it privately. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_circle(
    server: *mut snw_server,
    entity: u32,
    circle: u32,
    clients: *const snw_client_id,
    count: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `clients` has `count` numbers. A `ClientId` is a
    // transparent `u64`.
    unsafe {
        call(server, |server| server.set_circle(entity, circle, array("clients", clients.cast(), count)?))
    }
}

pub(super) fn audience_of(audience: u32, clients: &[ClientId]) -> Result<Audience<'_>> {
    match audience {
        SNW_AUDIENCE_EXCEPT => Ok(Audience::Except(clients)),
        SNW_AUDIENCE_ONLY => Ok(Audience::Only(clients)),
        _ => Err(error!(Argument, "unknown audience {audience}")),
    }
}

/// Sets how one client sees one entity, to an SNW_VIEW_ constant, for as long as both last. A controller
/// sees its entity privately whatever this says. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_view(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
    view: u32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe {
        call(server, |server| {
            let view = match view {
                SNW_VIEW_RULES => View::Rules,
                SNW_VIEW_HIDDEN => View::Hidden,
                SNW_VIEW_PUBLIC => View::Public,
                SNW_VIEW_PRIVATE => View::Private,
                _ => return Err(error!(Argument, "unknown view {view}")),
            };
            server.set_view(entity, ClientId(client), view)
        })
    }
}

/// The engine's own visibility: limits a client to the listed entity numbers, in any order, until the
/// next such call. It still sees what it controls. Errors: NOT_FOUND, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_visible(
    server: *mut snw_server,
    client: snw_client_id,
    entities: *const u32,
    count: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `entities` has `count` numbers.
    unsafe {
        call(server, |server| server.set_visible(ClientId(client), array("entities", entities, count)?))
    }
}

/// The engine's own visibility: limits a client to the entities in a bit set of `length` bytes, until the
/// limit is next set. Entity k is bit k % 8 of byte k / 8. NULL lifts the limit, even one from
/// snw_server_set_visible. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_visible_bits(
    server: *mut snw_server,
    client: snw_client_id,
    bits: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `bits` has `length` readable bytes.
    unsafe {
        call(server, |server| {
            server.set_visible_bits(ClientId(client), optional_bytes("bits", bits, length)?)
        })
    }
}

/// Lists, in rising order, the entities that a client would see if the tick ended now. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_visible(
    server: *mut snw_server,
    client: snw_client_id,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `entities` has room for `capacity` numbers.
    unsafe {
        call(server, |server| {
            let list = Buffer::new("entities", entities, capacity)?;
            let visible = server.visible(ClientId(client))?;
            Ok(list.fill(|add| visible.for_each(add)))
        })
    }
}

/// Weights an entity, 0.001 to 1000, for one client or with client 0 for all. When a tick exceeds a client's
/// rate, records wait by the product of these two, the type's priority and nearness. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_priority(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
    priority: f32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe {
        call(server, |server| {
            server.set_priority(entity, (client != 0).then_some(ClientId(client)), priority)
        })
    }
}
