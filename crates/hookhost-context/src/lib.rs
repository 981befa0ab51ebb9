//! What an OpenCode plugin is handed: project, shell, client and log.
