//! Arguments made from the tape, and held until the call has returned.

use super::super::game::{self, SIZE};
use super::super::tape::Tape;
use super::{Caller, PEER};
use snapwire::ffi::*;
use snapwire::{Field, Overflow, Type};
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

impl Caller<'_> {
    pub(super) fn hold<T: 'static>(&mut self, mut values: Vec<T>) -> *mut T {
        let pointer = values.as_mut_ptr();
        self.held.push(Box::new(values));
        if self.tape.rarely() { null_mut() } else { pointer }
    }

    /// A struct that starts with its size, which may be that of another release, or too small for any.
    pub(super) fn sized<T: 'static>(&mut self, value: T) -> *mut T {
        #[repr(C)]
        struct Longer<T>(T, [u8; 16]);
        let odd = self.tape.rarely();
        let mut longer = Longer(value, [(odd && self.tape.flag()).into(); 16]);
        if odd {
            // A size never cuts a pointer in two.
            let size = self.tape.below(size_of::<Longer<T>>() / 8 + 1) * 8;
            let size = if size == 0 { self.tape.below(5) } else { size };
            // SAFETY: each of these structs starts with a `u32`.
            unsafe { (&raw mut longer).cast::<u32>().write(size as u32) };
        }
        self.hold(vec![longer]).cast()
    }

    pub(super) fn list<T: 'static>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> (*mut T, usize) {
        let count = if self.tape.rarely() { self.tape.below(80) } else { self.tape.below(4) };
        let values = (0..count).map(|_| make(self)).collect();
        (self.hold(values), count)
    }

    pub(super) fn numbers(&mut self) -> (*mut u32, usize) {
        self.list(|caller| caller.tape.u32())
    }

    pub(super) fn data(&mut self) -> (*mut c_void, usize) {
        let length = if self.tape.rarely() { self.tape.offset() } else { self.tape.byte().into() };
        let mut bytes = vec![self.tape.byte(); length];
        self.tape.patch(&mut bytes);
        (self.hold(bytes).cast(), length)
    }

    /// A struct of entity type `index`, or with any higher index a command.
    pub(super) fn state_bytes(&mut self, index: u32) -> Vec<u8> {
        let declared = self.types.get(index as usize).unwrap_or(&self.command);
        let mut state = game::state(declared, self.tape.byte().into());
        self.tape.patches(&mut state);
        state
    }

    pub(super) fn state(&mut self, index: u32) -> *mut c_void {
        let state = self.state_bytes(index);
        self.hold(state).cast()
    }

    pub(super) fn room(&mut self) -> *mut c_void {
        self.hold(vec![0u8; SIZE]).cast()
    }

    pub(super) fn state_size(&mut self) -> usize {
        if self.tape.rarely() { self.tape.below(SIZE) } else { SIZE }
    }

    fn name(&mut self, name: &str) -> *const c_char {
        self.hold(CString::new(name).unwrap().into_bytes_with_nul()).cast()
    }

    pub(super) fn text(&mut self) -> *const c_char {
        let length = self.tape.below(24);
        let repeats = self.tape.pick(&[1, 1, 1, 30]);
        let bytes = [self.tape.take(length).repeat(repeats), vec![0]].concat();
        self.hold(bytes).cast()
    }

    pub(super) fn point(&mut self) -> *mut f32 {
        let point = self.tape.point();
        self.hold(point.into())
    }

    pub(super) fn id(&mut self) -> snw_client_id {
        match self.tape.byte() {
            0..208 => self.ids[self.ids.len() - 1],
            208..240 => self.tape.pick(&self.ids),
            _ => self.tape.i64() as u64,
        }
    }

    pub(super) fn time(&mut self) -> i64 {
        if self.tape.flag() { self.tape.i64() } else { self.game_time.wrapping_sub(self.tape.i64()) }
    }

    pub(super) fn address(&mut self) -> *mut snw_address {
        let other = self.tape.flag();
        let address = if other { snw_address { length: self.tape.byte(), bytes: [4; 31] } } else { PEER };
        self.hold(vec![address])
    }

    pub(super) fn info(&mut self) -> *mut snw_entity_info {
        self.sized(init!(snw_entity_info {}))
    }

    pub(super) fn error(&mut self) -> *mut snw_error {
        self.hold(vec![snw_error { code: 0, message: [0; 252] }])
    }

    pub(super) fn content(&mut self) -> snw_content {
        let mut name = [self.tape.pick(&[0, 0, 0, 65]); 256];
        name[0] = self.tape.byte() as c_char;
        init!(snw_content { name, digest: [self.tape.byte() & 1; 32] })
    }

    pub(super) fn viewpoint(&mut self) -> snw_viewpoint {
        let (clusters, count) = self.numbers();
        let position = self.point();
        let area = self.tape.u32();
        let radius = self.tape.f32();
        let hysteresis = self.tape.f32();
        init!(snw_viewpoint { area, position, clusters, cluster_count: count as u32, radius, hysteresis })
    }

    pub(super) fn conditions(&mut self) -> *mut snw_conditions {
        let tape = &mut self.tape;
        let [delay, jitter, queue, stall_length, stall_spacing] = [(); 5].map(|()| tape.i64());
        let [loss, burst, duplicate, reorder] = [(); 4].map(|()| tape.f64());
        let bandwidth = tape.u32();
        let link = init!(snw_conditions { bandwidth, delay, jitter, queue, loss, burst, duplicate, reorder });
        self.sized(snw_conditions { stall_length, stall_spacing, ..link })
    }

    fn declare_field(&mut self, field: &Field) -> snw_field {
        let overflow = match field.overflow {
            Overflow::Refuse => 0,
            Overflow::Wrap => SNW_WRAP,
            Overflow::Clamp => SNW_CLAMP,
        };
        let name = self.name(&field.name);
        let rate = field.rate.as_ref().map_or(null(), |rate| self.name(rate));
        let plain = init!(snw_field {
            name,
            rate,
            offset: field.offset as u32,
            element_size: field.scalar.size() as u32,
            count: field.count as u32,
            r#type: field.scalar as u32,
            bits: field.bits,
            lerp: field.lerp as u32,
            flags: overflow
                | (u32::from(field.private) * SNW_PRIVATE)
                | (u32::from(field.kind) * SNW_KIND)
                | (u32::from(field.clock) * SNW_CLOCK)
                | (u32::from(field.either_sign) * SNW_EITHER_SIGN)
                | (u32::from(field.unpredicted) * SNW_UNPREDICTED)
                | (u32::from(field.spawn_key) * SNW_SPAWN_KEY)
                | (u32::from(field.refers.is_some()) * SNW_REFERS),
            tolerance: field.tolerance,
            circle: field.circle,
            mask: field.mask,
            length_offset: field.length.map_or(0, |length| length.offset as u32),
            length_size: field.length.map_or(0, |length| length.size as u32),
            step: field.step,
            grid: field.grid,
            time_unit: field.time_unit,
            rate_scale: field.rate_scale,
        });
        if field.members.is_empty() {
            return plain;
        }
        let members: Vec<_> = field.members.iter().map(|member| self.declare_field(member)).collect();
        snw_field {
            r#type: SNW_STRUCT,
            element_size: field.item_size as u32,
            member_count: members.len() as u32,
            members: self.hold(members),
            ..plain
        }
    }

    /// The C form of a type; if `odd`, with a few members changed.
    pub(super) fn declare(&mut self, declared: &Type, odd: bool) -> snw_type {
        let rest = std::mem::replace(&mut self.tape, Tape(&[]));
        let mut fields: Vec<_> = declared.fields.iter().map(|field| self.declare_field(field)).collect();
        self.tape = rest;
        let mut whole = init!(snw_type { struct_size: SIZE as u32, field_count: fields.len() as u32 });
        for _ in 0..if odd { self.tape.below(4) } else { 0 } {
            let other = self.tape.pick(&fields);
            let index = self.tape.below(fields.len());
            let field = &mut fields[index];
            match self.tape.below(23) {
                0 => field.offset = self.tape.u32(),
                1 => field.count = self.tape.u32(),
                2 => (field.r#type, field.element_size) = (other.r#type, other.element_size),
                3 => (field.r#type, field.element_size) = (self.tape.u32(), self.tape.u32()),
                4 => field.flags = self.tape.below(512) as u32,
                5 => field.bits = self.tape.below(70) as u32,
                6 => field.lerp = self.tape.u32(),
                7 => field.step = self.tape.f64(),
                8 => field.grid = self.tape.f64(),
                9 => field.time_unit = self.tape.u32(),
                10 => field.rate = if self.tape.flag() { other.name } else { null() },
                11 => field.name = self.text(),
                12 => whole.struct_size = self.state_size() as u32,
                13 => whole.field_count = index as u32,
                14 => whole.send_interval = self.tape.u32(),
                15 => whole.priority = self.tape.f64(),
                16 => field.rate_scale = self.tape.f64(),
                17 => field.mask = self.tape.i64() as u64,
                18 => (field.length_offset, field.length_size) = (self.tape.u32(), self.tape.u32()),
                19 => (field.circle, field.tolerance) = (self.tape.u32(), self.tape.f64()),
                20 => {
                    field.r#type = SNW_STRUCT;
                    field.element_size = self.tape.u32();
                    let member = snw_field { offset: self.tape.u32(), bitfield: null(), ..other };
                    field.members = self.hold(vec![member]);
                    field.member_count = 1;
                }
                21 => {
                    let mut probe = vec![0u8; SIZE];
                    self.tape.patches(&mut probe);
                    field.bitfield = self.hold(probe).cast();
                }
                _ => whole.defaults = self.state(0),
            }
        }
        snw_type { name: self.name(&declared.name), fields: self.hold(fields), ..whole }
    }

    /// The entity types and the command type.
    pub(super) fn schema(&mut self, odd: bool) -> (*const snw_type, *const snw_type) {
        let types = self.types.clone().iter().map(|declared| self.declare(declared, odd)).collect();
        let command = self.declare(&self.command.clone(), odd);
        (self.hold(types), self.sized(command))
    }
}
