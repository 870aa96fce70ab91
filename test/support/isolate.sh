#!/bin/sh
# Runs a command with exactly the variables given. Both tap and the fence around this test suite put
# their preloads back into every spawn, which would make a propagation test pass falsely.
exec env -i "$@"
