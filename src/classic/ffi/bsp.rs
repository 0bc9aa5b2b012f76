//! Visibility from maps.

use std::ffi::c_void;

use crate::classic::{Bsp, Touched};
use crate::ffi::boundary::{Output, bytes, input, position_at};
use crate::ffi::handle::{Handle, call, create, destroy, last_error, opaque};
use crate::ffi::{snw_error, snw_map, snw_place, snw_viewpoint};

/// The visibility data of a `.bsp` map.
pub struct snw_bsp(Handle<Reader>);
opaque!(snw_bsp, Reader);

/// A map with the answers that it has lent out.
pub struct Reader {
    bsp: Bsp,
    touched: Touched,
    /// One number. On the heap, the pointer lent to it survives the next call's exclusive borrow of the reader.
    cluster: Vec<u32>,
}

/// Reads the bytes of an IBSP file, version 46 or 47. `error` may be NULL. Errors: FORMAT, naming the lump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_create(
    data: *const c_void,
    length: usize,
    bsp: *mut *mut snw_bsp,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `data` has `length` readable bytes; `bsp` has room for a handle; `error` has room
    // for an `snw_error`.
    unsafe {
        create(bsp, error, || {
            Ok(Reader {
                bsp: Bsp::parse(bytes("data", data, length)?)?,
                touched: Touched::default(),
                cluster: vec![0],
            })
        })
    }
}

/// Frees a map, or does nothing with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_destroy(bsp: *mut snw_bsp) -> i32 {
    // SAFETY: `bsp` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(bsp) }
}

/// Copies the code and message of the last call on this map that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_last_error(bsp: *mut snw_bsp, error: *mut snw_error) -> i32 {
    // SAFETY: unless null, `bsp` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(bsp, error) }
}

/// Gives the table for snw_server_set_map. Its rows live as long as `bsp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_map(bsp: *mut snw_bsp, map: *mut snw_map) -> i32 {
    // SAFETY: unless null, `bsp` is a live handle; `map` is writable for its `size`.
    unsafe { call(bsp, |reader| Output::new(map).map(|map| map.write(reader.bsp.map().into()))) }
}

/// Sets a viewpoint's cluster and area from its `position`, and leaves its other members. The cluster lives
/// until the next such call on `bsp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_locate(bsp: *mut snw_bsp, viewpoint: *mut snw_viewpoint) -> i32 {
    // SAFETY: unless null, `bsp` is a live handle; `viewpoint` is readable and writable for its `size`, with
    // three floats at `position`.
    unsafe {
        call(bsp, |reader| {
            let given = input(viewpoint)?;
            let [cluster, area] = reader.bsp.locate(position_at("position", given.position)?);
            reader.cluster[0] = cluster;
            Output::new(viewpoint)?.write(snw_viewpoint {
                clusters: reader.cluster.as_ptr(),
                cluster_count: 1,
                area,
                ..given
            });
            Ok(())
        })
    }
}

/// Sets a place's clusters and areas to all that a box touches, and leaves its other members. `min` and `max`
/// are three floats each. The lists live until the next such call on `bsp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_bsp_touch(
    bsp: *mut snw_bsp,
    min: *const f32,
    max: *const f32,
    place: *mut snw_place,
) -> i32 {
    // SAFETY: unless null, `bsp` is a live handle; `min` has three floats; `max` has three floats; `place` is
    // readable and writable for its `size`.
    unsafe {
        call(bsp, |Reader { bsp, touched, .. }| {
            let given = input(place)?;
            bsp.touch(position_at("min", min)?, position_at("max", max)?, touched);
            let cluster_count = touched.clusters.len() as u32;
            let area_count = touched.areas.len() as u32;
            Output::new(place)?.write(snw_place {
                clusters: touched.clusters.as_ptr(),
                areas: touched.areas.as_ptr(),
                cluster_count,
                area_count,
                ..given
            });
            Ok(())
        })
    }
}
