# Generated from include/*.h by `make python-declarations`.

import ctypes as c


class snw_error(c.Structure):
    _fields_ = [
        ("code", c.c_int32),
        ("message", c.c_char * 252),
    ]


snw_get_fn = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_void_p, c.c_void_p)


snw_set_fn = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_void_p)


class snw_field(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("offset", c.c_uint32),
        ("name", c.c_char_p),
        ("rate", c.c_char_p),
        ("element_size", c.c_uint32),
        ("count", c.c_uint32),
        ("type", c.c_uint32),
        ("flags", c.c_uint32),
        ("bits", c.c_uint32),
        ("lerp", c.c_uint32),
        ("step", c.c_double),
        ("grid", c.c_double),
        ("time_unit", c.c_uint32),
        ("reserved", c.c_uint32),
        ("rate_scale", c.c_double),
        ("tolerance", c.c_double),
        ("mask", c.c_uint64),
        ("bitfield", c.c_void_p),
        ("none", c.c_int64),
        ("members", c.c_void_p),
        ("member_count", c.c_uint32),
        ("circle", c.c_uint32),
        ("length_offset", c.c_uint32),
        ("length_size", c.c_uint32),
        ("get", snw_get_fn),
        ("set", snw_set_fn),
        ("user", c.c_void_p),
    ]


class snw_type(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("struct_size", c.c_uint32),
        ("name", c.c_char_p),
        ("fields", c.POINTER(snw_field)),
        ("defaults", c.c_void_p),
        ("field_count", c.c_uint32),
        ("send_interval", c.c_uint32),
        ("priority", c.c_double),
    ]


snw_client_id = c.c_uint64


class snw_address(c.Structure):
    _fields_ = [
        ("length", c.c_uint8),
        ("bytes", c.c_uint8 * 31),
    ]


class snw_event(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("kind", c.c_uint32),
        ("client", snw_client_id),
        ("number", c.c_uint64),
        ("tick", c.c_uint64),
        ("duration", c.c_int64),
        ("time", c.c_int64),
        ("data", c.c_void_p),
        ("length", c.c_size_t),
        ("slot", c.c_uint32),
        ("entity", c.c_uint32),
        ("type", c.c_uint32),
        ("flags", c.c_uint32),
        ("reason", c.c_uint32),
        ("done", c.c_uint32),
        ("total", c.c_uint32),
        ("reserved", c.c_uint32),
        ("address", snw_address),
    ]


class snw_server_config(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("address", c.c_char_p),
        ("types", c.POINTER(snw_type)),
        ("command", c.POINTER(snw_type)),
        ("secret_key", c.POINTER(c.c_uint8)),
        ("name", c.c_char_p),
        ("model", c.c_void_p),
        ("model_length", c.c_size_t),
        ("tick_rate", c.c_double),
        ("history", c.c_int64),
        ("timeout", c.c_int64),
        ("loading_timeout", c.c_int64),
        ("command_allowance", c.c_int64),
        ("max_rewind", c.c_int64),
        ("seed", c.c_uint64),
        ("type_count", c.c_uint32),
        ("max_clients", c.c_uint32),
        ("max_entities", c.c_uint32),
        ("datagram_size", c.c_uint32),
        ("rate", c.c_uint32),
        ("packet_rate", c.c_uint32),
        ("max_message", c.c_uint32),
        ("threads", c.c_uint32),
        ("reserved_slots", c.c_uint32),
        ("max_transfer", c.c_uint32),
    ]


class snw_map(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("cluster_count", c.c_uint32),
        ("area_count", c.c_uint32),
        ("row_bytes", c.c_uint32),
        ("rows", c.POINTER(c.c_uint8)),
    ]


class snw_viewpoint(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("area", c.c_uint32),
        ("position", c.POINTER(c.c_float)),
        ("clusters", c.POINTER(c.c_uint32)),
        ("cluster_count", c.c_uint32),
        ("radius", c.c_float),
        ("hysteresis", c.c_float),
        ("reserved", c.c_uint32),
    ]


class snw_place(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("position", c.POINTER(c.c_float)),
        ("clusters", c.POINTER(c.c_uint32)),
        ("areas", c.POINTER(c.c_uint32)),
        ("portal", c.POINTER(snw_viewpoint)),
        ("cluster_count", c.c_uint32),
        ("area_count", c.c_uint32),
        ("portal_range", c.c_float),
        ("reserved", c.c_uint32),
    ]


