//! One call of those that fit an engine's own data and loop, or that predict a set.

use super::super::game::SIZE;
use super::{Caller, predict};
use snapwire::ffi::*;
use std::ptr::null;

impl Caller<'_> {
    pub(super) fn engine_call(&mut self) {
        let server = self.server;
        let client = self.client;
        let entity = self.tape.u32();
        let number = self.tape.u32();
        let tick = self.tape.i64() as u64;
        let (list, count) = self.numbers();
        match self.tape.below(15) {
            0 => call!(snw_server_set_for(
                server,
                entity,
                self.id(),
                self.state(entity % 2),
                self.state_size()
            )),
            1 => {
                let (ids, count) = self.list(Self::id);
                call!(snw_server_set_circle(server, entity, number, ids, count))
            }
            2 => call!(snw_server_set_tick(server, tick)),
            3 => call!(snw_server_set_tick_rate(server, self.tape.f64())),
            4 => call!(snw_server_totals(server, self.sized(init!(snw_totals {})))),
            5 => {
                let (among, among_count) = self.numbers();
                let states = self.hold(vec![0u8; SIZE * (count + 1)]).cast();
                let time = self.time();
                call!(snw_server_rewind_many(
                    server,
                    number,
                    time,
                    among,
                    among_count,
                    list,
                    states,
                    self.state_size(),
                    count
                ))
            }
            6 | 7 => {
                let set = init!(snw_predicted_set {
                    flags: number,
                    entities: list,
                    entity_count: count,
                    radius: self.tape.f64(),
                    position: if self.tape.rarely() { null() } else { c"at".as_ptr() },
                    max_replay: entity
                });
                call!(snw_client_set_predicted(client, self.sized(set)))
            }
            8 => call!(snw_client_set_restore(client, (number != 0).then_some(predict), client.cast())),
            9 => {
                call!(snw_client_predicted(client, list, count))
                    | call!(snw_client_entities_at(client, tick, list, count))
            }
            10 => call!(snw_client_changed(client, tick, list, count)),
            11 => {
                call!(snw_client_read_at(client, entity, tick, self.room(), self.state_size(), self.info()))
            }
            13 => call!(snw_server_submit(
                server,
                entity,
                self.id(),
                number % 2,
                self.state(number % 2),
                self.state_size()
            )),
            12 => call!(snw_client_draw_time(client, entity, self.hold(vec![0]))),
            _ => call!(snw_client_pending_tick(client, tick, self.hold(vec![0]))),
        };
    }
}
