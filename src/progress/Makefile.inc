libcore_a_SOURCES += \
	src/progress/counts.c src/progress/counts.h \
	src/progress/frontiers.c src/progress/frontiers.h
