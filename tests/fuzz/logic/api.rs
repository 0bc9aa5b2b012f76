//! Calls of the C API on a connected pair, with any numbers, nulls and wrong struct sizes.
//!
//! Every pointer is null or valid for the size claimed. Nothing opens a socket or a file, or starts a thread.

#![allow(unsafe_code)]

use super::game::{self, SIZE};
use super::tape::Tape;
use snapwire::ffi::*;
use snapwire::{Overflow, Type};
use std::any::Any;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

const MOST_CALLS: usize = 200;
const TICK: i64 = 50_000;
const PEER: snw_address = snw_address { length: 1, bytes: [7; 31] };

/// Calls an export, which may refuse but must not report a bug.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: handles are null or live, and every other pointer is null, a live local, or held by the
        // `Caller` with room for the size claimed.
        let result = unsafe { $function($($argument),*) };
        assert_ne!(result, SNW_ERROR_INTERNAL, stringify!($function));
        result
    }};
}

/// SNW_INIT, with members.
macro_rules! init {
    ($name:ident { $($member:ident $(: $value:expr)?),* $(,)? }) => {{
        #[allow(unused)]
        // SAFETY: these structs hold only numbers and raw pointers.
        let zeros: $name = unsafe { std::mem::zeroed() };
        #[allow(clippy::needless_update)]
        $name { size: size_of::<$name>() as u32, $($member $(: $value)?,)* ..zeros }
    }};
}

struct Caller<'a> {
    tape: Tape<'a>,
    /// What the arguments of the present call point at.
    held: Vec<Box<dyn Any>>,
    types: Vec<Type>,
    command: Type,
    server: *mut snw_server,
    client: *mut snw_client,
    codec: *mut snw_codec,
    /// Every id that an event has named, stale ones included.
    ids: Vec<snw_client_id>,
    now: i64,
    game_time: i64,
}

unsafe extern "C" fn predict(user: *mut c_void, step: *const snw_step) -> i32 {
    // SAFETY: the library passes a live step, with at least one state of at least one byte.
    let step = unsafe {
        *(*(*step).states).cast::<u8>() ^= 1;
        *step
    };
    let mut state = [0u8; SIZE];
    call!(snw_world_entities(step.world, null_mut(), 0));
    call!(snw_world_read(step.world, step.number as u32 % 8, state.as_mut_ptr().cast(), SIZE, null_mut()));
    call!(snw_client_flush(user.cast()));
    (step.duration == 7).into()
}

pub fn run(input: &[u8]) {
    let mut caller = Caller {
        tape: Tape(&[]),
        held: Vec::new(),
        types: game::types(),
        command: game::command_type(),
        server: null_mut(),
        client: null_mut(),
        codec: null_mut(),
        ids: Vec::new(),
        now: 0,
        game_time: 0,
    };
    let mut tape = Tape(input);
    let [server_flags, client_flags] = tape.array();
    caller.new_server(server_flags.into(), false);
    caller.new_client(u32::from(client_flags) << 2, false);
    caller.new_codec(false);
    (0..6).for_each(|phase| caller.play(phase));
    assert!(!caller.ids.is_empty(), "the pair did not connect");
    call!(snw_server_set_controller(caller.server, 0, caller.ids[0]));
    caller.tape = tape;
    for _ in 0..MOST_CALLS {
        if caller.tape.is_empty() {
            break;
        }
        caller.held.clear();
        match caller.tape.below(8) {
            0 => caller.drive(),
            1 | 2 => caller.world_call(),
            3 => caller.sight_call(),
            4 => caller.server_call(),
            5 | 6 => caller.client_call(),
            _ => caller.other_call(),
        }
    }
    (0..3).for_each(|_| caller.tick(TICK));
    call!(snw_client_destroy(caller.client));
    call!(snw_server_destroy(caller.server));
    call!(snw_codec_destroy(caller.codec));
}

