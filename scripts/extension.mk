# The PGXS build. scripts/build runs it in build/pgNN, after it has linked CRoaring and xxHash
# into deps/ there and written what else the objects depend on into the file "config".

VPATH = ../..
version := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(VPATH)/pgbloom.control)
folders := $(addprefix $(VPATH)/src/,base bitmap bloomfilter bsi audience index opclass planner scan)
sql_parts := $(foreach f,$(folders),\
    $(wildcard $f/type.sql) $(filter-out $f/type.sql,$(sort $(wildcard $f/*.sql))))
built_from = $(patsubst $(VPATH)/%.c,%$2,$(sort $(wildcard $(addprefix $(VPATH)/,$1))))

EXTENSION = pgbloom
MODULE_big = pgbloom
OBJS := $(call built_from,src/*.c src/*/*.c src/*/*/*.c,.o)
DATA = $(patsubst $(VPATH)/%,%,$(wildcard $(VPATH)/update/*.sql))
DATA_built = pgbloom--$(version).sql

# conda-forge's pg_config.h promises an xlocale.h, which glibc dropped: deps/last has an empty one.
PG_CPPFLAGS = -I$(VPATH)/src -isystem deps/include -idirafter deps/last
PG_CFLAGS = -std=gnu11 -g -O2 -fno-semantic-interposition -Wextra -Wno-unused-parameter \
    -Wno-missing-field-initializers -Wno-sign-compare -Wno-clobbered
SHLIB_LINK = -Wl,--version-script=$(VPATH)/scripts/exports.map -ldl -lm
ifdef SANITIZE
# The instrumentation makes gcc warn about paths that cannot be taken.
PG_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -w
endif

override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# A packaged server may name a compiler, and a warning, that this machine lacks.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif
override CFLAGS := \
    $(filter-out -Wdeclaration-after-statement -Wmissing-variable-declarations,$(CFLAGS))

# CPPFLAGS comes first, because a conda server's CFLAGS names a folder with its own CRoaring.
$(OBJS): %.o: %.c config $(VPATH)/scripts/extension.mk
	@mkdir -p $(@D)
	@echo 'CC $*.c'
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJS:.o=.d)

# A folder's time changes when a file leaves it.
$(shlib): $(VPATH)/scripts/exports.map $(wildcard $(folders))

$(DATA_built): $(sql_parts) $(wildcard $(folders))
	printf '%s\n' '\echo Use "CREATE EXTENSION pgbloom" to load this file. \quit' | \
	    awk 'FNR == 1 && NR > 1 { print "" } 1' - $(sql_parts) >$@

# src/base/croaring.c opens this private copy of the CRoaring that the objects were compiled for.
install: install-roaring
install-roaring: installdirs
	$(INSTALL_SHLIB) deps/libroaring.so '$(DESTDIR)$(pkglibdir)/pgbloom_roaring.so'

uninstall: uninstall-roaring
uninstall-roaring:
	rm -f '$(DESTDIR)$(pkglibdir)/pgbloom_roaring.so'

# Modules that only the tests load. They are never installed.
test-modules: $(call built_from,test/modules/*.c,.so)
test/modules/%.so: test/modules/%.c config
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -shared -o $@ $<

test/modules/clash.so test/modules/clash.tidy: clash_names.h
clash_names.h: config
	nm --dynamic --defined-only deps/libroaring.so | \
	    awk '$$2 == "T" && $$3 !~ /^_(init|fini)$$/ { print "CLASH(" $$3 ")" }' >$@

# A stamp for each file that clang-tidy has passed.
tidy: $(call built_from,src/*.c src/*/*.c src/*/*/*.c test/*/*.c,.tidy)
%.tidy: %.c config $(VPATH)/.clang-tidy $(wildcard $(VPATH)/src/*/*.h $(VPATH)/test/*/*.h)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(patsubst -I/%,-isystem /%,$(CPPFLAGS)) -std=gnu11 \
	    -fno-caret-diagnostics
	@touch $@

.PHONY: install-roaring uninstall-roaring test-modules tidy
