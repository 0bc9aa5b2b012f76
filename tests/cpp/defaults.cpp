// Every wrapper succeeds with its default arguments. defaults.sh checks that none is left out.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "common.hpp"
#include "snapwire_classic.hpp"

#define OK(...) REQUIRE((__VA_ARGS__) >= 0)

struct Pawn { int32_t x; };
constexpr int64_t PATIENCE = 10000000;
static const std::string scratch = "/tmp/snapwire-defaults-" + std::to_string(getpid());
static const auto pawn_type = snw::Type<Pawn>("pawn").field("x", &Pawn::x, snw::flags(SNW_SPAWN_KEY));
static const snw_type type = pawn_type.get();

// The client controls entity 0.
struct Rig {
    snw::Server server;
    snw::Client client;
    snw_client_id id = 0;
    int64_t now = 0;
    std::string heard;

    explicit Rig(uint32_t flags = 0) {
        snw_server_config config = SNW_INIT(snw_server_config);
        config.flags = flags;
        create(server, config, &type, 1, &type);
        create(client, SNW_INIT(snw_client_config), &type, 1, &type);
        OK(server.set(0, 0, Pawn{1}));
        run(30);
    }

    void run(int ticks) {
        while (ticks--) {
            exchange(server, client, now += TICK);
            for (const snw::Event &event : server.events()) {
                id = event.client;
                if (event.kind == SNW_EVENT_READY) OK(server.set_controller(0, id));
            }
            OK(server.commit(now));
            for (const snw::Event &event : client.events())
                if (event.kind == SNW_EVENT_MESSAGE) heard += event.text();
        }
    }
};

static void sending() {
    Rig r;
    const float here[3] = {0, 0, 0};
    snw_viewpoint viewpoint = SNW_INIT(snw_viewpoint);
    viewpoint.position = here;
    OK(r.server.set_viewpoints(r.id, &viewpoint, 1));
    OK(r.server.send(r.id, "s", 1));
    OK(r.server.broadcast("b", 1));
    OK(r.server.send_to_viewers(0, "v", 1));
    OK(r.server.send_near(here, 10, "n", 1));
    OK(r.server.send_effect(0, Pawn{2}));
    const Pawn effect = {3};
    OK(r.server.send_effect(0, &effect, sizeof effect));
    OK(r.server.set_table(1, "t", 1));
    OK(r.client.send("c", 1));
    r.run(5);
    for (const char letter : {'s', 'b', 'v', 'n'}) REQUIRE(r.heard.find(letter) != std::string::npos);

    const std::vector<char> large(4 << 20);
    OK(r.server.transfer(r.id, 1, large.data(), large.size()));
    OK(r.client.transfer(2, large.data(), large.size()));
    r.run(5);
    OK(r.client.cancel(1));
    OK(r.server.cancel(r.id, 2));
}

static void reading() {
    Rig r;
    Pawn a, b;
    OK(r.client.frame());
    OK(r.client.read(0, a));
    OK(r.client.read(0, &a, sizeof a));
    OK(r.client.latest(0, a));
    OK(r.client.latest(0, &a, sizeof a));
    OK(r.client.read_at(0, 25, a));
    OK(r.client.read_at(0, 25, &a, sizeof a));
    OK(r.client.pair(0, r.now - 3 * TICK, a, b));
    OK(r.client.pair(0, r.now - 3 * TICK, &a, &b, sizeof a));
    OK(r.server.rewind(0, r.now, a));
    OK(r.server.rewind(0, r.now, &a, sizeof a));
    const std::vector<uint32_t> own = {0};
    REQUIRE(r.client.entities() == own && r.client.controlled() == own && r.client.predicted().empty());
    REQUIRE(r.client.entities_at(25) == own && r.client.changed() == own && r.server.visible(r.id) == own);
    REQUIRE(r.server.clients().size() == 1);

    OK(r.client.set_predict([&](const snw::Step &step) {
        const snw::World world(step.world);
        REQUIRE(world.entities() == own);
        OK(world.read(0, a));
        OK(world.read(0, &a, sizeof a));
        OK(world.spawn(0, Pawn{7}));
        b.x = 8;
        OK(world.spawn(0, &b, sizeof b));
    }));
    OK(r.client.command(Pawn{0}));
}

