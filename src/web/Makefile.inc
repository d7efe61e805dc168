libcore_a_SOURCES += src/web/ask.c src/web/ask.h
libcore_a_SOURCES += src/web/guard.c src/web/guard.h
libcore_a_SOURCES += src/web/http.c src/web/http.h
libcore_a_SOURCES += src/web/route.c src/web/route.h
libcore_a_SOURCES += src/web/site.c src/web/site.h

libcore_a_SOURCES += src/web/monitor.c src/web/monitor.h

libcore_a_SOURCES += src/web/rest.c src/web/rest.h
