# The project's commands; docs/contributing.md describes them and their variables.
# The PGXS build itself is scripts/extension.mk, which runs in build/pgNN, one folder a server.

scripts := "$$(dirname '$(strip $(MAKEFILE_LIST))')"/scripts

.PHONY: all install uninstall installcheck test test-versions test-sanitize accept lint demo bench \
    test-upgrade fuzz psql start stop dist deb check-packages clean distclean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all install uninstall:
	+@$(scripts)/build $@

installcheck:
	+@$(scripts)/build test-modules
	@$(scripts)/test

test:
	+@$(scripts)/sandbox fresh scripts/test

test-versions:
	+@status=0; for version in 15 16 17 18; do \
	    PG_CONFIG= PG=$$version $(scripts)/sandbox fresh scripts/test || status=1; \
	done; exit $$status

test-sanitize:
	+@SANITIZE=1 $(scripts)/sandbox fresh scripts/test

test-upgrade:
	+@$(scripts)/sandbox fresh scripts/test-upgrade

accept:
	@$(scripts)/test --accept

lint bench fuzz:
	+@$(scripts)/$@

demo:
	+@SHARED_BUFFERS=1GB $(scripts)/sandbox fresh psql -X -f scripts/demo.sql

psql:
	+@$(scripts)/sandbox run psql

start stop:
	+@$(scripts)/sandbox $@

dist deb:
	+@$(scripts)/package $@

check-packages:
	+@$(scripts)/package check

clean distclean:
	@$(scripts)/sandbox $@
