//! Installs npm packages for OpenCode plugins, with no Node or Bun.
