# What `make install` adds to the programs: the manual, the completions and systemd's files.

# ---- The man page and the completions come from the program's own --help, so they cannot differ from it ----

EXTRA_DIST += packaging/help.awk packaging/man.awk packaging/man-end.roff \
	packaging/bash.awk packaging/fish.awk packaging/zsh.awk
CLEANFILES += packaging/help.txt packaging/bora.1 packaging/bora-worker.1 \
	packaging/bora packaging/bora.fish packaging/_bora

bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions
if !CROSS_COMPILING
man1_MANS = packaging/bora.1 packaging/bora-worker.1
bashcompletion_DATA = packaging/bora
fishcompletion_DATA = packaging/bora.fish
zshcompletion_DATA = packaging/_bora
endif

packaging/help.txt: bora$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) packaging && export LC_ALL=C && ./bora --help >$@.tmp && \
	for command in $$($(SED) -n '/^Commands:/,/^$$/s/^  \([^ ]*\).*/\1/p' $@.tmp); do \
		./bora $$command --help >>$@.tmp || exit; \
	done && mv $@.tmp $@

from_help = packaging/help.txt packaging/help.awk
translate_help = $(AWK) $(addprefix -f ,$(filter %.awk,$^))

packaging/bora.1: $(from_help) packaging/man.awk packaging/man-end.roff
	$(AM_V_GEN)$(translate_help) -v version=$(VERSION) -v date=$$(date -u -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)} +%F) $< \
		>$@.tmp && cat $(filter %.roff,$^) >>$@.tmp && mv $@.tmp $@

packaging/bora-worker.1: packaging/bora.1
	$(AM_V_GEN)echo '.so man1/bora.1' >$@

packaging/bora: $(from_help) packaging/bash.awk
	$(AM_V_GEN)$(translate_help) $< >$@.tmp && mv $@.tmp $@

packaging/bora.fish: $(from_help) packaging/fish.awk
	$(AM_V_GEN)$(translate_help) $< >$@.tmp && mv $@.tmp $@

packaging/_bora: $(from_help) packaging/zsh.awk
	$(AM_V_GEN)$(translate_help) $< >$@.tmp && mv $@.tmp $@

# ---- The manual and the samples ----

doc_DATA = README.md
manualdir = $(docdir)/docs
manual_DATA = $(wildcard $(srcdir)/docs/*.md)
samplesdir = $(docdir)/examples
samples_DATA = conf/storm.yaml
cluster_samplesdir = $(samplesdir)/cluster
cluster_samples_DATA = conf/cluster/storm.yaml
prometheus_samplesdir = $(samplesdir)/prometheus
prometheus_samples_DATA = $(wildcard $(srcdir)/conf/prometheus/*)
shell_exampledir = $(samplesdir)/shell
shell_example_DATA = examples/shell/topology.yaml
shell_example_scriptsdir = $(shell_exampledir)/resources
shell_example_scripts_DATA = $(wildcard $(srcdir)/examples/shell/resources/*.py)

# ---- systemd ----

systemdunitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
sysusers_DATA = conf/systemd/sysusers.d/bora.conf
tmpfilesdir = $(prefix)/lib/tmpfiles.d
tmpfiles_DATA = conf/systemd/tmpfiles.d/bora.conf
units = bora-drpc.service bora-nimbus.service bora-supervisor.service bora-up.service

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(systemdunitdir)'
	for unit in $(units); do \
		$(SED) 's|=/usr/local/bin/bora |="$(bindir)/bora" |' $(srcdir)/conf/systemd/$$unit \
			>'$(DESTDIR)$(systemdunitdir)'/$$unit && chmod 644 '$(DESTDIR)$(systemdunitdir)'/$$unit || exit; \
	done

uninstall-hook:
	rm -f $(addprefix '$(DESTDIR)$(systemdunitdir)'/,$(units))
	for dir in '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(docdir)'; do \
		test ! -d "$$dir" || find "$$dir" -depth -type d -empty -delete; \
	done