class snw_status(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("state", c.c_uint32),
        ("tick_interval", c.c_int64),
        ("tick", c.c_uint64),
        ("time", c.c_int64),
        ("complete_tick", c.c_uint64),
        ("applied_tick", c.c_uint64),
        ("applied_command", c.c_uint64),
        ("next_command", c.c_uint64),
        ("server_key", c.c_uint8 * 32),
        ("slot", c.c_uint32),
        ("reserved", c.c_uint32),
        ("rollback_tick", c.c_uint64),
        ("rollback_command", c.c_uint64),
    ]


class snw_entity_info(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("type", c.c_uint32),
        ("tick", c.c_uint64),
        ("time", c.c_int64),
        ("known_tick", c.c_uint64),
        ("known_time", c.c_int64),
        ("generation", c.c_uint32),
        ("teleports", c.c_uint32),
        ("flags", c.c_uint32),
        ("reserved", c.c_uint32),
    ]


class snw_smoothing(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("delay", c.c_int64),
        ("nudge", c.c_int64),
        ("max_extrapolation", c.c_int64),
        ("error_time", c.c_int64),
        ("snap_distance", c.c_double),
        ("max_delay", c.c_int64),
        ("switch_time", c.c_int64),
    ]


class snw_frame(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("time", c.c_int64),
        ("tick", c.c_uint64),
        ("fraction", c.c_double),
        ("delay", c.c_int64),
        ("command_tick", c.c_uint64),
        ("command_fraction", c.c_double),
        ("commands_due", c.c_uint32),
        ("reserved", c.c_uint32),
    ]


class snw_step(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("number", c.c_uint64),
        ("duration", c.c_int64),
        ("command", c.c_void_p),
        ("count", c.c_size_t),
        ("entities", c.POINTER(c.c_uint32)),
        ("types", c.POINTER(c.c_uint32)),
        ("states", c.POINTER(c.c_void_p)),
        ("world", c.c_void_p),
        ("controlled", c.c_size_t),
        ("tick", c.c_uint64),
        ("time", c.c_int64),
    ]


class snw_misprediction(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("entity", c.c_uint32),
        ("command", c.c_uint64),
        ("predicted", c.c_double),
        ("actual", c.c_double),
        ("field", c.c_char * 64),
        ("element", c.c_uint32),
        ("reserved", c.c_uint32),
    ]


snw_predict_fn = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(snw_step))


class snw_predicted_set(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("entities", c.POINTER(c.c_uint32)),
        ("entity_count", c.c_size_t),
        ("radius", c.c_double),
        ("position", c.c_char_p),
        ("types", c.POINTER(c.c_uint32)),
        ("type_count", c.c_uint32),
        ("max_replay", c.c_uint32),
    ]


class snw_reach(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("position", c.POINTER(c.c_float)),
        ("clients", c.POINTER(snw_client_id)),
        ("client_count", c.c_uint32),
        ("audience", c.c_uint32),
        ("entity", c.c_uint32),
        ("range", c.c_float),
    ]


class snw_content(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("digest", c.c_uint8 * 32),
        ("name", c.c_char * 256),
    ]


class snw_client_config(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("address", c.c_char_p),
        ("recording", c.c_char_p),
        ("types", c.POINTER(snw_type)),
        ("command", c.POINTER(snw_type)),
        ("server_key", c.POINTER(c.c_uint8)),
        ("join_data", c.c_void_p),
        ("join_length", c.c_size_t),
        ("contents", c.POINTER(snw_content)),
        ("timeout", c.c_int64),
        ("max_memory", c.c_uint64),
        ("seed", c.c_uint64),
        ("type_count", c.c_uint32),
        ("rate", c.c_uint32),
        ("snapshot_rate", c.c_uint32),
        ("packet_rate", c.c_uint32),
        ("content_count", c.c_uint32),
        ("max_transfer", c.c_uint32),
    ]


class snw_level(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("name", c.c_char_p),
        ("contents", c.POINTER(snw_content)),
        ("content_count", c.c_size_t),
    ]


class snw_trajectory(c.Structure):
    _fields_ = [
        ("start", c.c_int64),
        ("duration", c.c_int64),
        ("base", c.c_float * 3),
        ("delta", c.c_float * 3),
        ("gravity", c.c_float * 3),
        ("kind", c.c_uint32),
    ]


class snw_datagram(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("length", c.c_uint32),
        ("to", snw_address),
        ("data", c.c_void_p),
    ]


