libcore_a_SOURCES += \
	src/supervisor/container.c src/supervisor/container.h \
	src/supervisor/processes.c src/supervisor/processes.h \
	src/supervisor/resources.c src/supervisor/resources.h \
	src/supervisor/roster.c src/supervisor/roster.h \
	src/supervisor/slot.c src/supervisor/slot.h \
	src/supervisor/supervisor.c src/supervisor/supervisor.h
