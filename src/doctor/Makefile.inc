libcore_a_SOURCES += \
	src/doctor/checkup.c src/doctor/checkup.h \
	src/doctor/checks.h \
	src/doctor/directories.c \
	src/doctor/languages.c \
	src/doctor/listener.c src/doctor/listener.h \
	src/doctor/machine.c \
	src/doctor/peers.c \
	src/doctor/ports.c
