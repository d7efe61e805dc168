libcore_a_SOURCES += src/package/archive.c src/package/archive.h
libcore_a_SOURCES += src/package/flux_build.c src/package/flux_build.h
libcore_a_SOURCES += src/package/flux_filter.c src/package/flux_filter.h
libcore_a_SOURCES += src/package/flux_read.c src/package/flux_read.h
libcore_a_SOURCES += src/package/flux_rules.c src/package/flux_rules.h
libcore_a_SOURCES += src/package/flux_schema.c src/package/flux_schema.h
libcore_a_SOURCES += src/package/flux_shell.c src/package/flux_shell.h
libcore_a_SOURCES += src/package/package.c src/package/package.h
libcore_a_SOURCES += src/package/problems.c src/package/problems.h
libcore_a_SOURCES += src/package/tool.c src/package/tool.h
libcore_a_SOURCES += src/package/wiring.c src/package/wiring.h
libcore_a_SOURCES += src/package/request.c src/package/source_flux.c src/package/source_main.c src/package/sources.h
libcore_a_SOURCES += src/package/credentials.c
libcore_a_SOURCES += src/package/inspect.c src/package/inspect.h
libcore_a_SOURCES += src/package/programs.c src/package/programs.h
libcore_a_SOURCES += src/package/promises.c src/package/promises.h

tools_sources = \
	src/package/tools/Arguments.java \
	src/package/tools/AutoCredentials.java \
	src/package/tools/Beans.java \
	src/package/tools/Causes.java \
	src/package/tools/EmbeddedZooKeeper.java \
	src/package/tools/FluxTopology.java \
	src/package/tools/Inspection.java \
	src/package/tools/Json.java \
	src/package/tools/LocalCluster.java \
	src/package/tools/MainRunner.java \
	src/package/tools/Promises.java \
	src/package/tools/Reply.java \
	src/package/tools/StandInNimbus.java \
	src/package/tools/Tool.java
tools_logging = src/package/tools/log4j2.properties

if JAVA
pkgdata_DATA += bora-tools.jar
endif
CLEANFILES += bora-tools.jar
EXTRA_DIST += $(tools_sources) $(tools_logging)

# -classfile: Storm's classes name annotations that are not there.
bora-tools.jar: $(tools_sources) $(tools_logging) bora-bridge.jar
	$(AM_V_GEN)rm -rf tools-classes && \
	$(JAVA_HOME)/bin/javac --release 17 -encoding UTF-8 -proc:none -Xlint:all,-path,-classfile $(WERROR) \
		-cp 'bora-bridge.jar:bora-api.jar:storm/lib-worker/*' -d tools-classes $(filter %.java,$^) && \
	cp $(filter %.properties,$^) tools-classes/bora/tools/ && \
	$(JAVA_HOME)/bin/jar --create --no-compress --file $@ -C tools-classes . && \
	rm -rf tools-classes