/// Arguments.
impl Caller<'_> {
    fn hold<T: 'static>(&mut self, mut values: Vec<T>) -> *mut T {
        let pointer = values.as_mut_ptr();
        self.held.push(Box::new(values));
        if self.tape.rarely() { null_mut() } else { pointer }
    }

    /// A struct that starts with its size, which may be that of another release, or too small for any.
    fn sized<T: 'static>(&mut self, value: T) -> *mut T {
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

    fn list<T: 'static>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> (*mut T, usize) {
        let count = if self.tape.rarely() { self.tape.below(80) } else { self.tape.below(4) };
        let values = (0..count).map(|_| make(self)).collect();
        (self.hold(values), count)
    }

    fn numbers(&mut self) -> (*mut u32, usize) {
        self.list(|caller| caller.tape.u32())
    }

    fn data(&mut self) -> (*mut c_void, usize) {
        let length = if self.tape.rarely() { self.tape.offset() } else { self.tape.byte().into() };
        let mut bytes = vec![self.tape.byte(); length];
        self.tape.patch(&mut bytes);
        (self.hold(bytes).cast(), length)
    }

    /// A struct of entity type `index`, or with any higher index a command.
    fn state_bytes(&mut self, index: u32) -> Vec<u8> {
        let declared = self.types.get(index as usize).unwrap_or(&self.command);
        let mut state = game::state(declared, self.tape.byte().into());
        self.tape.patches(&mut state);
        state
    }

    fn state(&mut self, index: u32) -> *mut c_void {
        let state = self.state_bytes(index);
        self.hold(state).cast()
    }

    fn room(&mut self) -> *mut c_void {
        self.hold(vec![0u8; SIZE]).cast()
    }

    fn state_size(&mut self) -> usize {
        if self.tape.rarely() { self.tape.below(SIZE) } else { SIZE }
    }

    fn name(&mut self, name: &str) -> *const c_char {
        self.hold(CString::new(name).unwrap().into_bytes_with_nul()).cast()
    }

    fn text(&mut self) -> *const c_char {
        let (length, repeats) = (self.tape.below(24), self.tape.pick(&[1, 1, 1, 30]));
        let bytes = [self.tape.take(length).repeat(repeats), vec![0]].concat();
        self.hold(bytes).cast()
    }

    fn point(&mut self) -> *mut f32 {
        let point = self.tape.point();
        self.hold(point.into())
    }

    fn id(&mut self) -> snw_client_id {
        match self.tape.byte() {
            0..208 => self.ids[self.ids.len() - 1],
            208..240 => self.tape.pick(&self.ids),
            _ => self.tape.i64() as u64,
        }
    }

    fn time(&mut self) -> i64 {
        if self.tape.flag() { self.tape.i64() } else { self.game_time.wrapping_sub(self.tape.i64()) }
    }

    fn address(&mut self) -> *mut snw_address {
        let other = self.tape.flag();
        let address = if other { snw_address { length: self.tape.byte(), bytes: [4; 31] } } else { PEER };
        self.hold(vec![address])
    }

    fn info(&mut self) -> *mut snw_entity_info {
        self.sized(init!(snw_entity_info {}))
    }

    fn error(&mut self) -> *mut snw_error {
        self.hold(vec![snw_error { code: 0, message: [0; 252] }])
    }

    fn content(&mut self) -> snw_content {
        let mut name = [self.tape.pick(&[0, 0, 0, 65]); 256];
        name[0] = self.tape.byte() as c_char;
        init!(snw_content { name, digest: [self.tape.byte() & 1; 32] })
    }

    fn viewpoint(&mut self) -> snw_viewpoint {
        let ((clusters, count), position) = (self.numbers(), self.point());
        let (area, radius, hysteresis) = (self.tape.u32(), self.tape.f32(), self.tape.f32());
        init!(snw_viewpoint { area, position, clusters, cluster_count: count as u32, radius, hysteresis })
    }

    fn conditions(&mut self) -> *mut snw_conditions {
        let tape = &mut self.tape;
        let [delay, jitter, queue] = [(); 3].map(|()| tape.i64());
        let [loss, burst, duplicate, reorder] = [(); 4].map(|()| tape.f64());
        let bandwidth = tape.u32();
        self.sized(init!(snw_conditions { bandwidth, delay, jitter, queue, loss, burst, duplicate, reorder }))
    }

    /// The C form of a type; if `odd`, with a few members changed.
    fn declare(&mut self, declared: &Type, odd: bool) -> snw_type {
        let rest = std::mem::replace(&mut self.tape, Tape(&[]));
        let mut fields = Vec::new();
        for field in &declared.fields {
            let overflow = match field.overflow {
                Overflow::Refuse => 0,
                Overflow::Wrap => SNW_WRAP,
                Overflow::Clamp => SNW_CLAMP,
            };
            let (name, rate) =
                (self.name(&field.name), field.rate.as_ref().map_or(null(), |rate| self.name(rate)));
            fields.push(init!(snw_field {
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
                    | (u32::from(field.kind) * SNW_KIND),
                step: field.step,
                grid: field.grid,
                time_unit: field.time_unit,
            }));
        }
        self.tape = rest;
        let mut whole = init!(snw_type { struct_size: SIZE as u32, field_count: fields.len() as u32 });
        for _ in 0..if odd { self.tape.below(4) } else { 0 } {
            let (other, index) = (self.tape.pick(&fields), self.tape.below(fields.len()));
            let field = &mut fields[index];
            match self.tape.below(17) {
                0 => field.offset = self.tape.u32(),
                1 => field.count = self.tape.u32(),
                2 => (field.r#type, field.element_size) = (other.r#type, other.element_size),
                3 => (field.r#type, field.element_size) = (self.tape.u32(), self.tape.u32()),
                4 => field.flags = self.tape.below(32) as u32,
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
                _ => whole.defaults = self.state(0),
            }
        }
        snw_type { name: self.name(&declared.name), fields: self.hold(fields), ..whole }
    }

    /// The entity types and the command type.
    fn schema(&mut self, odd: bool) -> (*const snw_type, *const snw_type) {
        let types = self.types.clone().iter().map(|declared| self.declare(declared, odd)).collect();
        let command = self.declare(&self.command.clone(), odd);
        (self.hold(types), self.sized(command))
    }
}

/// Handles and the loop. A handle is replaced only by one that was made.
impl Caller<'_> {
    fn new_server(&mut self, flags: u32, odd: bool) {
        let flags = flags
            & (SNW_HOLD_COMMANDS
                | SNW_NO_SKIP_CORRECTION
                | SNW_FOREIGN
                | SNW_APPROVE_JOINS
                | SNW_NO_LEARNING);
        let (types, command) = self.schema(odd);
        let mut config = init!(snw_server_config { flags: flags | SNW_PLAINTEXT, types, command, seed: 1 });
        (config.type_count, config.tick_rate, config.max_clients, config.max_entities) = (2, 20.0, 3, 300);
        for _ in 0..self.tape.below(4) {
            match self.tape.below(16) {
                0 => config.tick_rate = self.tape.f64(),
                1 => config.history = self.tape.i64(),
                2 => config.timeout = self.tape.i64(),
                3 => config.loading_timeout = self.tape.i64(),
                4 => config.command_allowance = self.tape.i64(),
                5 => config.max_rewind = self.tape.i64(),
                6 => config.max_clients = self.tape.u32(),
                7 => config.max_entities = self.tape.u32(),
                8 => config.datagram_size = self.tape.u32(),
                9 => config.rate = self.tape.u32(),
                10 => config.packet_rate = self.tape.u32(),
                11 => config.max_message = self.tape.u32(),
                12 => config.reserved_slots = self.tape.u32(),
                13 => config.max_transfer = self.tape.u32(),
                14 => {
                    let (model, length) = self.data();
                    (config.model, config.model_length) = (model, length);
                }
                _ => config.name = self.text(),
            }
        }
        let mut made = null_mut();
        if call!(snw_server_create(self.sized(config), &mut made, self.error())) == SNW_OK {
            call!(snw_server_destroy(std::mem::replace(&mut self.server, made)));
        }
    }

    fn new_client(&mut self, flags: u32, odd: bool) {
        let flags = flags & (SNW_FOREIGN | SNW_EVENTS_ON_ARRIVAL | SNW_MANUAL_READY);
        let ((types, command), seed) = (self.schema(odd), 2 + self.ids.len() as u64);
        let mut config = init!(snw_client_config { flags: flags | SNW_PLAINTEXT, types, command, seed });
        config.type_count = 2 - self.tape.below(3) as u32;
        for _ in 0..self.tape.below(4) {
            match self.tape.below(8) {
                0 => config.timeout = self.tape.i64(),
                1 => config.max_memory = self.tape.i64() as u64,
                2 => config.rate = self.tape.u32(),
                3 => config.snapshot_rate = self.tape.u32(),
                4 => config.packet_rate = self.tape.u32(),
                5 => config.max_transfer = self.tape.u32(),
                6 => {
                    let (data, length) = self.data();
                    (config.join_data, config.join_length) = (data, length);
                }
                _ => {
                    let (contents, count) = self.list(Self::content);
                    (config.contents, config.content_count) = (contents, count as u32);
                }
            }
        }
        let mut made = null_mut();
        if call!(snw_client_create(self.sized(config), &mut made, self.error())) == SNW_OK {
            call!(snw_client_destroy(std::mem::replace(&mut self.client, made)));
            call!(snw_client_set_predict(made, Some(predict), made.cast()));
        }
    }

    fn new_codec(&mut self, odd: bool) {
        let (declared, mut made) = (self.declare(&self.types[0].clone(), odd), null_mut());
        if call!(snw_codec_create(self.sized(declared), &mut made, self.error())) == SNW_OK {
            call!(snw_codec_destroy(std::mem::replace(&mut self.codec, made)));
        }
    }

    /// Moves the clocks and the datagrams, and handles the events.
    fn exchange(&mut self, elapsed: i64) {
        let (server, client, now) = (self.server, self.client, self.now.wrapping_add(elapsed));
        if call!(snw_server_set_clock(server, now)).min(call!(snw_client_set_clock(client, now))) == SNW_OK {
            self.now = now;
        }
        let (mut datagram, mut event) = (init!(snw_datagram {}), init!(snw_event {}));
        while call!(snw_server_transmit(server, &mut datagram)) > 0 {
            call!(snw_client_receive(client, datagram.data, datagram.length as usize));
        }
        while call!(snw_client_poll(client, &mut event)) > 0 {
            if event.kind == SNW_EVENT_LEVEL {
                call!(snw_client_ready(client, null(), 0));
            }
        }
        while call!(snw_client_transmit(client, &mut datagram)) > 0 {
            call!(snw_server_receive(server, &PEER, datagram.data, datagram.length as usize));
        }
        while call!(snw_server_poll(server, &mut event)) > 0 {
            if event.client != 0 && !self.ids.contains(&event.client) {
                self.ids.push(event.client);
            }
            if event.kind == SNW_EVENT_JOIN && !self.tape.rarely() {
                call!(snw_server_accept(server, event.client, SNW_NONE));
            }
        }
    }

    fn tick(&mut self, elapsed: i64) {
        self.game_time = self.game_time.saturating_add(TICK);
        call!(snw_server_commit(self.server, self.game_time, 0));
        (0..2).for_each(|_| self.exchange(elapsed / 2));
    }

    /// A tick of ordinary play.
    fn play(&mut self, phase: u32) {
        for entity in 0..4 {
            let state = game::state(&self.types[entity as usize % 2], phase + entity);
            call!(snw_server_set(self.server, entity, entity % 2, state.as_ptr().cast(), SIZE));
        }
        self.tick(TICK);
        let mut state = game::state(&self.command, phase);
        if phase > 8 {
            call!(snw_client_frame(self.client, null_mut()));
        }
        call!(snw_client_command(self.client, state.as_ptr().cast(), SIZE, -1));
        for entity in 0..4 {
            call!(snw_client_read(self.client, entity, state.as_mut_ptr().cast(), SIZE, null_mut()));
        }
    }

    fn drive(&mut self) {
        let (flags, number) = (self.tape.byte().into(), self.tape.i64());
        match self.tape.below(16) {
            0..5 => self.tick(TICK),
            5..10 => (0..=flags % 4).for_each(|step| self.play(flags + step)),
            10 => self.tick(number),
            11 | 12 => self.exchange(number),
            13 => self.new_client(flags << 2, number != 0),
            14 => {
                self.new_server(flags, number != 0);
                self.new_client(flags << 2, number == 1);
                // New handles take any first clock.
                self.now = self.tape.i64();
                (0..6).for_each(|phase| self.play(phase));
            }
            _ => self.new_codec(true),
        }
    }
}

