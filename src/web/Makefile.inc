libcore_a_SOURCES += src/web/ask.c src/web/ask.h
libcore_a_SOURCES += src/web/guard.c src/web/guard.h
libcore_a_SOURCES += src/web/http.c src/web/http.h
libcore_a_SOURCES += src/web/route.c src/web/route.h
libcore_a_SOURCES += src/web/site.c src/web/site.h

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
