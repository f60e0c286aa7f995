#!/bin/sh
# Run as each rank of a job on faked nodes: its daemon's session folder must be in the node's own
# temporary folder.
echo "session folder: $PMIX_SERVER_TMPDIR; the node's folder: $TMPDIR"
case $PMIX_SERVER_TMPDIR in
"$TMPDIR"/*) ;;
*) exit 1 ;;
esac
