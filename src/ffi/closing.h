#endif  // SNAPWIRE_H
