# The usual jobs. CMake does the building; each target first installs the packages it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
UNIT_TIMEOUT_S ?= 300
PYTEST = MISSCOPE=$(abspath $(BUILD))/misscope /usr/bin/python3 -m pytest -q -n auto $(ARGS)

.PHONY: all configure install dist deb portable portable-arm64 portable-sources release demo unit-test test test-slow bench bench-accuracy bench-gate bench-tune lint clean

all: configure
	@cmake --build $(BUILD)

configure:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=NOTICE $(CMAKE_FLAGS)

# make install PREFIX=~/.local, where not every shell expands the ~. DESTDIR=FOLDER stages it there.
install: all
	cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"

dist: configure
	@test -e .git || { echo "make dist packs the last commit, so run it in a git clone." >&2; exit 2; }
	@scripts/install-packages dist
	@cmake --build $(BUILD) --target dist

deb: all
	@scripts/install-packages deb
	@scripts/build-deb $(BUILD)

portable: configure
	@scripts/install-packages portable
	@cmake --build $(BUILD) --target portable

portable-arm64:
	@scripts/install-packages build portable arm64
	@scripts/arm64/build $(BUILD)/arm64
	@cp $(BUILD)/arm64/build/misscope-*-linux-aarch64.tar.xz $(BUILD)

portable-sources: dist portable
	@scripts/portable/sources $(BUILD) $(BUILD)/portable/packages.txt

# make release REPOSITORY=OWNER/NAME
release: dist deb portable portable-arm64
	@scripts/gather-release $(BUILD) $(REPOSITORY)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)

unit-test: configure
	@cmake --build $(BUILD) --target unit-tests
	cd $(BUILD) && ctest --output-on-failure --timeout $(UNIT_TIMEOUT_S) -j "$$(nproc)"

test: all unit-test
	@scripts/install-packages test
	$(PYTEST) --dist loadfile -m 'not slow'

test-slow: all
	@scripts/install-packages test
	@scripts/install-packages slow portable
	@cmake --build $(BUILD) --target test_models test_uncore tsan-programs
	$(BUILD)/unit/test_models -m slow --quiet
	$(BUILD)/unit/test_uncore -m slow --quiet
	$(PYTEST) -m slow

# make bench ARGS='stat --workloads xz,perl'
bench: all
	@scripts/install-packages bench
	/usr/bin/python3 bench/run.py --misscope $(BUILD)/misscope $(ARGS)

# make bench-accuracy ARGS='--half tuning'
bench-accuracy: all
	@scripts/install-packages bench
	/usr/bin/python3 bench/accuracy.py --misscope $(BUILD)/misscope $(ARGS)

# make bench-gate ARGS='--programs sqlite,zlib --edits 18 --plants 10'
bench-gate: all
	@scripts/install-packages bench
	/usr/bin/python3 bench/gating.py --misscope $(BUILD)/misscope $(ARGS)

# make bench-tune ARGS='--budget 30 --compilers gcc'
bench-tune: all
	@scripts/install-packages bench
	/usr/bin/python3 bench/tuning.py --misscope $(BUILD)/misscope $(ARGS)

# make lint FILES='src/base src/cli/main.c'
lint: configure
	@scripts/install-packages lint
	scripts/lint $(BUILD) $(FILES)

clean:
	rm -rf $(BUILD)
