# `make demo` and `make test` each do all the set-up that they need.
VENV := .venv
BIN := $(VENV)/bin
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files -co --exclude-standard '*.cpp' '*.hpp')
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true

.PHONY: build libraries demo test validate bench sanitize fuzz format lint docs clean

build: build/build.ninja
	@cmake --build build -j $(JOBS) --target latecomer_cli _core

libraries:
	@scripts/install-packages g++ cmake ninja-build ccache libboost-dev libcli11-dev libeigen3-dev libfmt-dev \
	  libgtest-dev libsqlite3-dev libtomlplusplus-dev nlohmann-json3-dev

$(VENV)/ready: pyproject.toml requirements-dev.txt
	python3 -m venv $(VENV) || { scripts/install-packages python3-venv python3-dev && python3 -m venv $(VENV); }
	$(BIN)/pip install --quiet 'pybind11>=2.12' --editable . --config-settings=wheel.cmake=false
	touch $@

$(VENV)/ready-to-test: $(VENV)/ready
	$(BIN)/pip install --quiet -r requirements-dev.txt --editable '.[dask,sensitivity,pubsub,kafka,rabbitmq,sqs]' \
	  --config-settings=wheel.cmake=false
	touch $@

build/build.ninja: | libraries $(VENV)/ready
	cmake -S . -B build -G Ninja -DLATECOMER_PYTHON=ON -DLATECOMER_TESTS=ON -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python

demo: build
	$(BIN)/python scripts/demo.py build/demo.png

test: build $(VENV)/ready-to-test
	cmake --build build -j $(JOBS)
	build/tests/latecomer_tests --gtest_brief=1
	$(BIN)/pytest

# Starts real brokers on loopback, and takes about ten minutes.
validate: build $(VENV)/ready-to-test
	$(BIN)/python validation/measure.py build/validation
	$(BIN)/python validation/score.py build/validation

format: $(VENV)/ready-to-test
	$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet

docs: build
	$(BIN)/python -c 'from latecomer import _core; print(_core.settings_reference(), end="")' > docs/settings.md

clean:
	rm -rf build $(VENV) python/latecomer/*.so
