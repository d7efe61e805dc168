# make          builds resources/, which is what `bora submit` sends
# make check    runs the tests

BORA_INCLUDE ?= @INCLUDE@
BORA_ARCHIVE ?= @ARCHIVE@
CFLAGS ?= -O2 -g -Wall -Wextra

SOURCES = components.c
BUILD = $(CC) $(CPPFLAGS) $(CFLAGS) -I$(BORA_INCLUDE) $(LDFLAGS) -o $@ $(filter %.c,$^) $(BORA_ARCHIVE) $(LDLIBS)

all: resources/components.so resources/components

# -Bsymbolic keeps a function of yours from giving way to one of the same name in the worker.
resources/components.so: $(SOURCES) | resources
	$(BUILD) -shared -fPIC -Wl,--no-undefined,-Bsymbolic

resources/components: $(SOURCES) | resources
	$(BUILD)

resources:
	mkdir -p $@

test: test.c $(SOURCES)
	$(BUILD)

check: test
	./test

clean:
	rm -f resources/components.so resources/components test

.PHONY: all check clean
