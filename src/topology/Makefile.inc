libcore_a_SOURCES += \
	src/topology/command.c src/topology/command.h \
	src/topology/cycles.c \
	src/topology/layout.c src/topology/layout.h \
	src/topology/mobility.c src/topology/mobility.h \
	src/topology/availability.c src/topology/availability.h \
	src/topology/loops.c src/topology/loops.h \
	src/topology/overrides.c src/topology/fixed_keys.def \
	src/topology/protection.c src/topology/protection.h \
	src/topology/protection_json.c src/topology/protection_json.h \
	src/topology/seal.c src/topology/seal.h \
	src/topology/shards.c src/topology/shards.h \
	src/topology/shedding.c src/topology/shedding.h \
	src/topology/system.c \
	src/topology/topology.c src/topology/topology.h \
	src/topology/wishes.c src/topology/wishes.h
