#!/bin/sh
set -eu
# Numba reads a cache only from a folder that it can write to, and the root is read-only.
mkdir -p "$NUMBA_CACHE_DIR"
cp -R /opt/numba/. "$NUMBA_CACHE_DIR"
exec faceturn "$@"
