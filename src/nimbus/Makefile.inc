libcore_a_SOURCES += \
	src/nimbus/control_service.c \
	src/nimbus/handler.h \
	src/nimbus/inbox.c src/nimbus/inbox.h \
	src/nimbus/master.c src/nimbus/master.h \
	src/nimbus/reports.c src/nimbus/reports.h \
	src/nimbus/reports_service.c \
	src/nimbus/schedule.c src/nimbus/schedule.h \
	src/nimbus/service.c src/nimbus/service.h \
	src/nimbus/submission.c src/nimbus/submission.h
