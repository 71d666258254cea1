# What only the tests and the linters build. The Makefile includes this.

test-modules: $(patsubst %.c,$(build)/%.so,$(call files,test/modules/*.c))
$(build)/test/modules/%.so: $(srcdir)/test/modules/%.c $(build)/config
	$(compile) -shared -I$(build)

# Every function of CRoaring, whether it is compiled in or a library.
$(build)/test/modules/clash.so $(build)/test/modules/clash.tidy: $(build)/clash_names.h
$(build)/clash_names.h: $(build)/deps/croaring.o
	@{ nm $<; [ ! -e $(build)/deps/libroaring.so ] || nm --dynamic $(build)/deps/libroaring.so; } \
	    2>/dev/null | awk '$$2 == "T" && $$3 !~ /^_(init|fini)$$/ { print "CLASH(" $$3 ")" }' >$@

# A stamp for each file that clang-tidy has passed.
headers := $(call files,src/*/*.h src/*/*/*.h)
tidy: $(patsubst %.c,$(build)/%.tidy,$(sources) $(call files,test/*/*.c))
$(build)/%.tidy: %.c $(build)/config .clang-tidy $(headers)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(patsubst -I/%,-isystem /%,$(CPPFLAGS)) -I$(build) -std=gnu11 \
	    -fno-caret-diagnostics
	@touch $@

# All of our headers in one file, after the server's. Those left out are lists or templates, or are
# for another platform or for the inside of one access method.
server_folders = access catalog commands common executor lib nodes optimizer parser \
    partitioning port rewrite statistics storage tcop utils
left_out = %list.h %_d.h %_template.h %/simplehash.h %/syscache_ids.h %/syscache_info.h \
    %/schemapg.h %/system_fk_info.h %_table.h %_hashfunc.h %/unicode_normprops_table.h \
    %/fe_memutils.h %/logging.h %/restricted_token.h %/gram.h %/gramparse.h %/nodetags.h \
    %/jsonpath_gram.h %/probes.h %/wait_event_types.h \
    %/openssl.h port/win32% port/aix.h port/cygwin.h port/darwin.h port/freebsd.h port/hpux.h \
    port/netbsd.h port/openbsd.h port/solaris.h port/pg_pthread.h
server_headers = $(filter-out $(left_out),$(patsubst $(includedir_server)/%,%,\
    $(sort $(wildcard $(server_folders:%=$(includedir_server)/%/*.h))))) nodes/pg_list.h lib/ilist.h
check-headers: $(build)/config
	@printf '#include "%s"\n' postgres.h $(server_headers) $(headers:src/%=%) | \
	    $(CC) $(CPPFLAGS) -std=gnu11 -Werror -fsyntax-only -x c -

.PHONY: test-modules tidy check-headers
