libcore_a_SOURCES += \
	src/policy/liveness.h \
	src/policy/shape.c src/policy/shape.h
