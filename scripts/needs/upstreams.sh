# The registry's tests register the protocol's reference server.
node_packages @modelcontextprotocol/server-everything@2026.8.31
