libcore_a_SOURCES += $(policy_files)
libcore_a_SOURCES += src/policy/bottleneck.c src/policy/bottleneck.h
libcore_a_SOURCES += src/policy/allotment.c src/policy/allotment.h src/policy/lodging.c src/policy/lodging.h
libcore_a_SOURCES += \
	src/policy/arbiter.c src/policy/arbiter.h \
	src/policy/correlation.c src/policy/correlation.h \
	src/policy/critical_path.c src/policy/critical_path.h \
	src/policy/forecast.c src/policy/forecast.h \
	src/policy/picture.c src/policy/picture.h \
	src/policy/series.c src/policy/series.h \
	src/policy/shortening.c src/policy/shortening.h \
	src/policy/stage.c src/policy/stage.h \
	src/policy/scene.h
libcore_a_SOURCES += src/policy/profile.c src/policy/profile.h
libcore_a_SOURCES += src/policy/fairness.c src/policy/fairness.h src/policy/portion.h
libcore_a_SOURCES += src/policy/shares.c src/policy/shares.h
policy_files = \
	src/policy/balance.c src/policy/balance.h \
	src/policy/costed.c src/policy/costed.h \
	src/policy/costs.c src/policy/costs.h \
	src/policy/draft.c src/policy/draft.h \
	src/policy/estimate.c src/policy/estimate.h \
	src/policy/grants.c src/policy/grants.h \
	src/policy/liveness.c src/policy/liveness.h \
	src/policy/placement.c src/policy/placement.h \
	src/policy/pool.c src/policy/pool.h \
	src/policy/queueing.c src/policy/queueing.h \
	src/policy/rod.c src/policy/rod.h src/policy/rod_machines.c src/policy/rod_machines.h \
	src/policy/rod_merit.c src/policy/rod_merit.h src/policy/rod_workers.c src/policy/rod_workers.h \
	src/policy/shape.c src/policy/shape.h \
	src/policy/spread.c src/policy/spread.h \
	src/policy/zookeeper_need.c src/policy/zookeeper_need.h
libcore_a_SOURCES += \
	src/policy/shed_graph.c src/policy/shed_graph.h \
	src/policy/shed_program.c src/policy/shed_program.h \
	src/policy/shed_survey.c src/policy/shed_survey.h
