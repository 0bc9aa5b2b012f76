# snapwire and ENet through the same lossy relay, in real time. DURATION=n sets the measured seconds.

.PHONY: bench-link enet
enet:
	@tools/require libenet-dev

$(BUILD)/link: benches/link.c $(wildcard benches/link/*.c) $(HEADERS) $(STATIC) | enet
	$(C_COMPILE) $(POSIX) $(filter %.c,$^) $(STATIC) -lenet $(SYSTEM_LIBS) -o $@

bench-link: $(BUILD)/link
	@$< DURATION=$(DURATION)
