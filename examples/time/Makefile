BORA_INCLUDE ?= ../../multilang/include
BORA_ARCHIVE ?= ../../build/libbora.a
CFLAGS ?= -O2 -g -Wall -Wextra

all: $(patsubst %.c,resources/%.so,$(wildcard *.c))

resources/%.so: %.c edges.h | resources
	$(CC) $(CFLAGS) -I$(BORA_INCLUDE) -shared -fPIC -Wl,-Bsymbolic -o $@ $< $(BORA_ARCHIVE)

resources:
	mkdir -p $@
