# make && bora run sessions.jar sessions.Sessions

BORA_INCLUDE ?= ../../multilang/include
BORA_ARCHIVE ?= ../../build/libbora.a
STORM_HOME ?= ../../build/storm
CFLAGS ?= -O2 -g -Wall -Wextra

sessions.jar: java/sessions/Sessions.java resources/sessions.so resources/sessions
	javac -proc:none -cp '$(STORM_HOME)/lib-worker/*' -d classes $<
	jar --create --file $@ resources -C classes .
	rm -r classes

resources/sessions.so: sessions.c | resources
	$(CC) $(CFLAGS) -I$(BORA_INCLUDE) -shared -fPIC -Wl,-Bsymbolic -o $@ $< $(BORA_ARCHIVE)

resources/sessions: sessions.c | resources
	$(CC) $(CFLAGS) -I$(BORA_INCLUDE) -o $@ $< $(BORA_ARCHIVE)

resources:
	mkdir -p $@
