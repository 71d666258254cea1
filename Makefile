# The project's commands; docs/contributing.md describes them and their variables.
# The PGXS build itself is scripts/extension.mk, which runs in build/pgNN, one folder a server.

scripts := "$$(dirname '$(strip $(MAKEFILE_LIST))')"/scripts

.PHONY: all install uninstall installcheck test accept bench psql start stop clean distclean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all install uninstall:
	+@$(scripts)/build $@

installcheck:
	+@$(scripts)/build test-modules
	@$(scripts)/test

test:
	+@$(scripts)/sandbox fresh scripts/test

accept:
	@$(scripts)/test --accept

bench:
	+@$(scripts)/bench

psql:
	+@$(scripts)/sandbox run psql

start stop:
	+@$(scripts)/sandbox $@

clean distclean:
	@$(scripts)/sandbox $@
