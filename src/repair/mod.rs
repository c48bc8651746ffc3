//! Diagnoses and mends the logs that DSH refuses to open.