/// The calls.
impl Caller<'_> {
    fn some_server(&mut self) -> *mut snw_server {
        if self.tape.byte() == 255 { null_mut() } else { self.server }
    }

    fn world_call(&mut self) {
        let (server, entity, number) = (self.some_server(), self.tape.u32(), self.tape.u32());
        match self.tape.below(11) {
            0 | 1 => {
                call!(snw_server_set(server, entity, number % 2, self.state(number % 2), self.state_size()))
            }
            2 => {
                let ((entities, count), stride) = (self.numbers(), self.state_size());
                let states = self.state_bytes(number).repeat(count + 1);
                call!(snw_server_set_many(
                    server,
                    entities,
                    entity,
                    count,
                    number,
                    self.hold(states).cast(),
                    stride
                ))
            }
            3 => call!(snw_server_remove(server, entity)),
            4 => call!(snw_server_teleport(server, entity)),
            5 => call!(snw_server_rewind(
                server,
                entity,
                self.time(),
                self.room(),
                self.state_size(),
                self.info()
            )),
            6 | 7 => {
                let time = self.time();
                let result = call!(snw_server_commit(server, time, number));
                self.game_time = if result == SNW_OK { time } else { self.game_time };
                result
            }
            8 => call!(snw_server_quantize(server, number, self.state(number), self.state_size())),
            9 => call!(snw_server_set_controller(server, entity, self.id())),
            _ => call!(snw_server_set_group(server, entity, number)),
        };
    }

    fn sight_call(&mut self) {
        let (server, entity, number, id) = (self.some_server(), self.tape.u32(), self.tape.u32(), self.id());
        let (list, count) = self.numbers();
        match self.tape.below(11) {
            0 => {
                // The largest maps are too slow to make here; beyond them the call is refused.
                let cluster_count = if (300..=65536).contains(&entity) { 300 } else { entity };
                let row_bytes = self.tape.below(40) as u32;
                let rows = vec![self.tape.byte(); 300 * 40];
                let rows = if cluster_count <= 300 { self.hold(rows).cast_const() } else { null() };
                let map = init!(snw_map { cluster_count, area_count: number, row_bytes, rows });
                call!(snw_server_set_map(server, self.sized(map)))
            }
            1 => call!(snw_server_set_door(server, entity, number, self.tape.u32())),
            2 => {
                let mut place =
                    init!(snw_place { flags: number, clusters: list, cluster_count: count as u32 });
                let (areas, count) = self.numbers();
                (place.position, place.areas, place.area_count) = (self.point(), areas, count as u32);
                if self.tape.flag() {
                    let portal = self.viewpoint();
                    (place.portal, place.portal_range) = (self.sized(portal), self.tape.f32());
                }
                call!(snw_server_set_place(server, entity, self.sized(place)))
            }
            3 => {
                let positions = (0..=count).map(|_| self.tape.point()).collect();
                let (positions, stride) = (self.hold(positions).cast(), 12 - self.tape.below(13));
                call!(snw_server_set_positions(server, list, entity, count, positions, stride))
            }
            4 => {
                let (viewpoints, count) = self.list(Self::viewpoint);
                call!(snw_server_set_viewpoints(server, id, viewpoints, count))
            }
            5 => {
                let (ids, count) = self.list(Self::id);
                call!(snw_server_set_audience(server, entity, number, ids, count))
            }
            6 => call!(snw_server_set_view(server, entity, id, number)),
            7 => call!(snw_server_set_visible(server, id, list, count)),
            8 => {
                let (bits, length) = self.data();
                call!(snw_server_set_visible_bits(server, id, bits, length))
            }
            9 => call!(snw_server_visible(server, id, list, count)),
            _ => call!(snw_server_set_priority(server, entity, id, self.tape.f32())),
        };
    }

    fn server_call(&mut self) {
        let (server, number, flags, id) = (self.some_server(), self.tape.u32(), self.tape.u32(), self.id());
        let (data, length) = self.data();
        match self.tape.below(27) {
            0 => call!(snw_server_send(server, id, data, length, flags)),
            1 => call!(snw_server_broadcast(server, data, length, flags)),
            2 => call!(snw_server_send_to_viewers(server, number, data, length, flags)),
            3 => call!(snw_server_send_near(server, self.point(), self.tape.f32(), data, length, flags)),
            4 => call!(snw_server_set_rate(server, id, number, flags)),
            5 => call!(snw_server_kick(server, id, self.text())),
            6 => {
                let (ids, count) = self.list(|_| 0);
                call!(snw_server_clients(server, ids, count))
            }
            7 => call!(snw_server_stats(server, id, self.sized(init!(snw_stats {})))),
            8 => call!(snw_server_poll(server, self.sized(init!(snw_event {})))),
            9 => call!(snw_server_accept(server, id, number)),
            10 => call!(snw_server_refuse(server, id, number, self.text())),
            11 => call!(snw_server_shutdown(server, self.text())),
            12 => {
                let ((contents, content_count), name) = (self.list(Self::content), self.text());
                call!(snw_server_set_level(
                    server,
                    self.sized(init!(snw_level { flags, name, contents, content_count }))
                ))
            }
            13 => call!(snw_server_set_table(server, number, data, length, flags)),
            14 => call!(snw_server_table(server, number, data, length)),
            15 => call!(snw_server_transfer(server, id, number, data, length)),
            16 => call!(snw_server_cancel(server, id, number, flags << 4)),
            17 => call!(snw_server_send_foreign(server, self.address(), data, length)),
            18 => call!(snw_server_receive(server, self.address(), data, length)),
            19 => call!(snw_server_transmit(server, self.sized(init!(snw_datagram {})))),
            20 => call!(snw_server_simulate(server, self.conditions())),
            21 => call!(snw_server_address(server, id, self.address())),
            22 => call!(snw_server_set_clock(server, self.tape.i64())),
            23 => call!(snw_server_flush(server)) | call!(snw_server_timeout(server)),
            25 => call!(snw_server_save_model(server, data, length)),
            24 => call!(snw_server_clock(server, self.hold(vec![0]))),
            _ => {
                call!(snw_server_last_error(server, self.error()))
                    | call!(snw_server_public_key(server, self.room().cast()))
            }
        };
    }

    fn client_call(&mut self) {
        let client = if self.tape.byte() == 255 { null_mut() } else { self.client };
        let (choice, number, flags, size) =
            (self.tape.below(31), self.tape.u32(), self.tape.u32(), self.state_size());
        let (data, length) = if choice < 5 { self.data() } else { (null_mut(), 0) };
        let (list, count) = if (5..8).contains(&choice) { self.list(|_| 0u32) } else { (null_mut(), 0) };
        match choice {
            0 => call!(snw_client_send(client, data, length, flags)),
            1 => call!(snw_client_table(client, number, data, length)),
            2 => call!(snw_client_transfer(client, number, data, length)),
            3 => call!(snw_client_send_foreign(client, self.address(), data, length)),
            4 => call!(snw_client_receive(client, data, length)),
            5 => call!(snw_client_entities(client, list, count)),
            6 => call!(snw_client_controlled(client, list, count)),
            7 => call!(snw_client_lagometer(client, number, list.cast(), count)),
            8 => call!(snw_client_poll(client, self.sized(init!(snw_event {})))),
            9 => call!(snw_client_status(client, self.sized(init!(snw_status {})))),
            10 => call!(snw_client_stats(client, self.sized(init!(snw_stats {})))),
            11 | 12 => call!(snw_client_command(client, self.state(2), size, self.tape.i64())),
            13 => call!(snw_client_pending(client, self.tape.i64() as u64, self.room(), size)),
            14 => call!(snw_client_set_predict(
                client,
                if number == 0 { None } else { Some(predict) },
                client.cast()
            )),
            15 => call!(snw_client_set_rate(client, number, flags)),
            16 => call!(snw_client_disconnect(client, self.text())),
            17 => call!(snw_client_content(client, number, self.sized(init!(snw_content {})))),
            18 => {
                let (contents, count) = self.list(Self::content);
                call!(snw_client_ready(client, contents, count))
            }
            19 => call!(snw_client_read(client, number, self.room(), size, self.info())),
            20 => call!(snw_client_latest(client, number, self.room(), size, self.info())),
            21 => {
                let (time, from, to) = (self.time(), self.room(), self.room());
                call!(snw_client_pair(client, number, time, from, to, size, self.info(), self.info()))
            }
            22 => call!(snw_client_frame(client, self.sized(init!(snw_frame {})))),
            23 => {
                let [delay, nudge, max_extrapolation, error_time] = [(); 4].map(|()| self.tape.i64());
                let mut smoothing =
                    init!(snw_smoothing { flags, delay, nudge, max_extrapolation, error_time });
                smoothing.snap_distance = self.tape.f64();
                call!(snw_client_set_smoothing(client, self.sized(smoothing)))
            }
            24 => call!(snw_client_misprediction(client, self.sized(init!(snw_misprediction {})))),
            25 => call!(snw_client_cancel(client, number, flags << 4)),
            26 => call!(snw_client_transmit(client, self.sized(init!(snw_datagram {})))),
            27 => call!(snw_client_simulate(client, self.conditions())),
            28 => call!(snw_client_set_clock(client, self.tape.i64())),
            29 => call!(snw_client_flush(client)) | call!(snw_client_timeout(client)),
            _ => {
                call!(snw_client_clock(client, self.hold(vec![0])))
                    | call!(snw_client_last_error(client, self.error()))
            }
        };
    }

    fn other_call(&mut self) {
        let (codec, time, size, (data, length)) =
            (self.codec, self.tape.i64(), self.state_size(), self.data());
        match self.tape.below(7) {
            0 => call!(snw_codec_encode(codec, self.state(0), self.state(0), size, time, data, length)),
            1 => call!(snw_codec_decode(codec, self.state(0), self.room(), size, time, data, length)),
            2 => call!(snw_codec_max_bytes(codec)) | call!(snw_codec_last_error(codec, self.error())),
            3 => {
                let (start, duration, kind) = (self.tape.i64(), self.tape.i64(), self.tape.u32());
                let [base, delta, gravity] = [(); 3].map(|()| self.tape.point());
                let path = self.hold(vec![snw_trajectory { start, duration, base, delta, gravity, kind }]);
                call!(snw_trajectory_evaluate(path, time, self.point(), self.point()))
                    | call!(snw_trajectory_snap(path))
            }
            4 => call!(snw_address_parse(self.text(), self.address())),
            5 => call!(snw_address_format(self.address(), data.cast(), length)),
            _ => call!(snw_digest(data, length, self.room().cast())),
        };
    }
}
