# RDMA tests on runners that have no RDMA device. Save this as .github/workflows/rdma.yml, and set
# two repository variables: WEIR_URL, where to clone Weir from, and WEIR_REF, a tag or a commit.
name: RDMA tests
on: [push, pull_request]
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        tier: [simulated, softroce]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: debian:12
      options: --shm-size 512m
    steps:
      - name: Install the build tools
        run: |
          apt-get update
          apt-get install -y git gcc cmake make libibverbs-dev librdmacm-dev
      - uses: actions/checkout@v4

      - id: cache
        uses: actions/cache@v4
        with:
          path: /tmp/weir/build/*.deb
          key: weir-debian-12-${{ runner.arch }}-${{ vars.WEIR_REF }}
      - name: Package Weir
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.WEIR_URL }}
          REF: ${{ vars.WEIR_REF }}
        run: |
          git clone "$URL" /tmp/weir
          git -C /tmp/weir checkout "$REF"
          /tmp/weir/ci/package DEB
      - name: Install Weir
        run: apt-get install -y /tmp/weir/build/*.deb

      - name: Build
        run: |
          cmake -S . -B build
          cmake --build build --parallel 4
      - name: Test on the simulated NIC
        if: matrix.tier == 'simulated'
        run: |
          weir exec --require-device --stall 10s -o results/tests.trace -- \
            ctest --test-dir build --output-on-failure
      - name: Test on Soft-RoCE
        if: matrix.tier == 'softroce'
        run: |
          weir softroce --timeout 1200s -- \
            weir exec --nic verbs --require-device --stall 60s --on-stall kill -o results/tests.trace -- \
            ctest --test-dir build --output-on-failure
      - name: Run the scenarios
        if: ${{ !cancelled() && matrix.tier == 'simulated' && hashFiles('scenarios/*.weir') != '' }}
        run: weir run scenarios/*.weir -o results --junit results/scenarios.xml

      - name: Keep the traces
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: traces-${{ matrix.tier }}
          path: results