class snw_conditions(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("bandwidth", c.c_uint32),
        ("delay", c.c_int64),
        ("jitter", c.c_int64),
        ("queue", c.c_int64),
        ("loss", c.c_double),
        ("burst", c.c_double),
        ("duplicate", c.c_double),
        ("reorder", c.c_double),
        ("seed", c.c_uint64),
        ("stall_length", c.c_int64),
        ("stall_spacing", c.c_int64),
    ]


class snw_server_info(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("players", c.c_uint32),
        ("max_clients", c.c_uint32),
        ("reserved", c.c_uint32),
        ("round_trip", c.c_int64),
        ("name", c.c_char * 64),
        ("level", c.c_char * 64),
        ("address", snw_address),
        ("protocol", c.c_uint32),
        ("compatible", c.c_uint32),
    ]


class snw_playback(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("position", c.c_int64),
        ("duration", c.c_int64),
        ("first_tick", c.c_uint64),
        ("speed", c.c_double),
        ("fault", c.c_char * 128),
        ("tick_interval", c.c_int64),
    ]


class snw_stats(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("rate", c.c_uint32),
        ("round_trip", c.c_int64),
        ("jitter", c.c_int64),
        ("delay", c.c_int64),
        ("loss_out", c.c_float),
        ("loss_in", c.c_float),
        ("datagrams_sent", c.c_uint64),
        ("datagrams_received", c.c_uint64),
        ("datagrams_dropped", c.c_uint64),
        ("bytes_sent", c.c_uint64),
        ("bytes_received", c.c_uint64),
        ("header_bytes", c.c_uint64),
        ("message_bytes", c.c_uint64),
        ("snapshot_bytes", c.c_uint64),
        ("command_bytes", c.c_uint64),
        ("snapshots", c.c_uint64),
        ("deferred", c.c_uint64),
        ("mispredictions", c.c_uint64),
        ("prediction_steps", c.c_uint64),
        ("send_failures", c.c_uint64),
        ("datagram_size", c.c_uint32),
        ("reserved", c.c_uint32),
        ("controlled_mispredictions", c.c_uint64),
    ]


class snw_totals(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("clients", c.c_uint32),
        ("entities", c.c_uint32),
        ("worst_loss", c.c_float),
        ("worst_round_trip", c.c_int64),
        ("commits", c.c_uint64),
        ("joins", c.c_uint64),
        ("datagrams_sent", c.c_uint64),
        ("datagrams_received", c.c_uint64),
        ("datagrams_dropped", c.c_uint64),
        ("send_failures", c.c_uint64),
        ("bytes_sent", c.c_uint64),
        ("bytes_received", c.c_uint64),
        ("snapshot_bytes", c.c_uint64),
        ("message_bytes", c.c_uint64),
        ("snapshots", c.c_uint64),
        ("deferred", c.c_uint64),
    ]


class snw_cost(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("part", c.c_uint32),
        ("bits", c.c_uint64),
        ("count", c.c_uint64),
        ("type_name", c.c_char * 64),
        ("field", c.c_char * 64),
    ]


snw_log_fn = c.CFUNCTYPE(None, c.c_void_p, c.c_uint32, c.c_char_p)


snw_allocate_fn = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)


snw_free_fn = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)


class snw_allocator(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("reserved", c.c_uint32),
        ("allocate", snw_allocate_fn),
        ("free", snw_free_fn),
        ("user", c.c_void_p),
    ]


class snw_q3_trajectory(c.Structure):
    _fields_ = [
        ("trType", c.c_int32),
        ("trTime", c.c_int32),
        ("trDuration", c.c_int32),
        ("trBase", c.c_float * 3),
        ("trDelta", c.c_float * 3),
    ]


class snw_q3_entity(c.Structure):
    _fields_ = [
        ("number", c.c_int32),
        ("eType", c.c_int32),
        ("eFlags", c.c_int32),
        ("pos", snw_q3_trajectory),
        ("apos", snw_q3_trajectory),
        ("time", c.c_int32),
        ("time2", c.c_int32),
        ("origin", c.c_float * 3),
        ("origin2", c.c_float * 3),
        ("angles", c.c_float * 3),
        ("angles2", c.c_float * 3),
        ("otherEntityNum", c.c_int32),
        ("otherEntityNum2", c.c_int32),
        ("groundEntityNum", c.c_int32),
        ("constantLight", c.c_int32),
        ("loopSound", c.c_int32),
        ("modelindex", c.c_int32),
        ("modelindex2", c.c_int32),
        ("clientNum", c.c_int32),
        ("frame", c.c_int32),
        ("solid", c.c_int32),
        ("event", c.c_int32),
        ("eventParm", c.c_int32),
        ("powerups", c.c_int32),
        ("weapon", c.c_int32),
        ("legsAnim", c.c_int32),
        ("torsoAnim", c.c_int32),
        ("generic1", c.c_int32),
    ]


