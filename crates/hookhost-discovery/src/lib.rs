//! Finds OpenCode plugins in config files and folders, in load order.
