# Installs the dependencies and drives CMake. DEPS=conda|system picks where they come from.
SHELL := bash
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
DEPS ?= $(if $(CONDA),conda,system)
JOBS ?= $(shell nproc)
TREE := build/$(DEPS)

ifeq ($(DEPS),conda)
export PATH := $(CURDIR)/build/env/bin:$(PATH)
deps: build/env/.installed
else ifeq ($(DEPS),system)
deps:
	@deploy/install-debian.sh deploy/debian.txt
else
$(error DEPS is "$(DEPS)"; use conda or system)
endif

.DEFAULT_GOAL := all
.PHONY: all deps configure demo test package bench clean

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
	cmake --build $(TREE) -j $(JOBS)
	ctest --test-dir $(TREE) -j $(JOBS) --output-on-failure

package: all
	cpack --config $(TREE)/CPackConfig.cmake -B $(TREE)/package
	mv $(TREE)/package/*.tar.gz build/

bench: all
	cmake --build $(TREE) -j $(JOBS) --target serving_bench library_bench
	@command -v h2load >/dev/null || deploy/install-debian.sh <(echo nghttp2-client)
	build/bin/serving_bench
	taskset -c 1 build/bin/library_bench

clean:
	rm -rf build node_modules

build/env/.installed: deploy/conda.yml
	$(if $(CONDA),,$(error DEPS=conda needs micromamba, mamba or conda on PATH))
	rm -rf build/env build/conda
	$(CONDA) env create --quiet --yes --prefix "$(CURDIR)/build/env" --file $<
	@touch $@
