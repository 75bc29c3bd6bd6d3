apiVersion: v2
name: sightline
description: One MCP endpoint that tells a coding agent what a change will touch and what the team already knows
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