class snw_q3_player(c.Structure):
    _fields_ = [
        ("commandTime", c.c_int32),
        ("pm_type", c.c_int32),
        ("bobCycle", c.c_int32),
        ("pm_flags", c.c_int32),
        ("pm_time", c.c_int32),
        ("origin", c.c_float * 3),
        ("velocity", c.c_float * 3),
        ("weaponTime", c.c_int32),
        ("gravity", c.c_int32),
        ("speed", c.c_int32),
        ("delta_angles", c.c_int32 * 3),
        ("groundEntityNum", c.c_int32),
        ("legsTimer", c.c_int32),
        ("legsAnim", c.c_int32),
        ("torsoTimer", c.c_int32),
        ("torsoAnim", c.c_int32),
        ("movementDir", c.c_int32),
        ("grapplePoint", c.c_float * 3),
        ("eFlags", c.c_int32),
        ("eventSequence", c.c_int32),
        ("events", c.c_int32 * 2),
        ("eventParms", c.c_int32 * 2),
        ("externalEvent", c.c_int32),
        ("externalEventParm", c.c_int32),
        ("unsent1", c.c_int32),
        ("clientNum", c.c_int32),
        ("weapon", c.c_int32),
        ("weaponstate", c.c_int32),
        ("viewangles", c.c_float * 3),
        ("viewheight", c.c_int32),
        ("damageEvent", c.c_int32),
        ("damageYaw", c.c_int32),
        ("damagePitch", c.c_int32),
        ("damageCount", c.c_int32),
        ("stats", c.c_int32 * 16),
        ("persistant", c.c_int32 * 16),
        ("powerups", c.c_int32 * 16),
        ("ammo", c.c_int32 * 16),
        ("generic1", c.c_int32),
        ("loopSound", c.c_int32),
        ("jumppad_ent", c.c_int32),
        ("unsent2", c.c_int32 * 4),
    ]


class snw_q3_command(c.Structure):
    _fields_ = [
        ("serverTime", c.c_int32),
        ("angles", c.c_int32 * 3),
        ("buttons", c.c_int32),
        ("weapon", c.c_uint8),
        ("forwardmove", c.c_int8),
        ("rightmove", c.c_int8),
        ("upmove", c.c_int8),
    ]


class snw_classic_tables(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("number_bits", c.c_uint32),
        ("entity", c.POINTER(snw_type)),
        ("player", c.POINTER(snw_type)),
        ("command", c.POINTER(snw_type)),
    ]


class snw_classic_message(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("length", c.c_size_t),
        ("bits", c.c_size_t),
    ]


class snw_classic_event(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("kind", c.c_uint32),
        ("number", c.c_int32),
        ("time", c.c_int32),
        ("flags", c.c_uint32),
        ("bits", c.c_uint32),
        ("text", c.c_char_p),
        ("player", c.c_void_p),
        ("entities", c.c_void_p),
        ("entity_count", c.c_size_t),
        ("areas", c.POINTER(c.c_uint8)),
        ("area_length", c.c_size_t),
    ]


class snw_classic_client_config(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("flags", c.c_uint32),
        ("address", c.c_char_p),
        ("userinfo", c.c_char_p),
        ("game", c.c_char_p),
        ("tables", c.POINTER(snw_classic_tables)),
        ("timeout", c.c_int64),
        ("seed", c.c_uint64),
        ("protocol", c.c_uint32),
        ("reserved", c.c_uint32),
    ]


class snw_classic_status(c.Structure):
    _fields_ = [
        ("size", c.c_uint32),
        ("state", c.c_uint32),
        ("flags", c.c_uint32),
        ("slot", c.c_int32),
        ("protocol", c.c_uint32),
        ("server_time", c.c_int32),
        ("pending_commands", c.c_uint32),
        ("reserved", c.c_uint32),
        ("datagrams", c.c_uint64),
        ("bytes", c.c_uint64),
        ("dropped", c.c_uint64),
        ("lost", c.c_uint64),
        ("snapshots", c.c_uint64),
    ]
