# Builds and runs one engine, with the Hotforge that PATH and PKG_CONFIG_PATH lead to:
#
#     make -C benchmarks/engines ENGINE=nanopb WORK=/absolute/directory [DUMP=/absolute/directory] [FLAGS='-O2 -g']
#
# The drivers build the engine and ENGINE.cpp into the harness. Plain Clang builds both again into baseline.so, which the
# harness loads. With DUMP, it writes there each program's optimized IR and its not_folded().

ifeq ($(filter /%,$(WORK)),)
  $(error set WORK to the absolute path of a directory for the build)
endif
SOURCES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hotforge-sources
FLAGS = -O2 -DNDEBUG
HARNESS_FLAGS =

build = $(WORK)/$(ENGINE)
generated = $(WORK)/generated
source = $(SOURCES)/$(package)

.DELETE_ON_ERROR:
.PHONY: run always
run: $(build)/harness $(build)/baseline.so
	HOTFORGE_ENGINES_DUMP=$(DUMP) $<

include engines.mk

ifdef package
  ifneq ($(shell ./fetch $(SOURCES) $(package) && echo done),done)
    $(error could not fetch Debian's source package $(package))
  endif
endif

clang = $(shell hotforge-cc -print-prog-name=clang)
hotforge = $(shell pkg-config $1 hotforge-cpu-isolated)
cxx = -std=c++20 -Wall -Wextra -MMD $(FLAGS) -isystem $(generated) $(flags) $(harness_flags)
shared = -fPIC -fno-semantic-interposition

# Each file in $(WORK)/digests changes only when one part of Hotforge does, wherever that is installed. So a new compiler
# costs only a link, and new headers leave the engine's objects alone.
digest = @mkdir -p $(@D) && { echo '$(FLAGS) $2'; cat $1; } | sha256sum > $@.new && { cmp -s $@.new $@ || cp $@.new $@; }
$(WORK)/digests/clang: always
	$(call digest,/dev/null,$(clang))
$(WORK)/digests/drivers: always
	$(call digest,$(call hotforge,--variable=hotforge_cc) $(call hotforge,--variable=libdir)/hotforge/*plugin.so)
$(WORK)/digests/headers: always
	$(call digest,$$(find $(call hotforge,--variable=includedir)/hotforge -type f | sort),$(HARNESS_FLAGS))
$(WORK)/digests/library: always
	$(call digest,$(call hotforge,--variable=libdir)/libhotforge-cpu-isolated.a,$(call hotforge,--libs))

# The engine's own files. The stem of an object is the whole path of its source.
$(build)/drivers/%.o: /% $(WORK)/digests/drivers | $(headers)
	@mkdir -p $(@D)
	hotforge-cc -w $(FLAGS) $(flags) -c $< -o $@
$(build)/plain/%.o: /% $(WORK)/digests/clang | $(headers)
	@mkdir -p $(@D)
	$(clang) -w $(FLAGS) $(flags) $(shared) -c $< -o $@

$(build)/baseline.o: $(ENGINE).cpp $(headers) $(WORK)/digests/clang
	@mkdir -p $(@D)
	$(clang)++ $(cxx) $(shared) -DBASELINE -c $< -o $@
$(build)/baseline.so: $(build)/baseline.o $(files:%=$(build)/plain%.o)
	$(clang)++ -shared -Wl,-Bsymbolic $^ $(libraries) -o $@

with_hotforge = hotforge-c++ $(cxx) $(HARNESS_FLAGS) $(patsubst -I%,-isystem %,$(call hotforge,--cflags)) -c $< -o $@
$(build)/harness.o: $(ENGINE).cpp $(headers) $(WORK)/digests/drivers $(WORK)/digests/headers
	@mkdir -p $(@D)
	$(with_hotforge)
$(WORK)/race.o: race.cpp $(WORK)/digests/drivers $(WORK)/digests/headers
	$(with_hotforge)
$(build)/harness: $(build)/harness.o $(WORK)/race.o $(files:%=$(build)/drivers%.o) $(WORK)/digests/library
	hotforge-c++ -rdynamic -Wl,-rpath,'$$ORIGIN' $(filter %.o,$^) $(libraries) $(call hotforge,--libs) -o $@

-include $(wildcard $(build)/*.d $(WORK)/*.d)
