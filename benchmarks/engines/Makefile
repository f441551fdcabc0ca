# Builds and runs one engine, with the Hotforge that PATH and PKG_CONFIG_PATH lead to:
#
#     make -C benchmarks/engines ENGINE=nanopb WORK=/absolute/directory [DUMP=/absolute/directory] [FLAGS=...]
#
# The drivers build the engine and ENGINE.cpp into the harness. Plain Clang builds both again into baseline.so, which the
# harness loads. With DUMP, it writes there each program's optimized IR and its not_folded().

ifeq ($(filter /%,$(WORK)),)
  $(error set WORK to the absolute path of a directory for the build)
endif
SOURCES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hotforge-sources
# Without the alignment, the same machine code differs by a quarter between the two builds, by where it happens to lie.
FLAGS = -O2 -DNDEBUG -falign-functions=64
HARNESS_FLAGS =

build = $(WORK)/$(ENGINE)
generated = $(WORK)/generated
source = $(SOURCES)/$(package)

.DELETE_ON_ERROR:
.PHONY: run always
run: $(build)/harness $(build)/baseline.so
	HOTFORGE_ENGINES_DUMP=$(DUMP) $<

ifdef ENGINE
  ifeq ($(wildcard $(ENGINE).cpp),)
    $(error there is no engine called $(ENGINE))
  endif
endif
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

# A digest changes only when the flags or one part of Hotforge do. So a new library costs only a link, and new headers
# leave the engine's objects alone.
digest = @mkdir -p $(@D) && { echo $(FLAGS) $2; cat $1; } | sha256sum > $@.new && { cmp -s $@.new $@ || cp $@.new $@; }
$(build)/flags: always
	$(call digest,/dev/null,$(clang) $(flags) $(harness_flags))
$(WORK)/digests/drivers: always
	$(call digest,$(call hotforge,--variable=hotforge_cc) $(call hotforge,--variable=libdir)/hotforge/*plugin.so)
$(WORK)/digests/headers: always
	$(call digest,$$(find $(call hotforge,--variable=includedir)/hotforge -type f | sort),$(HARNESS_FLAGS))
$(WORK)/digests/library: always
	$(call digest,$(call hotforge,--variable=libdir)/libhotforge-cpu-isolated.a,$(call hotforge,--libs))

# The engine's own files. The stem of an object is the whole path of its source.
$(build)/drivers/%.o: /% $(build)/flags $(WORK)/digests/drivers | $(headers)
	@mkdir -p $(@D)
	hotforge-cc -w $(FLAGS) $(flags) -c $< -o $@
$(build)/plain/%.o: /% $(build)/flags | $(headers)
	@mkdir -p $(@D)
	$(clang) -w $(FLAGS) $(flags) $(shared) -c $< -o $@

$(build)/baseline.o: $(ENGINE).cpp $(headers) $(build)/flags
	@mkdir -p $(@D)
	$(clang)++ $(cxx) $(shared) -DBASELINE -c $< -o $@
$(build)/baseline.so: $(build)/baseline.o $(files:%=$(build)/plain%.o)
	$(clang)++ -shared -Wl,-Bsymbolic $^ $(libraries) -o $@

with_hotforge = hotforge-c++ $(cxx) $(HARNESS_FLAGS) $(patsubst -I%,-isystem %,$(call hotforge,--cflags)) -c $< -o $@
$(build)/harness.o: $(ENGINE).cpp $(headers) $(build)/flags $(WORK)/digests/drivers $(WORK)/digests/headers
	@mkdir -p $(@D)
	$(with_hotforge)
$(WORK)/race.o: race.cpp $(WORK)/digests/drivers $(WORK)/digests/headers
	$(with_hotforge)
$(build)/harness: $(build)/harness.o $(WORK)/race.o $(files:%=$(build)/drivers%.o) $(WORK)/digests/library
	hotforge-c++ -rdynamic -Wl,-rpath,'$$ORIGIN' $(filter %.o,$^) $(libraries) $(call hotforge,--libs) -o $@

-include $(wildcard $(build)/*.d $(WORK)/*.d)
