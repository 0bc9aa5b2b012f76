// What differs between the clients that see one entity: circles, and a state for one of them.
#include "rig.h"

typedef struct { int32_t x, orders, chat, ammo; } unit;
static const snw_field unit_fields[] = {SNW_FIELD(unit, x, SNW_I32), SNW_FIELD(unit, orders, SNW_I32, .circle = 1),
                                        SNW_FIELD(unit, chat, SNW_I32, .circle = 8),
                                        SNW_FIELD(unit, ammo, SNW_I32, .flags = SNW_PRIVATE)};
static const snw_type unit_type = SNW_TYPE(unit, unit_fields);

static int sees(rig *r, uint32_t client, unit wanted) {
    unit got;
    rig_run(r, 2);
    CLIENT(r->clients[client], snw_client_latest(r->clients[client], 0, &got, sizeof got, NULL));
    return !memcmp(&got, &wanted, sizeof got);
}
#define SEES(client, ...) EXPECT(sees(r, client, (unit){__VA_ARGS__}))
#define OK(call) EQUAL(call, SNW_OK)

static void a_circle_gets_its_fields_alone(rig *r) {
    SEES(0, 1, 0, 0, 0);
    OK(snw_server_set_circle(r->server, 0, 1, &r->ids[0], 1));
    OK(snw_server_set_circle(r->server, 0, 8, r->ids, 2));
    SEES(0, 1, 2, 3, 0);
    SEES(1, 1, 0, 3, 0);
    OK(snw_server_set_circle(r->server, 0, 1, NULL, 0));
    OK(snw_server_set_controller(r->server, 0, r->ids[1]));
    SEES(0, 1, 0, 3, 0);
    SEES(1, 1, 2, 3, 4);
}

static void one_client_gets_a_state_of_its_own(rig *r) {
    unit rewound;
    OK(snw_server_set_for(r->server, 0, r->ids[1], &(unit){9, 9, 9, 9}, sizeof(unit)));
    OK(snw_server_set(r->server, 0, 0, &(unit){5, 2, 3, 4}, sizeof(unit)));
    SEES(0, 5, 0, 0, 0);
    SEES(1, 9, 0, 0, 0);
    EXPECT(snw_server_rewind(r->server, 0, r->now, &rewound, sizeof rewound, NULL) >= 0 && rewound.x == 5);
    OK(snw_server_set_for(r->server, 0, r->ids[1], NULL, 0));
    SEES(1, 5, 0, 0, 0);
}

int main(void) {
    void (*const tests[])(rig *) = {a_circle_gets_its_fields_alone, one_client_gets_a_state_of_its_own};
    for (size_t i = 0; i < COUNT(tests); i++) {
        rig *r = rig_create(&unit_type, 1, NULL);
        for (int n = 0; n < RIG_CLIENTS; n++) rig_join(r, &unit_type, 1, NULL);
        OK(snw_server_set(r->server, 0, 0, &(unit){1, 2, 3, 4}, sizeof(unit)));
        tests[i](r);
        rig_destroy(r);
    }
    return finish("variants");
}
