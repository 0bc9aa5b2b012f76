#ifndef __cplusplus

// Gives the snw_field for member `m` of struct `T`, a single value. The element type comes next, and then any
// hints as designators:  SNW_FIELD(player_t, weapon, SNW_U8, .bits = 4)
#define SNW_FIELD(T, m, ...) SNW_MEMBER_(T, m, sizeof(((T *)0)->m), __VA_ARGS__)

// Gives the snw_field for member `m` of struct `T`: an array, a quaternion held in a float[4], a string or
// bytes. The element type comes next, and then any hints as designators.
#define SNW_ARRAY(T, m, ...) SNW_MEMBER_(T, m, sizeof(((T *)0)->m[0]), __VA_ARGS__)

// Gives the snw_field for member `m` of struct `T`: a struct that holds nothing but elements of the C type `E`,
// such as a vec3. The element type comes next, and then any hints as designators.
#define SNW_VECTOR(T, m, E, ...) SNW_MEMBER_(T, m, sizeof(E), __VA_ARGS__)

// Gives the snw_field for the array `m` of struct `T`, of which the integer member `n` says how many items are in
// use. The element type comes next, and then any hints as designators.
#define SNW_LIST(T, m, n, ...) SNW_ARRAY(T, m, __VA_ARGS__, SNW_LENGTH_(T, n))

// Stands for the element type of an array or a list of structs, each of which has the fields in the array `table`:
// SNW_LIST(player_t, items, item_count, SNW_MEMBERS(item_fields))
#define SNW_MEMBERS(table) SNW_STRUCT, .members = table, .member_count = sizeof(table) / sizeof((table)[0])

// Gives the snw_field for the bitfield `m` of struct `T`; use it at file scope. A type that can hold the value comes
// next, and then any hints as designators:  SNW_BITFIELD(player_t, stance, SNW_U8)
#define SNW_BITFIELD(T, m, ...) { .size = sizeof(snw_field), .name = #m, .bitfield = &(const T){ .m = -1 }, .type = __VA_ARGS__ }

// Gives the snw_field named `label` for some bits of the integer member `m` of struct `T`. A type that can hold them
// comes next, and then any hints as designators:  SNW_BITS(player_t, flags, FL_DUCKED, "ducked", SNW_BOOL)
#define SNW_BITS(T, m, bit_mask, label, ...) \
    { .size = sizeof(snw_field), .name = label, .offset = offsetof(T, m), .mask = (bit_mask), .type = __VA_ARGS__ }

// Gives the snw_field named `label` for a value behind an snw_get_fn and an snw_set_fn, of which one may be NULL. The
// element type comes next, and then any hints as designators, such as `.count`.
#define SNW_PROPERTY(label, getter, setter, ...) \
    { .size = sizeof(snw_field), .name = label, .get = getter, .set = setter, .type = __VA_ARGS__ }

// Gives the snw_field for the integer member `m` of struct `T`, which is another entity's number or `no_entity`:
// SNW_REFERENCE(monster_t, enemy, SNW_I32, -1)
#define SNW_REFERENCE(T, m, element_type, no_entity) SNW_FIELD(T, m, element_type, .flags = SNW_REFERS, .none = (no_entity))

// Gives the six snw_field entries for member `m` of struct `T`, an snw_trajectory.
#define SNW_TRAJECTORY(T, m)                                                             \
    SNW_FIELD(T, m.start, SNW_I64, .time_unit = 1), SNW_FIELD(T, m.duration, SNW_I64),   \
    SNW_ARRAY(T, m.base, SNW_F32), SNW_ARRAY(T, m.delta, SNW_F32),                       \
    SNW_ARRAY(T, m.gravity, SNW_F32), SNW_FIELD(T, m.kind, SNW_U32, .bits = 4)

// Internal to the field macros.
#define SNW_LENGTH_(T, n) .length_offset = offsetof(T, n), .length_size = sizeof(((T *)0)->n)

// Internal to the field macros.
#define SNW_MEMBER_(T, m, element, ...)                                                         \
    { .size = sizeof(snw_field), .name = #m, .offset = offsetof(T, m), .element_size = element, \
      .count = sizeof(((T *)0)->m) / (element), .type = __VA_ARGS__ }

// Gives the snw_type of struct `T`, named as `T` is, from an array of its fields.
#define SNW_TYPE(T, table) SNW_TYPE_WITH(T, table, .name = #T)

// Gives the snw_type of struct `T` from an array of its fields and designators, of which one is `.name`.
#define SNW_TYPE_WITH(T, table, ...)                                     \
    { .size = sizeof(snw_type), .struct_size = sizeof(T), .fields = table, \
      .field_count = sizeof(table) / sizeof((table)[0]), __VA_ARGS__ }

#endif
