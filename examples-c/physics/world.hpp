// A Bullet world: the yard, and a rigid body for each entity. The server has one, and so has each client.
#ifndef PHYSICS_WORLD_HPP
#define PHYSICS_WORLD_HPP

#include <btBulletDynamicsCommon.h>

#include <map>
#include <memory>
#include <vector>

#include "game.hpp"

class World {
public:
    World();
    ~World();

    bool has(uint32_t entity) const { return bodies_.count(entity) != 0; }
    void add(uint32_t entity, uint32_t type, const Body &body);
    // Adds a crate that nothing can move.
    void add_fixed_crate(uint32_t entity, const Body &body);
    void remove(uint32_t entity);
    // Removes every entity, and with them the contacts that Bullet remembers.
    void clear();

    // Pushes a player toward the velocity that its `move` asks for.
    void steer(uint32_t entity, const Player &player, int64_t duration);
    void step(int64_t duration);
    Body body(uint32_t entity) const;

private:
    std::unique_ptr<btRigidBody> make_body(btCollisionShape &shape, float mass, const btTransform &transform);

    btSphereShape player_shape_{PLAYER_RADIUS};
    btBoxShape crate_shape_{btVector3(1, 1, 1) * CRATE_HALF_WIDTH};
    btSphereShape ball_shape_{BALL_RADIUS};
    // The floor and the walls are five cubes as large as the yard.
    btBoxShape block_shape_{btVector3(1, 1, 1) * YARD_HALF_WIDTH};

    btDefaultCollisionConfiguration configuration_;
    btCollisionDispatcher dispatcher_{&configuration_};
    btDbvtBroadphase broadphase_;
    btSequentialImpulseConstraintSolver solver_;
    btDiscreteDynamicsWorld dynamics_{&dispatcher_, &broadphase_, &solver_, &configuration_};

    std::vector<std::unique_ptr<btRigidBody>> blocks_;
    std::map<uint32_t, std::unique_ptr<btRigidBody>> bodies_;
};

#endif
