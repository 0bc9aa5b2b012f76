#ifdef __cplusplus
extern "C++" {
template <typename T> inline T snw_zeroed_with_size_() {
    T value = T();
    value.size = sizeof(T);
    return value;
}
}
// Initialises a struct that starts with `size`:  snw_event event = SNW_INIT(snw_event);
#define SNW_INIT(T) snw_zeroed_with_size_<T>()
#else
// Initialises a struct that starts with `size`:  snw_event event = SNW_INIT(snw_event);
#define SNW_INIT(T) { .size = sizeof(T) }
#endif
