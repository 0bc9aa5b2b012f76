//! Calls of the C API on a connected pair, with any numbers, nulls and wrong struct sizes.
//!
//! Every pointer is null or valid for the size claimed. Nothing opens a socket or a file, or starts a thread.

#![allow(unsafe_code)]

use super::game::{self, SIZE};
use super::tape::Tape;
use snapwire::Type;
use snapwire::ffi::*;
use std::any::Any;
use std::ffi::c_void;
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

// After the macros, which they use.
mod arguments;
mod calls;
mod engine_calls;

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
    // SAFETY: the library passes a live step, each of whose states has at least one byte.
    let step = unsafe {
        for index in 0..(*step).count {
            *(*(*step).states.add(index)).cast::<u8>() ^= 1;
        }
        *step
    };
    let mut state = [0u8; SIZE];
    if step.number % 3 == 0 {
        let spawned = game::state(&game::types()[0], step.number as u32 % 16);
        call!(snw_world_spawn(step.world, 0, spawned.as_ptr().cast(), SIZE, null_mut()));
    }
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
        match caller.tape.below(10) {
            0 => caller.drive(),
            1 | 2 => caller.world_call(),
            3 => caller.sight_call(),
            4 => caller.server_call(),
            5 | 6 => caller.client_call(),
            7 | 8 => caller.engine_call(),
            _ => caller.other_call(),
        }
    }
    (0..3).for_each(|_| caller.tick(TICK));
    call!(snw_client_destroy(caller.client));
    call!(snw_server_destroy(caller.server));
    call!(snw_codec_destroy(caller.codec));
}

/// Handles and the loop. A handle is replaced only by one that was made.
impl Caller<'_> {
    fn new_server(&mut self, flags: u32, odd: bool) {
        let immediate =
            if flags & SNW_IO_THREAD != 0 && flags & SNW_NO_STATUS != 0 { SNW_IMMEDIATE } else { 0 };
        let flags = immediate
            | flags
                & (SNW_HOLD_COMMANDS
                    | SNW_NO_SKIP_CORRECTION
                    | SNW_FOREIGN
                    | SNW_APPROVE_JOINS
                    | SNW_NO_LEARNING);
        let (types, command) = self.schema(odd);
        let mut config = init!(snw_server_config { flags: flags | SNW_PLAINTEXT, types, command, seed: 1 });
        config.type_count = 2;
        config.tick_rate = 20.0;
        config.max_clients = 3;
        config.max_entities = 300;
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
                    config.model = model;
                    config.model_length = length;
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
        let (types, command) = self.schema(odd);
        let seed = 2 + self.ids.len() as u64;
        let mut config = init!(snw_client_config {
            flags: flags | SNW_PLAINTEXT | SNW_SNAPSHOT_EVENTS,
            types,
            command,
            seed
        });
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
                    config.join_data = data;
                    config.join_length = length;
                }
                _ => {
                    let (contents, count) = self.list(Self::content);
                    config.contents = contents;
                    config.content_count = count as u32;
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
        let declared = self.declare(&self.types[0].clone(), odd);
        let mut made = null_mut();
        if call!(snw_codec_create(self.sized(declared), &mut made, self.error())) == SNW_OK {
            call!(snw_codec_destroy(std::mem::replace(&mut self.codec, made)));
        }
    }

    /// Moves the clocks and the datagrams, and handles the events.
    fn exchange(&mut self, elapsed: i64) {
        let server = self.server;
        let client = self.client;
        let now = self.now.wrapping_add(elapsed);
        if call!(snw_server_set_clock(server, now)).min(call!(snw_client_set_clock(client, now))) == SNW_OK {
            self.now = now;
        }
        let mut datagram = init!(snw_datagram {});
        let mut event = init!(snw_event {});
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
        let flags = self.tape.byte().into();
        let number = self.tape.i64();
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
