# pgbloom with coverage, sanitizers and the harness. scripts/fuzz runs this in build/pgNN, after the
# ordinary build, whose objects serve for the index: no target reaches it.

VPATH = ../..
sources := $(patsubst $(VPATH)/%,%,$(wildcard $(VPATH)/src/*.c $(VPATH)/src/*/*.c $(VPATH)/src/*/*/*.c))
plain := $(patsubst %.c,%.o,$(filter src/index/%,$(sources))) deps/croaring.o
objects := $(patsubst %.c,fuzz/%.o,$(filter-out src/index/%,$(sources)) test/fuzz/harness.c)
wrapped := $(shell grep -oP '^EXACT.\K\w+' $(VPATH)/test/fuzz/harness.c)

sanitizers = -fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan
flags = -std=gnu11 -O1 -gline-tables-only -fPIC -fwrapv -fno-strict-aliasing -D_GNU_SOURCE \
    -D__SANITIZE_ADDRESS__ -I$(VPATH)/src -isystem deps/include -idirafter deps/last \
    -isystem $(shell $(PG_CONFIG) --includedir-server) \
    -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth

all: fuzz/pgbloom.so fuzz/first.so

fuzz/pgbloom.so: $(objects) $(plain)
	clang++ -shared $(sanitizers) -Wl,-Bsymbolic $(wrapped:%=-Wl,--wrap=%) -o $@ $^ \
	    $$(clang -print-file-name=libclang_rt.fuzzer_no_main-$$(uname -m).a)

# Without it the server deadlocks as it starts; see preload_sanitizer in scripts/sandbox.
fuzz/first.so:
	@mkdir -p $(@D)
	clang -shared $(sanitizers) -Wl,-z,initfirst -x c /dev/null -o $@

fuzz/%.o: %.c config
	@mkdir -p $(@D)
	clang $(sanitizers) $(flags) -MMD -MP -c -o $@ $<

-include $(objects:.o=.d)
