# pgbloom's PGXS build. docs/install.md describes it, and docs/contributing.md the commands below,
# which need no installed server.

commands := test test-versions test-sanitize test-server test-upgrade accept lint bench fuzz demo \
    psql start stop dist deb check-packages clean distclean
override srcdir := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))

ifneq ($(filter $(commands),$(MAKECMDGOALS)),)
include $(srcdir)/scripts/commands.mk
else

# Each server has its own folder of objects, under build/.
server := $(shell PG='$(PG)' PG_CONFIG='$(PG_CONFIG)' SANITIZE='$(SANITIZE)' $(srcdir)/scripts/server)
override PG_CONFIG := $(or $(word 1,$(server)),$(error there is no server to build for))
build := $(word 2,$(server))

files = $(patsubst $(srcdir)/%,%,$(sort $(wildcard $(addprefix $(srcdir)/,$1))))
version := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(srcdir)/pgbloom.control)
sources := $(call files,src/*.c src/*/*.c src/*/*/*.c)
sql_parts := $(foreach folder,base bitmap bloomfilter bsi filter_table audience index opclass planner scan,\
    $(call files,src/$(folder)/type.sql) \
    $(filter-out src/$(folder)/type.sql,$(call files,src/$(folder)/*.sql src/$(folder)/*/*.sql)))

EXTENSION = pgbloom
MODULE_big = pgbloom
OBJS = $(sources:%.c=$(build)/%.o) $(build)/deps/croaring.o
DATA = $(call files,update/*.sql)
DATA_built = pgbloom--$(version).sql

test_options = --encoding=UTF8 --no-locale --load-extension=pgbloom \
    --launcher='$(srcdir)/scripts/new-database $(bindir)'
REGRESS = $(basename $(notdir $(call files,sql/*.sql)))
REGRESS_OPTS = $(test_options)
REGRESS_PREP = sql examples
ISOLATION = $(basename $(notdir $(call files,test/specs/*.spec)))
ISOLATION_OPTS = $(test_options) --inputdir=$(srcdir)/test
# TAP tests start servers of their own, which root cannot do, and which see no DESTDIR.
TAP_TESTS := $(if $(DESTDIR),,$(shell perl -MIPC::Run -e 'print 1 if $$>' 2>/dev/null))
PROVE_TESTS = test/t/*.pl

PG_CPPFLAGS = -I$(srcdir)/src -isystem $(build)/deps/include -idirafter $(build)/deps/last
PG_CFLAGS = -std=gnu11 -g -O2 -fno-semantic-interposition -Wextra -Wno-unused-parameter \
    -Wno-missing-field-initializers -Wno-sign-compare -Wno-clobbered
SHLIB_LINK = -Wl,--version-script=$(srcdir)/scripts/exports.map -Wl,--gc-sections -ldl -lm
ifdef SANITIZE
# The instrumentation makes gcc warn about paths that cannot be taken.
PG_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -w
endif

override with_llvm = no
# PGXS would keep its dependency files in .deps, which holds our downloads.
override autodepend = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# A VPATH build must not take what was built in the checkout for its own.
override VPATH :=
vpath %.control $(srcdir)

# A packaged server may name a compiler, and a warning, that this machine lacks.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif
override CFLAGS := \
    $(filter-out -Wdeclaration-after-statement -Wmissing-variable-declarations,$(CFLAGS))

# CPPFLAGS comes first, because a conda server's CFLAGS names a folder with its own CRoaring.
compile = $(if $(V),,@echo 'CC $<';) mkdir -p $(@D) && $(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -o $@ $<
# Writes a text to the target unless it is there, so that only a change rebuilds anything.
record = @text='$(subst ','\'',$1)'; [ "$$(cat $@ 2>/dev/null)" = "$$text" ] || echo "$$text" >$@

$(build)/%.o: $(srcdir)/%.c $(build)/config $(build)/flags
	$(compile) -c

$(build)/deps/croaring.o: $(build)/deps/croaring.c $(build)/config $(build)/flags
	$(compile) -c -O3 -w -DNDEBUG -fvisibility=hidden -ffunction-sections -fdata-sections

$(build)/deps/croaring.c: $(build)/config ;

$(build)/config: FORCE
	@PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/libraries $(build)

# "make install" installs what "make" built, even if it is not given the same flags.
$(build)/flags: $(if $(filter-out install installcheck,$(or $(MAKECMDGOALS),all)),FORCE) | $(build)/config
	$(call record,$(CC) $(CPPFLAGS) $(CFLAGS))

build/parts: FORCE
	$(call record,$(OBJS) $(sql_parts))

$(shlib): build/parts $(srcdir)/scripts/exports.map
ifndef V
.SILENT: $(shlib) $(DATA_built)
endif

$(DATA_built): $(sql_parts:%=$(srcdir)/%) build/parts
	printf '%s\n' '\echo Use "CREATE EXTENSION pgbloom" to load this file. \quit' | \
	    awk 'FNR == 1 && NR > 1 { print "" } 1' - $(filter %.sql,$^) >$@

# Unless CRoaring is compiled in, src/base/croaring.c opens this private copy of it.
private_roaring = '$(DESTDIR)$(pkglibdir)/pgbloom_roaring.so'
install: install-roaring
install-roaring: all installdirs uninstall-roaring
	[ ! -e $(build)/deps/libroaring.so ] || $(INSTALL_SHLIB) $(build)/deps/libroaring.so $(private_roaring)

uninstall: uninstall-roaring
uninstall-roaring:
	rm -f $(private_roaring)

# SQL tests include files of these folders by a relative path.
$(REGRESS_PREP):
	ln -s $(srcdir)/$@ $@

installcheck: $(if $(TAP_TESTS),test-modules)
installcheck: PG_PROVE_FLAGS += -I test/lib
installcheck: export PGBLOOM_DATA ?= ../shared/data
installcheck: export PGBLOOM_MODULES = $(CURDIR)/$(build)/test/modules

include $(srcdir)/scripts/checks.mk
-include $(OBJS:.o=.d)

.PHONY: FORCE install-roaring uninstall-roaring
endif
