#include "world.hpp"

constexpr float PLAYER_MASS = 80;
constexpr float CRATE_MASS = 20;
constexpr float BALL_MASS = 5;
constexpr float WALK_ACCELERATION = 20;
// A longer tick is split, or bodies would sink deep into each other before Bullet sees them touch.
constexpr int64_t LONGEST_STEP = 17000;

World::World() {
    dynamics_.setGravity({0, 0, -9.8f});
    // Spares the bodies that never move.
    dynamics_.setForceUpdateAllAabbs(false);
    const float side = 2 * YARD_HALF_WIDTH;
    const btVector3 centres[] = {{0, 0, -YARD_HALF_WIDTH}, {side, 0, 0}, {-side, 0, 0}, {0, side, 0}, {0, -side, 0}};
    for (const btVector3 &centre : centres) {
        blocks_.push_back(make_body(block_shape_, 0, transform_of(body_at(centre))));
        blocks_.back()->setFriction(1);
        blocks_.back()->setRestitution(1);
    }
}

World::~World() {
    clear();
    for (const auto &block : blocks_) dynamics_.removeRigidBody(block.get());
}

std::unique_ptr<btRigidBody> World::make_body(btCollisionShape &shape, float mass, const btTransform &transform) {
    btVector3 inertia;
    shape.calculateLocalInertia(mass, inertia);
    btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, &shape, inertia);
    info.m_startWorldTransform = transform;
    auto rigid = std::make_unique<btRigidBody>(info);
    dynamics_.addRigidBody(rigid.get());
    return rigid;
}

void World::add(uint32_t entity, uint32_t type, const Body &body) {
    std::unique_ptr<btRigidBody> rigid;
    if (type == PLAYER) {
        rigid = make_body(player_shape_, PLAYER_MASS, transform_of(body));
        rigid->setLinearFactor({1, 1, 0});
        rigid->setAngularFactor(0);
        rigid->setFriction(0);
    } else if (type == CRATE) {
        rigid = make_body(crate_shape_, CRATE_MASS, transform_of(body));
        rigid->setFriction(0.4f);
    } else {
        rigid = make_body(ball_shape_, BALL_MASS, transform_of(body));
        rigid->setRestitution(0.5f);
    }
    rigid->setLinearVelocity(vector_of(body.velocity));
    rigid->setAngularVelocity(vector_of(body.spin));
    // Bullet's sleep timers are not replicated, so a restore could not bring them back.
    rigid->setActivationState(DISABLE_DEACTIVATION);
    bodies_.emplace(entity, std::move(rigid));
}

void World::add_fixed_crate(uint32_t entity, const Body &body) {
    bodies_.emplace(entity, make_body(crate_shape_, 0, transform_of(body)));
}

void World::remove(uint32_t entity) {
    dynamics_.removeRigidBody(bodies_.at(entity).get());
    bodies_.erase(entity);
}

void World::clear() {
    while (!bodies_.empty()) remove(bodies_.begin()->first);
}

static btVector3 limited(const btVector3 &vector, float length) {
    return vector.length() > length ? vector.normalized() * length : vector;
}

void World::steer(uint32_t entity, const Player &player, int64_t duration) {
    btRigidBody &rigid = *bodies_.at(entity);
    const btVector3 wanted = limited(btVector3(player.move[0], player.move[1], 0) / 127, 1) * WALK_SPEED;
    const btVector3 change = limited(wanted - rigid.getLinearVelocity(), WALK_ACCELERATION * duration / SECOND);
    rigid.applyCentralImpulse(change * PLAYER_MASS);
}

void World::step(int64_t duration) {
    const int64_t parts = (duration + LONGEST_STEP - 1) / LONGEST_STEP;
    // With no substeps of its own, Bullet carries no time over from one call to the next.
    for (int64_t part = 0; part < parts; part++) dynamics_.stepSimulation(float(duration) / parts / SECOND, 0);
}

Body World::body(uint32_t entity) const {
    const btRigidBody &rigid = *bodies_.at(entity);
    Body body = body_at(rigid.getCenterOfMassPosition(), rigid.getLinearVelocity());
    btQuaternion rotation = rigid.getOrientation();
    // Bullet keeps a matrix, which gives either sign. The library compares elements, so both sides pick one.
    if (rotation.w() < 0) rotation = -rotation;
    for (int i = 0; i < 4; i++) body.rotation[i] = rotation[i];
    for (int i = 0; i < 3; i++) body.spin[i] = rigid.getAngularVelocity()[i];
    return body;
}
