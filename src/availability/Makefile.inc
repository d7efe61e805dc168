libcore_a_SOURCES += \
	src/availability/buckets.c src/availability/buckets.h \
	src/availability/chorus.c src/availability/chorus.h src/availability/chorus_answer.c \
	src/availability/feeds.c src/availability/replica.h src/availability/replica_lane.c \
	src/availability/siblings.c \
	src/availability/sunion.c src/availability/sunion.h