static void joining_and_leaving() {
    OK(Rig().client.disconnect());
    OK(Rig().server.shutdown());
    Rig kicked, refused(SNW_APPROVE_JOINS);
    OK(kicked.server.kick(kicked.id));
    OK(refused.server.refuse(refused.id, SNW_REASON_REFUSED));

    const snw_client_config config = SNW_INIT(snw_client_config);
    OK(kicked.server.connect_local(&config, &kicked.client));
    OK(snw::Client().create(&config));
    OK(snw::Codec().create(&type));
    uint8_t key[32];
    OK(snw::key_generate(key));
    OK(snw::key_save(scratch.c_str(), key));
    OK(snw::key_load(scratch.c_str(), key));
    std::remove(scratch.c_str());
}

static void asking_a_server() {
    snw::Server server;
    snw_server_config config = SNW_INIT(snw_server_config);
    config.address = "127.0.0.1:0";
    config.name = "near";
    snw_address address;
    char text[SNW_ADDRESS_TEXT];
    OK(server.create(&config));
    OK(server.address(0, &address));
    OK(snw::address_format(&address, text, sizeof text));
    auto asking = std::async(std::launch::async, [&] {
        snw_server_info info = SNW_INIT(snw_server_info);
        OK(snw::query(text, PATIENCE, &info));
        OK(snw::discover(text, 10000, &info, 1));
        return snw::discover(text, 1000000).size();
    });
    snw::Event event;
    while (asking.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) OK(server.poll(&event));
    REQUIRE(asking.get() == 1);
}

static void asking_a_classic_server() {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    sockaddr *any = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof address;
    const int server = socket(AF_INET, SOCK_DGRAM, 0);
    REQUIRE(!bind(server, any, size) && !getsockname(server, any, &size));
    const std::string target = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    auto asking = std::async(std::launch::async, [&] {
        char text[256];
        OK(snw::classic::query(target.c_str(), PATIENCE, SNW_CLASSIC_QUERY_STATUS, text, sizeof text));
    });
    char request[256] = "";
    unsigned token;
    REQUIRE(recvfrom(server, request, sizeof request - 1, 0, any, &size) > 0);
    REQUIRE(std::sscanf(request + 4, "getstatus %u", &token) == 1);
    const std::string reply = "\xff\xff\xff\xffstatusResponse\n\\challenge\\" + std::to_string(token) + "\n";
    REQUIRE(sendto(server, reply.data(), reply.size(), 0, any, size) > 0);
    asking.get();
    close(server);
}

static void classic_handles() {
    OK(snw::classic::Codec().create());
    snw::classic::Writer writer;
    const std::string path = scratch + ".dm_68";
    OK(writer.create(path.c_str()));
    OK(writer.gamestate(3, nullptr, 0, nullptr, 0));
    OK(writer.destroy());
    snw::classic::Demo demo;
    OK(demo.create(path.c_str()));
    REQUIRE(demo.events().begin() != demo.events().end());
    std::remove(path.c_str());

    snw::classic::Client client;
    const snw_classic_client_config config = SNW_INIT(snw_classic_client_config);
    OK(client.create(&config));
    for (const snw::classic::Event &event : client.events()) REQUIRE(event.kind != SNW_CLASSIC_DISCONNECTED);

    // After the header, a map has one plane, one node, and the one leaf on both of its sides.
    enum { PLANE = 36, NODE = PLANE + 4, LEAF = NODE + 9, WORDS = LEAF + 12 };
    int32_t words[WORDS] = {0x50534249, 46, 0, 0, 0, 0, 4 * PLANE, 16, 4 * NODE, 36, 4 * LEAF, 48};
    words[PLANE] = 0x3f800000;
    words[NODE + 1] = words[NODE + 2] = -1;
    uint8_t map[4 * WORDS];
    for (size_t i = 0; i < sizeof map; i++) map[i] = uint8_t(uint32_t(words[i / 4]) >> 8 * (i % 4));
    OK(snw::Bsp().create(map, sizeof map));
}

int main() {
    sending();
    reading();
    joining_and_leaving();
    asking_a_server();
    asking_a_classic_server();
    classic_handles();
}
