# The official MCP clients, and Codex.
python_packages 'mcp>=2,<3'
node_packages @modelcontextprotocol/sdk@1 @openai/codex@0.177
export NODE_PATH="$SIGHTLINE_TOOLS/node/node_modules"
