//! Reads a Codex home. Nothing here writes a byte of it.
