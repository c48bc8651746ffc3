//! Codex sessions for tests and benchmarks.
