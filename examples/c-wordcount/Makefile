BORA_INCLUDE ?= ../../multilang/include
BORA_ARCHIVE ?= ../../build/libbora.a
CFLAGS ?= -O2 -g -Wall -Wextra

all: resources/wordcount.so resources/wordcount resources/input.txt

resources/wordcount.so: wordcount.c | resources
	$(CC) $(CFLAGS) -I$(BORA_INCLUDE) -shared -fPIC -Wl,-Bsymbolic -o $@ $< $(BORA_ARCHIVE)

resources/wordcount: wordcount.c | resources
	$(CC) $(CFLAGS) -I$(BORA_INCLUDE) -o $@ $< $(BORA_ARCHIVE)

resources/input.txt: input.txt | resources
	cp $< $@

resources:
	mkdir -p $@
