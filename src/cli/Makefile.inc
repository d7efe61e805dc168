libcore_a_SOURCES += src/cli/command_line.c src/cli/command_line.h
libcore_a_SOURCES += src/cli/table.c src/cli/table.h
libcore_a_SOURCES += src/cli/tally.c src/cli/tally.h

bin_PROGRAMS += bora
bora_SOURCES = src/cli/main.c src/cli/commands.h
bora_SOURCES += src/cli/run.c src/cli/foreground.c src/cli/foreground.h src/cli/screen.c src/cli/screen.h
bora_SOURCES += src/cli/up.c
bora_LDADD = $(CORE_LIBS)
