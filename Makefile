# Installs the dependencies and drives CMake. DEPS=conda|system picks where they come from.
SHELL := bash
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
DEPS ?= $(if $(CONDA),conda,system)
JOBS ?= $(shell nproc)
TREE := build/$(DEPS)

ifeq ($(DEPS),conda)
export PATH := $(CURDIR)/build/env/bin:$(PATH)
deps: build/env/.installed
peers: build/peers/.installed
else ifeq ($(DEPS),system)
deps:
	@deploy/install-debian.sh deploy/debian.txt
peers:
	@deploy/install-debian.sh <(echo redis-server)
else
$(error DEPS is "$(DEPS)"; use conda or system)
endif

.DEFAULT_GOAL := all
.PHONY: all deps peers configure demo test package tools bench clean

all: configure
	cmake --build $(TREE) -j $(JOBS) --target banditd banditctl
	@ln -sfn $(DEPS)/bin build/bin

node_modules/uplot: package-lock.json | deps
	@command -v npm >/dev/null || deploy/install-debian.sh <(echo npm)
	npm ci --omit=dev
	@touch $@

configure: deps node_modules/uplot
	@test -f $(TREE)/build.ninja || cmake --preset $(DEPS)

demo: all
	@client/examples/demo.sh build/bin

test: all
	cmake --build $(TREE) -j $(JOBS) --target suites
	ctest --test-dir $(TREE) -j $(JOBS) --output-on-failure

package: all
	cpack --config $(TREE)/CPackConfig.cmake -B $(TREE)/package
	mv $(TREE)/package/*.tar.gz build/

# The other benchmarks, and write_fixture.
tools: all
	cmake --build $(TREE) -j $(JOBS)

# SECTIONS picks some of it, such as "batches unary". "overload" and "soak" run only when picked.
# BASELINE is another banditd to compare with.
bench: all peers
	@type h2load wrk nginx &>/dev/null || deploy/install-debian.sh <(printf '%s\n' nghttp2-client wrk nginx-light)
	cmake --build $(TREE) -j $(JOBS) --target speed_bench
	PATH="$(CURDIR)/build/peers/bin:$$PATH" build/bin/speed_bench $(SECTIONS)

clean:
	rm -rf build node_modules

define create_environment
	$(if $(CONDA),,$(error DEPS=conda needs micromamba, mamba or conda on PATH))
	rm -rf $(@D)
	$(CONDA) env create --quiet --yes --prefix "$(CURDIR)/$(@D)" --file $<
	@touch $@
endef

build/env/.installed: deploy/conda.yml
	rm -rf build/conda
	$(create_environment)

build/peers/.installed: tests/bench/speed/peers.yml
	$(create_environment)
