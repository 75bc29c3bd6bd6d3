# MCP's conformance suite needs Node.js 22, which stays off the path if the system's is older.
node_packages @modelcontextprotocol/conformance@0.2.0-alpha.12
export SIGHTLINE_NODE_22=node
if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
    SIGHTLINE_NODE_22="$SIGHTLINE_TOOLS/node-22/conda/bin/node"
    [ -x "$SIGHTLINE_NODE_22" ] || (SIGHTLINE_TOOLS="$SIGHTLINE_TOOLS/node-22" conda_packages nodejs=22)
fi
