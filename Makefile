# `make demo` and `make test` each do all the set-up that they need.
VENV := .venv
BIN := $(VENV)/bin
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files -co --exclude-standard '*.cpp' '*.hpp')
# CMake builds the extension into the checkout, so pip only has to put the checkout on the path.
FROM_CHECKOUT := --config-settings=wheel.cmake=false --config-settings=editable.mode=inplace
WITH_PYTHON := -DLATECOMER_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python
# Clang would otherwise take the standard library of the system's own GCC, which may be older.
GCC_LIBRARY = --gcc-install-dir=$(dir $(shell g++ -print-libgcc-file-name))
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

.PHONY: build libraries bench-libraries demo test test-cpp test-python validate bench sanitize fuzz compilers format lint docs clean

build: libraries build/build.ninja
	@cmake --build build -j $(JOBS) --target latecomer_cli _core

libraries:
	@scripts/install-packages ninja-build ccache libboost-dev libcli11-dev libeigen3-dev libfmt-dev \
	  libgtest-dev libsqlite3-dev libtomlplusplus-dev nlohmann-json3-dev

$(VENV)/ready: pyproject.toml requirements-dev.txt
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet 'pybind11>=3.1' --editable . $(FROM_CHECKOUT)
	touch $@

$(VENV)/ready-to-test: $(VENV)/ready
	$(BIN)/pip install --quiet -r requirements-dev.txt --editable '.[dask,sensitivity,pubsub,kafka,rabbitmq,sqs]' $(FROM_CHECKOUT)
	touch $@

build/build.ninja: | libraries $(VENV)/ready
	cmake -S . -B build -G Ninja -DLATECOMER_TESTS=ON $(WITH_PYTHON)

demo: build
	$(BIN)/python scripts/demo.py build/demo.png

test: build $(VENV)/ready-to-test
	cmake --build build -j $(JOBS)
	@$(MAKE) --no-print-directory --output-sync -j $(JOBS) test-cpp test-python

test-cpp:
	build/tests/latecomer_tests --gtest_brief=1

test-python:
	$(BIN)/pytest

# Starts real brokers on loopback, and takes about ten minutes.
validate: build $(VENV)/ready-to-test
	$(BIN)/python validation/measure.py build/validation
	$(BIN)/python validation/score.py build/validation

format: $(VENV)/ready-to-test
	$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet

# $(call clang-configure,FOLDER,OPTIONS)
define clang-configure
	@scripts/install-packages clang-22 clang-tidy-22 libclang-rt-22-dev
	cmake -S . -B build/$(1) -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS=$(GCC_LIBRARY) \
	  -DLATECOMER_TESTS=ON $(2) --log-level=WARNING
endef

# $(call clang-build,FOLDER,SANITIZERS,TARGET)
define clang-build
	$(call clang-configure,$(1),-DLATECOMER_SANITIZE=$(2))
	cmake --build build/$(1) -j $(JOBS) --target $(3)
endef

# clang-tidy needs a build of Clang's own, of which only the precompiled headers are made.
lint: libraries bench-libraries $(VENV)/ready-to-test
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(call clang-configure,tidy,-DLATECOMER_BENCH=ON $(WITH_PYTHON))
	ninja -C build/tidy -t targets all | grep -o '^.*\.pch' | xargs ninja -C build/tidy
	@printf '%s\n' $(filter %.cpp,$(SOURCES)) | xargs -P $(JOBS) -n 1 clang-tidy-22 -p build/tidy --quiet

bench-libraries:
	@scripts/install-packages libbenchmark-dev libns3-dev

# BASELINE is a hard-coded C++ loop for the reference workload, to measure against; see bench/engines.py.
BASELINE ?= $(wildcard ../shared/bench/baseline.cpp)
bench: bench-libraries build $(VENV)/ready-to-test
	cmake -DLATECOMER_BENCH=ON build && cmake --build build -j $(JOBS)
	$(if $(BASELINE),$(CXX) -O3 -std=c++20 $(BASELINE) -o build/baseline)
	$(BIN)/python bench/engines.py $(if $(BASELINE),build/baseline)
	build/bench/latecomer_bench --benchmark_repetitions=5 --benchmark_enable_random_interleaving \
	  --benchmark_display_aggregates_only | grep _median | sort
	$(BIN)/python bench/scale.py
	$(BIN)/python bench/product.py

CHECKED := address,undefined,fuzzer-no-link

sanitize: libraries
	$(call clang-build,checked,$(CHECKED),latecomer_tests)
	LATECOMER_SCENARIOS=10000 build/checked/tests/latecomer_tests --gtest_brief=1
	$(call clang-build,threads,thread,latecomer_tests)
	build/threads/tests/latecomer_tests --gtest_brief=1

SECONDS ?= 600
fuzz: build $(VENV)/ready-to-test
	$(call clang-build,checked,$(CHECKED),latecomer_fuzz)
	scripts/fuzz build/checked/tests/latecomer_fuzz $(SECONDS)

compilers: build
	$(call clang-build,clang,,latecomer_cli)
	scripts/compare-builds build/latecomer build/clang/latecomer

docs: build
	$(BIN)/python -c 'from latecomer import _core; print(_core.settings_reference(), end="")' > docs/settings.md

clean:
	rm -rf build $(VENV) python/latecomer/*.so
