//! JSON-RPC, MCP and other agents' hook formats for OpenCode plugins.
