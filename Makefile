# The front door. CMake does the building: see CONTRIBUTING.md.
BUILD ?= build
VENV ?= build/venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=

.PHONY: program all configure demo test lint format bench fuzz install install-r check-r mpi wheel clean

program: configure
	@cmake --build $(BUILD) -j $(JOBS) --target modsel -- --no-print-directory

all: configure
	@cmake --build $(BUILD) -j $(JOBS) -- --no-print-directory

configure:
	@tools/packages build $(if $(filter test,$(MAKECMDGOALS)),test)
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

demo: program
	$(BUILD)/modsel rank examples/puromycin.csv 'mm: rate = Vm*conc/(K + conc)' \
	  'power: rate = a*conc^b' --criteria aicc,bic,mdl,cv

$(VENV)/%.installed: tools/requirements-%.txt
	@tools/packages test
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	@touch $@

test: all $(VENV)/test.installed
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	MODSEL=$(BUILD)/modsel $(VENV)/bin/pytest -q -n $(JOBS) tests/cli tests/python

lint: configure $(VENV)/test.installed $(VENV)/ci.installed
	@tools/packages ci r r-check
	tools/lint $(BUILD) $(VENV) $(JOBS)

format: $(VENV)/ci.installed
	git ls-files '*.c' '*.h' '*.cpp' '*.inc' | xargs clang-format -i
	$(VENV)/bin/ruff format .

# make bench WORK='subsets refit=FORMULAS.txt' runs only those, the second on your own file.
bench: all $(VENV)/test.installed
	@tools/packages bench
	@cmake --build $(BUILD) --target machine -- --no-print-directory
	@$(MAKE) --no-print-directory $(VENV)/bench.installed
	@$(MAKE) --no-print-directory $(VENV)-adelie/installed
	$(VENV)/bin/pip install --quiet --no-deps --force-reinstall .
	MODSEL_BUILD=$(BUILD) ADELIE_PYTHON=$(VENV)-adelie/bin/python $(VENV)/bin/python bench/run.py $(WORK)

# This peer needs NumPy 1, so it has an environment of its own.
$(VENV)-adelie/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet adelie
	@touch $@

fuzz:
	@tools/packages build ci
	tools/fuzz $(JOBS) $(FUZZ_SECONDS)

install: all
	cmake --install $(BUILD)

install-r: configure
	@tools/packages r
	@cmake --build $(BUILD) -j $(JOBS) --target modsel_static -- --no-print-directory
	tools/r install $(BUILD)

check-r: all $(VENV)/test.installed
	@tools/packages r r-check
	VENV=$(VENV) tools/r check $(BUILD)

mpi:
	@tools/packages build mpi
	@cmake -S . -B $(BUILD) --log-level=WARNING -DMODSEL_MPI=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS) --target modsel-mpi -- --no-print-directory

wheel:
	@tools/packages build test ci
	tools/wheel dist

clean:
	rm -rf build build-*
