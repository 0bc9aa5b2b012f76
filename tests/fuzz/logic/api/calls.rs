//! One call of the API, picked by the tape.

use super::{Caller, predict};
use snapwire::ffi::*;
use std::ptr::{null, null_mut};

impl Caller<'_> {
    fn some_server(&mut self) -> *mut snw_server {
        if self.tape.byte() == 255 { null_mut() } else { self.server }
    }

    pub(super) fn world_call(&mut self) {
        let server = self.some_server();
        let entity = self.tape.u32();
        let number = self.tape.u32();
        match self.tape.below(11) {
            0 | 1 => {
                call!(snw_server_set(server, entity, number % 2, self.state(number % 2), self.state_size()))
            }
            2 => {
                let (entities, count) = self.numbers();
                let stride = self.state_size();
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
            3 if number % 2 == 1 => call!(snw_server_finish(server, entity)),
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

    pub(super) fn sight_call(&mut self) {
        let server = self.some_server();
        let entity = self.tape.u32();
        let number = self.tape.u32();
        let id = self.id();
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
                place.position = self.point();
                place.areas = areas;
                place.area_count = count as u32;
                if self.tape.flag() {
                    let portal = self.viewpoint();
                    place.portal = self.sized(portal);
                    place.portal_range = self.tape.f32();
                }
                call!(snw_server_set_place(server, entity, self.sized(place)))
            }
            3 => {
                let positions = (0..=count).map(|_| self.tape.point()).collect();
                let positions = self.hold(positions).cast();
                let stride = 12 - self.tape.below(13);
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

    pub(super) fn server_call(&mut self) {
        let server = self.some_server();
        let number = self.tape.u32();
        let flags = self.tape.u32();
        let id = self.id();
        let (data, length) = self.data();
        match self.tape.below(27) {
            0 => call!(snw_server_send(server, id, data, length, flags)),
            1 => call!(snw_server_broadcast(server, data, length, flags)),
            2 => call!(snw_server_send_to_viewers(server, number, data, length, flags)),
            3 if number % 2 == 1 => {
                let (clients, count) = self.list(|_| id);
                let reach = init!(snw_reach {
                    flags,
                    position: self.point(),
                    clients,
                    client_count: count as u32,
                    audience: self.tape.u32(),
                    entity: self.tape.u32(),
                    range: self.tape.f32()
                });
                call!(snw_server_send_effect(server, number / 2, data, length, self.sized(reach)))
            }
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
                let (contents, content_count) = self.list(Self::content);
                let name = self.text();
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

    pub(super) fn client_call(&mut self) {
        let client = if self.tape.byte() == 255 { null_mut() } else { self.client };
        let choice = self.tape.below(31);
        let number = self.tape.u32();
        let flags = self.tape.u32();
        let size = self.state_size();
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
                let time = self.time();
                let from = self.room();
                let to = self.room();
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

    pub(super) fn other_call(&mut self) {
        let codec = self.codec;
        let time = self.tape.i64();
        let size = self.state_size();
        let (data, length) = self.data();
        match self.tape.below(7) {
            0 => call!(snw_codec_encode(codec, self.state(0), self.state(0), size, time, data, length)),
            1 => call!(snw_codec_decode(codec, self.state(0), self.room(), size, time, data, length)),
            2 => call!(snw_codec_max_bytes(codec)) | call!(snw_codec_last_error(codec, self.error())),
            3 => {
                let start = self.tape.i64();
                let duration = self.tape.i64();
                let kind = self.tape.u32();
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
