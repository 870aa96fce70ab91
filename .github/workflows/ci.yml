name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        node: [20, 22, 24, 26]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - if: runner.os == 'Linux'
        name: Permit the user namespaces that shadow mode needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci
      - if: matrix.os == 'ubuntu-latest'
        run: npm run lint && npm run typecheck
      - run: node dist/cli.cjs doctor
      - if: runner.os != 'Windows'
        run: npm test
      - if: runner.os == 'Linux' && matrix.node == 24
        run: npm run test:full
      # The other tests start their processes through a POSIX shell.
      - if: runner.os == 'Windows'
        run: npx tap test/slow/windows.test.mjs test/policy/match.test.mjs test/protocol/address.test.mjs test/protocol/command-text.test.mjs test/protocol/node-options.test.mjs test/protocol/token.test.mjs test/journal/reader.test.mjs test/layers/sql.test.mjs
