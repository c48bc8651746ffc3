//! A brief that lets a fresh DSH session carry on the work of another session.
