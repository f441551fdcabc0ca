# Builds Lua and Duktape from Debian's sources, each as it is with plain Clang, and with the marker and the drivers:
#
#     make -C benchmarks/virtual_machines WORK=/absolute/directory [MACHINES=lua]
#
# It uses the Hotforge that PATH and PKG_CONFIG_PATH lead to.

ifeq ($(filter /%,$(WORK)),)
  $(error set WORK to the absolute path of a directory for the build)
endif
SOURCES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hotforge-sources
MACHINES = lua duk
packages = $(patsubst lua,lua5.4,$(patsubst duk,duktape,$(MACHINES)))
ifneq ($(shell for name in $(packages); do ../engines/fetch $(SOURCES) $$name || exit; done && echo done),done)
  $(error could not fetch Debian's source packages)
endif
FLAGS = -O2

.DELETE_ON_ERROR:
all: $(foreach machine,$(MACHINES),$(WORK)/plain/$(machine) $(WORK)/marked/$(machine))

hotforge = $(shell pkg-config $1 hotforge-cpu-isolated)
plugin = $(wildcard $(call hotforge,--variable=libdir)/hotforge/*plugin.so)
library = $(call hotforge,--variable=libdir)/libhotforge-cpu-isolated.a
plain = $(shell hotforge-cc -print-prog-name=clang) -w $(FLAGS)
marked = hotforge-cc -w $(FLAGS) $(call hotforge,--cflags) -include hotforge/loop.h

# These two rules are the whole change to either machine.
lua = $(SOURCES)/lua5.4/src
$(WORK)/marked/lvm.c: $(lua)/lvm.c
	@mkdir -p $(@D)
	sed 's/^#define vmfetch().*{/& HOTFORGE_LOOP(pc);/' $< > $@
duktape = $(SOURCES)/duktape
$(WORK)/marked/duktape.c: $(duktape)/src/duktape.c
	@mkdir -p $(@D)
	sed 's/ins = \*curr_pc++;/HOTFORGE_LOOP(curr_pc); &/' $< > $@

lua_files = $(filter-out %/luac.c %/lvm.c,$(wildcard $(lua)/*.c))
lua_flags = -I$(lua) -I$(WORK) -DLUA_COMPAT_5_3 -DLUA_USE_LINUX
$(WORK)/lua5.4-deb-multiarch.h:
	@mkdir -p $(WORK)/plain
	echo '#define DEB_HOST_MULTIARCH "none"' > $@
$(WORK)/plain/lua: $(lua)/lvm.c | $(WORK)/lua5.4-deb-multiarch.h
	$(plain) $(lua_flags) $< $(lua_files) -lm -o $@
$(WORK)/marked/lua: $(WORK)/marked/lvm.c $(plugin) $(library) | $(WORK)/lua5.4-deb-multiarch.h
	$(marked) $(lua_flags) $< $(lua_files) $(call hotforge,--libs) -o $@

duk_files = $(duktape)/examples/cmdline/duk_cmdline.c $(duktape)/extras/print-alert/duk_print_alert.c
duk_flags = -I$(duktape)/src -I$(duktape)/extras/print-alert -DDUK_CMDLINE_PRINTALERT_SUPPORT
$(WORK)/plain/duk: $(duktape)/src/duktape.c
	@mkdir -p $(@D)
	$(plain) $(duk_flags) $< $(duk_files) -lm -o $@
$(WORK)/marked/duk: $(WORK)/marked/duktape.c $(plugin) $(library)
	$(marked) $(duk_flags) $< $(duk_files) $(call hotforge,--libs) -o $@
