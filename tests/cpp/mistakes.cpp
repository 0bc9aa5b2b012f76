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
    int64_t wide;
    float real;
    Other others[2];
    unsigned few : 3;
    int get() const;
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
    type.field("f", &Thing::real, snw::mask(1));                       // mask is for one integer member
    type.field("f", &Thing::number, snw::mask<float>(1));              // sent as an integer or a bool
    type.field("f", &Thing::wide, snw::refers(-1));                    // integers of up to 32 bits
    type.field("f", snw::list_of(&Thing::triple, &Thing::real));          // the length of a list is an integer
    type.field("f", snw::list_of(&Thing::wide, &Thing::number));          // the items of a list are an array
    type.field("f", &Thing::others, snw::members(type));               // the Type of this member
    type.field("f", &Thing::real, snw::bits(1), snw::members(type));   // snw::members comes first
    type.field("f", SNW_BITFIELD(Thing, real));                        // a bitfield is an integer
    snw::property(&Thing::get, [other](Thing &, int) { (void)other; }); // must capture nothing
    snw::property<int>(nullptr, nullptr);                              // needs a getter or a setter
    type.field("f", snw::property(nullptr, [](Thing &, int) {}));      // with no getter, name
    server.set(0, 0, &other);                                          // pass the struct itself
    step.state_as<Virtual>(0);                                         // use Type::load
    client.set_predict([](const snw::Step &) { return true; });        // a prediction hook returns void
#else
    type.field("few", SNW_BITFIELD(Thing, few)).field("got", snw::property(&Thing::get, nullptr));
    server.set(0, 0, other);
    step.state_as<Other>(0);
    client.set_predict([](const snw::Step &) { return 0; });
#endif
}
