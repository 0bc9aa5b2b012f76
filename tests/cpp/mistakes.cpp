// No line that ends in a comment may compile, and the comment is part of the compiler's message. Each
// uses types of its own, as a template reports a mistake only once.
#include "snapwire.hpp"

struct Other { int x; };
struct Shared { int y; };
struct Padded { float x, y, z, unused; };
struct Small { float x; };
struct Virtual { virtual ~Virtual(); };
namespace snw {
template <> struct FieldTraits<Padded> : VectorOf<float, 3> {};
template <> struct FieldTraits<Small> : VectorOf<float, 2> {};
}  // namespace snw

struct Thing : virtual Shared {
    int *pointer;
    std::string text;
    int number;
    bool flag;
    float triple[3];
    const short fixed = 0;
    char names[2][8];
    Padded points[2];
    Small small;
    snw_trajectory path;
};

void mistakes(snw::Type<Thing> &type, snw::Server &server, snw::Client &client, const snw::Step &step, Other other) {
    type.field("fine", &Thing::number, snw::bits(4));
#ifdef MISTAKES
    type.field("f", &Thing::pointer);                                  // a pointer cannot be a field
    type.field("f", &Thing::text);                                     // unsupported member type
    type.field("f", &Thing::number, snw::step(0.5));                   // step is for floats
    type.field("f", &Thing::number, snw::grid(0.5));                   // grid is for floats
    type.field("f", &Thing::flag, snw::bits(1));                       // bits is for integers and floats
    type.field("f", &Thing::flag, snw::rate("g"));                     // rate is for integers and floats
    type.field("f", &Thing::flag, snw::rate_scale(2));                 // rate_scale is for integers and floats
    type.field("f", &Thing::flag, snw::time_unit(1));                  // time_unit is for integers and floats
    type.field("f", &Thing::flag, snw::tolerance(1));                  // tolerance is for integers and floats
    type.field("f", &Thing::triple, snw::as<SNW_QUAT>());              // does not suit this member
    type.field("f", &Thing::number, SNW_PRIVATE);                      // come only hints
    type.field("f", &Other::x);                                        // a member of another class
    type.field("f", &Thing::y);                                        // virtual, ambiguous or private base
    type.field("f", &Thing::fixed);                                    // a const or volatile member
    type.field("f", &Thing::names);                                    // an array of strings
    type.field("f", &Thing::points);                                   // must have no padding
    type.field("f", &Thing::small);                                    // claims more than the type holds
    type.field("f", &Thing::path, snw::step(1));                       // a trajectory takes no hint
    type.field("f", 4);                                                // named by a member pointer
    server.set(0, 0, &other);                                          // pass the struct itself
    step.state_as<Virtual>(0);                                         // use Type::load
    client.set_predict([](const snw::Step &) { return true; });        // a prediction hook returns void
#else
    server.set(0, 0, other);
    step.state_as<Other>(0);
    client.set_predict([](const snw::Step &) { return 0; });
#endif
}
