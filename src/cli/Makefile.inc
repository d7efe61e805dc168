bin_PROGRAMS += bora
bora_SOURCES = \
	src/cli/commands.h \
	src/cli/main.c \
	src/cli/up.c
bora_LDADD = $(CORE_LIBS)
