//! Pauses, resumes and cancels tasks.
