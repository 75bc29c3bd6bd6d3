# The official MCP clients.
python_packages 'mcp>=2,<3'
node_packages @modelcontextprotocol/sdk@1
export NODE_PATH="$SIGHTLINE_TOOLS/node/node_modules"
