// A flag for sending a reliable message: it goes on ordered channel `n`, 0 to SNW_CHANNELS - 1. No channel
// waits for another. With no flag, a message arrives once, and in order on channel 0.
#define SNW_CHANNEL(n) ((uint32_t)(n) << SNW_CHANNEL_SHIFT)
