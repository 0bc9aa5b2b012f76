// Finds the switches between interpolated and predicted in what one client draws.
//
// A switch starts with the step into the frame in which SNW_ENTITY_PREDICTED changes. It ends with the step into the
// first frame in which the entity is drawn for the view time, or if it is predicted, for the own player's time.
#ifndef BENCH_PHYSICS_SWITCHES_HPP
#define BENCH_PHYSICS_SWITCHES_HPP

#include <optional>

#include "../../examples-c/physics/client.hpp"
#include "truth.hpp"

struct Switch {
    Identity identity;
    bool to_predicted;
    // The game times that it spans: the view time before its first frame, and the predicted time of its last.
    int64_t from;
    int64_t to;
    // The longest way that the entity was drawn to move from one frame to the next, whatever the cause.
    double longest_step;
};

class SwitchWatch {
public:
    // Call it after each frame that shows the client's own player.
    void observe(Client &client);

    const std::vector<Switch> &switches() const { return switches_; }

private:
    struct Sighting {
        btVector3 position;
        bool is_predicted;
        // The index of the switch that it is in.
        std::optional<size_t> open_switch;
    };

    void observe(Client &client, Identity identity, uint32_t entity, const Body &body);

    std::map<Identity, Sighting> last_frame_;
    std::map<Identity, Sighting> this_frame_;
    int64_t last_view_time_ = 0;
    std::vector<Switch> switches_;
};

#endif
