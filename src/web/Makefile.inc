libcore_a_SOURCES += src/web/ask.c src/web/ask.h
libcore_a_SOURCES += src/web/chart.c src/web/chart.h
libcore_a_SOURCES += src/web/dashboard.c src/web/dashboard.h
libcore_a_SOURCES += src/web/dashboard_logs.c src/web/dashboard_logs.h
libcore_a_SOURCES += src/web/guard.c src/web/guard.h
libcore_a_SOURCES += src/web/history.c src/web/history.h
libcore_a_SOURCES += src/web/http.c src/web/http.h
libcore_a_SOURCES += src/web/log_search.c src/web/log_search.h
libcore_a_SOURCES += src/web/route.c src/web/route.h
libcore_a_SOURCES += src/web/site.c src/web/site.h
libcore_a_SOURCES += src/web/watcher.c src/web/watcher.h

libcore_a_SOURCES += src/web/expose_cluster.c src/web/expose_cluster.h
libcore_a_SOURCES += src/web/expose_worker.c src/web/expose_worker.h
libcore_a_SOURCES += src/web/exposition.c src/web/exposition.h src/web/metrics.def
libcore_a_SOURCES += src/web/footprint.c src/web/footprint.h
libcore_a_SOURCES += src/web/monitor.c src/web/monitor.h

libcore_a_SOURCES += src/web/rest.c src/web/rest.h
libcore_a_SOURCES += src/web/rest_actions.c src/web/rest_answers.h
libcore_a_SOURCES += src/web/rest_cluster.c
libcore_a_SOURCES += src/web/rest_component.c
libcore_a_SOURCES += src/web/rest_format.c src/web/rest_format.h
libcore_a_SOURCES += src/web/rest_graph.c
libcore_a_SOURCES += src/web/rest_request.c src/web/rest_request.h
libcore_a_SOURCES += src/web/rest_rows.c src/web/rest_rows.h
libcore_a_SOURCES += src/web/rest_topology.c

# The dashboard's files, and its libraries, are built into the program. A tarball brings the libraries along.
web_pages = $(wildcard $(srcdir)/src/web/pages/*)
web_vendor = $(srcdir)/src/web/vendor
EXTRA_DIST += src/web/pages src/web/vendor
src/web/pages: ; # a folder, and not a program for make to link from pages.c
nodist_libcore_a_SOURCES = src/web/pages.c
CLEANFILES += src/web/pages.c src/web/pages.xml

$(web_vendor)/versions.txt: $(srcdir)/src/web/libraries.txt
	$(AM_V_GEN)$(srcdir)/scripts/fetch-web-libraries $(web_vendor)
EXTRA_DIST += src/web/libraries.txt
BUILT_SOURCES += $(web_vendor)/versions.txt

src/web/pages.c: $(web_pages) $(web_vendor)/versions.txt
	$(AM_V_GEN)$(MKDIR_P) src/web && { \
		echo '<gresources><gresource>'; \
		(cd $(srcdir)/src/web && LC_ALL=C ls -d pages/* vendor/*) | $(SED) 's|.*|<file>&</file>|'; \
		echo '</gresource></gresources>'; \
	} >src/web/pages.xml && \
	$(GLIB_COMPILE_RESOURCES) --generate-source --c-name pages --sourcedir $(srcdir)/src/web \
		--target $@.new src/web/pages.xml && \
	$(SED) -e '1i #pragma GCC diagnostic ignored "-Wmissing-prototypes"' $@.new >$@ && rm $@.new
