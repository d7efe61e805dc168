libcore_a_SOURCES += src/insight/advice.c src/insight/advice.h
libcore_a_SOURCES += src/insight/diagnosis.c src/insight/diagnosis.h
libcore_a_SOURCES += src/insight/health.c src/insight/health.h
libcore_a_SOURCES += src/insight/log_text.c src/insight/log_text.h
libcore_a_SOURCES += src/insight/present.c src/insight/present.h
libcore_a_SOURCES += src/insight/secrets.c src/insight/secrets.h
libcore_a_SOURCES += src/insight/table.c src/insight/table.h
libcore_a_SOURCES += src/insight/tally.c src/insight/tally.h
