#include "switches.hpp"

#include <algorithm>

void SwitchWatch::observe(Client &client) {
    const Scene &scene = client.scene();
    for (size_t i = 0; i < scene.players.states.size(); i++) {
        const uint32_t entity = scene.players.entities[i];
        if (entity != scene.slot) observe(client, {PLAYER, entity}, entity, scene.players.states[i].body);
    }
    for (size_t i = 0; i < scene.crates.states.size(); i++) {
        const uint32_t entity = scene.crates.entities[i];
        observe(client, {CRATE, entity}, entity, scene.crates.states[i].body);
    }
    for (size_t i = 0; i < scene.balls.states.size(); i++) {
        const Ball &ball = scene.balls.states[i];
        observe(client, identity_of(ball), scene.balls.entities[i], ball.body);
    }
    last_frame_.swap(this_frame_);
    this_frame_.clear();
    last_view_time_ = scene.view_time;
}

void SwitchWatch::observe(Client &client, Identity identity, uint32_t entity, const Body &body) {
    Sighting &now = this_frame_[identity];
    now = {vector_of(body.position), client.is_predicted(entity), std::nullopt};
    const auto found = last_frame_.find(identity);
    if (found == last_frame_.end()) return;
    const Sighting &last = found->second;

    now.open_switch = last.open_switch;
    if (now.is_predicted != last.is_predicted) {
        // One that turns back halfway still carries the first one's motion, so it spans that one's times too.
        const int64_t from = last.open_switch ? switches_[*last.open_switch].from : last_view_time_;
        now.open_switch = switches_.size();
        switches_.push_back({identity, now.is_predicted, from, from, 0});
    }
    if (!now.open_switch) return;

    const int64_t predicted_time = client.draw_time(client.scene().slot);
    Switch &open = switches_[*now.open_switch];
    open.to = predicted_time;
    open.longest_step = std::max(open.longest_step, double(now.position.distance(last.position)));
    const int64_t goal = now.is_predicted ? predicted_time : client.scene().view_time;
    if (client.draw_time(entity) == goal) now.open_switch.reset();
}
