//! Client: inspecting types.

use super::basics::SNW_NONE;
use super::boundary::{Growable, Output};
use super::endpoints::snw_client;
use super::handle::call;
use super::schema::{
    SNW_CLAMP, SNW_CLOCK, SNW_EITHER_SIGN, SNW_KIND, SNW_PRIVATE, SNW_REFERS, SNW_SPAWN_KEY, SNW_STRUCT,
    SNW_UNPREDICTED, SNW_WRAP, snw_field, snw_type,
};
use crate::error::{Result, error};
use crate::{ClientCore, Overflow, Type};

fn type_at(client: &ClientCore, index: u32) -> Result<Option<&Type>> {
    let (types, command) = client.types()?;
    Ok(if index == SNW_NONE { Some(command) } else { types.get(index as usize) })
}

/// Describes one of the client's types, from index 0 on, or with SNW_NONE its command: 1 if there is one, else
/// 0. A client that declared none has the server's, laid out as a C compiler would. `fields` is NULL; the
/// other pointers live as long as the client. Errors: STATE (before SNW_EVENT_CONNECTED).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_type(client: *mut snw_client, index: u32, r#type: *mut snw_type) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `type` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let output = Output::new(r#type)?;
            let Some(own) = type_at(client, index)? else { return Ok(false) };
            output.write(snw_type {
                struct_size: own.size as u32,
                name: client.c_name(&own.name),
                defaults: own.defaults.as_ref().map_or(std::ptr::null(), |bytes| bytes.as_ptr().cast()),
                field_count: own.fields.len() as u32,
                send_interval: own.send_interval,
                priority: own.priority.into(),
                ..snw_type::zeroed()
            });
            Ok(true)
        })
    }
}

/// Describes field `index`, from 0 on, of one of the client's types, or with type SNW_NONE of its command: 1
/// if there is one, else 0. The names live as long as the client; the other pointers are NULL. Errors: STATE (before
/// SNW_EVENT_CONNECTED).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_field(
    client: *mut snw_client,
    r#type: u32,
    index: u32,
    field: *mut snw_field,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `field` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let output = Output::new(field)?;
            let own =
                type_at(client, r#type)?.ok_or_else(|| error!(Argument, "there is no type {}", r#type))?;
            let Some(own) = own.fields.get(index as usize) else { return Ok(false) };
            let overflow = match own.overflow {
                Overflow::Refuse => 0,
                Overflow::Wrap => SNW_WRAP,
                Overflow::Clamp => SNW_CLAMP,
            };
            output.write(snw_field {
                offset: own.offset as u32,
                name: client.c_name(&own.name),
                rate: own.rate.as_ref().map_or(std::ptr::null(), |rate| client.c_name(rate)),
                element_size: own.element_size() as u32,
                count: own.count as u32,
                r#type: if own.members.is_empty() { own.scalar as u32 } else { SNW_STRUCT },
                flags: overflow
                    | (SNW_PRIVATE * u32::from(own.private))
                    | (SNW_KIND * u32::from(own.kind))
                    | (SNW_CLOCK * u32::from(own.clock))
                    | (SNW_EITHER_SIGN * u32::from(own.either_sign))
                    | (SNW_UNPREDICTED * u32::from(own.unpredicted))
                    | (SNW_SPAWN_KEY * u32::from(own.spawn_key))
                    | (SNW_REFERS * u32::from(own.refers.is_some())),
                bits: own.bits,
                lerp: own.lerp as u32,
                step: own.step,
                grid: own.grid,
                time_unit: own.time_unit,
                rate_scale: if own.rate_scale == 1.0 { 0.0 } else { own.rate_scale },
                tolerance: own.tolerance,
                mask: own.mask,
                none: own.refers.unwrap_or(0),
                circle: own.circle,
                length_offset: own.length.map_or(0, |length| length.offset as u32),
                length_size: own.length.map_or(0, |length| length.size as u32),
                ..snw_field::zeroed()
            });
            Ok(true)
        })
    }
}
