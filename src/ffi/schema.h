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

// Gives the six snw_field entries for member `m` of struct `T`, an snw_trajectory.
#define SNW_TRAJECTORY(T, m)                                                             \
    SNW_FIELD(T, m.start, SNW_I64, .time_unit = 1), SNW_FIELD(T, m.duration, SNW_I64),   \
    SNW_ARRAY(T, m.base, SNW_F32), SNW_ARRAY(T, m.delta, SNW_F32),                       \
    SNW_ARRAY(T, m.gravity, SNW_F32), SNW_FIELD(T, m.kind, SNW_U32, .bits = 4)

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
