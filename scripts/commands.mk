# The commands that set up their own server, or need none. The Makefile includes this in place of
# PGXS, and docs/contributing.md describes each.

scripts := $(srcdir)/scripts

.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

# Goals of the PGXS build that are given beside a command.
$(filter-out $(commands),$(MAKECMDGOALS)):
	@$(MAKE) -f $(srcdir)/Makefile $@

test:
	+@$(scripts)/sandbox fresh scripts/test

test-versions:
	+@status=0; for version in 15 16 17 18; do \
	    PG_CONFIG= PG=$$version $(scripts)/sandbox fresh scripts/test || status=1; \
	done; exit $$status

test-sanitize:
	+@SANITIZE=1 $(scripts)/sandbox fresh scripts/test

test-server:
	+@PG=$${PG:-15-assert} $(scripts)/sandbox fresh scripts/test-server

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

# A VPATH build has no sandboxes or downloads, and has links to the tests' folders.
clean distclean:
	@if [ . -ef $(srcdir) ]; then $(scripts)/sandbox $@; else rm -f sql examples; fi
	rm -rf build pgbloom.so pgbloom--*.sql results output_iso tmp_check log regression.diffs regression.out
