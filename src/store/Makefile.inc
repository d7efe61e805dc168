libcore_a_SOURCES += \
	src/store/blobs.c src/store/blobs.h \
	src/store/declared_costs.c src/store/declared_costs.h \
	src/store/demand.c src/store/demand.h \
	src/store/event_switches.c src/store/event_switches.h \
	src/store/fence.c src/store/fence.h \
	src/store/log_levels.c src/store/log_levels.h \
	src/store/reserve.c src/store/reserve.h \
	src/store/shelf.c src/store/shelf.h \
	src/store/sqlite.c src/store/sqlite.h \
	src/store/store.c src/store/store.h \
	src/store/whereabouts.c src/store/whereabouts.h \
	src/store/zoo.c src/store/zoo.h src/store/zoo_calls.c src/store/zoo_state.h src/store/zoo_watch.c \
	src/store/zookeeper.c src/store/zookeeper.h src/store/zookeeper_errors.c src/store/zookeeper_load.c \
	src/store/zookeeper_profiles.c \
	src/store/zookeeper_records.c src/store/zookeeper_records.h src/store/zookeeper_state.h
libcore_a_SOURCES += src/store/znodes.c src/store/znodes.h src/store/znodes_assignment.c
